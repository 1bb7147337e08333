// A tool that loads before wavetap's, and lengthens the extension table to that of a runtime with counted queues and
// hsa_amd_queue_create.
#include <hsa/hsa_ext_amd.h>
#include <string.h>

struct table { uint32_t major, bytes, step, reserved; void *slots[87]; };
struct root { uint32_t version[4]; struct table *core, *extension; };
struct descriptor {
    uint16_t version, placement;
    uint8_t engine;
    uint32_t ring_bytes, priority;
    void *on_error, *data;
    hsa_queue_t *queue;
    uint32_t *cu_mask, type, private_bytes, cu_mask_bits, reserved[9];
};

enum { QUEUE_CREATE = 7, QUEUE_DESTROY = 9 };  // In the core table.
enum { COUNTED_ACQUIRE = 76, COUNTED_RELEASE = 77, DESCRIBED_CREATE = 86 };

static struct table longer;
// The runtime's own functions, from before any hook.
static __typeof__(hsa_queue_create) *plain_create;
static __typeof__(hsa_queue_destroy) *plain_destroy;

static hsa_status_t bypassing_acquire(hsa_agent_t agent, hsa_queue_type_t type, hsa_amd_queue_priority_t priority,
                                      void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data, uint64_t flags,
                                      hsa_queue_t **queue) {
    return plain_create(agent, 64, type, on_error, data, UINT32_MAX, UINT32_MAX, queue);
}

static hsa_status_t bypassing_release(hsa_queue_t *queue) { return plain_destroy(queue); }

static hsa_status_t bypassing_create(hsa_agent_t agent, struct descriptor *descriptors, uint32_t count) {
    return HSA_STATUS_ERROR;
}

_Bool OnLoad(struct root *root) {
    if (root->extension != &longer) memcpy(&longer, root->extension, root->extension->bytes);
    longer.bytes = sizeof longer;
    plain_create = root->core->slots[QUEUE_CREATE];
    plain_destroy = root->core->slots[QUEUE_DESTROY];
    longer.slots[COUNTED_ACQUIRE] = bypassing_acquire;
    longer.slots[COUNTED_RELEASE] = bypassing_release;
    longer.slots[DESCRIBED_CREATE] = bypassing_create;
    root->extension = &longer;
    return 1;
}

hsa_queue_t *create_described(hsa_agent_t agent) {
    uint32_t mask = 0xff;
    struct descriptor it = {.version = 1, .ring_bytes = 64 * 64, .priority = HSA_AMD_QUEUE_PRIORITY_HIGH,
                            .type = HSA_QUEUE_TYPE_SINGLE, .cu_mask = &mask, .cu_mask_bits = 32};
    __typeof__(bypassing_create) *create = longer.slots[DESCRIBED_CREATE];
    return create(agent, &it, 1) == HSA_STATUS_SUCCESS ? it.queue : NULL;
}

hsa_queue_t *acquire_counted(hsa_agent_t agent) {
    hsa_queue_t *queue;
    __typeof__(bypassing_acquire) *acquire = longer.slots[COUNTED_ACQUIRE];
    hsa_status_t status = acquire(agent, HSA_QUEUE_TYPE_MULTI, HSA_AMD_QUEUE_PRIORITY_NORMAL, NULL, NULL, 0, &queue);
    return status == HSA_STATUS_SUCCESS ? queue : NULL;
}

hsa_status_t release_counted(hsa_queue_t *queue) {
    __typeof__(bypassing_release) *release = longer.slots[COUNTED_RELEASE];
    return release(queue);
}
