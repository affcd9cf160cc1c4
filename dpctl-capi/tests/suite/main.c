/* `suite --list` prints the names of the tests, and `suite NAME` runs one. It exits with 0 if the
 * test passed, and with 77 if it was skipped; the last line on standard error then says why. */

#include "harness.h"

#include <unistd.h>

enum { MAX_TESTS = 256, SKIPPED = 77, SECONDS_EACH = 120 };

static struct {
    const char *name;
    void (*body)(void);
} tests[MAX_TESTS];
static size_t test_count;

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
    fprintf(stderr, "%s\n", reason);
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

int main(int argc, char **argv) {
    const char *wanted = argc == 2 ? argv[1] : "";
    if (strcmp(wanted, "--list") == 0) {
        for (size_t i = 0; i < test_count; ++i) puts(tests[i].name);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < test_count; ++i) {
        if (strcmp(tests[i].name, wanted) != 0) continue;
        alarm(SECONDS_EACH);
        tests[i].body();
        free_owned();
        CHECK(DPCTLError_GetLastCode() == 0);
        return EXIT_SUCCESS;
    }
    fprintf(stderr, "give --list, or one of the names that it prints\n");
    return EXIT_FAILURE;
}
