//! What we know about one submitted command, and how we learn that it has ended.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use opencl_sys::{CL_COMPLETE, CL_RUNNING};
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::cl::{self, Status};
use crate::error::{Error, ErrorKind, Result, bail, error};
use crate::queue::Timeline;

/// After this many failed status queries in a row, the driver has lost the command.
const MAX_FAILED_QUERIES: u8 = 16;

pub(crate) type Commands = SmallVec<[Arc<Command>; 4]>;

/// Where a command runs.
pub(crate) enum Origin {
    /// On one of our queues, whose own order puts it after all commands before `follows`.
    Queue {
        timeline: Arc<Timeline>,
        position: u64,
        follows: u64,
    },
    /// On the calling thread, in place of one of our queues.
    Inline(Arc<Timeline>),
    /// On one of our threads, behind a user event. `opened` is set once that is complete.
    Host { opened: OnceLock<()> },
    /// In other code.
    Foreign,
    /// Nowhere: it was born complete.
    Nowhere,
}

/// The commands that must succeed for another to.
#[derive(Clone, Default)]
pub(crate) struct Dependencies {
    pub(crate) commands: Commands,
    /// How many of the first `commands` the user gave, and sees in the wait list.
    pub(crate) listed: usize,
}

impl Dependencies {
    /// Dependencies that no wait list shows.
    pub(crate) fn hidden(commands: impl IntoIterator<Item = Arc<Command>>) -> Self {
        Self {
            commands: commands.into_iter().collect(),
            listed: 0,
        }
    }

    /// The first failure known among them.
    #[inline]
    pub(crate) fn failure(&self) -> Option<&Error> {
        self.commands.iter().find_map(|command| command.failure())
    }
}

/// A command forgets its dependencies once it has ended and no `Event` can ask for its wait
/// list. Otherwise the last command of a chain would keep the whole chain alive.
struct Links {
    dependencies: Dependencies,
    events: usize,
}

pub(crate) struct Command {
    native: Option<cl::Event>,
    /// What [`Self::materialize`] has made, if `native` is `None`.
    stand_in: OnceLock<cl::Event>,
    /// The address of the `cl_context` that `native` belongs to.
    context: usize,
    origin: Origin,
    /// Set once the command has ended and every dependency has an outcome too.
    settled: AtomicBool,
    /// Set before `settled`, if at all.
    failure: OnceLock<Error>,
    links: Option<Mutex<Links>>,
    failed_queries: AtomicU8,
    /// The first step of the operation that this command ends, for its start time.
    first_step: OnceLock<Arc<Command>>,
}

impl Command {
    /// A command with `listed` dependencies counts the one `Event` that its maker will return.
    #[inline]
    pub(crate) fn new(
        native: Option<cl::Event>,
        context: usize,
        origin: Origin,
        dependencies: Dependencies,
    ) -> Arc<Self> {
        let events = usize::from(dependencies.listed > 0);
        let has_ended = matches!(origin, Origin::Inline(_) | Origin::Nowhere);
        Arc::new(Self {
            settled: AtomicBool::new(has_ended),
            failure: OnceLock::new(),
            native,
            stand_in: OnceLock::new(),
            context,
            origin,
            links: (!dependencies.commands.is_empty()).then(|| {
                Mutex::new(Links {
                    dependencies,
                    events,
                })
            }),
            failed_queries: AtomicU8::new(0),
            first_step: OnceLock::new(),
        })
    }

    /// The event that the driver gave when the command was submitted, if it was asked for one.
    #[inline]
    pub(super) fn native(&self) -> Option<&cl::Event> {
        self.native.as_ref()
    }

    /// A native event that ends with the command, made now if there is none yet.
    #[inline]
    pub(crate) fn materialize(&self) -> Result<&cl::Event> {
        match self.native().or_else(|| self.stand_in.get()) {
            Some(native) => Ok(native),
            None => self.make_stand_in(),
        }
    }

    fn make_stand_in(&self) -> Result<&cl::Event> {
        let made = match &self.origin {
            // It ends a burst. Whoever submits next comes here first, so a marker that wins the
            // race below is ahead of every later command.
            Origin::Queue { timeline, .. } => timeline.marker()?,
            Origin::Inline(timeline) => cl::Event::completed(&timeline.backend().handle)?,
            _ => bail!(
                InvalidArgument,
                "an event that no queue made belongs to no OpenCL context"
            ),
        };
        Ok(self.stand_in.get_or_init(|| made))
    }

    pub(crate) fn context(&self) -> usize {
        self.context
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.origin
    }

    #[inline]
    pub(crate) fn timeline(&self) -> Option<&Arc<Timeline>> {
        match &self.origin {
            Origin::Queue { timeline, .. } | Origin::Inline(timeline) => Some(timeline),
            _ => None,
        }
    }

    /// Its place on its queue.
    #[inline]
    pub(crate) fn position(&self) -> Option<u64> {
        match self.origin {
            Origin::Queue { position, .. } => Some(position),
            _ => None,
        }
    }

    pub(crate) fn first_step(&self) -> &Self {
        self.first_step.get().map_or(self, |first| first)
    }

    pub(crate) fn set_first_step(&self, first: Arc<Self>) {
        self.first_step.get_or_init(|| first);
    }

    /// Whether it is known to have ended, without asking the driver.
    #[inline]
    pub(crate) fn is_settled(&self) -> bool {
        self.settled.load(Ordering::Acquire)
    }

    #[inline]
    pub(crate) fn failure(&self) -> Option<&Error> {
        self.failure.get().filter(|_| self.is_settled())
    }

    /// Its failure, if it is known to have one.
    #[inline]
    pub(crate) fn result(&self) -> Result<()> {
        self.failure().cloned().map_or(Ok(()), Err)
    }

    /// Whether it was submitted with any.
    #[inline]
    pub(crate) fn has_dependencies(&self) -> bool {
        self.links.is_some()
    }

    pub(crate) fn dependencies(&self) -> Dependencies {
        self.links
            .as_ref()
            .map(|links| links.lock().dependencies.clone())
            .unwrap_or_default()
    }

    /// Counts one more `Event` for this command.
    #[inline]
    pub(super) fn add_event(&self) {
        if let Some(links) = &self.links {
            let mut links = links.lock();
            links.events += usize::from(links.dependencies.listed > 0);
        }
    }

    #[inline]
    pub(super) fn remove_event(&self) {
        self.prune_links(1);
    }

    #[inline]
    fn prune_links(&self, dropped_events: usize) {
        let Some(links) = &self.links else { return };
        let mut links = links.lock();
        links.events = links.events.saturating_sub(dropped_events);
        if self.is_settled() {
            if links.events == 0 {
                links.dependencies.listed = 0;
            }
            let Dependencies { commands, listed } = &mut links.dependencies;
            commands.truncate(*listed);
        }
    }

    /// Whether the driver says that it has started.
    pub(super) fn is_running(&self) -> bool {
        let status = self.first_step().materialize().and_then(cl::Event::status);
        status.is_ok_and(|status| status <= CL_RUNNING)
    }

    /// Whether it has ended. Never blocks.
    #[inline]
    pub(crate) fn poll(&self) -> bool {
        self.is_settled() || self.advance(Self::query)
    }

    /// Blocks until it has ended, whatever errors the driver gives on the way.
    #[inline]
    pub(crate) fn wait(&self) {
        if !self.is_settled() {
            self.advance(|command| Some(command.block()));
        }
    }

    /// Whether the driver says that its own work has ended well, whatever its dependencies did.
    pub(crate) fn has_succeeded_natively(&self) -> bool {
        matches!(self.query(), Some(Ok(())))
    }

    /// Like [`Self::poll`], for a command whose own work is known to have ended well.
    pub(crate) fn settle_as_run(&self) -> bool {
        self.is_settled()
            || self.advance(|command| {
                if std::ptr::eq(command, self) {
                    Some(Ok(()))
                } else {
                    command.query()
                }
            })
    }

    /// Records how it ended. The first failure stands.
    #[inline]
    pub(crate) fn settle(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.failure.get_or_init(|| {
                // Reported first, so that whoever sees the failure also finds the report.
                if let Some(timeline) = self.timeline() {
                    timeline.failures().report(&error);
                }
                error
            });
        }
        self.settled.store(true, Ordering::Release);
        self.prune_links(0);
    }

    /// Settles this command if `ended` says that it, and each dependency, has ended.
    #[inline]
    fn advance(&self, ended: impl Fn(&Self) -> Option<Result<()>>) -> bool {
        let Some(own) = ended(self) else { return false };
        if self.next_unsettled(&mut 0).is_some() && !self.settle_dependencies(ended) {
            return false;
        }
        self.conclude(own);
        true
    }

    #[inline(never)]
    fn settle_dependencies(&self, ended: impl Fn(&Self) -> Option<Result<()>>) -> bool {
        // A chain may be a million commands long, so the stack is our own.
        let mut stack = SmallVec::<[(Arc<Self>, Result<()>); 4]>::new();
        let mut cursors = SmallVec::<[usize; 5]>::from_elem(0, 1);
        while let Some(cursor) = cursors.last_mut() {
            let top = stack.last().map_or(self, |(command, _)| command);
            if let Some(dependency) = top.next_unsettled(cursor) {
                let Some(result) = ended(&dependency) else {
                    return false;
                };
                stack.push((dependency, result));
                cursors.push(0);
                continue;
            }
            cursors.pop();
            if let Some((command, result)) = stack.pop() {
                command.conclude(result);
            }
        }
        true
    }

    #[inline]
    fn next_unsettled(&self, cursor: &mut usize) -> Option<Arc<Self>> {
        let links = self.links.as_ref()?.lock();
        let rest = links.dependencies.commands.get(*cursor..)?;
        let found = rest.iter().position(|command| !command.is_settled())?;
        *cursor += found + 1;
        Some(Arc::clone(&rest[found]))
    }

    /// A dependency's failure is the root cause, so it wins over the command's own result.
    fn conclude(&self, own: Result<()>) {
        let inherited = self
            .links
            .as_ref()
            .and_then(|l| l.lock().dependencies.failure().cloned());
        self.settle(inherited.map_or(own, Err));
    }

    /// How the driver says that it ended, if it has.
    fn query(&self) -> Option<Result<()>> {
        // That the driver refuses a marker says nothing about the command.
        match self.materialize().ok()?.status() {
            Ok(CL_COMPLETE) => Some(Ok(())),
            Ok(code) if code < 0 => {
                let status = Status(code);
                Some(Err(error!(
                    CommandFailed,
                    "a command failed on the device with {status}"
                )
                .with_status(status)))
            }
            Ok(_) => {
                self.failed_queries.store(0, Ordering::Relaxed);
                None
            }
            Err(error) => (self.failed_queries.fetch_add(1, Ordering::Relaxed)
                >= MAX_FAILED_QUERIES)
                .then(|| {
                    Err(error.during(
                        ErrorKind::CommandFailed,
                        "the driver lost a command, as it may after a fault in a kernel",
                    ))
                }),
        }
    }

    fn block(&self) -> Result<()> {
        let timeline = self.timeline();
        // Drivers spin while they wait, on a core that the host's part of the work could use. But
        // only their wait is sure to start a queue that needs flushing.
        if timeline.is_some_and(|timeline| timeline.backend().quirks.starts_unflushed) {
            let mut cursor = 0;
            while let Some(dependency) = self.next_unsettled(&mut cursor) {
                if let Origin::Host { opened } = &dependency.origin {
                    opened.wait();
                }
            }
        }
        let wait = || match (self.materialize(), timeline) {
            // A command without an event is its queue's last.
            (Err(_), Some(timeline)) => timeline.native().finish(),
            (native, _) => native?.wait(),
        };
        if wait().is_ok() {
            return Ok(());
        }
        // Either the command failed or the wait did. Returning early would let the caller free
        // memory in use, so poll to the end, and then see whether the wait still objects:
        // Intel's driver reports a skipped command as complete.
        loop {
            match self.query() {
                Some(ended) => break ended?,
                None => std::thread::sleep(Duration::from_micros(200)),
            }
        }
        wait().map_err(|error| error.during(ErrorKind::CommandFailed, "a command failed"))
    }
}
