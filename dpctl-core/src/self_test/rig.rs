//! A queue with the checks' kernels, and short forms of what they all do.

use std::ffi::c_void;
use std::fmt::Display;
use std::time::Duration;
use std::{slice, thread};

use crate::arg::{Arg, ScalarType, UsmKind};
use crate::cl;
use crate::context::{Allocation, AllocationRequest, Context};
use crate::device::Device;
use crate::error::{Result, bail};
use crate::event::Event;
use crate::kernel::{Kernel, KernelBundle};
use crate::queue::{Queue, QueueOptions};
use crate::range::{AxisOrder, Extents, NdRange};

pub(super) const SOURCE: &str = include_str!("kernels.cl");
pub(super) const KINDS: [UsmKind; 3] = [UsmKind::Device, UsmKind::Shared, UsmKind::Host];

/// An in-order queue in a context that nothing else uses.
pub(super) struct Rig {
    pub(super) queue: Queue,
}

impl Rig {
    pub(super) fn new(device: &Device) -> Result<Self> {
        Self::on(&Context::new(slice::from_ref(device), None)?, device)
    }

    pub(super) fn on(context: &Context, device: &Device) -> Result<Self> {
        let queue = Queue::new(context, device, options(true))?;
        Ok(Self { queue })
    }

    pub(super) fn context(&self) -> &Context {
        self.queue.context()
    }

    pub(super) fn another_queue(&self, options: QueueOptions) -> Result<Queue> {
        Queue::new(self.context(), self.queue.device(), options)
    }

    pub(super) fn bundle(&self) -> Result<KernelBundle> {
        KernelBundle::from_source(self.context(), self.queue.device(), SOURCE, "")
    }

    pub(super) fn kernel(&self, name: &str) -> Result<Kernel> {
        self.bundle()?.kernel(name)
    }

    pub(super) fn allocate(&self, kind: UsmKind, bytes: usize) -> Result<Allocation> {
        self.queue.allocate(AllocationRequest::new(kind, bytes))
    }

    /// New memory that holds `bytes`, ready for any queue.
    pub(super) fn upload(&self, kind: UsmKind, bytes: &[u8]) -> Result<Allocation> {
        let memory = self.allocate(kind, bytes.len())?;
        self.write(&memory, bytes).map(|()| memory)
    }

    /// Copies `bytes` to the start of `memory`, and waits.
    pub(super) fn write(&self, memory: &Allocation, bytes: &[u8]) -> Result<()> {
        let (to, from) = (memory.as_ptr(), bytes.as_ptr().cast());
        // SAFETY: the source outlives the wait, and the library checks the destination.
        unsafe { self.queue.copy(to, from, bytes.len(), &[]) }?.wait()
    }

    /// Fails unless a download of `memory`, which messages call `what`, gives `expected`.
    pub(super) fn expect(
        &self,
        what: impl Display,
        memory: &Allocation,
        expected: &[u8],
    ) -> Result<()> {
        Download::start(&self.queue, memory)?.expect(what, expected)
    }
}

/// A copy of a whole allocation to ordinary memory. Dropping it waits for that.
pub(super) struct Download {
    event: Event,
    bytes: Vec<u8>,
}

impl Download {
    pub(super) fn start(queue: &Queue, memory: &Allocation) -> Result<Self> {
        let mut bytes = vec![0; memory.size()];
        // SAFETY: the vector is neither read nor dropped before the event ends.
        let event =
            unsafe { queue.copy(bytes.as_mut_ptr().cast(), memory.as_ptr(), bytes.len(), &[]) }?;
        Ok(Self { event, bytes })
    }

    /// Uploads these bytes to `memory`, with no wait between the download and that.
    pub(super) fn pass_on(&self, queue: &Queue, memory: &Allocation) -> Result<()> {
        let (from, bytes) = (self.bytes.as_ptr().cast(), self.bytes.len());
        // SAFETY: the vector is not touched between the two copies, nor dropped before the wait returns.
        unsafe { queue.copy(memory.as_ptr(), from, bytes, &[&self.event]) }?.wait()
    }

    pub(super) fn expect(self, what: impl Display, expected: &[u8]) -> Result<()> {
        self.event.wait()?;
        compare(what, &self.bytes, expected)
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        _ = self.event.wait_quietly();
    }
}

/// Where the host finds shared or host memory. It does not keep the allocation alive.
#[derive(Clone, Copy)]
pub(super) struct OnHost(usize, usize);

impl OnHost {
    pub(super) fn of(memory: &Allocation) -> Self {
        Self(memory.as_ptr().expose_provenance(), memory.size())
    }

    pub(super) fn as_ptr(self) -> *mut c_void {
        cl::pointer(self.0)
    }

    /// # Safety
    ///
    /// The host must have the memory, and nothing else may use it while the slice lives.
    pub(super) unsafe fn bytes<'a>(self) -> &'a mut [u8] {
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts_mut(self.as_ptr().cast(), self.1) }
    }
}

pub(super) fn options(in_order: bool) -> QueueOptions {
    QueueOptions {
        in_order,
        ..QueueOptions::default()
    }
}

pub(super) fn extents(sizes: &[usize]) -> Result<Extents> {
    Extents::new(sizes, AxisOrder::FastestFirst)
}

/// A range in groups of one, since PoCL compiles a kernel anew for each group size.
pub(super) fn line(items: usize) -> Result<NdRange> {
    Ok(NdRange {
        global: extents(&[items])?,
        local: Some(extents(&[1])?),
        offset: None,
    })
}

/// Launches `kernel`, which must be `add`, over all of `memory`.
pub(super) fn add(
    queue: &Queue,
    kernel: &Kernel,
    memory: &Allocation,
    k: u8,
    after: &[&Event],
) -> Result<Event> {
    let args = [
        Arg::Pointer(memory.as_ptr()),
        Arg::Scalar(ScalarType::U8, std::slice::from_ref(&k)),
    ];
    // SAFETY: each work-item has a byte of the allocation, and the checks order their commands.
    unsafe { queue.launch(kernel, &line(memory.size())?, &args, after) }
}

/// Submits a host task that lasts long enough for the next few commands to queue up behind it.
pub(super) fn hold_up(queue: &Queue) -> Result<Event> {
    queue.host_task(&[], |_| {
        thread::sleep(Duration::from_millis(30));
        Ok(())
    })
}

pub(super) fn random_bytes(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Fails with the first difference, if there is one.
pub(super) fn compare(what: impl Display, actual: &[u8], expected: &[u8]) -> Result<()> {
    if actual == expected {
        return Ok(());
    }
    let (len, pairs) = (expected.len(), actual.iter().zip(expected));
    let mut wrong = pairs.enumerate().filter(|(_, (a, b))| a != b);
    match wrong.next() {
        Some((at, (got, wanted))) => bail!(
            Driver,
            "{what}: {} of {len} bytes are wrong, and byte {at} is {got:#04x} in place of {wanted:#04x}",
            1 + wrong.count()
        ),
        None => bail!(Driver, "{what}: {} bytes in place of {len}", actual.len()),
    }
}
