// An inexact float is made odd, so that rounding it again gives the right half.
static ushort spv_double_to_half(double value, int rounding) {
    float near = (float)value;
    uint bits = as_uint(near) - (fabs((double)near) > fabs(value));
    return spv_to_half(as_float(bits | ((double)near != value)), rounding);
}
