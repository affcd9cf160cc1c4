// Combines the values of those active lanes that are in `counted`.
static $TYPE $NAME(uint width, $TYPE value, uint counted) {
    uint active = spv_active_lanes(width);
    $TYPE result = $IDENTITY;
    bool is_first = true;
    for (uint from = 0; from < width; from++) {
        $TYPE other = $SHUFFLE(width, active, value, active >> from & 1 ? from : spv_lane(width));
        if ((active & counted) >> from & 1) {
            result = is_first ? other : $FUNCTION(result, other);
            is_first = false;
        }
    }
    return result;
}
