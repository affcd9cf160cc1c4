//! Sets how the shared library is linked.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libDPCTLSyclInterface.so");
    // Our threads, exit handlers and driver callbacks outlive a `dlclose`, so the code must too.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
