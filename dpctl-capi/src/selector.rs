//! Selectors, which score devices. The best score wins, and a tie goes to the earlier device.

use std::ffi::c_int;

use dpctl_core::Selector;

use crate::boundary::{guard, guard_or};
use crate::ffi::{Text, give};
use crate::types::*;

/// A selector that scores a GPU 1500, a CPU 1300, an accelerator 1075 and any other device 1000.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDefaultSelector_Create() -> DPCTLSyclDeviceSelectorRef {
    guard(|| give(Selector::default()))
}

/// A selector that scores a CPU 2000, and rules out any other device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLCPUSelector_Create() -> DPCTLSyclDeviceSelectorRef {
    guard(|| give(Selector::cpu()))
}

/// A selector that scores a GPU 2000, and rules out any other device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLGPUSelector_Create() -> DPCTLSyclDeviceSelectorRef {
    guard(|| give(Selector::gpu()))
}

/// A selector that scores an accelerator 2000, and rules out any other device.
#[unsafe(no_mangle)]
extern "C" fn DPCTLAcceleratorSelector_Create() -> DPCTLSyclDeviceSelectorRef {
    guard(|| give(Selector::accelerator()))
}

/// A selector that gives the default score to the devices that `filter` matches.
///
/// A filter is a comma-separated union of terms, not an order of preference. A term has up to
/// three colon-separated parts in any order: a backend (`opencl`), a type (`cpu`, `gpu` or
/// `accelerator`), and an index among the devices that match the rest, as in "opencl:gpu:0".
#[unsafe(no_mangle)]
extern "C" fn DPCTLFilterSelector_Create(filter: Text) -> DPCTLSyclDeviceSelectorRef {
    guard(|| give(filter.get("filter string")?.to_string_lossy().parse()?))
}

/// A selector that gives each process of an MPI job its own device, by its rank on this machine.
///
/// The ranks take the devices of one platform that tie for the best score of `among`, in order, and start
/// over if there are too few. NULL is the default selector. A process that no launcher has started is
/// rank 0.
#[unsafe(no_mangle)]
extern "C" fn DPCTLLocalRankSelector_Create(
    among: DPCTLSyclDeviceSelectorRef,
) -> DPCTLSyclDeviceSelectorRef {
    guard(|| {
        give(
            among
                .optional()
                .cloned()
                .unwrap_or_default()
                .for_local_rank()?,
        )
    })
}

/// Deletes the handle.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDeviceSelector_Delete(selector: DPCTLSyclDeviceSelectorRef) {
    guard(|| selector.delete())
}

/// The device's score, or -1 if the selector rules it out. Returns -1 on failure.
#[unsafe(no_mangle)]
extern "C" fn DPCTLDeviceSelector_Score(
    selector: DPCTLSyclDeviceSelectorRef,
    device: DPCTLSyclDeviceRef,
) -> c_int {
    guard_or(-1, || {
        Ok(selector
            .get()?
            .score(device.get()?)
            .map_or(-1, |score| score as c_int))
    })
}
