static void spv_group_fence(void) { mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }

// Drivers for processors take mem_fence to order nothing between threads.
static void spv_device_fence(void) {
#if defined(__x86_64__) || defined(__aarch64__)
    __sync_synchronize();
#else
    spv_group_fence();
#endif
}
