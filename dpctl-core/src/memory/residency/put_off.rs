//! Putting off a block's return to the host until the host wants it.
//!
//! Such a block follows the rules of [`at_wait`](super::at_wait), except that where it would come back,
//! it stays on the device and is marked as having missed a return. [`Residency::catch_up`] then gives
//! the host what it would have had: when its owner resumes it, or when a thread touches it.

use std::sync::Arc;

use super::place::{Goal, Purpose};
use super::{Record, Residency};
use crate::error::Result;
use crate::os::Protection;
use crate::schedule::{Command, Timeline};
use crate::{advice, env, sanitize};

const VARIABLE: &str = "DPCTL_SHARED_MIGRATION";
/// A block that has come back this many times, and this many bytes in all, gets a warning.
const COSTLY_RETURNS: usize = 16;
const COSTLY_BYTES: usize = 1 << 30;

/// When shared or host memory that is not tracked comes back to the host, on the coarse tier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Migration {
    /// As `DPCTL_SHARED_MIGRATION` says, or else as for `OnWait`, with a warning if that gets costly.
    #[default]
    Default,
    /// Whenever the user can tell that its last command has ended.
    OnWait,
    /// When the host first touches it after that. Where this cannot be arranged, it is `OnWait`.
    OnTouch,
    /// Not at all: the host promises not to touch it until it is given another setting.
    Paused,
}

impl Migration {
    pub(in crate::memory) fn from_environment() -> Result<Self> {
        let setting = env::parse(VARIABLE, "`on-wait` or `on-touch`", |text| {
            match text.to_lowercase().as_str() {
                "on-wait" => Some(Self::OnWait),
                "on-touch" => Some(Self::OnTouch),
                _ => None,
            }
        });
        setting.map(Option::unwrap_or_default)
    }
}

/// A return that did not happen. While a block has one, only `catch_up` may map it.
pub(super) struct MissedReturn {
    /// `None` for a paused block.
    _protection: Option<Protection>,
    /// A move after whose success the host has the bytes.
    step: Option<Arc<Command>>,
}

impl Residency {
    /// If the block is no longer paused, it has made any missed return by the time that this returns.
    pub(in crate::memory) fn set_migration(
        &self,
        block: usize,
        migration: Migration,
    ) -> Result<()> {
        if let Some(record) = self.table.lock().blocks.get_mut(&block) {
            record.migration = migration;
        }
        match migration {
            Migration::Paused => Ok(()),
            _ => self.catch_up(block),
        }
    }

    /// Whether a block that is due to return now can stay on the device instead.
    pub(super) fn puts_off_return(&self, block: usize, record: &mut Record) -> bool {
        if let Some(missed) = &mut record.missed_return {
            missed.step = None;
            return true;
        }
        // Other code uses a viewed block without our knowing, and a lost one has its bytes on the host.
        if record.is_viewed() || !record.copies.is_on_device() {
            return false;
        }
        let migration = match record.migration {
            Migration::Default => self.default_migration,
            chosen => chosen,
        };
        let protection = match migration {
            Migration::Paused => None,
            // The sanitizer reads the host's bytes, which must not count as a touch.
            Migration::OnTouch if sanitize::is_on() => return false,
            Migration::OnTouch => match self.protect(block, record) {
                None => return false,
                protection => protection,
            },
            Migration::OnWait => return false,
            Migration::Default => {
                self.count_return(record);
                return false;
            }
        };
        record.missed_return = Some(MissedReturn {
            _protection: protection,
            step: None,
        });
        true
    }

    fn protect(&self, block: usize, record: &Record) -> Option<Protection> {
        let guarantees = self.scheduler.backend().driver.guarantees;
        let (_, bytes) = record.copies.range();
        guarantees
            .moves_protected_pages_from
            .filter(|&least| bytes >= least)?;
        let residency = self.itself.clone();
        let on_touch = move || (residency.upgrade()).map_or(Ok(()), |r| r.catch_up(block));
        // SAFETY: the block is SVM, and loses its missed return before it is reused or freed.
        let protection = unsafe { Protection::new(block..block + bytes, on_touch) };
        (protection.inspect_err(|e| log::debug!("memory moves on waits, not on touch: {e}"))).ok()
    }

    fn count_return(&self, record: &mut Record) {
        let (_, bytes) = record.copies.range();
        record.returns += 1;
        if record.returns >= COSTLY_RETURNS && record.returns.saturating_mul(bytes) >= COSTLY_BYTES
        {
            let (times, mebibytes) = (record.returns, bytes as f64 / f64::from(1 << 20));
            self.has_advised.get_or_init(|| {
                advice::give(format!(
                    "an allocation of {mebibytes:.1} MiB has come back from the device {times} times, \
                     since every wait returns shared memory to the host. If the host does not need it \
                     that often, use device or tracked memory (dpctl.Array in Python), keep no view \
                     of it, or set {VARIABLE}=on-touch. {VARIABLE}=on-wait keeps this behaviour and \
                     silences this warning"
                ))
            });
        }
    }

    /// Blocks until the host has the bytes that the block's missed returns would have given it. It
    /// never waits for a user's command.
    pub(in crate::memory) fn catch_up(&self, block: usize) -> Result<()> {
        loop {
            let mut table = self.table.lock();
            let service_queue = table.service_queue(&self.scheduler)?;
            let Some(record) = table.blocks.get_mut(&block) else {
                return Ok(());
            };
            let Some(step) = record.step_toward_catching_up(&service_queue)? else {
                return Ok(());
            };
            drop(table);
            step.wait();
        }
    }

    /// Unprotects every block, ahead of the context's memory going back to the driver.
    pub(in crate::memory) fn forget_missed_returns(&self) {
        let blocks = &mut self.table.lock().blocks;
        blocks.values_mut().for_each(|r| r.missed_return = None);
    }
}

impl Record {
    /// Why the host has the block, or is getting it. A refresh beside running commands does not count.
    pub(super) fn host_purpose(&self) -> Option<Purpose> {
        let is_refresh = |purpose| purpose == Purpose::Read && self.missed_return.is_some();
        self.copies
            .purpose()
            .filter(|&purpose| !is_refresh(purpose))
    }

    /// The move to wait for before the next call, or `None` once the host has caught up.
    fn step_toward_catching_up(&mut self, queue: &Arc<Timeline>) -> Result<Option<Arc<Command>>> {
        let Some(missed) = &mut self.missed_return else {
            return Ok(None);
        };
        if let Some(step) = missed.step.as_ref().filter(|step| !step.is_settled()) {
            return Ok(Some(Arc::clone(step)));
        }
        let has_bytes = missed.step.take().map(|step| step.result()).transpose();
        self.advance();
        let (has_bytes, is_mapped_for_refresh) = (
            has_bytes?.is_some(),
            self.copies.purpose() == Some(Purpose::Read),
        );
        if has_bytes && !is_mapped_for_refresh {
            self.missed_return = None;
            return Ok(None);
        }
        if let Some(earlier) = self.copies.pending_move() {
            return Ok(Some(Arc::clone(earlier)));
        }
        // Commands may have been given the block again. The host would then still have the bytes of the
        // last return, and may read those that the commands do not write. So it gets a refresh: a map
        // for reading and an unmap, which leave the device's bytes alone. Where OpenCL's rules forbid
        // that, it has to wait for the next return.
        let can_refresh = queue.backend().driver.guarantees.reads_beside_kernels;
        let goal = match self.stay.is_over() {
            _ if is_mapped_for_refresh => Goal::Device,
            true => Goal::Host(Purpose::Modify),
            false if can_refresh => Goal::Host(Purpose::Read),
            false => Goal::Device,
        };
        let step = self.move_toward(goal, queue, &[])?;
        match (&mut self.missed_return, &step) {
            (missed, None) => *missed = None,
            (Some(missed), _) if has_bytes || goal != Goal::Device => missed.step.clone_from(&step),
            _ => {}
        }
        Ok(step)
    }
}
