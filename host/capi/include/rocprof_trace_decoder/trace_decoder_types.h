/* The records of wavetap's drop-in for librocprof-trace-decoder. SPDX-License-Identifier: MIT
 *
 * Names, values and layouts are those of AMD's decoder 0.2.2 on a 64-bit little-endian host. Version 0.1 has the same
 * layouts with fewer fields. Times are shader clock cycles. A field called `size` holds the size of its struct. */
#ifndef WAVETAP_TRACE_DECODER_TYPES_H
#define WAVETAP_TRACE_DECODER_TYPES_H

#include <stdint.h>

typedef enum rocprofiler_thread_trace_decoder_status_t {
    ROCPROFILER_THREAD_TRACE_DECODER_STATUS_SUCCESS,
    ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR,
    ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_OUT_OF_RESOURCES,
    ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_INVALID_ARGUMENT,
    ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_INVALID_SHADER_DATA,
    ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_NOT_IMPLEMENTED,
    ROCPROFILER_THREAD_TRACE_DECODER_STATUS_LAST
} rocprofiler_thread_trace_decoder_status_t;

/* What a record callback is given. */
typedef enum rocprofiler_thread_trace_decoder_record_type_t {
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_GFXIP, /* the pointer's value is the GPU's major number, and the count is 0 */
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_OCCUPANCY,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_PERFEVENT,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_WAVE,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_INFO,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_EVENT,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_SHADERDATA,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_REALTIME,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_RT_FREQUENCY, /* one uint64_t, in Hz */
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_INST_OTHER_SIMD,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_DISPATCH,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_LAST
} rocprofiler_thread_trace_decoder_record_type_t;

typedef enum rocprofiler_thread_trace_decoder_info_t {
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_NONE,
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_DATA_LOST, /* the GPU dropped tokens */
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_STITCH_INCOMPLETE, /* a wave has instructions without an address */
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_WAVE_INCOMPLETE, /* a wave has no end */
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_LAST
} rocprofiler_thread_trace_decoder_info_t;

typedef enum rocprofiler_thread_trace_decoder_wstate_type_t {
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_EMPTY,
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_IDLE,
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_EXEC,
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_WAIT,
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_STALL,
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_LAST
} rocprofiler_thread_trace_decoder_wstate_type_t;

/* On gfx9 an instruction whose type never came has the category 14. */
typedef enum rocprofiler_thread_trace_decoder_inst_category_t {
    ROCPROFILER_THREAD_TRACE_DECODER_INST_NONE,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_SMEM,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_SALU,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_VMEM,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_FLAT,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_LDS,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_VALU,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_JUMP, /* a branch that was taken */
    ROCPROFILER_THREAD_TRACE_DECODER_INST_NEXT, /* a branch that was not */
    ROCPROFILER_THREAD_TRACE_DECODER_INST_IMMED, /* a wait, or another instruction that uses no pipe */
    ROCPROFILER_THREAD_TRACE_DECODER_INST_CONTEXT, /* a trap or a context switch */
    ROCPROFILER_THREAD_TRACE_DECODER_INST_MESSAGE,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_BVH,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_LAST
} rocprofiler_thread_trace_decoder_inst_category_t;

/* These are bit numbers, not masks. */
typedef enum rocprofiler_thread_trace_decoder_shaderdata_flags_t {
    ROCPROFILER_THREAD_TRACE_DECODER_SHADERDATA_FLAGS_IMM,
    ROCPROFILER_THREAD_TRACE_DECODER_SHADERDATA_FLAGS_PRIV,
    ROCPROFILER_THREAD_TRACE_DECODER_SHADERDATA_FLAGS_LAST
} rocprofiler_thread_trace_decoder_shaderdata_flags_t;

typedef enum rocprofiler_thread_trace_decoder_event_type_t {
    ROCPROF_TRACE_DECODER_EVENT_NONE,
    ROCPROF_TRACE_DECODER_EVENT_CS_PARTIAL_FLUSH,
    ROCPROF_TRACE_DECODER_EVENT_BOTTOM_OF_PIPE_TS,
    ROCPROF_TRACE_DECODER_EVENT_SAVE_CONTEXT,
    ROCPROF_TRACE_DECODER_EVENT_DISPATCH_END,
    ROCPROF_TRACE_DECODER_EVENT_CACHE_FLUSH,
    ROCPROF_TRACE_DECODER_EVENT_PACKET_LOSS,
    ROCPROF_TRACE_DECODER_EVENT_CODE_OBJECT_LOAD,
    ROCPROF_TRACE_DECODER_EVENT_CODE_OBJECT_UNLOAD,
    ROCPROF_TRACE_DECODER_EVENT_TT_STALL_BEGIN,
    ROCPROF_TRACE_DECODER_EVENT_TT_STALL_END,
    ROCPROF_TRACE_DECODER_EVENT_TT_FLUSH,
    ROCPROF_TRACE_DECODER_EVENT_DIDT_STALL_BEGIN,
    ROCPROF_TRACE_DECODER_EVENT_DIDT_STALL_END,
    ROCPROF_TRACE_DECODER_EVENT_CLUSTER_BARRIER,
    ROCPROF_TRACE_DECODER_EVENT_RESERVED,
    ROCPROF_TRACE_DECODER_EVENT_GC_RINSE,
    ROCPROF_TRACE_DECODER_EVENT_SPM_SAMPLE,
    ROCPROF_TRACE_DECODER_EVENT_LAST
} rocprofiler_thread_trace_decoder_event_type_t;

typedef enum rocprofiler_thread_trace_decoder_event_flags_t {
    ROCPROF_TRACE_DECODER_EVENT_FLAGS_NONE = 0,
    ROCPROF_TRACE_DECODER_EVENT_FLAGS_PER_PIPE = 1,
    ROCPROF_TRACE_DECODER_EVENT_FLAGS_BOP = 2,
} rocprofiler_thread_trace_decoder_event_flags_t;

typedef enum rocprofiler_thread_trace_decoder_dispatch_flags_t {
    ROCPROFILER_THREAD_TRACE_DECODER_DISPATCH_FLAGS_NONE = 0,
    ROCPROFILER_THREAD_TRACE_DECODER_DISPATCH_FLAGS_SCALAR_CACHE_INVALIDATE = 1,
    ROCPROFILER_THREAD_TRACE_DECODER_DISPATCH_FLAGS_VECTOR_CACHE_INVALIDATE = 2,
    ROCPROFILER_THREAD_TRACE_DECODER_DISPATCH_FLAGS_IS_CTX_RESTORE = 4,
    ROCPROFILER_THREAD_TRACE_DECODER_DISPATCH_FLAGS_SCRATCH_ENABLED = 8,
    ROCPROFILER_THREAD_TRACE_DECODER_DISPATCH_FLAGS_REALTIME_TS = 16,
} rocprofiler_thread_trace_decoder_dispatch_flags_t;

/* An ELF address in a code object, or with the id 0 a GPU address. All zero means unknown. */
typedef struct rocprofiler_thread_trace_decoder_pc_t {
    uint64_t address;
    uint64_t code_object_id;
} rocprofiler_thread_trace_decoder_pc_t;

/* A wave started or ended, on any compute unit. From gfx10 on, `cu` has the shader array in bit 7. */
typedef struct rocprofiler_thread_trace_decoder_occupancy_t {
    rocprofiler_thread_trace_decoder_pc_t pc;
    uint64_t time;
    uint8_t reserved, cu, simd, wave_id;
    uint32_t start : 1, me_id : 3, pipe_id : 4, is_ext : 1, workgroup_id : 7, cluster_id : 5, : 11;
} rocprofiler_thread_trace_decoder_occupancy_t;

typedef struct rocprofiler_thread_trace_decoder_wave_state_t {
    int32_t type; /* a wstate_type_t */
    int32_t duration;
} rocprofiler_thread_trace_decoder_wave_state_t;

/* One execution of an instruction. `time` is its first attempt to issue, and `duration` includes `stall`. */
typedef struct rocprofiler_thread_trace_decoder_inst_t {
    uint32_t category : 8, stall : 24;
    int32_t duration;
    int64_t time;
    rocprofiler_thread_trace_decoder_pc_t pc;
} rocprofiler_thread_trace_decoder_inst_t;

/* A wave whose instructions were traced. */
typedef struct rocprofiler_thread_trace_decoder_wave_t {
    uint8_t cu, simd, wave_id, contexts;
    uint8_t dispatcher; /* the pipe in bits 0 to 3, and the micro-engine in bits 4 to 6 */
    uint8_t workgroup_id, cluster_id, reserved;
    uint64_t size;
    int64_t begin_time, end_time;
    uint64_t timeline_size, instructions_size;
    rocprofiler_thread_trace_decoder_wave_state_t* timeline_array;
    rocprofiler_thread_trace_decoder_inst_t* instructions_array;
} rocprofiler_thread_trace_decoder_wave_t;

/* A sample of four in-trace counters. */
typedef struct rocprofiler_thread_trace_decoder_perfevent_t {
    int64_t time;
    uint16_t events0, events1, events2, events3;
    uint8_t CU, bank;
} rocprofiler_thread_trace_decoder_perfevent_t;

/* The shader clock and the constant-rate clock, read together. */
typedef struct rocprofiler_thread_trace_decoder_realtime_t {
    int64_t shader_clock;
    uint64_t realtime_clock, reserved;
} rocprofiler_thread_trace_decoder_realtime_t;

/* A value that a wave wrote with s_ttracedata. */
typedef struct rocprofiler_thread_trace_decoder_shaderdata_t {
    int64_t time;
    uint64_t value;
    uint8_t cu, simd, wave_id, flags;
    uint32_t reserved;
} rocprofiler_thread_trace_decoder_shaderdata_t;

/* A memory instruction of the SIMD that shares the traced one's bus. */
typedef struct rocprofiler_thread_trace_decoder_inst_other_simd_t {
    uint64_t size;
    int64_t time;
    uint16_t cycles;
    uint8_t wgp, category;
} rocprofiler_thread_trace_decoder_inst_other_simd_t;

typedef struct rocprofiler_thread_trace_decoder_event_t {
    uint64_t size;
    int64_t time;
    rocprofiler_thread_trace_decoder_event_type_t type;
    uint8_t me_id, pipe_id;
    uint16_t flags;
    union { uint64_t raw, code_object_id; } payload;
    uint64_t byte_offset; /* 0 except in a quick scan */
} rocprofiler_thread_trace_decoder_event_t;

typedef struct rocprofiler_thread_trace_decoder_dispatch_t {
    uint64_t size;
    int64_t time;
    uint8_t me_id, pipe_id;
    uint16_t user_sgprs;
    int32_t flags;
    uint32_t vgprs, sgprs, lds_size, thread_dim_x, thread_dim_y, thread_dim_z;
    uint64_t dispatch_pkt_addr; /* always 0 */
    uint64_t byte_offset; /* 0 except in a quick scan */
    rocprofiler_thread_trace_decoder_pc_t entry_point;
} rocprofiler_thread_trace_decoder_dispatch_t;

#endif
