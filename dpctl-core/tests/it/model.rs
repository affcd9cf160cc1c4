//! Random programs, run on the device and on plain vectors, and compared byte for byte.
//!
//! `DPCTL_TEST_MODEL_PROGRAMS` sets how many are run, and `DPCTL_TEST_MODEL_SEED` the first seed.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use dpctl_core::*;
use dpctl_test_utils::{Setup, isolated};
use fastrand::Rng;

use crate::rig::*;
use crate::sanitize::findings_of;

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

    fn at(&self, offset: usize) -> *mut std::ffi::c_void {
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

impl Program<'_> {
    fn run(seed: u64, steps: usize, max_bytes: usize, rigs: &[(Rig, Kernel)]) {
        let mut rng = Rng::with_seed(seed);
        let lanes = (0..6).map(|index| {
            let (rig, options) = (
                index / 4,
                QueueOptions {
                    profiling: rng.u8(..4) == 0,
                    ..options(index % 2 == 0)
                },
            );
            let queue = Queue::new(&rigs[rig].0.context, &default_device(), options).unwrap();
            Lane {
                queue,
                rig,
                barrier: 0,
                listed: Vec::new(),
            }
        });
        let lanes = lanes.collect();
        let (buffers, recent, host_memory) = Default::default();
        let mut program = Program {
            rng,
            max_bytes,
            rigs,
            lanes,
            buffers,
            recent,
            serial: 0,
            host_memory,
        };
        for _ in 0..steps {
            program.step();
        }
        for buffer in 0..program.buffers.len() {
            program.download(buffer, 0..program.buffers[buffer].expected.len());
        }
        program
            .lanes
            .iter()
            .for_each(|lane| lane.queue.wait().unwrap());
        for (index, (actual, expected)) in program.host_memory.iter().enumerate() {
            assert!(
                actual == expected,
                "seed {seed}: host range {index} differs"
            );
        }
    }

    fn step(&mut self) {
        if self.buffers.len() < 3 {
            return self.allocate();
        }
        let a = self.rng.usize(..self.buffers.len());
        let span = self.span(a);
        match self.rng.u8(..20) {
            0 | 1 if self.buffers.len() < 8 => self.allocate(),
            0..=2 => drop(self.buffers.swap_remove(a)),
            3 | 4 => self.upload(a, span),
            5 | 6 => self.download(a, span),
            7 | 8 => self.fill(a, span),
            9..=13 => self.combine(a, span),
            14 | 15 => self.host_task(a, span),
            16 => self.host_access(a, span),
            17 => self.barrier(),
            18 => {
                let (start, lane) = (self.buffers[a].at(span.start), self.lane(a));
                self.submit(lane, None, Some(a), |queue, after| {
                    queue.prefetch(start, span.len(), after)
                });
            }
            _ => self.rng.choice(&self.lanes).unwrap().queue.wait().unwrap(),
        }
    }

    fn size(&mut self, most: usize) -> usize {
        match self.rng.u8(..3) {
            0 => most,
            1 => self.rng.usize(1..=most),
            _ => self.rng.usize(1..=most.min(300)),
        }
    }

    fn span(&mut self, buffer: usize) -> Range<usize> {
        let total = self.buffers[buffer].expected.len();
        let len = self.size(total);
        let start = self.rng.usize(..=total - len);
        start..start + len
    }

    fn lane(&mut self, buffer: usize) -> usize {
        let own =
            (0..self.lanes.len()).filter(|&lane| self.lanes[lane].rig == self.buffers[buffer].rig);
        self.rng.choice(own.collect::<Vec<_>>()).unwrap()
    }

    /// Names only the dependencies that the queue's own order does not give, and now and then
    /// one more at random.
    fn submit(
        &mut self,
        lane: usize,
        writes: Option<usize>,
        reads: Option<usize>,
        command: impl FnOnce(&Queue, &[&Event]) -> Result<Event>,
    ) -> Step {
        let mut needed = writes
            .map(|buffer| self.buffers[buffer].users())
            .unwrap_or_default();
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
            &needed.iter().map(|step| &step.event).collect::<Vec<_>>(),
        )
        .unwrap();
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
        self.recent.insert(0, step.clone());
        self.recent.truncate(6);
        step
    }

    fn allocate(&mut self) {
        let (rig, bytes) = (
            usize::from(self.rng.u8(..4) == 0),
            self.size(self.max_bytes),
        );
        let kind = self.rng.choice(KINDS).unwrap();
        let request = AllocationRequest {
            alignment: 1 << self.rng.u8(..13),
            ..AllocationRequest::new(kind, bytes)
        };
        let memory = self.rigs[rig].0.queue.allocate(request).unwrap();
        let policies = [Migration::Default, Migration::OnWait, Migration::OnTouch];
        let (migration, is_paused) = (self.rng.choice(policies).unwrap(), self.rng.u8(..3) == 0);
        if migration != Migration::Default {
            memory
                .context()
                .set_migration(memory.as_ptr(), migration)
                .unwrap();
        }
        self.buffers.push(Buffer {
            migration,
            is_paused,
            memory: Arc::new(memory),
            rig,
            expected: vec![0; bytes],
            writer: Vec::new(),
            readers: Vec::new(),
        });
        match self.buffers.last() {
            Some(new) if kind != UsmKind::Device && self.rng.bool() => {
                Host::of(&new.memory).bytes().fill(0)
            }
            _ => self.upload(self.buffers.len() - 1, 0..bytes),
        }
        if let Some(Buffer { memory, .. }) = self.buffers.last().filter(|_| is_paused) {
            memory
                .context()
                .set_migration(memory.as_ptr(), Migration::Paused)
                .unwrap();
        }
    }

    /// How long a copy may wait to do its own work.
    fn patience(&mut self) -> Duration {
        let choices = [
            Duration::ZERO,
            Duration::ZERO,
            Duration::from_micros(50),
            Duration::MAX,
        ];
        self.rng.choice(choices).unwrap()
    }

    fn upload(&mut self, buffer: usize, span: Range<usize>) {
        let mut data = vec![0; span.len()];
        self.rng.fill(&mut data);
        let (to, lane) = (self.buffers[buffer].at(span.start), self.lane(buffer));
        let patience = self.patience();
        self.submit(lane, Some(buffer), None, |queue, after| {
            copy_eagerly(queue, to, data.as_ptr().cast(), data.len(), after, patience)
        });
        self.buffers[buffer].expected[span].copy_from_slice(&data);
        let expected = data.clone();
        self.host_memory.push((data, expected));
    }

    fn download(&mut self, buffer: usize, span: Range<usize>) {
        let mut data = vec![0u8; span.len()];
        let (from, lane) = (self.buffers[buffer].at(span.start), self.lane(buffer));
        let patience = self.patience();
        self.submit(lane, None, Some(buffer), |queue, after| {
            copy_eagerly(
                queue,
                data.as_mut_ptr().cast(),
                from,
                span.len(),
                after,
                patience,
            )
        });
        self.host_memory
            .push((data, self.buffers[buffer].expected[span].to_vec()));
    }

    fn fill(&mut self, buffer: usize, span: Range<usize>) {
        let width = if self.rng.bool() {
            1 << self.rng.u8(..5)
        } else {
            self.rng.usize(1..=16)
        };
        let pattern: Vec<u8> = (0..width).map(|_| self.rng.u8(..)).collect();
        let (to, count, lane) = (
            self.buffers[buffer].at(span.start),
            span.len() / width,
            self.lane(buffer),
        );
        self.submit(lane, Some(buffer), None, |queue, after| {
            fill(queue, to, &pattern, count, after)
        });
        self.buffers[buffer].expected[span][..count * width]
            .copy_from_slice(&pattern.repeat(count));
    }

    /// A copy or a kernel, from another buffer of the same context.
    fn combine(&mut self, to: usize, span: Range<usize>) {
        let rig = self.buffers[to].rig;
        let others =
            (0..self.buffers.len()).filter(|&from| from != to && self.buffers[from].rig == rig);
        let Some(from) = self.rng.choice(others.collect::<Vec<_>>()) else {
            return;
        };
        let source = self.span(from);
        let (len, lane, k) = (span.len().min(source.len()), self.lane(to), self.rng.u8(..));
        let (y, x) = (
            self.buffers[to].at(span.start),
            self.buffers[from].at(source.start),
        );
        let input = self.buffers[from].expected[source][..len].to_vec();
        if k < 64 {
            self.submit(lane, Some(to), Some(from), |queue, after| {
                copy(queue, y, x, len, after)
            });
            return self.buffers[to].expected[span][..len].copy_from_slice(&input);
        }
        // PoCL compiles the kernel anew for each group size.
        let (blend, len) = (&self.rigs[rig].1, len.min(20_000));
        let range = NdRange {
            local: Some(range(1).global),
            ..range(len)
        };
        let args = [
            Arg::Pointer(y),
            Arg::Pointer(x),
            Arg::Scalar(ScalarType::U8, &[k]),
        ];
        // SAFETY: both ranges are `len` long, and `submit` orders the kernel after their users.
        let launch =
            |queue: &Queue, after: &[&Event]| unsafe { queue.launch(blend, &range, &args, after) };
        // On an in-order queue the last launch's event does for them all, so the rest are dropped.
        let launches = match self.lanes[lane].queue.is_in_order() {
            true => self.rng.usize(1..=4),
            false => 1,
        };
        self.submit(lane, Some(to), Some(from), |queue, after| {
            (1..launches).try_fold(launch(queue, after)?, |previous, _| {
                drop(previous);
                launch(queue, &[])
            })
        });
        for _ in 0..launches {
            for (y, x) in self.buffers[to].expected[span.clone()][..len]
                .iter_mut()
                .zip(&input)
            {
                *y = y.wrapping_mul(3).wrapping_add(*x).wrapping_add(k);
            }
        }
    }

    /// What the host does to a span: checks it, and inverts it.
    fn host_work(&mut self, buffer: usize, span: Range<usize>) -> impl FnOnce() + Send + use<> {
        let Buffer {
            memory,
            expected,
            migration,
            is_paused,
            ..
        } = &mut self.buffers[buffer];
        let (context, migration, is_paused) = (memory.context().clone(), *migration, *is_paused);
        // Only a live allocation can be resumed.
        let alive = is_paused.then(|| Arc::clone(memory));
        let invert = |bytes: &mut [u8]| bytes.iter_mut().take(1000).for_each(|byte| *byte = !*byte);
        let host = (memory.kind() != UsmKind::Device).then(|| Host::of(memory));
        let before = expected[span.clone()].to_vec();
        if host.is_some() {
            invert(&mut expected[span.clone()]);
        }
        move || {
            if let Some(host) = host {
                let set = |to| {
                    is_paused.then(|| {
                        context
                            .set_migration(host.bytes().as_ptr().cast(), to)
                            .unwrap()
                    })
                };
                set(migration);
                let differs = |(a, b): (&u8, &u8)| a != b;
                let stale = host.bytes()[span.clone()]
                    .iter()
                    .zip(&before)
                    .position(differs);
                assert_eq!(stale, None, "the host read stale bytes in {span:?}");
                invert(&mut host.bytes()[span]);
                set(Migration::Paused);
                drop(alive);
            }
        }
    }

    fn host_task(&mut self, buffer: usize, span: Range<usize>) {
        let (work, lane) = (self.host_work(buffer, span), self.lane(buffer));
        // A delay lets later commands pile up behind it.
        let delay = Duration::from_micros(self.rng.u64(..1500).saturating_sub(700));
        self.submit(lane, Some(buffer), None, |queue, after| {
            queue.host_task(after, move |_| {
                std::thread::sleep(delay);
                work();
                Ok(())
            })
        });
    }

    fn host_access(&mut self, buffer: usize, span: Range<usize>) {
        let users = self.buffers[buffer].users();
        let events: Vec<_> = users.iter().map(|step| &step.event).collect();
        if self.rng.bool() {
            events.iter().for_each(|event| event.wait().unwrap());
        } else {
            let marker = self
                .rng
                .choice(&self.lanes)
                .unwrap()
                .queue
                .marker(&events)
                .unwrap();
            while marker.status().unwrap() != EventStatus::Complete {
                std::thread::yield_now();
            }
        }
        self.host_work(buffer, span)();
    }

    fn barrier(&mut self) {
        let lane = self.rng.usize(..self.lanes.len());
        let listed: Vec<_> = self
            .recent
            .iter()
            .filter(|_| self.rng.bool())
            .cloned()
            .collect();
        let events: Vec<_> = listed.iter().map(|step| &step.event).collect();
        self.lanes[lane].barrier = self
            .submit(lane, None, None, |queue, _| queue.barrier(&events))
            .serial;
        self.lanes[lane]
            .listed
            .extend(listed.iter().map(|step| step.serial));
        if self.rng.u8(..10) == 0 && self.lanes[lane].rig == 1 {
            self.lanes[lane].queue.native(false).unwrap();
        }
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn programs() -> u64 {
    setting("DPCTL_TEST_MODEL_PROGRAMS", 20)
}

fn run(programs: u64, steps: usize, max_bytes: usize) {
    let rigs = [0; 2].map(|_| {
        let rig = Rig::new();
        let blend = rig.bundle.kernel("blend").unwrap();
        (rig, blend)
    });
    let first = setting("DPCTL_TEST_MODEL_SEED", 0);
    for seed in first..first + programs {
        println!("seed {seed}");
        let limit = [0, 2 * max_bytes, 1 << 30][seed as usize % 3];
        rigs[0].0.context.set_pool_limit(limit).unwrap();
        Program::run(seed, steps, max_bytes, &rigs);
    }
}

fn patient(setup: Setup) -> Setup {
    setup.timeout(Duration::from_secs(120 + programs()))
}

#[test]
fn random_programs_match_the_host_on_every_tier() {
    on_every_tier(patient(Setup::new()), || run(programs(), 300, 70_000));
}

#[test]
fn random_programs_match_the_host_with_staged_copies_and_wide_fills() {
    isolated(patient(like_nvidia()), || run(programs() / 20, 40, 9 << 20));
}

#[test]
fn random_programs_match_the_host_with_memory_that_moves_on_touch() {
    let setup = patient(like_nvidia()).env("DPCTL_SHARED_MIGRATION", "on-touch");
    isolated(setup, || run(programs() / 10, 150, 1 << 20));
}

#[test]
fn random_programs_match_the_host_with_bursts_of_launches() {
    isolated(patient(like_nvidia()), || run(programs(), 300, 5000));
}

#[test]
fn random_programs_match_the_host_with_copies_and_fills_shared_among_threads() {
    run(programs() / 20, 40, 9 << 20);
}

#[test]
fn random_programs_match_the_host_with_tuning_off() {
    for setup in [Setup::new(), like_nvidia()] {
        let setup = patient(setup).env("DPCTL_TUNING", "off");
        isolated(setup, || run(programs() / 4, 300, 70_000));
    }
}

#[test]
fn random_programs_give_the_sanitizer_no_finding() {
    let findings = findings_of(patient(Setup::new()), |setup| {
        on_every_tier(setup, || run(programs() / 6, 300, 70_000));
    });
    let more = findings_of(patient(like_nvidia()), |setup| {
        isolated(setup, || run(programs() / 6, 300, 5000));
    });
    assert_eq!([findings, more].concat(), [""; 0]);
}
