//! The allocations that one command uses.

use std::ops::Range;
use std::sync::{Arc, Weak};

use super::ledger::{self, Record};
use super::watch;
use crate::error::Result;
use crate::memory::{Block, Hold, Memory};
use crate::schedule::{Command, Label};

/// Some bytes that a command is given.
pub(crate) struct Reach {
    pub(crate) block: Block,
    /// The id of the block's context, if that is not the command's.
    owner: Option<usize>,
    pub(crate) addresses: Range<usize>,
    pub(crate) may_write: bool,
    /// Words for the kernel's parameter, if they are an argument.
    pub(crate) parameter: Option<String>,
    /// The size of the scalars that it points to, or 1 if that is not known.
    pub(crate) scalar_bytes: usize,
}

impl Reach {
    /// All of an allocation, through no parameter.
    pub(crate) fn whole(block: Block, may_write: bool) -> Self {
        Self {
            block,
            owner: None,
            addresses: block.start..block.start + block.len,
            may_write,
            parameter: None,
            scalar_bytes: 1,
        }
    }

    /// All of an allocation of another context.
    pub(crate) fn borrowed(hold: &Hold, may_write: bool) -> Self {
        Self {
            owner: Some(hold.memory.backend().id()),
            ..Self::whole(hold.block, may_write)
        }
    }
}

/// The commands that may write an allocation. Commands may share one, so a change of its bytes is only
/// blamed on anybody if none of these can have made it.
#[derive(Default)]
pub(super) struct Writers {
    /// How many there have been.
    count: u64,
    /// How many are being submitted.
    unlisted: usize,
    listed: Vec<Weak<Command>>,
}

impl Writers {
    pub(super) fn count(&self) -> u64 {
        self.count
    }

    pub(super) fn have_ended(&mut self) -> bool {
        let has_ended = |command: &Weak<Command>| command.upgrade().is_none_or(|c| c.is_settled());
        if self.listed.len() == self.listed.capacity() {
            self.listed.retain(|command| !has_ended(command));
            // Room for as many again keeps the cost of this scan constant for each command.
            self.listed.reserve(self.listed.len());
        }
        while self.listed.last().is_some_and(has_ended) {
            self.listed.pop();
        }
        self.unlisted == 0 && self.listed.is_empty()
    }
}

/// One allocation of a command.
pub(super) struct Used {
    pub(super) record: Arc<Record>,
    pub(super) reaches: Vec<Reach>,
    /// [`Writers::count`] with this command in it, if no other writer was pending.
    pub(super) sole_writers: Option<u64>,
}

impl Used {
    fn may_write(&self) -> bool {
        self.reaches.iter().any(|reach| reach.may_write)
    }
}

/// The sanitizer's account of a command, from before it is submitted until the call returns.
pub(crate) struct Usage<'a> {
    pub(super) memory: &'a Arc<Memory>,
    pub(super) label: Label,
    pub(super) used: Vec<Used>,
    began: watch::Moment,
    is_listed: bool,
}

impl<'a> Usage<'a> {
    /// Fails if the host has written one of the allocations behind an earlier command.
    pub(crate) fn begin(
        memory: &'a Arc<Memory>,
        label: Label,
        mut reaches: Vec<Reach>,
    ) -> Result<Self> {
        let mut usage = Self {
            memory,
            label,
            used: Vec::new(),
            began: watch::now(),
            is_listed: false,
        };
        reaches.sort_by_key(|reach| reach.block.address);
        for reach in reaches {
            let key = (
                reach.owner.unwrap_or(memory.backend().id()),
                reach.block.address,
            );
            match usage.used.last_mut() {
                Some(used) if used.record.key == key => used.reaches.push(reach),
                _ => usage.used.extend(ledger::find(key).map(|record| Used {
                    record,
                    reaches: vec![reach],
                    sole_writers: None,
                })),
            }
        }
        let mut result = Ok(());
        for used in &mut usage.used {
            let mut writers = used.record.writers.lock();
            let is_alone = writers.have_ended();
            if used.may_write() {
                writers.count += 1;
                writers.unlisted += 1;
            }
            used.sole_writers = is_alone.then_some(writers.count);
            drop(writers);
            result = result.and(watch::stop(used.record.key));
        }
        result.map(|()| usage)
    }

    pub(crate) fn submitted(&mut self, command: &Arc<Command>) {
        self.list(Some(command));
    }

    /// The command has ended, which the program cannot know yet.
    pub(crate) fn ended(self) {
        let own = self
            .used
            .iter()
            .filter(|used| used.record.key.0 == self.memory.backend().id());
        for Used { record, .. } in own {
            let residency = self.memory.residency_of(&record.block);
            if self.memory.keeps_host_bytes(&record.block)
                && residency.is_none_or(|residency| residency.is_on_device(record.block.address))
            {
                watch::start(record, &self.label, self.began);
            }
        }
        self.memory.tend_freed();
    }

    fn list(&mut self, command: Option<&Arc<Command>>) {
        if std::mem::replace(&mut self.is_listed, true) {
            return;
        }
        for used in self.used.iter().filter(|used| used.may_write()) {
            let mut writers = used.record.writers.lock();
            writers.unlisted -= 1;
            writers.listed.extend(command.map(Arc::downgrade));
        }
    }
}

impl Drop for Usage<'_> {
    fn drop(&mut self) {
        self.list(None);
    }
}
