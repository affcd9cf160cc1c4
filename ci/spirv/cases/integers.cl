#include "case.h"

#define OPERATORS(S, U) { \
    U a = IN(0), b = IN(1), c = IN(2); S x = a, y = b, z = c; \
    PUT((U)(a + b)); PUT((U)(a - b)); PUT((U)(1u * a * b)); PUT((U)-a); PUT((U)~a); \
    PUT((U)(1u * a << b % (8 * sizeof a))); PUT(a >> b % (8 * sizeof a)); PUT(x >> b % (8 * sizeof a)); \
    if (b) { PUT(a / b); PUT(a % b); } \
    if (y && y != -1) { PUT(x / y); PUT(x % y); } \
    PUT(a < b); PUT(a >= b); PUT(x < y); PUT(x >= y); PUT(x > y); PUT(x <= y); PUT(a == b); \
    PUT(add_sat(a, b)); PUT(add_sat(x, y)); PUT(sub_sat(a, b)); PUT(sub_sat(x, y)); \
    PUT(hadd(a, b)); PUT(hadd(x, y)); PUT(rhadd(x, y)); PUT(mul_hi(a, b)); PUT(mul_hi(x, y)); \
    PUT(min(a, b)); PUT(min(x, y)); PUT(max(a, b)); PUT(max(x, y)); PUT(mad_hi(a, b, c)); \
    PUT(clamp(x, min(y, z), max(y, z))); PUT(abs((S)(x | 1))); PUT(abs_diff(a, b)); \
    PUT(clz(a)); PUT(popcount(a)); PUT(rotate(a, b)); PUT(bitselect(a, b, c)); PUT(select(a, b, c)); }

kernel void operators(PARAMETERS) {
    START;
    OPERATORS(char, uchar) OPERATORS(short, ushort) OPERATORS(int, uint) OPERATORS(long, ulong)
    PUT(upsample((int)IN(3), (uint)IN(4))); PUT(upsample((uchar)IN(3), (uchar)IN(4)));
    PUT(mul24((int)(short)IN(3), (int)(short)IN(4))); PUT(mad_sat((int)IN(3), (int)IN(4), (int)IN(5)));
}

kernel void vectors(PARAMETERS) {
    START;
    ushort4 a = as_ushort4(IN(0)), b = as_ushort4(IN(1));
    int4 x = as_int4((ulong2)(IN(2), IN(3))), y = convert_int4(as_short4(a));
    PUT4(ushort4, a * b); PUT4(ushort4, a - b.wzyx); PUT4(ushort4, a << b); PUT4(short4, a < b);
    PUT4(int4, x >> y); PUT4(int4, x < y ? x : y); PUT4(int4, x / (y | 1 << 20) % 7); PUT4(int4, !x || y > 0);
    PUT4(int4, select(x, y, x)); PUT4(int4, shuffle(x, as_uint4(y))); PUT4(int4, shuffle2(x, y, as_uint4(x)));
    PUT4(int4, max(x, 5)); PUT4(uchar4, convert_uchar4_sat(x)); PUT(any(x)); PUT(all(y));
    uchar16 bytes = as_uchar16(x);
    bytes[IN(4) % 16] = bytes[IN(5) % 16] + 1;
    bytes.s0f = bytes.sa3;
    PUT4(int4, as_int4(bytes));
}

#ifdef AS_SPIRV
int OP __spirv_SMod(int, int);
uint OP __spirv_BitReverse(uint);
uint OP __spirv_ocl_ctz(uint);
float OP __spirv_FMod(float, float);
#else
int __spirv_SMod(int a, int b) { return ((long)a % b + b) % b; }
uint __spirv_BitReverse(uint a) {
    uint result = 0;
    for (int bit = 0; bit < 32; bit++, a /= 2) result = result * 2 + a % 2;
    return result;
}
uint __spirv_ocl_ctz(uint a) { return clz(__spirv_BitReverse(a)); }
float __spirv_FMod(float a, float b) { return a - b * (float)floor((double)a / b); }
#endif

kernel void instructions_without_an_operator(PARAMETERS) {
    START;
    int b = IN(1);
    if (b && b != -1) PUT(__spirv_SMod((int)IN(0), b));
    PUT(__spirv_BitReverse((uint)IN(0)));
    PUT(__spirv_ocl_ctz((uint)IN(0)));
    if (SMALL(3) != 0) PUT((int)(8 * __spirv_FMod(SMALL(2), SMALL(3))));
}
