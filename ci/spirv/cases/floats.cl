#include "case.h"

#define COMPARISONS(a, b) \
    PUT(a < b); PUT(!(a < b)); PUT(a <= b); PUT(!(a >= b)); PUT(a == b); PUT(a != b); PUT(!(a > b)); \
    PUT(islessgreater(a, b)); PUT(isordered(a, b)); PUT(isunordered(a, b)); \
    PUT(isnan(a)); PUT(isinf(a)); PUT(isfinite(a)); PUT(isnormal(a)); PUT(signbit(a))

kernel void exact(PARAMETERS) {
    START;
    float a = as_float((uint)IN(0)), b = as_float((uint)IN(1)), c = SMALL(2);
    double x = as_double(IN(3)), y = SMALL(4) * 0.1;
    COMPARISONS(a, b); COMPARISONS(x, y);
    PUT_FLOAT(a + b); PUT_FLOAT(a * c); PUT_FLOAT(-a); PUT_FLOAT(x / y); PUT_FLOAT(x - y);
    PUT_FLOAT(y * y - (float)y * (double)(float)y); PUT_FLOAT(c * 0.1f * 0.3f - c * 0.03f);
    PUT_FLOAT(fma(c, 0.1f, b)); PUT_FLOAT(floor(c)); PUT_FLOAT(rint(c)); PUT_FLOAT(round(c));
    PUT_FLOAT(copysign(c, b)); PUT_FLOAT(nextafter(c, a)); PUT_FLOAT(ldexp(c, (int)(IN(5) % 40) - 20));
    PUT_FLOAT(1e-45f); PUT_FLOAT(-0.0f * c); PUT_FLOAT(FLT_MAX * c); PUT_FLOAT(DBL_MIN * y); PUT_FLOAT(c + INFINITY);
    int exponent; float whole; local float wholes[GROUP_SIZE];
    PUT_FLOAT(frexp(c, &exponent)); PUT(exponent); PUT_FLOAT(modf(c, &whole)); PUT_FLOAT(whole);
    PUT_FLOAT(fract(c, wholes + LOCAL_ID)); PUT_FLOAT(wholes[LOCAL_ID]); PUT(ilogb(c + 200));
    float4 v4 = (float4)(c, SMALL(5), SMALL(6), SMALL(7)), parts;
    PUT_FLOAT4(v4 * v4.wzyx - c); PUT_FLOAT4(fmax(v4, c)); PUT_FLOAT4(fract(v4, &parts)); PUT_FLOAT4(parts);
    PUT4(int4, v4 < v4.yzwx); PUT_FLOAT4(clamp(v4, -3.0f, 50.0f)); PUT_FLOAT4(step(c, v4)); PUT_FLOAT(dot(v4, v4));
}

#define ROUNDINGS(put_one, convert, x) \
    put_one(convert##_rte(x)); put_one(convert##_rtz(x)); put_one(convert##_rtp(x)); put_one(convert##_rtn(x))

kernel void conversions(PARAMETERS) {
    START;
    float any_float = as_float((uint)IN(0)), small = SMALL(1);
    long whole = IN(2);
    any_float = isnan(any_float) ? 0 : any_float;
    ROUNDINGS(PUT, convert_int, small); ROUNDINGS(PUT, convert_uchar_sat, small * 3);
    ROUNDINGS(PUT, convert_short_sat, any_float); ROUNDINGS(PUT_FLOAT, convert_float, whole);
    ROUNDINGS(PUT_FLOAT, convert_float, (uint)whole); ROUNDINGS(PUT_FLOAT, convert_float, small * 0.1);
    PUT(convert_char_sat(whole)); PUT(convert_uint_sat(whole)); PUT(convert_int_sat((ulong)whole));
    PUT(convert_ushort_sat((uint)whole)); PUT(convert_ulong_sat((char)whole)); PUT((int)small);
    PUT_FLOAT((float)(char)whole); PUT_FLOAT((double)(ulong)whole); PUT_FLOAT((float)(whole > 0));
}

kernel void near_functions(PARAMETERS) {
    START;
    float a = SMALL(0) / 16, b = fabs(SMALL(1)) + 1, cosine;
    float3 u = (float3)(a, b, 1), w = (float3)(2, a, 3);
    PUT_FLOAT(sin(a)); PUT_FLOAT(exp(a)); PUT_FLOAT(log(b)); PUT_FLOAT(pow(b, a)); PUT_FLOAT(atan2(a, b));
    PUT_FLOAT(sqrt(b)); PUT_FLOAT(rsqrt(b)); PUT_FLOAT(a / b); PUT_FLOAT(tanh((double)a)); PUT_FLOAT(erf(a));
    PUT_FLOAT(sincos(a, &cosine)); PUT_FLOAT(cosine); PUT_FLOAT(pown(a, 3)); PUT_FLOAT(rootn(b, 3));
    PUT_FLOAT(fmod(a, b)); PUT_FLOAT(mix(a, b, 0.25f)); PUT_FLOAT(mad(a, b, 1)); PUT_FLOAT(hypot(a, b));
    PUT_FLOAT(length(u)); PUT_FLOAT(distance(u, w)); PUT_FLOAT(cross(u, w).y); PUT_FLOAT(normalize(u).z);
}
