// Each work-item is a sub-group of its own.
static uint spv_max_lanes(uint width) { return 1; }
static uint spv_lanes(uint width) { return 1; }
static uint spv_lane(uint width) { return 0; }
static uint spv_sub_group(uint width) { return spv_local_id(); }
static uint spv_sub_groups(uint width) { return spv_group_size(); }
static uint spv_all_lanes(uint width) { return 1; }
static uint spv_active_lanes(uint width) { return 1; }
static uint spv_ballot(uint width, bool vote) { return vote; }
static uint spv_shuffle(uint width, uint among, uint value, uint from) { return value; }
static void spv_sub_group_barrier(uint width) {}
