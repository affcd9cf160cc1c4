//! The state of the simulated devices, and the rules of OpenCL that it holds its caller to.

use std::collections::{BTreeMap, BTreeSet};

use opencl_sys::*;

/// What a command does. Memory is named by the host's address for it.
#[derive(Clone, Copy)]
pub(super) enum Work {
    Nothing,
    /// The one kernel, which adds 1 to the `u32` at its argument.
    Increment(usize),
    Copy {
        to: usize,
        from: usize,
        bytes: usize,
    },
    Map {
        at: usize,
        bytes: usize,
        flags: u64,
    },
    Unmap(usize),
    /// A user event, which only the host ends.
    User,
}

pub(super) type Callback = (
    unsafe extern "C" fn(cl_event, cl_int, *mut std::ffi::c_void),
    usize,
);

pub(super) struct Command {
    work: Work,
    waits_for: Vec<usize>,
    pub(super) callbacks: Vec<Callback>,
}

#[derive(Default)]
pub(super) struct Queue {
    pub(super) is_in_order: bool,
    pub(super) commands: Vec<usize>,
    barrier: Option<usize>,
}

/// How a command stands to the others of an out-of-order queue.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Plain,
    Marker,
    Barrier,
}

struct Allocation {
    host: Box<[u128]>,
    device: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Machine {
    last_handle: usize,
    /// The caller's references, by handle.
    pub(super) references: BTreeMap<usize, usize>,
    pub(super) queues: BTreeMap<usize, Queue>,
    /// The commands that have not ended.
    pub(super) pending: BTreeMap<usize, Command>,
    /// Each kernel's argument.
    pub(super) arguments: BTreeMap<usize, usize>,
    /// Each pinned buffer's bytes, which are ordinary memory to the device.
    pub(super) buffers: BTreeMap<usize, Vec<u8>>,
    /// By the host's address, which is aligned within `host`.
    allocations: BTreeMap<usize, Allocation>,
    /// The size and the flags of each mapped range, by its address.
    mappings: BTreeMap<usize, (usize, u64)>,
    /// Whether each context is of the platform on which concurrent waits deadlock.
    pub(super) has_fragile_waits: bool,
    /// Whether each is of the one on which a kernel may write memory that is mapped for reading.
    pub(super) reads_beside_kernels: bool,
    pub(super) waiters: usize,
    /// Whether status queries fail, although the device works.
    pub(crate) queries_fail: bool,
    /// Whether the device has stopped for good.
    pub(crate) is_lost: bool,
    /// The rules that the caller has broken.
    pub(crate) violations: BTreeSet<&'static str>,
}

impl Machine {
    pub(super) fn new_handle(&mut self) -> usize {
        self.last_handle += 1;
        self.references.insert(self.last_handle, 1);
        self.last_handle
    }

    /// Whether the caller has given everything back. A lost device's memory is not expected.
    pub(crate) fn is_unused(&self) -> bool {
        self.references.values().all(|&count| count == 0)
            && (self.is_lost || self.allocations.is_empty())
    }

    pub(crate) fn is_mapped(&self, address: usize) -> bool {
        self.mappings.contains_key(&address)
    }

    pub(super) fn allocate(&mut self, bytes: usize) -> usize {
        let mut host = vec![0xa5; bytes.div_ceil(16) + 8].into_boxed_slice();
        let address = (host.as_mut_ptr().expose_provenance()).next_multiple_of(128);
        let device = vec![0xd5; bytes];
        self.allocations
            .insert(address, Allocation { host, device });
        address
    }

    pub(super) fn free(&mut self, address: usize) {
        if let Some(freed) = self.allocations.remove(&address) {
            let end = address + size_of_val(&*freed.host);
            self.mappings.retain(|at, _| !(address..end).contains(at));
        }
    }

    pub(super) fn enqueue(
        &mut self,
        queue: usize,
        kind: Kind,
        list: Vec<usize>,
        work: Work,
    ) -> usize {
        let (handle, mut waits_for) = (self.new_handle(), list);
        let queue = self.queues.entry(queue).or_default();
        if queue.is_in_order || (kind != Kind::Plain && waits_for.is_empty()) {
            waits_for.extend(&queue.commands);
        }
        waits_for.extend(queue.barrier);
        queue.commands.push(handle);
        queue.barrier = (kind == Kind::Barrier).then_some(handle).or(queue.barrier);
        self.add_pending(handle, waits_for, work);
        handle
    }

    pub(super) fn add_pending(&mut self, handle: usize, waits_for: Vec<usize>, work: Work) {
        let command = Command {
            work,
            waits_for,
            callbacks: Vec::new(),
        };
        self.pending.insert(handle, command);
    }

    /// The commands that the device could run now.
    pub(super) fn ready(&self) -> Vec<usize> {
        let is_ready = |command: &Command| {
            !matches!(command.work, Work::User)
                && !(command.waits_for.iter()).any(|earlier| self.pending.contains_key(earlier))
        };
        let ready = self
            .pending
            .iter()
            .filter(|(_, c)| !self.is_lost && is_ready(c));
        ready.map(|(&handle, _)| handle).collect()
    }

    /// Does a command's work, and returns the callbacks to make.
    pub(super) fn run(&mut self, handle: usize) -> Vec<Callback> {
        let Some(command) = self.pending.remove(&handle) else {
            return Vec::new();
        };
        match command.work {
            Work::Nothing | Work::User => {}
            Work::Increment(at) => {
                let is_harmless = |flags| self.reads_beside_kernels && flags == CL_MAP_READ;
                let is_mapped = (self.mappings.get(&at)).is_some_and(|m| !is_harmless(m.1));
                self.forbid(is_mapped, "a kernel wrote mapped memory");
                let word = self.on_device(at, 4).cast::<u32>();
                // SAFETY: `on_device` gives as many bytes as it is asked for.
                unsafe { word.write_unaligned(word.read_unaligned().wrapping_add(1)) };
            }
            Work::Copy { to, from, bytes } => {
                let is_writable = (self.mappings.get(&from)).is_some_and(|m| m.1 != CL_MAP_READ);
                self.forbid(is_writable, "a copy read memory that is mapped for writing");
                self.forbid(self.is_mapped(to), "a copy wrote mapped memory");
                let [to, from] = [to, from].map(|at| match self.find(at) {
                    Some(_) => self.on_device(at, bytes),
                    None => on_host(at),
                });
                // SAFETY: each side is the device's, or ordinary memory that the caller keeps valid.
                unsafe { to.copy_from(from, bytes) };
            }
            Work::Map { at, bytes, flags } => {
                let earlier = self.mappings.insert(at, (bytes, flags));
                self.forbid(earlier.is_some(), "memory was mapped twice");
                if flags != CL_MAP_WRITE_INVALIDATE_REGION && self.find(at).is_some() {
                    // SAFETY: the range lies in both copies of a live allocation.
                    unsafe { on_host(at).copy_from(self.on_device(at, bytes), bytes) };
                }
                self.forbid(self.find(at).is_none(), "freed memory was mapped");
            }
            Work::Unmap(at) => match self.mappings.remove(&at) {
                None => self.forbid(true, "memory was unmapped that was not mapped"),
                Some((_, CL_MAP_READ)) => {}
                // SAFETY: as for the map, since a free ends its allocation's mappings.
                Some((bytes, _)) => unsafe {
                    self.on_device(at, bytes).copy_from(on_host(at), bytes)
                },
            },
        }
        command.callbacks
    }

    pub(super) fn forbid(&mut self, has_happened: bool, rule: &'static str) {
        self.violations.extend(has_happened.then_some(rule));
    }

    fn find(&self, address: usize) -> Option<usize> {
        let (&start, allocation) = self.allocations.range(..=address).next_back()?;
        (address - start < allocation.device.len()).then_some(start)
    }

    /// The device's copy of `bytes` at `address`, or scratch memory if that has been freed.
    fn on_device(&mut self, address: usize, bytes: usize) -> *mut u8 {
        let start = self.find(address);
        match start.and_then(|start| Some((start, self.allocations.get_mut(&start)?))) {
            Some((start, allocation)) => allocation.device[address - start..][..bytes].as_mut_ptr(),
            None => {
                self.forbid(true, "a command used freed memory");
                vec![0; bytes].leak().as_mut_ptr()
            }
        }
    }
}

fn on_host(address: usize) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address)
}
