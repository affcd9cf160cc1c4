//! Finds writes to freed memory, by *poisoning* it with its pattern and keeping it from reuse.

use std::collections::VecDeque;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;
use std::{mem, slice};

use super::inspector::{Inspector, Probe};
use super::ledger::{self, Record};
use super::{Sanitizer, host_may_use};
use crate::cl;
use crate::deque::pop_front_if;
use crate::error::Result;
use crate::memory::{Block, Memory, region};
use crate::sanitize::{self, Bounds, report};
use crate::schedule::{Fence, exit};

/// The oldest poisoned blocks are checked and reused once there are more than this, or they hold more.
const MAX_BLOCKS: usize = 4096;
const MAX_BYTES: usize = 256 << 20;

/// Both lists have the oldest first.
#[derive(Default)]
pub(super) struct FreedBlocks {
    /// Those that commands may still use.
    waiting: VecDeque<(Fence, Arc<Record>)>,
    poisoned: VecDeque<Poisoned>,
    poisoned_bytes: usize,
}

struct Poisoned {
    record: Arc<Record>,
    /// `None` if no kernel can reach the block.
    inspector: Option<Arc<Inspector>>,
    /// Whether the host has bytes of its own, which are poisoned too.
    has_host_copy: bool,
}

impl Memory {
    /// Takes charge of a block that has no holds left.
    #[cold]
    pub(in crate::memory) fn retire(self: &Arc<Self>, sanitizer: &Sanitizer, block: &Block) {
        host_may_use(self.backend(), block.address);
        let record = ledger::remove((self.backend().id(), block.address));
        // During the exit, the driver may be unable to run a kernel.
        let Some(record) = record.filter(|_| !exit::has_begun()) else {
            return self.quarantine(block, None);
        };
        if let Some(residency) = self.residency_of(block) {
            residency.abandon(block.address);
        }
        let mut freed = sanitizer.freed.lock();
        freed.waiting.push_back((self.scheduler.fence(), record));
        drop(freed);
        self.tend_freed();
    }

    /// Poisons the blocks whose commands have ended, and lets the oldest be reused.
    pub(super) fn tend_freed(self: &Arc<Self>) {
        let Some(sanitizer) = &self.sanitizer else {
            return;
        };
        let mut freed = sanitizer.freed.lock();
        let is_unused = |(fence, record): &mut (Fence, Arc<Record>)| {
            self.scheduler.has_passed(*fence) && self.release(&record.block)
        };
        while let Some((_, record)) = pop_front_if(&mut freed.waiting, is_unused) {
            match self.poison(sanitizer, &record) {
                Ok(poisoned) => {
                    freed.poisoned_bytes += record.block.capacity;
                    freed.poisoned.push_back(poisoned);
                }
                Err(error) => {
                    log::warn!("cannot poison freed memory: {error}");
                    self.quarantine(&record.block, None);
                }
            }
        }
        // The newest stays however large it is, as it is the likeliest to be written.
        while freed.poisoned.len() > MAX_BLOCKS
            || (freed.poisoned.len() > 1 && freed.poisoned_bytes > MAX_BYTES)
        {
            if let Some(block) = freed.check_oldest() {
                self.quarantine(&block, None);
            }
        }
    }

    /// Lets every freed block be reused, for when memory is short.
    pub(in crate::memory) fn release_freed(self: &Arc<Self>) {
        let Some(sanitizer) = &self.sanitizer else {
            return;
        };
        let mut freed = sanitizer.freed.lock();
        while let Some(block) = freed.check_oldest() {
            self.quarantine(&block, None);
        }
        for (_, record) in mem::take(&mut freed.waiting) {
            self.quarantine(&record.block, None);
        }
    }

    /// Counts it as a finding if `address`, which a call has refused as its `role`, has been freed.
    pub(in crate::memory) fn report_if_freed(address: usize, role: &impl Display) {
        let owner = sanitize::is_on()
            .then(|| region::owner_of(address))
            .flatten();
        let Some(sanitizer) = owner.as_ref().and_then(|owner| owner.sanitizer.as_ref()) else {
            return;
        };
        let freed = sanitizer.freed.lock();
        let waiting = freed.waiting.iter().map(|(_, record)| record);
        let mut records = waiting.chain(freed.poisoned.iter().map(|poisoned| &poisoned.record));
        if let Some(record) = records.find(|record| record.bytes().contains(&address)) {
            let last_use = record.describe_last_use();
            report(format!(
                "use of freed memory: {role} points into {record} that has been freed{last_use}"
            ));
        }
    }

    /// Checks the guards of a block that no command can be using, and fills it with its pattern.
    fn poison(self: &Arc<Self>, sanitizer: &Sanitizer, record: &Arc<Record>) -> Result<Poisoned> {
        let (block, residency) = (&record.block, self.residency_of(&record.block));
        let give_to_device = || residency.map_or(Ok(()), |r| r.give_to_device(block.address));
        let inspector = match sanitizer.bounds {
            Bounds::Guards => Some(sanitizer.inspector(self, block.device)?),
            Bounds::Oclgrind(_) => None,
        };
        if let Some(inspector) = &inspector {
            give_to_device()?;
            let probes: Vec<_> = record.guard_probes().collect();
            for (probe, answer) in probes.iter().zip(inspector.ask(&probes)?) {
                if let Some(overrun) = record.describe_overrun(probe, answer, 1) {
                    report(format!(
                        "out-of-bounds write: before it was freed, the host or a kernel that was not \
                         given the allocation wrote {overrun}{}",
                        record.describe_last_use()
                    ));
                }
            }
        }
        self.paint(sanitizer, block, &[(record.bytes(), record.pattern)])?;
        give_to_device()?;
        let has_own_bytes = residency.is_some() || inspector.is_none();
        Ok(Poisoned {
            record: Arc::clone(record),
            inspector,
            has_host_copy: has_own_bytes
                && self.keeps_host_bytes(block)
                && changed_on_host(record).is_none(),
        })
    }
}

impl FreedBlocks {
    /// Checks every poisoned block, as the context or the process ends.
    pub(super) fn check_all(&mut self) {
        while self.check_oldest().is_some() {}
    }

    /// Removes the oldest poisoned block, and reports any write to it.
    fn check_oldest(&mut self) -> Option<Block> {
        let poisoned = self.poisoned.pop_front()?;
        let record = &poisoned.record;
        self.poisoned_bytes -= record.block.capacity;
        match poisoned.changed() {
            Ok(Some(changed)) => drop(report(format!(
                "write to freed memory: {} changed after it was freed{}",
                record.describe_part(changed),
                record.describe_last_use()
            ))),
            Ok(None) => {}
            Err(error) => log::warn!("cannot check freed memory: {error}"),
        }
        Some(record.block)
    }
}

impl Poisoned {
    /// The addresses from the first byte that has been written to the last.
    fn changed(&self) -> Result<Option<Range<usize>>> {
        let record = &self.record;
        let on_host = self
            .has_host_copy
            .then(|| changed_on_host(record))
            .flatten();
        let Some(inspector) = self.inspector.as_ref().filter(|_| on_host.is_none()) else {
            return Ok(on_host);
        };
        let probes = Probe::covering(&record.block, record.bytes(), Some(record.pattern));
        let probes: Vec<_> = probes.collect();
        let answers = probes.iter().zip(inspector.ask(&probes)?);
        let changed = answers.filter_map(|(probe, answer)| probe.changed(answer));
        Ok(changed.reduce(|first, last| first.start..last.end))
    }
}

/// The same, for a freed block whose host bytes are readable.
fn changed_on_host(record: &Record) -> Option<Range<usize>> {
    let (start, len) = (record.block.start, record.block.len);
    // SAFETY: the block is kept from reuse. Only a faulty program writes it now.
    let bytes: &[u8] = unsafe { slice::from_raw_parts(cl::pointer(start).cast(), len) };
    // Comparing whole pages first is many times faster.
    let page = record.pattern.0.repeat(1024);
    if bytes
        .chunks(page.len())
        .all(|chunk| *chunk == page[..chunk.len()])
    {
        return None;
    }
    let differs = |&address: &usize| bytes[address - start] != record.pattern.at(address);
    Some(record.bytes().find(differs)?..record.bytes().rfind(differs)? + 1)
}
