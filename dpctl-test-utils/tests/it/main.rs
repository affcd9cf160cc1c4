//! Tests of the test helpers and of the test driver.

mod counters;
mod discrete;
mod faults;
mod helpers;
mod misreport;
mod rig;
mod strict;
