//! Lists of commands, and what one command waits for.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Command;
use crate::error::Error;

pub(crate) type Commands = SmallVec<[Arc<Command>; 4]>;

/// Adds `command` to `list`, and now and then removes the settled ones, which `removed` is shown.
pub(crate) fn push_pruning(
    list: &mut Commands,
    command: Arc<Command>,
    mut removed: impl FnMut(&Command),
) {
    if list.len() == list.capacity() {
        list.retain(|command| {
            let is_settled = command.is_settled();
            if is_settled {
                removed(command);
            }
            !is_settled
        });
        // Room for as many again keeps the cost of this scan constant for each command.
        list.reserve(list.len());
    }
    list.push(command);
}

/// The commands that must end before another starts, and succeed for it to.
#[derive(Clone, Default)]
pub(crate) struct Dependencies {
    pub(crate) commands: Commands,
    /// How many of the first `commands` the user gave, and sees in the event's wait list.
    pub(crate) listed: usize,
    /// The indices of those that need only end.
    pub(crate) order_only: Range<u32>,
    /// How many of them the user named. The others follow from tracked memory.
    pub(crate) explicit: usize,
}

impl Dependencies {
    /// Dependencies that no wait list shows.
    pub(crate) fn hidden(commands: impl IntoIterator<Item = Arc<Command>>) -> Self {
        Self {
            commands: commands.into_iter().collect(),
            ..Self::default()
        }
    }

    /// The same commands, for an earlier step of one operation, which the user gets no event for.
    pub(crate) fn for_earlier_step(&self) -> Self {
        Self {
            listed: 0,
            ..self.clone()
        }
    }

    /// The first failure known among them.
    #[inline]
    pub(crate) fn failure(&self) -> Option<&Error> {
        let mut commands = self.commands.iter().zip(0..);
        commands.find_map(|(c, index)| c.failure().filter(|_| !self.order_only.contains(&index)))
    }
}
