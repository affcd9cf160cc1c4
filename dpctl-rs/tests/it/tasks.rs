//! Host tasks that use buffers.

use std::sync::{Arc, Mutex, mpsc};

use dpctl::ErrorKind::{CommandFailed, InvalidArgument};
use dpctl::kind::{self, Kind};
use dpctl::{Buffer, Queue, SharedBuffer};

use crate::support::{Gate, PATIENCE, add, also_discrete, refused, unordered};

#[test]
fn a_task_gets_slices_in_its_turn() {
    fn check<K: Kind>() {
        let (queue, other) = (unordered(), unordered());
        let [mut x, mut y, mut z] = [0; 3].map(|_| Buffer::<i32, K>::zeroed(&queue, 4).unwrap());
        let (mut bytes, gate) = (
            Buffer::<u8, K>::zeroed(&queue, 3).unwrap(),
            Gate::new(&queue),
        );
        gate.before(&other).fill(&mut x, 5).unwrap();
        let buffers = (
            &x,
            y.view_mut(1..).unwrap(),
            &mut bytes,
            z.view(..0).unwrap(),
        );
        let task = queue.host_task_with(buffers, |(x, y, bytes, nothing)| {
            y.copy_from_slice(&x[1..]);
            bytes.fill(1 + u8::try_from(nothing.len())?);
            Ok(())
        });
        let (overwrite, next) = (other.fill(&mut x, 0).unwrap(), add(&other, 1, &y, &mut z));
        gate.release(&[&task.unwrap(), &overwrite, &next]);
        assert_eq!(queue.download(&z).unwrap(), [1, 6, 6, 6]);
        assert_eq!(queue.download(&bytes).unwrap(), [1; 3]);
    }
    also_discrete(|| {
        check::<kind::Device>();
        check::<kind::Shared>();
        check::<kind::Host>();
    });
}

#[test]
fn a_tasks_slices_outlive_their_buffer_and_are_aligned() {
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C, align(256))]
    struct Wide([u64; 32]);

    also_discrete(|| {
        let (queue, (sender, receiver)) = (Queue::new().unwrap(), mpsc::channel());
        let (wide, gate) = (queue.upload(&[Wide([3; 32])]).unwrap(), Gate::new(&queue));
        let report = move |wide: &[Wide]| Ok(sender.send((wide.as_ptr().is_aligned(), wide[0].0))?);
        gate.before(&queue).host_task_with(&wide, report).unwrap();
        drop(wide);
        let _successor = unordered().upload(&[Wide([4; 32])]).unwrap();
        drop(gate);
        assert_eq!(receiver.recv_timeout(PATIENCE).unwrap(), (true, [3; 32]));
    });
}

#[test]
fn a_failed_task_spoils_only_what_it_could_write() {
    also_discrete(|| {
        let queue = Queue::new().unwrap();
        let (x, mut y) = (
            queue.upload(&[1]).unwrap(),
            SharedBuffer::from_slice(&queue, &[2]).unwrap(),
        );
        queue
            .host_task_with((&x, &mut y), |_| Err("no paper".into()))
            .unwrap();
        let skipped = queue.host_task_with(&y, |_| panic!("it ran")).unwrap();
        refused(skipped.wait(), CommandFailed, &["no paper"]);
        refused(y.read(), CommandFailed, &["no paper"]);
        assert_eq!(queue.download(&x).unwrap(), [1]);
    });
}

#[test]
fn a_skipped_task_leaves_its_buffers_as_they_were() {
    also_discrete(|| {
        let queue = Queue::new().unwrap();
        let failed = queue.try_host_task(|| Err("no paper".into())).unwrap();
        failed.wait().unwrap_err();
        let mut x = queue.upload(&[1, 2, 3]).unwrap();
        let skipped = (queue.after([&failed])).host_task_with(&mut x, |_| panic!("it ran"));
        refused(skipped.unwrap().wait(), CommandFailed, &["no paper"]);
        refused(queue.download(&x), CommandFailed, &["no paper"]);
        assert_eq!(queue.download(&x).unwrap(), [1, 2, 3]);
    });
}

#[test]
fn a_task_that_would_wait_for_a_later_command_gets_an_error() {
    also_discrete(|| {
        let (queue, other) = (Queue::new().unwrap(), Queue::new().unwrap());
        let buffer = Arc::new(Mutex::new(SharedBuffer::from_slice(&queue, &[1]).unwrap()));
        let (gate, shared, own) = (Gate::new(&queue), Arc::clone(&buffer), queue.clone());
        let task = gate.before(&queue).host_task(move || {
            let (mut buffer, words) = (shared.lock().unwrap(), &["give the task its buffers"]);
            refused(buffer.read(), InvalidArgument, words);
            refused(buffer.write(), InvalidArgument, words);
            refused(other.download(&*buffer), InvalidArgument, words);
            refused(
                other.copy_from_slice(&mut *buffer, &[3]),
                InvalidArgument,
                words,
            );
            refused(own.upload(&[3]), InvalidArgument, words);
            other.upload(&[3]).unwrap();
        });
        queue.fill(&mut *buffer.lock().unwrap(), 2).unwrap();
        drop(gate);
        assert!(task.unwrap().wait_timeout(PATIENCE).unwrap());
        assert_eq!(buffer.lock().unwrap().read().unwrap(), [2]);
    });
}
