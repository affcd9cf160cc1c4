// A half is kept as its bits. A float has more than twice its precision, so a sum, a product, a
// quotient or a root that is rounded to a float first still rounds to the right half.
enum { SPV_RTE, SPV_RTZ, SPV_RTP, SPV_RTN };

static float spv_from_half(ushort bits) {
    uint sign = (bits & 0x8000u) << 16, rest = bits & 0x7fffu;
    uint magnitude = rest >= 0x7c00u   ? rest << 13 | 0x7f800000u
                     : rest >= 0x0400u ? (rest << 13) + 0x38000000u
                                       : as_uint((float)rest * 0x1p-24f);
    return as_float(sign | magnitude);
}

static ushort spv_to_half(float value, int rounding) {
    uint sign = as_uint(value) >> 16 & 0x8000u, rest = as_uint(value) & 0x7fffffffu;
    if (rest >= 0x7f800000u)
        return sign | (rest > 0x7f800000u ? 0x7e00u | (rest >> 13 & 0x1ffu) : 0x7c00u);
    // All that is larger rounds as the last float below 65536 does.
    rest = min(rest, 0x477fffffu);
    int exponent = rest >> 23, shift = clamp(126 - exponent, 13, 25);
    uint digits = exponent > 112 ? rest - 0x38000000u : (rest & 0x7fffffu) | (exponent ? 0x800000u : 0);
    uint bias = rounding == SPV_RTE                      ? (1u << (shift - 1)) - 1 + (digits >> shift & 1)
                : rounding == (sign ? SPV_RTN : SPV_RTP) ? (1u << shift) - 1
                                                         : 0;
    return sign | (digits + bias) >> shift;
}

// The product is exact. An inexact sum is made odd, so that rounding it again gives the right half.
static float spv_half_fma(float a, float b, float c) {
    float product = a * b;
    float sum = product + c;
    float part = sum - product;
    float error = (product - (sum - part)) + (c - part);
    if (!isfinite(sum) || error == 0.0f) return sum;
    return as_float((as_uint(sum) - ((error < 0.0f) != (sum < 0.0f))) | 1);
}

static float spv_half_nextafter(float from, float to) {
    if (isnan(from) || isnan(to)) return from + to;
    if (from == to) return to;
    if (from == 0.0f) return copysign(0x1p-24f, to);
    return spv_from_half(spv_to_half(from, SPV_RTE) + ((from < to) == (from > 0.0f) ? 1 : -1));
}

// A fraction must stay below 1 when it is rounded.
static float spv_half_fract(float value, private float *whole) {
    float fraction = fract(value, whole);
    return fraction > 0x1.ffcp-1f ? 0x1.ffcp-1f : fraction;
}
