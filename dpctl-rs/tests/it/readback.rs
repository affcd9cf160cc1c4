//! Reading back without blocking.

use std::pin::pin;
use std::task::{Context, Waker};

use dpctl::ErrorKind::{CommandFailed, InvalidPointer};
use dpctl::{DeviceBuffer, Queue, SharedBuffer};
use dpctl_test_utils::{Mode, Quirk, Setup, isolated};
use pollster::block_on;

use crate::support::{Gate, add, also_discrete, refused, unordered};

fn is_pending(future: impl Future) -> bool {
    pin!(future)
        .poll(&mut Context::from_waker(Waker::noop()))
        .is_pending()
}

#[test]
fn a_download_suspends_and_gives_the_elements_of_its_moment() {
    fn through(queue: &Queue, buffer: &mut DeviceBuffer<i32>) -> Vec<i32> {
        queue.download(buffer).unwrap()
    }
    also_discrete(|| {
        let queue = unordered();
        let (mut x, gate) = (queue.upload(&[0; 4]).unwrap(), Gate::new(&queue));
        gate.before(&queue).fill(&mut x, 1).unwrap();
        let mut first = queue.download_async(&x).unwrap();
        let (spare, abandoned) = (vec![0; 2], queue.download_async(&x).unwrap());
        let address = spare.as_ptr();
        queue.fill(&mut x, 2).unwrap();
        let second = queue.copy_to_vec(spare, x.view(2..).unwrap()).unwrap();
        assert!(is_pending(&mut first));
        drop(abandoned);
        let bystanders = vec![vec![9; 4]; 8];
        gate.release_soon();
        assert_eq!(block_on(first).unwrap(), [1; 4]);
        let second = second.wait().unwrap();
        assert_eq!((&second[..], second.as_ptr()), (&[2, 2][..], address));
        assert_eq!(
            (through(&queue, &mut x), bystanders),
            (vec![2; 4], vec![vec![9; 4]; 8])
        );
        refused(
            queue.copy_to_vec(vec![0; 3], &x),
            InvalidPointer,
            &["4 elements into 3"],
        );
    });
}

#[test]
fn host_access_suspends_and_may_be_abandoned_at_any_point() {
    let body = || {
        let queue = Queue::new().unwrap();
        let [mut x, mut y] = [0; 2].map(|_| SharedBuffer::<i32>::zeroed(&queue, 4).unwrap());
        let gate = Gate::new(&queue);
        add(&gate.before(&queue), 1, &x, &mut y);
        assert!(is_pending(y.read_async()) && is_pending(x.write_async()));
        gate.release_soon();
        block_on(x.write_async()).unwrap().fill(10);
        assert_eq!(block_on(y.read_async()).unwrap(), [1; 4]);
        for round in 0..20 {
            add(&queue, round, &x, &mut y).wait().unwrap();
            // Where memory moves, this starts a move that nobody waits for.
            _ = if round % 2 == 0 {
                is_pending(y.read_async())
            } else {
                is_pending(y.write_async())
            };
            queue.fill(y.view_mut(..1).unwrap(), round).unwrap();
            assert_eq!(block_on(y.read_async()).unwrap()[..2], [round, 10 + round]);
        }
    };
    let reads_early = Setup::new()
        .strict(1)
        .mode(Mode::Quirk(Quirk::UploadsReadEarly));
    isolated(reads_early.env("DPCTL_MEMORY_TIER", "buffer"), body);
    also_discrete(body);
}

#[test]
fn asynchronous_access_reports_a_writers_failure_and_leaves_a_readers_to_its_queue() {
    let queue = unordered();
    let [mut x, mut y] = [0; 2].map(|_| SharedBuffer::<i32>::zeroed(&queue, 4).unwrap());
    let gate = Gate::new(&queue);
    add(&gate.before(&queue), 1, &x, &mut y);
    assert!(is_pending(x.write_async()));
    gate.fail();
    block_on(x.write_async()).unwrap();
    refused(queue.wait(), CommandFailed, &["the gate failed"]);
    refused(
        block_on(y.read_async()),
        CommandFailed,
        &["the gate failed"],
    );
}
