//! Finds the host's writes to shared and host memory that a pending command uses.
//!
//! A GPU has a copy of such memory from the command's submission until the program waits, and that copy
//! then replaces the host's. On a CPU there is one copy, in which nobody can tell the host's writes from
//! a running kernel's. So the call that submits a command waits for it, and takes a digest of the host's
//! bytes. They must still have that digest when the program learns that the command has ended.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{mem, slice};

use parking_lot::Mutex;

use super::ledger::{Key, Record};
use crate::backend::Backend;
use crate::cl;
use crate::error::Result;
use crate::sanitize::{self, report};
use crate::schedule::Label;

/// A wait in one context can tell the program about commands of any other. Holding this lock keeps the
/// watched bytes allocated, and keeps the library from changing them.
static WATCH: Mutex<Watch> = Mutex::new(Watch {
    now: Moment(0),
    watched: BTreeMap::new(),
});

/// How often the host has been given memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Moment(u64);

struct Watch {
    now: Moment,
    watched: BTreeMap<Key, Watched>,
}

struct Watched {
    record: Arc<Record>,
    command: Label,
    digest: blake3::Hash,
}

impl Watched {
    fn check(self) -> Result<()> {
        let (record, command) = (&self.record, &self.command);
        if is_shared_with_other_code(record) || digest(record) == self.digest {
            return Ok(());
        }
        Err(report(format!(
            "host write during a command: the host wrote to {record} while {command} was using it. A GPU \
             would lose that write, so wait for the command first{}",
            record.describe_last_use()
        )))
    }
}

pub(super) fn now() -> Moment {
    WATCH.lock().now
}

/// Watches an allocation whose `command` has ended, unless the host may have been given it `since` that
/// was submitted, or something else may write it. Its host bytes must be readable.
pub(super) fn start(record: &Arc<Record>, command: &Label, since: Moment) {
    let mut watch = WATCH.lock();
    if watch.now == since
        && record.writers.lock().have_ended()
        && !is_shared_with_other_code(record)
    {
        let watched = Watched {
            record: Arc::clone(record),
            command: command.clone(),
            digest: digest(record),
        };
        watch.watched.insert(record.key, watched);
    }
}

/// Ends the watch of a block that the next command is about to use.
pub(super) fn stop(key: Key) -> Result<()> {
    let mut watch = WATCH.lock();
    watch.watched.remove(&key).map_or(Ok(()), Watched::check)
}

/// Ends the watch of the block at `address`, which is about to be mapped or freed.
#[inline]
pub(in crate::memory) fn host_may_use(backend: &Backend, address: usize) {
    if sanitize::is_on() {
        WATCH.lock().now.0 += 1;
        // The finding is reported, and is no reason to keep the block from the host.
        _ = stop((backend.id(), address));
    }
}

/// Ends every watch, since the program is about to learn that commands have ended.
#[inline]
pub(in crate::memory) fn host_may_use_all() -> Result<()> {
    #[cold]
    fn stop_all() -> Result<()> {
        let mut watch = WATCH.lock();
        watch.now.0 += 1;
        let watched = mem::take(&mut watch.watched).into_values();
        watched.map(Watched::check).fold(Ok(()), Result::and)
    }

    match sanitize::is_on() {
        true => stop_all(),
        false => Ok(()),
    }
}

/// Other code's commands may write any of the context's memory without our knowing.
fn is_shared_with_other_code(record: &Record) -> bool {
    (record.scheduler.upgrade()).is_none_or(|scheduler| scheduler.backend().is_exported())
}

fn digest(record: &Record) -> blake3::Hash {
    let (start, len) = (cl::pointer(record.block.start), record.block.len);
    // SAFETY: the caller holds `WATCH`, which a free takes too. Only a faulty program writes the bytes now.
    blake3::hash(unsafe { slice::from_raw_parts(start.cast(), len) })
}
