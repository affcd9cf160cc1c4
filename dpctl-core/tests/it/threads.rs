//! Many threads, many commands, and the end of the process.

use std::thread;
use std::time::Duration;

use dpctl_core::*;
use dpctl_test_utils::{Setup, isolated, test_driver};

use crate::rig::*;

#[test]
fn eight_threads_share_queues_a_kernel_and_the_pool() {
    let rig = Rig::new();
    let queues = [rig.queue(true), rig.queue(false)];
    thread::scope(|scope| {
        for id in 1..=8u32 {
            let (rig, queues) = (&rig, &queues);
            scope.spawn(move || {
                for round in 0..if is_rusticl() { 30 } else { 150 } {
                    let (kind, queue) = (KINDS[round % 3], &queues[round % 2]);
                    let x = rig.allocate(kind, 256);
                    let mut last = fill(queue, x.as_ptr(), &id.to_ne_bytes(), 64, &[]).unwrap();
                    for step in 0..5 {
                        last = rig.add(&queues[step % 2], &x, id, &[&last]);
                    }
                    match round % 5 {
                        // Dropped in flight, for another thread to be given next.
                        0 => continue,
                        1 => last = queue.barrier(&[&last]).unwrap(),
                        2 if kind != UsmKind::Device => {
                            let host = Host::of(&x);
                            last = queue
                                .host_task(&[&last], move |_| {
                                    assert_eq!(host.words(), [6 * id; 64]);
                                    Ok(())
                                })
                                .unwrap();
                        }
                        _ => {}
                    }
                    last.wait().unwrap();
                    assert!(kind == UsmKind::Device || Host::of(&x).words() == [6 * id; 64]);
                    assert_eq!(rig.download(&x), [6 * id; 64]);
                }
            });
        }
    });
    assert_eq!(rig.context.pool_stats().unwrap().used, 0);
}

#[test]
fn a_thread_stuck_in_a_wait_holds_up_no_other() {
    let rig = Rig::new();
    let x = rig.words(UsmKind::Shared, 8, 0);
    let gate = Gate::on(&rig.queue);
    let stuck = rig.add(&rig.queue, &x, 1, &[]);
    thread::scope(|scope| {
        scope.spawn(|| rig.queue.wait().unwrap());
        scope.spawn(|| stuck.wait().unwrap());
        for _ in 0..20 {
            let (queue, y) = (rig.queue(true), rig.words(UsmKind::Shared, 8, 1));
            rig.add(&queue, &y, 1, &[]).wait().unwrap();
            rig.add(&rig.queue, &y, 1, &[]);
        }
        assert!(!stuck.has_ended());
        drop(gate);
    });
}

fn resident_bytes() -> usize {
    let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
    statm.split(' ').nth(1).unwrap().parse::<usize>().unwrap() * 4096
}

/// `DPCTL_TEST_SOAK_COMMANDS` sets the length.
#[test]
fn a_long_run_of_commands_leaves_memory_flat_and_counts_balanced() {
    const BATCH: u32 = 1000;
    let usual = if is_rusticl() { 5000 } else { 60_000 };
    let commands =
        std::env::var("DPCTL_TEST_SOAK_COMMANDS").map_or(usual, |count| count.parse().unwrap());
    isolated(
        Setup::new().test_driver().timeout(Duration::from_secs(900)),
        || {
            let rig = Rig::new();
            let x = rig.words(UsmKind::Shared, 1, 0);
            let queues = [rig.queue(true), rig.queue(false)];
            let (mut last, mut warm) = (Event::completed(), 0);
            let batches: u32 = commands / BATCH;
            for batch in 0..batches {
                let (queue, waits) = (&queues[batch as usize % 2], batch % 4 >= 2);
                for _ in 0..BATCH {
                    last = rig.add(queue, &x, 1, &[&last]);
                    if waits {
                        last.wait().unwrap();
                    }
                }
                // Keeps the backlog bounded without the library seeing a wait.
                let (sender, receiver) = std::sync::mpsc::channel();
                last.on_end(move || sender.send(()).unwrap()).unwrap();
                receiver.recv().unwrap();
                drop(rig.allocate(UsmKind::Device, 4096));
                assert!(test_driver::counters().live.events < 3 * i64::from(BATCH));
                if batch == batches / 5 {
                    warm = resident_bytes();
                }
            }
            let growth = resident_bytes().saturating_sub(warm);
            println!("{commands} commands grew the process by {growth} bytes");
            assert!(growth < 4 << 20, "{growth}");
            last.wait().unwrap();
            assert_eq!(Host::of(&x).words(), [batches * BATCH]);
            drop((last, queues, x, rig));
            eventually(Default::default(), held);
        },
    );
}

#[test]
#[cfg(unix)]
fn use_after_fork_fails_at_once_and_dropping_is_harmless() {
    isolated(Setup::new(), || {
        let rig = Rig::new();
        let x = rig.words(UsmKind::Shared, 8, 0);
        let gate = Gate::on(&rig.queue);
        // On Intel's driver this leaves a native queue for reuse.
        rig.add(&rig.queue(false), &rig.allocate(UsmKind::Device, 4), 1, &[])
            .wait()
            .unwrap();
        // SAFETY: the child calls only this library, which allows for that, and then `_exit`.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let args = [
                Arg::Pointer(x.as_ptr()),
                Arg::Scalar(ScalarType::U32, &[0; 4]),
            ];
            let results = [
                launch(&rig.queue, &rig.add, 8, &args, &[]).map(drop),
                fill(&rig.queue, x.as_ptr(), &[0], 4, &[]).map(drop),
                rig.queue
                    .allocate(AllocationRequest::new(UsmKind::Host, 8))
                    .map(drop),
                Context::new(rig.context.devices(), None).map(drop),
                Queue::new(&rig.context, rig.queue.device(), options(true)).map(drop),
                Queue::new(&rig.context, rig.queue.device(), options(false)).map(drop),
                rig.queue.wait(),
                gate.event.wait(),
            ];
            let is_right = |result: &Result<()>| {
                result.as_ref().is_err_and(|error| {
                    error.kind() == ErrorKind::Forked && error.to_string().contains("spawn")
                })
            };
            let wrong = results.iter().position(|result| !is_right(result));
            drop((x, rig));
            // SAFETY: it has no preconditions.
            unsafe { libc::_exit(wrong.map_or(0, |index| index as i32 + 1)) };
        }
        let mut status = -1;
        // SAFETY: `status` is writable.
        assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
        assert_eq!(status, 0);
        drop(gate);
        rig.add(&rig.queue, &x, 1, &[]).wait().unwrap();
    });
}

#[test]
#[cfg(unix)]
fn a_long_chain_of_events_is_dropped_without_recursion_even_after_fork() {
    isolated(Setup::new(), || {
        let queue = Queue::for_device(&default_device(), options(true)).unwrap();
        let mut events = vec![Event::completed()];
        for _ in 0..30_000 {
            events.push(queue.marker(&[&events[events.len() - 1]]).unwrap());
            queue.wait().unwrap();
        }
        // SAFETY: the child calls only this library, which allows for that, and then `_exit`.
        let child = unsafe { libc::fork() };
        if child == 0 {
            drop(events);
            // SAFETY: it has no preconditions.
            unsafe { libc::_exit(0) };
        }
        let mut status = -1;
        // SAFETY: `status` is writable.
        assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
        assert_eq!(status, 0);
    });
}

#[test]
fn a_host_task_that_never_ends_does_not_stop_the_exit() {
    isolated(Setup::new(), || {
        let rig = Rig::new();
        std::mem::forget(Gate::on(&rig.queue));
        assert_held_back(&rig.add(&rig.queue, &rig.allocate(UsmKind::Device, 4), 1, &[]));
    });
}
