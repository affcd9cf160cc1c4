//! The object model of dpctl-rs.
