// A plain HSA program: hsa_program MINIMAL.co DISPATCHES [TWIST]
//
// It starts the runtime twice. Each time it fills the smallest queue with dispatches of 1, 2, 3 ... workgroups.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <hsa/hsa_ext_amd.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(call) do { int status = (call); if (status) { fprintf(stderr, "%s: %#x\n", #call, status); exit(99); } } while (0)

static hsa_status_t keep_last(hsa_agent_t agent, void *last) {
    *(hsa_agent_t *)last = agent;
    return HSA_STATUS_SUCCESS;
}

static uint64_t load(hsa_agent_t gpu, const char *file) {
    hsa_code_object_reader_t reader;
    hsa_executable_t executable;
    hsa_executable_symbol_t symbol;
    uint64_t kernel;
    CHECK(hsa_code_object_reader_create_from_file(open(file, O_RDONLY), &reader));
    CHECK(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL, &executable));
    CHECK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL) || hsa_executable_freeze(executable, NULL));
    CHECK(hsa_executable_get_symbol_by_name(executable, "wavetap_minimal.kd", &gpu, &symbol));
    CHECK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &kernel));
    return kernel;
}

// gfx1250's vendor packet of format 3.
struct clustered_dispatch {
    uint16_t header;
    uint8_t format, setup;
    uint16_t workgroup[3], reserved;
    uint32_t clusters_x;
    uint16_t clusters_y, clusters_z;
    uint8_t cluster_size[3], hint;
    uint32_t private_bytes, group_bytes;
    uint64_t kernel, arguments;
    hsa_signal_t dependency, done;
};
_Static_assert(sizeof(struct clustered_dispatch) == 64, "an AQL packet");

static const char *twist = "";
#define TWIST(name) (strcmp(twist, name) == 0)

// The newest HIP rings the hardware's doorbell itself if the user asks for that.
static void ring(hsa_queue_t *queue, uint64_t index) {
    const char *direct = getenv("DEBUG_CLR_DIRECT_DOORBELL");
    uint64_t *doorbell = NULL;
    if (direct && atoi(direct) && !hsa_amd_queue_get_info(queue, HSA_AMD_QUEUE_INFO_DOORBELL_ID, &doorbell) && doorbell) {
        __atomic_store_n(doorbell, index, __ATOMIC_RELEASE);
    } else {
        hsa_signal_store_screlease(queue->doorbell_signal, index);
    }
}

// HSA has three ways to reserve a slot.
static uint64_t reserve(hsa_queue_t *queue) {
    uint64_t index = hsa_queue_load_write_index_relaxed(queue);
    if (index % 3 == 0) hsa_queue_add_write_index_relaxed(queue, 1);
    else if (index % 3 == 1) hsa_queue_cas_write_index_screlease(queue, index, index + 1);
    else hsa_queue_store_write_index_relaxed(queue, index + 1);
    return index;
}

static void submit(hsa_queue_t *queue, const void *packet) {
    uint64_t index = reserve(queue);
    while (index - hsa_queue_load_read_index_scacquire(queue) >= queue->size) sched_yield();
    uint32_t first, *slot = (uint32_t *)queue->base_address + 16 * (index % queue->size);
    memcpy(&first, packet, 4);
    memcpy(slot + 1, (const char *)packet + 4, 60);
    __atomic_store_n(slot, first, __ATOMIC_RELEASE);
    // As for a graph, one doorbell serves many packets.
    if (TWIST("batches") ? index % 32 == 31 : !TWIST("rung-by-another")) ring(queue, index);
}

static void *ring_for_all(void *queue) {
    ring(queue, hsa_queue_load_write_index_relaxed(queue) - 1);
    return NULL;
}

static void dispatch(hsa_queue_t *queue, uint64_t kernel, uint32_t workgroups, hsa_signal_t done) {
    submit(queue, &(hsa_kernel_dispatch_packet_t){
        .header = HSA_PACKET_TYPE_KERNEL_DISPATCH, .setup = 1, .kernel_object = kernel, .completion_signal = done,
        .workgroup_size_x = 64, .workgroup_size_y = 1, .workgroup_size_z = 1,
        .grid_size_x = 64 * workgroups, .grid_size_y = 1, .grid_size_z = 1});
}

// It launches 420 workgroups for each of `clusters`.
static void dispatch_clusters(hsa_queue_t *queue, uint64_t kernel, uint32_t clusters, hsa_signal_t after, hsa_signal_t done) {
    submit(queue, &(struct clustered_dispatch){
        .header = HSA_PACKET_TYPE_VENDOR_SPECIFIC, .format = 3, .setup = 3, .kernel = kernel, .dependency = after, .done = done,
        .workgroup = {16, 2, 2}, .clusters_x = clusters, .clusters_y = 5, .clusters_z = 7, .cluster_size = {2, 3, 2}});
}

static void wait_for(hsa_signal_t signal) {
    while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED)) {}
}

// Calls a function of newer_runtime.c.
static void *newer(const char *name) { return dlsym(dlopen(getenv("NEWER_RUNTIME"), RTLD_NOW), name); }

static hsa_queue_t *new_queue(hsa_agent_t gpu) {
    hsa_queue_t *queue;
    if (TWIST("described") || TWIST("counted")) {
        hsa_queue_t *(*create)(hsa_agent_t) = newer(TWIST("counted") ? "acquire_counted" : "create_described");
        CHECK(!(queue = create(gpu)) || (TWIST("described") && queue->size != 64));
    } else {
        hsa_queue_type32_t kind = TWIST("cooperative") ? HSA_QUEUE_TYPE_COOPERATIVE : HSA_QUEUE_TYPE_SINGLE;
        CHECK(hsa_queue_create(gpu, 64, kind, NULL, NULL, UINT32_MAX, UINT32_MAX, &queue));
    }
    return queue;
}

// The kernel that is submitted first depends on one that a second queue gets later.
static void dispatch_dependent(hsa_agent_t gpu, hsa_queue_t *queue, uint64_t kernel, uint32_t clusters, hsa_signal_t done) {
    hsa_queue_t *other = new_queue(gpu);
    hsa_signal_t first;
    CHECK(hsa_signal_create(1, 0, NULL, &first));
    dispatch_clusters(queue, kernel, clusters, first, done);
    usleep(50000);
    CHECK(hsa_signal_load_scacquire(done) != 1);
    dispatch_clusters(other, kernel, 10, (hsa_signal_t){0}, first);
    wait_for(done);
    CHECK(hsa_queue_destroy(other) || hsa_signal_destroy(first));
}

static void dispatch_timed(hsa_agent_t gpu, hsa_queue_t *queue, uint64_t kernel, uint32_t workgroups, hsa_signal_t done) {
    hsa_signal_t own;
    hsa_amd_profiling_dispatch_time_t time;
    uint64_t hertz;
    CHECK(hsa_amd_profiling_set_profiler_enabled(queue, 1) || hsa_signal_create(1, 0, NULL, &own));
    dispatch(queue, kernel, workgroups, own);
    wait_for(own);
    CHECK(hsa_amd_profiling_get_dispatch_time(gpu, own, &time) || hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &hertz));
    printf("milliseconds %.1f\n", 1e3 * (time.end - time.start) / hertz);
    CHECK(hsa_signal_destroy(own));
    hsa_signal_subtract_screlease(done, 1);
}

int main(int count, char **words) {
    int dispatches = atoi(words[2]);
    if (count > 3) twist = words[3];
    for (int start = 0; start < 2; start++) {
        hsa_agent_t gpu;
        hsa_signal_t done;
        CHECK(hsa_init());
        CHECK(hsa_iterate_agents(keep_last, &gpu) || hsa_signal_create(dispatches, 0, NULL, &done));
        hsa_queue_t *queue = new_queue(gpu);
        uint64_t kernel = load(gpu, words[1]);
        int64_t most_ahead = 0;
        for (int number = 1; number <= dispatches; number++) {
            int64_t ahead = number - dispatches + hsa_signal_load_relaxed(done);
            if (ahead > most_ahead) most_ahead = ahead;
            if (TWIST("clusters")) dispatch_clusters(queue, kernel, number, (hsa_signal_t){0}, done);
            else if (TWIST("dependent")) dispatch_dependent(gpu, queue, kernel, number, done);
            else if (TWIST("timed")) dispatch_timed(gpu, queue, kernel, number, done);
            else dispatch(queue, kernel, number, done);
        }
        pthread_t other;
        if (TWIST("rung-by-another")) CHECK(pthread_create(&other, NULL, ring_for_all, queue) || pthread_join(other, NULL));
        if (TWIST("batches")) printf("ahead by %ld\n", most_ahead);
        wait_for(done);
        if (start == 1 && TWIST("no-shut-down")) break;
        hsa_status_t (*destroy)(hsa_queue_t *) = TWIST("counted") ? newer("release_counted") : hsa_queue_destroy;
        if (!TWIST("keep-queue")) CHECK(destroy(queue));
        CHECK(hsa_signal_destroy(done) || hsa_shut_down());
    }
    puts("the program is done");
}
