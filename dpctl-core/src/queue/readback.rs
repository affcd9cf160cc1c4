//! Small downloads from a discrete device. A copy to pinned memory and a `memcpy` from there take less
//! than half the time of the driver's own copy to ordinary memory.

use std::sync::Arc;
use std::time::Duration;

use super::Queue;
use super::copy::Copy;
use crate::error::Result;
use crate::memory::{Operand, Source};
use crate::schedule::{Command, Dependencies, monitor};
use crate::threads::pool;

/// Ample for a small copy that has nothing ahead of it.
const MIN_PATIENCE: Duration = Duration::from_millis(1);

impl Queue {
    /// Does `copy`, which must fit in a pinned buffer and whose destination is ordinary memory. If that
    /// takes longer than its patience, the driver does it in the usual way.
    pub(super) fn read_back(&self, copy: &Copy, mut after: Dependencies) -> Result<Arc<Command>> {
        let memory = self.context().memory();
        let pinned = memory.take_pinned(self.0.device_index)?;
        let on_the_way = &Operand {
            location: pinned.start(),
            source: Source::Ordinary,
        };
        let (first, second) = (
            Copy {
                to: on_the_way,
                ..*copy
            },
            Copy {
                from: on_the_way,
                ..*copy
            },
        );
        let command = self.enqueue_copy(&first, after.clone())?;
        if Command::wait_for_all([Arc::clone(&command)], copy.patience.max(MIN_PATIENCE)) {
            if command.failure().is_none() {
                // SAFETY: both sides are host memory, and the caller does not have the event yet.
                unsafe { second.run_on_host(1) }?;
            }
            memory.give_back_pinned(pinned);
            return Ok(command);
        }
        let memory = Arc::clone(memory);
        monitor::after([Arc::clone(&command)], &pool::JOBS, move || {
            memory.give_back_pinned(pinned)
        });
        // The first attempt still reads the source, so whatever event the caller gets must cover it.
        after.commands.push(Arc::clone(&command));
        match self.enqueue_copy(copy, after) {
            Ok(again) => {
                command.remove_event();
                Ok(again)
            }
            Err(refusal) => command.fail_when_ended(refusal).map(|()| command),
        }
    }
}
