// What every case shares. A case is built as source and as SPIR-V, and the two must write the same.
//
// A kernel runs in two groups of 10 x 8. It reads 4,096 random words, and each work-item may write
// 1,024. A kernel whose name starts with `near_` writes doubles that need only be close.
//
// AS_SPIRV is defined for the module. Where a driver's OpenCL C lacks a feature, the source works
// out the same answer without it.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

#define GROUP_SIZE 80
#define LOCAL_ID ((uint)(get_local_id(1) * 10 + get_local_id(0)))
#define FIRST_ID ((uint)get_group_id(0) * GROUP_SIZE)
#define ID (FIRST_ID + LOCAL_ID)

#define PARAMETERS global ulong *out, global const ulong *in
#define START global ulong *put = out + 1024 * ID
// Word `k` of the input of work-item `id`, and of this one's.
#define IN_OF(id, k) in[((id) * 23 + (k)) % 4096]
#define IN(k) IN_OF(ID, k)
// A multiple of 1/8 between -128 and 128.
#define SMALL(k) (((int)(IN(k) % 2048) - 1024) / 8.0f)

#define PUT(value) (*put++ = (ulong)(value))
// NaNs may differ in their bits.
#define PUT_FLOAT(value) do { double x_ = (value); PUT(x_ != x_ ? 1 : as_ulong(x_)); } while (0)
#define PUT4(type, value) do { type v_ = (value); PUT(v_.x); PUT(v_.y); PUT(v_.z); PUT(v_.w); } while (0)
#define PUT_FLOAT4(value) \
    do { float4 v_ = (value); PUT_FLOAT(v_.x); PUT_FLOAT(v_.y); PUT_FLOAT(v_.z); PUT_FLOAT(v_.w); } while (0)

#define NOINLINE __attribute__((noinline))
// llvm-spirv turns a call of __spirv_Name into OpName.
#define OP __attribute__((overloadable, convergent))
