//! Learning of the host's first touch of some pages, from the fault that it causes.
//!
//! A signal handler may do very little, on a stack that may be tiny. So ours only puts the address in
//! a mailbox and sleeps. A thread of our own looks the address up, calls its owner, and answers. A fault
//! that is not ours goes to the handler that was there before, or ends the process as it would have.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{c_int, c_void};
use std::mem::{self, MaybeUninit};
use std::ops::Range;
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::{io, ptr, thread};

use parking_lot::Mutex;
use rustix::thread::{futex, gettid};

use crate::error::Result;
use crate::os::is_forked;

/// Linux's code for an access that a page's protection forbids.
const SEGV_ACCERR: c_int = 2;

/// Drops the [`Protection`] once the pages hold the right bytes.
type OnTouch = Arc<dyn Fn() -> Result<()> + Send + Sync>;

/// Whole pages that the host can neither read nor write until this is dropped.
pub(crate) struct Protection(Range<usize>);

impl Protection {
    /// Protects `pages`. A thread that touches them sleeps until `on_touch` has returned, on another
    /// thread. This fails if other code has since taken the signal over.
    ///
    /// # Safety
    ///
    /// `pages` must be readable and writable memory, and stay mapped until the result is dropped.
    pub(crate) unsafe fn new(
        pages: Range<usize>,
        on_touch: impl Fn() -> Result<()> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        if pages.end % rustix::param::page_size() != 0 {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        install()?;
        let mut watched = WATCHED.lock();
        // SAFETY: the caller's promise, and the handler is in place.
        unsafe { set_access(&pages, libc::PROT_NONE) }?;
        (watched.ranges).insert(pages.start, (pages.end, Arc::new(on_touch)));
        Ok(Self(pages))
    }
}

impl Drop for Protection {
    fn drop(&mut self) {
        let mut watched = WATCHED.lock();
        // SAFETY: the pages are still mapped, and get back the access that they had.
        if let Err(error) = unsafe { set_access(&self.0, libc::PROT_READ | libc::PROT_WRITE) } {
            log::error!("cannot unprotect memory: {error}");
        }
        watched.ranges.remove(&self.0.start);
        watched.retried.clear();
    }
}

/// # Safety
///
/// The pages must be the caller's to change.
unsafe fn set_access(pages: &Range<usize>, access: c_int) -> io::Result<()> {
    let start = ptr::with_exposed_provenance_mut(pages.start);
    // SAFETY: the caller's promise.
    match unsafe { libc::mprotect(start, pages.len(), access) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

static WATCHED: Mutex<Watched> = Mutex::new(Watched {
    ranges: BTreeMap::new(),
    retried: BTreeSet::new(),
});

struct Watched {
    /// The end and the owner of each protected range, by its start.
    ranges: BTreeMap<usize, (usize, OnTouch)>,
    /// The threads that were told to try an address again, since a protection last ended.
    retried: BTreeSet<(i32, usize)>,
}

/// Whether `thread` should repeat its access to `address`.
fn resolve(thread: i32, address: usize) -> bool {
    let mut watched = WATCHED.lock();
    let below = watched.ranges.range(..=address).next_back();
    let Some((_, (_, on_touch))) = below.filter(|(_, (end, _))| address < *end) else {
        // Its protection may have ended just after the fault. A second fault proves otherwise.
        let is_first = watched.retried.insert((thread, address));
        return is_first || !watched.retried.remove(&(thread, address));
    };
    let on_touch = Arc::clone(on_touch);
    drop(watched);
    let Err(error) = on_touch() else { return true };
    // An access cannot return an error, and stale bytes would be worse than the crash that follows.
    _ = io::Write::write_all(
        &mut io::stderr(),
        format!("dpctl: cannot bring back the shared memory at {address:#x}: {error}\n").as_bytes(),
    );
    false
}

/// Holds one fault at a time, on its way to the answering thread and back.
struct Mailbox {
    state: AtomicU32,
    thread: AtomicI32,
    address: AtomicUsize,
    /// The answering thread, which cannot answer itself.
    answerer: AtomicI32,
}

static MAILBOX: Mailbox = Mailbox {
    state: AtomicU32::new(Mailbox::EMPTY),
    thread: AtomicI32::new(0),
    address: AtomicUsize::new(0),
    answerer: AtomicI32::new(0),
};

impl Mailbox {
    const EMPTY: u32 = 0;
    const CLAIMED: u32 = 1;
    const ASKED: u32 = 2;
    const RETRY: u32 = 3;
    const NOT_OURS: u32 = 4;

    /// Has the other thread [`resolve`] a fault. This is async-signal-safe.
    fn ask(&self, address: usize) -> bool {
        let thread = gettid().as_raw_pid();
        if thread == self.answerer.load(Ordering::Relaxed) {
            return false;
        }
        let (order, failed) = (Ordering::Acquire, Ordering::Relaxed);
        while (self
            .state
            .compare_exchange(Self::EMPTY, Self::CLAIMED, order, failed))
        .is_err()
        {
            self.wait_until(|state| state == Self::EMPTY);
        }
        self.thread.store(thread, Ordering::Relaxed);
        self.address.store(address, Ordering::Relaxed);
        self.set(Self::ASKED);
        let answer = self.wait_until(|state| state != Self::ASKED);
        self.set(Self::EMPTY);
        answer == Self::RETRY
    }

    fn answer_for_ever(&self) {
        (self.answerer).store(gettid().as_raw_pid(), Ordering::Relaxed);
        loop {
            self.wait_until(|state| state == Self::ASKED);
            let thread = self.thread.load(Ordering::Relaxed);
            let address = self.address.load(Ordering::Relaxed);
            let retry = std::panic::catch_unwind(|| resolve(thread, address)).unwrap_or(false);
            self.set(if retry { Self::RETRY } else { Self::NOT_OURS });
        }
    }

    fn set(&self, state: u32) {
        self.state.store(state, Ordering::Release);
        _ = futex::wake(&self.state, futex::Flags::PRIVATE, i32::MAX as u32);
    }

    fn wait_until(&self, is_wanted: impl Fn(u32) -> bool) -> u32 {
        loop {
            match self.state.load(Ordering::Acquire) {
                state if is_wanted(state) => return state,
                state => _ = futex::wait(&self.state, futex::Flags::PRIVATE, state, None),
            }
        }
    }
}

/// What `SIGSEGV` did before our handler.
static EARLIER: OnceLock<libc::sigaction> = OnceLock::new();

/// The process's present action for `SIGSEGV`.
pub(super) fn action_on_fault() -> libc::sigaction {
    let mut action = MaybeUninit::zeroed();
    // SAFETY: with no new action this only reads the old one, and all zeros are a valid action.
    unsafe {
        libc::sigaction(libc::SIGSEGV, ptr::null(), action.as_mut_ptr());
        action.assume_init()
    }
}

fn install() -> io::Result<()> {
    static INSTALLING: Mutex<()> = Mutex::new(());

    let _turn = INSTALLING.lock();
    let (present, handler) = (action_on_fault(), on_fault as *const () as usize);
    if present.sa_sigaction == handler {
        return Ok(());
    }
    // A later handler may pass faults on to ours, so going on top of it again could make a loop.
    if EARLIER.get().is_some() {
        return Err(io::Error::other("other code has taken over SIGSEGV"));
    }
    let answerer = thread::Builder::new().name("dpctl-touch".to_owned());
    answerer.spawn(|| MAILBOX.answer_for_ever())?;
    let ours = libc::sigaction {
        sa_sigaction: handler,
        sa_flags: libc::SA_SIGINFO | libc::SA_ONSTACK | (present.sa_flags & libc::SA_NODEFER),
        ..*EARLIER.get_or_init(|| present)
    };
    // SAFETY: `on_fault` has the signature that `SA_SIGINFO` asks for, and is async-signal-safe.
    unsafe { libc::sigaction(libc::SIGSEGV, &ours, ptr::null_mut()) };
    Ok(())
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t`. Its address is only used for a real fault.
    let (code, address) = unsafe { ((*info).si_code, (*info).si_addr().addr()) };
    if code == SEGV_ACCERR && !is_forked() && MAILBOX.ask(address) {
        return;
    }
    let Some(earlier) = EARLIER.get() else { return };
    let is_function = ![libc::SIG_DFL, libc::SIG_IGN].contains(&earlier.sa_sigaction);
    // SAFETY: the action is one that the system gave us, and its flags tell its handler's signature.
    unsafe {
        if !is_function || earlier.sa_flags & libc::SA_RESETHAND != 0 {
            // We step aside. Returning repeats a fault, but a signal that was sent must be sent again.
            libc::sigaction(signal, earlier, ptr::null_mut());
            if code <= 0 {
                libc::raise(signal);
            }
        } else if earlier.sa_flags & libc::SA_SIGINFO != 0 {
            type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
            mem::transmute::<usize, Handler>(earlier.sa_sigaction)(signal, info, context);
        } else {
            mem::transmute::<usize, extern "C" fn(c_int)>(earlier.sa_sigaction)(signal);
        }
    }
}
