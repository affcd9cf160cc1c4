//! The one path that every command takes, once it has been checked.

use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::Queue;
use super::copy::Copy;
use super::engine::{self, Conditions, Engine};
use super::fill::Fill;
use super::host_task::Task;
use super::op::Op;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::event::Event;
use crate::memory::{self, Block, Ended, Operand};
use crate::recorder::Work;
use crate::schedule::{
    Command, Commands, Dependencies, Gate, Label, OnHost, Submission, exit, monitor, run_as_task,
};
use crate::threads::pool;

impl Queue {
    /// The most events that a command may depend on: far above any real wait list, and far below
    /// what would overflow a driver's.
    pub const MAX_DEPENDENCIES: usize = 1 << 20;

    /// Submits a command that ends after all earlier ones and `after`, and holds back all later
    /// ones.
    pub fn barrier(&self, after: &[&Event]) -> Result<Event> {
        self.submit(Op::Barrier, after)
    }

    /// Submits a command that does nothing. On an out-of-order queue it waits only for `after`
    /// and for earlier barriers, so its profile tells when they ended.
    pub fn marker(&self, after: &[&Event]) -> Result<Event> {
        self.submit(Op::Marker, after)
    }

    /// Whether a command submitted now would follow `command` without being told to.
    #[inline]
    pub(crate) fn already_follows(&self, command: &Command) -> bool {
        self.0.timeline.implies(command)
    }

    /// The commands in flight that a command submitted now would follow without being told to.
    pub(crate) fn commands_ahead(&self) -> Commands {
        self.0.timeline.ahead_of_next()
    }

    /// Each caller knows its kind of `op`, so inlining leaves it only its own part of the path.
    #[inline(always)]
    pub(super) fn submit(&self, op: Op, after: &[&Event]) -> Result<Event> {
        let context = self.context();
        context.check_usable()?;
        let mut dependencies = Dependencies::default();
        let command = match self.resolve(after, &mut dependencies) {
            Ok(()) if context.memory().is_sanitized() => self.dispatch_sanitized(op, dependencies),
            Ok(()) => self.dispatch(op, dependencies),
            Err(refusal) => Err(refusal),
        };
        command.map(Event::first).map_err(|refusal| {
            let error = context.scheduler().explain(refusal);
            context.memory().undo_moves();
            error
        })
    }

    /// Turns the user's events into dependencies that this queue's context can wait for.
    #[inline]
    fn resolve(&self, after: &[&Event], dependencies: &mut Dependencies) -> Result<()> {
        let (timeline, count) = (&self.0.timeline, after.len());
        if count > Self::MAX_DEPENDENCIES {
            bail!(
                InvalidArgument,
                "{count} dependencies are more than the limit of {}",
                Self::MAX_DEPENDENCIES
            );
        }
        let given = after.iter().map(|event| event.command());
        let commands = &mut dependencies.commands;
        let inputs = after.iter().filter(|event| event.passes_failure());
        inputs.for_each(|event| commands.push(Arc::clone(event.command())));
        dependencies.listed = commands.len();
        dependencies.explicit = after.iter().filter(|event| event.is_explicit()).count();
        if commands.len() < count {
            dependencies.order_only = commands.len() as u32..count as u32;
            let others = after.iter().filter(|event| !event.passes_failure());
            commands.extend(others.map(|event| Arc::clone(event.command())));
        }
        // Asking also finds failures, which must be kept out of the driver's wait lists.
        for pending in given.filter(|command| !timeline.implies(command) && !command.poll()) {
            if pending.context() == timeline.backend().id() {
                pending.native_event()?;
            } else {
                commands.push(Gate::bridge(timeline.scheduler(), pending)?);
            }
        }
        Ok(())
    }

    /// Hands `op` to its engine.
    #[inline(always)]
    pub(super) fn dispatch(&self, op: Op, after: Dependencies) -> Result<Arc<Command>> {
        let (timeline, backend) = (&self.0.timeline, self.context().backend());
        if backend.has_private_memory && self.is_out_of_reach(&op) {
            return self.relay(op, after);
        }
        let (patience, has_only_buffers) = (op.patience(), backend.buffers().is_some());
        let conditions = Conditions {
            host_is_faster: self.host_is_faster(),
            staging_is_faster: backend.driver.tuning.stage_copies,
            may_have_foreign_svm: backend.is_exported()
                && !backend.memory_is_ordinary
                && !has_only_buffers,
            has_only_buffers,
            max_threads: self.device().info().max_compute_units as usize,
            caller_waits: !patience.is_zero(),
        };
        let engine = engine::choose(op.work(), conditions, || self.can_start(&after, patience));
        match (op, engine) {
            (Op::Copy(copy), Engine::CallingThread(threads)) => {
                // SAFETY: this engine is for memory that the host can reach, once it is its turn.
                let work = || unsafe { copy.run_on_host(threads) };
                Command::run_inline(copy.label(), timeline, after, || copy.describe(), work)
            }
            (Op::Fill(fill), Engine::CallingThread(threads)) => {
                // SAFETY: as above.
                let work = || unsafe { fill.run_on_host(threads) };
                Command::run_inline(fill.label(), timeline, after, || fill.describe(), work)
            }
            (Op::Strided(transfer, _), Engine::CallingThread(threads)) => {
                // SAFETY: as above.
                let work = || unsafe { transfer.run_on_host(threads) };
                Command::run_inline(
                    transfer.label(),
                    timeline,
                    after,
                    || transfer.describe(),
                    work,
                )
            }
            (Op::Copy(copy), engine) => self.dispatch_copy(&copy, engine, after),
            (Op::Fill(fill), Engine::Team(threads)) => {
                let (names, fill) = ((fill.label(), fill.describe()), fill.clone());
                // SAFETY: as above, and the job runs in the command's turn.
                self.give_to_worker(names, after, move || unsafe { fill.run_on_host(threads) })
            }
            (Op::Strided(transfer, _), engine) => {
                let threads = if let Engine::Team(threads) = engine {
                    threads
                } else {
                    1
                };
                let (names, transfer) = ((transfer.label(), transfer.describe()), transfer.clone());
                // SAFETY: as above, since such work has no other engine than the host's.
                self.give_to_worker(names, after, move || unsafe {
                    transfer.run_on_host(threads)
                })
            }
            (Op::HostTask(task), _) => self.give_to_task_thread(task, after),
            (Op::Launch(launch), _) => {
                let bound = launch.bind(self.device())?;
                self.enqueue(&launch.uses.blocks, after, |queue, after| {
                    launch.enqueue(&bound, queue, launch.label(), after)
                })
            }
            (Op::Fill(fill), _) => self.enqueue_fill(fill, after),
            (Op::Move(hint), _) => self.enqueue(&[hint.block], after, |queue, after| {
                hint.enqueue(queue, Label::Move { bytes: hint.bytes }, after)
            }),
            (Op::Barrier, _) => self.enqueue(&[], after, |queue, after| queue.barrier(after)),
            (Op::Marker, _) => self.enqueue_marker(after),
        }
    }

    /// The engines of a copy, other than the calling thread alone.
    fn dispatch_copy(
        &self,
        copy: &Copy,
        engine: Engine,
        after: Dependencies,
    ) -> Result<Arc<Command>> {
        let (to, from, bytes) = (copy.to.location, copy.from.location, copy.bytes);
        let (memory, device) = (self.context().memory(), self.0.device_index);
        match engine {
            Engine::Team(threads) => {
                let (sides, patience) = ([copy.to.clone(), copy.from.clone()], Duration::ZERO);
                self.give_to_worker((copy.label(), copy.describe()), after, move || {
                    let [to, from] = &sides;
                    let copy = Copy {
                        to,
                        from,
                        bytes,
                        patience,
                    };
                    // SAFETY: the host can reach both sides, and the job runs in the command's turn.
                    unsafe { copy.run_on_host(threads) }
                })
            }
            Engine::Readback => self.read_back(copy, after),
            Engine::StagingNow => {
                exit::arm();
                // SAFETY: the ranges are valid, and it is the command's turn.
                let work = || unsafe { memory.copy_staged(device, to, from, bytes) };
                Command::run_inline(
                    copy.label(),
                    &self.0.timeline,
                    after,
                    || copy.describe(),
                    work,
                )
            }
            Engine::Staging => {
                let memory = Arc::clone(memory);
                // SAFETY: the ranges are valid, and the job runs in the command's turn.
                self.give_to_worker((copy.label(), copy.describe()), after, move || unsafe {
                    memory.copy_staged(device, to, from, bytes)
                })
            }
            Engine::CallingThread(_) | Engine::TaskThread | Engine::Driver => {
                self.enqueue_copy(copy, after)
            }
        }
    }

    /// Whether the host can reach all of the context's memory, and moves it faster than the device.
    #[inline]
    pub(super) fn host_is_faster(&self) -> bool {
        let backend = self.context().backend();
        backend.memory_is_ordinary && backend.driver.tuning.transfer_on_host
    }

    /// Whether the calling thread could do a command's work without anyone telling, after waiting up
    /// to `patience` for its turn.
    #[inline]
    fn can_start(&self, dependencies: &Dependencies, patience: Duration) -> bool {
        let timeline = &self.0.timeline;
        if timeline.is_profiling() || timeline.is_exported() {
            return false;
        }
        let has_turn = match patience.is_zero() {
            true => timeline.is_idle(),
            false => self.wait_for_turn(dependencies, patience),
        };
        has_turn && dependencies.commands.iter().all(|c| c.has_succeeded())
    }

    #[inline(never)]
    fn wait_for_turn(&self, dependencies: &Dependencies, patience: Duration) -> bool {
        let timeline = &self.0.timeline;
        let ahead = (timeline.has_commands_in_flight()).then(|| timeline.ahead_of_next());
        // A wait for the newest usually covers the rest.
        let earlier = ahead.iter().flatten().rev().chain(&dependencies.commands);
        Command::wait_for_all(earlier.cloned(), patience)
    }

    #[inline]
    pub(super) fn enqueue_copy(
        &self,
        copy: &Copy,
        mut after: Dependencies,
    ) -> Result<Arc<Command>> {
        let (memory, sides) = (self.context().memory(), [copy.to, copy.from]);
        let reads_early = memory.backend().driver.workarounds.uploads_read_early;
        let [written, read] = sides.map(|side| {
            let start = side.location.address();
            (reads_early && side.block().is_none()).then(|| start..start.saturating_add(copy.bytes))
        });
        // Other code's command may be a download too.
        let is_in_doubt = |command: &Arc<Command>| {
            matches!(command.label(), Label::Foreign) && !command.is_settled()
        };
        if read.is_some_and(|addresses| {
            memory.downloads.may_write(addresses) || after.commands.iter().any(is_in_doubt)
        }) {
            let turn = self.enqueue_marker(after.for_earlier_step())?;
            after
                .commands
                .push(Gate::bridge(memory.scheduler(), &turn)?);
        }
        let blocks: SmallVec<[_; 2]> = sides.into_iter().flat_map(Operand::block).collect();
        let command = self.enqueue(&blocks, after, |queue, after| copy.enqueue(queue, after))?;
        sides.iter().for_each(|side| side.keep_for(&command));
        if let Some(addresses) = written {
            memory.downloads.record(addresses, &command);
        }
        Ok(command)
    }

    #[inline]
    fn enqueue_fill(&self, fill: &Fill, after: Dependencies) -> Result<Arc<Command>> {
        let seed = fill.seed();
        let last = self.enqueue(fill.to.block().as_slice(), after, |queue, after| {
            fill.enqueue(queue, &fill.label(), seed.as_deref(), after)
        })?;
        if let Some(seed) = seed {
            let start = fill.to.location.address();
            (self.context().memory().downloads)
                .record(start..start.saturating_add(fill.bytes), &last);
            monitor::after([Arc::clone(&last)], &pool::JOBS, move || drop(seed));
        }
        Ok(last)
    }

    /// Gives `blocks` to the device if the tier needs that, then has `commands` enqueue the work and
    /// return its last command.
    #[inline]
    pub(super) fn enqueue(
        &self,
        blocks: &[Block],
        after: Dependencies,
        commands: impl FnOnce(&mut Submission, Dependencies) -> Result<Arc<Command>>,
    ) -> Result<Arc<Command>> {
        exit::arm();
        let (timeline, memory) = (&self.0.timeline, self.context().memory());
        memory.with_device_access(timeline, blocks, after, |after| {
            timeline.submit(|queue| commands(queue, after))
        })
    }

    pub(super) fn enqueue_marker(&self, after: Dependencies) -> Result<Arc<Command>> {
        self.enqueue(&[], after, |queue, after| queue.no_op(Label::Marker, after))
    }

    /// Submits work of our own for one of our threads. It is skipped after a failure.
    pub(super) fn give_to_worker(
        &self,
        (label, description): (Label, Work),
        after: Dependencies,
        work: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<Arc<Command>> {
        let gate = Gate::new(self.context().scheduler(), label)?;
        let on_host = OnHost::new(&self.0.timeline, &after, || description);
        let end = self.enqueue(&[], after, |queue, after| {
            enqueue_around(&gate, queue, after)
        })?;
        on_host.ends(&end);
        let start = end.first_step();
        monitor::after([Arc::clone(&start)], &pool::JOBS, move || {
            let failed = |error: Error| {
                error.during(
                    ErrorKind::CommandFailed,
                    format_args!("{} failed", start.label()),
                )
            };
            let work = || work().map_err(failed);
            gate.open(start.result().and_then(|()| on_host.run(work)));
        });
        Ok(end)
    }

    fn give_to_task_thread(&self, task: Task, after: Dependencies) -> Result<Arc<Command>> {
        if !self.context().memory().has_viewed_blocks() {
            return self.enqueue_task(task, after);
        }
        // Other code may reach viewed memory at any point in the queue. So the device gets it before
        // the task, which then brings it back up to date, and gets it again straight after.
        let before = self.enqueue_marker(after.for_earlier_step())?;
        let end = self.enqueue_task(task, Dependencies::hidden([before]))?;
        let mut after = after;
        after.commands.push(Arc::clone(&end));
        // The task is under way, so this call must not fail.
        Ok(self.enqueue_marker(after).unwrap_or_else(|error| {
            log::warn!("cannot give viewed memory back to the device after a host task: {error}");
            end
        }))
    }

    fn enqueue_task(&self, task: Task, after: Dependencies) -> Result<Arc<Command>> {
        let memory = Arc::clone(self.context().memory());
        let gate = Gate::new(memory.scheduler(), Label::HostTask)?;
        let on_host = OnHost::new(&self.0.timeline, &after, || Work::HostTask);
        exit::arm();
        let enqueue = || (self.0.timeline).submit(|queue| enqueue_around(&gate, queue, after));
        let end = memory.with_host_access(enqueue)?;
        on_host.ends(&end);
        let start = end.first_step();
        monitor::after([Arc::clone(&start)], &pool::TASKS, move || {
            let returned = memory::return_to_host(memory.scheduler(), Ended::OurCommands);
            let inputs = start.result().and(returned);
            let outcome = on_host.run(|| run_as_task(gate.command(), || task(inputs.clone())));
            gate.open(inputs.and(outcome));
        });
        Ok(end)
    }
}

/// Enqueues the queue's side of work that the host does: a no-op that ends when the work may start,
/// and a second that ends when `gate` opens. It returns the second, whose first step is the first.
fn enqueue_around(
    gate: &Gate,
    queue: &mut Submission,
    mut after: Dependencies,
) -> Result<Arc<Command>> {
    let label = gate.command().label();
    let start = queue.no_op(label.clone(), after.for_earlier_step())?;
    (after.commands).extend([Arc::clone(&start), Arc::clone(gate.command())]);
    let end = queue.no_op(label.clone(), after)?;
    end.set_first_step(start);
    Ok(end)
}
