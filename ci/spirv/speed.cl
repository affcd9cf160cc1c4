// The kernels whose speed is compared, as source and as translated SPIR-V. Each works on square
// matrices with sides of `n`, which is a multiple of TILE.
#define TILE 16

kernel void product(global float *out, global const float *in, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; k++) sum += in[y * n + k] * in[k * n + x];
    out[y * n + x] = sum;
}

kernel void tiled_product(global float *out, global const float *in, int n) {
    local float a[TILE][TILE], b[TILE][TILE];
    int x = get_global_id(0), y = get_global_id(1), i = get_local_id(0), j = get_local_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a[j][i] = in[y * n + start + i];
        b[j][i] = in[(start + j) * n + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++) sum += a[j][k] * b[k][i];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[y * n + x] = sum;
}

// Each group adds up its tile.
kernel void reduction(global float *out, global const float *in, int n) {
    local float sums[TILE * TILE];
    int at = get_global_id(1) * n + get_global_id(0), own = get_local_id(1) * TILE + get_local_id(0);
    sums[own] = in[at];
    for (int step = TILE * TILE / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < step) sums[own] += sums[own + step];
    }
    if (own == 0) out[at] = sums[0];
}

kernel void stencil(global float *out, global const float *in, int n) {
    int x = get_global_id(0), y = get_global_id(1), at = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        out[at] = 0.25f * (in[at - 1] + in[at + 1] + in[at - n] + in[at + n]);
}
