//! What each kernel has been given, so that a launch can be checked against the USM that it uses.

use std::collections::BTreeMap;

use dpctl_test_opencl::*;
use parking_lot::Mutex;

use super::usm::{self, Allocation};
use crate::config::CONFIG;
use crate::fatal;
use crate::quirks::{Quirk, has_unset_user_events};

/// How much of the memory behind an argument is searched for stored pointers.
const SEARCHED_WORDS: usize = 8;

pub(super) enum Argument {
    Pointer(usize),
    Value(Vec<u8>),
}

#[derive(Default)]
struct Given {
    arguments: BTreeMap<cl_uint, Argument>,
    /// From `CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL`.
    listed: Vec<Allocation>,
}

static KERNELS: Mutex<BTreeMap<usize, Given>> = Mutex::new(BTreeMap::new());

/// A new kernel may have the address of a released one.
pub(super) fn forget(kernel: cl_kernel) {
    KERNELS.lock().remove(&(kernel as usize));
}

pub(super) fn set_argument(kernel: cl_kernel, index: cl_uint, argument: Argument) {
    let mut kernels = KERNELS.lock();
    let given = kernels.entry(kernel as usize).or_default();
    given.arguments.insert(index, argument);
}

pub(super) fn set_listed(kernel: cl_kernel, listed: Vec<Allocation>) {
    KERNELS.lock().entry(kernel as usize).or_default().listed = listed;
}

/// Ends the process if the kernel could not reach its memory from a live `queue`.
pub(super) unsafe fn check_launch(kernel: cl_kernel, queue: cl_command_queue) {
    let kernels = KERNELS.lock();
    let Some(Given { arguments, listed }) = kernels.get(&(kernel as usize)) else {
        return;
    };
    if listed.iter().any(|&one| usm::find(one.start) != Some(one)) {
        fatal(format_args!(
            "a kernel's list of USM names a freed allocation"
        ));
    }
    let pointers = arguments.values().filter_map(|argument| match argument {
        Argument::Pointer(address) => usm::find(*address),
        Argument::Value(_) => None,
    });
    let named = Vec::from_iter(pointers.chain(listed.iter().copied()));
    for allocation in &named {
        // SAFETY: the queue is alive.
        unsafe { usm::check_reach(queue, allocation.start as _) };
    }
    if CONFIG.has(Quirk::BlockedLaunchesIgnoreFlags) && has_unset_user_events() {
        let mut reached = arguments.values().flat_map(words).filter_map(usm::find);
        if let Some(missing) = reached.find(|allocation| !named.contains(allocation)) {
            fatal(format_args!(
                "a launch behind a user event reaches USM at {:#x}, which it does not list",
                missing.start
            ));
        }
    }
}

/// The words of a value, or the first few that a pointer to shared or host memory leads to.
fn words(argument: &Argument) -> Vec<usize> {
    const WORD: usize = size_of::<usize>();

    match argument {
        Argument::Value(bytes) => {
            let words = bytes.chunks_exact(WORD).filter_map(<[u8]>::first_chunk);
            Vec::from_iter(words.map(|word| usize::from_ne_bytes(*word)))
        }
        Argument::Pointer(address) => {
            let allocation = usm::find(*address).filter(|found| found.is_host_visible);
            let count = allocation.map_or(0, |found| (found.start + found.size - address) / WORD);
            // SAFETY: these words lie in a live allocation that the host can read.
            let read = |index| unsafe { (*address as *const usize).add(index).read_unaligned() };
            Vec::from_iter((0..count.min(SEARCHED_WORDS)).map(read))
        }
    }
}
