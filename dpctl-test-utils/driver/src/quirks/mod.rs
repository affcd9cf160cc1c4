//! The ways of drivers that the tests cannot run, as their source code shows them.

mod descriptors;
mod unsent;

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicIsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use dpctl_test_opencl::*;

use crate::config::CONFIG;
use crate::discrete::allocation_at;
use crate::fatal;
use crate::layer::{Below, Layer};
use crate::reply::{Reply, array};
use crate::strict::{is_usm, place_of};

/// `dpctl_test_utils::Quirk` says what each does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quirk {
    InvalidatingMapsUploadNothing,
    PartialWritesDropTheRest,
    HostCopiesOvertake,
    UploadsReadEarly,
    NamesOfFirstDevice,
    BuffersDoNotAliasUsm,
    BlockedLaunchesIgnoreFlags,
    FillsNeedSvm,
    NarrowRanges,
    FlushesDrain,
    SubGroupsByExtension,
    ConstantsAreVariables,
    EmbeddedProfile,
    NarrowAddresses,
}

impl Quirk {
    pub(crate) fn named(word: &str) -> Option<Self> {
        Some(match word {
            "invalidating-maps-upload-nothing" => Self::InvalidatingMapsUploadNothing,
            "partial-writes-drop-the-rest" => Self::PartialWritesDropTheRest,
            "host-copies-overtake" => Self::HostCopiesOvertake,
            "uploads-read-early" => Self::UploadsReadEarly,
            "names-of-first-device" => Self::NamesOfFirstDevice,
            "buffers-do-not-alias-usm" => Self::BuffersDoNotAliasUsm,
            "blocked-launches-ignore-flags" => Self::BlockedLaunchesIgnoreFlags,
            "fills-need-svm" => Self::FillsNeedSvm,
            "narrow-ranges" => Self::NarrowRanges,
            "flushes-drain" => Self::FlushesDrain,
            "sub-groups-by-extension" => Self::SubGroupsByExtension,
            "constants-are-variables" => Self::ConstantsAreVariables,
            "embedded-profile" => Self::EmbeddedProfile,
            "narrow-addresses" => Self::NarrowAddresses,
            _ => return None,
        })
    }
}

/// How many of the caller's user events have no status yet.
static UNSET_USER_EVENTS: AtomicIsize = AtomicIsize::new(0);

/// Whether a queue may be blocked by a user event.
pub(crate) fn has_unset_user_events() -> bool {
    UNSET_USER_EVENTS.load(Ordering::SeqCst) > 0
}

fn is_ordinary(pointer: *const c_void) -> bool {
    allocation_at(pointer).is_none() && !is_usm(pointer)
}

/// What an upload reads in place of `source`. A snapshot is never freed, so only small ones are taken.
///
/// # Safety
///
/// `source` must have `size` readable bytes if it is ordinary memory.
unsafe fn as_read_early(source: *const c_void, size: usize) -> *const c_void {
    let is_early = CONFIG.has(Quirk::UploadsReadEarly)
        && size <= 4096
        && is_ordinary(source)
        && !has_unset_user_events();
    if !is_early {
        return source;
    }
    // SAFETY: the caller's promise.
    unsafe { array(source.cast::<u8>(), size) }
        .to_vec()
        .leak()
        .as_ptr()
        .cast()
}

/// How far the caller's SVM lies into the allocation below, which is aligned to 128 bytes.
fn misalignment() -> usize {
    if CONFIG.has(Quirk::EmbeddedProfile) {
        64
    } else {
        0
    }
}

pub(crate) struct Quirks(pub(crate) Below);

impl Layer for Quirks {
    fn below(&self) -> Below {
        self.0
    }

    unsafe fn clGetDeviceInfo(
        &self,
        device: cl_device_id,
        name: cl_device_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            descriptors::device(self.0, device, name, Reply::new(size, value, size_ret))
                .unwrap_or_else(|| self.0.clGetDeviceInfo(device, name, size, value, size_ret))
        }
    }

    unsafe fn clBuildProgram(
        &self,
        program: cl_program,
        count: cl_uint,
        devices: *const cl_device_id,
        options: *const c_char,
        notify: ObjectNotify,
        user_data: *mut c_void,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            descriptors::note_build(program, array(devices, count as usize));
            (self.0).clBuildProgram(program, count, devices, options, notify, user_data)
        }
    }

    unsafe fn clGetProgramInfo(
        &self,
        program: cl_program,
        name: cl_program_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            descriptors::program(program, name, Reply::new(size, value, size_ret))
                .unwrap_or_else(|| (self.0).clGetProgramInfo(program, name, size, value, size_ret))
        }
    }

    unsafe fn clGetProgramBuildInfo(
        &self,
        program: cl_program,
        device: cl_device_id,
        name: cl_program_build_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            if name == CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE
                && CONFIG.has(Quirk::ConstantsAreVariables)
            {
                // Every program has some read-only data.
                return Reply::new(size, value, size_ret).send(&[64usize]);
            }
            (self.0).clGetProgramBuildInfo(program, device, name, size, value, size_ret)
        }
    }

    unsafe fn clGetExtensionFunctionAddressForPlatform(
        &self,
        platform: cl_platform_id,
        name: *const c_char,
    ) -> *mut c_void {
        // SAFETY: the caller's arguments.
        unsafe {
            if CONFIG.has(Quirk::SubGroupsByExtension)
                && !name.is_null()
                && CStr::from_ptr(name) == c"clGetKernelSubGroupInfoKHR"
            {
                return descriptors::clGetKernelSubGroupInfoKHR as *mut c_void;
            }
            (self.0).clGetExtensionFunctionAddressForPlatform(platform, name)
        }
    }

    unsafe fn clCreateUserEvent(&self, context: cl_context, errcode_ret: *mut cl_int) -> cl_event {
        UNSET_USER_EVENTS.fetch_add(1, Ordering::SeqCst);
        // SAFETY: the caller's arguments.
        unsafe { self.0.clCreateUserEvent(context, errcode_ret) }
    }

    unsafe fn clSetUserEventStatus(&self, event: cl_event, status: cl_int) -> cl_int {
        UNSET_USER_EVENTS.fetch_sub(1, Ordering::SeqCst);
        // SAFETY: the caller's arguments.
        unsafe { self.0.clSetUserEventStatus(event, status) }
    }

    unsafe fn clFlush(&self, queue: cl_command_queue) -> cl_int {
        /// A queue may be waiting for one that is flushed next, so the wait has a limit.
        const MAX_WAIT: Duration = Duration::from_micros(500);

        let (below, start, mut end) = (self.0, Instant::now(), null_mut());
        // SAFETY: the caller's argument, and the marker is ours until we release it.
        unsafe {
            if CONFIG.has(Quirk::FlushesDrain)
                && below.clEnqueueMarkerWithWaitList(queue, 0, null(), &mut end) == CL_SUCCESS
            {
                let status = || {
                    info!(
                        value::<cl_int>,
                        below.clGetEventInfo(end, CL_EVENT_COMMAND_EXECUTION_STATUS)
                    )
                };
                while status().is_ok_and(|status| status > CL_COMPLETE)
                    && start.elapsed() < MAX_WAIT
                {
                    thread::yield_now();
                }
                below.clReleaseEvent(end);
            }
            below.clFlush(queue)
        }
    }

    unsafe fn clSVMAlloc(
        &self,
        context: cl_context,
        flags: cl_svm_mem_flags,
        size: usize,
        alignment: cl_uint,
    ) -> *mut c_void {
        let padded = size.saturating_add(misalignment());
        // SAFETY: the caller's arguments.
        match unsafe { self.0.clSVMAlloc(context, flags, padded, alignment) } {
            pointer if pointer.is_null() => pointer,
            pointer => pointer.wrapping_byte_add(misalignment()),
        }
    }

    unsafe fn clSVMFree(&self, context: cl_context, pointer: *mut c_void) {
        unsent::send(pointer);
        // SAFETY: this is the allocation that the caller's lies in.
        unsafe { (self.0).clSVMFree(context, pointer.wrapping_byte_sub(misalignment())) }
    }

    unsafe fn clEnqueueSVMMap(
        &self,
        queue: cl_command_queue,
        blocking: cl_bool,
        mut flags: cl_map_flags,
        pointer: *mut c_void,
        size: usize,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        if flags == CL_MAP_WRITE_INVALIDATE_REGION
            && CONFIG.has(Quirk::InvalidatingMapsUploadNothing)
        {
            flags = CL_MAP_READ;
        }
        if flags != CL_MAP_READ {
            unsent::note_host_write(pointer);
        }
        // SAFETY: the caller's arguments.
        unsafe {
            self.0.clEnqueueSVMMap(
                queue, blocking, flags, pointer, size, num_waits, waits, event_ret,
            )
        }
    }

    unsafe fn clEnqueueSVMMigrateMem(
        &self,
        queue: cl_command_queue,
        count: cl_uint,
        pointers: *const *const c_void,
        sizes: *const usize,
        flags: cl_mem_migration_flags,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            for &pointer in array(pointers, count as usize) {
                unsent::send(pointer);
            }
            self.0.clEnqueueSVMMigrateMem(
                queue, count, pointers, sizes, flags, num_waits, waits, event_ret,
            )
        }
    }

    unsafe fn clEnqueueSVMMemcpy(
        &self,
        queue: cl_command_queue,
        blocking: cl_bool,
        target: *mut c_void,
        source: *const c_void,
        size: usize,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        let overtakes = CONFIG.has(Quirk::HostCopiesOvertake)
            && num_waits == 0
            && is_ordinary(target) != is_ordinary(source)
            && has_unset_user_events();
        unsent::send(source);
        // SAFETY: the caller's arguments, and a queue that lives while it is used.
        unsafe {
            let source = as_read_early(source, size);
            unsent::drop_before_write(self.0, queue, target, (num_waits, waits));
            let Some((context, device)) = place_of(queue).ok().filter(|_| overtakes) else {
                return self.0.clEnqueueSVMMemcpy(
                    queue, blocking, target, source, size, num_waits, waits, event_ret,
                );
            };
            let idle = (self.0).clCreateCommandQueue(context, device, 0, null_mut());
            let status = (self.0).clEnqueueSVMMemcpy(
                idle,
                CL_TRUE,
                target,
                source,
                size,
                0,
                null(),
                null_mut(),
            );
            self.0.clReleaseCommandQueue(idle);
            match status {
                CL_SUCCESS => (self.0).clEnqueueMarkerWithWaitList(queue, 0, null(), event_ret),
                refusal => refusal,
            }
        }
    }

    unsafe fn clEnqueueWriteBuffer(
        &self,
        queue: cl_command_queue,
        buffer: cl_mem,
        blocking: cl_bool,
        offset: usize,
        size: usize,
        source: *const c_void,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        // SAFETY: the caller's arguments.
        unsafe {
            let source = as_read_early(source, size);
            self.0.clEnqueueWriteBuffer(
                queue, buffer, blocking, offset, size, source, num_waits, waits, event_ret,
            )
        }
    }

    unsafe fn clEnqueueSVMMemFill(
        &self,
        queue: cl_command_queue,
        target: *mut c_void,
        pattern: *const c_void,
        width: usize,
        size: usize,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        if CONFIG.has(Quirk::FillsNeedSvm) && is_ordinary(target) {
            fatal(format_args!("a fill of {target:p}, which is not SVM"));
        }
        // SAFETY: the caller's arguments.
        unsafe {
            unsent::drop_before_write(self.0, queue, target, (num_waits, waits));
            self.0.clEnqueueSVMMemFill(
                queue, target, pattern, width, size, num_waits, waits, event_ret,
            )
        }
    }

    unsafe fn clEnqueueNDRangeKernel(
        &self,
        queue: cl_command_queue,
        kernel: cl_kernel,
        dims: cl_uint,
        offset: *const usize,
        global: *const usize,
        local: *const usize,
        num_waits: cl_uint,
        waits: *const cl_event,
        event_ret: *mut cl_event,
    ) -> cl_int {
        let kept_bits = match CONFIG.has(Quirk::NarrowRanges) && local.is_null() {
            true => u32::MAX as usize,
            false => usize::MAX,
        };
        unsent::send_all();
        // SAFETY: the caller's arguments, with a range of as many dimensions.
        unsafe {
            let extents = array(global, dims as usize).iter();
            let cut = Vec::from_iter(extents.map(|extent| extent & kept_bits));
            let global = if cut.is_empty() { global } else { cut.as_ptr() };
            self.0.clEnqueueNDRangeKernel(
                queue, kernel, dims, offset, global, local, num_waits, waits, event_ret,
            )
        }
    }
}
