//! The processes that led to this one.

use std::fs;

/// Names the oldest of this process and its unbroken line of ancestors that were started with `variable`
/// in their environment. No other process on this machine gets that name.
pub(crate) fn first_process_with(variable: &str) -> String {
    let assignment = format!("{variable}=");
    let has_variable = |pid: u32| {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        (environment.split(|&byte| byte == 0)).any(|entry| entry.starts_with(assignment.as_bytes()))
    };
    let mut pid = std::process::id();
    loop {
        let (parent, started) = parent_and_start(pid).unwrap_or_default();
        if !has_variable(parent) {
            return format!("{pid}-{started}");
        }
        pid = parent;
    }
}

fn parent_and_start(pid: u32) -> Option<(u32, u64)> {
    let status = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let status = String::from_utf8_lossy(&status);
    // The second field is the program's name in brackets, and may hold anything.
    let mut fields = status.rsplit_once(')')?.1.split_whitespace();
    Some((fields.nth(1)?.parse().ok()?, fields.nth(17)?.parse().ok()?))
}
