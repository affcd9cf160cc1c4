//! Kernel bundles: programs built from OpenCL C, SPIR-V or SYCL C++.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;

use dpctl_core::{Error, ErrorKind, KernelBundle, Specialization, SyclSource};

use crate::boundary::{Result, guard, guard_or, invalid};
use crate::error;
use crate::ffi::{OwnedText, Text, give, give_text, list, view};
use crate::sycl_build::{BuildLog, StringList};
use crate::types::*;

/// The value of one SPIR-V specialization constant.
#[repr(C)]
pub(crate) struct DPCTLSpecConstTy {
    /// The constant's `SpecId`.
    id: u32,
    /// The size of the value in bytes.
    size: usize,
    /// The value, which is read during the call.
    value: *const c_void,
}

/// The value of one SPIR-V specialization constant.
pub(crate) type DPCTLSpecConst = DPCTLSpecConstTy;

fn build_options(options: &Text) -> Cow<'_, str> {
    options.optional().map_or("".into(), CStr::to_string_lossy)
}

/// Builds OpenCL C for one `device` of `context`. `options` are the driver's build options, and
/// may be NULL. If the source does not compile, the last error holds the compiler's log.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_CreateFromOCLSource(
    context: DPCTLSyclContextRef,
    device: DPCTLSyclDeviceRef,
    source: Text,
    options: Text,
) -> DPCTLSyclKernelBundleRef {
    guard(|| {
        let source = source.get("source")?.to_bytes();
        give(KernelBundle::from_source(
            context.get()?,
            device.get()?,
            source,
            &build_options(&options),
        )?)
    })
}

/// Builds the `length` bytes of a SPIR-V `module` for one `device` of `context`, with
/// `constant_count` specialization constants. `options` may be NULL. See
/// `DPCTLDevice_CanCompileSPIRV`.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLKernelBundle_CreateFromSpirv(
    context: DPCTLSyclContextRef,
    device: DPCTLSyclDeviceRef,
    module: *const c_void,
    length: usize,
    options: Text,
    constant_count: usize,
    constants: *const DPCTLSpecConst,
) -> DPCTLSyclKernelBundleRef {
    guard(|| {
        let (context, device) = (context.get()?, device.get()?);
        // SAFETY: each array is as long as its count says.
        let (module, constants) = unsafe {
            (
                view(module.cast(), length, "SPIR-V module")?,
                list(constants, constant_count, "list of constants")?,
            )
        };
        let specializations = constants.iter().map(|constant| {
            // SAFETY: the value is as long as its size says.
            let value = unsafe { view(constant.value.cast(), constant.size, "constant's value") }?;
            Ok(Specialization {
                id: constant.id,
                value,
            })
        });
        let specializations = specializations.collect::<Result<Vec<_>>>()?;
        give(KernelBundle::from_spirv(
            context,
            device,
            module,
            &build_options(&options),
            &specializations,
        )?)
    })
}

/// A new kernel. If the bundle has none of that name, the last error lists those that it has.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_GetKernel(
    bundle: DPCTLSyclKernelBundleRef,
    name: Text,
) -> DPCTLSyclKernelRef {
    guard(|| {
        give(
            bundle
                .get()?
                .kernel(&name.get("kernel's name")?.to_string_lossy())?,
        )
    })
}

/// Whether the bundle has a kernel of exactly that name.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_HasKernel(bundle: DPCTLSyclKernelBundleRef, name: Text) -> bool {
    guard(|| {
        Ok(bundle
            .get()?
            .has_kernel(&name.get("kernel's name")?.to_string_lossy()))
    })
}

/// The number of kernels. Returns `SIZE_MAX` on failure.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_GetNumKernels(bundle: DPCTLSyclKernelBundleRef) -> usize {
    guard_or(usize::MAX, || Ok(bundle.get()?.kernel_names().len()))
}

/// The name of the kernel at `index`. The order is the driver's.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_GetKernelName(
    bundle: DPCTLSyclKernelBundleRef,
    index: usize,
) -> OwnedText {
    guard(|| {
        let mut names = bundle.get()?.kernel_names();
        let count = names.len();
        match names.nth(index) {
            Some(name) => give_text(name),
            None => invalid(format!("there is no kernel {index} among {count}")),
        }
    })
}

/// All that the compiler said during the build, even if the bundle came from the cache.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_GetBuildLog(bundle: DPCTLSyclKernelBundleRef) -> OwnedText {
    guard(|| give_text(bundle.get()?.build_log()))
}

/// The lines of the build log that are warnings. For a clean build this is empty, though the log
/// may not be.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_GetWarnings(bundle: DPCTLSyclKernelBundleRef) -> OwnedText {
    guard(|| give_text(&Vec::from_iter(bundle.get()?.warnings()).join("\n")))
}

/// Another handle to the same bundle.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_Copy(bundle: DPCTLSyclKernelBundleRef) -> DPCTLSyclKernelBundleRef {
    guard(|| bundle.copy())
}

/// Deletes the handle.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_Delete(bundle: DPCTLSyclKernelBundleRef) {
    guard(|| bundle.delete())
}

/// Whether two handles are to the same bundle.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_AreEq(
    a: DPCTLSyclKernelBundleRef,
    b: DPCTLSyclKernelBundleRef,
) -> bool {
    guard(|| a.equals(&b))
}

/// A hash that equal bundles share.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_Hash(bundle: DPCTLSyclKernelBundleRef) -> usize {
    guard(|| bundle.hash())
}

/// An empty list.
#[unsafe(no_mangle)]
extern "C" fn DPCTLBuildOptionList_Create() -> DPCTLBuildOptionListRef {
    guard(|| give(StringList::default()))
}

/// Deletes the list.
#[unsafe(no_mangle)]
extern "C" fn DPCTLBuildOptionList_Delete(list: DPCTLBuildOptionListRef) {
    guard(|| list.delete())
}

/// Appends a copy of `option`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLBuildOptionList_Append(list: DPCTLBuildOptionListRef, option: Text) {
    guard(|| list.get()?.append(&[option.get("option")?]))
}

/// An empty list.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelNameList_Create() -> DPCTLKernelNameListRef {
    guard(|| give(StringList::default()))
}

/// Deletes the list.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelNameList_Delete(list: DPCTLKernelNameListRef) {
    guard(|| list.delete())
}

/// Appends a copy of `name`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelNameList_Append(list: DPCTLKernelNameListRef, name: Text) {
    guard(|| list.get()?.append(&[name.get("name")?]))
}

/// An empty list.
#[unsafe(no_mangle)]
extern "C" fn DPCTLVirtualHeaderList_Create() -> DPCTLVirtualHeaderListRef {
    guard(|| give(StringList::default()))
}

/// Deletes the list.
#[unsafe(no_mangle)]
extern "C" fn DPCTLVirtualHeaderList_Delete(list: DPCTLVirtualHeaderListRef) {
    guard(|| list.delete())
}

/// Appends a copy of a header's `name` and `content`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLVirtualHeaderList_Append(
    list: DPCTLVirtualHeaderListRef,
    name: Text,
    content: Text,
) {
    guard(|| {
        list.get()?
            .append(&[name.get("name")?, content.get("content")?])
    })
}

/// An empty log.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBuildLog_Create() -> DPCTLKernelBuildLogRef {
    guard(|| give(BuildLog::default()))
}

/// Deletes the log.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBuildLog_Delete(log: DPCTLKernelBuildLogRef) {
    guard(|| log.delete())
}

/// The log's text, borrowed until the log is written again or deleted.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBuildLog_Get(log: DPCTLKernelBuildLogRef) -> *const c_char {
    guard_or(ptr::null(), || Ok(log.get()?.0.lock().as_ptr()))
}

/// Whether there is a DPC++ compiler: the one that `DPCTL_SYCL_COMPILER` names, or else `icpx` on the
/// PATH. This cannot fail.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_CreateFromSYCLSource_Available() -> bool {
    guard(|| Ok(KernelBundle::has_sycl_compiler()))
}

/// Builds the free-function kernels of SYCL C++ for one `device` of `context`. `names` are the
/// kernels to instantiate, such as `fill<int>`, and each of `options` is one argument for the
/// compiler. `log` gets the compiler's messages, or the reason for a failure. The last four arguments
/// may be NULL.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_CreateFromSYCLSource(
    context: DPCTLSyclContextRef,
    device: DPCTLSyclDeviceRef,
    source: Text,
    headers: DPCTLVirtualHeaderListRef,
    names: DPCTLKernelNameListRef,
    options: DPCTLBuildOptionListRef,
    log: DPCTLKernelBuildLogRef,
) -> DPCTLSyclKernelBundleRef {
    guard(|| {
        let (context, device) = (context.get()?, device.get()?);
        let mut source = SyclSource::new(source.get("source")?.to_bytes());
        for header in StringList::strings(headers.optional()).chunks_exact(2) {
            let (name, text) = (&header[0], &header[1]);
            source.add_header(&name.to_string_lossy(), text.to_bytes());
        }
        for name in StringList::strings(names.optional()) {
            source.register(&name.to_string_lossy());
        }
        for option in StringList::strings(options.optional()) {
            source.add_option(&option.to_string_lossy());
        }
        let built = KernelBundle::from_sycl_source(context, device, &source);
        if let Some(log) = log.optional() {
            *log.0.lock() = match &built {
                Ok(bundle) => {
                    CString::new(bundle.build_log().replace('\0', "")).unwrap_or_default()
                }
                Err(error) => error::c_string(error),
            };
        }
        give(built?)
    })
}

/// Like `DPCTLKernelBundle_GetKernel`, but only for a bundle from SYCL C++. `name` is that of an
/// `extern "C"` kernel, or one that was registered.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_GetSyclKernel(
    bundle: DPCTLSyclKernelBundleRef,
    name: Text,
) -> DPCTLSyclKernelRef {
    guard(|| {
        let (bundle, name) = (bundle.get()?, name.get("kernel's name")?);
        if !bundle.is_from_sycl() {
            let message = "the bundle is not from SYCL C++: use DPCTLKernelBundle_GetKernel";
            return Err(Error::new(ErrorKind::Unsupported, message).into());
        }
        give(bundle.kernel(&name.to_string_lossy())?)
    })
}

/// Whether the bundle is from SYCL C++, and has a kernel of exactly that name.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_HasSyclKernel(
    bundle: DPCTLSyclKernelBundleRef,
    name: Text,
) -> bool {
    guard(|| {
        let (bundle, name) = (bundle.get()?, name.get("kernel's name")?);
        Ok(bundle.is_from_sycl() && bundle.has_kernel(&name.to_string_lossy()))
    })
}
