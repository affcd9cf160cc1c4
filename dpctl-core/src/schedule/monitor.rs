//! One thread that notices when commands end or a time comes, and hands what follows to a pool.
//!
//! A driver's callback does nothing but wake it, since drivers call back on their compute threads,
//! where a slow call stalls the device. They also skip the callback for some events, or for all, so the
//! monitor looks at each command now and then by itself.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SendError, Sender};
use std::time::{Duration, Instant};

use super::Command;
use crate::error::{Result, error};
use crate::sync::{self, Mutex};
use crate::threads::pool::{self, Job, Pool};
use crate::{cl, os};

/// How long a command goes without a look if the driver does not call back.
const LOOK_AGAIN: Duration = Duration::from_millis(50);
/// With many commands to watch, each adds this much to that time, which bounds the monitor's load.
const LOOK_AGAIN_PER_WATCH: Duration = Duration::from_micros(50);
/// How soon to look again at a command whose callback came ahead of its status, or may not come.
const LOOK_AGAIN_SOON: Duration = Duration::from_micros(100);

/// `None` until the thread has started.
static INBOX: Mutex<Option<Sender<Message>>> = Mutex::new(None);

enum Message {
    Watch(Watch),
    /// The driver has called back for the watch with this number.
    CalledBack(usize),
    Later(Instant, Job),
    /// Look at every watch now, and then answer.
    Flush(Sender<()>),
}

/// A job that waits for some commands.
struct Watch {
    pending: Vec<Arc<Command>>,
    pool: &'static Pool,
    job: Job,
    /// Whether the last of `pending` has our callback.
    is_armed: bool,
    /// When it is next looked at, and how long after that the following look comes.
    next_look: Instant,
    interval: Duration,
}

/// Starts the thread if need be. Once this has succeeded, the other functions cannot fail.
pub(crate) fn start() -> Result<()> {
    inbox(&mut INBOX.lock()).map(drop)
}

/// Runs `job` in `pool` once all of `commands` have ended. No timeline may be locked.
pub(crate) fn after(
    commands: impl IntoIterator<Item = Arc<Command>>,
    pool: &'static Pool,
    job: impl FnOnce() + Send + 'static,
) {
    let pending: Vec<_> = commands.into_iter().filter(|c| !c.is_settled()).collect();
    for command in &pending {
        // This keeps later launches out of the command's burst. The monitor retries a failure.
        _ = command.native_event();
    }
    send(Message::Watch(Watch {
        pending,
        pool,
        job: Box::new(job),
        is_armed: false,
        next_look: sync::now(),
        interval: Duration::MAX,
    }));
}

/// Runs `job` on one of our threads after `delay`.
pub(crate) fn later(delay: Duration, job: impl FnOnce() + Send + 'static) {
    send(Message::Later(sync::now() + delay, Box::new(job)));
}

/// Has the monitor hand over every job whose commands have ended, and waits for that.
pub(super) fn flush(timeout: Duration) {
    if INBOX.lock().is_some() {
        let (done, answer) = mpsc::channel();
        send(Message::Flush(done));
        _ = sync::receive(&answer, timeout);
    }
}

/// Lets the thread end once it has nothing left to do, as a model checker needs every thread to.
#[cfg(test)]
pub(crate) fn stop() {
    *INBOX.lock() = None;
}

fn inbox(slot: &mut Option<Sender<Message>>) -> Result<&Sender<Message>> {
    if let Some(sender) = slot {
        return Ok(sender);
    }
    let (sender, receiver) = mpsc::channel();
    sync::spawn("dpctl-monitor", move || Monitor::default().run(&receiver))
        .map_err(|error| error!(Driver, "cannot start a thread: {error}"))?;
    super::exit::arm();
    Ok(slot.insert(sender))
}

fn send(message: Message) {
    let unsent = match inbox(&mut INBOX.lock()) {
        Ok(sender) => sender.send(message).map_err(|SendError(message)| message),
        Err(_) => Err(message),
    };
    if let Err(message) = unsent {
        log::error!("a background job is lost, since there is no thread to run it");
        // The job may own memory that its commands are still using.
        std::mem::forget(message);
    }
}

struct Wake;

impl cl::Callback for Wake {
    fn call(token: usize) {
        if !os::is_forked() {
            send(Message::CalledBack(token));
        }
    }
}

#[derive(Default)]
struct Monitor {
    watches: HashMap<usize, Watch>,
    /// What to do when: run a job, or if there is none, look at the watch with that number.
    agenda: BTreeMap<(Instant, usize), Option<Job>>,
    last_number: usize,
    has_been_called_back: bool,
}

impl Monitor {
    fn run(mut self, inbox: &Receiver<Message>) {
        loop {
            let now = sync::now();
            while let Some(due) = self.agenda.first_entry().filter(|due| due.key().0 <= now) {
                match due.remove_entry() {
                    (_, Some(job)) => pool::JOBS.spawn(job),
                    ((_, number), None) => self.look(number),
                }
            }
            let next = self.agenda.first_key_value().map(|((time, _), _)| *time);
            match sync::receive(inbox, next.map_or(Duration::MAX, |next| next - sync::now())) {
                Ok(message) => self.handle(message),
                Err(RecvTimeoutError::Disconnected) if next.is_none() => return,
                Err(_) => {}
            }
        }
    }

    fn handle(&mut self, message: Message) {
        self.last_number = self.last_number.wrapping_add(1);
        match message {
            Message::Watch(watch) => {
                self.watches.insert(self.last_number, watch);
                self.look(self.last_number);
            }
            Message::CalledBack(number) => {
                self.has_been_called_back = true;
                if let Some(watch) = self.watches.get_mut(&number) {
                    watch.interval = LOOK_AGAIN_SOON;
                    self.look(number);
                }
            }
            Message::Later(time, job) => {
                _ = self.agenda.insert((time, self.last_number), Some(job))
            }
            Message::Flush(done) => {
                let numbers: Vec<_> = self.watches.keys().copied().collect();
                numbers.into_iter().for_each(|number| self.look(number));
                _ = done.send(());
            }
        }
    }

    /// Hands over the watch's job if its commands have ended, and otherwise plans the next look.
    fn look(&mut self, number: usize) {
        let Some(mut watch) = self.watches.remove(&number) else {
            return;
        };
        self.agenda.remove(&(watch.next_look, number));
        while watch.pending.last().is_some_and(|command| command.poll()) {
            watch.pending.pop();
            (watch.is_armed, watch.interval) = (false, Duration::MAX);
        }
        let Some(command) = watch.pending.last() else {
            return watch.pool.spawn(watch.job);
        };
        if !watch.is_armed {
            let event = command.native_event();
            watch.is_armed = event.and_then(|event| event.on_end::<Wake>(number)).is_ok();
            // Until callbacks have been seen to work, the looks are all that we can count on.
            if !self.has_been_called_back {
                watch.interval = watch.interval.min(LOOK_AGAIN_SOON);
            }
        }
        let watches = u32::try_from(self.watches.len()).unwrap_or(u32::MAX);
        let interval = (watch.interval).min(LOOK_AGAIN + LOOK_AGAIN_PER_WATCH * watches);
        (watch.next_look, watch.interval) = (sync::now() + interval, 2 * interval);
        self.agenda.insert((watch.next_look, number), None);
        self.watches.insert(number, watch);
    }
}
