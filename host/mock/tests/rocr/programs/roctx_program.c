// Launches inside ROCTx ranges: roctx_program MINIMAL.co [LIBRARY]
//
// It opens LIBRARY, or without one uses the functions that it is linked with. A launch is known by its workgroups.
#define _GNU_SOURCE
#include "hip.h"
#include <dlfcn.h>

#ifdef LINKED
int roctxRangePushA(const char *);
#endif

static void *library, *kernel, *buffer;

static void *find(const char *name) { return dlsym(library, name); }

static void launch(unsigned workgroups) {
    void *arguments[] = {&buffer};
    CHECK(hipModuleLaunchKernel(kernel, workgroups, 1, 1, 64, 1, 1, 0, NULL, arguments, NULL));
}

int main(int count, char **words) {
    library = count > 2 ? dlopen(words[2], RTLD_NOW | RTLD_LOCAL) : RTLD_DEFAULT;
    CHECK(count > 2 && !library);
    void (*mark)(const char *) = find("roctxMarkA"), (*stop)(uint64_t) = find("roctxRangeStop");
    int (*push)(const char *) = find("roctxRangePushA"), (*pop)(void) = find("roctxRangePop");
    uint64_t (*start)(const char *) = find("roctxRangeStartA");
    int (*pause)(uint64_t) = find("roctxProfilerPause"), (*resume)(uint64_t) = find("roctxProfilerResume");
#ifdef LINKED
    push = roctxRangePushA;
#endif

    mark("before the runtime");
    void *module;
    CHECK(hipMalloc(&buffer, 4096) || hipModuleLoad(&module, words[1]) || hipModuleGetFunction(&kernel, module, "wavetap_minimal"));
    launch(1);
    printf("depth %d\n", push("step"));
    launch(2);
    printf("depth %d\n", push("layer \"one\", forward"));
    launch(3);
    for (int times = 0; times < 3; times++) printf("depth %d\n", pop());
    uint64_t id = start("epoch");
    launch(4);
    stop(id);
    mark(NULL);
    if (resume) resume(0);
    launch(5);
    if (pause) pause(0);
    launch(6);
    CHECK(hipDeviceSynchronize());
    puts("the program is done");
}
