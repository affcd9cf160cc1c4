//! The commands that use a block during one stay on the device.

use std::sync::Arc;

use crate::schedule::{Command, Commands, Timeline, push_pruning};

/// A stay lasts from when the device gets a block until the last command that uses it has ended.
///
/// A host task does not say which blocks it uses, so it is entitled to every block whose commands all
/// come before it. Submitting one [marks](Command::precedes_task) those commands.
///
/// Each question looks at the newest commands only, and moves on those that it has an answer for.
/// So it takes constant time for each command, however many are pending.
#[derive(Default)]
pub(super) struct Stay {
    /// The commands that no host task is known to follow. Some may be settled.
    users: Commands,
    /// Those that one does follow.
    users_before_task: Commands,
    /// Whether a host task follows any command of the stay, forgotten ones included.
    has_task: bool,
}

impl Stay {
    /// Adds a command that has just been put on `timeline`, and returns whether it is a new one, as
    /// a launch that has joined a burst is not.
    pub(super) fn add(&mut self, timeline: &Timeline, command: &Arc<Command>) -> bool {
        if (self.users.last()).is_some_and(|last| Arc::ptr_eq(last, command)) {
            return false;
        }
        let mut forget = |user: &Command| self.has_task |= user.precedes_task();
        if self.users.last().is_some_and(|last| timeline.implies(last)) {
            self.users.pop().inspect(|last| forget(last));
        }
        push_pruning(&mut self.users, Arc::clone(command), forget);
        true
    }

    /// Whether every command is settled.
    pub(super) fn is_over(&mut self) -> bool {
        self.sort_newest();
        while (self.users_before_task.last()).is_some_and(|user| user.is_settled()) {
            self.users_before_task.pop();
        }
        self.users.is_empty() && self.users_before_task.is_empty()
    }

    /// Whether a host task may be entitled to the block once the stay is over, because every command
    /// has ended or comes before some task.
    pub(super) fn ends_in_task(&mut self) -> bool {
        self.sort_newest();
        self.users.is_empty() && self.has_task
    }

    /// Notes that a host task may follow the commands that have ended.
    pub(super) fn assume_task(&mut self) {
        self.has_task = true;
    }

    pub(super) fn unsettled(&self) -> impl Iterator<Item = Arc<Command>> {
        let users = self.users.iter().chain(&self.users_before_task);
        users.filter(|user| !user.is_settled()).cloned()
    }

    fn sort_newest(&mut self) {
        while (self.users.last()).is_some_and(|user| user.is_settled() || user.precedes_task()) {
            if let Some(user) = self.users.pop().filter(|user| user.precedes_task()) {
                self.has_task = true;
                push_pruning(&mut self.users_before_task, user, |_| {});
            }
        }
    }
}
