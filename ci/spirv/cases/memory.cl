#include "case.h"

typedef struct { char a; double b; short c[3]; float3 d; } padded;
typedef struct __attribute__((packed)) { char a; int b; ushort c; long d; } tight;
typedef struct { uchar tag; tight inner[2]; padded rest; } nested;
typedef struct { int a; char b; long c[3]; uint4 d; short e; } argument;

NOINLINE padded changed(padded p, int k) { p.a += k; p.c[k % 3] = 7; p.d.y = k; return p; }

kernel void layout(PARAMETERS, local ulong2 *scratch, argument value) {
    START;
    // Built from source, PoCL's work-items would share what they write to a parameter.
    argument given = value;
    global const tight *t = (global const tight *)in + ID;
    PUT(t->a); PUT(t->b); PUT(t->c); PUT(t->d);
    nested n = ((global const nested *)in)[ID];
    n.inner[ID % 2] = *t;
    padded p = changed(n.rest, ID);
    PUT(n.tag); PUT(n.inner[0].d); PUT(n.inner[1].b); PUT(p.a); PUT(n.rest.a); PUT(p.c[1]); PUT(as_uint(p.d.y));
    ((global tight *)(out + 1024 * ID + 100))[1] = n.inner[1];
    given.c[ID % 3] += ID;
    PUT(given.a); PUT(given.b); PUT(given.c[1]); PUT4(uint4, given.d); PUT(given.e);
    ((local uint4 *)scratch)[LOCAL_ID] = given.d + ID;
    barrier(CLK_LOCAL_MEM_FENCE);
    PUT4(uint4, ((local uint4 *)scratch)[GROUP_SIZE - 1 - LOCAL_ID]);
}

// SPIR-V has no rule against reading memory as another type. This source gets that from `may_alias`.
typedef float __attribute__((may_alias)) any_float;
typedef ushort __attribute__((may_alias)) any_short;
NOINLINE uint overwritten(global uint *a, global any_float *b, global any_short *c) {
    *a = 1; *b = 2.0f; *c = 3;
    return *a;
}

kernel void aliasing(PARAMETERS) {
    START;
    global void *p = out + 1024 * ID + 50;
    PUT(overwritten(p, (global any_float *)p + IN(0) % 2, (global any_short *)p + IN(1) % 4));
    union { ulong whole; uchar bytes[8]; float floats[2]; } u = {IN(2)};
    u.bytes[IN(3) % 8] = 0; u.floats[1] = ID;
    PUT(u.whole);
}

constant short table[3][4] = {{1, -2, 3}, {0}, {5, 6, 7, -8}};
constant padded records[2] = {{1, 2.5, {3, 4, 5}, (float3)(6, 7, 8)}, {-1}};
constant char *constant words[] = {"zero", "one", "three" + 1};

kernel void variables(PARAMETERS) {
    START;
    local uint a[GROUP_SIZE], b[2][GROUP_SIZE];
    local long single;
    int own[6] = {1, 2, 3, 4, 5, 6}, zeros[300] = {0};
    own[IN(0) % 6] = -1; zeros[IN(1) % 300] = 9;
    a[LOCAL_ID] = IN(2); b[1][LOCAL_ID] = IN(3);
    if (LOCAL_ID == 3) single = IN(4);
    barrier(CLK_LOCAL_MEM_FENCE);
    PUT(a[IN(5) % GROUP_SIZE]); PUT(b[1][IN(6) % GROUP_SIZE]); PUT(single); PUT(own[IN(7) % 6]);
    PUT(zeros[IN(1) % 300] + zeros[ID]); PUT(table[ID % 3][ID % 4]); PUT(words[ID % 3][ID / 3 % 3]);
    PUT(records[ID % 2].c[2]); PUT_FLOAT(records[ID % 2].d.z); PUT(&a[IN(5) % 80] - &a[7]);
    PUT(&own[ID % 6] < &own[3]); PUT(*(global const ulong *)((size_t)in + 8 * ID));
}

kernel void transfers(PARAMETERS) {
    START;
    local uint2 tile[100];
    event_t copy = async_work_group_strided_copy(tile, (global const uint2 *)in + FIRST_ID, 100, 3, 0);
    wait_group_events(1, &copy);
    PUT(tile[IN(0) % 100].y);
    prefetch(in, 4);
    global uchar *bytes = (global uchar *)(out + 1024 * ID + 50);
    vstore3(vload3(ID, (global const uchar *)in + 1), 1, bytes);
    vstore8(vload8(ID, (global const ushort *)in + 3), 2, (global ushort *)bytes + 1);
    vstore_half4(convert_float4(vload4(ID, (global const char *)in)), 9, (global half *)bytes);
    vstorea_half3((float3)(ID, 1, 2), 20, (global half *)bytes);
    ((global ushort *)bytes)[83] = 0; // Some drivers write a fourth lane.
    PUT_FLOAT(vloada_half3(20, (global half *)bytes).x); PUT_FLOAT4(vload_half4(9, (global half *)bytes));
}

kernel __attribute__((reqd_work_group_size(10, 8, 1))) void built_ins(PARAMETERS) {
    START;
    for (uint d = 0; d < get_work_dim(); d++) {
        PUT(get_global_id(d)); PUT(get_global_size(d)); PUT(get_local_size(d)); PUT(get_num_groups(d));
        PUT(get_global_offset(d));
    }
}

kernel void unstructured(PARAMETERS) {
    START;
    uint a = IN(0), b = IN(1), steps = 0;
    if (a & 1) goto second;
first:
    { uint t = a; a = b; b = t; }
    if (++steps > 20) goto end;
second:
    switch (IN(steps) % 7) {
    case 0: a += 3;
    case 1: case 5: goto first;
    case 2: b ^= a; break;
    case 6: goto end;
    }
    if (++steps < 20) goto second;
end:
    PUT(a); PUT(b); PUT(steps);
}
