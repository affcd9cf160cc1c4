//! Where one block is, and the commands that move it.

use std::sync::{Arc, Weak};

use crate::cl::{self, Mapping};
use crate::error::{ErrorKind, Result};
use crate::event::{Command, Commands, Dependencies};
use crate::host::monitor;
use crate::memory::HostAccess;
use crate::queue::Timeline;

/// Who has the block, once `Entry::moving` has ended.
pub(super) enum Place {
    Device,
    Host,
    /// The host has the bytes, but after a failed unmap nobody knows if the block is mapped.
    Stranded,
    /// Mapped for reading, with the bytes as they arrived, if anyone has seen them arrive.
    Mirror(Option<Box<[u8]>>),
}

pub(super) struct Entry {
    pub(super) address: usize,
    pub(super) bytes: usize,
    pub(super) place: Place,
    /// The last map or unmap, until it is known to have ended.
    pub(super) moving: Option<Arc<Command>>,
    /// The commands that have used it since the device last got it. Some may have ended.
    pub(super) users: Commands,
    pub(super) access: HostAccess,
    /// Each view of the block holds a strong reference.
    pub(super) views: Weak<()>,
    pub(super) is_away: bool,
}

impl Entry {
    pub(super) fn unfinished(&self) -> impl Iterator<Item = &Arc<Command>> {
        self.users
            .iter()
            .chain(&self.moving)
            .filter(|command| !command.poll())
    }

    pub(super) fn add_user(&mut self, timeline: &Timeline, command: &Arc<Command>) {
        if self.users.last().is_some_and(|last| timeline.implies(last)) {
            self.users.pop();
        }
        if self.users.len() == self.users.capacity() {
            self.users
                .retain(|user| !user.poll() && !timeline.implies(user));
            // Room for as many again keeps this scan's cost per command constant.
            self.users.reserve(self.users.len());
        }
        self.users.push(Arc::clone(command));
    }

    /// Forgets the last move if it has ended. If it failed, the bytes are where they were.
    pub(super) fn finish_move(&mut self) -> Result<()> {
        let ended = self.moving.take_if(|command| command.is_settled());
        ended
            .map_or(Ok(()), |command| command.result())
            .inspect_err(|_| {
                self.place = match self.place {
                    Place::Device => Place::Stranded,
                    _ => Place::Device,
                };
            })
    }

    /// The host's copy.
    ///
    /// # Safety
    ///
    /// The block must be mapped, and its map must have ended.
    unsafe fn host_bytes(&self) -> &[u8] {
        // SAFETY: the caller's promise. The user may not write a block while it changes hands.
        unsafe { std::slice::from_raw_parts(cl::pointer(self.address).cast(), self.bytes) }
    }

    /// Enqueues whatever gives the block to the device, behind `after`.
    pub(super) fn hand_over(
        &mut self,
        timeline: &Arc<Timeline>,
        after: &[Arc<Command>],
    ) -> Result<()> {
        self.finish_move()?;
        if matches!(self.place, Place::Stranded) {
            self.take_back(timeline, Mapping::Overwrite)?;
        }
        let changes = match &self.place {
            Place::Device => return Ok(()),
            // SAFETY: the arrived bytes are recorded only once the map has ended.
            Place::Mirror(Some(arrived)) => changed_span(arrived, unsafe { self.host_bytes() }),
            Place::Host | Place::Stranded | Place::Mirror(None) => None,
        };
        let earlier: Commands = after.iter().chain(&self.moving).cloned().collect();
        let mut queue = timeline.lock();
        // SAFETY: the block is mapped once `moving` ends, and the heap's fence covers the command.
        let unmap = queue.record_after(Dependencies::default(), &earlier, |slot| unsafe {
            slot.unmap(self.address)
        })?;
        self.place = Place::Device;
        self.users.clear();
        self.moving = Some(Arc::clone(&unmap));
        if let Some((offset, bytes)) = changes {
            let (usm, from) = (
                timeline.backend().usm()?,
                bytes.as_ptr().expose_provenance(),
            );
            // SAFETY: the span lies within the block, and `bytes` lives until the copy has ended.
            let copy = queue.record(Dependencies::hidden([unmap]), |slot| unsafe {
                usm.copy(slot, self.address + offset, from, bytes.len())
            })?;
            self.moving = Some(Arc::clone(&copy));
            monitor::after([copy], move || drop(bytes));
        }
        Ok(())
    }

    /// Enqueues the map of a block that the device has, behind its users.
    pub(super) fn take_back(&mut self, timeline: &Arc<Timeline>, mapping: Mapping) -> Result<()> {
        let earlier: Commands = self.users.iter().chain(&self.moving).cloned().collect();
        // SAFETY: the block is coarse-grained SVM, and the heap's fence covers the command.
        let map = timeline
            .lock()
            .record_after(Dependencies::default(), &earlier, |slot| unsafe {
                slot.map(self.address, self.bytes, mapping)
            });
        self.moving = Some(map.map_err(|error| {
            error.during(ErrorKind::Driver, "cannot give memory back to the host")
        })?);
        self.place = if matches!(mapping, Mapping::Read) {
            Place::Mirror(None)
        } else {
            Place::Host
        };
        Ok(())
    }

    /// Enqueues a refresh of the host's copy that leaves the block with the device, without
    /// waiting for its users.
    pub(super) fn peek(&self, timeline: &Arc<Timeline>) -> Result<Arc<Command>> {
        let (mut queue, after) = (timeline.lock(), Dependencies::hidden(self.moving.clone()));
        // SAFETY: the block is coarse-grained SVM, and the heap's fence covers the command.
        let map = queue.record(after, |slot| unsafe {
            slot.map(self.address, self.bytes, Mapping::Read)
        })?;
        // SAFETY: as above, and it is mapped by then.
        queue.record(Dependencies::hidden([map]), |slot| unsafe {
            slot.unmap(self.address)
        })
    }

    pub(super) fn is_viewed(&self) -> bool {
        self.views.strong_count() > 0
    }

    pub(super) fn mapping(&self) -> Mapping {
        if self.is_viewed() {
            Mapping::Read
        } else {
            Mapping::ReadWrite
        }
    }

    /// Whether the host can use the block now.
    pub(super) fn has_arrived(&mut self) -> bool {
        if self.finish_move().is_err()
            || self.moving.is_some()
            || matches!(self.place, Place::Device)
        {
            return false;
        }
        self.users.clear();
        if matches!(self.place, Place::Mirror(None)) {
            // SAFETY: it is mapped, and nothing is moving it.
            self.place = Place::Mirror(Some(unsafe { self.host_bytes() }.into()));
        }
        true
    }
}

/// The offset and bytes of the shortest span of `now` that holds every difference from `before`.
fn changed_span(before: &[u8], now: &[u8]) -> Option<(usize, Vec<u8>)> {
    if before == now {
        return None;
    }
    let differs = |(a, b): (&u8, &u8)| a != b;
    let first = before.iter().zip(now).position(differs)?;
    let last = before.iter().zip(now).rposition(differs)?;
    Some((first, now[first..=last].to_vec()))
}
