//! Raw OpenCL, through the same library that the code under test loads.
//!
//! [`api`] has every entry point, and this module re-exports OpenCL's types and constants.
//!
//! ```no_run
//! use dpctl_test_utils::cl::{self, info};
//!
//! let (api, device) = (cl::api(), cl::default_device());
//! // SAFETY: the device is a root device, which is always alive.
//! let name = unsafe { info!(string, api.clGetDeviceInfo(device, cl::CL_DEVICE_NAME)) };
//! println!("{name:?}");
//! ```

use std::ffi::{CString, OsString};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, slice, thread};

pub use dpctl_test_opencl::query::{Plain, check};
pub use dpctl_test_opencl::*;

pub(crate) const LIBRARY_VARIABLE: &str = "DPCTL_OPENCL_LIBRARY";

pub(crate) fn library_name() -> OsString {
    let chosen = env::var_os(LIBRARY_VARIABLE).filter(|name| !name.is_empty());
    chosen.unwrap_or_else(|| Library::LOADER.into())
}

/// The library named by `DPCTL_OPENCL_LIBRARY`, else the ICD loader.
pub fn api() -> &'static Library {
    static API: OnceLock<Library> = OnceLock::new();
    API.get_or_init(|| {
        let name = library_name();
        // SAFETY: whoever runs the tests names an OpenCL library.
        unsafe { Library::open(&name) }
            .unwrap_or_else(|error| panic!("cannot open {name:?}; run `make test`: {error:?}"))
    })
}

/// All platforms, in the loader's order.
pub fn platforms() -> Vec<cl_platform_id> {
    // SAFETY: `handles` passes an array of the capacity that it states.
    let found = query::handles(|n, ids, count| unsafe { api().clGetPlatformIDs(n, ids, count) });
    found.unwrap_or_default()
}

/// All root devices of all platforms that answer, in the loader's order.
pub fn devices() -> Vec<cl_device_id> {
    platforms().into_iter().flat_map(devices_of).collect()
}

fn devices_of(platform: cl_platform_id) -> Vec<cl_device_id> {
    let api = api();
    // SAFETY: the loader listed the platform.
    let name = unsafe { info!(string, api.clGetPlatformInfo(platform, CL_PLATFORM_NAME)) };
    // PoCL lists no devices while another thread, which may be the code under test, starts them.
    let tries = if name.is_ok_and(|name| name.starts_with("Portable Computing")) {
        200
    } else {
        1
    };
    for _ in 0..tries {
        // SAFETY: the platform is as above, and the array as in `platforms`.
        match query::handles(|n, ids, count| unsafe {
            api.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, n, ids, count)
        }) {
            Err(CL_DEVICE_NOT_FOUND) => thread::sleep(Duration::from_millis(10)),
            found => return found.unwrap_or_default(),
        }
    }
    Vec::new()
}

/// The first device. Panics if there is none.
#[track_caller]
pub fn default_device() -> cl_device_id {
    *devices()
        .first()
        .expect("there is no OpenCL device; `make test` installs a driver")
}

/// Calls a `clCreate*` function with the `errcode_ret` it needs, and panics if it fails.
#[track_caller]
pub fn create(function: impl FnOnce(*mut cl_int) -> *mut c_void) -> *mut c_void {
    let mut status = CL_SUCCESS;
    let handle = function(&mut status);
    assert_eq!(status, CL_SUCCESS, "cannot create an OpenCL object");
    handle
}

/// A context and a queue as another library would make them. Drop releases one reference to each.
#[derive(Debug)]
pub struct Foreign {
    device: cl_device_id,
    context: cl_context,
    queue: cl_command_queue,
}

impl Foreign {
    /// An in-order queue on [`default_device`].
    #[allow(
        clippy::new_without_default,
        reason = "it calls the driver, and can panic"
    )]
    pub fn new() -> Self {
        // SAFETY: root devices are always alive.
        unsafe { Self::on(default_device(), 0) }
    }

    /// A queue with these properties, in a new context of this device.
    ///
    /// # Safety
    ///
    /// The device must outlive the result.
    pub unsafe fn on(device: cl_device_id, properties: cl_command_queue_properties) -> Self {
        // SAFETY: the device is alive, and the list of devices has the length given.
        unsafe {
            let context =
                create(|e| api().clCreateContext(null(), 1, &device, None, null_mut(), e));
            let queue = create(|e| api().clCreateCommandQueue(context, device, properties, e));
            Self {
                device,
                context,
                queue,
            }
        }
    }

    /// The device.
    pub fn device(&self) -> cl_device_id {
        self.device
    }

    /// The context, not retained.
    pub fn context(&self) -> cl_context {
        self.context
    }

    /// The queue, not retained.
    pub fn queue(&self) -> cl_command_queue {
        self.queue
    }

    /// Builds a program with `-cl-kernel-arg-info`, or panics with the log. The caller releases it.
    pub fn program(&self, source: &str) -> cl_program {
        let (api, device) = (api(), self.device);
        let source = CString::new(source).expect("the source holds a NUL");
        let options = c"-cl-kernel-arg-info".as_ptr();
        // SAFETY: the handles are alive and the strings end in NUL.
        unsafe {
            let sources = [source.as_ptr()];
            let program = create(|e| {
                api.clCreateProgramWithSource(self.context, 1, sources.as_ptr(), null(), e)
            });
            let status = api.clBuildProgram(program, 1, &device, options, None, null_mut());
            if status != CL_SUCCESS {
                let log = info!(
                    string,
                    api.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG)
                );
                panic!("the build failed with {status}: {log:?}");
            }
            program
        }
    }

    /// Builds a program and returns one of its kernels. The caller releases the kernel.
    pub fn kernel(&self, source: &str, name: &str) -> cl_kernel {
        let program = self.program(source);
        let name = CString::new(name).expect("the name holds a NUL");
        // SAFETY: the program is ours to release, and the kernel keeps it alive.
        unsafe {
            let kernel = create(|e| api().clCreateKernel(program, name.as_ptr(), e));
            assert_eq!(api().clReleaseProgram(program), CL_SUCCESS);
            kernel
        }
    }

    /// A new user event. The caller completes and releases it.
    pub fn user_event(&self) -> cl_event {
        // SAFETY: the context is alive.
        create(|e| unsafe { api().clCreateUserEvent(self.context, e) })
    }

    /// Enqueues a kernel over `items` work-items. The caller releases the event.
    ///
    /// # Safety
    ///
    /// The handles must be alive, and the kernel sound with the arguments that it has.
    pub unsafe fn launch(&self, kernel: cl_kernel, items: usize, after: &[cl_event]) -> cl_event {
        let (count, waits) = wait_list(after);
        let mut event = null_mut();
        let sizes = slice::from_ref(&items).as_ptr();
        // SAFETY: the caller vouches for the kernel and the events.
        let status = unsafe {
            api().clEnqueueNDRangeKernel(
                self.queue,
                kernel,
                1,
                null(),
                sizes,
                null(),
                count,
                waits,
                &mut event,
            )
        };
        assert_eq!(status, CL_SUCCESS, "cannot launch the kernel");
        event
    }

    /// Waits for everything in the queue.
    pub fn finish(&self) {
        // SAFETY: the queue is alive.
        assert_eq!(unsafe { api().clFinish(self.queue) }, CL_SUCCESS);
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        // SAFETY: these are the references that `on` created.
        unsafe {
            api().clReleaseCommandQueue(self.queue);
            api().clReleaseContext(self.context);
        }
    }
}

/// The count and pointer of a wait list. OpenCL wants null for an empty one.
pub fn wait_list(events: &[cl_event]) -> (cl_uint, *const cl_event) {
    let pointer = if events.is_empty() {
        null()
    } else {
        events.as_ptr()
    };
    (events.len() as cl_uint, pointer)
}
