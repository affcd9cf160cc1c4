//! Where this code is installed.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, mem, ptr};

/// Where pip puts Intel's CPU driver in the environment that this code is installed in.
pub(crate) fn intel_cpu_library() -> Option<PathBuf> {
    // Only the folder is resolved, since an installer may link each file to a cache of its own.
    let folder = own_file()?.parent()?.canonicalize().ok()?;
    Some(prefix_of(&folder)?.join("lib/libintelocl.so"))
}

/// The root of the installation, if `folder` is its `bin`, its `lib`, or a Python package's.
/// A program that lies anywhere else must not load code from the folders above it.
fn prefix_of(folder: &Path) -> Option<&Path> {
    let name = |level| folder.ancestors().nth(level)?.file_name()?.to_str();
    let depth = match [name(3), name(1), name(0)] {
        [
            Some("lib" | "lib64"),
            Some("site-packages" | "dist-packages"),
            _,
        ] => 4,
        [_, _, Some("bin" | "lib" | "lib64")] => 1,
        _ => return None,
    };
    folder.ancestors().nth(depth)
}

/// The shared library or the program that this code is part of.
fn own_file() -> Option<PathBuf> {
    let own = object_at(own_file as *const c_void)?;
    // SAFETY: `getauxval` takes any number.
    let program_headers = unsafe { libc::getauxval(libc::AT_PHDR) };
    let program = object_at(ptr::without_provenance(program_headers as usize))?;
    // The program's name here is only what its parent chose to call it.
    if own.dli_fbase == program.dli_fbase {
        return env::current_exe().ok();
    }
    // SAFETY: the name is terminated, and lasts as long as this code is loaded.
    let name = unsafe { CStr::from_ptr(own.dli_fname) };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

/// The dynamic linker's record of the file that is mapped at `address`.
fn object_at(address: *const c_void) -> Option<libc::Dl_info> {
    // SAFETY: zeros are a valid `Dl_info`, and `dladdr` only compares the address.
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        (libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null()).then_some(info)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_usual_folders_belong_to_an_installation() {
        for (folder, prefix) in [
            ("/env/bin", Some("/env")),
            ("/env/lib", Some("/env")),
            ("/env/lib/python3.14t/site-packages/dpctl", Some("/env")),
            ("/env/lib64/python3.12/site-packages/dpctl", Some("/env")),
            ("/usr/lib/python3/dist-packages/dpctl", Some("/usr")),
            ("/tmp/build", None),
            ("/tmp/a/b/site-packages/dpctl", None),
            ("/", None),
        ] {
            assert_eq!(prefix_of(Path::new(folder)), prefix.map(Path::new));
        }
    }
}
