/* The last error, and the log. */

#include "harness.h"

#include <pthread.h>
#include <syclinterface/Config/dpctl_config.h>
#include <unistd.h>

static void *fail_elsewhere(void *unused) {
    CHECK(DPCTLError_GetLastCode() == 0 && !*DPCTLError_GetLastMessage());
    CHECK(!DPCTLQueue_Copy(NULL));
    return unused;
}

TEST(the_last_error_is_per_thread_and_outlives_success) {
    CHECK(!DPCTLDevice_Copy(NULL));
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, fail_elsewhere, NULL) && !pthread_join(thread, NULL));
    CHECK(SAME_TEXT(DPCTLService_GetDPCPPVersion(), DPCTL_DPCPP_VERSION));
    CHECK_ERROR(INVALID, "the device is NULL");
    CHECK(!*DPCTLError_GetLastMessage());
}

static void warn_and_fail(void) {
    DPCTLDevice_Copy(NULL);
    DPCTLFilterSelector_Create("bad\nfilter");
    DPCTLError_Clear();
}

static void make_queue(void) { new_queue(DPCTL_IN_ORDER); }
static void make_odd_queue(void) { new_queue(8); }

TEST(verbosity_is_read_at_every_report) {
    unsetenv("DPCTL_VERBOSITY");
    CHECK(!*captured(STDERR_FILENO, warn_and_fail));
    setenv("DPCTL_VERBOSITY", "errors", 1);
    const char *log = captured(STDERR_FILENO, warn_and_fail);
    CHECK(!strncmp(log, "[ERR] invalid filter", 20) &&
          strstr(log, " in DPCTLFilterSelector_Create at "));
    CHECK(strchr(log, '\n') == log + strlen(log) - 1);
    setenv("DPCTL_VERBOSITY", "warning", 1);
    log = captured(STDERR_FILENO, warn_and_fail);
    CHECK(!strncmp(log, "[WARN] ", 7) && strstr(log, "\n[ERR] "));
    CHECK(!*captured(STDERR_FILENO, make_queue));
    CHECK(
        strstr(captured(STDERR_FILENO, make_odd_queue), "[WARN] the unknown queue properties 0x8"));
}

TEST(the_log_goes_to_a_file_until_shutdown) {
    char folder[1024], path[2048], text[4096] = "";
    snprintf(folder, sizeof folder, "%s/log-XXXXXX", getenv("TMPDIR"));
    CHECK(mkdtemp(folder));
    setenv("DPCTL_VERBOSITY", "error", 1);
    for (int round = 0; round < 2; ++round) {
        DPCTLService_InitLogger("/usr/bin/app", folder);
        CHECK(!*captured(STDERR_FILENO, warn_and_fail));
        DPCTLService_ShutdownLogger();
        CHECK(*captured(STDERR_FILENO, warn_and_fail));
    }
    snprintf(path, sizeof path, "%s/app.log", folder);
    FILE *file = fopen(path, "r");
    CHECK(file && fread(text, 1, sizeof text - 1, file) && !fclose(file));
    CHECK(!strncmp(text, "[ERR] ", 6) && strstr(text, "\n[ERR] "));
    unsetenv("DPCTL_VERBOSITY");
    DPCTLService_InitLogger("app", path);
    CHECK_ERROR(INVALID, "cannot open");
}
