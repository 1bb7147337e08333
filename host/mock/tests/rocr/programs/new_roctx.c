// Stands in for librocprofiler-sdk-roctx, which neither runtime's packages have. Like that library it calls through
// three tables, which it offers to rocprofiler-register at the first call. Left alone, it only counts.
#include <stddef.h>
#include <stdint.h>

int rocprofiler_register_library_api_table(const char *, void *, uint32_t, void **, uint64_t, uint64_t *) __attribute__((weak));

static __thread int depth;
static void no_mark(const char *text) { (void)text; }
static int count_push(const char *text) { return (void)text, depth++; }
static int count_pop(void) { return depth ? --depth : -1; }
static uint64_t no_start(const char *text) { return (void)text, 1; }
static void no_stop(uint64_t id) { (void)id; }
static int no_control(uint64_t thread) { return (void)thread, 0; }

static struct {
    uint64_t size;
    void (*mark)(const char *);
    int (*push)(const char *), (*pop)(void);
    uint64_t (*start)(const char *);
    void (*stop)(uint64_t), *thread_id;
} core = {sizeof core, no_mark, count_push, count_pop, no_start, no_stop, NULL};
static struct { uint64_t size; int (*pause)(uint64_t), (*resume)(uint64_t); } control = {sizeof control, no_control, no_control};
static struct { uint64_t size; void *functions[4]; } names = {sizeof names, {NULL}};

static void offer(void) {
    static int has_offered;
    void *tables[] = {&core, &control, &names};
    uint64_t id;
    if (!has_offered++ && rocprofiler_register_library_api_table) {
        rocprofiler_register_library_api_table("roctx", NULL, 10000, tables, 3, &id);
    }
}

void roctxMarkA(const char *text) { offer(), core.mark(text); }
int roctxRangePushA(const char *text) { return offer(), core.push(text); }
int roctxRangePop(void) { return offer(), core.pop(); }
uint64_t roctxRangeStartA(const char *text) { return offer(), core.start(text); }
void roctxRangeStop(uint64_t id) { offer(), core.stop(id); }
int roctxProfilerPause(uint64_t thread) { return offer(), control.pause(thread); }
int roctxProfilerResume(uint64_t thread) { return offer(), control.resume(thread); }
