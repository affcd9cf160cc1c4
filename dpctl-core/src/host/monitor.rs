//! One thread that notices when commands end, and hands what follows to the workers.
//!
//! A driver's callback wakes it. Since drivers skip the callback for some events, it also looks
//! at everything now and then.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{mem, thread};

use parking_lot::{Condvar, Mutex};

use super::workers::{self, Job};
use crate::cl;
use crate::error::{Result, error};
use crate::event::Command;

/// The shortest time between two looks at everything.
const ROUND: Duration = Duration::from_millis(50);
/// How soon to look again at an event whose callback ran ahead of its status.
const SECOND_LOOK: Duration = Duration::from_micros(100);

struct Watch {
    pending: Vec<Arc<Command>>,
    /// Whether the last of `pending` has our callback.
    armed: bool,
    action: Job,
}

struct Inbox {
    watches: Vec<Watch>,
    for_next_round: Vec<Job>,
    called_back: Vec<usize>,
    /// Set to ask for a look at everything, and cleared once it is done.
    hurry: bool,
}

static INBOX: Mutex<Inbox> = Mutex::new(Inbox {
    watches: Vec::new(),
    for_next_round: Vec::new(),
    called_back: Vec::new(),
    hurry: false,
});
static WAKE: Condvar = Condvar::new();
static STARTED: AtomicBool = AtomicBool::new(false);

/// Starts the thread if need be. Until this has succeeded, actions are kept and never run.
pub(crate) fn start() -> Result<()> {
    if STARTED.load(Ordering::Relaxed) {
        return Ok(());
    }
    let _inbox = INBOX.lock();
    if !STARTED.load(Ordering::Relaxed) {
        thread::Builder::new()
            .name("dpctl-monitor".into())
            .spawn(run)
            .map_err(|error| error!(Driver, "cannot start a thread: {error}"))?;
        STARTED.store(true, Ordering::Relaxed);
        super::exit::arm();
    }
    Ok(())
}

/// Runs `action` on a worker once all of `commands` have ended.
pub(crate) fn after(
    commands: impl IntoIterator<Item = Arc<Command>>,
    action: impl FnOnce() + Send + 'static,
) {
    let pending = commands.into_iter().collect();
    let watch = Watch {
        pending,
        armed: false,
        action: Box::new(action),
    };
    post(|inbox| inbox.watches.push(watch));
}

/// Runs `action` on a worker in some tens of milliseconds.
pub(crate) fn later(action: impl FnOnce() + Send + 'static) {
    post(|inbox| inbox.for_next_round.push(Box::new(action)));
}

/// Has the monitor hand over every action whose commands have ended, and waits for that.
pub(super) fn flush(timeout: Duration) {
    if STARTED.load(Ordering::Relaxed) {
        post(|inbox| inbox.hurry = true);
        super::poll_for(timeout, || !INBOX.lock().hurry);
    }
}

fn post(message: impl FnOnce(&mut Inbox)) {
    if let Err(error) = start() {
        log::error!("{error}");
    }
    message(&mut INBOX.lock());
    WAKE.notify_one();
}

struct Wake;

impl cl::Callback for Wake {
    fn call(token: usize) {
        if !cl::is_forked() {
            post(|inbox| inbox.called_back.push(token));
        }
    }
}

impl Watch {
    /// Whether every command has ended. If not, the driver will call back with `token`.
    fn is_due(&mut self, token: usize) -> bool {
        while let Some(command) = self.pending.last() {
            if !command.poll() {
                if !self.armed {
                    self.armed = command
                        .materialize()
                        .and_then(|native| native.on_end::<Wake>(token))
                        .is_ok();
                }
                return false;
            }
            self.pending.pop();
            self.armed = false;
        }
        true
    }
}

fn run() {
    let mut watches = HashMap::<usize, Watch>::new();
    let mut tokens = 0..;
    // The watches to look at next, each with the number of commands it waited for when woken.
    let mut woken = Vec::<(usize, Option<usize>)>::new();
    let mut next_round = Instant::now();
    loop {
        let mut inbox = INBOX.lock();
        if inbox.watches.is_empty() && inbox.called_back.is_empty() && !inbox.hurry {
            if !woken.is_empty() {
                WAKE.wait_for(&mut inbox, SECOND_LOOK);
            } else if watches.is_empty() && inbox.for_next_round.is_empty() {
                WAKE.wait(&mut inbox);
                next_round = Instant::now() + ROUND;
            } else {
                WAKE.wait_until(&mut inbox, next_round);
            }
        }
        for (watch, token) in inbox.watches.drain(..).zip(&mut tokens) {
            watches.insert(token, watch);
            woken.push((token, None));
        }
        let waiting_for = |token| watches.get(&token).map(|watch| watch.pending.len());
        woken.extend(
            inbox
                .called_back
                .drain(..)
                .map(|token| (token, waiting_for(token))),
        );
        let hurry = inbox.hurry;
        let round = hurry || Instant::now() >= next_round;
        let delayed = if round {
            mem::take(&mut inbox.for_next_round)
        } else {
            Vec::new()
        };
        drop(inbox);

        let started = Instant::now();
        if round {
            woken = watches.keys().map(|&token| (token, None)).collect();
        }
        woken.retain(|&(token, was_waiting_for)| {
            let Some(watch) = watches.get_mut(&token) else {
                return false;
            };
            if !watch.is_due(token) {
                return was_waiting_for == Some(watch.pending.len());
            }
            if let Some(watch) = watches.remove(&token) {
                workers::spawn(watch.action);
            }
            false
        });
        delayed.into_iter().for_each(workers::spawn);
        if round {
            // However many watches there are, rounds take a twentieth of our time at most.
            next_round = Instant::now() + ROUND.max(started.elapsed() * 20);
        }
        if hurry {
            INBOX.lock().hurry = false;
        }
    }
}
