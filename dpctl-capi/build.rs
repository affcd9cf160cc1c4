//! Sets how the shared library is linked.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Our threads, exit handlers and driver callbacks outlive a `dlclose`, so the code must too. macOS
    // never unloads a library that has thread-locals, and on Windows the DLL pins itself.
    let options: &[&str] = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => &["-soname,libDPCTLSyclInterface.so", "-z,nodelete"],
        Ok("macos") => &["-install_name,@rpath/libDPCTLSyclInterface.dylib"],
        _ => &[],
    };
    for option in options {
        println!("cargo::rustc-cdylib-link-arg=-Wl,{option}");
    }
}
