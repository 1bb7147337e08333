// A plain HSA program: hsa_program MINIMAL.co DISPATCHES [TWIST]
//
// It starts the runtime twice. Each time it fills the smallest queue with dispatches of 1, 2, 3 ... workgroups.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <hsa/hsa_ext_amd.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static void dispatch(hsa_queue_t *queue, uint64_t kernel, uint32_t workgroups, hsa_signal_t done) {
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    while (index - hsa_queue_load_read_index_scacquire(queue) >= queue->size) sched_yield();
    hsa_kernel_dispatch_packet_t *slot = (hsa_kernel_dispatch_packet_t *)queue->base_address + index % queue->size;
    hsa_kernel_dispatch_packet_t packet = {
        .header = HSA_PACKET_TYPE_INVALID, .setup = 1, .kernel_object = kernel, .completion_signal = done,
        .workgroup_size_x = 64, .workgroup_size_y = 1, .workgroup_size_z = 1,
        .grid_size_x = 64 * workgroups, .grid_size_y = 1, .grid_size_z = 1};
    *slot = packet;
    __atomic_store_n(&slot->header, HSA_PACKET_TYPE_KERNEL_DISPATCH, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
}

int main(int count, char **words) {
    int dispatches = atoi(words[2]);
    const char *twist = count > 3 ? words[3] : "";
    for (int start = 0; start < 2; start++) {
        hsa_agent_t gpu;
        hsa_queue_t *queue;
        hsa_signal_t done;
        CHECK(hsa_init() || hsa_iterate_agents(keep_last, &gpu) || hsa_signal_create(dispatches, 0, NULL, &done));
        if (strcmp(twist, "described") == 0) {
            hsa_queue_t *(*create)(hsa_agent_t) = dlsym(dlopen(getenv("NEWER_RUNTIME"), RTLD_NOW), "create_described");
            CHECK(!(queue = create(gpu)) || queue->size != 64);
        } else {
            hsa_queue_type32_t kind = strcmp(twist, "cooperative") ? HSA_QUEUE_TYPE_SINGLE : HSA_QUEUE_TYPE_COOPERATIVE;
            CHECK(hsa_queue_create(gpu, 64, kind, NULL, NULL, UINT32_MAX, UINT32_MAX, &queue));
        }
        uint64_t kernel = load(gpu, words[1]);
        for (int number = 1; number <= dispatches; number++) dispatch(queue, kernel, number, done);
        while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED)) {}
        if (start == 1 && strcmp(twist, "no-shut-down") == 0) break;
        CHECK(hsa_queue_destroy(queue) || hsa_shut_down());
    }
    puts("the program is done");
}
