/* Sets the header's fields and reads them back through the library, so that the two cannot drift apart. */
#include <assert.h>
#include <string.h>
#include <wavetap_packets.h>

/* Programs that were built against version 1 have these sizes in them. */
#define RELEASED(type, bytes) static_assert(WAVETAP_ABI_VERSION != 1 || sizeof(type) == bytes, #type " has changed")
RELEASED(wavetap_error, 256);
RELEASED(wavetap_gpu, 160);
RELEASED(wavetap_commands, 24);
RELEASED(wavetap_stream, 80);
RELEASED(wavetap_event, 24);
RELEASED(wavetap_counters, 24);
RELEASED(wavetap_counter_sizes, 24);
RELEASED(wavetap_counter_streams, 240);
RELEASED(wavetap_sample, 32);
RELEASED(wavetap_trace_counter, 8);
RELEASED(wavetap_trace, 48);
RELEASED(wavetap_trace_sizes, 24);
RELEASED(wavetap_trace_streams, 160);
RELEASED(wavetap_engine_trace, 56);
RELEASED(wavetap_marker, 32);

static uint32_t dwords[1 << 14];
static const wavetap_commands commands = {dwords, sizeof dwords / 4, 0x100000};
static wavetap_error error;

static int contains(wavetap_stream stream, uint32_t dword) {
    for (size_t i = 0; i < stream.length; i++)
        if (dwords[stream.offset + i] == dword) return 1;
    return 0;
}

static void a_fused_off_wgp_is_not_measured(void) {
    wavetap_gpu gpu = {.target = "gfx1201", .xccs = 1, .shader_engines = 1, .arrays_per_engine = 1, .compute_units = 4};
    gpu.cu_bitmap[0][0] = 0x33;
    const wavetap_event event = {.block = "SQ", .number = 4};
    const wavetap_counters counters = {&event, 1, WAVETAP_COUNTERS_CONCURRENT};
    wavetap_counter_sizes sizes;
    wavetap_counter_streams streams;
    assert(wavetap_counters_measure(&gpu, &counters, &sizes, NULL) == WAVETAP_OK && sizes.samples >= 3);
    assert(wavetap_counters_build(&gpu, &counters, &commands, 0x200000, &streams, NULL) == WAVETAP_OK);
    assert(contains(streams.read, 0x200000) && !contains(streams.start, 0x200000));
    assert(streams.stop.aql[2] == commands.address + 4 * streams.stop.offset);

    uint64_t output[64];
    wavetap_sample samples[64];
    for (int i = 0; i < 64; i++) output[i] = 7;
    assert(wavetap_counters_parse(&gpu, &counters, output, sizes.output_bytes, samples, 64, NULL) == WAVETAP_OK);
    assert(samples[1].wgp == 1 && !samples[1].measured);
    assert(samples[2].wgp == 2 && samples[2].measured && samples[2].value == 7 && samples[2].io_die == -1);

    gpu.gc_bases[0] = UINT32_MAX;
    assert(wavetap_counters_measure(&gpu, &counters, &sizes, &error) == WAVETAP_REFUSED);
    assert(strstr(error.message, "register base"));
}

static void a_trace_says_where_each_engine_wrote(void) {
    const wavetap_gpu gpu = {.target = "gfx90a", .xccs = 1, .shader_engines = 8, .arrays_per_engine = 1, .compute_units = 110};
    const wavetap_trace_counter counter = {.event = 4, .simd_mask = 0xf};
    wavetap_trace trace = {.engine_mask = 5, .buffer_bytes = 1 << 26, .target_cu = 1, .simd_select = 0xf, .counters = &counter, .counter_count = 1};
    wavetap_trace_sizes sizes;
    wavetap_trace_streams streams;
    assert(wavetap_trace_measure(&gpu, &trace, &sizes, NULL) == WAVETAP_OK && sizes.engines == 2);
    assert(wavetap_trace_build(&gpu, &trace, &commands, 0x200000, 0x40000000, &streams, NULL) == WAVETAP_OK);
    assert(contains(streams.start, 0x40000000 >> 12) && contains(streams.stop, 0x200000));

    /* The third dword of an engine's ten is its write pointer, in units of 32 bytes. */
    uint32_t control[8][10] = {[2] = {[2] = 3}};
    wavetap_engine_trace engines[2];
    assert(wavetap_trace_parse(&gpu, &trace, control, sizes.control_bytes, 0x40000000, engines, 2, NULL) == WAVETAP_OK);
    assert(engines[1].engine == 2 && engines[1].bytes == 96 && engines[1].offset > 0 && engines[1].flags == 0);
    assert(engines[1].header_bytes == 8 && engines[1].header[0] == 0x11);

    const wavetap_marker marker = {.id = 9, .address = 0x7000, .bytes = 0x1234, .flags = WAVETAP_MARKER_FROM_START};
    const wavetap_commands room = {dwords, WAVETAP_MARKER_DWORDS, commands.address};
    assert(wavetap_marker_build(&gpu, &marker, &room, &streams.start, NULL) == WAVETAP_OK);
    assert(contains(streams.start, 0x7000) && contains(streams.start, 0x1234) && contains(streams.start, 9 << 2 | 2));

    trace.counter_period = 32;
    assert(wavetap_trace_measure(&gpu, &trace, &sizes, &error) == WAVETAP_REFUSED && strstr(error.message, "period"));
}

int main(void) {
    assert(wavetap_abi_version() == WAVETAP_ABI_VERSION);
    a_fused_off_wgp_is_not_measured();
    a_trace_says_where_each_engine_wrote();
    return 0;
}
