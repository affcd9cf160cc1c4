//! The two copies of each allocation, and the translation of addresses between them.

use std::collections::BTreeMap;
use std::ptr;

use dpctl_test_opencl::cl_context;
use parking_lot::RwLock;

use super::host_copy::{HostCopy, MIN_PAGED_BYTES, PAGE};
use crate::config::CONFIG;

const WORD: usize = size_of::<usize>();

/// Smaller allocations may be recycled heap, whose old pointers would be translated and whose zeros
/// would pass for initialisation. Larger ones are fresh pages, which are better left untouched.
const POISON_LIMIT: usize = 32 << 20;

pub(super) static MEMORY: RwLock<Memory> = RwLock::new(Memory {
    allocations: BTreeMap::new(),
    hosts: BTreeMap::new(),
    next_id: 0,
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    ToDevice,
    ToHost,
}

#[derive(Clone, Copy)]
pub(super) struct Allocation {
    /// Tells it from a later allocation at the same address.
    pub(super) id: u64,
    pub(super) context: usize,
    /// The address that the caller sees.
    pub(super) host: usize,
    /// The real driver's allocation. It is `host` where that driver has its own two copies.
    pub(super) device: usize,
    pub(super) size: usize,
    /// What the real driver gave, which `device` may lie a little way into.
    pub(super) real: usize,
    host_copy: Option<HostCopy>,
}

impl Allocation {
    /// Whether we keep the host copy, and so must move the bytes.
    pub(super) fn is_emulated(&self) -> bool {
        self.host != self.device
    }

    pub(super) fn device_address(&self, host: usize) -> usize {
        self.device + (host - self.host)
    }

    /// Where we can reach the byte at `host`, even if the caller has protected it.
    pub(super) fn unprotected(&self, host: usize) -> usize {
        (self.host_copy).map_or(host, |copy| copy.ours + (host - copy.theirs))
    }

    /// In strict mode, the caller can touch its copy only while some of it is mapped.
    pub(super) fn set_mapped(&self, is_mapped: bool) {
        if let Some(copy) = self.host_copy.filter(|_| CONFIG.strict) {
            copy.set_accessible(is_mapped);
        }
    }

    /// Whether `length` bytes fit from `host`, which lies in the allocation.
    pub(super) fn holds(&self, host: usize, length: usize) -> bool {
        length <= self.size - (host - self.host)
    }
}

pub(super) struct Memory {
    /// By host address.
    allocations: BTreeMap<usize, Allocation>,
    /// Host addresses by device address.
    hosts: BTreeMap<usize, usize>,
    next_id: u64,
}

/// How many bytes to ask the real driver for, in order to emulate an allocation of `size`.
pub(super) fn padded(size: usize) -> usize {
    size.saturating_add(if size >= MIN_PAGED_BYTES { PAGE } else { 0 })
}

/// Records a real allocation, gives it a host copy if `emulate`, and returns the caller's address.
///
/// To emulate, `real` must be [`padded`] bytes that the host can write.
pub(super) unsafe fn add(
    context: cl_context,
    real: usize,
    size: usize,
    emulate: bool,
) -> Option<usize> {
    let is_paged = emulate && size >= MIN_PAGED_BYTES;
    let device = real.next_multiple_of(if is_paged { PAGE } else { 1 });
    let (mut host, mut host_copy) = (device, None);
    if emulate {
        // The two addresses agree in their low bits, so that a pointer which the caller aligns
        // within the allocation is as aligned in a kernel.
        let modulus = size.next_power_of_two().clamp(256, 1 << 30);
        let block = host_copy
            .insert(HostCopy::new(size + modulus, is_paged || CONFIG.strict)?)
            .theirs;
        host = block + device.wrapping_sub(block) % modulus;
        if size <= POISON_LIMIT {
            // SAFETY: both copies are `size` writable bytes that nothing uses yet.
            unsafe {
                ptr::write_bytes(host as *mut u8, 0xA5, size);
                ptr::write_bytes(device as *mut u8, 0xD5, size);
            }
        }
    }
    let mut memory = MEMORY.write();
    memory.next_id += 1;
    let allocation = Allocation {
        id: memory.next_id,
        context: context as usize,
        host,
        device,
        size,
        real,
        host_copy,
    };
    allocation.set_mapped(false);
    memory.allocations.insert(host, allocation);
    memory.hosts.insert(device, host);
    Some(host)
}

/// Forgets the allocation that starts at `host` and frees its host copy.
pub(super) fn remove(host: usize) -> Option<Allocation> {
    let mut memory = MEMORY.write();
    let allocation = memory.allocations.remove(&host)?;
    memory.hosts.remove(&allocation.device);
    if let Some(copy) = allocation.host_copy {
        // SAFETY: its only record is gone.
        unsafe { copy.free() };
    }
    Some(allocation)
}

impl Memory {
    /// The allocation in which a host address lies, or at whose end.
    pub(super) fn find(&self, host: usize) -> Option<Allocation> {
        let (_, allocation) = self.allocations.range(..=host).next_back()?;
        (host - allocation.host <= allocation.size).then_some(*allocation)
    }

    /// The caller's address for one in a device copy, or at its end.
    pub(super) fn host_address(&self, device: usize) -> Option<usize> {
        let (start, host) = self.hosts.range(..=device).next_back()?;
        (device - start <= self.allocations[host].size).then(|| host + (device - start))
    }

    /// The same address on the other side. A word that is no address of ours stays as it is.
    pub(super) fn translate(&self, word: usize, direction: Direction) -> usize {
        let translated = match direction {
            Direction::ToDevice => self
                .find(word)
                .map(|allocation| allocation.device_address(word)),
            Direction::ToHost => self.host_address(word),
        };
        translated.unwrap_or(word)
    }

    /// A value with the pointers in it, at multiples of their size, turned into the device's.
    pub(super) fn for_device(&self, value: &[u8]) -> Vec<u8> {
        let mut value = value.to_vec();
        for word in value
            .chunks_exact_mut(WORD)
            .filter_map(<[u8]>::first_chunk_mut)
        {
            *word = self
                .translate(usize::from_ne_bytes(*word), Direction::ToDevice)
                .to_ne_bytes();
        }
        value
    }

    /// Copies bytes, translating the words that are aligned on the device's side. Each is written
    /// once, so a reader of the target never sees an address of the wrong side.
    ///
    /// Both ranges must be valid, and apart.
    pub(super) unsafe fn transfer(
        &self,
        target: *mut u8,
        source: *const u8,
        length: usize,
        direction: Direction,
    ) {
        let device_side = if direction == Direction::ToDevice {
            target.addr()
        } else {
            source.addr()
        };
        let head = (device_side.wrapping_neg() % WORD).min(length);
        let tail = length - (length - head) % WORD;
        // Most words are data far from any allocation, and need no search.
        let candidates = self.span(direction);
        // SAFETY: every offset is below `length`.
        unsafe {
            ptr::copy_nonoverlapping(source, target, head);
            for offset in (head..tail).step_by(WORD) {
                let mut word = source.add(offset).cast::<usize>().read_unaligned();
                if candidates.contains(&word) {
                    word = self.translate(word, direction);
                }
                target.add(offset).cast::<usize>().write_unaligned(word);
            }
            ptr::copy_nonoverlapping(source.add(tail), target.add(tail), length - tail);
        }
    }

    /// From the lowest to the highest address that a transfer translates.
    fn span(&self, direction: Direction) -> std::ops::Range<usize> {
        let span = match direction {
            Direction::ToDevice => self.allocations.keys().next().zip(
                self.allocations
                    .values()
                    .next_back()
                    .map(|last| last.host + last.size),
            ),
            Direction::ToHost => self.hosts.keys().next().zip(
                self.hosts
                    .last_key_value()
                    .map(|(device, host)| device + self.allocations[host].size),
            ),
        };
        span.map_or(0..0, |(&low, high)| low..high + 1)
    }
}
