//! What a command tells the recorder while something is being traced.

use std::collections::BTreeMap;
use std::sync::Arc;

use opencl_sys::{
    CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START,
};
use parking_lot::Mutex;

use super::activity::wait_patiently;
use super::{Command, Dependencies, Label, SCHEDULERS, Timeline};
use crate::error::Result;
use crate::recorder::{
    self, HostWork, Node, Nodes, QueueTrack, Record, Slice, Stamps, Time, Timing, Work,
};
use crate::{cl, os};

/// When the driver called back for each pending command that it has no times for, by a token.
static CALLBACKS: Mutex<BTreeMap<usize, Option<Time>>> = Mutex::new(BTreeMap::new());

struct NoteEnd;

impl cl::Callback for NoteEnd {
    fn call(token: usize) {
        if !os::is_forked() {
            let now = Some(recorder::now());
            CALLBACKS.lock().entry(token).and_modify(|end| *end = now);
        }
    }
}

/// A command in a native queue, which is recorded when it is settled.
pub(super) struct Traced {
    work: Work,
    track: Arc<QueueTrack>,
    submitted: (Time, Time),
    after: Nodes,
    /// Its token in [`CALLBACKS`], if the driver will have no times for it.
    token: Option<usize>,
    /// Whether to ask when the driver queued it, which serves only to align the clocks.
    aligns_clocks: bool,
}

impl Traced {
    /// For `work` that was enqueued on `timeline` between `began` and now.
    pub(super) fn new(
        (work, began): (Work, Time),
        timeline: &Timeline,
        event: Option<&cl::Event>,
        dependencies: &Dependencies,
    ) -> Box<Self> {
        let submitted = (began, recorder::now());
        let needs_callback = !timeline.has_device_times() && !matches!(work, Work::Sync(_));
        let token = needs_callback.then(|| recorder::new_id() as usize);
        if let Some((token, event)) = token.zip(event) {
            CALLBACKS.lock().insert(token, None);
            // Without the callback, the command counts as running until it is settled.
            _ = event.on_end::<NoteEnd>(token);
        }
        Box::new(Self {
            work,
            track: timeline.track(),
            submitted,
            after: arrows(timeline, dependencies),
            token,
            aligns_clocks: timeline.next_aligns_clocks(),
        })
    }

    #[cold]
    pub(super) fn record(self, node: Option<Node>, event: Option<&cl::Event>, has_failed: bool) {
        let called_back = self
            .token
            .and_then(|token| CALLBACKS.lock().remove(&token)?);
        let stamps = match (&self.work, event.filter(|_| self.token.is_none())) {
            (Work::Sync(_), _) => Stamps::Instant,
            (_, event) => event
                .and_then(|event| stamps(event, self.aligns_clocks))
                .unwrap_or(Stamps::Estimated),
        };
        recorder::add(Record::Slice(Slice {
            work: self.work,
            timing: Timing::Queue {
                track: self.track,
                submitted: self.submitted,
                seen: called_back.unwrap_or_else(recorder::now),
                stamps,
            },
            node,
            after: self.after,
            has_failed,
        }));
    }
}

fn stamps(event: &cl::Event, aligns_clocks: bool) -> Option<Stamps> {
    let time = |name| event.time(name).ok().filter(|&time| time > 0);
    Some(Stamps::Device {
        queued: aligns_clocks
            .then_some(CL_PROFILING_COMMAND_QUEUED)
            .and_then(time),
        start: time(CL_PROFILING_COMMAND_START)?,
        end: time(CL_PROFILING_COMMAND_END)?,
    })
}

/// The dependencies that get an arrow: those that the user named, and those that the queue's order does
/// not already show.
fn arrows(timeline: &Timeline, dependencies: &Dependencies) -> Nodes {
    let is_named = |index| dependencies.explicit > 0 && index < dependencies.listed;
    let mut nodes: Nodes = (dependencies.commands.iter().enumerate())
        .filter(|&(index, command)| is_named(index) || !timeline.implies(command))
        .filter_map(|(_, command)| command.node())
        .collect();
    // Several arguments may each depend on the same command.
    nodes.sort_unstable_by_key(Arc::as_ptr);
    nodes.dedup_by_key(|node| Arc::as_ptr(node));
    nodes
}

/// A command whose work the host does. It is drawn on the track of the thread that does it.
pub(crate) struct OnHost(Option<HostWork>);

impl OnHost {
    #[inline(always)]
    pub(crate) fn new(
        timeline: &Timeline,
        dependencies: &Dependencies,
        work: impl FnOnce() -> Work,
    ) -> Self {
        let after = || arrows(timeline, dependencies);
        Self(recorder::is_on().then(|| HostWork::new(work(), Some(Node::default()), after())))
    }

    /// Has the arrows from `command`, which ends with this work, start at it.
    #[inline(always)]
    pub(crate) fn ends(&self, command: &Command) {
        if let Some(node) = self.0.as_ref().and_then(HostWork::node) {
            command.set_node(node);
        }
    }

    #[inline(always)]
    pub(crate) fn run(self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let stopwatch = self.0.map(HostWork::start);
        let result = work();
        if let Some(stopwatch) = stopwatch {
            stopwatch.stop_as(None, result.is_err());
        }
        result
    }
}

impl Command {
    /// Has the calling thread do the `work` of a command on `timeline`, whose turn it is.
    #[inline(always)]
    pub(crate) fn run_inline(
        label: Label,
        timeline: &Arc<Timeline>,
        dependencies: Dependencies,
        describe: impl FnOnce() -> Work,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<Arc<Self>> {
        let on_host = OnHost::new(timeline, &dependencies, describe);
        let node = on_host.0.as_ref().and_then(HostWork::node);
        on_host.run(work)?;
        let command = Self::ran_inline(label, timeline, dependencies);
        node.into_iter().for_each(|node| command.set_node(node));
        Ok(command)
    }
}

/// Settles the commands that are now in flight in every context. It returns false if they seem not to
/// end, as when they wait for the caller.
pub(crate) fn wait_for_commands_in_flight() -> bool {
    let schedulers = SCHEDULERS.all();
    let busy = Vec::from_iter(schedulers.iter().flat_map(|s| s.busy_timelines()));
    let mut pending: Vec<Arc<Command>> = busy.iter().flat_map(|t| t.in_flight()).rev().collect();
    let have_ended = || {
        while pending.last().is_some_and(Command::poll) {
            pending.pop();
        }
        pending.is_empty()
    };
    wait_patiently(have_ended, || busy.clone())
}
