//! Random programs, run on the device and on plain vectors, and compared byte for byte.
//!
//! A program has six queues in two contexts. This file keeps its state and orders its commands, and
//! [`steps`] makes them up.

mod steps;

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::Verdict;
use super::rig::{Rig, compare, options};
use crate::context::Allocation;
use crate::device::Device;
use crate::error::Result;
use crate::event::Event;
use crate::kernel::Kernel;
use crate::memory::Migration;
use crate::queue::{Queue, QueueOptions};

/// Runs random programs on one device. They follow each other in the same two contexts, so each
/// finds the pools as the last one left them.
pub struct Model {
    /// For each context, a queue and the kernel `blend`.
    rigs: [(Rig, Kernel); 2],
}

impl Model {
    /// Makes the contexts, and builds the kernel.
    pub fn new(device: &Device) -> Result<Self> {
        let make =
            || Rig::new(device).and_then(|rig| rig.kernel("blend").map(|blend| (rig, blend)));
        Ok(Self {
            rigs: [make()?, make()?],
        })
    }

    /// Runs the program that `seed` stands for, with allocations of up to `max_bytes`. It fails if a
    /// call does, or if a byte differs from the host's.
    pub fn run(&self, seed: u64, steps: usize, max_bytes: usize) -> Result<()> {
        let pool_limit = [0, 2 * max_bytes, 1 << 30][(seed % 3) as usize];
        self.rigs[0].0.context().set_pool_limit(pool_limit)?;
        let result = Program::new(self, seed, max_bytes).and_then(|mut program| program.run(steps));
        result.map_err(|error| {
            let program = format!("seed {seed}, with {steps} steps on up to {max_bytes} bytes");
            error.clone().during(error.kind(), program)
        })
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").finish_non_exhaustive()
    }
}

/// Runs ever larger programs, as far as a few seconds allow.
pub(super) fn random_programs(device: &Device) -> Result<Verdict> {
    const TIME: Duration = Duration::from_secs(3);
    /// How many programs, with how many steps, on up to how many bytes.
    const ROUNDS: [(usize, usize, usize); 5] = [
        (3, 200, 300),
        (3, 200, 5000),
        (3, 200, 70_000),
        (1, 40, 1 << 20),
        (1, 30, 9 << 20),
    ];

    let model = Model::new(device)?;
    // The driver may compile during the first one, so that does not count.
    model.run(0, 100, 300)?;
    let (start, mut count) = (Instant::now(), 1);
    let planned = ROUNDS
        .iter()
        .flat_map(|&(n, steps, bytes)| vec![(steps, bytes); n]);
    for (steps, max_bytes) in planned.take_while(|_| start.elapsed() < TIME) {
        model.run(count, steps, max_bytes)?;
        count += 1;
    }
    Ok(Verdict::Held(format!("{count} programs")))
}

/// A submitted command.
#[derive(Clone)]
struct Step {
    event: Event,
    queue: usize,
    serial: usize,
}

struct Lane {
    queue: Queue,
    rig: usize,
    /// The last barrier follows all of this queue's earlier steps, and those that barriers listed.
    barrier: usize,
    listed: Vec<usize>,
}

struct Buffer {
    memory: Arc<Allocation>,
    rig: usize,
    expected: Vec<u8>,
    writer: Vec<Step>,
    readers: Vec<Step>,
    /// How it migrates while the host is using it, and whether it is paused in between.
    migration: Migration,
    is_paused: bool,
}

impl Buffer {
    fn users(&self) -> Vec<Step> {
        [&self.writer[..], &self.readers].concat()
    }

    fn at(&self, offset: usize) -> *mut c_void {
        self.memory.as_ptr().wrapping_byte_add(offset)
    }
}

struct Program<'a> {
    rng: Rng,
    max_bytes: usize,
    rigs: &'a [(Rig, Kernel)],
    lanes: Vec<Lane>,
    buffers: Vec<Buffer>,
    recent: Vec<Step>,
    serial: usize,
    /// Host memory that commands use, with what it must hold in the end.
    host_memory: Vec<(Vec<u8>, Vec<u8>)>,
}

impl<'a> Program<'a> {
    fn new(Model { rigs }: &'a Model, seed: u64, max_bytes: usize) -> Result<Self> {
        let mut rng = Rng::with_seed(seed);
        let lanes = (0..6).map(|index| {
            let rig = index / 4;
            let queue = rigs[rig].0.another_queue(QueueOptions {
                profiling: rng.u8(..4) == 0,
                ..options(index % 2 == 0)
            })?;
            Ok(Lane {
                queue,
                rig,
                barrier: 0,
                listed: Vec::new(),
            })
        });
        Ok(Self {
            lanes: lanes.collect::<Result<_>>()?,
            rng,
            max_bytes,
            rigs,
            buffers: Vec::new(),
            recent: Vec::new(),
            serial: 0,
            host_memory: Vec::new(),
        })
    }

    fn run(&mut self, steps: usize) -> Result<()> {
        (0..steps).try_for_each(|_| self.step())?;
        for buffer in 0..self.buffers.len() {
            self.download(buffer, 0..self.buffers[buffer].expected.len())?;
        }
        self.lanes.iter().try_for_each(|lane| lane.queue.wait())?;
        for (index, (actual, expected)) in self.host_memory.iter().enumerate() {
            compare(
                format_args!("the host's side of copy {index}"),
                actual,
                expected,
            )?;
        }
        Ok(())
    }

    /// Names only the dependencies that the queue's own order does not give, and now and then
    /// one more at random.
    fn submit(
        &mut self,
        lane: usize,
        writes: Option<usize>,
        reads: Option<usize>,
        command: impl FnOnce(&Queue, &[&Event]) -> Result<Event>,
    ) -> Result<()> {
        let mut needed = writes.map_or_else(Vec::new, |buffer| self.buffers[buffer].users());
        needed.extend(
            reads
                .iter()
                .flat_map(|&buffer| self.buffers[buffer].writer.clone()),
        );
        let Lane {
            queue,
            barrier,
            listed,
            ..
        } = &self.lanes[lane];
        needed.retain(|step| {
            let implied = step.queue == lane && (queue.is_in_order() || step.serial < *barrier);
            !implied && !listed.contains(&step.serial)
        });
        if self.rng.u8(..8) == 0 {
            needed.extend(self.rng.choice(&self.recent).cloned());
        }
        let event = command(
            queue,
            &Vec::from_iter(needed.iter().map(|step| &step.event)),
        )?;
        self.serial += 1;
        let step = Step {
            event,
            queue: lane,
            serial: self.serial,
        };
        if let Some(buffer) = reads {
            self.buffers[buffer].readers.push(step.clone());
        }
        if let Some(buffer) = writes {
            self.buffers[buffer].writer = vec![step.clone()];
            self.buffers[buffer].readers.clear();
        }
        self.recent.insert(0, step);
        self.recent.truncate(6);
        Ok(())
    }
}

impl Drop for Program<'_> {
    /// After an error, commands may still be using the host's memory.
    fn drop(&mut self) {
        self.lanes.iter().for_each(|lane| _ = lane.queue.wait());
    }
}
