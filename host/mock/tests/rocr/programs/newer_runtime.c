// A tool that loads before wavetap's, and lengthens the extension table to that of a runtime with hsa_amd_queue_create.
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

static struct table longer;

static hsa_status_t bypassing_create(hsa_agent_t agent, struct descriptor *descriptors, uint32_t count) {
    return HSA_STATUS_ERROR;
}

_Bool OnLoad(struct root *root) {
    if (root->extension != &longer) memcpy(&longer, root->extension, root->extension->bytes);
    longer.bytes = sizeof longer;
    longer.slots[86] = bypassing_create;
    root->extension = &longer;
    return 1;
}

hsa_queue_t *create_described(hsa_agent_t agent) {
    uint32_t mask = 0xff;
    struct descriptor it = {.version = 1, .ring_bytes = 64 * 64, .priority = HSA_AMD_QUEUE_PRIORITY_HIGH,
                            .type = HSA_QUEUE_TYPE_SINGLE, .cu_mask = &mask, .cu_mask_bits = 32};
    __typeof__(bypassing_create) *create = longer.slots[86];
    return create(agent, &it, 1) == HSA_STATUS_SUCCESS ? it.queue : NULL;
}
