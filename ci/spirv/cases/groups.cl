#include "case.h"

#define ADD(a, b) (a + b)
// The inputs of the work-items from `first` up to `end`, combined one by one.
#define FOLD(T, combine, identity, first, end) ({ \
    T sum = identity; \
    for (uint id = first; id < end; id++) sum = combine(sum, VALUE(T, id)); \
    sum; })
#define VALUE(T, id) ((T)((T)0.5 != 0 ? (long)(IN_OF(id, 0) % 64) - 20 : (long)IN_OF(id, 0)))

#ifdef AS_SPIRV
#define WORK_GROUP(T, name, combine, identity) \
    PUT((long)work_group_reduce_##name(VALUE(T, ID))); PUT((long)work_group_scan_inclusive_##name(VALUE(T, ID))); \
    PUT(work_group_scan_exclusive_##name(VALUE(T, ID)) == FOLD(T, combine, identity, FIRST_ID, ID));
#else
#define WORK_GROUP(T, name, combine, identity) \
    PUT((long)FOLD(T, combine, identity, FIRST_ID, FIRST_ID + GROUP_SIZE)); \
    PUT((long)FOLD(T, combine, identity, FIRST_ID, ID + 1)); PUT(1);
#endif

kernel void work_group_integers(PARAMETERS) {
    START;
    WORK_GROUP(uint, add, ADD, 0) WORK_GROUP(long, min, min, LONG_MAX)
}

kernel void work_group_floats(PARAMETERS) {
    START;
    WORK_GROUP(float, max, fmax, -INFINITY) WORK_GROUP(double, add, ADD, 0)
}

kernel void work_group_votes(PARAMETERS) {
    START;
#ifdef AS_SPIRV
    PUT(work_group_broadcast(IN(0), 3, 5)); PUT(!!work_group_any(ID == 100)); PUT(!!work_group_all(ID != 7));
    PUT(get_local_linear_id());
#else
    PUT(IN_OF(FIRST_ID + 53, 0)); PUT(FIRST_ID != 0); PUT(FIRST_ID != 0); PUT(LOCAL_ID);
#endif
}

// Drivers divide a group as they like, so the module learns who its neighbours are, and checks itself.
#ifdef AS_SPIRV
ulong OP __spirv_SubgroupShuffleINTEL(ulong, uint);
uint OP __spirv_SubgroupShuffleDownINTEL(uint, uint, uint);
uint OP __spirv_SubgroupShuffleUpINTEL(uint, uint, uint);
#define CHECK(condition) PUT(condition)
#else
#define CHECK(condition) PUT(1)
#endif
#define FOLD_LANES(T, combine, identity, end) ({ \
    T sum = identity; \
    for (uint k = 0; k < end; k++) sum = combine(sum, VALUE(T, peers[k])); \
    sum; })
#define SUB_GROUP(T, name, combine, identity) \
    CHECK(sub_group_reduce_##name(VALUE(T, ID)) == FOLD_LANES(T, combine, identity, lanes)); \
    CHECK(sub_group_scan_inclusive_##name(VALUE(T, ID)) == FOLD_LANES(T, combine, identity, lane + 1)); \
    CHECK(sub_group_scan_exclusive_##name(VALUE(T, ID)) == FOLD_LANES(T, combine, identity, lane));

kernel void sub_groups(PARAMETERS) {
    START;
#ifdef AS_SPIRV
    local uint ids[GROUP_SIZE * 64];
    uint lane = get_sub_group_local_id(), lanes = get_sub_group_size(), most = get_max_sub_group_size();
    local uint *peers = ids + get_sub_group_id() * most;
    peers[lane] = ID;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    ulong shuffled = __spirv_SubgroupShuffleINTEL(IN(1), (uint)(IN(2) % lanes));
    uint down = __spirv_SubgroupShuffleDownINTEL(ID, ~ID, 1u), up = __spirv_SubgroupShuffleUpINTEL(~ID, ID, 1u);
#endif
    CHECK(lane < lanes && lanes <= most && get_sub_group_id() < get_num_sub_groups());
    SUB_GROUP(ulong, add, ADD, 0) SUB_GROUP(int, max, max, INT_MIN) SUB_GROUP(float, min, fmin, INFINITY)
    CHECK(sub_group_broadcast(ID, lanes - 1) == peers[lanes - 1]);
    CHECK(sub_group_any(lane == 0) && !sub_group_all(lane != 0));
    CHECK(shuffled == IN_OF(peers[IN(2) % lanes], 1));
    CHECK(lanes < most || down == (lane + 1 < most ? peers[lane + 1] : ~peers[0]));
    CHECK(lanes < most || up == (lane > 0 ? peers[lane - 1] : ~peers[most - 1]));
}
