//! The private parsers, for fuzz targets. Each says whether it accepts its input, and never panics.

use crate::cache::{self, CachedProgram};

/// Parses a filter string.
pub fn filter_string(bytes: &[u8]) -> bool {
    String::from_utf8_lossy(bytes)
        .parse::<crate::selector::Selector>()
        .is_ok()
}

/// Parses a value of `ONEAPI_DEVICE_SELECTOR`.
pub fn device_selector(bytes: &[u8]) -> bool {
    crate::device::visibility::Visibility::parse(&String::from_utf8_lossy(bytes)).is_ok()
}

/// Reads a cache file, and also a bare body, since no fuzzer gets past the file's checksum.
pub fn cache_file(bytes: &[u8]) -> bool {
    CachedProgram::decode(bytes, &blake3::hash(b"")).is_some()
        | CachedProgram::decode_body(bytes).is_some()
}

/// Decodes OpenCL C, and scans it for what would keep it out of the cache.
pub fn source(bytes: &[u8]) -> bool {
    crate::program::normalize(bytes).is_ok_and(|text| cache::is_pure(text.as_bytes(), ""))
}

/// Makes a property test try the same cases on every run.
#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
