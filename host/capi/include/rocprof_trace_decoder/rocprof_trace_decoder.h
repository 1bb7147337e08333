/* wavetap's drop-in for librocprof-trace-decoder, versions 0.1 to 0.2.2. SPDX-License-Identifier: MIT
 *
 * Every function can be called from several threads at once, also on one handle, and from within a callback. Callbacks
 * run on the calling thread before the call returns, and must not throw or jump out. An unknown handle, or a null
 * pointer where one is needed, gives ERROR_INVALID_ARGUMENT. */
#ifndef WAVETAP_ROCPROF_TRACE_DECODER_H
#define WAVETAP_ROCPROF_TRACE_DECODER_H

#include "trace_decoder_types.h"

#define ROCPROF_TRACE_DECODER_VERSION_MAJOR 0
#define ROCPROF_TRACE_DECODER_VERSION_MINOR 2
#define ROCPROF_TRACE_DECODER_VERSION_PATCH 2

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rocprof_trace_decoder_handle_t {
    uint64_t handle;
} rocprof_trace_decoder_handle_t;

typedef struct rocprof_trace_decoder_version_t {
    uint64_t size;
    uint32_t major, minor, patch;
} rocprof_trace_decoder_version_t;

/* Lends one whole trace, header included, until it is next called. A result or size of 0 ends the parse. */
typedef uint64_t (*rocprof_trace_decoder_se_data_callback_t)(uint8_t** buffer, uint64_t* size, void* userdata);

/* Takes `count` records, which with a wave's arrays are valid only during the call. Only a quick scan heeds the result. */
typedef rocprofiler_thread_trace_decoder_status_t (*rocprof_trace_decoder_trace_callback_t)(
    rocprofiler_thread_trace_decoder_record_type_t type, void* records, uint64_t count, void* userdata);

/* Gives LLVM's text for the instruction at `pc`. On entry *text_size is the room in `text`.
 *
 *   SUCCESS                 *text_size is the text's length, and *memory_size the instruction's size in bytes
 *   ERROR_OUT_OF_RESOURCES  *text_size is the room needed, at most 16 MiB; it is asked once more with that much
 *   anything else           there is no instruction, which is no error for the parse
 *
 * An instruction that was given is not asked for again in the same parse. */
typedef rocprofiler_thread_trace_decoder_status_t (*rocprof_trace_decoder_isa_callback_t)(
    char* text, uint64_t* memory_size, uint64_t* text_size, rocprofiler_thread_trace_decoder_pc_t pc, void* userdata);

/* Takes one token: its time, its kind and its fields. */
typedef void (*rocprofiler_thread_trace_decoder_debug_callback_t)(
    int64_t time, const char* type, const char* info, void* userdata);

/* Decodes each trace that is lent, and delivers all its records before it asks for the next. A trace with an unknown
 * header or with damage ends the call with ERROR_INVALID_SHADER_DATA, after the records from before the damage. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_parse_data(
    rocprof_trace_decoder_se_data_callback_t se_data_callback, rocprof_trace_decoder_trace_callback_t trace_callback,
    rocprof_trace_decoder_isa_callback_t isa_callback, void* userdata);

/* Static text, for any value. */
const char* rocprof_trace_decoder_get_info_string(rocprofiler_thread_trace_decoder_info_t info);
const char* rocprof_trace_decoder_get_status_string(rocprofiler_thread_trace_decoder_status_t status);

/* Lists the tokens of one trace. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_dump_data(
    const char* data, uint64_t size, rocprofiler_thread_trace_decoder_debug_callback_t callback, void* userdata);

/* The version of AMD's interface that the library has. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_get_version(rocprof_trace_decoder_version_t* version);

rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_create_handle(rocprof_trace_decoder_handle_t* handle);
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_destroy_handle(rocprof_trace_decoder_handle_t handle);

/* While one is set, instructions come from it and not from loaded code objects. Null clears it. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_set_isa_callback(
    rocprof_trace_decoder_handle_t handle, rocprof_trace_decoder_isa_callback_t callback, void* userdata);

/* While one is set, a parse takes its traces from it and ignores `data` and `size`. Null clears it. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_set_se_data_callback(
    rocprof_trace_decoder_handle_t handle, rocprof_trace_decoder_se_data_callback_t callback, void* userdata);

/* Copies a code object, in place of any with the same id. A trace finds it by the id in its markers, or without markers
 * by the load address. ERROR if it is no code object for a supported GPU. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_codeobj_load(
    rocprof_trace_decoder_handle_t handle, uint64_t id, uint64_t load_address, uint64_t load_size,
    const void* elf, uint64_t elf_size);

/* ERROR if the id is not loaded. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_codeobj_unload(
    rocprof_trace_decoder_handle_t handle, uint64_t id);

/* Decodes one trace as parse_data does, with the handle's callbacks and code objects. A size of 0 gives no records. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_parse(
    rocprof_trace_decoder_handle_t handle, const void* data, uint64_t size,
    rocprof_trace_decoder_trace_callback_t trace_callback, void* userdata);

/* Delivers the DISPATCH and pipeline EVENT records of one chunk of a long trace, each with its `byte_offset` in the
 * chunk and the time 0. Only chunk 0 has a header. The first failure of the callback ends the scan, and is its result.
 *
 * The state at the chunk's end stays in the handle. A scan waits 0.1 s for that of the chunk before it, and then gives
 * ERROR_OUT_OF_RESOURCES; it can be repeated. No data is SUCCESS, and 1 to 7 bytes are ERROR_INVALID_ARGUMENT. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_quick_scan(
    rocprof_trace_decoder_handle_t handle, uint64_t chunk, const void* data, uint64_t size,
    rocprof_trace_decoder_trace_callback_t trace_callback, void* userdata);

/* Makes a trace that decodes alone from the bytes `begin` to `end` - 1 of a chunk. They must be more than 8, a token must
 * start in the first, as at a `byte_offset`, and the chunk before must have been scanned. *out_size is the room in
 * `out` on entry and the trace's size on return; too little room gives ERROR_OUT_OF_RESOURCES. An unknown header gives
 * ERROR_NOT_IMPLEMENTED. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_build_standalone(
    rocprof_trace_decoder_handle_t handle, uint64_t chunk, const void* data, uint64_t size, uint64_t begin, uint64_t end,
    void* out, uint64_t* out_size);

#ifdef __cplusplus
}
#endif

#endif
