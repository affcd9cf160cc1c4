//! Tracked memory: allocations that remember their commands, and so order them on any queue.
//!
//! Rust's buffers and Python's arrays are faces of [`TrackedMemory`]. A command declares each [`Use`]
//! that it makes, and [`submit`] puts it behind the commands that it conflicts with. On the coarse tier
//! the memory comes to the host only when it is asked for.

mod commands;
mod contents;
mod history;
mod host;
mod strided;
mod task;

use std::ffi::c_void;
use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::Arc;

pub use self::commands::{Use, check_can_wait, submit};
use self::contents::Contents;
pub use self::contents::Initially;
pub use self::history::Access;
use self::history::{History, Mark};
use self::host::HostView;
pub use self::strided::{Strided, copy_strided, fill_strided};
pub use self::task::host_task;
use crate::arg::UsmKind;
use crate::context::{Allocation, AllocationRequest, Context};
use crate::error::{Result, bail};
use crate::event::Event;
use crate::memory::HostAccess;
use crate::os;
use crate::queue::Queue;
use crate::schedule::Commands;
use crate::sync::{AtomicBool, Mutex, Ordering};

/// An allocation with its history. A clone is the same memory.
///
/// Dropping the last clone never blocks. The memory is reused as soon as its own commands have ended,
/// unless its address has been given out: then it waits for all that is in flight in its context.
#[derive(Clone)]
pub struct TrackedMemory(Arc<Inner>);

struct Inner {
    allocation: ManuallyDrop<Allocation>,
    /// The allocation has one byte if this is zero.
    size: usize,
    history: Mutex<History>,
    contents: Contents,
    host: HostView,
    /// Whether commands that we do not track may reach the memory.
    is_given_out: AtomicBool,
}

impl TrackedMemory {
    /// Allocates `bytes`, which may be zero, for the queue's device. `alignment` is as in an
    /// [`AllocationRequest`].
    pub fn new(
        queue: &Queue,
        kind: UsmKind,
        (bytes, alignment): (usize, usize),
        initially: Initially,
    ) -> Result<Self> {
        let request = AllocationRequest {
            kind,
            bytes: bytes.max(1),
            alignment,
            host_access: HostAccess::OnRequest,
        };
        // The host would have to wait for a block's earlier users, and no history can hold them for
        // no bytes.
        let (allocation, earlier_users) = match (kind, bytes) {
            (UsmKind::Device, 1..) => queue.allocate_in_order(request)?,
            _ => (queue.allocate(request)?, Commands::new()),
        };
        let mut history = History::default();
        for user in &earlier_users {
            history.record(
                queue,
                &(0..bytes),
                Access::DoubtfulRead,
                Mark::default(),
                user,
            );
        }
        let memory = Self(Arc::new(Inner {
            allocation: ManuallyDrop::new(allocation),
            size: bytes,
            history: Mutex::new(history),
            contents: Contents::new(initially),
            host: HostView::default(),
            is_given_out: AtomicBool::new(false),
        }));
        match (initially, kind) {
            (Initially::Zeros, UsmKind::Device) => memory.define_for_command(queue)?,
            (Initially::Zeros, _) => memory.prepare_host_write()?,
            _ => {}
        }
        Ok(memory)
    }

    /// Its size in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// Who may touch it.
    pub fn kind(&self) -> UsmKind {
        self.0.allocation.kind()
    }

    /// The context whose queues can use it.
    #[inline]
    pub fn context(&self) -> &Context {
        self.0.allocation.context()
    }

    /// The first byte, for the host and for commands that go through [`submit`].
    #[inline]
    pub fn as_ptr(&self) -> *mut c_void {
        self.0.allocation.as_ptr()
    }

    /// The first byte, for a user who may pass it to any command.
    #[inline]
    pub fn give_out_address(&self) -> *mut c_void {
        self.0.is_given_out.store(true, Ordering::Relaxed);
        self.as_ptr()
    }

    /// The `len` bytes at `offset`, if it has them.
    #[inline]
    pub fn range(&self, offset: usize, len: usize) -> Result<Range<usize>> {
        let size = self.size();
        match offset.checked_add(len) {
            Some(end) if end <= size => Ok(offset..end),
            _ => bail!(
                InvalidPointer,
                "{len} bytes at offset {offset} are not within {size} bytes of tracked memory"
            ),
        }
    }

    /// Lets later commands use `bytes` again, once the user has been told that a write to them failed.
    pub fn clear_failure(&self, bytes: &Range<usize>) {
        if !os::is_forked() {
            self.0
                .history
                .lock()
                .forget_ended_writers(bytes, |_, _| true);
        }
    }

    /// Like [`Self::clear_failure`], only for the writes that `reader` followed.
    pub fn clear_failure_behind(&self, bytes: &Range<usize>, reader: &Event) {
        if !os::is_forked() {
            let followed = reader.wait_list();
            let history = &mut self.0.history.lock();
            history.forget_ended_writers(bytes, |writer, _| {
                followed.contains(&Event::implicit(writer))
            });
        }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let allocation = unsafe { ManuallyDrop::take(&mut self.allocation) };
        if !os::is_forked() && !self.is_given_out.load(Ordering::Relaxed) {
            let users = self.history.get_mut().before_host(true);
            allocation.free_after(users.iter().map(|e| Arc::clone(e.command())).collect());
        }
    }
}

impl fmt::Debug for TrackedMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TrackedMemory")
            .field(&*self.0.allocation)
            .finish()
    }
}
