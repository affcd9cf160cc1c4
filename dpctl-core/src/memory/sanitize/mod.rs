//! The sanitizer's checks of memory.
//!
//! Each allocation lies between two *guards*, which hold its own *pattern*. The [`inspector`] compares
//! them with it on the device, before and after each [`launch`]. A [`freed`] allocation is filled with
//! its pattern, and kept from reuse for a while. The host's bytes of shared memory are under [`watch`]
//! from the end of a command until the program waits. The [`ledger`] lists what is allocated.

mod freed;
mod inspector;
mod launch;
mod ledger;
mod usage;
mod watch;

use std::ops::Range;
use std::sync::Arc;

use self::freed::FreedBlocks;
use self::inspector::Inspector;
use self::ledger::Record;
pub(crate) use self::usage::{Reach, Usage};
pub(super) use self::watch::{host_may_use, host_may_use_all};
use super::pool::Lookup;
use super::{Block, HostAccess, MEMORIES, Memory, Owner};
use crate::arg::UsmKind;
use crate::backend::Backend;
use crate::error::Result;
use crate::sanitize::{Bounds, Settings};
use crate::schedule::exit;
use crate::sync::Mutex;
use crate::{cl, os, threads};

/// The size of each guard. It is a multiple of every driver's alignment for sub-buffers.
const GUARD_BYTES: usize = 4096;
/// What new memory holds: NaN in every floating-point type, and -1 in every integer type.
const FRESH: Pattern = Pattern([0xFF; 4]);

/// One context's part of the sanitizer.
pub(super) struct Sanitizer {
    bounds: &'static Bounds,
    /// By device. Each is made when it is first needed.
    inspectors: Mutex<Vec<Option<Arc<Inspector>>>>,
    freed: Mutex<FreedBlocks>,
}

impl Sanitizer {
    /// `None` if the sanitizer is off.
    pub(super) fn new(backend: &Backend) -> Result<Option<Box<Self>>> {
        Ok(Settings::get()?.map(|settings| {
            exit::after_drain(check_at_exit);
            os::after_exit_handlers(ledger::report_leaks);
            Box::new(Self {
                bounds: &settings.bounds,
                inspectors: Mutex::new(vec![None; backend.devices.len()]),
                freed: Mutex::default(),
            })
        }))
    }

    /// Makes the last checks of a context that is being dropped.
    pub(super) fn end(&self) {
        if !exit::has_begun() {
            self.freed.lock().check_all();
        }
    }

    fn guard_bytes(&self) -> usize {
        match self.bounds {
            Bounds::Guards => GUARD_BYTES,
            Bounds::Oclgrind(_) => 0,
        }
    }

    fn inspector(&self, memory: &Arc<Memory>, device: usize) -> Result<Arc<Inspector>> {
        let slot = &mut self.inspectors.lock()[device];
        match slot {
            Some(inspector) => Ok(Arc::clone(inspector)),
            None => Ok(Arc::clone(slot.insert(Inspector::new(memory, device)?))),
        }
    }
}

/// Four bytes that repeat through memory, starting at addresses that are multiples of four.
#[derive(Clone, Copy)]
struct Pattern([u8; 4]);

impl Pattern {
    /// A write is only seen if it changes a byte. So neighbouring allocations differ in every byte, in
    /// case one's guard is copied to the other's. And a guard reads as a modest number, which sums and
    /// products change, as they would not change a NaN.
    fn of_allocation(number: u64) -> Self {
        let byte = |step: u64| 0x82 + (number.wrapping_mul(step) % 113) as u8;
        let word = [byte(7), byte(29), byte(47), 0xBC + (number % 3) as u8];
        Self(u32::from_le_bytes(word).to_ne_bytes())
    }

    fn at(self, address: usize) -> u8 {
        self.0[address % 4]
    }

    /// Cuts `addresses` into pieces that one fill each can do, with the bytes to repeat.
    fn fills(&self, addresses: Range<usize>) -> Vec<(Range<usize>, &[u8])> {
        let (mut fills, mut start) = (Vec::new(), addresses.start);
        while start < addresses.end {
            let words = (addresses.end - start).min(inspector::MAX_BYTES) / 4;
            let (bytes, repeated) = match start % 4 {
                0 if words > 0 => (4 * words, &self.0[..]),
                phase => (1, &self.0[phase..=phase]),
            };
            fills.push((start..start + bytes, repeated));
            start += bytes;
        }
        fills
    }
}

impl Memory {
    /// Whether commands must go through [`Usage`].
    #[inline]
    pub(crate) fn is_sanitized(&self) -> bool {
        self.sanitizer.is_some()
    }

    /// Whether each allocation must be a region of its own, with nothing to spare.
    pub(super) fn forbids_pool(&self) -> bool {
        (self.sanitizer.as_ref()).is_some_and(|s| matches!(s.bounds, Bounds::Oclgrind(_)))
    }

    /// The live allocation that a kernel's argument points into, or just past.
    pub(crate) fn allocation_of_argument(&self, address: usize) -> Option<Block> {
        match self.heap.lock().pool.lookup(address) {
            Lookup::Inside(block) | Lookup::End(block) | Lookup::EndOfRegion(block) => Some(block),
            Lookup::Freed | Lookup::Unknown => None,
        }
    }

    /// Like [`Self::allocate`], with guards around memory that reads as NaN.
    #[cold]
    pub(super) fn allocate_guarded(
        self: &Arc<Self>,
        sanitizer: &Sanitizer,
        place: (UsmKind, usize),
        (bytes, alignment): (usize, usize),
        access: HostAccess,
        owner: impl FnOnce() -> Owner,
    ) -> Result<Block> {
        exit::arm();
        let guard = sanitizer.guard_bytes();
        let front = guard.next_multiple_of(alignment.max(1));
        let size = (bytes.saturating_add(front + guard), alignment);
        let whole = self.allocate_unguarded(place, size, access, owner)?;
        let block = self.heap.lock().pool.narrow(&whole, front, bytes);
        let record = Record::new(self.scheduler(), block, guard);
        let [before, after] = record.guards().map(|guard| (guard, record.pattern));
        if let Err(error) = self.paint(sanitizer, &block, &[before, (record.bytes(), FRESH), after])
        {
            self.free(block.start)?;
            return Err(error);
        }
        ledger::add(record);
        Ok(block)
    }

    /// Fills ranges of a block that no command is using, and whose other bytes do not matter. Where it
    /// has two copies, the host has it afterwards.
    fn paint(
        self: &Arc<Self>,
        sanitizer: &Sanitizer,
        block: &Block,
        ranges: &[(Range<usize>, Pattern)],
    ) -> Result<()> {
        let fills = ranges.iter();
        let fills = fills.flat_map(|(addresses, pattern)| pattern.fills(addresses.clone()));
        if block.kind == UsmKind::Device && !self.backend().memory_is_ordinary {
            return sanitizer.inspector(self, block.device)?.fill(block, fills);
        }
        if let Some(residency) = self.residency_of(block) {
            residency.take_to_overwrite(block.address)?;
        }
        for (addresses, repeated) in fills {
            // SAFETY: the host has the block, and each fill is whole repeats within it.
            unsafe {
                threads::fill(
                    cl::pointer(addresses.start).cast(),
                    repeated,
                    addresses.len(),
                )
            };
        }
        Ok(())
    }

    /// Whether the host can read its own bytes of `block` while the device has the block. OpenCL does not
    /// promise that there are any.
    fn keeps_host_bytes(&self, block: &Block) -> bool {
        block.kind != UsmKind::Device
            && (self.residency.is_none() || matches!(os::peek(block.start), Ok(Some(_))))
    }
}

/// The checks that would otherwise wait for a call that never comes.
fn check_at_exit() {
    _ = host_may_use_all();
    for memory in MEMORIES.all() {
        (memory.sanitizer.iter()).for_each(|sanitizer| sanitizer.freed.lock().check_all());
    }
}

/// Words for some bytes, by the offsets of the first and the last.
fn describe_bytes(first: isize, last: isize) -> String {
    match first == last {
        true => format!("byte {first}"),
        false => format!("bytes {first} to {last}"),
    }
}

/// Words for a number of bytes.
fn count_bytes(count: usize) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_patterns_differ_in_every_byte_and_change_under_arithmetic() {
        for number in 0..1000 {
            let [a, b] = [number, number + 1].map(|number| Pattern::of_allocation(number).0);
            assert!(a.iter().zip(b).all(|(a, b)| *a != b), "{number}");
            let (a, b) = (f32::from_ne_bytes(a), f32::from_ne_bytes(b));
            assert!(a + b * b != a && a * 0.999 != a, "{number}");
        }
    }

    #[test]
    fn fills_cover_a_range_once_and_keep_the_patterns_phase() {
        let pattern = Pattern([1, 2, 3, 4]);
        for (start, end) in (0..8).flat_map(|start| (start..20).map(move |end| (start, end))) {
            let fills = pattern.fills(start..end).into_iter();
            let bytes =
                fills.flat_map(|(range, repeated)| repeated.repeat(range.len() / repeated.len()));
            assert!(bytes.eq((start..end).map(|address| pattern.at(address))));
        }
    }
}
