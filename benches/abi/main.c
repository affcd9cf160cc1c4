// usage: abi OURS [INTELS [RELEASED [FILTER]]]
//
// Each of the first three is a build of the library, and an empty path leaves that one out.
// The contenders take turns within each round, so that they meet the same noise.

#include "bench.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 21, OURS = 0, INTELS, RELEASED, RAW, CONTENDERS };

const char *const SOURCE =
    "kernel void add(global uint *x, uint k) { x[get_global_id(0)] += k; }\n"
    "kernel void triad(global float4 *a, global const float4 *b, global const float4 *c) {\n"
    "    size_t i = get_global_id(0);\n"
    "    a[i] = b[i] + 3.0f * c[i];\n"
    "}\n";

void fail(const char *what, const char *file, int line) {
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
    exit(1);
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static Library load(const char *path) {
    Library l = {.path = path, .handle = dlopen(path, RTLD_NOW | RTLD_LOCAL)};
    if (!l.handle) fail(dlerror(), __FILE__, __LINE__);
#define FIND(name) CHECK(l.name = (__typeof__(l.name))dlsym(l.handle, "DPCTL" #name));
    FUNCTIONS(FIND)
    CHECK(l.device = l.Device_Create());
    CHECK(l.queue = l.Queue_CreateForDevice(l.device, NULL, DPCTL_IN_ORDER));
    l.context = l.Queue_GetContext(l.queue);
    return l;
}

static void build(Library *l) {
    DPCTLSyclKernelBundleRef bundle =
        l->KernelBundle_CreateFromOCLSource(l->context, l->device, SOURCE, "");
    CHECK(l->add = l->KernelBundle_GetKernel(bundle, "add"));
    CHECK(l->triad = l->KernelBundle_GetKernel(bundle, "triad"));
    l->KernelBundle_Delete(bundle);
}

static Raw open_raw(const Library *ours) {
    __typeof__(&DPCTLOpenCL_GetNativeDevice) native =
        dlsym(ours->handle, "DPCTLOpenCL_GetNativeDevice");
    CHECK(native);
    Raw r = {.device = native(ours->device, false)};
    CHECK(r.context = clCreateContext(NULL, 1, &r.device, NULL, NULL, NULL));
    CHECK(r.queue = clCreateCommandQueue(r.context, r.device, 0, NULL));
    cl_program program =
        clCreateProgramWithSource(r.context, 1, (const char *[]){SOURCE}, NULL, NULL);
    CL(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    CHECK(r.add = clCreateKernel(program, "add", NULL));
    CHECK(r.triad = clCreateKernel(program, "triad", NULL));
    return r;
}

static bool is_on_buffer_tier(const Library *ours) {
    __typeof__(&DPCTLDevice_GetMemoryTier) get = dlsym(ours->handle, "DPCTLDevice_GetMemoryTier");
    CHECK(get);
    const char *tier = get(ours->device);
    bool answer = strcmp(tier, "buffer") == 0;
    return ours->CString_Delete(tier), answer;
}

double in_new_process(const Library *library, const char *what) {
    int ends[2], status;
    CHECK(pipe(ends) == 0);
    pid_t child = vfork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execl("/proc/self/exe", "abi", "--child", what, library->path, NULL);
        _exit(1);
    }
    close(ends[1]);
    double seconds;
    CHECK(read(ends[0], &seconds, sizeof seconds) == sizeof seconds);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    close(ends[0]);
    return seconds;
}

static int child(const char *what, const char *path) {
    Library l;
    double seconds = TIME(1, l = load(path));
    if (strcmp(what, "build") == 0) seconds = TIME(1, build(&l));
    return write(STDOUT_FILENO, &seconds, sizeof seconds) != sizeof seconds;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *samples) {
    qsort(samples, ROUNDS, sizeof *samples, ascending);
    return samples[ROUNDS / 2];
}

static void print_time(double seconds) {
    if (seconds == 0) printf(" |");
    else if (seconds < 1e-6) printf(" %.3g ns |", seconds * 1e9);
    else if (seconds < 1e-3) printf(" %.3g µs |", seconds * 1e6);
    else printf(" %.3g ms |", seconds * 1e3);
}

static void print_speed_up(double ours, double theirs) {
    if (theirs == 0) printf(" |");
    else printf(theirs / ours < 100 ? " %.2f× |" : " %.0f× |", theirs / ours);
}

static void run(const Row *row, const Library *libraries, const Raw *raw) {
    double samples[CONTENDERS][ROUNDS] = {0}, medians[CONTENDERS];
    // Round -1 warms up, and is overwritten.
    for (int round = -1; round < ROUNDS; round++) {
        for (int turn = 0; turn < CONTENDERS; turn++) {
            int who = (round + 1 + turn) % CONTENDERS;
            double *sample = &samples[who][round < 0 ? 0 : round];
            if (who == RAW && row->raw) *sample = row->raw(raw, row->bytes);
            if (who != RAW && libraries[who].handle)
                *sample = row->library(&libraries[who], row->bytes);
        }
    }
    printf("| %s |", row->name);
    for (int who = 0; who < CONTENDERS; who++) print_time(medians[who] = median(samples[who]));
    for (int who = INTELS; who < CONTENDERS; who++) print_speed_up(medians[OURS], medians[who]);
    printf("\n");
    fflush(stdout);
}

// A sample of `row` that is taken while the library writes a trace.
static double traced(const Row *row, const Library *l) {
    __typeof__(&DPCTLTrace_Start) start = dlsym(l->handle, "DPCTLTrace_Start");
    __typeof__(&DPCTLTrace_Delete) end = dlsym(l->handle, "DPCTLTrace_Delete");
    CHECK(start && end);
    DPCTLTraceRef trace = start(NULL);
    CHECK(trace);
    double seconds = row->library(l, row->bytes);
    return end(trace), seconds;
}

// What tracing costs: when off, against a library that has none, and when on, against a queue with
// the driver's profiling.
static void run_traced(const Row *row, const Library *ours, const Library *released) {
    enum { WITHOUT, OFF, PROFILING, ON, WAYS };
    Library profiling = *ours;
    CHECK(profiling.queue = ours->Queue_Create(ours->context, ours->device, NULL,
                                               DPCTL_IN_ORDER | DPCTL_ENABLE_PROFILING));
    const Library *libraries[WAYS] = {released, ours, &profiling, ours};
    double samples[WAYS][ROUNDS] = {0}, medians[WAYS];
    for (int round = -1; round < ROUNDS; round++) {
        for (int turn = 0; turn < WAYS; turn++) {
            int way = (round + 1 + turn) % WAYS;
            double *sample = &samples[way][round < 0 ? 0 : round];
            if (way == ON) *sample = traced(row, ours);
            else if (libraries[way]->handle) *sample = row->library(libraries[way], row->bytes);
        }
    }
    ours->Queue_Delete(profiling.queue);
    printf("| %s |", row->name);
    for (int way = 0; way < WAYS; way++) print_time(medians[way] = median(samples[way]));
    for (int way = OFF; way < ON; way++) printf(" %.2f µs |", (medians[ON] - medians[way]) * 1e6);
    printf("\n");
    fflush(stdout);
}

int main(int argc, char **argv) {
    if (argc == 4 && strcmp(argv[1], "--child") == 0) return child(argv[2], argv[3]);
    if (argc < 2) fail("usage: abi OURS [INTELS [RELEASED [FILTER]]]", __FILE__, __LINE__);

    const char *names[RAW] = {"dpctl-rs", "Intel's dpctl", "the release"};
    Library libraries[RAW] = {0};
    for (int who = OURS; who < RAW && who + 1 < argc; who++) {
        if (!*argv[who + 1]) continue;
        Library *l = &libraries[who];
        *l = load(argv[who + 1]);
        build(l);
        const char *name = l->Device_GetName(l->device);
        printf("Device of %s: %s\n", names[who], name);
        l->CString_Delete(name);
    }
    Raw raw = open_raw(&libraries[OURS]);
    cl_device_type type;
    CL(clGetDeviceInfo(raw.device, CL_DEVICE_TYPE, sizeof type, &type, NULL));

    printf("\n| Operation | dpctl-rs | Intel's | the release | raw OpenCL "
           "| Speed-up on Intel's | on the release | on raw |\n"
           "|---|--:|--:|--:|--:|--:|--:|--:|\n");
    const Row *rows = type & CL_DEVICE_TYPE_CPU ? CPU_ROWS : GPU_ROWS;
    if (is_on_buffer_tier(&libraries[OURS])) rows = BUFFER_ROWS;
    for (const Row *row = rows; row->name; row++)
        if (argc < 5 || strstr(row->name, argv[4])) run(row, libraries, &raw);
    if (rows == BUFFER_ROWS) return print_memory_held(&libraries[OURS]), 0;

    printf("\n| Operation | the release | Off | Profiling | On | On - off | On - profiling |\n"
           "|---|--:|--:|--:|--:|--:|--:|\n");
    for (const Row *row = TRACED_ROWS; row->name; row++)
        if (argc < 5 || strstr(row->name, argv[4]))
            run_traced(row, &libraries[OURS], &libraries[RELEASED]);
    return 0;
}
