// c = a * b, for row-major matrices of any shape: a is rows x inner, b is inner x columns.
// Each work-group computes one TILE x TILE block of c.
#ifndef TILE
#define TILE 16
#endif

kernel void matmul(uint rows, uint inner, uint columns,
                   global const float *a, global const float *b, global float *c) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    uint x = get_local_id(0), y = get_local_id(1);
    uint column = get_global_id(0), row = get_global_id(1);

    float sum = 0;
    for (uint start = 0; start < inner; start += TILE) {
        uint a_column = start + x, b_row = start + y;
        a_tile[y][x] = row < rows && a_column < inner ? a[row * inner + a_column] : 0;
        b_tile[y][x] = b_row < inner && column < columns ? b[b_row * columns + column] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < TILE; k++) {
            sum += a_tile[y][k] * b_tile[k][x];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < rows && column < columns) {
        c[row * columns + column] = sum;
    }
}
