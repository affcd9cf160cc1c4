// Kernels that a translation to OpenCL C has to leave out, rename, quote or specialize.
kernel void sample(global float4 *out, read_only image2d_t image) {
    *out = read_imagef(image, (int2)(0, 0));
}

kernel void oddly_named(global uint *out) __asm__("odd(){} */ \"name\"");
kernel void oddly_named(global uint *out) { *out = 7; }

kernel void greet(global uint *out) {
    printf("\");\\ ?\?/ %s %u %.1f ", "text", *out, 2.5f);
    // NVIDIA's driver drops the character before a vector.
    printf("%v2hlx\n", (uint2)(10, 11));
}

uint __attribute__((overloadable)) __spirv_SpecConstant(int id, uint fallback);
uint2 __attribute__((overloadable)) __spirv_SpecConstantComposite(uint a, uint b);

kernel void composite(global uint *out) {
    uint2 pair = __spirv_SpecConstantComposite(__spirv_SpecConstant(1, 20u), __spirv_SpecConstant(2, 5u));
    *out = pair[*out % 2] * 100 + pair.x;
}
