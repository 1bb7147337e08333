/* Calls the static library: makes counter packets for a chip of each family, then counts the tokens of a trace.
 *
 *     cargo build --release
 *     cc main.c target/release/libwavetap_bare_metal.a -Wl,--gc-sections -o target/bare-metal
 *     target/bare-metal [TRACE.att]
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct device {
    uint8_t gfx[3];
    uint32_t xccs, shader_engines, arrays_per_engine, compute_units;
};

struct packets {
    uint32_t start[16], read[16], stop[16];
    size_t output_bytes;
};

bool count_waves(const struct device *, uint32_t *commands, size_t capacity, uint64_t output, struct packets *);
intptr_t count_tokens(const uint8_t *trace, size_t bytes);

static const struct device devices[] = {
    {{9, 0, 10}, 1, 8, 1, 110}, {{9, 4, 2}, 8, 32, 1, 304},  {{11, 0, 0}, 1, 6, 2, 96},
    {{12, 0, 1}, 1, 4, 2, 64},  {{12, 5, 0}, 8, 16, 2, 256},
};

static uint32_t commands[4096];
static uint64_t output[512];
static uint8_t trace[64 << 20];

int main(int argc, char **argv) {
    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++) {
        const uint8_t *gfx = devices[i].gfx;
        struct packets packets;
        if (!count_waves(&devices[i], commands, sizeof commands / sizeof *commands, (uintptr_t)output, &packets))
            return 1;
        printf("gfx%d%x%x: a read stream of %u dwords fills %zu bytes\n", gfx[0], gfx[1], gfx[2],
               packets.read[4] & 0xfffff, packets.output_bytes);
    }
    if (argc < 2)
        return 0;

    FILE *file = fopen(argv[1], "rb");
    if (!file) {
        perror(argv[1]);
        return 2;
    }
    intptr_t tokens = count_tokens(trace, fread(trace, 1, sizeof trace, file));
    if (tokens < 0 || fgetc(file) != EOF) {
        fprintf(stderr, "%s is not a thread trace of up to 64 MiB\n", argv[1]);
        return 2;
    }
    printf("%ld tokens\n", (long)tokens);
    return 0;
}
