// Operations on the lanes of a sub-group that are active. Each module checks itself.
#include "case.h"

#ifdef AS_SPIRV
#define CHECK(condition) PUT(condition)
#else
#define CHECK(condition) PUT(1)
#endif

kernel void active_lanes(PARAMETERS) {
    START;
#ifdef AS_SPIRV
    uint lane = get_sub_group_local_id(), lanes = get_sub_group_size();
    uint first = sub_group_broadcast(ID, 0), active = 0, total = 0, before = 0;
    uint next = sub_group_shuffle_down(ID, 1), partner = sub_group_shuffle_xor(ID, 1);
    for (uint k = 0; k < lanes; k++) {
        uint x = IN_OF(first + k, 0) % 3 ? IN_OF(first + k, 1) : 0;
        active |= (IN_OF(first + k, 0) % 3 != 0) << k;
        total += x;
        before += k < lane ? x : 0;
    }
#endif
    CHECK(lane + 1 == lanes || next == ID + 1);
    CHECK((lane ^ 1) >= lanes || partner == first + (lane ^ 1));
    CHECK(sub_group_ballot(IN(0) % 3 != 0).x == active);
    if (IN(0) % 3) {
        CHECK(sub_group_ballot(1).x == active);
        CHECK(sub_group_non_uniform_reduce_add((uint)IN(1)) == total);
        CHECK(sub_group_non_uniform_scan_exclusive_add((uint)IN(1)) == before);
        CHECK(!!sub_group_elect() == (lane == ctz(active)));
        CHECK(sub_group_broadcast_first(ID) == first + ctz(active));
        CHECK(sub_group_non_uniform_all(IN(0) % 3) && !sub_group_non_uniform_any(IN(0) % 3 == 0));
        CHECK(sub_group_ballot_exclusive_scan((uint4)(active, 0, 0, 0)) == popcount(active & get_sub_group_lt_mask().x));
    }
}
