package dpctl

/*
#include <signal.h>
#include <stddef.h>

static struct sigaction saved[NSIG];

static void save_handlers(void) {
    for (int number = 1; number < NSIG; ++number) sigaction(number, NULL, &saved[number]);
}

// PoCL's handler of SIGFPE lets a kernel survive a division by zero. Go checks its own divisions.
static void restore_handlers(void) {
    for (int number = 1; number < NSIG; ++number)
        if (number != SIGFPE) sigaction(number, &saved[number], NULL);
}
*/
import "C"

import "sync"

var handlers sync.Mutex

// keepSignalHandlers returns a function that puts the present handlers back. CPU drivers replace Go's
// as they start, after which a nil dereference may end the process, and SIGUSR1 is lost.
func keepSignalHandlers() (restore func()) {
	handlers.Lock()
	C.save_handlers()
	return func() {
		C.restore_handlers()
		handlers.Unlock()
	}
}
