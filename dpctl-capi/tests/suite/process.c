/* Exit and fork. A crash at exit is a race, so run these many times. */

#include "harness.h"

#include <stdatomic.h>

/* PoCL compiles a kernel anew for each group size, on its own threads, after the launch returns. */
static void launch_cold_kernel(void) {
    DPCTLSyclQueueRef queue = new_queue(0);
    size_t size = 1 + getpid() % 251;
    void *args[] = {shared_ints(queue, size), &(int){1}};
    DPCTLKernelArgType types[] = {DPCTL_VOID_PTR, DPCTL_INT32_T};
    OWN(DPCTLQueue_SubmitNDRange(kernel_named(queue, "add"), queue, args, types, 2, &size, &size, 1,
                                 NULL, 0));
}

TEST(exit_with_work_in_flight) {
    launch_cold_kernel();
    if (getpid() % 2) exit(EXIT_SUCCESS);
}

TEST(exit_with_a_host_task_that_never_ends) {
    DPCTLSyclQueueRef queue = new_queue(DPCTL_IN_ORDER);
    close_gate(queue);
    OWN(DPCTLQueue_SubmitBarrier(queue));
}

static atomic_bool has_slept;

static int sleep_briefly(void *unused) {
    usleep(100000);
    has_slept = true;
    return (void)unused, 0;
}

static void check_it_has_slept(void) { CHECK(has_slept); }

TEST(exit_waits_for_work_before_the_programs_older_handlers) {
    atexit(check_it_has_slept);
    OWN(DPCTLQueue_SubmitHostTask(new_queue(0), sleep_briefly, NULL, NULL, 0));
    exit(EXIT_SUCCESS);
}

enum { READ_BYTES = 64 << 20 };
static sem_t is_reading;

static int read_for_ever(void *memory) {
    sem_post(&is_reading);
    for (size_t at = 0;; at = (at + 4096) % READ_BYTES) (void)((volatile char *)memory)[at];
    return 0;
}

/* Intel's driver unmaps its memory as the process exits. */
TEST(exit_while_a_host_task_reads_shared_memory) {
    DPCTLSyclQueueRef queue = new_queue(DPCTL_IN_ORDER);
    void *memory = DPCTLmalloc_shared(READ_BYTES, queue);
    CHECK(memory && sem_init(&is_reading, 0, 0) == 0);
    OWN(DPCTLQueue_SubmitHostTask(queue, read_for_ever, memory, NULL, 0));
    CHECK(sem_wait(&is_reading) == 0);
    exit(EXIT_SUCCESS);
}

static DPCTLSyclQueueRef late_queue;
static DPCTLSyclKernelRef late_kernel;

static void use_late(void) {
    int *data = shared_ints(late_queue, 4);
    WAIT(add(late_kernel, late_queue, data, 4, 1, NULL));
    CHECK(data[3] == 4 && OWN(DPCTLQueueMgr_GetCurrentQueue()));
    REFUSED(DPCTLQueue_Copy(NULL), INVALID, "the queue is NULL");
    free_owned();
    DPCTLKernel_Delete(late_kernel);
    DPCTLQueue_Delete(late_queue);
}

TEST(exit_handlers_may_use_the_library) {
    late_queue = DPCTLQueueMgr_GetCurrentQueue();
    late_kernel = DPCTLKernel_Copy(kernel_named(late_queue, "add"));
    WAIT(add(late_kernel, late_queue, shared_ints(late_queue, 4), 4, 1, NULL));
    REFUSED(DPCTLQueue_Copy(NULL), INVALID, "the queue is NULL");
    atexit(use_late);
}

static void release_late(void) {
    DPCTLQueue_Wait(late_queue);
    DPCTLKernel_Delete(late_kernel);
    DPCTLQueue_Delete(late_queue);
    CHECK(!DPCTLError_GetLastCode());
}

TEST(exit_handlers_older_than_the_driver_may_release) {
    atexit(release_late);
    late_queue = DPCTLQueue_Copy(separate_queue(0));
    late_kernel = DPCTLKernel_Copy(kernel_named(late_queue, "add"));
    OWN(add(late_kernel, late_queue, shared_ints(late_queue, 4), 4, 1, NULL));
}

#ifndef _WIN32
TEST(use_after_fork_fails_at_once) {
    DPCTLSyclQueueRef queue = new_queue(0);
    DPCTLSyclKernelRef kernel = kernel_named(queue, "add");
    int *data = shared_ints(queue, 4), status;
    DPCTLSyclEventRef event = OWN(add(kernel, queue, data, 4, 1, NULL));
    DPCTLEvent_Wait(event);
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        REFUSED(add(kernel, queue, data, 4, 1, NULL), RUNTIME, "spawn");
        REFUSED(DPCTLmalloc_shared(4, queue), RUNTIME, "spawn");
        REFUSED(DPCTLQueue_Memset(queue, data, 0, 4), RUNTIME, "spawn");
        REFUSED(DPCTLQueue_WaitFor(queue, UINT64_MAX), RUNTIME, "spawn");
        REFUSED(DPCTLEvent_WaitFor(event, UINT64_MAX), RUNTIME, "spawn");
        REFUSED(DPCTLDevice_Create(), RUNTIME, "spawn");
        free_owned();
        _exit(EXIT_SUCCESS);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    WAIT(add(kernel, queue, data, 4, 1, NULL));
    CHECK(data[3] == 5);
}
#else
/* Windows calls this once it has ended the other threads, as it does the destructors of DLLs. */
static void WINAPI use_too_late(void *data) {
    REFUSED(add(late_kernel, late_queue, data, 4, 1, NULL), RUNTIME, "before `main` returns");
    REFUSED(DPCTLQueue_WaitFor(late_queue, UINT64_MAX), RUNTIME, "before `main` returns");
    free_owned();
    rmdir(getenv("MARKER"));
}

TEST(use_after_the_exit_has_ended_the_threads_fails_at_once) {
    /* The exit status is settled by then, so a child reports success by removing a folder. */
    if (!getenv("MARKER")) {
        char marker[1024];
        snprintf(marker, sizeof marker, "%s/marker-XXXXXX", getenv("TMPDIR"));
        CHECK(mkdtemp(marker) && setenv("MARKER", marker, 1) == 0);
        _spawnl(_P_WAIT, __argv[0], "suite", __argv[1], (char *)NULL);
        CHECK(access(marker, F_OK) != 0);
        return;
    }
    late_queue = new_queue(DPCTL_IN_ORDER);
    late_kernel = kernel_named(late_queue, "add");
    CHECK(FlsSetValue(FlsAlloc(use_too_late), shared_ints(late_queue, 4)));
    close_gate(late_queue);
    ExitProcess(EXIT_SUCCESS);
}

TEST(a_path_must_be_utf_8) {
    REFUSED(DPCTLTrace_Start("caf\xe9.json"), INVALID, "the path is not UTF-8");
}
#endif

TEST(exit_after_dlclose) {
#ifdef _WIN32
    CHECK(_spawnl(_P_WAIT, UNLOAD_PROGRAM, "unload", LIBRARY_FILE, (char *)NULL) == 0);
#else
    execl(UNLOAD_PROGRAM, UNLOAD_PROGRAM, LIBRARY_FILE, (char *)NULL);
    fail(__FILE__, __LINE__, "cannot run " UNLOAD_PROGRAM);
#endif
}
