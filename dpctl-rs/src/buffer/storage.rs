//! An allocation with its history, and the parts of it that commands use.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use dpctl_core::{
    Allocation, AllocationRequest, Context, Event, HostAccess, Queue, UsmKind, check_not_forked,
};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::history::{Access, Events, History};
use crate::{Error, ErrorKind, Result};

/// The untyped part of a buffer. Dropping it frees the memory once its commands have ended.
pub(crate) struct Storage {
    allocation: Allocation,
    history: Mutex<History>,
    /// The fill that gave device memory its first value. Unlike a later write, it leaves nothing
    /// to fall back on if it fails.
    pub(super) zeroing: Option<Event>,
    /// Whether the host has been shown the bytes, and no command has been given them to write since.
    is_shown: AtomicBool,
}

impl Storage {
    /// The bytes are not initialised.
    pub(super) fn allocate(
        queue: &Queue,
        kind: UsmKind,
        bytes: usize,
        alignment: usize,
    ) -> Result<Self> {
        let allocation = queue.allocate(AllocationRequest {
            kind,
            bytes: bytes.max(1),
            alignment,
            host_access: HostAccess::OnRequest,
        })?;
        Ok(Self {
            allocation,
            history: Mutex::default(),
            zeroing: None,
            is_shown: AtomicBool::new(false),
        })
    }

    #[inline]
    pub(super) fn as_ptr(&self) -> *mut c_void {
        self.allocation.as_ptr()
    }

    #[inline]
    pub(super) fn context(&self) -> &Context {
        self.allocation.context()
    }

    /// Waits until the host may read, which it then may until a command is given the bytes to write.
    /// No slice can live through that, since it takes a `&mut`.
    pub(super) fn prepare_host_read(&self) -> Result<()> {
        self.wait_for_writers()?;
        if !self.is_shown.load(Ordering::Acquire) {
            self.allocation.show_to_host()?;
            self.is_shown.store(true, Ordering::Release);
        }
        Ok(())
    }

    #[inline]
    fn hide_from_host(&self) -> Result<()> {
        if self.is_shown.load(Ordering::Acquire) {
            self.allocation.hide_from_host()?;
            self.is_shown.store(false, Ordering::Release);
        }
        Ok(())
    }

    /// Waits until the host may read and write.
    pub(super) fn prepare_host_write(&mut self) -> Result<()> {
        self.wait_for_writers()?;
        for reader in self.history.get_mut().take_readers() {
            // A failed reader did no harm here, and its queue reports it.
            reader.wait_quietly()?;
        }
        self.hide_from_host()?;
        self.allocation.bring_to_host()
    }

    /// Returns the first failure among them, once.
    fn wait_for_writers(&self) -> Result<()> {
        check_not_forked()?;
        let writers = self.history.lock().writers();
        let outcome = writers.iter().map(Event::wait).fold(Ok(()), Result::and);
        self.history.lock().forget_ended_writers(&(0..usize::MAX));
        outcome
    }
}

/// Some bytes of a buffer, and what a command does with them.
#[derive(Clone)]
pub(crate) struct Region<'a> {
    pub(super) storage: &'a Storage,
    pub(super) bytes: Range<usize>,
    pub(super) access: Access,
}

impl Region<'_> {
    /// An empty region may lie at the very end, so it gives an address inside the allocation.
    #[inline]
    pub(crate) fn as_ptr(&self) -> *mut c_void {
        let offset = if self.bytes.is_empty() {
            0
        } else {
            self.bytes.start
        };
        self.storage.as_ptr().wrapping_byte_add(offset)
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Lets later commands use the bytes again, after the user has been told of a failure.
    pub(crate) fn recover(&self) {
        self.storage
            .history
            .lock()
            .forget_ended_writers(&self.bytes);
    }
}

/// Submits `command` behind `explicit` and whatever `regions` demand, and records it in each.
#[inline]
pub(crate) fn submit(
    queue: &Queue,
    explicit: &[Event],
    regions: &[Region<'_>],
    command: impl FnOnce(&[&Event]) -> Result<Event>,
) -> Result<Event> {
    // Before any lock, which a thread that the fork left behind may hold.
    check_not_forked()?;
    let mut implied = Events::new();
    let mut marks = SmallVec::<[u64; 32]>::new();
    for Region {
        storage,
        bytes,
        access,
    } in regions
    {
        if storage.context() != queue.context() {
            return Err(Error::new(
                ErrorKind::ContextMismatch,
                "a buffer belongs to another context than the queue: download it and upload it again",
            ));
        }
        if let Some(Err(error)) = storage.zeroing.as_ref().and_then(Event::known_outcome) {
            let message = format!("a buffer is unusable, since zeroing it failed: {error}");
            return Err(Error::new(ErrorKind::CommandFailed, message));
        }
        if *access != Access::Read {
            storage.hide_from_host()?;
        }
        marks.push(
            storage
                .history
                .lock()
                .dependencies(queue, bytes, *access, &mut implied),
        );
    }
    let after: SmallVec<[&Event; 16]> = explicit.iter().chain(&implied).collect();
    let event = command(&after)?;
    for (
        Region {
            storage,
            bytes,
            access,
        },
        &mark,
    ) in regions.iter().zip(&marks)
    {
        if !bytes.is_empty() {
            storage
                .history
                .lock()
                .record(queue, bytes.clone(), *access, mark, &event);
        }
    }
    Ok(event)
}
