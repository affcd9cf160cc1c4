//! Submitting the commands that use tracked memory.

use std::ffi::c_void;
use std::ops::Range;

use smallvec::SmallVec;

use super::history::{Events, Mark};
use super::{Access, TrackedMemory};
use crate::error::{Result, bail};
use crate::event::Event;
use crate::kernel::Kernel;
use crate::queue::{Declaration, Queue};
use crate::schedule::check_task_can_wait;
use crate::signature::Parameter;
use crate::{os, sanitize};

/// Some bytes of tracked memory, and what a command does with them.
#[derive(Clone, Debug)]
pub struct Use<'a> {
    /// The memory.
    pub memory: &'a TrackedMemory,
    /// Offsets within it.
    pub bytes: Range<usize>,
    /// What the command does.
    pub access: Access,
}

impl<'a> Use<'a> {
    /// `bytes` must be within the memory.
    #[inline]
    pub fn new(memory: &'a TrackedMemory, bytes: Range<usize>, access: Access) -> Self {
        Self {
            memory,
            bytes,
            access,
        }
    }

    /// A launch's use of its argument at `index`, which it only reads if the parameter is `const`.
    #[inline]
    pub fn of_argument(
        memory: &'a TrackedMemory,
        bytes: Range<usize>,
        kernel: &Kernel,
        index: usize,
    ) -> Self {
        let access = match kernel.parameters().get(index).and_then(Parameter::is_const) {
            Some(true) => Access::Read,
            Some(false) | None => Access::Modify,
        };
        Self::new(memory, bytes, access)
    }

    /// The first byte. An empty range may lie at the very end, so it gives an address that does not.
    #[inline]
    pub fn as_ptr(&self) -> *mut c_void {
        let offset = if self.bytes.is_empty() {
            0
        } else {
            self.bytes.start
        };
        self.memory.as_ptr().wrapping_byte_add(offset)
    }

    /// Records a command that did not go through [`submit`], so that later uses wait for it too.
    pub fn record(&self, queue: &Queue, event: &Event) -> Result<()> {
        self.check_context(queue)?;
        // Its event may be of any context, so only a fence can tell when the memory is free.
        self.memory.give_out_address();
        self.record_after(queue, Mark::default(), event);
        Ok(())
    }

    #[inline]
    pub(super) fn check_context(&self, queue: &Queue) -> Result<()> {
        // Before any lock, which a thread that the fork left behind may hold.
        os::check_not_forked()?;
        if self.memory.context() != queue.context() {
            bail!(
                ContextMismatch,
                "a buffer belongs to another context than the queue: download it and upload it again"
            );
        }
        Ok(())
    }

    /// Its addresses, and whether the command may write them.
    fn declared(&self) -> (Range<usize>, bool) {
        let start = self.as_ptr().addr();
        (start..start + self.bytes.len(), self.access.writes())
    }

    #[inline]
    fn dependencies(&self, queue: &Queue, after: &mut Events) -> Mark {
        let mut history = self.memory.0.history.lock();
        if queue.context().backend().moves_whole_buffers() {
            let users = history.before_host(self.access.writes());
            let pending = users
                .iter()
                .map(Event::command)
                .filter(|user| !user.is_settled());
            after.extend(pending.map(Event::order_only));
        }
        history.dependencies(queue, &self.bytes, self.access, after)
    }

    #[inline]
    fn record_after(&self, queue: &Queue, mark: Mark, event: &Event) {
        let memory = &self.memory.0;
        (memory.history.lock()).record(queue, &self.bytes, self.access, mark, event.command());
        if self.access == Access::DoubtfulRead {
            memory.host.note_doubtful_read();
        }
    }
}

/// Submits `command` behind `explicit` and whatever `uses` demand, and records it in each.
#[inline]
pub fn submit(
    queue: &Queue,
    explicit: &[&Event],
    uses: &[Use<'_>],
    command: impl FnOnce(&[&Event]) -> Result<Event>,
) -> Result<Event> {
    let mut first_writes = SmallVec::<[&TrackedMemory; 2]>::new();
    for used in uses {
        used.check_context(queue)?;
        let (memory, contents) = (used.memory, &used.memory.0.contents);
        if contents.is_defined() {
            continue;
        }
        let overwrites_all = used.access == Access::Overwrite && used.bytes.len() == memory.size();
        if overwrites_all && !contents.is_known_to_be_written() {
            first_writes.push(memory);
        } else {
            memory.define_for_command(queue)?;
        }
    }
    let event = submit_in_order(queue, explicit, uses, command)?;
    (first_writes.iter()).for_each(|memory| memory.0.contents.note_whole_write(&event));
    Ok(event)
}

/// The part of [`submit`] that follows its checks.
#[inline]
pub(super) fn submit_in_order(
    queue: &Queue,
    explicit: &[&Event],
    uses: &[Use<'_>],
    command: impl FnOnce(&[&Event]) -> Result<Event>,
) -> Result<Event> {
    let (mut implied, mut marks) = (Events::new(), SmallVec::<[Mark; 32]>::new());
    for used in uses {
        if used.access.writes() {
            used.memory.hide_from_host()?;
        }
        marks.push(used.dependencies(queue, &mut implied));
    }
    let after: SmallVec<[&Event; 16]> = explicit.iter().copied().chain(&implied).collect();
    let _declaration = sanitize::is_on().then(|| Declaration::new(uses.iter().map(Use::declared)));
    let event = command(&after)?;
    for (used, &mark) in uses.iter().zip(&marks) {
        used.record_after(queue, mark, &event);
    }
    Ok(event)
}

/// Fails if this thread is running a host task that such a command would have to wait for, so that
/// waiting for the command would never end.
#[inline]
pub fn check_can_wait(queue: &Queue, explicit: &[&Event], uses: &[Use<'_>]) -> Result<()> {
    os::check_not_forked()?;
    check_task_can_wait(|| {
        let mut implied = Events::new();
        (uses.iter()).for_each(|used| _ = used.dependencies(queue, &mut implied));
        let after = explicit.iter().copied().chain(&implied);
        let commands = after.map(|event| event.command().clone());
        commands.chain(queue.commands_ahead()).collect()
    })
}
