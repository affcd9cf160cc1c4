//! The order that borrows give to commands. A gate holds the earlier command back, so a missing
//! dependency shows every time.

use std::{mem, thread};

use dpctl::{DeviceBuffer, ErrorKind, Queue, SharedBuffer};

use crate::support::{Gate, PATIENCE, add, also_discrete, kernel, refused, unordered};

#[test]
fn a_read_waits_for_the_last_write_and_a_write_for_both() {
    also_discrete(|| {
        let one = unordered();
        for other in [one.clone(), unordered(), Queue::new().unwrap()] {
            let mut x = SharedBuffer::<i32>::zeroed(&one, 4).unwrap();
            let mut y = SharedBuffer::<i32>::zeroed(&one, 4).unwrap();
            let gate = Gate::new(&one);
            gate.before(&one).fill(&mut x, 1).unwrap();
            let read = add(&other, 10, &x, &mut y);
            let write = one.fill(&mut x, 2).unwrap();
            gate.release(&[&read, &write]);
            assert_eq!(
                (x.read().unwrap(), y.read().unwrap()),
                (&[2; 4][..], &[11; 4][..])
            );

            let gate = Gate::new(&one);
            gate.before(&one).fill(&mut x, 3).unwrap();
            gate.release(&[&other.fill(&mut x, 4).unwrap()]);
            assert_eq!(x.read().unwrap(), [4; 4]);
        }
    });
}

#[test]
fn a_write_waits_for_every_reader_on_every_queue() {
    also_discrete(|| {
        let queues = [unordered(), Queue::new().unwrap(), unordered()];
        for slow in &queues {
            let mut x = slow.upload(&[1; 4]).unwrap();
            let mut outputs = [(); 7].map(|()| slow.upload(&[0; 4]).unwrap());
            let gate = Gate::new(slow);
            let [first, rest @ ..] = &mut outputs;
            add(&gate.before(slow), 1, &x, first);
            for (queue, out) in queues.iter().cycle().zip(rest) {
                add(queue, 1, &x, out);
            }
            gate.release(&[&unordered().fill(&mut x, 7).unwrap()]);
            assert!(
                outputs
                    .iter()
                    .all(|out| slow.download(out).unwrap() == [2; 4])
            );
        }
    });
}

#[test]
fn readers_and_disjoint_views_do_not_wait_for_each_other() {
    let (slow, fast) = (unordered(), unordered());
    let x = slow.upload(&[1; 4]).unwrap();
    let mut y = slow.upload(&[0; 8]).unwrap();
    let (left, mut right) = y.view_mut(..).unwrap().split_at(4).unwrap();
    let gate = Gate::new(&slow);
    let held = add(&gate.before(&slow), 1, &x, left);
    assert!(
        add(&fast, 2, &x, &mut right)
            .wait_timeout(PATIENCE)
            .unwrap()
    );
    assert_eq!(fast.download(&right).unwrap(), [3; 4]);

    let straddling = fast.fill(y.view_mut(3..5).unwrap(), 9).unwrap();
    gate.release(&[&held, &straddling]);
    assert_eq!(fast.download(&y).unwrap(), [2, 2, 2, 9, 9, 3, 3, 3]);
}

#[test]
fn the_host_waits_for_the_commands_that_it_conflicts_with() {
    also_discrete(|| {
        let queue = unordered();
        let mut x = SharedBuffer::from_slice(&queue, &[1; 4]).unwrap();
        let mut y = SharedBuffer::<i32>::zeroed(&queue, 4).unwrap();
        assert_eq!(x.read().unwrap(), [1; 4]);

        let gate = Gate::new(&queue);
        add(&gate.before(&queue), 1, &x, &mut y);
        assert_eq!(
            x.read().unwrap(),
            [1; 4],
            "a read does not wait for a reader"
        );
        gate.release_soon();
        x.write().unwrap().fill(5);
        assert_eq!(y.read().unwrap(), [2; 4]);

        let gate = Gate::new(&queue);
        add(&gate.before(&queue), 1, &x, &mut y);
        gate.release_soon();
        assert_eq!(y.read().unwrap(), [6; 4]);
    });
}

#[test]
fn forgetting_views_and_events_loses_no_order() {
    also_discrete(|| {
        let queue = unordered();
        let mut x = SharedBuffer::<i32>::zeroed(&queue, 4).unwrap();
        let gate = Gate::new(&queue);
        let mut view = mem::ManuallyDrop::new(x.view_mut(..).unwrap());
        mem::forget(gate.before(&queue).fill(&mut *view, 8).unwrap());
        gate.release_soon();
        assert_eq!(x.read().unwrap(), [8; 4]);
    });
}

#[test]
fn threads_that_share_an_input_are_all_waited_for() {
    let queues = [Queue::new().unwrap(), unordered()];
    let mut x = SharedBuffer::<i32>::zeroed(&queues[0], 4).unwrap();
    let kernel = kernel(&queues[0], "add");
    for round in 0..20 {
        x.write().unwrap().fill(round);
        let work = |thread: i32| {
            let queue = &queues[thread as usize % 2];
            let mut out = DeviceBuffer::<i32>::zeroed(queue, 4).unwrap();
            for _ in 0..10 {
                // SAFETY: both buffers have four elements.
                unsafe { queue.launch(&kernel, 4, (thread, &x, &mut out)) }.unwrap();
                assert_eq!(x.read().unwrap(), [round; 4]);
            }
            out
        };
        let outputs = thread::scope(|scope| {
            let threads = [0, 1, 2, 3, 4, 5].map(|thread| scope.spawn(move || work(thread)));
            threads.map(|thread| thread.join().unwrap())
        });
        unordered().fill(&mut x, -100).unwrap();
        for (thread, out) in (0..).zip(&outputs) {
            assert_eq!(queues[0].download(out).unwrap(), [round + thread; 4]);
        }
    }
}

#[test]
fn a_failure_flows_with_the_data_is_reported_once_and_passes() {
    also_discrete(|| {
        for queue in [Queue::new().unwrap(), unordered()] {
            let mut x = queue.upload(&[1; 4]).unwrap();
            let mut y = SharedBuffer::<i32>::zeroed(&queue, 4).unwrap();
            let mut z = queue.upload(&[1; 4]).unwrap();
            let gate = Gate::new(&queue);
            gate.before(&queue).fill(&mut x, 2).unwrap();
            add(&queue, 1, &x, &mut y);
            add(&queue, 1, &x, &mut z);
            gate.fail();

            refused(y.read(), ErrorKind::CommandFailed, &["the gate failed"]);
            y.write().unwrap().fill(5);
            refused(
                queue.download(&x),
                ErrorKind::CommandFailed,
                &["the gate failed"],
            );
            add(&queue, 1, &y, &mut x);
            assert_eq!(queue.download(&x).unwrap(), [6; 4]);

            // Overwriting needs nothing of what a failed command left.
            let _reported_above = queue.wait();
            queue.fill(&mut z, 3).unwrap();
            assert_eq!(queue.download(&z).unwrap(), [3; 4]);
        }
    });
}

#[test]
fn a_random_program_agrees_with_the_host() {
    also_discrete(|| {
        const LEN: usize = 64;
        let queues = [unordered(), unordered(), Queue::new().unwrap()];
        let (add, increment) = (kernel(&queues[0], "add"), kernel(&queues[0], "increment"));
        let mut buffers = [(); 3].map(|()| SharedBuffer::<i32>::zeroed(&queues[0], LEN).unwrap());
        let mut model = [[0; LEN]; 3];
        let mut random = fastrand::Rng::with_seed(4);
        for step in 0..3000 {
            let queue = &queues[random.usize(..3)];
            let (to, len) = (random.usize(..3), 1 << (3 * random.usize(..3)));
            let from = (to + random.usize(1..3)) % 3;
            let [written, read] = [(); 2]
                .map(|()| random.usize(..=LEN - len))
                .map(|at| at..at + len);
            let [target, source] = two_of(&mut buffers, to, from);
            let [expected, known] = two_of(&mut model, to, from);
            let (expected, known) = (&mut expected[written.clone()], &known[read.clone()]);
            let (out, input) = (
                target.view_mut(written.clone()).unwrap(),
                source.view(read.clone()).unwrap(),
            );
            match random.usize(..40) {
                0 => assert_eq!(source.read().unwrap()[read], *known, "step {step}"),
                1 => assert_eq!(queue.download(input).unwrap(), known, "step {step}"),
                2 => {
                    target.write().unwrap()[written].fill(step);
                    expected.fill(step);
                }
                3..8 => {
                    queue.fill(out, step).unwrap();
                    expected.fill(step);
                }
                8..15 => {
                    queue.copy(out, input).unwrap();
                    expected.copy_from_slice(known);
                }
                15..25 => {
                    // SAFETY: the view has `len` elements.
                    unsafe { queue.launch(&increment, len, (out,)) }.unwrap();
                    expected.iter_mut().for_each(|value| *value += 1);
                }
                _ => {
                    // SAFETY: both views have `len` elements.
                    unsafe { queue.launch(&add, len, (step, input, out)) }.unwrap();
                    expected
                        .iter_mut()
                        .zip(known)
                        .for_each(|(out, input)| *out = input + step);
                }
            }
        }
        assert_eq!(
            buffers.each_ref().map(|buffer| buffer.read().unwrap()),
            model
        );
    });
}

#[test]
fn the_host_reads_without_waiting_for_other_readers() {
    also_discrete(|| {
        let queue = Queue::new().unwrap();
        let [mut x, mut y] = [0; 2].map(|_| SharedBuffer::<i32>::zeroed(&queue, 4).unwrap());
        queue.fill(&mut x, 7).unwrap();
        let gate = Gate::new(&queue);
        let copy = gate.before(&queue).copy(&mut y, &x).unwrap();
        assert_eq!(x.read().unwrap(), [7; 4]);
        gate.release(&[&copy]);
        x.write().unwrap()[0] = 1;
        assert_eq!(queue.download(&x).unwrap(), [1, 7, 7, 7]);
        assert_eq!(y.read().unwrap(), [7; 4]);
    });
}

#[test]
fn a_shared_buffers_halves_do_not_wait_for_each_others_queues() {
    also_discrete(|| {
        let [held, free] = [0; 2].map(|_| Queue::new().unwrap());
        let mut x = SharedBuffer::<i32>::zeroed(&held, 4).unwrap();
        let gate = Gate::new(&held);
        let (left, right) = x.view_mut(..).unwrap().split_at(2).unwrap();
        let first = gate.before(&held).fill(left, 1).unwrap();
        assert!(free.fill(right, 2).unwrap().wait_timeout(PATIENCE).unwrap());
        gate.release(&[&first]);
        assert_eq!(x.read().unwrap(), [1, 1, 2, 2]);
    });
}

#[test]
fn an_unrelated_failure_neither_skips_the_zeroing_nor_a_later_write() {
    let [queue, other] = [0; 2].map(|_| Queue::new().unwrap());
    drop(queue.upload(&[-1i32; 4]).unwrap());
    let failed = other.try_host_task(|| Err("no".into())).unwrap();
    failed.wait().unwrap_err();
    let doomed = other.after([&failed]);
    let [mut x, mut y] = [0; 2].map(|_| DeviceBuffer::<i32>::zeroed(&doomed, 4).unwrap());
    assert_eq!(queue.download(&x).unwrap(), [0; 4]);

    doomed.copy(&mut y, &x).unwrap();
    let (sender, receiver) = std::sync::mpsc::channel();
    other.host_task(move || sender.send(()).unwrap()).unwrap();
    receiver.recv().unwrap();
    queue.fill(&mut x, 9).unwrap();
    assert_eq!(queue.download(&x).unwrap(), [9; 4]);
}

#[test]
fn a_buffer_whose_zeroing_failed_is_never_read() {
    dpctl_test_utils::isolated(dpctl_test_utils::Setup::new().test_driver(), || {
        let queue = Queue::builder().profiling(true).build().unwrap();
        let _fault = dpctl_test_utils::test_driver::fail_command(1);
        let x = DeviceBuffer::<i32>::zeroed(&queue, 4).unwrap();
        assert!(queue.download(&x).is_err());
        refused(queue.download(&x), ErrorKind::CommandFailed, &["zeroing"]);
    });
}

fn two_of<T>(items: &mut [T], first: usize, second: usize) -> [&mut T; 2] {
    let mut items = Vec::from_iter(items.iter_mut().map(Some));
    [first, second].map(|index| items[index].take().unwrap())
}
