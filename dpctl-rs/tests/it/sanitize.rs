//! `dpctl sanitize`, and the sanitizer under the Rust API.
