#include "case.h"

// The reference rounds by scaling a double, and shares no method with the translation.
enum { EVEN, ZERO, UP, DOWN };
double rounded(double x, int mode) {
    if (!isfinite(x) || x == 0) return x;
    double unit = ldexp(1.0, max(ilogb(x), -14) - 10), steps = x / unit;
    double result = unit * (mode == EVEN ? rint(steps) : mode == ZERO ? trunc(steps) : mode == UP ? ceil(steps) : floor(steps));
    bool overflows = mode == EVEN || mode == (x > 0 ? UP : DOWN);
    return copysign(fabs(result) <= 65504 ? result : overflows ? INFINITY : 65504, x);
}

double widened(ushort bits) {
    int exponent = bits >> 10 & 31, digits = bits & 1023;
    double magnitude = exponent == 31 ? (digits ? NAN : INFINITY) : ldexp((double)(digits + (exponent ? 1024 : 0)), max(exponent, 1) - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

#ifdef AS_SPIRV
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half real;
#define FROM_BITS(bits) as_half((ushort)(bits))
#define ROUND(x) (half)(x)
#define STORED(x, suffix, mode) (vstore_half##suffix(x, 0, (private half *)&bits), widened(bits))
#define LOADED(p) vload_half(0, (private half *)p)
#else
typedef double real;
#define FROM_BITS(bits) widened(bits)
#define ROUND(x) rounded(x, EVEN)
#define STORED(x, suffix, mode) rounded(x, mode)
#define LOADED(p) widened(*p)
#endif

kernel void every_half_widens(PARAMETERS) {
    START;
    for (uint k = 0; k < 410; k++) {
        ushort bits = ID * 410 + k;
        PUT_FLOAT(LOADED(&bits));
    }
}

kernel void storing_rounds(PARAMETERS) {
    START;
    ushort bits;
    for (int k = 0; k < 100; k++) {
        // Near a half or a tie between two, and over the whole range and beyond it.
        double x = ldexp(IN(k) % 4096 + ((int)(IN(k + 1) % 3) - 1) * (k % 2 ? 0x1p-10 : 0x1p-35), (int)(IN(k + 2) % 50) - 40);
        x = k % 3 ? x : -x;
        float f = x;
        PUT_FLOAT(STORED(f, _rte, EVEN)); PUT_FLOAT(STORED(f, _rtz, ZERO)); PUT_FLOAT(STORED(f, _rtp, UP));
        PUT_FLOAT(STORED(f, _rtn, DOWN)); PUT_FLOAT(STORED(x, , EVEN)); PUT_FLOAT(STORED(x, _rtz, ZERO));
        PUT_FLOAT(STORED(x, _rtp, UP)); PUT_FLOAT(STORED(x, _rtn, DOWN));
    }
}

kernel void arithmetic(PARAMETERS) {
    START;
    for (int k = 0; k < 80; k++) {
        real a = FROM_BITS(IN(k)), b = FROM_BITS(IN(k + 1) >> 16), c = FROM_BITS(IN(k + 2) >> 32);
        PUT_FLOAT(ROUND(a + b)); PUT_FLOAT(ROUND(a * b)); PUT_FLOAT(-a); PUT(a < b); PUT(isnan(a));
        PUT_FLOAT(ROUND(fma(a, b, c))); PUT_FLOAT(floor(a)); PUT_FLOAT(ROUND((int)IN(k) >> 14));
        PUT(convert_short_sat(isnan(a) ? b * 0 == 0 : a));
    }
}
