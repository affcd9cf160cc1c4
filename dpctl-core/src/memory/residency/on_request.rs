//! The policy of blocks whose owner says when the host needs them.

use std::slice;
use std::sync::Arc;

use super::place::{Goal, Purpose};
use super::{HostAccess, Record, Residency};
use crate::cl::Location;
use crate::error::{Result, error};
use crate::memory::Ended;
use crate::recorder::Work;
use crate::recorder::format::MOVE_TO_HOST;
use crate::schedule::{Command, Commands, Label, Notice};

impl Residency {
    /// Waits for the block's commands, and lets the host change it until the next one.
    pub(in crate::memory) fn bring_to_host(&self, block: usize) -> Result<()> {
        let table = self.table.lock();
        let record = table.blocks.get(&block);
        let users: Commands = record.iter().flat_map(|r| r.stay.unsettled()).collect();
        drop(table);
        users.iter().for_each(|user| user.wait());
        self.fetch(block, Purpose::Modify)
    }

    /// Maps the block for reading. It stays so while commands use it, which must only read it too.
    pub(in crate::memory) fn show_to_host(&self, block: usize) -> Result<()> {
        self.fetch(block, Purpose::Read)
    }

    /// Starts the next move that one of the two calls above would wait for, unless the block's commands
    /// must end first.
    pub(in crate::memory) fn start_move_to_host(
        &self,
        block: usize,
        writes: bool,
    ) -> Result<Option<Arc<Command>>> {
        if !writes {
            return self.step_toward_host(block, Purpose::Read);
        }
        let user = (self.table.lock().blocks.get(&block))
            .and_then(|record| record.stay.unsettled().next());
        match user {
            Some(_) => Ok(None),
            None => self.step_toward_host(block, Purpose::Modify),
        }
    }

    /// Maps a shown block anew if the device's bytes differ from the host's. If they do not, the host
    /// may still be reading it, so it must stay mapped.
    pub(in crate::memory) fn show_again_if_changed(&self, block: usize) -> Result<()> {
        let mut table = self.table.lock();
        let service_queue = table.service_queue(&self.scheduler)?;
        let Some((start, bytes)) = table.blocks.get(&block).map(|r| r.copies.range()) else {
            return Ok(());
        };
        drop(table);
        let mut on_device = Vec::<u8>::new();
        (on_device.try_reserve_exact(bytes))
            .map_err(|_| error!(OutOfMemory, "the host has no room for {bytes} bytes"))?;
        let to = Location::Elsewhere(on_device.as_mut_ptr().expose_provenance());
        let usm = self.scheduler.backend().usm()?;
        let copy = service_queue.submit(|queue| {
            queue.describe(|| Work::Move {
                name: MOVE_TO_HOST,
                bytes,
                address: block,
            });
            // SAFETY: both sides have that many bytes, and the vector outlives the wait.
            queue.enqueue(Label::Move { bytes }, Default::default(), |next| unsafe {
                usm.copy(next, to, start, bytes)
            })
        })?;
        copy.wait();
        copy.result()?;
        // SAFETY: the copy has written the vector's bytes, and the block is mapped for reading.
        let [on_device, on_host] =
            [to, start].map(|at| unsafe { slice::from_raw_parts(at.as_ptr().cast::<u8>(), bytes) });
        if on_device != on_host {
            self.hide_from_host(block)?;
        }
        self.show_to_host(block)
    }

    /// Gives the block to the host, and from now on also whenever its commands are seen to have ended.
    pub(in crate::memory) fn return_at_waits(&self, block: usize) -> Result<()> {
        let is_on_request = |record: &Record| record.policy == HostAccess::OnRequest;
        if self
            .table
            .lock()
            .blocks
            .get(&block)
            .is_some_and(is_on_request)
        {
            self.bring_to_host(block)?;
            let table = &mut *self.table.lock();
            if let Some(record) = table.blocks.get_mut(&block) {
                (record.policy, record.returns_at_waits) = (HostAccess::Automatic, true);
                // Another thread may have taken it to the device again.
                table.due.insert(block);
                (record.stay.unsettled())
                    .for_each(|user| user.post_when_settled(Notice::UsedBlock(block)));
            }
        }
        self.return_to_host(Ended::OurCommands)
    }

    /// Undoes [`Self::show_to_host`], without waiting.
    pub(in crate::memory) fn hide_from_host(&self, block: usize) -> Result<()> {
        let mut table = self.table.lock();
        let service_queue = table.service_queue(&self.scheduler)?;
        match table.blocks.get_mut(&block) {
            Some(record) if record.copies.purpose() == Some(Purpose::Read) => {
                (record.move_toward(Goal::Device, &service_queue, &[])).map(drop)
            }
            _ => Ok(()),
        }
    }
}
