// Two kernels that share a variable in global memory, and one that needs none.
global uint count = 100;

kernel void add_one(global uint *out) { *out = count += 1; }
kernel void add_ten(global uint *out) { *out = count += 10; }
kernel void plain(global uint *out) { *out = 5; }
