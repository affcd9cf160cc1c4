//! Standing in for a child process.

use std::ffi::{c_int, c_void};
use std::os::unix::process::ExitStatusExt;
use std::process::{self, Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering};
use std::{io, mem, ptr};

use rustix::process::{Resource, Rlimit, setrlimit};

/// The signals by which a user or a job's scheduler asks a program to stop or to take note.
const FORWARDED: [c_int; 6] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
];

/// The child's id. Until it has one, this is zero, or minus the signal that it is owed.
static CHILD: AtomicI32 = AtomicI32::new(0);

/// Runs `command` to its end. Meanwhile a request to stop, such as Ctrl-C, goes to it and spares this
/// process. Only one thread at a time may call this.
pub fn run_in_foreground(command: &mut Command) -> io::Result<ExitStatus> {
    CHILD.store(0, Ordering::Relaxed);
    let earlier = FORWARDED.map(catch);
    let status = command.spawn().and_then(|mut child| {
        let id = child.id() as c_int;
        let owed = -CHILD.swap(id, Ordering::Relaxed);
        if owed > 0 {
            // SAFETY: `kill` takes any numbers.
            unsafe { libc::kill(id, owed) };
        }
        child.wait()
    });
    for (signal, action) in FORWARDED.into_iter().zip(earlier) {
        // SAFETY: the action is one that the system gave us.
        unsafe { libc::sigaction(signal, &action, ptr::null_mut()) };
    }
    status
}

/// Sends `signal` to [`forward`], and returns its earlier action. An ignored one stays so, since the
/// child must inherit that.
fn catch(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action. `forward` has the signature that `SA_SIGINFO` asks for, and is
    // async-signal-safe.
    unsafe {
        let (mut earlier, mut ours): (libc::sigaction, libc::sigaction) = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut earlier);
        if earlier.sa_sigaction != libc::SIG_IGN {
            ours.sa_sigaction = forward as *const () as usize;
            ours.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, &ours, ptr::null_mut());
        }
        earlier
    }
}

extern "C" fn forward(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let owe = |child| (child <= 0).then_some(-signal);
    if let Err(child) = CHILD.fetch_update(Ordering::Relaxed, Ordering::Relaxed, owe) {
        // SAFETY: the kernel passes a valid `siginfo_t`, and `kill` takes any numbers.
        unsafe {
            // A signal with no sender is the terminal's, which the child has got too.
            if (*info).si_pid() != 0 {
                libc::kill(child, signal);
            }
        }
    }
}

/// Ends this process with the exit status of another, or by the signal that killed it.
pub fn exit_like(status: ExitStatus) -> ! {
    let Some(signal) = status.signal() else {
        process::exit(status.code().unwrap_or(1));
    };
    // A core dump of ours would replace the program's.
    let no_dump = Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    _ = setrlimit(Resource::Core, no_dump);
    // SAFETY: the default action is valid for every signal.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    process::exit(128 + signal)
}
