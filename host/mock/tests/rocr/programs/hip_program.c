// A HIP program with two streams: hip_program ALPHA.co MINIMAL.co ROUNDS [TWIST]
//
// Round r launches alpha with 400 + r % 8 workgroups on one stream, and wavetap_minimal with 1000 + r % 8 on the other.
#define _GNU_SOURCE
#include "hip.h"
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void *buffer, *modules[2], *kernels[2], *streams[2];

static void load(int which, const char *file, const char *name) {
    CHECK(hipModuleLoad(&modules[which], file));
    CHECK(hipModuleGetFunction(&kernels[which], modules[which], name));
}

static void launch(int which, unsigned workgroups) {
    void *arguments[] = {&buffer};
    CHECK(hipModuleLaunchKernel(kernels[which], workgroups, 1, 1, 64, 1, 1, 0, streams[which], arguments, NULL));
}

static long resident_kib(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(fscanf(file, "%*d %ld", &pages) != 1 || fclose(file));
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

int main(int count, char **words) {
    int rounds = atoi(words[3]);
    const char *twist = count > 4 ? words[4] : "";
#define TWIST(name) (strcmp(twist, name) == 0)
    if (TWIST("hide-tools")) setenv("HSA_TOOLS_LIB", "", 1);
    if (TWIST("second-gpu")) CHECK(hipSetDevice(1));
    void *event;
    CHECK(hipMalloc(&buffer, 1 << 20));
    CHECK(hipStreamCreate(&streams[0]) || hipStreamCreate(&streams[1]) || hipEventCreate(&event));
    load(0, words[1], "_Z5alphaPf");
    load(1, words[2], "wavetap_minimal");
    if (TWIST("memset")) CHECK(hipMemset(buffer, 1, 1 << 20));
    if (TWIST("small-disk")) CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){3000, 3000}));

    for (int round = 0; round < rounds; round++) {
        // The stream that is served first here cannot go first.
        if (TWIST("events")) CHECK(hipEventRecord(event, streams[1]) || hipStreamWaitEvent(streams[0], event, 0));
        launch(0, 400 + round % 8);
        launch(1, 1000 + round % 8);
        if (TWIST("memory") && round % 100 == 99) CHECK(hipDeviceSynchronize());
        if (TWIST("memory") && round % 1000 == 999) printf("resident %ld\n", resident_kib());
    }
    if (TWIST("no-wait")) return 0;
    CHECK(hipDeviceSynchronize());

    if (TWIST("reload")) {
        CHECK(hipModuleUnload(modules[0]) || hipModuleUnload(modules[1]));
        load(0, words[2], "wavetap_minimal");
        launch(0, 2000);
        CHECK(hipDeviceSynchronize());
    }
    if (TWIST("kill")) {
        for (int more = 0; more < 200; more++) launch(more % 2, 2000);
        raise(SIGKILL);
    }
    if (TWIST("fork")) {
        if (fork() == 0) exit(0);
        CHECK(wait(NULL) < 0);
    }
    if (TWIST("_exit")) _exit(0);
    puts("the program is done");
    return TWIST("fail") ? 7 : 0;
}
