//! Commands: enqueueing them, and learning for certain that they have ended.
//!
//! A [`Command`] is enqueued on a [`Timeline`], which is a native queue with the commands in flight
//! on it. A [`Gate`] is a command that the host ends. Each context has one [`Scheduler`], which holds
//! what its timelines have in common.
//!
//! One rule carries the rest: a command is *settled*, which means that its outcome is recorded, only
//! once it has ended and all its predecessors are settled. Its predecessors are its dependencies,
//! and the commands that its queue's order puts before it.

mod activity;
mod ancestry;
mod command;
mod dependencies;
pub(crate) mod exit;
mod failures;
mod flush;
mod gate;
mod label;
mod loss;
pub(crate) mod monitor;
mod notices;
mod progress;
mod timeline;
mod traced;
mod turn;

use std::sync::{Arc, OnceLock};

use self::activity::Activity;
pub(crate) use self::activity::Fence;
pub(crate) use self::ancestry::{check_task_can_wait, mark_as_preceding_a_task, run_as_task};
pub(crate) use self::command::Command;
pub(crate) use self::dependencies::{Commands, Dependencies, push_pruning};
pub use self::failures::ErrorHandler;
pub(crate) use self::gate::Gate;
pub(crate) use self::label::Label;
use self::notices::Notices;
pub(crate) use self::notices::{Notice, Upstream};
pub(crate) use self::timeline::{Submission, Timeline};
pub(crate) use self::traced::{OnHost, wait_for_commands_in_flight};
use crate::backend::Backend;
use crate::error::Error;
use crate::registry::Registry;
use crate::sync::{AtomicUsize, Mutex, Ordering};

/// By [`Backend::id`].
static SCHEDULERS: Registry<Scheduler> = Registry::new();

/// What the timelines of one context have in common.
pub(crate) struct Scheduler {
    backend: Backend,
    activity: Activity,
    notices: Notices,
    deferred_flushes: Mutex<flush::Deferred>,
    /// How many of the context's gates have not been opened yet.
    closed_gates: AtomicUsize,
    /// Set for good once the device is lost.
    loss: OnceLock<Error>,
}

impl Scheduler {
    pub(crate) fn new(backend: Backend) -> Arc<Self> {
        let scheduler = Arc::new(Self {
            backend,
            activity: Activity::default(),
            notices: Notices::default(),
            deferred_flushes: Mutex::default(),
            closed_gates: AtomicUsize::new(0),
            loss: OnceLock::new(),
        });
        SCHEDULERS.set(scheduler.backend.id(), &scheduler);
        scheduler
    }

    #[inline]
    pub(crate) fn backend(&self) -> &Backend {
        &self.backend
    }

    /// Whether some command may be waiting for work on the host, or for another context.
    #[inline]
    pub(crate) fn has_closed_gates(&self) -> bool {
        self.closed_gates.load(Ordering::Acquire) > 0
    }
}
