// `kind` is 0 for a reduction, 1 for an inclusive scan and 2 for an exclusive one.
static $TYPE $NAME($TYPE a, $TYPE b) { return $COMBINE; }

static $TYPE $NAME_in_sub_group(uint width, $TYPE value, int kind) {
    uint lane = spv_lane(width), lanes = spv_lanes(width), all = spv_all_lanes(width);
    for (uint step = 1; step < spv_max_lanes(width); step *= 2) {
        $TYPE earlier = $SHUFFLE(width, all, value, lane >= step ? lane - step : lane);
        value = lane >= step ? $NAME(earlier, value) : value;
    }
    if (kind == 1) return value;
    value = $SHUFFLE(width, all, value, kind == 0 ? lanes - 1 : max(lane, 1u) - 1);
    return kind == 2 && lane == 0 ? $IDENTITY : value;
}

// One work-item adds up the sub-groups' totals. That needs no barrier in a loop, which is slow on
// a processor, and a GPU has few sub-groups.
static $TYPE $NAME_in_work_group(uint width, local ulong *scratch, $TYPE value, int kind) {
    local $TYPE *totals = (local $TYPE *)scratch;
    uint lane = spv_lane(width), own = spv_sub_group(width), count = spv_sub_groups(width);
    value = $NAME_in_sub_group(width, value, 1);
    if (lane == spv_lanes(width) - 1) totals[own] = value;
    if (kind == 2) value = $SHUFFLE(width, spv_all_lanes(width), value, max(lane, 1u) - 1);
    spv_barrier();
    if (spv_local_id() == 0)
        for (uint i = 1; i < count; i++) totals[i] = $NAME(totals[i - 1], totals[i]);
    spv_barrier();
    $TYPE before = totals[kind == 0 ? count - 1 : max(own, 1u) - 1];
    if (kind == 0)
        value = before;
    else if (kind == 2 && lane == 0)
        value = own == 0 ? $IDENTITY : before;
    else if (own > 0)
        value = $NAME(before, value);
    spv_barrier();
    return value;
}
