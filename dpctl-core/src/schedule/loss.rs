//! Tells a lost device from a driver that refuses calls for a while.
//!
//! OpenCL has no status for a lost device, so after a suspicious refusal we ask the device for the
//! least possible work on a queue of its own. It is lost if it keeps refusing that too. A device that
//! merely has no room for that queue is not, unless it also fails a wait for work that it has accepted.

use std::sync::Arc;
use std::time::Duration;

use opencl_sys::{
    CL_DEVICE_NOT_AVAILABLE, CL_INVALID_COMMAND_QUEUE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES,
};

use super::turn::Turn;
use super::{Command, Scheduler, monitor};
use crate::cl::{self, WaitList};
use crate::error::{Error, ErrorKind, Result};
use crate::threads::poll_for;

/// A device is lost once it has refused work for this long, or at once if its driver says so.
const GRACE: Duration = Duration::from_secs(2);
/// How soon a call that must not be given up is made again.
const RETRY_AFTER: Duration = Duration::from_millis(10);
/// How many kernels a message names.
const MAX_NAMES: usize = 8;

impl Scheduler {
    /// Fails if the device is known to be lost.
    #[inline]
    pub(crate) fn check_device(&self) -> Result<()> {
        self.loss.get().cloned().map_or(Ok(()), Err)
    }

    /// The loss of the device if that is why the driver refused a call, and otherwise `refusal`. It
    /// may take [`GRACE`] to find out, so no lock may be held.
    #[cold]
    pub(crate) fn explain(&self, refusal: Error) -> Error {
        let is_suspicious = self.means_loss(&refusal)
            || matches!(
                refusal.opencl_code(),
                Some(CL_OUT_OF_RESOURCES | CL_INVALID_COMMAND_QUEUE)
            );
        let loss = is_suspicious
            .then(|| self.probe_for_loss(&refusal))
            .flatten();
        loss.unwrap_or(refusal)
    }

    /// Makes a call that a queue would be stuck without, and calls `then` once it has succeeded or
    /// the device is lost. After a refusal it goes on trying on our own threads.
    pub(super) fn retry_until_done(
        self: &Arc<Self>,
        call: impl Fn() -> Result<()> + Send + 'static,
        then: impl FnOnce() + Send + 'static,
    ) {
        match call() {
            Err(refusal) if self.check_device().is_ok() => {
                let scheduler = Arc::clone(self);
                monitor::later(RETRY_AFTER, move || {
                    let cause = scheduler.explain(refusal);
                    log::debug!("trying again: {cause}");
                    scheduler.retry_until_done(call, then);
                });
            }
            _ => then(),
        }
    }

    /// The error for the loss of the device, if it is lost. No lock may be held here either.
    #[cold]
    pub(crate) fn probe_for_loss(&self, symptom: &Error) -> Option<Error> {
        self.probe(symptom, false)
    }

    fn probe(&self, symptom: &Error, is_from_wait: bool) -> Option<Error> {
        let backend = &self.backend;
        let probe = || {
            let turn = Turn::take(backend);
            (backend.devices.iter()).try_for_each(|device| {
                match cl::Queue::new(&backend.handle, device.handle(), 0) {
                    Ok(queue) => run_marker(&queue, turn.is_some()),
                    Err(refusal) if is_from_wait || self.means_loss(&refusal) => Err(refusal),
                    Err(_) => Ok(()),
                }
            })
        };
        if self.loss.get().is_none() && is_lost(symptom, probe, |e| self.means_loss(e)) {
            let loss = describe(symptom, &self.kernels_in_flight());
            self.loss.get_or_init(|| loss);
        }
        self.loss.get().cloned()
    }

    fn means_loss(&self, error: &Error) -> bool {
        let after_fault = self.backend.driver.workarounds.status_after_fault;
        (error.opencl_code())
            .is_some_and(|code| code == CL_DEVICE_NOT_AVAILABLE || Some(code) == after_fault)
    }

    /// The first few, each queue's oldest first.
    fn kernels_in_flight(&self) -> Vec<Arc<str>> {
        let mut names = Vec::new();
        for timeline in self.busy_timelines() {
            for name in timeline.in_flight().iter().flat_map(|c| c.kernels()) {
                if names.len() < MAX_NAMES && !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        names
    }
}

/// The error for the loss of `command`'s device, if that is why a wait for it gave `symptom`.
pub(super) fn probe_for_loss(command: &Command, symptom: &Error) -> Option<Error> {
    if let Some(scheduler) = command.scheduler() {
        return scheduler.probe(symptom, true);
    }
    let probe = || {
        // SAFETY: the command's event keeps its context live, and the context its devices.
        let context = unsafe { cl::Context::retain(cl::pointer(command.context())) }?;
        context.devices()?.into_iter().try_for_each(|device| {
            // SAFETY: as above.
            let device = unsafe { cl::Device::retain(device) }?;
            run_marker(&cl::Queue::new(&context, &device, 0)?, true)
        })
    };
    is_lost(symptom, probe, |_| false).then(|| describe(symptom, &[]))
}

fn run_marker(queue: &cl::Queue, may_wait: bool) -> Result<()> {
    let marker = queue.after(&WaitList::default()).marker();
    if !may_wait {
        return marker?.status().map(drop);
    }
    (marker.and_then(|marker| marker.wait())).or_else(|_| queue.finish())
}

fn is_lost(
    symptom: &Error,
    probe: impl Fn() -> Result<()>,
    means_loss: impl Fn(&Error) -> bool,
) -> bool {
    // A shortage on the host says nothing about the device, which may well be working.
    let is_about_device = |error: &Error| error.opencl_code() != Some(CL_OUT_OF_HOST_MEMORY);
    if !is_about_device(symptom) {
        return false;
    }
    let mut refusal = None;
    poll_for(GRACE, || {
        refusal = probe().err().filter(is_about_device);
        (refusal.as_ref()).is_none_or(|refusal| means_loss(symptom) || means_loss(refusal))
    });
    refusal.is_some()
}

fn describe(symptom: &Error, kernels: &[Arc<str>]) -> Error {
    let names: Vec<_> = kernels.iter().map(|name| format!("`{name}`")).collect();
    let culprits = match &names[..] {
        [] => String::new(),
        [name] => format!(" while kernel {name} was in flight"),
        names => format!(" while the kernels {} were in flight", names.join(", ")),
    };
    let loss = format!(
        "the device was lost{culprits}, as happens when a kernel touches memory out of bounds, and \
         this context cannot be used again"
    );
    symptom.clone().during(ErrorKind::CommandFailed, loss)
}
