// The source of power.spv. The exponent is specialization constant 0, so the driver can unroll.
int __attribute__((overloadable)) __spirv_SpecConstant(int id, int fallback);

kernel void power(global float *data) {
    int exponent = __spirv_SpecConstant(0, 2);
    float base = data[get_global_id(0)], result = 1;
    for (int i = 0; i < exponent; i++) {
        result *= base;
    }
    data[get_global_id(0)] = result;
}
