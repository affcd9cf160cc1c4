// Kernels that a translation to OpenCL C has to leave out, rename or quote.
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
