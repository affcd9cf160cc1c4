//! OpenCL C with a name, macros, include folders, and headers that are given as text.

use std::ffi::c_void;

use dpctl_core::{KernelBundle, Source};
use parking_lot::Mutex;

use crate::boundary::{Result, guard};
use crate::ffi::{Text, give, view};
use crate::sycl_build::KernelSource;
use crate::types::*;

fn change(source: &DPCTLKernelSourceRef, edit: impl FnOnce(&mut Source<'static>)) -> Result<bool> {
    edit(&mut source.get()?.0.lock());
    Ok(true)
}

/// Source for `DPCTLKernelBundle_CreateFromKernelSource`, from a copy of the `length` bytes of
/// `text`. They are OpenCL C in UTF-8 or UTF-16, with any line ends. The functions that add to a
/// source copy what they are given, and the build checks it.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLKernelSource_Create(
    text: *const c_void,
    length: usize,
) -> DPCTLKernelSourceRef {
    guard(|| {
        // SAFETY: the text is as long as `length` says.
        let text = unsafe { view::<u8>(text.cast(), length, "text") }?;
        give(KernelSource(Mutex::new(Source::new(text.to_vec()))))
    })
}

/// Deletes the source. Bundles that were built from it stay valid.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelSource_Delete(source: DPCTLKernelSourceRef) {
    guard(|| source.delete())
}

/// Sets the file name that the compiler's messages and `__FILE__` give.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelSource_SetName(source: DPCTLKernelSourceRef, name: Text) -> bool {
    guard(|| {
        let name = name.get("name")?.to_string_lossy();
        change(&source, |source| source.set_name(&name))
    })
}

/// Defines a macro. `name` may have parameters, as in `SQUARE(x)`, and `value` needs no quoting.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelSource_Define(
    source: DPCTLKernelSourceRef,
    name: Text,
    value: Text,
) -> bool {
    guard(|| {
        let name = name.get("macro's name")?.to_string_lossy();
        let value = value.get("macro's value")?.to_string_lossy();
        change(&source, |source| source.define(&name, &value))
    })
}

/// Adds a folder for `#include` to search, after the earlier ones. Its path needs no quoting.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelSource_AddIncludeDir(source: DPCTLKernelSourceRef, folder: Text) -> bool {
    guard(|| {
        let folder = folder.path("folder")?;
        change(&source, |source| source.add_include_dir(folder))
    })
}

/// Supplies the `length` bytes of `text` for `#include "name"`, in preference to any file. A build
/// that includes only such headers can be cached.
#[unsafe(no_mangle)]
unsafe extern "C" fn DPCTLKernelSource_AddHeader(
    source: DPCTLKernelSourceRef,
    name: Text,
    text: *const c_void,
    length: usize,
) -> bool {
    guard(|| {
        let name = name.get("header's name")?.to_string_lossy();
        // SAFETY: the text is as long as `length` says.
        let text = unsafe { view::<u8>(text.cast(), length, "header's text") }?;
        change(&source, |source| source.add_header(&name, text))
    })
}

/// Adds options for the driver's compiler, such as `-cl-fast-relaxed-math`.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelSource_AddOptions(source: DPCTLKernelSourceRef, options: Text) -> bool {
    guard(|| {
        let options = options.get("string of options")?.to_string_lossy();
        change(&source, |source| source.add_options(&options))
    })
}

/// Builds `source` for one `device` of `context`. If it does not compile, the last error holds the
/// compiler's log.
#[unsafe(no_mangle)]
extern "C" fn DPCTLKernelBundle_CreateFromKernelSource(
    context: DPCTLSyclContextRef,
    device: DPCTLSyclDeviceRef,
    source: DPCTLKernelSourceRef,
) -> DPCTLSyclKernelBundleRef {
    guard(|| {
        let (context, device) = (context.get()?, device.get()?);
        give(KernelBundle::compile(
            context,
            device,
            &source.get()?.0.lock(),
        )?)
    })
}
