// Sub-groups are the driver's own, so `width` and `among` mean nothing.
static uint spv_max_lanes(uint width) { return get_max_sub_group_size(); }
static uint spv_lanes(uint width) { return get_sub_group_size(); }
static uint spv_lane(uint width) { return get_sub_group_local_id(); }
static uint spv_sub_group(uint width) { return get_sub_group_id(); }
static uint spv_sub_groups(uint width) { return get_num_sub_groups(); }
static uint spv_all_lanes(uint width) { return 0; }

static uint spv_shuffle(uint width, uint among, uint value, uint from) {
    return intel_sub_group_shuffle(value, from % get_max_sub_group_size());
}

static void spv_sub_group_barrier(uint width) {
    sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}
