//! Test support for dpctl-rs.
