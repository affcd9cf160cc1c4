#include "case.h"

// The source has no generic pointers, and chooses among the spaces itself.
#ifdef AS_SPIRV
typedef struct { int tag; uint *pointer; } holder;
NOINLINE uint bump(uint *p, uint by) { p[1] += by; return p[0] + p[1]; }
NOINLINE uint *pick(uint which, uint *a, uint *b, uint *c) { return which == 0 ? a : which == 1 ? b : c; }
NOINLINE uint through(holder *h) { return bump(h->pointer, h->tag); }
#endif

kernel void spaces(PARAMETERS) {
    START;
    local uint shared[2 * GROUP_SIZE];
    uint own[2] = {IN(0), IN(1)}, which = IN(2) % 3;
    local uint *near = shared + 2 * LOCAL_ID;
    global uint *far = (global uint *)(out + 1024 * ID + 100);
    near[0] = IN(3); near[1] = IN(4); far[0] = IN(5); far[1] = IN(6);
#ifdef AS_SPIRV
    uint *p = pick(which, own, near, far);
    holder h = {5, p};
    PUT(bump(p, 3)); PUT(through(&h));
    PUT(to_private(p) != 0); PUT(to_local(p) != 0); PUT(to_global(p) != 0);
    PUT(p == (uint *)near); PUT(p != 0); PUT(pick(which, 0, near, 0) == 0); PUT(p + 2 - p);
    PUT(which == 1 ? *(local uint *)p : 0); PUT(*(uint *)((size_t)p + 4));
#else
#define AT(i) (which == 0 ? own[i] : which == 1 ? near[i] : far[i])
#define BUMP(by) (which == 0 ? own[1] += by : which == 1 ? near[1] += by : (far[1] += by), AT(0) + AT(1))
    PUT(BUMP(3)); PUT(BUMP(5));
    PUT(which == 0); PUT(which == 1); PUT(which == 2);
    PUT(which == 1); PUT(1); PUT(which != 1); PUT(2);
    PUT(which == 1 ? near[0] : 0); PUT(AT(1));
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    PUT(own[1]); PUT(shared[2 * (IN(7) % GROUP_SIZE) + 1]);
}
