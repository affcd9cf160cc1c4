/* Put in LD_PRELOAD, this counts how often the package asks the library whether a command has
 * ended. That is the step of each of its walks over commands. */

#include <dlfcn.h>
#include <stdbool.h>

long checks;

bool DPCTLEvent_HasEnded(void *event) {
    void *library = dlopen("libDPCTLSyclInterface.so", RTLD_NOW | RTLD_NOLOAD);
    bool (*has_ended)(void *) = dlsym(library, "DPCTLEvent_HasEnded");
    ++checks;
    return has_ended(event);
}
