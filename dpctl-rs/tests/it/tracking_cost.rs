//! What a buffer's tracking may cost: no allocation, and nothing that outlives a command.

use dpctl::Queue;
use dpctl_test_utils::{CountingAllocator, Setup, isolated, test_driver};

use crate::support::{Gate, kernel, unordered};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

#[test]
fn a_launch_allocates_only_its_event() {
    // Alone, so that no other test's memory makes this one do any work.
    isolated(Setup::new(), || {
        for queue in [Queue::new().unwrap(), unordered()] {
            let add = kernel(&queue, "add");
            let (mut x, mut y) = (
                queue.upload(&[0; 4]).unwrap(),
                queue.upload(&[0; 4]).unwrap(),
            );
            // Catching up with a long chain of ended commands takes a stack, so none may end yet.
            let gate = Gate::new(&queue);
            gate.before(&queue).fill(&mut x, 0).unwrap();
            let before = ALLOCATOR.allocations();
            for _ in 0..1000 {
                // SAFETY: both buffers have four elements.
                unsafe { queue.launch(&add, 4, (1, &x, &mut y)) }.unwrap();
                std::mem::swap(&mut x, &mut y);
            }
            let allocations = ALLOCATOR.allocations() - before;
            drop(gate);
            // The queue's list of commands in flight grows a few times.
            assert!(allocations < 1020, "{allocations} allocations");
            assert_eq!(queue.download(&x).unwrap(), [1000; 4]);
        }
    });
}

#[test]
fn buffers_do_not_hoard_ended_commands() {
    isolated(Setup::new().test_driver(), || {
        let queues = [Queue::new().unwrap(), unordered(), unordered()];
        let add = kernel(&queues[0], "add");
        let input = queues[0].upload(&[1; 4000]).unwrap();
        let mut out = queues[0].upload(&[0; 4000]).unwrap();
        let views = input.view(..).unwrap().chunks(2).unwrap();
        let pairs = views.zip(out.view_mut(..).unwrap().chunks(2).unwrap());
        for (step, (input, out)) in pairs.enumerate() {
            // SAFETY: both views have two elements.
            unsafe { queues[step % 3].launch(&add, 2, (1, input, out)) }.unwrap();
            if step % 10 == 0 {
                queues.iter().for_each(|queue| queue.wait().unwrap());
                let live = test_driver::counters().live.events;
                assert!(live < 50, "{live} events after {step} commands");
            }
        }
        assert_eq!(queues[0].download(&out).unwrap(), [2; 4000]);
    });
}
