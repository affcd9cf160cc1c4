//! Gives blocks to the device for a command.
//!
//! Usually the unmap goes on the command's own queue, just ahead of it. But a host task that has not
//! started yet may be entitled to a block that the device still has. The command then belongs to a
//! later stay, and waits behind a gate. One of our threads hands the block over, and opens the gate,
//! once all that comes before the command has ended.

use std::sync::Arc;

use smallvec::SmallVec;

use super::place::{Goal, Purpose};
use super::stay::Stay;
use super::{HostAccess, Record, Residency, Table};
use crate::arg::UsmKind;
use crate::error::Result;
use crate::memory::{Block, Ended};
use crate::schedule::{Command, Commands, Dependencies, Gate, Label, Notice, Timeline, monitor};
use crate::threads::pool;

type Addresses = SmallVec<[usize; 16]>;

/// The blocks of one command that must begin a later stay.
struct Postponed {
    blocks: Addresses,
    gate: Gate,
    /// Ends when nothing but the gate holds the command back.
    command_is_ready: Arc<Command>,
}

impl Residency {
    /// Gives `blocks`, and all that have a view, to the device for the command that `enqueue` makes.
    pub(in crate::memory) fn with_device_access(
        self: &Arc<Self>,
        timeline: &Arc<Timeline>,
        blocks: &[Block],
        mut dependencies: Dependencies,
        enqueue: impl FnOnce(Dependencies) -> Result<Arc<Command>>,
    ) -> Result<Arc<Command>> {
        let mut table = self.table.lock();
        let used = table.blocks_used_with(blocks);
        if used.is_empty() {
            drop(table);
            return enqueue(dependencies);
        }
        let sent = self.send(&mut table, timeline, &used, &mut dependencies);
        table.end_loans();
        let (command, postponed) = sent
            .and_then(|postponed| Ok((enqueue(dependencies)?, postponed)))
            .inspect_err(|_| table.note_refusal(timeline, &used))?;
        if let Some(postponed) = postponed {
            self.postpone(&mut table, timeline, postponed);
        }
        for &block in &used {
            table.add_user(block, timeline, &command);
        }
        Ok(command)
    }

    /// Starts the moves that can be started now, and adds what the command must wait for to its
    /// `dependencies`.
    fn send(
        &self,
        table: &mut Table,
        timeline: &Arc<Timeline>,
        blocks: &[usize],
        dependencies: &mut Dependencies,
    ) -> Result<Option<Postponed>> {
        let service_queue = table.service_queue(&self.scheduler)?;
        let (given, mut later) = (dependencies.commands.len(), Addresses::new());
        for block in blocks {
            let Some(record) = table.blocks.get_mut(block) else {
                continue;
            };
            record.advance();
            let earlier = &dependencies.commands[..given];
            let must_wait_for = match (record.policy, record.copies.purpose()) {
                (HostAccess::OnRequest, Some(Purpose::Read)) => None,
                // No pending host task can be entitled to such a block, so its move need wait for
                // nothing, and its users on other queues need not wait for this one.
                (HostAccess::OnRequest, _) => {
                    record.move_toward(Goal::Device, &service_queue, &[])?
                }
                _ if record.needs_later_stay(timeline, earlier) => {
                    later.push(*block);
                    None
                }
                _ => record.join_last_stay(timeline, &service_queue, earlier)?,
            };
            dependencies.commands.extend(must_wait_for);
        }
        if later.is_empty() {
            return Ok(None);
        }
        let gate = Gate::new(&self.scheduler, Label::Marker)?;
        let before = dependencies.for_earlier_step();
        let command_is_ready = timeline.submit(|queue| queue.no_op(Label::Marker, before))?;
        let steps = [&command_is_ready, gate.command()];
        dependencies.commands.extend(steps.map(Arc::clone));
        Ok(Some(Postponed {
            blocks: later,
            gate,
            command_is_ready,
        }))
    }

    /// Adds a later stay to each block, and arranges for it to begin.
    fn postpone(self: &Arc<Self>, table: &mut Table, timeline: &Timeline, postponed: Postponed) {
        let Postponed { blocks, gate, .. } = postponed;
        let mut earlier = vec![postponed.command_is_ready];
        for &block in &blocks {
            if let Some(record) = table.blocks.get_mut(&block) {
                earlier.extend(record.last_stay().unsettled());
                let stay = (Arc::clone(gate.command()), Stay::default());
                record.later_stays.push_back(stay);
                table.add_user(block, timeline, gate.command());
            }
        }
        let residency = Arc::clone(self);
        monitor::after(earlier, &pool::JOBS, move || {
            let result = residency.begin_next_stays(&blocks);
            gate.open(result.map_err(|error| residency.scheduler.explain(error)));
        });
    }

    /// Blocks until the device has `blocks`, whose stays so far are over.
    fn begin_next_stays(&self, blocks: &[usize]) -> Result<()> {
        // The command need not follow the task, which may then not have fetched its blocks yet. It is
        // for the task to report a failure of that.
        _ = self.return_to_host(Ended::OurCommands);
        let mut table = self.table.lock();
        let service_queue = table.service_queue(&self.scheduler)?;
        let (mut moves, mut result) = (Commands::new(), Ok(()));
        for block in blocks {
            if let Some(record) = table.blocks.get_mut(block) {
                match record.move_toward(Goal::Device, &service_queue, &[]) {
                    Ok(unmap) => moves.extend(unmap),
                    Err(error) => result = Err(error),
                }
                record.stay = record.later_stays.pop_front().unzip().1.unwrap_or_default();
            }
        }
        table.end_loans();
        drop(table);
        moves.iter().rev().for_each(|unmap| unmap.wait());
        result.and(moves.iter().try_for_each(|unmap| unmap.result()))
    }
}

impl Record {
    /// Whether the block's bytes cannot be sent, or left, for a command behind `earlier` on
    /// `timeline` until a host task has had its turn.
    fn needs_later_stay(&mut self, timeline: &Timeline, earlier: &[Arc<Command>]) -> bool {
        let is_next = || earlier.iter().all(|c| c.poll()) && timeline.is_idle();
        match self.host_purpose().filter(|_| self.later_stays.is_empty()) {
            // Had the block not missed its return, work on the host ahead of the command could use it.
            None if self.missed_return.is_some() && self.last_stay().is_over() => {
                let may_be_foreign = timeline.backend().is_exported() && !is_next();
                may_be_foreign || timeline.scheduler().has_closed_gates()
            }
            None => self.last_stay().ends_in_task(),
            // The changes to a mirror are collected at once, which would miss those of a task.
            Some(Purpose::Mirror) => !is_next(),
            Some(_) => false,
        }
    }

    /// Returns what a command must wait for in order to find the block on the device.
    fn join_last_stay(
        &mut self,
        timeline: &Arc<Timeline>,
        service_queue: &Arc<Timeline>,
        earlier: &[Arc<Command>],
    ) -> Result<Option<Arc<Command>>> {
        if let Some((gate, _)) = self.later_stays.back() {
            return Ok(Some(Arc::clone(gate)));
        }
        if self.host_purpose().is_none() && self.copies.purpose().is_some() {
            // This ends a refresh, whose thread must not be left waiting behind a user's queue.
            return self.move_toward(Goal::Device, service_queue, &[]);
        }
        // The unmap waits for all that the command does, since a task among that may write the block.
        let begins_stay = self.host_purpose().is_some();
        let unmap = self.move_toward(Goal::Device, timeline, earlier)?;
        if begins_stay {
            self.stay = Stay::default();
        }
        Ok(unmap)
    }
}

impl Table {
    /// The addresses of `blocks` and of those that have a view, each once.
    fn blocks_used_with(&self, blocks: &[Block]) -> Addresses {
        let named = blocks.iter().filter(|block| block.kind != UsmKind::Device);
        let is_viewed = |block: &&usize| self.blocks.get(block).is_some_and(Record::is_viewed);
        let viewed = self.lent.iter().filter(is_viewed).copied();
        let mut used: Addresses = named.map(|block| block.address).chain(viewed).collect();
        used.sort_unstable();
        used.dedup();
        used
    }

    fn add_user(&mut self, block: usize, timeline: &Timeline, command: &Arc<Command>) {
        if let Some(record) = self.blocks.get_mut(&block) {
            if record.last_stay().add(timeline, command) && record.returns_at_waits {
                command.post_when_settled(Notice::UsedBlock(block));
            }
        }
    }

    /// Has the unmaps for a refused command stand in for it, so that their blocks come back.
    fn note_refusal(&mut self, timeline: &Timeline, blocks: &[usize]) {
        for &block in blocks {
            let Some(record) = self.blocks.get_mut(&block).filter(|r| r.returns_at_waits) else {
                continue;
            };
            if record.copies.purpose().is_none() && record.later_stays.is_empty() {
                self.due.insert(block);
                if let Some(unmap) = record.copies.pending_move().cloned() {
                    if record.stay.is_over() {
                        self.add_user(block, timeline, &unmap);
                        self.needless_moves.push(unmap);
                    }
                }
            }
        }
    }
}
