/* A client of the decoder library, for checking its records and timing it.
 *
 *   client text LISTING TRACE...            prints the records of one parse_data call as JSON lines
 *   client bits TRACE [ID ADDRESS ELF]...   the same through a handle, with loaded code objects
 *   client time LISTING TRACE CALLS         prints the CPU seconds of CALLS calls that discard their records
 *
 * A listing has a line "ID ADDRESS SIZE TEXT" for each instruction. */
#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <rocprof_trace_decoder/rocprof_trace_decoder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define TYPE(name) rocprofiler_thread_trace_decoder_##name##_t
#define STATUS(name) ROCPROFILER_THREAD_TRACE_DECODER_STATUS_##name
#define RECORD(name) ROCPROFILER_THREAD_TRACE_DECODER_RECORD_##name

typedef struct { uint8_t* bytes; uint64_t size; } File;
typedef struct { TYPE(pc) pc; uint64_t size, length; const char* text; } Line;
typedef struct { File* traces; int count, next; Line* lines; uint64_t slots; } Input;

static void require(int holds, const char* what) {
    if (holds) return;
    fprintf(stderr, "client: %s\n", what);
    exit(1);
}

static void check(TYPE(status) status) {
    require(status == STATUS(SUCCESS), rocprof_trace_decoder_get_status_string(status));
}

static File read_file(const char* path) {
    FILE* stream = fopen(path, "rb");
    require(stream && fseek(stream, 0, SEEK_END) == 0, path);
    File file = {NULL, (uint64_t)ftell(stream)};
    rewind(stream);
    file.bytes = calloc(file.size + 1, 1);
    require(file.bytes && fread(file.bytes, 1, file.size, stream) == file.size, path);
    fclose(stream);
    return file;
}

/* The slot of the hash table that holds `pc`, or the empty one that would. */
static Line* slot_of(const Input* input, TYPE(pc) pc) {
    for (uint64_t at = (pc.address + (pc.code_object_id << 40)) * 0x9e3779b97f4a7c15u >> 32;; at++) {
        Line* line = &input->lines[at & (input->slots - 1)];
        if (!line->text || (line->pc.address == pc.address && line->pc.code_object_id == pc.code_object_id)) return line;
    }
}

static void read_listing(Input* input, const char* path) {
    File file = read_file(path);
    for (input->slots = 16; input->slots < file.size / 4;) input->slots *= 2;
    input->lines = calloc(input->slots, sizeof(Line));
    require(input->lines != NULL, "out of memory");
    for (char* at = strtok((char*)file.bytes, "\n"); at; at = strtok(NULL, "\n")) {
        Line line;
        line.pc.code_object_id = strtoull(at, &at, 0);
        line.pc.address = strtoull(at, &at, 0);
        line.size = strtoull(at, &at, 0);
        line.text = at + strspn(at, " ");
        line.length = strlen(line.text);
        *slot_of(input, line.pc) = line;
    }
}

static TYPE(status) give_text(char* text, uint64_t* memory_size, uint64_t* text_size, TYPE(pc) pc, void* input) {
    const Line* line = slot_of(input, pc);
    if (!line->text) return STATUS(ERROR_INVALID_ARGUMENT);
    uint64_t room = *text_size;
    *text_size = line->length;
    if (line->length > room) return STATUS(ERROR_OUT_OF_RESOURCES);
    memcpy(text, line->text, line->length);
    *memory_size = line->size;
    return STATUS(SUCCESS);
}

static uint64_t lend_trace(uint8_t** buffer, uint64_t* size, void* userdata) {
    Input* input = userdata;
    if (input->next == input->count) return 0;
    *buffer = input->traces[input->next].bytes;
    return *size = input->traces[input->next++].size;
}

/* Each prints a member of the record `r` under its own name. */
#define U(field) printf(",\"" #field "\":%" PRIu64, (uint64_t)r->field)
#define I(field) printf(",\"" #field "\":%" PRId64, (int64_t)r->field)
#define PC(field) \
    printf(",\"" #field "\":{\"address\":%" PRIu64 ",\"code_object_id\":%" PRIu64 "}", r->field.address, r->field.code_object_id)
#define SIZED require(r->size == sizeof *r, "a record has the wrong size")
#define EACH(name, ...) \
    for (const TYPE(name)* r = records; r < (const TYPE(name)*)records + count; r++) { \
        printf("{\"record\":\"" #name "\""); \
        __VA_ARGS__; \
        puts("}"); \
    } \
    break

static void print_arrays(const TYPE(wave)* wave) {
    printf(",\"timeline_array\":[");
    for (uint64_t i = 0; i < wave->timeline_size; i++)
        printf("%s[%d,%d]", i ? "," : "", wave->timeline_array[i].type, wave->timeline_array[i].duration);
    printf("],\"instructions_array\":[");
    for (uint64_t i = 0; i < wave->instructions_size; i++) {
        const TYPE(inst)* r = &wave->instructions_array[i];
        printf("%s[%" PRId64 ",%d,%d,%d,%" PRIu64 ",%" PRIu64 "]", i ? "," : "", r->time, r->stall, r->duration,
               r->category, r->pc.code_object_id, r->pc.address);
    }
    printf("]");
}

static TYPE(status) print_records(TYPE(record_type) type, void* records, uint64_t count, void* userdata) {
    static const char* const infos[] = {"NONE", "DATA_LOST", "STITCH_INCOMPLETE", "WAVE_INCOMPLETE"};
    (void)userdata;
    switch (type) {
    case RECORD(GFXIP):
        printf("{\"record\":\"gfxip\",\"gfxip\":%d}\n", (int)(uintptr_t)records);
        break;
    case RECORD(RT_FREQUENCY):
        printf("{\"record\":\"rt_frequency\",\"rt_frequency\":%" PRIu64 "}\n", *(uint64_t*)records);
        break;
    case RECORD(INFO): EACH(info, printf(",\"info\":%d,\"name\":\"%s\"", *r, infos[*r % 4]));
    case RECORD(OCCUPANCY):
        EACH(occupancy, PC(pc), U(time), U(cu), U(simd), U(wave_id), U(start), U(me_id), U(pipe_id), U(is_ext),
             U(workgroup_id), U(cluster_id));
    case RECORD(WAVE):
        EACH(wave, SIZED, U(cu), U(simd), U(wave_id), U(contexts), U(dispatcher), U(workgroup_id), U(cluster_id),
             I(begin_time), I(end_time), U(timeline_size), U(instructions_size), print_arrays(r));
    case RECORD(DISPATCH):
        EACH(dispatch, SIZED, I(time), U(me_id), U(pipe_id), U(user_sgprs), I(flags), U(vgprs), U(sgprs), U(lds_size),
             U(thread_dim_x), U(thread_dim_y), U(thread_dim_z), U(dispatch_pkt_addr), U(byte_offset), PC(entry_point));
    case RECORD(EVENT):
        EACH(event, SIZED, I(time), U(type), U(me_id), U(pipe_id), U(flags),
             printf(",\"payload\":%" PRIu64, r->payload.raw), U(byte_offset));
    case RECORD(PERFEVENT): EACH(perfevent, I(time), U(events0), U(events1), U(events2), U(events3), U(CU), U(bank));
    case RECORD(SHADERDATA): EACH(shaderdata, I(time), U(value), U(cu), U(simd), U(wave_id), U(flags));
    case RECORD(REALTIME): EACH(realtime, I(shader_clock), U(realtime_clock));
    case RECORD(INST_OTHER_SIMD): EACH(inst_other_simd, SIZED, I(time), U(cycles), U(wgp), U(category));
    default: require(0, "a record has an unknown type");
    }
    return STATUS(SUCCESS);
}

static TYPE(status) discard_records(TYPE(record_type) type, void* records, uint64_t count, void* userdata) {
    (void)type, (void)records, (void)count, (void)userdata;
    return STATUS(SUCCESS);
}

static Input read_input(const char* listing, char** traces, int count) {
    Input input = {calloc((size_t)count, sizeof(File)), count, 0, NULL, 0};
    require(input.traces != NULL, "out of memory");
    for (int i = 0; i < count; i++) input.traces[i] = read_file(traces[i]);
    read_listing(&input, listing);
    return input;
}

static void parse_with_bits(const char* path, char** objects) {
    rocprof_trace_decoder_handle_t handle;
    check(rocprof_trace_decoder_create_handle(&handle));
    for (; *objects; objects += 3) {
        File elf = read_file(objects[2]);
        uint64_t id = strtoull(objects[0], NULL, 0), address = strtoull(objects[1], NULL, 0);
        /* The loader puts code a page or two further into memory than it is in the file. */
        check(rocprof_trace_decoder_codeobj_load(handle, id, address, elf.size + 8192, elf.bytes, elf.size));
        free(elf.bytes);
    }
    File trace = read_file(path);
    check(rocprof_trace_decoder_parse(handle, trace.bytes, trace.size, print_records, NULL));
    check(rocprof_trace_decoder_destroy_handle(handle));
}

static double seconds_of(Input input, int calls) {
    clock_t start = clock();
    for (; calls > 0; calls--, input.next = 0)
        check(rocprof_trace_decoder_parse_data(lend_trace, discard_records, give_text, &input));
    return (double)(clock() - start) / CLOCKS_PER_SEC;
}

int main(int argc, char** argv) {
    if (argc >= 4 && !strcmp(argv[1], "text")) {
        Input input = read_input(argv[2], argv + 3, argc - 3);
        check(rocprof_trace_decoder_parse_data(lend_trace, print_records, give_text, &input));
    } else if (argc >= 3 && argc % 3 == 0 && !strcmp(argv[1], "bits")) {
        parse_with_bits(argv[2], argv + 3);
    } else {
        require(argc == 5 && !strcmp(argv[1], "time"), "the usage is at the top of client.c");
        Input input = read_input(argv[2], argv + 3, 1);
        seconds_of(input, 1);
        printf("%f\n", seconds_of(input, atoi(argv[4])));
    }
    return 0;
}
