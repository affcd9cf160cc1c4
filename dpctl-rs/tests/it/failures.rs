//! Which failures reach a buffer's later users, and buffers that skip zeroing.

use std::error::Error;
use std::io;

use dpctl::ErrorKind::CommandFailed;
use dpctl::{DeviceBuffer, Overwrite, Queue, SharedBuffer, interop};
use dpctl_test_utils::{Mode, Setup, isolated, test_driver};

use crate::support::{Gate, add, also_discrete, kernel, refused, unordered};

#[test]
fn a_pending_failure_of_a_reader_or_of_an_overwritten_write_spoils_nothing() {
    also_discrete(|| {
        let queue = unordered();
        let (mut x, mut y) = (
            queue.upload(&[1; 4]).unwrap(),
            queue.upload(&[0; 4]).unwrap(),
        );
        let gate = Gate::new(&queue);
        let failing = add(&gate.before(&queue), 1, &x, &mut y);
        // SAFETY: the buffer has four elements.
        let after_reader =
            unsafe { queue.launch(&kernel(&queue, "increment"), 4, (&mut x,)) }.unwrap();
        let over_writer = queue.fill(&mut y, 9).unwrap();
        gate.fail();
        after_reader.wait().unwrap();
        over_writer.wait().unwrap();
        assert_eq!(
            [&x, &y].map(|b| queue.download(b).unwrap()),
            [[2; 4], [9; 4]]
        );
        refused(failing.wait(), CommandFailed, &["the gate failed"]);
    });
}

#[test]
fn a_failure_stays_with_the_elements_for_which_it_has_not_been_reported() {
    also_discrete(|| {
        let queue = unordered();
        let (mut x, gate) = (queue.upload(&[1; 4]).unwrap(), Gate::new(&queue));
        gate.before(&queue).fill(&mut x, 2).unwrap();
        gate.fail();
        for half in [0..2, 2..4] {
            let half = x.view(half).unwrap();
            refused(queue.download(half), CommandFailed, &["the gate failed"]);
            queue.download(half).unwrap();
        }
    });
}

#[test]
fn a_download_that_fails_does_not_hide_a_later_failure() {
    let queue = unordered();
    let mut x = queue.upload(&[1; 4]).unwrap();
    let mut fail = || {
        let gate = Gate::new(&queue);
        let write = gate.before(&queue).fill(&mut x, 2).unwrap();
        gate.fail();
        write.wait().unwrap_err();
        queue.download_async(&x).unwrap()
    };
    let (first, second) = (fail(), fail());
    first.wait().unwrap_err();
    queue.download_async(&x).unwrap().wait().unwrap_err();
    second.wait().unwrap_err();
    queue.download(&x).unwrap();
}

#[test]
fn a_tasks_error_can_be_downcast() {
    let queue = Queue::new().unwrap();
    let task = queue
        .try_host_task(|| Err(io::Error::from(io::ErrorKind::NotFound).into()))
        .unwrap();
    let dependent = queue.after([&task]).marker().unwrap();
    for error in [
        task.wait(),
        dependent.wait(),
        queue
            .try_host_task(|| Err(io::Error::from(io::ErrorKind::NotFound).into()))
            .and_then(|_| queue.wait()),
    ] {
        let error = error.unwrap_err();
        let source = error
            .source()
            .and_then(|source| source.downcast_ref::<io::Error>());
        assert_eq!(source.map(io::Error::kind), Some(io::ErrorKind::NotFound));
    }
}

/// A buffer for overwriting, in memory that has just held other values.
fn recycled(queue: &Queue) -> DeviceBuffer<i32> {
    drop(queue.upload(&[7; 4]).unwrap());
    DeviceBuffer::for_overwrite(queue, 4).unwrap()
}

#[test]
fn a_buffer_whose_first_write_is_skipped_cannot_be_copied_from() {
    let (queue, other) = (Queue::new().unwrap(), Queue::new().unwrap());
    let failed = other.try_host_task(|| Err("no paper".into())).unwrap();
    failed.wait().unwrap_err();
    let (mut copy, mut buffer) = (queue.upload(&[0; 4]).unwrap(), recycled(&queue));
    let gate = Gate::new(&queue);
    let held_back = queue.after([&gate.event, &failed]);
    held_back.fill(&mut buffer, 1).unwrap();
    refused(
        queue.copy(&mut copy, &buffer),
        CommandFailed,
        &["first write failed"],
    );
}

#[test]
fn the_host_reads_zeros_while_another_threads_command_is_the_first_to_use_a_buffer() {
    also_discrete(|| {
        let queue = Queue::new().unwrap();
        for _ in 0..300 {
            drop(SharedBuffer::from_slice(&queue, &vec![7u8; 64 << 10]).unwrap());
            let buffer = SharedBuffer::<u8>::for_overwrite(&queue, 64 << 10).unwrap();
            let start = std::sync::Barrier::new(2);
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    start.wait();
                    queue.download(&buffer).unwrap()
                });
                start.wait();
                assert_eq!(buffer.read().unwrap().last(), Some(&0));
            });
        }
    });
}

#[test]
fn a_buffer_for_overwriting_never_shows_what_was_there_before() {
    also_discrete(|| {
        let queue = Queue::new().unwrap();
        let after = |first_use: &dyn Fn(&mut DeviceBuffer<i32>)| {
            let mut buffer = recycled(&queue);
            first_use(&mut buffer);
            queue.download(&buffer).unwrap()
        };
        assert_eq!(after(&|_| {}), [0; 4]);
        assert_eq!(
            after(&|b| _ = queue.fill(b.view_mut(1..).unwrap(), 1).unwrap()),
            [0, 1, 1, 1]
        );
        let ends = |b: &mut DeviceBuffer<i32>| {
            _ = queue
                .fill_region(b.region_mut([2, 2], [0..2, 1..2]).unwrap(), 1)
                .unwrap()
        };
        assert_eq!(after(&ends), [0, 1, 0, 1]);
        assert_eq!(after(&|b| interop::lend(&queue, b, drop).unwrap()), [0; 4]);
        assert_eq!(
            after(&|b| _ = queue.host_task_with(b, |_| Ok(())).unwrap()),
            [0; 4]
        );
        let increment =
        // SAFETY: the buffer has more elements than the range.
            |b: &mut _| _ = unsafe { queue.launch(&kernel(&queue, "increment"), 1, (b,)) }.unwrap();
        assert_eq!(after(&increment), [1, 0, 0, 0]);

        drop(SharedBuffer::from_slice(&queue, &[7; 4]).unwrap());
        assert_eq!(
            SharedBuffer::<i32>::for_overwrite(&queue, 4)
                .unwrap()
                .read()
                .unwrap(),
            [0; 4]
        );

        let (mut buffer, gate) = (recycled(&queue), Gate::new(&queue));
        let first_write = gate.before(&queue).fill(&mut buffer, 1).unwrap();
        gate.fail();
        first_write.wait().unwrap_err();
        for _ in 0..2 {
            refused(
                queue.download(&buffer),
                CommandFailed,
                &["first write failed"],
            );
        }
        queue.fill(&mut buffer, 3).unwrap();
        assert_eq!(queue.download(&buffer).unwrap(), [3; 4]);
    });
}

#[test]
fn a_buffer_that_is_overwritten_first_is_never_zeroed() {
    isolated(Setup::new().mode(Mode::Discrete), || {
        let queue = Queue::new().unwrap();
        let (add, x) = (kernel(&queue, "add"), queue.upload(&[1; 4]).unwrap());
        let (mut y, fills) = (recycled(&queue), test_driver::calls("clEnqueueSVMMemFill"));
        // SAFETY: the kernel writes all four elements of `y`, and reads none.
        unsafe { queue.launch(&add, 4, (1, &x, Overwrite(&mut y))) }.unwrap();
        let clone = y.try_clone(&queue).unwrap();
        queue.copy(&mut y, &x).unwrap();
        assert_eq!(
            [&clone, &y].map(|b| queue.download(b).unwrap()),
            [[2; 4], [1; 4]]
        );
        assert_eq!(test_driver::calls("clEnqueueSVMMemFill"), fills);
    });
}
