//! Standing in for a child process.

use std::io;
use std::process::{self, Command, ExitStatus};

use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::core::BOOL;

/// Runs `command` to its end. Meanwhile a request to stop, such as Ctrl-C, goes to it and spares this
/// process. Only one thread at a time may call this.
pub fn run_in_foreground(command: &mut Command) -> io::Result<ExitStatus> {
    // The console tells each of its processes, so there is nothing to forward.
    extern "system" fn ignore(event: u32) -> BOOL {
        matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT).into()
    }
    // SAFETY: the handler is a plain function that touches nothing.
    let set_ignoring = |is_on: bool| unsafe { SetConsoleCtrlHandler(Some(ignore), is_on.into()) };

    set_ignoring(true);
    let status = command.status();
    set_ignoring(false);
    status
}

/// Ends this process with the exit status of another, which also tells of a crash.
pub fn exit_like(status: ExitStatus) -> ! {
    process::exit(status.code().unwrap_or(1))
}
