//! Keeps the library loaded: the real driver holds pointers to its callbacks.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
}
