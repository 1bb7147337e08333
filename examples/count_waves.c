/* Counts waves on an MI300X from a runtime of your own, in memory that it owns.
 *
 *   cargo build -p wavetap-packets
 *   cc examples/count_waves.c -Ihost/capi/packets/include target/debug/libwavetap_packets.a -o count_waves */
#include <inttypes.h>
#include <stdio.h>
#include <wavetap_packets.h>

/* In a runtime these two are memory that the GPU can reach, at the addresses that its allocator gives. */
static uint32_t command_memory[4096];
static uint64_t output[256];
enum { COMMAND_ADDRESS = 0x100000, OUTPUT_ADDRESS = 0x200000 };

static int fail(const wavetap_error* error) {
    fprintf(stderr, "%s\n", error->message);
    return 1;
}

int main(void) {
    const wavetap_gpu gpu = {.target = "gfx942", .xccs = 8, .shader_engines = 32, .arrays_per_engine = 1, .compute_units = 304};
    const wavetap_event waves = {.block = "SQ", .number = 4};
    const wavetap_counters counters = {.events = &waves, .event_count = 1};
    const wavetap_commands commands = {command_memory, sizeof command_memory / 4, COMMAND_ADDRESS};

    wavetap_error error;
    wavetap_counter_sizes sizes;
    wavetap_counter_streams streams;
    if (wavetap_counters_measure(&gpu, &counters, &sizes, &error)) return fail(&error);
    if (wavetap_counters_build(&gpu, &counters, &commands, OUTPUT_ADDRESS, &streams, &error)) return fail(&error);
    printf("start %zu dwords, read %zu, stop %zu\n", streams.start.length, streams.read.length, streams.stop.length);

    /* A runtime now queues streams.start.aql, its kernel, streams.read.aql and streams.stop.aql, and waits.
     * This program has no GPU, so it makes the output up. */
    for (size_t cell = 0; cell < sizes.output_bytes / 8; cell++) output[cell] = 10;

    wavetap_sample samples[256];
    if (wavetap_counters_parse(&gpu, &counters, output, sizeof output, samples, 256, &error)) return fail(&error);
    uint64_t total = 0;
    for (size_t i = 0; i < sizes.samples; i++) total += samples[i].measured ? samples[i].value : 0;
    printf("%" PRIu64 " waves (made up) on %zu shader engines\n", total, sizes.samples);
    return 0;
}
