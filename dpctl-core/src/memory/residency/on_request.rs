//! The policy of blocks whose owner says when the host needs them.

use super::Residency;
use super::place::{Goal, Purpose};
use crate::error::Result;
use crate::schedule::Commands;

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
