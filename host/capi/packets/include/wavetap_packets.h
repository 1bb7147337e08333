/* Builds the packets that collect an AMD GPU's counters and thread traces, and parses what they leave in memory.
 * SPDX-License-Identifier: MIT
 *
 * The caller owns all memory. The library allocates nothing, keeps no state and touches no device, so any thread may
 * call it; a call takes up to 256 KiB of stack. Give the same description to the measure, build and parse functions.
 *
 * Each function that can fail ends with `error`, which may be null and otherwise gets a sentence on failure. After a
 * failure the other outputs mean nothing. Buffers of one call must not overlap. */
#ifndef WAVETAP_PACKETS_H
#define WAVETAP_PACKETS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It changes whenever a struct or function here does. Compare it with the library's before any other call. */
#define WAVETAP_ABI_VERSION 1
uint32_t wavetap_abi_version(void);

typedef enum wavetap_status {
    WAVETAP_OK = 0,
    WAVETAP_INVALID_ARGUMENT = 1, /* a null or misaligned pointer, or an unknown flag or name */
    WAVETAP_UNSUPPORTED_GPU = 2,
    WAVETAP_SHORT_BUFFER = 3,
    WAVETAP_REFUSED = 4, /* the GPU cannot do what was asked, or cannot have this topology */
    WAVETAP_INTERNAL_ERROR = 5
} wavetap_status;

typedef struct wavetap_error {
    char message[256];
} wavetap_error;

/* A device, as the kernel driver describes it. The fields after `compute_units` may be left 0. */
typedef struct wavetap_gpu {
    const char* target; /* such as "gfx942" */
    uint32_t xccs;
    uint32_t shader_engines; /* over all XCCs */
    uint32_t arrays_per_engine;
    uint32_t compute_units; /* the working ones, over all XCCs */
    uint32_t xccs_per_io_die;
    uint32_t timestamp_hz; /* 0 is 100 MHz */
    uint32_t cu_bitmap[4][4]; /* drm_amdgpu_info_device's; without it, fused-off WGPs are not known */
    uint32_t gc_bases[5], athub_bases[5], aigc_bases[5]; /* from ip_discovery */
} wavetap_gpu;

/* Memory for commands, which the GPU must be able to execute. */
typedef struct wavetap_commands {
    uint32_t* dwords;
    size_t capacity; /* in dwords */
    uint64_t address; /* where the GPU sees `dwords` */
} wavetap_commands;

/* One PM4 stream. Put `aql` on an AQL queue, with your signal in its last two dwords, or run the dwords yourself. */
typedef struct wavetap_stream {
    uint32_t aql[16];
    size_t offset, length; /* in dwords of the command memory */
} wavetap_stream;

/* ---- Counters: submit `start`, the kernel, `read` and `stop`, wait, and parse the output. ---- */

enum { WAVETAP_COUNT = 0, WAVETAP_ACCUMULATE_LOW = 1, WAVETAP_ACCUMULATE_HIGH = 2 };

/* One event on one instance of a block. `wavetap counters list` gives blocks and numbers. */
typedef struct wavetap_event {
    const char* block; /* such as "SQ" */
    uint32_t instance, number;
    uint32_t accumulate;
} wavetap_event;

enum {
    WAVETAP_COUNTERS_CONCURRENT = 1, /* kernels may overlap the start stream */
    WAVETAP_COUNTERS_UNVERIFIED_PATHS = 2 /* allows SDMA and starts GUS, which AMD's builder never does */
};

/* The events of one pass. */
typedef struct wavetap_counters {
    const wavetap_event* events;
    size_t event_count;
    uint32_t flags;
} wavetap_counters;

typedef struct wavetap_counter_sizes {
    size_t command_dwords;
    size_t output_bytes; /* aligned to 8 bytes; it need not be zeroed */
    size_t samples;
} wavetap_counter_sizes;

typedef struct wavetap_counter_streams {
    wavetap_stream start, read, stop;
} wavetap_counter_streams;

/* One event's count on one copy of its block. A coordinate that the block does not have is -1. */
typedef struct wavetap_sample {
    uint64_t value;
    uint32_t event; /* its index in `events` */
    uint32_t measured; /* 0 for a copy that is fused off, whose value means nothing */
    int16_t xcc, io_die, engine, array, wgp, instance;
} wavetap_sample;

wavetap_status wavetap_counters_measure(const wavetap_gpu* gpu, const wavetap_counters* counters,
                                        wavetap_counter_sizes* sizes, wavetap_error* error);

wavetap_status wavetap_counters_build(const wavetap_gpu* gpu, const wavetap_counters* counters,
                                      const wavetap_commands* commands, uint64_t output_address,
                                      wavetap_counter_streams* streams, wavetap_error* error);

/* Writes as many samples as the sizes say. */
wavetap_status wavetap_counters_parse(const wavetap_gpu* gpu, const wavetap_counters* counters, const void* output,
                                      size_t output_bytes, wavetap_sample* samples, size_t capacity,
                                      wavetap_error* error);

/* ---- Thread trace: zero the control buffer, submit `start`, a marker for each code object, the kernel and `stop`,
 * wait, and parse the control buffer. ---- */

enum {
    WAVETAP_TRACE_OCCUPANCY_ONLY = 1, /* only the starts and ends of waves */
    WAVETAP_TRACE_NO_TIMESTAMPS = 2
};

typedef struct wavetap_trace_counter {
    uint32_t event, simd_mask; /* an SQ event, and the SIMDs that count it */
} wavetap_trace_counter;

typedef struct wavetap_trace {
    uint64_t engine_mask;
    uint64_t buffer_bytes; /* for all engines together */
    uint32_t target_cu; /* on RDNA a WGP */
    uint32_t simd_select; /* a mask on gfx9, an index on later GPUs */
    uint32_t flags;
    uint32_t counter_period; /* 0 to 31. Only gfx9 writes counters into a trace. */
    const wavetap_trace_counter* counters;
    size_t counter_count;
} wavetap_trace;

typedef struct wavetap_trace_sizes {
    size_t command_dwords;
    size_t control_bytes; /* aligned to 8 bytes */
    size_t engines;
} wavetap_trace_sizes;

typedef struct wavetap_trace_streams {
    wavetap_stream start, stop;
} wavetap_trace_streams;

enum {
    WAVETAP_ENGINE_FULL = 1, /* its share of the buffer filled, so the end may be missing */
    WAVETAP_ENGINE_ERROR = 2, /* a write failed, or the write pointer is past its share */
    WAVETAP_ENGINE_DROPPED = 4 /* it lost tokens */
};

/* What one shader engine traced. A decoder takes the first `header_bytes` of `header`, and then the bytes. */
typedef struct wavetap_engine_trace {
    uint64_t offset, bytes; /* in the data buffer */
    uint64_t start_clock, stop_clock;
    uint8_t header[8];
    uint32_t header_bytes;
    uint32_t engine;
    uint32_t flags;
} wavetap_engine_trace;

wavetap_status wavetap_trace_measure(const wavetap_gpu* gpu, const wavetap_trace* trace, wavetap_trace_sizes* sizes,
                                   wavetap_error* error);

/* The data buffer is aligned to 4 KiB. */
wavetap_status wavetap_trace_build(const wavetap_gpu* gpu, const wavetap_trace* trace, const wavetap_commands* commands,
                                   uint64_t control_address, uint64_t data_address, wavetap_trace_streams* streams,
                                   wavetap_error* error);

/* Writes as many engines as the sizes say. */
wavetap_status wavetap_trace_parse(const wavetap_gpu* gpu, const wavetap_trace* trace, const void* control,
                                   size_t control_bytes, uint64_t data_address, wavetap_engine_trace* engines,
                                   size_t capacity, wavetap_error* error);

enum {
    WAVETAP_MARKER_UNLOAD = 1,
    WAVETAP_MARKER_FROM_START = 2, /* it was loaded before the trace began */
    WAVETAP_MARKER_DWORDS = 64 /* room for any marker's commands */
};

/* Tells a running trace where a code object is, so that a decoder can give addresses within it. */
typedef struct wavetap_marker {
    uint64_t id, address, bytes;
    uint32_t flags;
} wavetap_marker;

wavetap_status wavetap_marker_build(const wavetap_gpu* gpu, const wavetap_marker* marker,
                                    const wavetap_commands* commands, wavetap_stream* stream, wavetap_error* error);

#ifdef __cplusplus
}
#endif

#endif
