//! The moves that the sanitizer makes of new and freed blocks, which no command is using.

use super::Residency;
use super::place::{Goal, Purpose};
use crate::error::Result;

impl Residency {
    /// Blocks until the host may write the block, whose bytes do not matter.
    pub(in crate::memory) fn take_to_overwrite(&self, block: usize) -> Result<()> {
        self.fetch(block, Purpose::Overwrite)
    }

    /// Blocks until the device has the block.
    pub(in crate::memory) fn give_to_device(&self, block: usize) -> Result<()> {
        let mut table = self.table.lock();
        let service_queue = table.service_queue(&self.scheduler)?;
        let Some(record) = table.blocks.get_mut(&block) else {
            return Ok(());
        };
        let unmap = record.move_toward(Goal::Device, &service_queue, &[])?;
        drop(table);
        unmap.map_or(Ok(()), |unmap| {
            unmap.wait();
            unmap.result()
        })
    }

    /// Whether the device has the block, and nothing is changing the host's bytes.
    pub(in crate::memory) fn is_on_device(&self, block: usize) -> bool {
        (self.table.lock().blocks.get_mut(&block)).is_some_and(|record| {
            record.advance();
            record.copies.is_on_device()
        })
    }
}
