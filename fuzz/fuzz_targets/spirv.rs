#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| _ = dpctl_core::fuzz::spirv(bytes));
