//! An OpenCL driver for the model checker, which must control every thread, the device's too.
//!
//! It has one platform for each way in which we drive a queue, each with a GPU whose SVM is
//! coarse-grained. Every program has one kernel, `increment`. Handles are small numbers.

mod machine;

use std::ffi::{c_char, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::LazyLock;

use opencl_sys::*;
use parking_lot::{Mutex, MutexGuard};
use shuttle::rand::{Rng, thread_rng};

pub(crate) use self::machine::Machine;
use self::machine::{Callback, Kind, Work};
use super::api::Api;
use crate::sync;

/// Bursts and pinned buffers; emulated barriers and one waiter at a time; and native barriers.
const PLATFORMS: [&str; 3] = ["NVIDIA CUDA", "Intel(R) OpenCL", "Unknown"];
/// The handle of the first platform and of its device, above any that the machine gives out.
const FIRST_PLATFORM: usize = 1 << 40;

type Handle = *mut c_void;

/// The machine, after other threads have had a chance to run. It must be let go before they next do.
pub(crate) fn machine() -> MutexGuard<'static, Machine> {
    static MACHINE: LazyLock<Mutex<Machine>> = LazyLock::new(Mutex::default);
    sync::switch();
    MACHINE.lock()
}

/// Runs one of the commands that are ready, if there is one.
pub(crate) fn run_one_command() {
    let mut machine = machine();
    let ready = machine.ready();
    if ready.is_empty() {
        drop(machine);
        return sync::sleep(Default::default());
    }
    let callbacks = machine.run(ready[thread_rng().gen_range(0..ready.len())]);
    drop(machine);
    call_back(callbacks);
}

fn call_back(callbacks: Vec<Callback>) {
    for (callback, token) in callbacks {
        // SAFETY: the caller asked for this call, and uses neither the event nor the status.
        unsafe { callback(null_mut(), CL_COMPLETE, without_provenance_mut(token)) };
    }
}

/// Defines the entry points. Each may assume that its arguments are as the specification demands.
macro_rules! entry_points {
    ($(fn $name:ident($($parameter:tt: $type:ty),*) $(-> $result:ty)? $body:block)+) => {
        pub(super) fn api() -> &'static Api {
            $(#[allow(non_snake_case, unsafe_op_in_unsafe_fn)]
            unsafe extern "C" fn $name($($parameter: $type),*) $(-> $result)? $body)+

            static API: LazyLock<Api> = LazyLock::new(|| Api {
                clRetainDevice: Some(ignore),
                clReleaseDevice: Some(ignore),
                clFlush: Some(ignore),
                clRetainEvent: Some(retain),
                clReleaseContext: Some(release),
                clReleaseCommandQueue: Some(release),
                clReleaseProgram: Some(release),
                clReleaseKernel: Some(release),
                clReleaseEvent: Some(release),
                clReleaseMemObject: Some(release),
                $($name: Some($name),)+
                ..Api::default()
            });
            &API
        }
    };
}

entry_points! {
    fn clGetPlatformIDs(room: u32, ids: *mut Handle, count: *mut u32) -> i32 {
        list(&[0, 1, 2].map(|index| FIRST_PLATFORM + index), room, ids, count)
    }

    fn clGetDeviceIDs(platform: Handle, _: u64, room: u32, ids: *mut Handle, count: *mut u32) -> i32 {
        list(&[platform.addr()], room, ids, count)
    }

    fn clGetPlatformInfo(platform: Handle, name: u32, _: usize, to: Handle, size: *mut usize) -> i32 {
        match name {
            CL_PLATFORM_NAME => answer(PLATFORMS[platform.addr() - FIRST_PLATFORM].as_bytes(), to, size),
            _ => answer(b"OpenCL 2.0", to, size),
        }
    }

    fn clGetDeviceInfo(_: Handle, name: u32, _: usize, to: Handle, size: *mut usize) -> i32 {
        match name {
            CL_DEVICE_NAME | CL_DEVICE_VENDOR | CL_DEVICE_VERSION | CL_DRIVER_VERSION
            | CL_DEVICE_EXTENSIONS => answer(b"OpenCL 2.0", to, size),
            CL_DEVICE_TYPE => answer(&[CL_DEVICE_TYPE_GPU], to, size),
            CL_DEVICE_SVM_CAPABILITIES => answer(&[CL_DEVICE_SVM_COARSE_GRAIN_BUFFER], to, size),
            CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => {
                answer(&[CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE], to, size)
            }
            CL_DEVICE_GLOBAL_MEM_SIZE | CL_DEVICE_MAX_MEM_ALLOC_SIZE => answer(&[1u64 << 14], to, size),
            CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_ADDRESS_BITS => answer(&[64u32], to, size),
            _ => CL_INVALID_VALUE,
        }
    }

    fn clCreateContext(
        _: *const isize, _: u32, devices: *const Handle,
        _: Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, Handle)>, _: Handle, _: *mut i32
    ) -> Handle {
        machine().reads_beside_kernels = (*devices).addr() == FIRST_PLATFORM;
        machine().has_fragile_waits = (*devices).addr() == FIRST_PLATFORM + 1;
        new_handle()
    }

    fn clCreateCommandQueue(_: Handle, _: Handle, properties: u64, _: *mut i32) -> Handle {
        let queue = new_handle();
        machine().queues.entry(queue.addr()).or_default().is_in_order = properties == 0;
        queue
    }

    fn clCreateProgramWithSource(_: Handle, _: u32, _: *mut *const c_char, _: *const usize, _: *mut i32) -> Handle {
        new_handle()
    }

    fn clBuildProgram(
        _: Handle, _: u32, _: *const Handle, _: *const c_char,
        _: Option<unsafe extern "C" fn(Handle, Handle)>, _: Handle
    ) -> i32 {
        CL_SUCCESS
    }

    fn clGetProgramBuildInfo(_: Handle, _: Handle, _: u32, _: usize, to: Handle, size: *mut usize) -> i32 {
        answer(b"", to, size)
    }

    fn clGetProgramInfo(_: Handle, _: u32, _: usize, to: Handle, size: *mut usize) -> i32 {
        answer(&[1usize], to, size)
    }

    fn clCreateKernel(_: Handle, _: *const c_char, _: *mut i32) -> Handle {
        new_handle()
    }

    fn clCreateKernelsInProgram(_: Handle, _: u32, kernels: *mut Handle, count: *mut u32) -> i32 {
        match kernels.is_null() {
            true => *count = 1,
            false => *kernels = new_handle(),
        }
        CL_SUCCESS
    }

    fn clGetKernelInfo(_: Handle, name: u32, _: usize, to: Handle, size: *mut usize) -> i32 {
        match name {
            CL_KERNEL_FUNCTION_NAME => answer(b"increment", to, size),
            _ => answer(&[1u32], to, size),
        }
    }

    fn clGetKernelArgInfo(_: Handle, _: u32, _: u32, _: usize, _: Handle, _: *mut usize) -> i32 {
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE
    }

    fn clGetKernelWorkGroupInfo(_: Handle, _: Handle, _: u32, _: usize, _: Handle, _: *mut usize) -> i32 {
        CL_SUCCESS
    }

    fn clSetKernelArgSVMPointer(kernel: Handle, _: u32, pointer: *const c_void) -> i32 {
        machine().arguments.insert(kernel.addr(), pointer.addr());
        CL_SUCCESS
    }

    fn clSVMAlloc(_: Handle, _: u64, bytes: usize, _: u32) -> Handle {
        super::pointer(machine().allocate(bytes))
    }

    fn clSVMFree(_: Handle, pointer: Handle) {
        machine().free(pointer.addr());
    }

    fn clCreateBuffer(_: Handle, _: u64, bytes: usize, _: Handle, _: *mut i32) -> Handle {
        let buffer = new_handle();
        machine().buffers.insert(buffer.addr(), vec![0; bytes]);
        buffer
    }

    fn clEnqueueMapBuffer(
        queue: Handle, buffer: Handle, _: u32, _: u64, _: usize, _: usize,
        n: u32, wait: *const Handle, event: *mut Handle, _: *mut i32
    ) -> Handle {
        enqueue(queue, Kind::Plain, Work::Nothing, n, wait, event);
        machine().buffers.entry(buffer.addr()).or_default().as_mut_ptr().cast()
    }

    fn clEnqueueUnmapMemObject(
        queue: Handle, _: Handle, _: Handle, n: u32, wait: *const Handle, event: *mut Handle
    ) -> i32 {
        enqueue(queue, Kind::Plain, Work::Nothing, n, wait, event)
    }

    fn clEnqueueNDRangeKernel(
        queue: Handle, kernel: Handle, _: u32, _: *const usize, _: *const usize, _: *const usize,
        n: u32, wait: *const Handle, event: *mut Handle
    ) -> i32 {
        let work = Work::Increment(machine().arguments[&kernel.addr()]);
        enqueue(queue, Kind::Plain, work, n, wait, event)
    }

    fn clEnqueueSVMMemcpy(
        queue: Handle, _: u32, to: Handle, from: *const c_void, bytes: usize,
        n: u32, wait: *const Handle, event: *mut Handle
    ) -> i32 {
        let (to, from) = (to.expose_provenance(), from.expose_provenance());
        enqueue(queue, Kind::Plain, Work::Copy { to, from, bytes }, n, wait, event)
    }

    fn clEnqueueSVMMap(
        queue: Handle, _: u32, flags: u64, at: Handle, bytes: usize,
        n: u32, wait: *const Handle, event: *mut Handle
    ) -> i32 {
        enqueue(queue, Kind::Plain, Work::Map { at: at.addr(), bytes, flags }, n, wait, event)
    }

    fn clEnqueueSVMUnmap(queue: Handle, at: Handle, n: u32, wait: *const Handle, event: *mut Handle) -> i32 {
        enqueue(queue, Kind::Plain, Work::Unmap(at.addr()), n, wait, event)
    }

    fn clEnqueueMarkerWithWaitList(queue: Handle, n: u32, wait: *const Handle, event: *mut Handle) -> i32 {
        enqueue(queue, Kind::Marker, Work::Nothing, n, wait, event)
    }

    fn clEnqueueBarrierWithWaitList(queue: Handle, n: u32, wait: *const Handle, event: *mut Handle) -> i32 {
        enqueue(queue, Kind::Barrier, Work::Nothing, n, wait, event)
    }

    fn clCreateUserEvent(_: Handle, _: *mut i32) -> Handle {
        let event = new_handle();
        machine().add_pending(event.addr(), Vec::new(), Work::User);
        event
    }

    fn clSetUserEventStatus(event: Handle, _: i32) -> i32 {
        let callbacks = machine().run(event.addr());
        call_back(callbacks);
        CL_SUCCESS
    }

    fn clSetEventCallback(
        event: Handle, _: i32, callback: Option<unsafe extern "C" fn(Handle, i32, Handle)>, token: Handle
    ) -> i32 {
        let mut callbacks = Vec::from_iter(callback.map(|callback| (callback, token.addr())));
        if let Some(command) = machine().pending.get_mut(&event.addr()) {
            command.callbacks.append(&mut callbacks);
        }
        call_back(callbacks);
        CL_SUCCESS
    }

    fn clGetEventInfo(event: Handle, _: u32, _: usize, to: Handle, size: *mut usize) -> i32 {
        let machine = machine();
        match (machine.is_lost, machine.queries_fail) {
            (true, _) => CL_DEVICE_NOT_AVAILABLE,
            (_, true) => CL_OUT_OF_RESOURCES,
            _ if machine.pending.contains_key(&event.addr()) => answer(&[CL_SUBMITTED], to, size),
            _ => answer(&[CL_COMPLETE], to, size),
        }
    }

    fn clWaitForEvents(_: u32, event: *const Handle) -> i32 {
        wait_for(&[(*event).addr()])
    }

    fn clFinish(queue: Handle) -> i32 {
        let commands = machine().queues[&queue.addr()].commands.clone();
        wait_for(&commands)
    }
}

extern "C" fn ignore(_: Handle) -> i32 {
    CL_SUCCESS
}

extern "C" fn retain(handle: Handle) -> i32 {
    *machine().references.entry(handle.addr()).or_default() += 1;
    CL_SUCCESS
}

extern "C" fn release(handle: Handle) -> i32 {
    *machine().references.entry(handle.addr()).or_default() -= 1;
    CL_SUCCESS
}

fn new_handle() -> Handle {
    without_provenance_mut(machine().new_handle())
}

fn wait_for(commands: &[usize]) -> i32 {
    let has_ended = |m: &Machine| m.is_lost || !commands.iter().any(|c| m.pending.contains_key(c));
    let mut state = machine();
    if !has_ended(&state) {
        let is_deadlock = state.has_fragile_waits && state.waiters > 0;
        state.forbid(is_deadlock, "two threads waited in the driver at once");
        state.waiters += 1;
        while !has_ended(&state) {
            drop(state);
            sync::sleep(Default::default());
            state = machine();
        }
        state.waiters -= 1;
    }
    if state.is_lost {
        CL_DEVICE_NOT_AVAILABLE
    } else {
        CL_SUCCESS
    }
}

/// # Safety
///
/// The last three are the parameters of a `clEnqueue*` function.
unsafe fn enqueue(
    queue: Handle,
    kind: Kind,
    work: Work,
    count: u32,
    wait_list: *const Handle,
    event: *mut Handle,
) -> i32 {
    // SAFETY: the list has `count` handles.
    let list = (0..count as usize).map(|index| unsafe { *wait_list.add(index) }.addr());
    let mut machine = machine();
    let command = machine.enqueue(queue.addr(), kind, list.collect(), work);
    // SAFETY: `event` is null or writable.
    match unsafe { event.as_mut() } {
        Some(event) => *event = without_provenance_mut(command),
        None => _ = machine.references.remove(&command),
    }
    CL_SUCCESS
}

/// # Safety
///
/// `to` is null or has room for `value`, and `size` is null or writable.
unsafe fn answer<T: Copy>(value: &[T], to: Handle, size: *mut usize) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        if !to.is_null() {
            to.copy_from(value.as_ptr().cast(), size_of_val(value));
        }
        if let Some(size) = size.as_mut() {
            *size = size_of_val(value);
        }
    }
    CL_SUCCESS
}

/// # Safety
///
/// `ids` has room for all of `handles` unless `room` is zero, and `count` is null or writable.
unsafe fn list(handles: &[usize], room: u32, ids: *mut Handle, count: *mut u32) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(count) = count.as_mut() {
            *count = handles.len() as u32;
        }
        answer(&handles[..room as usize], ids.cast(), null_mut())
    }
}
