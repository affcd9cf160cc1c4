// One parameter of each kind. Tests build this both as source and as SPIR-V.
typedef struct {
    char tag;
    long count;
    short tail[3];
} Padded;

typedef struct __attribute__((packed)) {
    char tag;
    int count;
} Packed;

kernel void kinds(global float *out, constant int *table, local float *scratch, float factor,
                  long count, float3 direction, Padded padded, Packed packed) {
    scratch[0] = factor;
    out[0] = scratch[0] + table[0] + count + direction.z + padded.tail[2] + packed.count;
}

__attribute__((reqd_work_group_size(4, 2, 1))) kernel void fixed_group(global int *out) {
    out[0] = 10 * get_local_size(0) + get_local_size(1);
}
