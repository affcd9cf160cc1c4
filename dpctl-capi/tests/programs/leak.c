/* Leaks handles, to show that the sanitizer's suppressions hide no leak of ours. */

#include <dpctl_sycl_interface.h>
#include <syclinterface/dpctl_sycl_queue_manager.h>

int main(void) {
    for (int i = 0; i < 100; ++i) DPCTLQueue_Copy(DPCTLQueueMgr_GetCurrentQueue());
    return 0;
}
