//! What is known about one submitted command.

use std::borrow::Cow;
use std::mem;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::gate::Signal;
use super::traced::Traced;
use super::{Commands, Dependencies, Label, Notice, SCHEDULERS, Scheduler, Timeline};
use crate::cl;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::recorder::Node;
use crate::sync::{AtomicBool, AtomicUsize, Mutex, Ordering};

/// How many different kernels a burst remembers for messages.
const MAX_BURST_KERNELS: usize = 8;
/// A burst with this many dependencies takes no launch that would add one.
const MAX_BURST_DEPENDENCIES: usize = 8;

/// Judges what a command has left in the host's memory. It runs under the command's lock, so it must
/// neither block nor call the driver.
type Check = Box<dyn FnOnce() -> Result<()> + Send>;

/// Where a command runs.
pub(super) enum Origin {
    /// At `position` on one of our queues, whose order puts it after all commands before `follows`.
    Queue {
        timeline: Arc<Timeline>,
        position: u64,
        follows: u64,
    },
    /// On the calling thread, in place of one of our queues.
    Inline(Arc<Timeline>),
    /// On one of our threads, which then opens a [`Gate`](super::Gate).
    Gate {
        scheduler: Arc<Scheduler>,
        opened: Signal,
    },
    /// In other code, in the native context at this address.
    Foreign(usize),
    /// Nowhere: it was made complete.
    Nowhere,
}

/// The part of a command that changes, and that refers to other commands.
struct Links {
    /// These are forgotten once the command is settled and no event can ask for its wait list.
    /// Otherwise the last command of a chain would keep the whole chain alive.
    dependencies: Dependencies,
    /// Most commands need none of this, and are quicker to make for being small.
    extras: Option<Box<Extras>>,
}

#[derive(Default)]
struct Extras {
    /// The first step of the operation that this command ends, for its start time.
    first_step: Option<Arc<Command>>,
    /// What to post in the scheduler's notices when the command is settled.
    notices: SmallVec<[Notice; 1]>,
    /// The kernels, other than the label's, of the launches in this command's burst.
    burst_kernels: Vec<Arc<str>>,
    /// What stands for it in a trace, and what to record there when it is settled.
    node: Option<Node>,
    traced: Option<Box<Traced>>,
    /// What has the last word on whether the command succeeded.
    check: Option<Check>,
}

impl Links {
    fn extras(&mut self) -> &mut Extras {
        self.extras.get_or_insert_default()
    }

    fn take_commands(&mut self) -> Commands {
        let mut commands = mem::take(&mut self.dependencies.commands);
        commands.extend(self.extras.take().and_then(|extras| extras.first_step));
        commands
    }

    /// Removes the dependencies that nobody can ask about any more.
    #[inline]
    fn prune(&mut self, has_events: bool) -> Option<Commands> {
        let Dependencies {
            commands, listed, ..
        } = &mut self.dependencies;
        if !has_events {
            *listed = 0;
        }
        (commands.len() > *listed).then(|| commands.drain(*listed..).collect())
    }
}

pub(crate) struct Command {
    label: Label,
    pub(super) origin: Origin,
    /// The event that the driver gave at submission, if it was asked for one.
    own_event: Option<cl::Event>,
    /// For a command that has none: an event that was made later, or that it shares with a burst.
    pub(super) stand_in: OnceLock<Arc<cl::Event>>,
    is_settled: AtomicBool,
    /// Set before `is_settled`, if at all.
    failure: OnceLock<Error>,
    /// How many of the user's events refer to it. It starts at one, for the event that is returned.
    events: AtomicUsize,
    /// What `links` began with. These spare most commands a lock.
    has_dependencies: bool,
    has_wait_list: bool,
    /// Whether it may take a failure from work on the host, or from other code.
    may_inherit_failure: AtomicBool,
    /// Whether a host task is known to come after it.
    pub(super) precedes_task: AtomicBool,
    /// Whether one of our threads has been asked to wait for it.
    pub(super) has_waiter: AtomicBool,
    links: Mutex<Links>,
}

impl Command {
    #[inline(always)]
    pub(super) fn new(
        label: Label,
        origin: Origin,
        own_event: Option<cl::Event>,
        dependencies: Dependencies,
    ) -> Arc<Self> {
        Arc::new(Self {
            label,
            is_settled: AtomicBool::new(matches!(origin, Origin::Inline(_) | Origin::Nowhere)),
            origin,
            own_event,
            stand_in: OnceLock::new(),
            failure: OnceLock::new(),
            events: AtomicUsize::new(1),
            has_dependencies: !dependencies.commands.is_empty(),
            has_wait_list: dependencies.listed > 0,
            may_inherit_failure: AtomicBool::new(
                !(dependencies.commands.iter()).all(|earlier| earlier.fails_only_with_device()),
            ),
            precedes_task: AtomicBool::new(false),
            has_waiter: AtomicBool::new(false),
            links: Mutex::new(Links {
                dependencies,
                extras: None,
            }),
        })
    }

    /// A command that is complete, and belongs to no context.
    pub(crate) fn completed() -> Arc<Self> {
        Self::new(Label::Marker, Origin::Nowhere, None, Default::default())
    }

    /// Work that the calling thread has done in place of `timeline`, after `dependencies` succeeded.
    #[inline(always)]
    pub(super) fn ran_inline(
        label: Label,
        timeline: &Arc<Timeline>,
        dependencies: Dependencies,
    ) -> Arc<Self> {
        timeline.scheduler().note_upstream(&dependencies);
        let origin = Origin::Inline(Arc::clone(timeline));
        Self::new(label, origin, None, dependencies)
    }

    pub(crate) fn foreign(event: cl::Event) -> Result<Arc<Self>> {
        let origin = Origin::Foreign(event.context()?.addr());
        let no_dependencies = Dependencies::default();
        Ok(Self::new(
            Label::Foreign,
            origin,
            Some(event),
            no_dependencies,
        ))
    }

    pub(crate) fn label(&self) -> &Label {
        &self.label
    }

    /// The [`id`](crate::backend::Backend::id) of its context, or zero if it has none.
    #[inline]
    pub(crate) fn context(&self) -> usize {
        match self.origin {
            Origin::Foreign(context) => context,
            _ => self.own_scheduler().map_or(0, |own| own.backend.id()),
        }
    }

    #[inline]
    pub(crate) fn timeline(&self) -> Option<&Arc<Timeline>> {
        match &self.origin {
            Origin::Queue { timeline, .. } | Origin::Inline(timeline) => Some(timeline),
            _ => None,
        }
    }

    /// Its context's scheduler, if it is one of our own commands.
    #[inline]
    pub(crate) fn own_scheduler(&self) -> Option<&Arc<Scheduler>> {
        match &self.origin {
            Origin::Gate { scheduler, .. } => Some(scheduler),
            _ => self.timeline().map(|timeline| timeline.scheduler()),
        }
    }

    /// Its context's scheduler. A command of other code has one only if we use that context too.
    #[inline]
    pub(crate) fn scheduler(&self) -> Option<Cow<'_, Arc<Scheduler>>> {
        match self.origin {
            Origin::Foreign(context) => SCHEDULERS.get(context).map(Cow::Owned),
            _ => self.own_scheduler().map(Cow::Borrowed),
        }
    }

    /// Its place on its queue.
    #[inline]
    pub(super) fn position(&self) -> Option<u64> {
        match self.origin {
            Origin::Queue { position, .. } => Some(position),
            _ => None,
        }
    }

    /// The event that the driver gave at submission. Only such an event has profiling times.
    pub(crate) fn own_event(&self) -> Option<&cl::Event> {
        self.own_event.as_ref()
    }

    /// A native event that ends with the command, if it has one yet.
    #[inline]
    pub(super) fn existing_event(&self) -> Option<&cl::Event> {
        (self.own_event.as_ref()).or_else(|| self.stand_in.get().map(Arc::as_ref))
    }

    /// A native event that ends with the command, made now if there is none. This may lock the
    /// command's timeline.
    #[inline]
    pub(crate) fn native_event(&self) -> Result<&cl::Event> {
        self.existing_event().map_or_else(|| self.make_event(), Ok)
    }

    fn make_event(&self) -> Result<&cl::Event> {
        let Some(timeline) = self.timeline() else {
            bail!(
                InvalidArgument,
                "an event that no queue made belongs to no OpenCL context"
            );
        };
        if !self.is_settled() {
            timeline.close_burst()?;
        }
        if let Some(marker) = self.stand_in.get() {
            return Ok(marker);
        }
        let completed = cl::Event::completed(&timeline.backend().handle)?;
        Ok(self.stand_in.get_or_init(|| completed.into()))
    }

    /// Whether its outcome is recorded. This never asks the driver.
    #[inline]
    pub(crate) fn is_settled(&self) -> bool {
        self.is_settled.load(Ordering::Acquire)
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

    /// Whether it is settled, and did not fail.
    #[inline]
    pub(crate) fn has_succeeded(&self) -> bool {
        self.is_settled() && self.failure.get().is_none()
    }

    /// Whether it has succeeded, or will unless the device fails it or a command before it.
    #[inline]
    pub(crate) fn fails_only_with_device(&self) -> bool {
        match self.is_settled() {
            true => self.failure.get().is_none(),
            false => self.position().is_some() && !self.may_inherit_failure.load(Ordering::Relaxed),
        }
    }

    pub(crate) fn precedes_task(&self) -> bool {
        self.precedes_task.load(Ordering::Acquire)
    }

    pub(crate) fn dependencies(&self) -> Dependencies {
        self.links.lock().dependencies.clone()
    }

    /// The first dependency from the index `cursor` on that is not settled. It moves `cursor` past.
    #[inline]
    pub(super) fn next_unsettled_dependency(&self, cursor: &mut usize) -> Option<Arc<Self>> {
        let links = self.has_dependencies.then(|| self.links.lock())?;
        let rest = links.dependencies.commands.get(*cursor..)?;
        let found = rest.iter().position(|command| !command.is_settled())?;
        *cursor += found + 1;
        Some(Arc::clone(&rest[found]))
    }

    /// The command with which its operation starts, which may be itself.
    pub(crate) fn first_step(self: &Arc<Self>) -> Arc<Self> {
        let first =
            (self.links.lock().extras.as_ref()).and_then(|extras| extras.first_step.clone());
        first.unwrap_or_else(|| Arc::clone(self))
    }

    pub(crate) fn set_first_step(&self, first: Arc<Self>) {
        self.links.lock().extras().first_step = Some(first);
    }

    pub(super) fn node(&self) -> Option<Node> {
        self.links.lock().extras.as_ref()?.node.clone()
    }

    pub(super) fn set_node(&self, node: Node) {
        self.links.lock().extras().node = Some(node);
    }

    /// Has it recorded when it is settled, which nobody else may be able to do yet.
    pub(super) fn trace(&self, traced: Box<Traced>) {
        let mut links = self.links.lock();
        let extras = links.extras();
        (extras.node, extras.traced) = (Some(Node::default()), Some(traced));
    }

    /// Makes the command fail with `error` once it has ended. If it is settled, it gives `error` back.
    pub(crate) fn fail_when_ended(&self, error: Error) -> Result<()> {
        let failed = Self::completed();
        let mut links = self.links.lock();
        if self.is_settled() {
            return Err(error);
        }
        let doing = format!("{} failed", self.label);
        (failed.failure).get_or_init(|| error.during(ErrorKind::CommandFailed, doing));
        links.dependencies.commands.push(failed);
        self.may_inherit_failure.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Makes the command fail if `check` does, once its own work has succeeded. Its timeline must have been
    /// locked since it was enqueued.
    pub(crate) fn check_when_ended(&self, check: Check) {
        self.links.lock().extras().check = Some(check);
        self.may_inherit_failure.store(true, Ordering::Relaxed);
    }

    /// Has `notice` posted in its scheduler when the command is settled, or now if it is.
    pub(crate) fn post_when_settled(&self, notice: Notice) {
        let mut links = self.links.lock();
        match self.own_scheduler() {
            Some(scheduler) if self.is_settled() => scheduler.post(notice),
            _ => links.extras().notices.push(notice),
        }
    }

    /// Whether a launch that depends on `earlier` may join this command's burst.
    #[inline]
    pub(super) fn has_room_for(&self, earlier: &[Arc<Self>]) -> bool {
        earlier.is_empty() || {
            let known = &self.links.lock().dependencies.commands;
            known.len() < MAX_BURST_DEPENDENCIES || !earlier.iter().any(|c| self.is_new(known, c))
        }
    }

    /// Whether `earlier` would add anything to the dependencies of this burst, which are `known`.
    #[inline]
    fn is_new(&self, known: &[Arc<Self>], earlier: &Arc<Self>) -> bool {
        !std::ptr::eq(self, &**earlier) && !known.iter().any(|c| Arc::ptr_eq(c, earlier))
    }

    /// Notes that one more launch has joined this command's burst. `earlier` are on its queue, or settled.
    #[inline]
    pub(super) fn add_to_burst(&self, launch: &Label, earlier: Commands) {
        let kernel = launch.kernel().filter(|&k| Some(k) != self.label.kernel());
        if kernel.is_none() && earlier.is_empty() {
            return;
        }
        let mut links = self.links.lock();
        for command in earlier {
            if self.is_new(&links.dependencies.commands, &command) {
                links.dependencies.commands.push(command);
            }
        }
        if let Some(kernel) = kernel {
            let kernels = &mut links.extras().burst_kernels;
            if kernels.len() < MAX_BURST_KERNELS && !kernels.contains(kernel) {
                kernels.push(Arc::clone(kernel));
            }
        }
    }

    /// The names of the kernels that it runs. Only a burst has several.
    pub(super) fn kernels(&self) -> Vec<Arc<str>> {
        let links = self.links.lock();
        let first = self.label.kernel().into_iter();
        let others = links.extras.iter().flat_map(|extras| &extras.burst_kernels);
        first.chain(others).cloned().collect()
    }

    /// Whether the user can still ask when it ends.
    #[inline]
    pub(super) fn has_events(&self) -> bool {
        self.events.load(Ordering::Acquire) > 0
    }

    /// Counts one more of the user's events.
    #[inline]
    pub(crate) fn add_event(&self) {
        self.events.fetch_add(1, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn remove_event(&self) {
        // Only a burst and a wait list depend on the count, so now it no longer matters.
        if !self.has_wait_list && self.is_settled() {
            return;
        }
        if self.events.fetch_sub(1, Ordering::AcqRel) == 1 && self.has_wait_list {
            let mut links = self.links.lock();
            let _unwanted = self.is_settled().then(|| links.prune(self.has_events()));
            drop(links);
        }
    }

    /// Records how it ended, unless that has been done. Its predecessors must be settled.
    #[inline]
    pub(super) fn settle(&self, own_result: Result<()>) {
        let mut links = self.links.lock();
        if self.is_settled() {
            return;
        }
        let own_result = match links.extras.as_mut().and_then(|extras| extras.check.take()) {
            Some(check) => own_result.and_then(|()| check()),
            None => own_result,
        };
        // A dependency's failure is the root cause, so it wins over the command's own.
        if let Some(error) = links.dependencies.failure().cloned().or(own_result.err()) {
            if let Some(timeline) = self.timeline() {
                timeline.failures().report(&error);
            }
            self.failure.get_or_init(|| error);
        }
        if let Some(extras) = &mut links.extras {
            if let Some(traced) = extras.traced.take() {
                let has_failed = self.failure.get().is_some();
                traced.record(extras.node.clone(), self.existing_event(), has_failed);
            }
        }
        // Whoever sees that the command is settled must also find all that it reports.
        let scheduler = self.own_scheduler();
        scheduler.inspect(|scheduler| scheduler.note_upstream(&links.dependencies));
        if matches!(self.origin, Origin::Foreign(_))
            || (self.timeline()).is_some_and(|timeline| timeline.was_exported())
        {
            self.scheduler().inspect(|s| s.note_other_code());
        }
        let publish = || self.is_settled.store(true, Ordering::Release);
        match scheduler.zip(
            links
                .extras
                .as_mut()
                .filter(|extras| !extras.notices.is_empty()),
        ) {
            Some((scheduler, extras)) => {
                (scheduler.notices).post(mem::take(&mut extras.notices), publish)
            }
            None => publish(),
        }
        let _unwanted = links.prune(self.has_events());
        drop(links);
        if let Origin::Queue { timeline, .. } = &self.origin {
            timeline.retire();
        }
    }
}

impl Drop for Command {
    /// A chain of dependencies may be a million commands long, so this loops in place of recursing.
    #[inline]
    fn drop(&mut self) {
        let links = self.links.get_mut();
        if links.dependencies.commands.is_empty() && links.extras.is_none() {
            return;
        }
        let mut commands = links.take_commands();
        while let Some(command) = commands.pop() {
            if let Some(mut last_owner) = Arc::into_inner(command) {
                commands.extend(last_owner.links.get_mut().take_commands());
            }
        }
    }
}
