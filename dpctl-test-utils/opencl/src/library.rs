//! An OpenCL library opened at run time.

use std::ffi::{CStr, OsStr};
use std::mem::{ManuallyDrop, transmute};
use std::ptr::null_mut;

use crate::*;

/// The address of an entry point, or null.
macro_rules! address {
    ($self:ident, loader, $name:ident, $($argument:ident),*) => {
        $self.symbols.$name as *mut c_void
    };
    ($self:ident, extension, $name:ident, $first:ident $(, $rest:ident)*) => {
        $self.clGetExtensionFunctionAddressForPlatform(
            platform_of!($self, $first, $first),
            concat!(stringify!($name), "\0").as_ptr().cast(),
        )
    };
}

macro_rules! platform_of {
    ($self:ident, context, $context:ident) => {
        $self.platform_of(Ok($context))
    };
    ($self:ident, queue, $queue:ident) => {
        $self.platform_of(info!(
            value,
            $self.clGetCommandQueueInfo($queue, CL_QUEUE_CONTEXT)
        ))
    };
    ($self:ident, kernel, $kernel:ident) => {
        $self.platform_of(info!(
            value,
            $self.clGetKernelInfo($kernel, CL_KERNEL_CONTEXT)
        ))
    };
}

macro_rules! define_library {
    ($($origin:ident $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        #[derive(Debug)]
        #[allow(non_snake_case, dead_code, reason = "extensions are looked up per platform")]
        struct Symbols {
            $($name: usize,)*
        }

        impl Symbols {
            fn of(library: &libloading::Library) -> Self {
                Self { $($name: symbol(library, stringify!($name)) as usize,)* }
            }
        }

        #[allow(non_snake_case, clippy::too_many_arguments, reason = "OpenCL's signatures")]
        impl Library {$(
            #[doc = concat!("Calls `", stringify!($name), "`, and panics if there is none.")]
            ///
            /// # Safety
            ///
            /// The arguments must be as the OpenCL specification requires.
            pub unsafe fn $name(&self, $($argument: $type),*) -> $result {
                type Function = unsafe extern "C" fn($($type),*) -> $result;
                // SAFETY: the function of this name has this signature, and the caller vouches
                // for the arguments.
                unsafe {
                    let address = address!(self, $origin, $name, $($argument),*);
                    assert!(!address.is_null(), "OpenCL has no {} here", stringify!($name));
                    transmute::<*mut c_void, Function>(address)($($argument),*)
                }
            }
        )*}
    };
}
for_all_functions!(define_library);

fn symbol(library: &libloading::Library, name: &str) -> *mut c_void {
    // SAFETY: the symbol is only read as an address.
    unsafe { library.get::<*mut c_void>(name.as_bytes()) }.map_or(null_mut(), |symbol| *symbol)
}

/// An ICD loader, or a library with the same exports. It is never unloaded.
///
/// Extension functions go to the platform of their first argument.
#[derive(Debug)]
pub struct Library {
    library: ManuallyDrop<libloading::Library>,
    symbols: Symbols,
}

impl Library {
    /// The file name of the system's ICD loader.
    pub const LOADER: &str = if cfg!(windows) {
        "OpenCL.dll"
    } else if cfg!(target_os = "macos") {
        "/System/Library/Frameworks/OpenCL.framework/OpenCL"
    } else {
        "libOpenCL.so.1"
    };

    /// Opens a library.
    ///
    /// # Safety
    ///
    /// Its `cl*` symbols must be OpenCL's functions, and its initialisers sound.
    pub unsafe fn open(path: &OsStr) -> Result<Self, libloading::Error> {
        // SAFETY: the caller vouches for the library.
        let library = ManuallyDrop::new(unsafe { libloading::Library::new(path) }?);
        Ok(Self {
            symbols: Symbols::of(&library),
            library,
        })
    }

    /// The address of any other export, or null.
    pub fn symbol(&self, name: &CStr) -> *mut c_void {
        symbol(&self.library, &name.to_string_lossy())
    }

    /// The platform of a context, or null.
    unsafe fn platform_of(&self, context: Result<cl_context, cl_int>) -> cl_platform_id {
        // SAFETY: the caller passes a live context, which keeps its devices alive.
        let platform = context.and_then(|context| unsafe {
            let devices = info!(list, self.clGetContextInfo(context, CL_CONTEXT_DEVICES))?;
            let device = *devices.first().ok_or(CL_INVALID_CONTEXT)?;
            info!(value, self.clGetDeviceInfo(device, CL_DEVICE_PLATFORM))
        });
        platform.unwrap_or(null_mut())
    }
}
