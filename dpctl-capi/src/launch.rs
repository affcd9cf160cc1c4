//! Kernel launches.

use std::ffi::c_void;

use dpctl_core::tracked::{self, Use};
use dpctl_core::{Arg, AxisOrder, Error, ErrorKind, Extents, NdRange, ScalarType};
use smallvec::SmallVec;

use crate::boundary::{Failure, Result, guard};
use crate::enums::DPCTLKernelArgType::{self, *};
use crate::event::dependencies;
use crate::ffi::{Unchecked, give, list, view};
use crate::kernel_args::{RawKernelArg, RawWorkGroupMemory};
use crate::tracked_memory::DPCTLTrackedRange;
use crate::types::*;

/// An argument for a `local` pointer parameter, given as an array of up to three dimensions.
#[repr(C)]
pub(crate) struct MDLocalAccessorTy {
    /// How many of the extents count: 1, 2 or 3.
    ndim: usize,
    /// The elements' type, one of the scalar ones.
    dpctl_type_id: Unchecked<DPCTLKernelArgType>,
    /// The first extent, in elements.
    dim0: usize,
    /// The second extent.
    dim1: usize,
    /// The third extent.
    dim2: usize,
}

/// An argument for a `local` pointer parameter, given as an array of up to three dimensions.
pub(crate) type MDLocalAccessor = MDLocalAccessorTy;

pub(crate) const SCALARS: [(DPCTLKernelArgType, ScalarType); 11] = [
    (DPCTL_INT8_T, ScalarType::I8),
    (DPCTL_UINT8_T, ScalarType::U8),
    (DPCTL_INT16_T, ScalarType::I16),
    (DPCTL_UINT16_T, ScalarType::U16),
    (DPCTL_INT32_T, ScalarType::I32),
    (DPCTL_UINT32_T, ScalarType::U32),
    (DPCTL_INT64_T, ScalarType::I64),
    (DPCTL_UINT64_T, ScalarType::U64),
    (DPCTL_FLOAT32_T, ScalarType::F32),
    (DPCTL_FLOAT64_T, ScalarType::F64),
    (DPCTL_FLOAT16_T, ScalarType::F16),
];

impl MDLocalAccessorTy {
    /// Drivers refuse 0 bytes of local memory, so an empty array takes one element.
    fn bytes(&self) -> Option<usize> {
        let extents = [self.dim0, self.dim1, self.dim2];
        let extents = extents
            .get(..self.ndim)
            .filter(|extents| !extents.is_empty())?;
        let elements = extents
            .iter()
            .fold(1usize, |product, &extent| product.saturating_mul(extent));
        Some(
            elements
                .max(1)
                .saturating_mul(self.dpctl_type_id.lookup(&SCALARS)?.size()),
        )
    }
}

/// Reads one entry of the argument array, or says what is wrong with it.
///
/// # Safety
///
/// `entry` is null or what `tag` says, and lives during `'a`.
#[inline]
unsafe fn argument<'a>(
    entry: *mut c_void,
    tag: Unchecked<DPCTLKernelArgType>,
) -> std::result::Result<Arg<'a>, &'static str> {
    if tag.is(DPCTL_VOID_PTR) {
        Ok(Arg::Pointer(entry))
    } else if tag.is(DPCTL_OPENCL_BUFFER) {
        Ok(Arg::Buffer(entry))
    } else if entry.is_null() {
        Err("is NULL")
    } else if let Some(scalar) = tag.lookup(&SCALARS) {
        // SAFETY: the entry points to such a scalar.
        Ok(Arg::Scalar(scalar, unsafe {
            std::slice::from_raw_parts(entry.cast(), scalar.size())
        }))
    } else if tag.is(DPCTL_LOCAL_ACCESSOR) {
        // SAFETY: the entry points to an accessor.
        let accessor = unsafe { entry.cast::<MDLocalAccessor>().read_unaligned() };
        accessor
            .bytes()
            .map(Arg::Local)
            .ok_or("is a local accessor, which needs 1 to 3 dimensions and a scalar type")
    } else if tag.is(DPCTL_WORK_GROUP_MEMORY) {
        // SAFETY: the entry is such a handle, which points to this.
        match unsafe { entry.cast::<RawWorkGroupMemory>().read_unaligned() }.nbytes {
            0 => Err("is work-group memory of 0 bytes"),
            bytes => Ok(Arg::Local(bytes)),
        }
    } else if tag.is(DPCTL_RAW_KERNEL_ARG) {
        // SAFETY: the entry is such a handle, which points to this.
        Ok(Arg::Raw(&unsafe { &*entry.cast::<RawKernelArg>() }.0))
    } else {
        Err("has a type that is not a DPCTLKernelArgType that can be passed")
    }
}

/// # Safety
///
/// `range` is null or, if `dims` is 1 to 3, points to that many extents.
#[inline]
unsafe fn extents(range: *const usize, dims: usize, what: &'static str) -> Result<Extents> {
    if dims > 3 {
        return Err(Error::new(
            ErrorKind::Range,
            format!("a range has 1 to 3 dimensions, not {dims}"),
        )
        .into());
    }
    // SAFETY: the caller's promise.
    Ok(Extents::new(
        unsafe { view(range, dims, what) }?,
        AxisOrder::FastestLast,
    )?)
}

/// The group size, unless it counts as absent.
///
/// # Safety
///
/// As for [`extents`].
#[inline]
unsafe fn group(range: *const usize, dims: usize) -> Result<Option<Extents>> {
    // SAFETY: the caller's promise.
    let group = unsafe { extents(range, dims, "local range") }?;
    Ok(Some(group).filter(|group| !matches!(group.as_opencl(), [0, ..] | [.., 0])))
}

/// # Safety
///
/// Each list is null or as long as it says, and the kernel is sound with these arguments.
#[inline]
unsafe fn launch(
    kernel: &DPCTLSyclKernelRef,
    queue: &DPCTLSyclQueueRef,
    (entries, tags, len): (
        *mut *mut c_void,
        *const Unchecked<DPCTLKernelArgType>,
        usize,
    ),
    range: &NdRange,
    (events, event_count): (*const DPCTLSyclEventRef, usize),
) -> Result<DPCTLSyclEventRef> {
    let (kernel, queue) = (kernel.get()?, queue.get()?);
    // SAFETY: the caller's promise.
    let (entries, tags, after) = unsafe {
        (
            list(entries, len, "array of arguments")?,
            list(tags, len, "array of argument types")?,
            dependencies(events, event_count)?,
        )
    };
    let (mut args, mut uses) = (
        SmallVec::<[Arg<'_>; 32]>::new(),
        SmallVec::<[Use<'_>; 16]>::new(),
    );
    for (index, (&entry, &tag)) in entries.iter().zip(tags).enumerate() {
        let refuse = |problem: &str| {
            let message = format!("argument {index} of kernel `{}` {problem}", kernel.name());
            Failure::from(Error::new(ErrorKind::KernelArgument, message))
        };
        if tag.is(DPCTL_TRACKED_MEMORY) && !entry.is_null() {
            // SAFETY: the entry points to such a range.
            let range = unsafe { &*entry.cast::<DPCTLTrackedRange>() };
            let (memory, bytes) = range.resolve().map_err(|failure| match failure {
                Failure::Null(_) => refuse("is a range whose memory is NULL"),
                Failure::Error(error) => refuse(&format!("is out of bounds: {error}")),
            })?;
            let used = Use::of_argument(memory, bytes, kernel, index);
            args.push(Arg::Pointer(used.as_ptr()));
            uses.push(used);
        } else {
            // SAFETY: the caller's promise.
            args.push(unsafe { argument(entry, tag) }.map_err(refuse)?);
        }
    }
    // SAFETY: the caller's promise.
    let launch = |after: &[&_]| unsafe { queue.launch(kernel, range, &args, after) };
    give(tracked::submit(queue, &after, &uses, launch)?)
}

/// Launches `kernel` with one work-item for each point of `range`.
///
/// `range` has `dims` entries, 1 to 3, in SYCL's order: the LAST is OpenCL's dimension 0. `args`
/// and `arg_types` have one entry for each of the kernel's parameters, and are read during the
/// call; `DPCTLKernelArgType` says what an entry holds. Arguments that do not fit the parameters
/// are refused, and the last error names the parameter. Several threads may launch one kernel.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_SubmitRange(
    kernel: DPCTLSyclKernelRef,
    queue: DPCTLSyclQueueRef,
    args: *mut *mut c_void,
    arg_types: *const Unchecked<DPCTLKernelArgType>,
    arg_count: usize,
    range: *const usize,
    dims: usize,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the caller vouches for the lists and for what the kernel does.
    guard(|| unsafe {
        let range = NdRange {
            global: extents(range, dims, "range")?,
            local: None,
            offset: None,
        };
        launch(
            &kernel,
            &queue,
            (args, arg_types, arg_count),
            &range,
            (events, event_count),
        )
    })
}

/// Like `DPCTLQueue_SubmitRange`, in work-groups of `local_range`, which must divide
/// `global_range`. A `local_range` whose first or last entry is 0 counts as absent.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_SubmitNDRange(
    kernel: DPCTLSyclKernelRef,
    queue: DPCTLSyclQueueRef,
    args: *mut *mut c_void,
    arg_types: *const Unchecked<DPCTLKernelArgType>,
    arg_count: usize,
    global_range: *const usize,
    local_range: *const usize,
    dims: usize,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the caller vouches for the lists and for what the kernel does.
    guard(|| unsafe {
        let range = NdRange {
            global: extents(global_range, dims, "global range")?,
            local: group(local_range, dims)?,
            offset: None,
        };
        launch(
            &kernel,
            &queue,
            (args, arg_types, arg_count),
            &range,
            (events, event_count),
        )
    })
}

/// Like `DPCTLQueue_SubmitNDRange`, where the global ids start at `offset`, which is in the same order
/// as the ranges. `local_range` and `offset` may each be NULL.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLQueue_SubmitNDRangeWithOffset(
    kernel: DPCTLSyclKernelRef,
    queue: DPCTLSyclQueueRef,
    args: *mut *mut c_void,
    arg_types: *const Unchecked<DPCTLKernelArgType>,
    arg_count: usize,
    global_range: *const usize,
    local_range: *const usize,
    offset: *const usize,
    dims: usize,
    events: *const DPCTLSyclEventRef,
    event_count: usize,
) -> DPCTLSyclEventRef {
    // SAFETY: the caller vouches for the lists and for what the kernel does.
    guard(|| unsafe {
        let range = NdRange {
            global: extents(global_range, dims, "global range")?,
            local: if local_range.is_null() {
                None
            } else {
                group(local_range, dims)?
            },
            offset: (!offset.is_null())
                .then(|| extents(offset, dims, "offset"))
                .transpose()?,
        };
        launch(
            &kernel,
            &queue,
            (args, arg_types, arg_count),
            &range,
            (events, event_count),
        )
    })
}
