// Each work-group adds up its share of `values` into one element of `sums`.
// The group size is a power of two, and `scratch` has one element for each work-item.
kernel void reduce(uint count, global const float *values, global float *sums,
                   local float *scratch) {
    uint me = get_local_id(0), i = get_global_id(0);
    scratch[me] = i < count ? values[i] : 0;
    for (uint active = get_local_size(0) / 2; active > 0; active /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < active) {
            scratch[me] += scratch[me + active];
        }
    }
    if (me == 0) {
        sums[get_group_id(0)] = scratch[0];
    }
}
