kernel void blend(global uchar *y, global const uchar *x, uchar k) {
    size_t i = get_global_id(0);
    y[i] = y[i] * 3 + x[i] + k;
}

kernel void add(global uchar *x, uchar k) { x[get_global_id(0)] += k; }

kernel void add_through(global const ulong *table, uchar k) {
    ((global uchar *)table[0])[get_global_id(0)] += k;
}

// Each work-item reports the ids of its neighbour in the group.
kernel void neighbours(global uchar *out, local uchar *ids) {
    size_t x = get_global_id(0), y = get_global_id(1), own = get_local_id(0);
    ids[own] = x + 16 * y;
    barrier(CLK_LOCAL_MEM_FENCE);
    size_t row = y - get_global_offset(1), column = x - get_global_offset(0);
    out[row * get_global_size(0) + column] = ids[(own + 1) % get_local_size(0)];
}

kernel void last_id(global ulong *out, ulong last) {
    if (get_group_id(0) == get_num_groups(0) - 1 && get_global_id(0) == last) {
        out[0] = get_global_id(0);
        out[1] = get_global_size(0);
    }
}
