// Every kernel of the tests, in one program, since each program costs a build.

kernel void add(int amount, global const int *in, global int *out) {
    out[get_global_id(0)] = in[get_global_id(0)] + amount;
}

kernel void increment(global int *data) { data[get_global_id(0)] += 1; }

kernel void mark(global int *out) {
    out[get_global_id(1) * 4 + get_global_id(0)] = get_global_offset(0) * 10 + get_global_offset(1);
}

kernel void scale(float2 by, global float *data) { data[get_global_id(0)] *= by.x; }

kernel void first_lanes(global const float4 *in, global float *out) { *out = in[0].x + in[1].x; }

kernel void sizes(global ulong *out) {
    if (get_global_id(0) + get_global_id(1) + get_global_id(2) == 0) {
        for (int axis = 0; axis < 3; axis++) {
            out[axis] = get_global_size(axis);
            out[3 + axis] = get_local_size(axis);
        }
    }
}

#ifdef cl_khr_fp64
kernel void scalars(global long *out, char a, uchar b, short c, ushort d, int e, uint f, long g,
                    ulong h, float i, double j) {
    long all[] = {a, b, c, d, e, f, g, h, i, j};
    for (int k = 0; k < 10; k++) out[k] = all[k];
}
#endif

typedef struct { int whole; float part; } Mixed;

kernel void values(global float *out, float3 vector, Mixed mixed, local float *scratch,
                   global const float *optional) {
    scratch[0] = vector.z + mixed.whole + mixed.part;
    out[0] = scratch[0] + (optional ? *optional : 0);
}

kernel void follow(global const ulong *table) { *(global int *)table[0] += 1; }

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void widen(half value, global float *out) { *out = value; }
#endif
