//! Tests of the test helpers and of the test driver.

mod helpers;
