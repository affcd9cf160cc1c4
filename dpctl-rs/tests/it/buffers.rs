//! Making buffers, and moving data in and out of them.

use std::fmt::Debug;

use dpctl::kind::{self, Kind};
use dpctl::{Buffer, DeviceBuffer, ErrorKind, HostBuffer, Pod, Queue, SharedBuffer, UsmKind};
use dpctl_test_utils::{Mode, Setup, isolated, test_driver};

use crate::support::{add, also_discrete, elsewhere, refused, unordered};

#[test]
fn new_buffers_are_zeroed_aligned_and_of_their_kind() {
    fn check<K: Kind>(queue: &Queue, kind: UsmKind) {
        for alignment in [1, 1, 1 << 16] {
            let mut buffer = Buffer::<u64, K>::zeroed_aligned(queue, 5000, alignment).unwrap();
            assert_eq!(queue.download(&buffer).unwrap(), [0; 5000]);
            assert_eq!(buffer.as_ptr().addr() % alignment.max(128), 0);
            let info = queue
                .context()
                .pointer_info(buffer.as_ptr().wrapping_add(2))
                .unwrap();
            assert_eq!((info.kind, info.offset, info.size), (kind, 16, 40_000));
            // The next round gets this memory back from the pool.
            queue.fill(&mut buffer, u64::MAX).unwrap().wait().unwrap();
        }
        let refusal = Buffer::<u8, K>::zeroed_aligned(queue, 1, 48);
        refused(refusal, ErrorKind::InvalidArgument, &["48", "power of two"]);
    }
    also_discrete(|| {
        let queue = elsewhere();
        check::<kind::Device>(&queue, UsmKind::Device);
        check::<kind::Shared>(&queue, UsmKind::Shared);
        check::<kind::Host>(&queue, UsmKind::Host);
    });
}

#[test]
fn data_survives_a_trip_through_every_kind() {
    also_discrete(|| {
        let queue = unordered();
        let data = Vec::from_iter(0..100_000u32);
        let host = HostBuffer::from_slice(&queue, &data).unwrap();
        let mut device = DeviceBuffer::zeroed(&queue, data.len()).unwrap();
        let mut shared = SharedBuffer::zeroed(&queue, data.len()).unwrap();
        queue.copy(&mut device, &host).unwrap();
        queue.copy(&mut shared, &device).unwrap();
        queue.prefetch(&shared).unwrap();
        queue.advise(&shared, 0).unwrap();
        queue
            .copy_from_slice(shared.view_mut(1..=2).unwrap(), &[70, 80])
            .unwrap();
        assert_eq!(shared.read().unwrap()[..4], [0, 70, 80, 3]);
        assert_eq!(shared.read().unwrap()[4..], data[4..]);
    });
}

#[test]
fn a_slice_of_one_buffer_can_be_copied_to_and_from_another() {
    also_discrete(|| {
        let queue = Queue::new().unwrap();
        let mut device = queue.upload(&[1, 2, 3]).unwrap();
        for owner in [queue.clone(), elsewhere()] {
            let mut shared = SharedBuffer::<i32>::zeroed(&owner, 3).unwrap();
            let slice = shared.write().unwrap();
            queue.copy_to_slice(slice, &device).unwrap();
            assert_eq!(slice, [1, 2, 3]);
            slice[0] = 9;
            queue.copy_from_slice(&mut device, slice).unwrap();
            slice[1] = 8;
            assert_eq!(owner.download(&shared).unwrap(), [9, 8, 3]);
            assert_eq!(queue.download(&device).unwrap(), [9, 2, 3]);
            queue.copy_from_slice(&mut device, &[1, 2, 3]).unwrap();
        }
    });
}

#[test]
fn fills_take_elements_of_any_size_and_stay_in_their_view() {
    fn check<T: Pod + PartialEq + Debug>(value: T) {
        let queue = unordered();
        let mut buffer = DeviceBuffer::zeroed(&queue, 3001).unwrap();
        queue
            .fill(buffer.view_mut(1..3000).unwrap(), value)
            .unwrap();
        let expected = [&[T::zeroed()][..], &[value; 2999], &[T::zeroed()]].concat();
        assert!(queue.download(&buffer).unwrap() == expected, "{value:?}");
    }
    check(7u8);
    check(dpctl::f16::from_f32(1.5));
    check([1u8, 2, 3]);
    check([1.0f32, 2.0, 3.0]);
    check(u128::MAX - 1);
    check(std::array::from_fn::<u64, 24, _>(|i| i as u64));
}

#[test]
fn empty_buffers_and_views_work() {
    also_discrete(|| {
        let queue = Queue::new().unwrap();
        let mut empty = SharedBuffer::<u32>::from_slice(&queue, &[]).unwrap();
        let mut full = queue.upload(&[1u32; 32]).unwrap();
        queue.fill(&mut empty, 1).unwrap();
        queue.copy(full.view_mut(32..).unwrap(), &empty).unwrap();
        assert_eq!(empty.read().unwrap(), [0; 0]);
        assert_eq!(
            queue.download(&queue.upload::<u8>(&[]).unwrap()).unwrap(),
            [0; 0]
        );
        assert_eq!(queue.download(&full).unwrap(), [1; 32]);
    });
}

#[test]
fn views_nest_split_and_stay_in_bounds() {
    let queue = Queue::new().unwrap();
    let mut buffer = queue.upload(&Vec::from_iter(0..10)).unwrap();
    let inner = buffer.view(2..9).unwrap().view(1..).unwrap();
    let chunks = inner
        .chunks(4)
        .unwrap()
        .map(|chunk| queue.download(chunk).unwrap());
    assert_eq!(Vec::from_iter(chunks), [&[3, 4, 5, 6][..], &[7, 8]]);

    refused(
        inner.view(..7),
        ErrorKind::InvalidPointer,
        &["0..7", "6 elements"],
    );
    refused(inner.view(7..), ErrorKind::InvalidPointer, &["7..6"]);
    refused(
        inner.view(..=usize::MAX),
        ErrorKind::InvalidPointer,
        &["18446744073709551616"],
    );
    refused(inner.chunks(0), ErrorKind::InvalidArgument, &["chunk"]);
    refused(
        buffer.view_mut(..).unwrap().split_at(11),
        ErrorKind::InvalidPointer,
        &["11"],
    );
}

#[test]
fn shared_memory_moves_only_when_the_other_side_needs_it() {
    isolated(Setup::new().mode(Mode::Discrete), || {
        let queue = Queue::new().unwrap();
        let x = SharedBuffer::from_slice(&queue, &[1; 4]).unwrap();
        let mut y = SharedBuffer::<i32>::zeroed(&queue, 4).unwrap();
        let moves = || ["clEnqueueSVMUnmap", "clEnqueueSVMMap"].map(test_driver::calls);
        let (held, [unmaps, maps]) = (x.read().unwrap(), moves());
        for amount in 0..10 {
            add(&queue, amount, &x, &mut y).wait().unwrap();
            assert_eq!(x.read().unwrap(), held);
        }
        assert_eq!(moves(), [unmaps + 1, maps]);
        assert_eq!(
            (y.read().unwrap(), y.read().unwrap()),
            (&[10; 4][..], &[10; 4][..])
        );
        assert_eq!(moves(), [unmaps + 1, maps + 1]);
    });
}

#[test]
fn a_slice_stays_mapped_while_commands_read_its_buffer() {
    isolated(Setup::new().mode(Mode::Discrete), || {
        let queue = Queue::new().unwrap();
        let mut x = SharedBuffer::from_slice(&queue, &[1; 4]).unwrap();
        let mut y = queue.upload(&[0; 4]).unwrap();
        // The host has written it at first, and then the device has.
        for value in [1, 2] {
            let slice = x.read().unwrap();
            queue.copy(&mut y, &x).unwrap();
            assert_eq!(test_driver::counters().mappings, 1);
            assert_eq!(queue.download(&y).unwrap(), slice);
            assert_eq!(slice, [value; 4]);
            queue.fill(&mut x, 2).unwrap();
            assert_eq!(test_driver::counters().mappings, 0);
        }
    });
}

/// Intel's driver unmaps its memory in its own destructor, while other threads still run.
#[test]
fn the_process_may_exit_while_other_threads_read_slices() {
    for _ in 0..4 {
        isolated(Setup::new(), || {
            let queue = Queue::new().unwrap();
            let x = SharedBuffer::<u8>::zeroed(&queue, 64 << 20).unwrap();
            let (sender, receiver) = std::sync::mpsc::channel();
            std::thread::spawn(move || {
                let slice = x.read().unwrap();
                sender.send(()).unwrap();
                for byte in slice.iter().step_by(4096).cycle() {
                    std::hint::black_box(*byte);
                }
            });
            receiver.recv().unwrap();
        });
    }
}

#[test]
fn the_pool_can_be_inspected_trimmed_and_turned_off() {
    let queue = elsewhere();
    let context = queue.context();
    let allocate = || queue.upload(&[0u8; 4096]).unwrap();
    let buffer = allocate();
    assert!(context.pool_stats().unwrap().used >= 4096);
    drop(buffer);
    assert!(context.pool_stats().unwrap().cached >= 4096);
    context.trim_pool().unwrap();
    assert_eq!(context.pool_stats().unwrap().cached, 0);
    context.set_pool_limit(0).unwrap();
    drop(allocate());
    assert_eq!(context.pool_stats().unwrap().cached, 0);
}
