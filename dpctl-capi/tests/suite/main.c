/* Runs the tests whose names contain argv[1], each REPEAT times. */

#include "harness.h"

#include <sys/wait.h>
#include <unistd.h>

enum { MAX_TESTS = 256, SKIPPED = 77, SECONDS_EACH = 120 };

static struct {
    const char *name;
    void (*body)(void);
} tests[MAX_TESTS];
static size_t test_count;
static const char *current;

void register_test(const char *name, void (*body)(void)) {
    CHECK(test_count < MAX_TESTS);
    tests[test_count].name = name;
    tests[test_count++].body = body;
}

void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, what,
            DPCTLError_GetLastMessage());
    _exit(EXIT_FAILURE);
}

void skip(const char *reason) {
    fprintf(stderr, "SKIPPED %s: %s\n", current, reason);
    const char *path = getenv("DPCTL_TEST_SKIP_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "SKIPPED %s: %s\n", current, reason);
        fclose(log);
    }
    _exit(SKIPPED);
}

void check_error(const char *file, int line, int code, const char *text) {
    if (DPCTLError_GetLastCode() != code || !strstr(DPCTLError_GetLastMessage(), text)) {
        fprintf(stderr, "expected error %d with \"%s\", not %d\n", code, text,
                DPCTLError_GetLastCode());
        fail(file, line, "the expected error");
    }
    DPCTLError_Clear();
}

static int run(size_t index) {
    fflush(NULL);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        current = tests[index].name;
        alarm(SECONDS_EACH);
        tests[index].body();
        free_owned();
        CHECK(DPCTLError_GetLastCode() == 0);
        exit(EXIT_SUCCESS);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv) {
    int repeat = getenv("REPEAT") ? atoi(getenv("REPEAT")) : 1;
    int passed = 0, failed = 0, skipped = 0;
    for (size_t i = 0; i < test_count; ++i) {
        if (argc > 1 && !strstr(tests[i].name, argv[1])) continue;
        for (int round = 0; round < repeat; ++round) {
            int status = run(i);
            ++*(status == 0 ? &passed : status == SKIPPED ? &skipped : &failed);
            if (status != 0 && status != SKIPPED) {
                printf("---- %s stdout ----\nended with status %d\n", tests[i].name, status);
            }
        }
    }
    printf("test result: %s. %d passed; %d failed; %d skipped\n", failed ? "FAILED" : "ok", passed,
           failed, skipped);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
