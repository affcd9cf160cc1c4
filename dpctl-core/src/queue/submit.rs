//! The path that commands share, and the two commands that do nothing else.

use std::sync::Arc;

use super::Queue;
use super::timeline::Submission;
use crate::cl;
use crate::error::{Result, bail};
use crate::event::{Command, Commands, Dependencies, Event, Gate, Origin};
use crate::host::exit;
use crate::memory::Block;

impl Queue {
    /// The most events that a command may depend on: far above any real wait list, and far below
    /// what would overflow a driver's.
    pub const MAX_DEPENDENCIES: usize = 1 << 20;

    /// Submits a command that ends after all earlier ones and `after`, and holds back all later
    /// ones.
    pub fn barrier(&self, after: &[&Event]) -> Result<Event> {
        self.submit(self.resolve(after)?, &[], |queue, after| {
            queue.barrier(after)
        })
    }

    /// Submits a command that does nothing. On an out-of-order queue it waits only for `after`
    /// and for earlier barriers, so its profile tells when they ended.
    pub fn marker(&self, after: &[&Event]) -> Result<Event> {
        self.submit_no_op(self.resolve(after)?)
    }

    /// Whether all of our commands have ended.
    pub(crate) fn is_idle(&self) -> bool {
        self.0.timeline.is_idle()
    }

    /// Whether a command submitted now would follow `event` without being told to.
    #[inline]
    pub fn already_follows(&self, event: &Event) -> bool {
        self.0.timeline.implies(event.command())
    }

    pub(super) fn submit_no_op(&self, dependencies: Dependencies) -> Result<Event> {
        self.submit(dependencies, &[], |queue, after| queue.no_op(after))
    }

    /// Turns the user's events into dependencies that this queue's context can wait for.
    #[inline]
    pub(super) fn resolve(&self, after: &[&Event]) -> Result<Dependencies> {
        cl::check_not_forked()?;
        if after.len() > Self::MAX_DEPENDENCIES {
            bail!(
                InvalidArgument,
                "{} dependencies are more than the limit of {}",
                after.len(),
                Self::MAX_DEPENDENCIES
            );
        }
        let mut commands = Commands::new();
        for event in after {
            commands.push(Arc::clone(event.command()));
        }
        let backend = self.context().backend();
        for command in after.iter().map(|event| event.command()) {
            // Asking also finds failures: PoCL hangs on a wait list that holds a failed event.
            if !self.0.timeline.implies(command)
                && !command.poll()
                && command.context() != backend.id()
            {
                commands.push(Gate::bridge(backend, command)?);
            }
        }
        Ok(Dependencies {
            commands,
            listed: after.len(),
        })
    }

    /// Gives `blocks` to the device if the tier needs that, then has `commands` enqueue the
    /// work and return its last command.
    #[inline]
    pub(super) fn submit(
        &self,
        dependencies: Dependencies,
        blocks: &[Block],
        commands: impl FnOnce(&mut Submission, Dependencies) -> Result<Arc<Command>>,
    ) -> Result<Event> {
        exit::arm();
        let timeline = &self.0.timeline;
        let command = match self.context().residency() {
            Some(residency) => {
                residency.with_device_access(timeline, blocks, dependencies, |after| {
                    commands(&mut timeline.lock(), after)
                })
            }
            None => commands(&mut timeline.lock(), dependencies),
        };
        command.map(Event::first)
    }

    /// Whether the calling thread could do a command's work now without anyone telling.
    #[inline]
    pub(super) fn can_run_inline(&self, dependencies: &Dependencies) -> bool {
        let timeline = &self.0.timeline;
        !timeline.is_profiling()
            && !timeline.is_shared()
            && timeline.is_idle()
            && dependencies
                .commands
                .iter()
                .all(|c| c.is_settled() && c.failure().is_none())
    }

    /// The event for work that the calling thread has done.
    #[inline]
    pub(super) fn ran_inline(&self, dependencies: Dependencies) -> Event {
        let origin = Origin::Inline(Arc::clone(&self.0.timeline));
        Event::first(Command::new(
            None,
            self.context().backend().id(),
            origin,
            dependencies,
        ))
    }
}
