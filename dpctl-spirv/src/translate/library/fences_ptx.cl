static void spv_group_fence(void) { __asm__ volatile("membar.cta;" ::: "memory"); }
static void spv_device_fence(void) { __asm__ volatile("membar.gl;" ::: "memory"); }
