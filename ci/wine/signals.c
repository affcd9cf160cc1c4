/* Wine ends and suspends threads with signals, and turns faults into exceptions. PoCL's LLVM takes
 * those signals over, and the process may then die of SIGQUIT as it exits. So this is preloaded, and
 * lets their first handler, which is Wine's, stay. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stddef.h>

int sigaction(int number, const struct sigaction *action, struct sigaction *earlier) {
    __typeof__(&sigaction) real = dlsym(RTLD_NEXT, "sigaction");
    struct sigaction present;
    if ((number == SIGQUIT || number == SIGUSR1 || number == SIGSEGV) &&
        real(number, NULL, &present) == 0 && present.sa_handler != SIG_DFL &&
        present.sa_handler != SIG_IGN)
        action = NULL;
    return real(number, action, earlier);
}
