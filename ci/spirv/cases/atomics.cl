#include "case.h"
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define CONTEND(prefix, space, S, U, p) \
    prefix##_add((space U *)(p), (U)IN(0)); prefix##_sub((space U *)(p + 1), (U)IN(1)); \
    prefix##_inc((space U *)(p + 2)); prefix##_dec((space U *)(p + 3)); \
    prefix##_min((space S *)(p + 4), (S)IN(2)); prefix##_max((space S *)(p + 5), (S)IN(3)); \
    prefix##_min((space U *)(p + 6), (U)IN(4) | 8); prefix##_max((space U *)(p + 7), (U)IN(5) / 3); \
    prefix##_and((space U *)(p + 8), ~((U)1 << ID % 13)); prefix##_or((space U *)(p + 9), (U)1 << ID % 13); \
    prefix##_xor((space U *)(p + 10), (U)IN(6))

kernel void integers(PARAMETERS) {
    START + 100;
    local ulong words[22];
    if (LOCAL_ID < 22) words[LOCAL_ID] = IN(9);
    barrier(CLK_LOCAL_MEM_FENCE);
    CONTEND(atomic, global, int, uint, out); CONTEND(atom, global, long, ulong, out + 11);
    CONTEND(atomic, local, int, uint, words); CONTEND(atom, local, long, ulong, words + 11);
    barrier(CLK_LOCAL_MEM_FENCE);
    PUT(words[LOCAL_ID % 22]);
    global uint *own = (global uint *)(out + 1024 * ID + 200);
    PUT(atomic_xchg(own, ID)); PUT(atomic_cmpxchg(own, ID & ~1, 77)); PUT(atomic_add(own, 1));
    PUT(atom_cmpxchg(out + 1024 * ID + 201, 0x5555555555555555ul + ID % 2, 5ul));
    PUT_FLOAT(atomic_xchg((global float *)own + 1, 2.5f));
    mem_fence(CLK_GLOBAL_MEM_FENCE);
}

#ifdef AS_SPIRV
float OP __spirv_AtomicFAddEXT(local float *, int, int, float);
double OP __spirv_AtomicFAddEXT(local double *, int, int, double);
float OP __spirv_AtomicFMinEXT(local float *, int, int, float);
double OP __spirv_AtomicFMaxEXT(local double *, int, int, double);
NOINLINE int add_anywhere(atomic_int *p, int x) { return atomic_fetch_add(p, x); }
#endif

kernel void floats_and_orders(PARAMETERS) {
    START;
    local float f[2];
    local double d[2];
    local int count;
    global int *own = (global int *)(out + 1024 * ID + 200);
    if (LOCAL_ID == 0) f[0] = f[1] = d[0] = d[1] = count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#ifdef AS_SPIRV
    __spirv_AtomicFAddEXT(f, 2, 0, SMALL(0)); __spirv_AtomicFMinEXT(f + 1, 2, 0, SMALL(0));
    __spirv_AtomicFAddEXT(d, 1, 16, (double)SMALL(0)); __spirv_AtomicFMaxEXT(d + 1, 2, 0, (double)SMALL(0));
    atomic_store((global atomic_int *)own, 4);
    add_anywhere(ID % 2 ? (atomic_int *)&count : (atomic_int *)own, 3);
    PUT(atomic_load_explicit((global atomic_int *)own, memory_order_acquire));
#else
    for (uint k = 0; LOCAL_ID == 0 && k < GROUP_SIZE; k++) {
        float x = ((int)(IN_OF(FIRST_ID + k, 0) % 2048) - 1024) / 8.0f;
        f[0] += x; f[1] = fmin(f[1], x); d[0] += x; d[1] = fmax(d[1], (double)x); count += k % 2 * 3;
    }
    PUT(*own = ID % 2 ? 4 : 7);
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    PUT_FLOAT(f[0]); PUT_FLOAT(f[1]); PUT_FLOAT(d[0]); PUT_FLOAT(d[1]); PUT(count);
}
