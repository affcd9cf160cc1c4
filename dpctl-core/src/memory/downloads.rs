//! The ordinary memory that the driver's copies have yet to write.
//!
//! OpenCL lets a driver read a copy's source as soon as the copy is enqueued, and NVIDIA's does if it is
//! small. An upload of what an earlier command is still downloading would then send the old bytes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use crate::schedule::Command;
use crate::sync::Mutex;

#[derive(Default)]
pub(crate) struct Downloads(Mutex<State>);

#[derive(Default)]
struct State {
    /// The end of each destination, and its command, by its start.
    pending: BTreeMap<usize, (usize, Weak<Command>)>,
    /// No destination is longer.
    longest: usize,
    /// The number of entries at which those of ended commands are next removed.
    prune_at: usize,
}

fn is_pending(command: &Weak<Command>) -> bool {
    command.upgrade().is_some_and(|it| !it.is_settled())
}

impl Downloads {
    /// Notes that `command` writes `addresses`.
    pub(crate) fn record(&self, addresses: Range<usize>, command: &Arc<Command>) {
        let state = &mut *self.0.lock();
        if state.pending.len() >= state.prune_at {
            state.pending.retain(|_, (_, command)| is_pending(command));
            let lengths = state.pending.iter().map(|(start, (end, _))| end - start);
            state.longest = lengths.max().unwrap_or(0);
            state.prune_at = 2 * state.pending.len() + 16;
        }
        // An earlier write to the same place must end first, so the new command can stand for both.
        let earlier = (state.pending.get(&addresses.start)).filter(|(_, it)| is_pending(it));
        let end = earlier.map_or(addresses.end, |(end, _)| addresses.end.max(*end));
        state.longest = state.longest.max(end - addresses.start);
        (state.pending).insert(addresses.start, (end, Arc::downgrade(command)));
    }

    /// Whether a command that is not known to have ended writes any of `addresses`.
    pub(crate) fn may_write(&self, addresses: Range<usize>) -> bool {
        let state = self.0.lock();
        let starts = addresses.start.saturating_sub(state.longest)..addresses.end;
        (state.pending.range(starts))
            .any(|(_, (end, command))| *end > addresses.start && is_pending(command))
    }
}
