// A pointer that may point into several address spaces is a ulong, with a bit for its space.
#define spv_local_tag (1ul << 60)
#define spv_private_tag (1ul << 61)
#define spv_constant_tag (1ul << 62)
#define spv_address(p) ((p) & (spv_local_tag - 1))
#define spv_tagged(p, tag) ($ZERO_IS_NULL && !(p) ? 0 : spv_address((ulong)(p)) | (tag))
#define spv_is_local(p) (((p) & spv_local_tag) != 0)
#define spv_is_private(p) (((p) & spv_private_tag) != 0)
#define spv_is_constant(p) (((p) & spv_constant_tag) != 0)

static ulong spv_from_global(global uchar *p) { return (ulong)p; }
static ulong spv_from_local(local uchar *p) { return spv_tagged(p, spv_local_tag); }
static ulong spv_from_private(private uchar *p) { return spv_tagged(p, spv_private_tag); }
static ulong spv_from_constant(constant uchar *p) { return spv_tagged(p, spv_constant_tag); }
static global uchar *spv_to_global(ulong p) { return (global uchar *)p; }
static local uchar *spv_to_local(ulong p) { return p ? (local uchar *)spv_address(p) : 0; }
static private uchar *spv_to_private(ulong p) { return p ? (private uchar *)spv_address(p) : 0; }
static constant uchar *spv_to_constant(ulong p) { return (constant uchar *)spv_address(p); }
