#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    dpctl_core::fuzz::device_selector(bytes);
});
