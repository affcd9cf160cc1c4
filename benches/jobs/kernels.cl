// The kernels of the whole jobs. Every library runs these, so only the host code differs.

// One step of Jacobi's method on a square grid whose border is fixed.
kernel void relax(global const float *old, global float *next) {
    int n = get_global_size(0), x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        next[i] = (old[i - n] + old[i + n] + old[i - 1] + old[i + 1]) * 0.25f;
}

// Multiplies by the matrix of Poisson's equation on a square grid.
kernel void poisson(global const float *p, global float *q) {
    int n = get_global_size(0), x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    q[i] = 4 * p[i] - (x > 0 ? p[i - 1] : 0) - (x < n - 1 ? p[i + 1] : 0)
                    - (y > 0 ? p[i - n] : 0) - (y < n - 1 ? p[i + n] : 0);
}

kernel void axpy(global const float *x, global float *y, float a) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}

kernel void xpay(global const float *x, global float *y, float a) {
    y[get_global_id(0)] = x[get_global_id(0)] + a * y[get_global_id(0)];
}

kernel void scale(global const float *x, global float *y, float a) {
    y[get_global_id(0)] = a * x[get_global_id(0)];
}

kernel void blur(global const float *x, global float *y) {
    int i = get_global_id(0), last = get_global_size(0) - 1;
    y[i] = (x[max(i - 1, 0)] + 2 * x[i] + x[min(i + 1, last)]) * 0.25f;
}

#define STORE_GROUP_SUM(value, to)                                \
    local float sums[256];                                        \
    int me = get_local_id(0);                                     \
    sums[me] = value;                                             \
    for (int step = 128; step > 0; step /= 2) {                   \
        barrier(CLK_LOCAL_MEM_FENCE);                             \
        if (me < step) sums[me] += sums[me + step];               \
    }                                                             \
    if (me == 0) to = sums[0]

// A dot product of 256 * 256 elements takes these two, in groups of 256.
kernel void products(global const float *x, global const float *y, global float *parts) {
    STORE_GROUP_SUM(x[get_global_id(0)] * y[get_global_id(0)], parts[get_group_id(0)]);
}

kernel void total(global const float *parts, global float *sum) {
    STORE_GROUP_SUM(parts[get_global_id(0)], *sum);
}
