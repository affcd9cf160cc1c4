//! Checks the scheduler and residency under many interleavings of users' threads, our own, and the
//! device, with Shuttle and a [simulated driver](crate::cl::simulated).
//!
//! `DPCTL_TEST_INTERLEAVINGS` sets how many each scenario gets on each platform, and
//! `DPCTL_TEST_MODEL_SEED` chooses others.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use shuttle::thread;

use crate::arg::{Arg, UsmKind};
use crate::cl::simulated::{self, Machine, machine};
use crate::context::{Allocation, AllocationRequest, Context};
use crate::device::Device;
use crate::error::Result;
use crate::event::Event;
use crate::kernel::{Kernel, KernelBundle};
use crate::memory::{HostAccess, Migration};
use crate::queue::{Queue, QueueOptions};
use crate::range::{AxisOrder, Extents, NdRange};
use crate::schedule::monitor;
use crate::sync::{self, model};
use crate::threads::pool;

/// Runs `scenario` on each platform, and checks that it breaks no rule and leaves nothing behind.
fn check(scenario: fn(&Rig)) {
    let setting = |name, default| std::env::var(name).map_or(default, |n| n.parse().unwrap());
    let runs = setting("DPCTL_TEST_INTERLEAVINGS", 25);
    for device in Device::all().unwrap() {
        let seed = setting("DPCTL_TEST_MODEL_SEED", 0) as u64;
        model::check(seed, runs, move || {
            *machine() = Machine::default();
            let is_over = Arc::new(AtomicBool::new(false));
            let device_is_over = Arc::clone(&is_over);
            thread::spawn(move || {
                while !device_is_over.load(Ordering::Relaxed) {
                    simulated::run_one_command();
                }
            });
            scenario(&Rig::new(device));
            while !{ machine().is_unused() } || !pool::all_are_idle() {
                sync::sleep(Duration::MAX);
            }
            let violations = std::mem::take(&mut machine().violations);
            assert!(violations.is_empty(), "{violations:?}");
            monitor::stop();
            is_over.store(true, Ordering::Relaxed);
        });
    }
}

struct Rig {
    context: Context,
    increment: Kernel,
}

impl Rig {
    fn new(device: &Device) -> Self {
        let context = Context::new(std::slice::from_ref(device), None).unwrap();
        // An include keeps the program out of the caches.
        let bundle = KernelBundle::from_source(&context, device, "#include", "").unwrap();
        let increment = bundle.kernel("increment").unwrap();
        Self { context, increment }
    }

    fn queue(&self, in_order: bool) -> Queue {
        let options = QueueOptions {
            in_order,
            ..QueueOptions::default()
        };
        Queue::new(&self.context, &self.context.devices()[0], options).unwrap()
    }

    fn increment(&self, queue: &Queue, counter: &Allocation, after: &[&Event]) -> Result<Event> {
        let range = NdRange {
            global: Extents::new(&[1], AxisOrder::FastestFirst)?,
            local: None,
            offset: None,
        };
        let args = [Arg::Pointer(counter.as_ptr())];
        // SAFETY: the kernel touches one word, and the device runs one command at a time.
        unsafe { queue.launch(&self.increment, &range, &args, after) }
    }
}

/// A word of shared memory that holds zero.
fn counter(queue: &Queue) -> Allocation {
    let memory = (queue.allocate(AllocationRequest::new(UsmKind::Shared, 4))).unwrap();
    Word::of(&memory).set(0);
    memory
}

/// The host's view of a counter, which must be mapped whenever it is used.
#[derive(Clone, Copy)]
struct Word(usize);

impl Word {
    fn of(memory: &Allocation) -> Self {
        Self(memory.as_ptr().expose_provenance())
    }

    fn pointer(self) -> *mut u32 {
        let is_mapped = machine().is_mapped(self.0);
        assert!(is_mapped, "the host does not have the block");
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    fn get(self) -> u32 {
        // SAFETY: the block is mapped, and all the model's threads run on one real thread.
        unsafe { self.pointer().read() }
    }

    fn set(self, value: u32) {
        // SAFETY: as above.
        unsafe { self.pointer().write(value) }
    }
}

fn download(queue: &Queue, memory: &Allocation) -> u32 {
    let mut word = 0u32;
    // SAFETY: the word outlives the wait.
    let copy = unsafe { queue.copy((&raw mut word).cast(), memory.as_ptr(), 4, &[]) };
    copy.unwrap().wait().unwrap();
    word
}

/// Runs `work(0)` and `work(1)` on two threads.
fn on_two_threads(work: impl Fn(usize) + Sync) {
    thread::scope(|scope| {
        scope.spawn(|| work(1));
        work(0);
    });
}

#[test]
fn every_kind_of_wait_brings_its_memory_back() {
    check(|rig| {
        let queues = [rig.queue(true), rig.queue(false)];
        on_two_threads(|id| {
            let x = counter(&queues[id]);
            let first = rig.increment(&queues[id], &x, &[]).unwrap();
            rig.increment(&queues[1 - id], &x, &[&first]).unwrap();
            queues[1 - id].wait().unwrap();
            assert_eq!(Word::of(&x).get(), 2);
            Word::of(&x).set(10);
            rig.increment(&queues[1], &x, &[]).unwrap();
            let barrier = queues[1].barrier(&[]).unwrap();
            assert!(barrier.wait_timeout(Duration::MAX).unwrap());
            assert_eq!(Word::of(&x).get(), 11);
        });
    });
}

#[test]
fn two_waits_for_one_block_both_see_it_arrive_even_from_another_context() {
    check(|rig| {
        let (queue, other) = (rig.queue(true), Rig::new(&rig.context.devices()[0]));
        let x = counter(&queue);
        let kernel = rig.increment(&queue, &x, &[]).unwrap();
        let relayed = other.queue(true).marker(&[&kernel]).unwrap();
        on_two_threads(|_| {
            relayed.wait().unwrap();
            assert_eq!(Word::of(&x).get(), 1);
        });
    });
}

#[test]
fn host_tasks_between_kernels_see_and_are_seen_while_another_thread_waits() {
    check(|rig| {
        let queues = [rig.queue(true), rig.queue(false)];
        let x = counter(&queues[0]);
        on_two_threads(|id| {
            if id == 1 {
                return queues.iter().for_each(|queue| queue.wait().unwrap());
            }
            let (word, mut last) = (Word::of(&x), Event::completed());
            for task_queue in &queues {
                last = rig.increment(&queues[0], &x, &[&last]).unwrap();
                let times_ten =
                    move |inputs: Result<()>| Ok(inputs.map(|()| word.set(word.get() * 10))?);
                last = task_queue.host_task(&[&last], times_ten).unwrap();
            }
            rig.increment(&queues[1], &x, &[&last])
                .unwrap()
                .wait()
                .unwrap();
            assert_eq!(word.get(), 111);
        });
    });
}

#[test]
fn a_host_task_has_its_block_wherever_another_threads_kernel_lands_in_the_queue() {
    check(|rig| {
        let queue = rig.queue(true);
        let x = counter(&queue);
        let word = Word::of(&x);
        let times_ten = move |inputs: Result<()>| Ok(inputs.map(|()| word.set(word.get() * 10))?);
        rig.increment(&queue, &x, &[]).unwrap();
        on_two_threads(|id| match id {
            0 => drop(queue.host_task(&[], times_ten).unwrap()),
            _ => drop(rig.increment(&queue, &x, &[]).unwrap()),
        });
        queue.wait().unwrap();
        assert!(matches!(word.get(), 11 | 20));
    });
}

#[test]
fn a_freed_block_serves_its_pending_commands_and_then_its_next_owner_alone() {
    check(|rig| {
        let queue = rig.queue(false);
        on_two_threads(|id| {
            let (x, own) = (counter(&queue), rig.queue(true));
            let word = Word::of(&x);
            let kernel = rig.increment(&queue, &x, &[]).unwrap();
            let check_word = move |_| Ok((word.get() == 1).then_some(()).ok_or("a stale word")?);
            let task = (id == 0).then(|| queue.host_task(&[&kernel], check_word).unwrap());
            drop(x);
            let y = counter(&own);
            rig.increment(&own, &y, &[]).unwrap().wait().unwrap();
            task.unwrap_or(kernel).wait().unwrap();
            assert_eq!(Word::of(&y).get(), 1);
            rig.context.trim_pool().unwrap();
        });
    });
}

#[test]
fn a_wait_covers_every_launch_of_its_burst() {
    check(|rig| {
        let queue = rig.queue(true);
        on_two_threads(|id| {
            let own = rig.queue(true);
            let x = (own.allocate(AllocationRequest::new(UsmKind::Device, 4))).unwrap();
            let before = download(&own, &x);
            (0..3).for_each(|_| drop(rig.increment(&queue, &x, &[]).unwrap()));
            match (id, rig.increment(&queue, &x, &[]).unwrap()) {
                (0, last) => last.wait().unwrap(),
                (_, last) => {
                    drop(last);
                    queue.wait().unwrap();
                }
            }
            assert_eq!(download(&own, &x), before + 4);
        });
    });
}

#[test]
fn a_block_that_is_shown_stays_mapped_while_commands_read_it() {
    check(|rig| {
        let queue = rig.queue(true);
        let request = AllocationRequest {
            host_access: HostAccess::OnRequest,
            ..AllocationRequest::new(UsmKind::Shared, 4)
        };
        let x = queue.allocate(request).unwrap();
        x.bring_to_host().unwrap();
        Word::of(&x).set(7);
        on_two_threads(|_| {
            assert_eq!(download(&rig.queue(true), &x), 7);
            x.show_to_host().unwrap();
            assert_eq!((download(&queue, &x), Word::of(&x).get()), (7, 7));
        });
        x.hide_from_host().unwrap();
        rig.increment(&queue, &x, &[]).unwrap();
        x.bring_to_host().unwrap();
        assert_eq!(Word::of(&x).get(), 8);
    });
}

#[test]
fn an_eager_download_gets_its_own_bytes_however_much_patience_it_has() {
    check(|rig| {
        let queue = rig.queue(true);
        on_two_threads(|id| {
            let x = counter(&queue);
            // A slow task in front makes the shorter patience run out.
            let slow = move |_| {
                (0..id).for_each(|_| sync::sleep(Duration::MAX));
                Ok(())
            };
            for (count, patience) in (1..).zip([Duration::from_nanos(1), Duration::MAX]) {
                queue.host_task(&[], slow).unwrap();
                rig.increment(&queue, &x, &[]).unwrap();
                let (mut word, from) = (0u32, x.as_ptr());
                // SAFETY: the word outlives the wait.
                let copy =
                    unsafe { queue.copy_eagerly((&raw mut word).cast(), from, 4, &[], patience) };
                copy.unwrap().wait().unwrap();
                assert_eq!(word, count);
            }
        });
    });
}

#[test]
fn a_paused_block_catches_up_for_whichever_thread_resumes_it() {
    check(|rig| {
        let queue = rig.queue(true);
        let x = counter(&queue);
        let set = |migration| rig.context.set_migration(x.as_ptr(), migration).unwrap();
        set(Migration::Paused);
        rig.increment(&queue, &x, &[]).unwrap().wait().unwrap();
        assert!(!machine().is_mapped(x.as_ptr().addr()));
        let second = rig.increment(&queue, &x, &[]).unwrap();
        on_two_threads(|id| {
            // One resumes while the kernel may be running, and the other once it has ended.
            if id == 0 {
                second.wait().unwrap();
            }
            set(Migration::OnWait);
            second.wait().unwrap();
            assert_eq!(Word::of(&x).get(), 2);
        });
    });
}

#[test]
fn the_handler_hears_each_failure_once_whichever_thread_settles_it() {
    check(|rig| {
        let heard = Arc::new(AtomicUsize::new(0));
        let count = Arc::clone(&heard);
        let options = QueueOptions {
            error_handler: Some(Arc::new(move |_| _ = count.fetch_add(1, Ordering::Relaxed))),
            ..QueueOptions::default()
        };
        let queue = Queue::new(&rig.context, &rig.context.devices()[0], options).unwrap();
        let failing = [(); 2].map(|()| queue.host_task(&[], |_| Err("no".into())).unwrap());
        let dependent = queue.marker(&[&failing[0], &failing[1]]).unwrap();
        on_two_threads(|_| assert!(dependent.wait_and_throw().is_err()));
        assert_eq!(heard.load(Ordering::Relaxed), 2);
    });
}

/// A kernel, a host task and a kernel, each followed by a poll.
fn pipeline(rig: &Rig, queue: &Queue, x: &Allocation) -> Result<u32> {
    let word = Word::of(x);
    rig.increment(queue, x, &[])?.has_ended();
    let times_ten = move |inputs: Result<()>| Ok(inputs.map(|()| word.set(word.get() * 10))?);
    queue.host_task(&[], times_ten)?.has_ended();
    let last = rig.increment(queue, x, &[])?;
    last.wait_timeout(Duration::MAX).map(|_| word.get())
}

#[test]
fn failing_queries_neither_end_a_command_nor_hang_its_wait() {
    check(|rig| {
        let queue = rig.queue(true);
        let x = counter(&queue);
        on_two_threads(|id| match id {
            0 => assert_eq!(pipeline(rig, &queue, &x).unwrap(), 11),
            _ => machine().queries_fail = true,
        });
    });
}

#[test]
fn losing_the_device_at_any_moment_gives_an_error_or_the_right_answer() {
    check(|rig| {
        use shuttle::rand::{Rng, thread_rng};

        let queue = rig.queue(true);
        let x = counter(&queue);
        on_two_threads(|id| match id {
            0 => match pipeline(rig, &queue, &x) {
                Ok(word) => assert_eq!(word, 11),
                Err(error) => assert!(error.to_string().contains("device was lost"), "{error}"),
            },
            _ => {
                (0..thread_rng().gen_range(0..1000)).for_each(|_| sync::switch());
                machine().is_lost = true;
            }
        });
    });
}
