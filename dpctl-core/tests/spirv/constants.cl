// Specialization constants: an int with id 7, a bool with id 8 and a float with id 9.
int __attribute__((overloadable)) __spirv_SpecConstant(int id, int fallback);
bool __attribute__((overloadable)) __spirv_SpecConstant(int id, bool fallback);
float __attribute__((overloadable)) __spirv_SpecConstant(int id, float fallback);

kernel void add_constant(global int *out) {
    int value = (int)get_global_id(0) + __spirv_SpecConstant(7, 100);
    out[get_global_id(0)] = __spirv_SpecConstant(8, (bool)false) ? -value : value;
}

kernel void scale(global float *data) {
    data[get_global_id(0)] *= __spirv_SpecConstant(9, 2.0f);
}
