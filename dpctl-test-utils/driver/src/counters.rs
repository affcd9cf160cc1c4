//! The process's counters.

use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use crate::function::Function;

macro_rules! counters {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy)]
        pub(crate) enum Counter {
            $($variant,)*
        }
        const NAMES: &[&str] = &[$($name,)*];
    };
}
counters! {
    Calls "calls",
    SubDevices "sub_devices",
    Contexts "contexts",
    Queues "queues",
    Buffers "buffers",
    Samplers "samplers",
    Programs "programs",
    Kernels "kernels",
    Events "events",
    Allocations "allocations",
    AllocatedBytes "allocated_bytes",
    BytesToDevice "bytes_to_device",
    BytesToHost "bytes_to_host",
    Mappings "mappings",
    Migrations "migrations",
}

static VALUES: [AtomicI64; NAMES.len()] = [const { AtomicI64::new(0) }; NAMES.len()];
static CALLS: [AtomicI64; Function::ALL.len()] = [const { AtomicI64::new(0) }; Function::ALL.len()];

impl Counter {
    pub(crate) fn add(self, change: i64) {
        VALUES[self as usize].fetch_add(change, SeqCst);
    }
}

pub(crate) fn count_call(function: Function) {
    Counter::Calls.add(1);
    CALLS[function as usize].fetch_add(1, SeqCst);
}

/// Reads a counter, or the number of calls of the function of that name.
pub(crate) fn read(name: &str) -> Option<i64> {
    let value = match NAMES.iter().position(|&known| known == name) {
        Some(index) => &VALUES[index],
        None => &CALLS[Function::named(name)? as usize],
    };
    Some(value.load(SeqCst))
}
