/* Drives AMD's aqlprofile, whose package has no headers, so the few types that it needs are declared here.
 *
 *   aqlprofile_program GFX XCCS ENGINES ARRAYS CUS                    answers the requests on standard input
 *   aqlprofile_program GFX XCCS ENGINES ARRAYS CUS libwavetap_packets.so   times both builders on gfx9 counters
 *
 * A request is a line of a word, a count and that many numbers:
 *
 *   counters   instance, event, flags and block, for each event
 *   trace      name and value, for each parameter
 *   marker     id, address, size and flags
 *
 * Its answer is a line of JSON: the status, the buffers in the order of their allocation, and each AQL packet with the
 * stream that it points to. */
#include "../../../../capi/packets/include/wavetap_packets.h"

#include <dlfcn.h>
#include <hsa/hsa.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { MAX_NUMBERS = 4096, MAX_BUFFERS = 8, PAGE_BYTES = 4096, ROUNDS = 2001 };
enum { BLOCK_SQ = 6, BLOCK_TCC = 12, BLOCK_TCP = 13 };
#define ARENA_BYTES (1ull << 30)

typedef struct {
    const char* gfx;
    uint32_t xccs, engines, compute_units, arrays;
} Shape;

/* The events of counters, or the parameters of a trace. */
typedef struct {
    uint64_t agent;
    const uint32_t* items;
    uint32_t count;
} Profile;

typedef struct {
    uint64_t id, address, bytes, agent;
    uint32_t flags;
} CodeObject;

typedef uint32_t Packet[16];
typedef int Allocate(void**, uint64_t, uint32_t, void*);
typedef void Release(void*, void*);
typedef int Copy(void*, const void*, size_t, void*);
typedef int Create(uint64_t*, Packet*, Profile, Allocate*, Release*, Copy*, void*);
typedef int Mark(Packet*, uint64_t*, CodeObject, Allocate*, Release*, void*);
typedef int Register(uint64_t*, const Shape*);
typedef void Delete(uint64_t);

static Create *create_counters, *create_trace;
static Mark* create_marker;
static Delete *delete_counters, *delete_trace;
static uint64_t registered_agent, hsa_agent;

/* Every request takes its buffers from the start of one arena. */
static char* arena;
static size_t arena_used, buffer_count;
static void* buffers[MAX_BUFFERS];

static void require(int holds, const char* what) {
    if (!holds) {
        fprintf(stderr, "aqlprofile_program: %s\n", what);
        exit(1);
    }
}

static void* symbol(const char* library, const char* name) {
    void* handle = dlopen(library, RTLD_NOW);
    require(handle != NULL, library);
    void* found = dlsym(handle, name);
    require(found != NULL, name);
    return found;
}

static void* amd(const char* name) { return symbol("libhsa-amd-aqlprofile64.so.1", name); }

static int allocate(void** buffer, uint64_t bytes, uint32_t flags, void* data) {
    require(buffer_count < MAX_BUFFERS && bytes <= ARENA_BYTES - arena_used, "the arena is full");
    *buffer = arena + arena_used;
    buffers[buffer_count++] = *buffer;
    arena_used += (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
    return 0;
}

static void release(void* buffer, void* data) {}

static int copy(void* to, const void* from, size_t bytes, void* data) {
    memcpy(to, from, bytes);
    return 0;
}

static void empty_arena(void) {
    arena_used = 0;
    buffer_count = 0;
}

static hsa_status_t find_gpu(hsa_agent_t agent, void* data) {
    hsa_device_type_t type;
    hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type);
    if (type == HSA_DEVICE_TYPE_GPU) hsa_agent = agent.handle;
    return HSA_STATUS_SUCCESS;
}

static void print_dwords(const uint32_t* dwords, size_t count) {
    putchar('"');
    for (size_t at = 0; at < count; at++) printf("%s%08x", at ? " " : "", dwords[at]);
    putchar('"');
}

static void print_answer(int status, Packet* packets, int count) {
    printf("{\"status\":%d,\"buffers\":[", status);
    for (size_t at = 0; at < buffer_count; at++) printf("%s%" PRIuPTR, at ? "," : "", (uintptr_t)buffers[at]);
    printf("],\"packets\":[");
    for (int at = 0; status == 0 && at < count; at++) {
        /* Dwords 1 to 4 are an INDIRECT_BUFFER command. */
        const uint32_t* packet = packets[at];
        printf("%s{\"aql\":", at ? "," : "");
        print_dwords(packet, 16);
        printf(",\"stream\":");
        print_dwords((const uint32_t*)((uintptr_t)packet[3] << 32 | packet[2]), packet[4] & 0xfffff);
        putchar('}');
    }
    puts("]}");
}

static void answer(const char* kind, const uint64_t* numbers, uint32_t count) {
    static uint32_t items[MAX_NUMBERS];
    for (uint32_t at = 0; at < count; at++) items[at] = (uint32_t)numbers[at];
    Packet packets[3] = {{0}};
    uint64_t handle = 0;
    empty_arena();
    if (!strcmp(kind, "counters")) {
        Profile profile = {registered_agent, items, count / 4};
        print_answer(create_counters(&handle, packets, profile, allocate, release, copy, NULL), packets, 3);
        delete_counters(handle);
    } else if (!strcmp(kind, "trace")) {
        Profile profile = {hsa_agent, items, count / 2};
        print_answer(create_trace(&handle, packets, profile, allocate, release, copy, NULL), packets, 2);
        delete_trace(handle);
    } else {
        require(!strcmp(kind, "marker") && count == 4, "a request of no known kind");
        CodeObject code = {numbers[0], numbers[1], numbers[2], hsa_agent, items[3]};
        print_answer(create_marker(packets, &handle, code, allocate, release, NULL), packets, 1);
        delete_trace(handle);
    }
}

static void answer_all(void) {
    static uint64_t numbers[MAX_NUMBERS];
    char kind[16];
    uint32_t count;
    while (scanf("%15s %" SCNu32, kind, &count) == 2) {
        require(count <= MAX_NUMBERS, "a request is too long");
        for (uint32_t at = 0; at < count; at++) require(scanf("%" SCNu64, &numbers[at]) == 1, "a request is cut short");
        answer(kind, numbers, count);
    }
}

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static int ascending(const void* left, const void* right) {
    return (*(const double*)left > *(const double*)right) - (*(const double*)left < *(const double*)right);
}

static double median(double* times) {
    qsort(times, ROUNDS, sizeof *times, ascending);
    return times[ROUNDS / 2];
}

/* Times 8 SQ counters, with 4 on each of the first `caches` instances of TCC and of TCP. The builders take turns. */
static void time_both(const Shape* shape, const char* library, uint32_t caches) {
    static uint32_t items[MAX_NUMBERS];
    static wavetap_event events[MAX_NUMBERS / 4];
    static double their_times[ROUNDS], our_times[ROUNDS];
    uint32_t count = 8 + 8 * caches;
    for (uint32_t at = 0; at < count; at++) {
        int is_sq = at < 8, is_tcc = at % 8 < 4;
        events[at] = (wavetap_event){is_sq ? "SQ" : is_tcc ? "TCC" : "TCP", is_sq ? 0 : at / 8 - 1, 2 + at % 8, 0};
        uint32_t item[4] = {events[at].instance, events[at].number, 0, is_sq ? BLOCK_SQ : is_tcc ? BLOCK_TCC : BLOCK_TCP};
        memcpy(&items[4 * at], item, sizeof item);
    }
    __typeof__(wavetap_counters_build)* build = symbol(library, "wavetap_counters_build");
    wavetap_gpu gpu = {shape->gfx, shape->xccs, shape->engines, shape->arrays, shape->compute_units};
    wavetap_counters counters = {events, count, 0};
    wavetap_commands commands = {(uint32_t*)arena, 1 << 20, (uintptr_t)arena};
    wavetap_counter_streams streams;
    Packet packets[3];
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t handle;
        Profile profile = {registered_agent, items, count};
        empty_arena();
        double start = microseconds();
        require(create_counters(&handle, packets, profile, allocate, release, copy, NULL) == 0, "aqlprofile refused");
        their_times[round] = microseconds() - start;
        delete_counters(handle);

        start = microseconds();
        require(build(&gpu, &counters, &commands, 0x10000, &streams, NULL) == WAVETAP_OK, "wavetap refused");
        our_times[round] = microseconds() - start;
    }
    uint32_t their_dwords = 0;
    for (int at = 0; at < 3; at++) their_dwords += packets[at][4] & 0xfffff;
    printf("%u counters: aqlprofile %.1f us for %u dwords, wavetap %.1f us for %zu dwords\n", count, median(their_times),
           their_dwords, median(our_times), streams.start.length + streams.read.length + streams.stop.length);
}

int main(int count, char** arguments) {
    require(count == 6 || count == 7, "the arguments are GFX XCCS ENGINES ARRAYS CUS [LIBRARY]");
    Shape shape = {.gfx = arguments[1],
                   .xccs = atoi(arguments[2]),
                   .engines = atoi(arguments[3]),
                   .arrays = atoi(arguments[4]),
                   .compute_units = atoi(arguments[5])};
    arena = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(arena != MAP_FAILED, "no memory for the arena");
    create_counters = amd("aqlprofile_pmc_create_packets");
    delete_counters = amd("aqlprofile_pmc_delete_packets");
    create_trace = amd("aqlprofile_att_create_packets");
    delete_trace = amd("aqlprofile_att_delete_packets");
    create_marker = amd("aqlprofile_att_codeobj_marker");
    require(((Register*)amd("aqlprofile_register_agent"))(&registered_agent, &shape) == 0, "the GPU was refused");

    if (count == 7) {
        time_both(&shape, arguments[6], 0);
        time_both(&shape, arguments[6], 16);
        return 0;
    }
    /* Traces are asked for by the runtime's agent. */
    require(hsa_init() == HSA_STATUS_SUCCESS, "the runtime did not start");
    hsa_iterate_agents(find_gpu, NULL);
    require(hsa_agent != 0, "the runtime has no GPU");
    answer_all();
    return 0;
}
