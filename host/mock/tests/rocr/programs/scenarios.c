// Things that real HIP programs do: scenarios ALPHA.co MINIMAL.co SCENARIO
//
// A launch is known by its number of workgroups, each of 64 work-items. scenarios.rs lists them.
#include "hip.h"
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { BYTES = 8 << 20, STREAMS = 12, THREADS = 6 };

static const char *alpha_file;
static void *buffer, *alpha_module, *alpha, *minimal;

static void *load(void **module, const char *file, const char *name) {
    void *kernel;
    CHECK(hipModuleLoad(module, file));
    CHECK(hipModuleGetFunction(&kernel, *module, name));
    return kernel;
}

static void *new_stream(void) {
    void *stream;
    CHECK(hipStreamCreateWithFlags(&stream, NON_BLOCKING));
    return stream;
}

static void *new_event(void) {
    void *event;
    CHECK(hipEventCreate(&event));
    return event;
}

static void launch(void *kernel, unsigned workgroups, void *stream) {
    void *arguments[] = {&buffer};
    CHECK(hipModuleLaunchKernel(kernel, workgroups, 1, 1, 64, 1, 1, 0, stream, arguments, NULL));
}

static void idle(void) {
    usleep(300000);
    launch(alpha, 400, NULL);
    CHECK(hipDeviceSynchronize());
    usleep(300000);
    launch(minimal, 1000, NULL);
}

static void streams(void) {
    void *all[STREAMS];
    for (int index = 0; index < STREAMS; index++) all[index] = new_stream();
    for (int round = 0; round < 10; round++) {
        for (int index = 0; index < STREAMS; index++) launch(minimal, 1000 + index, all[index]);
    }
}

static void *thread_body(void *index) {
    void *stream = new_stream();
    for (int round = 0; round < 20; round++) {
        launch(minimal, 1000 + (uintptr_t)index, stream);
        if (round % 5 == 4) CHECK(hipStreamSynchronize(stream));
    }
    return NULL;
}

static void threads(void) {
    pthread_t all[THREADS];
    for (uintptr_t index = 0; index < THREADS; index++) CHECK(pthread_create(&all[index], NULL, thread_body, (void *)index));
    for (int index = 0; index < THREADS; index++) CHECK(pthread_join(all[index], NULL));
}

// A chain, whose packets HIP prepares once and submits together, and then a graph with a branch.
static void graphs(void) {
    void *trunk = new_stream(), *branch = new_stream(), *event = new_event();
    for (int branched = 0; branched < 2; branched++) {
        void *graph, *ready;
        CHECK(hipStreamBeginCapture(trunk, 0));
        launch(alpha, 400, trunk);
        if (branched) {
            CHECK(hipEventRecord(event, trunk) || hipStreamWaitEvent(branch, event, 0));
            launch(minimal, 1002, branch);
        }
        launch(minimal, 1000, trunk);
        launch(minimal, 1001, trunk);
        if (branched) CHECK(hipEventRecord(event, branch) || hipStreamWaitEvent(trunk, event, 0));
        CHECK(hipStreamEndCapture(trunk, &graph));
        CHECK(hipGraphInstantiate(&ready, graph, NULL, NULL, 0));
        for (int round = 0; round < 3; round++) CHECK(hipGraphLaunch(ready, trunk));
        CHECK(hipStreamSynchronize(trunk));
    }
}

// The copy back is queued while the kernels still run, and waits for the last of them.
static void copy_after(int kernels) {
    void *stream = new_stream();
    unsigned char *pinned;
    CHECK(hipHostMalloc((void **)&pinned, 2 * BYTES, 0));
    for (int at = 0; at < BYTES; at++) pinned[at] = at % 251;
    CHECK(hipMemcpyAsync(buffer, pinned, BYTES, HOST_TO_DEVICE, stream));
    launch(alpha, 400, stream);
    if (kernels > 1) launch(minimal, 1000, stream);
    CHECK(hipMemcpyAsync(pinned + BYTES, buffer, BYTES, DEVICE_TO_HOST, stream));
    CHECK(hipStreamSynchronize(stream));
    CHECK(memcmp(pinned, pinned + BYTES, BYTES));
}

static void pinned_copy(void) { copy_after(1); }

static void later_copy(void) { copy_after(2); }

static void print_time(const char *name, void *start, void *stop) {
    float milliseconds;
    CHECK(hipEventSynchronize(stop) || hipEventElapsedTime(&milliseconds, start, stop));
    printf("%s %f\n", name, milliseconds);
}

// Each kernel is timed at its first launch, which is traced, and at its second, which is not.
static void events(void) {
    void *start = new_event(), *stop = new_event(), *arguments[] = {&buffer};
    for (int round = 0; round < 2; round++) {
        CHECK(hipExtModuleLaunchKernel(alpha, 400 * 64, 1, 1, 64, 1, 1, 0, NULL, arguments, NULL, start, stop, 0));
        print_time("kernel", start, stop);
        CHECK(hipEventRecord(start, NULL));
        launch(minimal, 1000, NULL);
        CHECK(hipEventRecord(stop, NULL));
        print_time("bracket", start, stop);
    }
}

static void modules(void) {
    for (int cycle = 0; cycle < 5; cycle++) {
        launch(alpha, 400 + cycle, NULL);
        CHECK(hipDeviceSynchronize() || hipModuleUnload(alpha_module));
        alpha = load(&alpha_module, alpha_file, "_Z5alphaPf");
    }
}

// One stream's kernel spins until another stream, after a kernel of its own, writes a value.
static void wait_value(void) {
    void *waiter = new_stream(), *writer = new_stream(), *flag;
    CHECK(hipExtMallocWithFlags(&flag, 8, SIGNAL_MEMORY));
    *(volatile uint64_t *)flag = 0;
    CHECK(hipStreamWaitValue64(waiter, flag, 1, WAIT_EQUAL, UINT64_MAX));
    launch(minimal, 1000, waiter);
    usleep(50000);
    launch(alpha, 400, writer);
    CHECK(hipStreamWriteValue64(writer, flag, 1, 0));
}

static void one_workgroup(void) {
    launch(alpha, 1, NULL);
    CHECK(hipDeviceSynchronize());
    launch(minimal, 1000, NULL);
}

static void small_grid(void) {
    for (int round = 0; round < 6; round++) launch(alpha, 1, NULL);
}

static void repeats(void) {
    for (int round = 0; round < 30; round++) {
        launch(alpha, 400, NULL);
        launch(alpha, 400, NULL);
        launch(minimal, 1000, NULL);
    }
}

// kernel_0 to kernel_249 are each in a file of their name. kernel_200 has the most launches.
static void many_kernels(void) {
    for (int number = 0; number < 250; number++) {
        char name[32], file[40];
        void *module;
        sprintf(name, "kernel_%d", number);
        sprintf(file, "%s.co", name);
        void *kernel = load(&module, file, name);
        for (int round = 0; round < (number == 200 ? 40 : 2); round++) launch(kernel, 1000, NULL);
    }
}

static void killed(void) {
    for (int round = 0; round < 20; round++) launch(minimal, 1000, NULL);
    CHECK(hipDeviceSynchronize());
    raise(SIGKILL);
}

static const struct { const char *name; void (*run)(void); } SCENARIOS[] = {
    {"idle", idle}, {"streams", streams}, {"threads", threads}, {"graphs", graphs},
    {"pinned-copy", pinned_copy}, {"later-copy", later_copy}, {"events", events}, {"modules", modules},
    {"wait-value", wait_value}, {"one-workgroup", one_workgroup},
    {"small-grid", small_grid}, {"repeats", repeats}, {"many-kernels", many_kernels}, {"killed", killed},
};

int main(int count, char **words) {
    void *minimal_module;
    CHECK(count != 4 || hipMalloc(&buffer, BYTES));
    alpha_file = words[1];
    alpha = load(&alpha_module, alpha_file, "_Z5alphaPf");
    minimal = load(&minimal_module, words[2], "wavetap_minimal");
    for (size_t index = 0; index < sizeof SCENARIOS / sizeof *SCENARIOS; index++) {
        if (strcmp(words[3], SCENARIOS[index].name) != 0) continue;
        SCENARIOS[index].run();
        CHECK(hipDeviceSynchronize());
        puts("the program is done");
        return 0;
    }
    fprintf(stderr, "there is no scenario called %s\n", words[3]);
    return 98;
}
