/* Exits with 0 if OpenCL finds a device. It needs neither OpenCL's headers nor its library. */

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

enum { MAX_PLATFORMS = 64 };
#define ALL_DEVICE_TYPES 0xFFFFFFFF

int main(void) {
    const char *chosen = getenv("DPCTL_OPENCL_LIBRARY");
    void *library = dlopen(chosen && *chosen ? chosen : "libOpenCL.so.1", RTLD_NOW);
    if (!library) return 1;
    int (*get_platforms)(unsigned, void **, unsigned *) = dlsym(library, "clGetPlatformIDs");
    int (*get_devices)(void *, uint64_t, unsigned, void **, unsigned *) =
        dlsym(library, "clGetDeviceIDs");

    void *platforms[MAX_PLATFORMS];
    unsigned count = 0;
    if (!get_platforms || !get_devices || get_platforms(MAX_PLATFORMS, platforms, &count)) return 1;
    for (unsigned i = 0; i < count && i < MAX_PLATFORMS; ++i) {
        unsigned devices = 0;
        if (!get_devices(platforms[i], ALL_DEVICE_TYPES, 0, NULL, &devices) && devices) return 0;
    }
    return 1;
}
