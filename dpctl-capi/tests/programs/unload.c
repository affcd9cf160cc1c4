/* Loads the library at argv[1], leaves work in flight, and unloads it; twice. */

#include "../portable.h"

#include <dpctl_sycl_interface.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#define CALL(function) ((__typeof__(&function))dlsym(library, #function))

static sem_t unloaded, finished;

static int wait_for_unload(void *unused) { return (void)unused, sem_wait(&unloaded); }
static int finish(void *unused) { return (void)unused, sem_post(&finished); }

int main(int argc, char **argv) {
    sem_init(&unloaded, 0, 0);
    sem_init(&finished, 0, 0);
    for (int round = 0; round < 2; ++round) {
        void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
        if (!library) return EXIT_FAILURE;
        DPCTLSyclDeviceRef device = CALL(DPCTLDevice_Create)();
        DPCTLSyclQueueRef queue = CALL(DPCTLQueue_CreateForDevice)(device, NULL, DPCTL_IN_ORDER);
        DPCTLSyclUSMRef memory = CALL(DPCTLmalloc_device)(1 << 20, queue);
        CALL(DPCTLEvent_Delete)
        (CALL(DPCTLQueue_SubmitHostTask)(queue, wait_for_unload, NULL, NULL, 0));
        CALL(DPCTLEvent_Delete)(CALL(DPCTLQueue_Memset)(queue, memory, 1, 1 << 20));
        CALL(DPCTLEvent_Delete)(CALL(DPCTLQueue_SubmitHostTask)(queue, finish, NULL, NULL, 0));
        CALL(DPCTLfree_with_queue)(memory, queue);
        CALL(DPCTLQueue_Delete)(queue);
        CALL(DPCTLDevice_Delete)(device);
        if (CALL(DPCTLError_GetLastCode)()) {
            fprintf(stderr, "%s\n", CALL(DPCTLError_GetLastMessage)());
            return EXIT_FAILURE;
        }
        if (dlclose(library) || sem_post(&unloaded) || sem_wait(&finished)) return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
