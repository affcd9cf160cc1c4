//! The policy of blocks that come back whenever the user can tell that their commands have ended:
//! at a wait, and at the start of a host task.
//!
//! The scheduler's notices name the blocks whose commands have been settled, so this does no work
//! for any other block.

use std::mem;
use std::time::Duration;

use super::place::{Goal, Purpose};
use super::{Residency, Table};
use crate::deque::pop_front_if;
use crate::error::Result;
use crate::memory::Ended;
use crate::schedule::Commands;
use crate::sync::MutexGuard;
use crate::threads::poll_for;

/// How long a refused call waits to bring back what it had sent to the device.
const UNDO_PATIENCE: Duration = Duration::from_secs(1);

impl Residency {
    /// Blocks until the host has every block whose commands are all settled.
    pub(in crate::memory) fn return_to_host(&self, ended: Ended) -> Result<()> {
        let mut table = self.table.lock();
        let mut result = Ok(());
        if ended == Ended::AnyCommands && !table.lent.is_empty() {
            // A mirror may be out of date, and gets up to date by going to the device and back.
            result = self.send_mirrors_to_device(&mut table);
            result = result.and(await_arrivals(&mut table));
        }
        result = result.and(self.start_returns(&mut table));
        result.and(await_arrivals(&mut table))
    }

    /// Has `enqueue` submit a host task, and keeps for it the blocks whose commands have ended already.
    /// We can no longer tell whether it follows those commands, so we assume that it does.
    pub(in crate::memory) fn add_task<T>(&self, enqueue: impl FnOnce() -> T) -> T {
        // The lock keeps another thread's command from getting behind the task before we know of it.
        let table = &mut *self.table.lock();
        let task = enqueue();
        for block in self.scheduler.take_used_blocks() {
            if let Some(record) = table.blocks.get_mut(&block) {
                record.stay.assume_task();
                table.due.insert(block);
            }
        }
        task
    }

    pub(in crate::memory) fn undo_moves(&self) -> Result<()> {
        let moves = mem::take(&mut self.table.lock().needless_moves);
        if moves.is_empty() {
            return Ok(());
        }
        poll_for(UNDO_PATIENCE, || moves.iter().all(|command| command.poll()));
        self.return_to_host(Ended::OurCommands)
    }

    fn send_mirrors_to_device(&self, table: &mut Table) -> Result<()> {
        let service_queue = table.service_queue(&self.scheduler)?;
        let mut result = Ok(());
        for &block in &table.lent {
            // With a later stay, a host task may be using it at this moment.
            if let Some(record) = table.blocks.get_mut(&block) {
                if record.copies.purpose() == Some(Purpose::Mirror) && record.later_stays.is_empty()
                {
                    table.due.insert(block);
                    match record.move_toward(Goal::Device, &service_queue, &[]) {
                        Ok(unmap) => table.arriving.extend(unmap.map(|unmap| (block, unmap))),
                        Err(error) => result = Err(error),
                    }
                }
            }
        }
        table.end_loans();
        result
    }

    /// Enqueues the map of each block that is due. One whose map is refused stays due.
    fn start_returns(&self, table: &mut Table) -> Result<()> {
        let mut result = Ok(());
        let due = mem::take(&mut table.due);
        for block in due.into_iter().chain(self.scheduler.take_used_blocks()) {
            let service_queue = table.service_queue(&self.scheduler)?;
            let Some(record) = table.blocks.get_mut(&block) else {
                continue;
            };
            record.advance();
            // A stay that is not over will post another notice.
            let is_away = record.host_purpose().is_none();
            let is_due = is_away && record.returns_at_waits && record.stay.is_over();
            if !is_due || self.puts_off_return(block, record) {
                continue;
            }
            let purpose = match record.is_viewed() {
                true => Purpose::Mirror,
                false => Purpose::Modify,
            };
            match record.move_toward(Goal::Host(purpose), &service_queue, &[]) {
                Ok(step) => table.arriving.extend(step.map(|step| (block, step))),
                Err(error) => {
                    record.stay.assume_task();
                    table.due.insert(block);
                    result = Err(error);
                }
            }
        }
        result
    }
}

/// Waits, without the lock, for the moves now under way, whichever thread started them.
fn await_arrivals(table: &mut MutexGuard<Table>) -> Result<()> {
    if table.arriving.is_empty() {
        return Ok(());
    }
    let moves: Commands = table.arriving.iter().map(|(_, m)| m.clone()).collect();
    MutexGuard::unlocked(table, || moves.iter().rev().for_each(|step| step.wait()));
    while let Some((block, _)) = pop_front_if(&mut table.arriving, |(_, step)| step.is_settled()) {
        if let Some(record) = table.blocks.get_mut(&block) {
            record.advance();
            if record.copies.purpose().is_none() {
                table.due.insert(block);
            }
        }
    }
    moves.iter().try_for_each(|step| step.result())
}
