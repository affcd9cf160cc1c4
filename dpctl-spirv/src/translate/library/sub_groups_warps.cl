// A sub-group is `width` lanes of a warp. A mask has a bit for each lane of the sub-group.
static uint spv_max_lanes(uint width) { return width; }
static uint spv_lane(uint width) { return spv_local_id() % width; }
static uint spv_sub_group(uint width) { return spv_local_id() / width; }
static uint spv_sub_groups(uint width) { return (spv_group_size() + width - 1) / width; }
static uint spv_lanes(uint width) { return min(width, spv_group_size() - spv_sub_group(width) * width); }
static uint spv_all_lanes(uint width) { return ~0u >> (32 - spv_lanes(width)); }
static uint spv_first_in_warp(uint width) { return spv_local_id() % 32 - spv_lane(width); }

static uint spv_active_lanes(uint width) {
    uint mask;
    __asm__ volatile("activemask.b32 %0;" : "=r"(mask) : : "memory");
    return mask >> spv_first_in_warp(width) & spv_all_lanes(width);
}

static uint spv_ballot(uint width, bool vote) {
    uint votes, first = spv_first_in_warp(width), among = spv_active_lanes(width);
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }"
                     : "=r"(votes) : "r"((uint)vote), "r"(among << first) : "memory");
    return votes >> first & among;
}

static uint spv_shuffle(uint width, uint among, uint value, uint from) {
    uint result, first = spv_first_in_warp(width);
    __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, 31, %3;"
                     : "=r"(result) : "r"(value), "r"(first + from % width), "r"(among << first));
    return result;
}

static void spv_sub_group_barrier(uint width) {
    __asm__ volatile("bar.warp.sync %0;" : : "r"(spv_all_lanes(width) << spv_first_in_warp(width)) : "memory");
}
