static uint spv_group_size(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

static uint spv_linear_id(size_t x, size_t y, size_t z) {
    return (z * get_local_size(1) + y) * get_local_size(0) + x;
}

static uint spv_local_id(void) {
    return spv_linear_id(get_local_id(0), get_local_id(1), get_local_id(2));
}

static size_t spv_global_id(void) {
    size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
    size_t z = get_global_id(2) - get_global_offset(2);
    return (z * get_global_size(1) + y) * get_global_size(0) + x;
}

static void spv_barrier(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
