//! Where one block is, and the one way to move it.
//!
//! ```text
//!            unmap                 ended
//!    Host ──────────▶ ToDevice ──────────▶ Device
//!     ▲                  │ failed           │  ▲
//!     │ ended            ▼                  │  │ failed
//!     │                 Lost                │  │
//!     │                  │ map, no bytes    │  │
//!     └─────────────── ToHost ◀─────────────┘──┘
//!                                 map
//! ```

use std::mem;
use std::sync::Arc;

use crate::cl::{Location, Mapping};
use crate::error::{ErrorKind, Result};
use crate::memory::sanitize;
use crate::recorder::Work;
use crate::recorder::format::{MOVE_TO_DEVICE, MOVE_TO_HOST};
use crate::schedule::{Command, Commands, Dependencies, Gate, Label, Timeline, monitor};
use crate::threads::pool;

/// What the host wants a block for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// To read the device's bytes, and change them.
    Modify,
    /// To change them without reading, so that nothing has to come to the host.
    Overwrite,
    /// To read them, while commands may do so too.
    Read,
    /// To read and change them while other code may write the device's copy at any time. An unmap
    /// would overwrite all of that, so the block is mapped for reading, and we send the changes.
    Mirror,
}

impl Purpose {
    fn mapping(self) -> Mapping {
        match self {
            Self::Modify => Mapping::ReadWrite,
            Self::Overwrite => Mapping::Overwrite,
            Self::Read | Self::Mirror => Mapping::Read,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    Device,
    Host(Purpose),
}

enum Place {
    /// It is mapped. A mirror keeps the bytes as they arrived, to find the host's changes by.
    Host(Purpose, Box<[u8]>),
    ToDevice(Arc<Command>),
    Device,
    ToHost(Purpose, Arc<Command>),
    /// The host's bytes are the right ones, but after this failed move nobody knows if it is mapped.
    Lost(Arc<Command>),
}

/// A block that has a copy on each side.
pub(super) struct TwoCopies {
    start: Location,
    bytes: usize,
    place: Place,
}

impl TwoCopies {
    /// A block that has never been mapped.
    pub(super) fn new(start: Location, bytes: usize) -> Self {
        Self {
            start,
            bytes,
            place: Place::Device,
        }
    }

    /// Its start and size.
    pub(super) fn range(&self) -> (Location, usize) {
        (self.start, self.bytes)
    }

    /// Why the host has the block, or is getting it. `None` if it is not.
    pub(super) fn purpose(&self) -> Option<Purpose> {
        match self.place {
            Place::Host(purpose, _) | Place::ToHost(purpose, _) => Some(purpose),
            Place::ToDevice(_) | Place::Device | Place::Lost(_) => None,
        }
    }

    /// Whether the device has the right bytes, and no move is under way.
    pub(super) fn is_on_device(&self) -> bool {
        matches!(self.place, Place::Device)
    }

    /// The last move, until [`Self::advance`] has seen it end.
    pub(super) fn pending_move(&self) -> Option<&Arc<Command>> {
        match &self.place {
            Place::ToDevice(command) | Place::ToHost(_, command) => Some(command),
            Place::Host(..) | Place::Device | Place::Lost(_) => None,
        }
    }

    /// Takes note of the last move if it is settled, and returns whether it has failed. Whoever
    /// waits for a move, or depends on it, gets its error from there.
    pub(super) fn advance(&mut self) -> bool {
        let ended = self.pending_move().filter(|command| command.is_settled());
        let Some(has_failed) = ended.map(|command| command.failure().is_some()) else {
            return false;
        };
        self.place = match (mem::replace(&mut self.place, Place::Device), has_failed) {
            (Place::ToDevice(failed) | Place::ToHost(Purpose::Overwrite, failed), true) => {
                Place::Lost(failed)
            }
            (Place::ToHost(Purpose::Mirror, _), false) => {
                // SAFETY: the map has ended.
                Place::Host(Purpose::Mirror, unsafe { self.host_bytes() }.into())
            }
            (Place::ToHost(purpose, _), false) => Place::Host(purpose, Box::default()),
            _ => Place::Device,
        };
        has_failed
    }

    /// Takes the next step toward `goal`, on `timeline` and behind `earlier`. It returns the move that
    /// must end first, or `None` if the block is there.
    ///
    /// One call is enough for the device. For the host, call it again once the move has ended, since a
    /// map must not overwrite the host's bytes before they are known to have reached the device.
    pub(super) fn move_toward(
        &mut self,
        goal: Goal,
        timeline: &Arc<Timeline>,
        earlier: &[Arc<Command>],
    ) -> Result<Option<Arc<Command>>> {
        use Purpose::{Modify, Overwrite};

        match (&self.place, goal) {
            (Place::Device, Goal::Device) | (Place::ToDevice(_), _) => {}
            (Place::ToHost(..), Goal::Host(_)) => {}
            (Place::Host(Modify | Overwrite, _), Goal::Host(Modify | Overwrite)) => {}
            (Place::Host(has, _), Goal::Host(wanted)) if *has == wanted => {}
            (Place::Host(..), _) | (Place::ToHost(..), Goal::Device) => {
                self.unmap(timeline, earlier)?;
            }
            (Place::Device, Goal::Host(purpose)) => self.map(purpose, timeline, &[])?,
            (Place::Lost(last), _) => {
                self.map(Overwrite, timeline, &[Arc::clone(last)])?;
                if goal == Goal::Device {
                    self.unmap(timeline, earlier)?;
                }
            }
        }
        Ok(self.pending_move().cloned())
    }

    /// Forgets what the host has changed in a mirror, whose allocation is gone.
    pub(super) fn discard_changes(&mut self) {
        if let Place::Host(Purpose::Mirror, _) = self.place {
            self.place = Place::Host(Purpose::Read, Box::default());
        }
    }

    fn map(
        &mut self,
        purpose: Purpose,
        timeline: &Arc<Timeline>,
        earlier: &[Arc<Command>],
    ) -> Result<()> {
        let workarounds = &timeline.backend().driver.workarounds;
        let mapping = match purpose.mapping() {
            Mapping::Overwrite if workarounds.invalidating_maps_upload_nothing => {
                Mapping::ReadWrite
            }
            mapping => mapping,
        };
        let usm = timeline.backend().usm()?;
        sanitize::host_may_use(timeline.backend(), self.start.address());
        let map = timeline.submit(|queue| {
            queue.describe(|| match mapping {
                Mapping::Overwrite => Work::Sync("map"),
                _ => self.describe(MOVE_TO_HOST, self.bytes),
            });
            // SAFETY: the block has two copies, and is not reused while it has a pending move.
            queue.enqueue_behind(self.label(), Default::default(), earlier, |next| unsafe {
                usm.map(next, self.start, self.bytes, mapping)
            })
        });
        let map = map.map_err(|e| e.during(ErrorKind::Driver, "cannot give memory to the host"))?;
        self.place = Place::ToHost(purpose, map);
        Ok(())
    }

    fn unmap(&mut self, timeline: &Arc<Timeline>, earlier: &[Arc<Command>]) -> Result<()> {
        let changes = match &self.place {
            // SAFETY: the block is mapped.
            Place::Host(Purpose::Mirror, arrived) => changes(arrived, unsafe { self.host_bytes() }),
            _ => None,
        };
        let usm = timeline.backend().usm()?;
        let mapping = self.purpose().map_or(Mapping::Read, Purpose::mapping);
        let mut map: Commands = self.pending_move().cloned().into_iter().collect();
        // On the buffer tier, this uploads what the map is still downloading.
        let backend = timeline.backend();
        let would_read_early = backend.driver.workarounds.uploads_read_early
            && backend.buffers().is_some()
            && mapping == Mapping::ReadWrite;
        if let Some(download) = self.pending_move().filter(|_| would_read_early) {
            map.push(Gate::bridge(timeline.scheduler(), download)?);
        }
        let unmap = timeline.submit(|queue| {
            queue.describe(|| match mapping {
                Mapping::Read => Work::Sync("unmap"),
                _ => self.describe(MOVE_TO_DEVICE, self.bytes),
            });
            // SAFETY: as for the map, and the block is mapped by the time that this runs.
            queue.enqueue_behind(
                self.label(),
                Dependencies::hidden(map),
                earlier,
                |next| unsafe { usm.unmap(next, self.start, self.bytes, mapping) },
            )
        })?;
        let Some((offset, bytes)) = changes else {
            self.place = Place::ToDevice(unmap);
            return Ok(());
        };
        self.place = Place::Lost(Arc::clone(&unmap));
        let from = Location::Elsewhere(bytes.as_ptr().expose_provenance());
        let copy = timeline.submit(|queue| {
            queue.describe(|| self.describe(MOVE_TO_DEVICE, bytes.len()));
            // SAFETY: the span lies within the block, and `bytes` lives until the copy has ended.
            queue.enqueue(self.label(), Dependencies::hidden([unmap]), |next| unsafe {
                timeline.copy(next, self.start.skip(offset), from, bytes.len())
            })
        })?;
        self.place = Place::ToDevice(Arc::clone(&copy));
        monitor::after([copy], &pool::JOBS, move || drop(bytes));
        Ok(())
    }

    fn describe(&self, name: &'static str, bytes: usize) -> Work {
        let address = self.start.address();
        Work::Move {
            name,
            bytes,
            address,
        }
    }

    fn label(&self) -> Label {
        Label::Move { bytes: self.bytes }
    }

    /// # Safety
    ///
    /// The block must be mapped, and its map must have ended.
    unsafe fn host_bytes(&self) -> &[u8] {
        // SAFETY: the caller's promise. The user may not write a block while it changes hands.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr().cast(), self.bytes) }
    }
}

/// The offset and bytes of the shortest span of `now` that holds every difference from `before`.
fn changes(before: &[u8], now: &[u8]) -> Option<(usize, Vec<u8>)> {
    if before == now {
        return None;
    }
    let differs = |(a, b): (&u8, &u8)| a != b;
    let first = before.iter().zip(now).position(differs)?;
    let last = before.iter().zip(now).rposition(differs)?;
    Some((first, now[first..=last].to_vec()))
}
