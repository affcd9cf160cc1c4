//! A context of its own with queues, kernels and memory, for the tests of commands.

use std::ffi::c_void;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use dpctl_core::*;
use dpctl_test_utils::{Driver, Mode, Setup, isolated, skip};

pub(crate) const SOURCE: &str = r"
kernel void add(global uint *x, uint k) { x[get_global_id(0)] += k; }

kernel void blend(global uchar *y, global const uchar *x, uchar k) {
    size_t i = get_global_id(0);
    y[i] = y[i] * 3 + x[i] + k;
}

typedef struct { uint k; ulong x; } job;
kernel void add_in_struct(job j) { ((global uint *)j.x)[get_global_id(0)] += j.k; }

kernel void add_through(global ulong *table, uint k) {
    ((global uint *)table[0])[get_global_id(0)] += k;
}

kernel void span(global uint *begin, global uint *end, global uint *nothing) {
    *begin = (uint)(end - begin) + (nothing ? 1000 : 0);
}

kernel void sizes(global uint *out) {
    if (get_global_id(0) + get_global_id(1) + get_global_id(2) == 0)
        for (int d = 0; d < 3; d++) {
            out[d] = get_global_size(d);
            out[3 + d] = get_local_size(d);
        }
}

kernel void crawl(volatile global uint *x, uint steps) {
    for (uint i = 0; i < steps; i++) x[0]++;
}

kernel void sum(global uint *x, local uint *part) {
    part[get_local_id(0)] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        for (size_t i = 1; i < get_local_size(0); i++) x[get_global_id(0)] += part[i];
}
";

pub(crate) const KINDS: [UsmKind; 3] = [UsmKind::Device, UsmKind::Shared, UsmKind::Host];

pub(crate) fn default_device() -> Device {
    Selector::default().select().unwrap()
}

/// Runs `body` in a process for each tier, or reports that the driver lacks it. `setup` must not
/// name a driver. The buffer tier has configurations of its own, which have no other.
pub(crate) fn on_every_tier(setup: Setup, body: impl Fn()) {
    use MemoryTier::{Buffer, CoarseSvm, FineSvm, IntelUsm};

    let tiers: &[_] = match default_device().memory_tier() {
        Buffer => &[Buffer],
        _ => &[IntelUsm, FineSvm, CoarseSvm],
    };
    for &tier in tiers {
        isolated(
            setup.clone().env("DPCTL_MEMORY_TIER", tier.to_string()),
            || {
                if default_device().memory_tier() != tier {
                    skip!("the driver lacks the tier `{tier}`");
                }
                body();
            },
        );
    }
}

/// The test driver under NVIDIA's name. That name takes away the workarounds of the real driver, so
/// PoCL stands in for Intel's, which would deadlock.
pub(crate) fn with_nvidias_name() -> Setup {
    let setup = Setup::new().mode(Mode::NvidiaName);
    match default_device().platform().known_vendor() {
        PlatformVendor::Intel => setup.driver(Driver::Pocl),
        _ => setup,
    }
}

/// A discrete GPU under NVIDIA's name, which has bursts, staged copies and wide fills.
pub(crate) fn like_nvidia() -> Setup {
    with_nvidias_name().mode(Mode::Discrete)
}

pub(crate) fn range(items: usize) -> NdRange {
    NdRange {
        global: Extents::new(&[items], AxisOrder::FastestFirst).unwrap(),
        local: None,
        offset: None,
    }
}

pub(crate) struct Rig {
    pub(crate) context: Context,
    /// In order.
    pub(crate) queue: Queue,
    pub(crate) bundle: KernelBundle,
    pub(crate) add: Kernel,
}

impl Rig {
    pub(crate) fn new() -> Self {
        Self::in_context(Context::new(&[default_device()], None).unwrap())
    }

    pub(crate) fn in_context(context: Context) -> Self {
        Self::on(context.clone(), &context.devices()[0])
    }

    pub(crate) fn on(context: Context, device: &Device) -> Self {
        let queue = Queue::new(&context, device, options(true)).unwrap();
        let bundle = KernelBundle::from_source(&context, device, SOURCE, "").unwrap();
        Self {
            add: bundle.kernel("add").unwrap(),
            context,
            queue,
            bundle,
        }
    }

    pub(crate) fn queue(&self, in_order: bool) -> Queue {
        Queue::new(&self.context, self.queue.device(), options(in_order)).unwrap()
    }

    pub(crate) fn allocate(&self, kind: UsmKind, bytes: usize) -> Allocation {
        self.queue
            .allocate(AllocationRequest::new(kind, bytes))
            .unwrap()
    }

    /// `len` words of `value`, ready for any queue.
    pub(crate) fn words(&self, kind: UsmKind, len: usize, value: u32) -> Allocation {
        let memory = self.allocate(kind, 4 * len);
        fill(
            &self.queue(true),
            memory.as_ptr(),
            &value.to_ne_bytes(),
            len,
            &[],
        )
        .unwrap()
        .wait()
        .unwrap();
        memory
    }

    /// Adds `k` to every word.
    pub(crate) fn add(
        &self,
        queue: &Queue,
        memory: &Allocation,
        k: u32,
        after: &[&Event],
    ) -> Event {
        let args = [
            Arg::Pointer(memory.as_ptr()),
            Arg::Scalar(ScalarType::U32, &k.to_ne_bytes()),
        ];
        launch(queue, &self.add, memory.size() / 4, &args, after).unwrap()
    }

    /// Copies the words out on a queue of its own, so it waits for nothing.
    pub(crate) fn download(&self, memory: &Allocation) -> Vec<u32> {
        let mut words = vec![0u32; memory.size() / 4];
        copy(
            &self.queue(true),
            words.as_mut_ptr().cast(),
            memory.as_ptr(),
            memory.size(),
            &[],
        )
        .unwrap()
        .wait()
        .unwrap();
        words
    }
}

pub(crate) fn options(in_order: bool) -> QueueOptions {
    QueueOptions {
        in_order,
        ..QueueOptions::default()
    }
}

// The five below are unsafe in all but name. Each test keeps its memory alive and orders its
// commands, or else passes what the library must refuse.

pub(crate) fn launch(
    queue: &Queue,
    kernel: &Kernel,
    items: usize,
    args: &[Arg],
    after: &[&Event],
) -> Result<Event> {
    // SAFETY: see above.
    unsafe { queue.launch(kernel, &range(items), args, after) }
}

pub(crate) fn copy(
    queue: &Queue,
    to: *mut c_void,
    from: *const c_void,
    bytes: usize,
    after: &[&Event],
) -> Result<Event> {
    // SAFETY: see above.
    unsafe { queue.copy(to, from, bytes, after) }
}

pub(crate) fn copy_eagerly(
    queue: &Queue,
    to: *mut c_void,
    from: *const c_void,
    bytes: usize,
    after: &[&Event],
    patience: Duration,
) -> Result<Event> {
    // SAFETY: see above.
    unsafe { queue.copy_eagerly(to, from, bytes, after, patience) }
}

pub(crate) fn fill(
    queue: &Queue,
    to: *mut c_void,
    pattern: &[u8],
    count: usize,
    after: &[&Event],
) -> Result<Event> {
    // SAFETY: see above.
    unsafe { queue.fill(to, pattern, count, after) }
}

/// The host's direct view of shared or host memory.
#[derive(Clone, Copy)]
pub(crate) struct Host(usize, usize);

impl Host {
    pub(crate) fn of(memory: &Allocation) -> Self {
        Self(memory.as_ptr().expose_provenance(), memory.size())
    }

    pub(crate) fn bytes(self) -> &'static mut [u8] {
        // SAFETY: see above.
        unsafe {
            std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(self.0), self.1)
        }
    }

    pub(crate) fn words(self) -> &'static mut [u32] {
        bytemuck::cast_slice_mut(self.bytes())
    }
}

/// An event that ends when this is dropped.
pub(crate) struct Gate {
    pub(crate) event: Event,
    _open_on_drop: mpsc::Sender<()>,
}

impl Gate {
    pub(crate) fn on(queue: &Queue) -> Self {
        let (sender, receiver) = mpsc::channel();
        let event = queue.host_task(&[], move |_| {
            _ = receiver.recv();
            Ok(())
        });
        Self {
            event: event.unwrap(),
            _open_on_drop: sender,
        }
    }
}

/// Gives `event` a fair chance to end, and fails if it does.
#[track_caller]
pub(crate) fn assert_held_back(event: &Event) {
    assert!(
        !event.wait_timeout(Duration::from_millis(30)).unwrap(),
        "it did not wait"
    );
}

/// Waits for what happens on the library's own threads.
#[track_caller]
pub(crate) fn eventually<T: PartialEq + std::fmt::Debug>(expected: T, actual: impl Fn() -> T) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while actual() != expected && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(actual(), expected);
}

/// Fails unless `result` is an error of `kind` that mentions each of `words`.
#[track_caller]
pub(crate) fn assert_refused<T: std::fmt::Debug>(
    result: Result<T>,
    kind: ErrorKind,
    words: &[&str],
) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "no `{word}` in: {error}");
    }
}

/// What the test driver says is held: references, and allocations.
pub(crate) fn held() -> (dpctl_test_utils::test_driver::References, u64) {
    let counters = dpctl_test_utils::test_driver::counters();
    (counters.live, counters.allocations)
}

/// Whether commands have times. On Mesa 22's rusticl they have none.
pub(crate) fn has_clock() -> bool {
    default_device().info().profiling_timer_resolution > 0
}

pub(crate) fn is_on_buffer_tier() -> bool {
    default_device().memory_tier() == MemoryTier::Buffer
}

/// Whether this is Mesa's rusticl, whose faults in version 22 the manual lists. A launch takes most
/// of a millisecond there.
pub(crate) fn is_rusticl() -> bool {
    default_device().platform().name().starts_with("rusticl")
}
