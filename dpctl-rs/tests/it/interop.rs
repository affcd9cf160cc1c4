//! Native handles, lent buffers and the device manager, against raw OpenCL.

use std::ptr::null_mut;
use std::time::{Duration, Instant};
use std::{panic, thread};

use dpctl::interop::{self, Handle, Mem, Native};
use dpctl::{Context, Device, ErrorKind, Event, Kernel, Queue, SharedBuffer, manager};
use dpctl_test_utils::cl::{self, CL_COMPLETE, CL_MEM_READ_WRITE, CL_SUCCESS, Foreign};
use dpctl_test_utils::{Setup, isolated, test_driver};

use crate::support::{Gate, PATIENCE, SOURCE, add, also_discrete, kernel, refused, unordered};

/// Has other code add one to the first four elements of `mem`, behind `after`.
fn increment_natively(queue: &Queue, mem: Handle, after: &[Handle]) {
    let (api, kernel) = (cl::api(), kernel(queue, "increment"));
    let (queue, kernel) = (queue.as_native().unwrap(), kernel.as_native().unwrap());
    let ((count, waits), none) = (cl::wait_list(after), std::ptr::null());
    // SAFETY: the handles are live, and the tests lend at least four elements.
    unsafe {
        assert_eq!(
            api.clSetKernelArg(kernel, 0, size_of_val(&mem), (&raw const mem).cast()),
            CL_SUCCESS
        );
        let status =
            api.clEnqueueNDRangeKernel(queue, kernel, 1, none, &4, none, count, waits, null_mut());
        assert_eq!(status, CL_SUCCESS);
    }
}

#[test]
fn every_object_survives_a_round_trip_and_null_is_refused() {
    fn check<T: Native + PartialEq + std::fmt::Debug>(object: &T) {
        // SAFETY: one handle is `object`'s own, and the other is null.
        unsafe {
            assert_eq!(
                T::from_native(object.as_native().unwrap()).unwrap(),
                *object
            );
            refused(
                T::from_native(null_mut()),
                ErrorKind::InvalidArgument,
                &["null"],
            );
        }
    }
    let queue = crate::support::elsewhere();
    let kernel = kernel(&queue, "add");
    check(&queue.device().platform());
    check(&queue.device());
    check(&queue.context());
    check(&queue.marker().unwrap());
    check(&queue.compile(SOURCE).unwrap());
    check(&kernel);
    check(&queue);
}

#[test]
fn lent_memory_is_ordered_with_our_commands_and_with_the_host() {
    also_discrete(|| {
        for queue in [Queue::new().unwrap(), unordered()] {
            let other = unordered();
            let mut x = SharedBuffer::from_slice(&queue, &[1; 4]).unwrap();
            let mut y = SharedBuffer::from_slice(&queue, &[0; 4]).unwrap();
            let (before, during) = (Gate::new(&queue), Gate::new(&queue));
            add(&before.before(&other), 1, &x, &mut y);
            let wait_list = [during.event.as_native().unwrap()];
            interop::lend(&queue, &mut y, |mem| {
                increment_natively(&queue, mem, &wait_list)
            })
            .unwrap();
            let last = add(&other, 10, &y, &mut x);
            before.release(&[&last]);
            during.release(&[&last]);
            assert_eq!(x.read().unwrap(), [13; 4]);

            // An unrelated command must not take the buffer from under the host's slice.
            let slice = y.write().unwrap();
            other.fill(&mut x, 0).unwrap().wait().unwrap();
            slice[0] = 20;
            interop::lend(&queue, &mut y, |mem| increment_natively(&queue, mem, &[])).unwrap();
            assert_eq!(y.read().unwrap(), [21, 4, 4, 4]);
        }
    });
}

#[test]
fn a_loan_that_panics_is_still_waited_for() {
    let queue = Queue::new().unwrap();
    let mut x = SharedBuffer::from_slice(&queue, &[1; 4]).unwrap();
    let gate = Gate::new(&queue);
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| {
        interop::lend(&queue, &mut x, |mem| {
            increment_natively(&queue, mem, &[gate.event.as_native().unwrap()]);
            panic::resume_unwind(Box::new("on purpose"))
        })
    }));
    assert!(outcome.is_err());
    gate.release_soon();
    assert_eq!(x.read().unwrap(), [2; 4]);
}

#[test]
fn a_view_at_an_odd_offset_is_lent_in_place_or_refused() {
    let queue = Queue::new().unwrap();
    let mut buffer = queue.upload(&[0; 6]).unwrap();
    let view = buffer.view_mut(1..5).unwrap();
    match interop::lend(&queue, view, |mem| increment_natively(&queue, mem, &[])) {
        Ok(()) => assert_eq!(queue.download(&buffer).unwrap(), [0, 1, 1, 1, 1, 0]),
        refusal => refused(refusal, ErrorKind::Unsupported, &["without a copy"]),
    }
    let empty = interop::lend(&queue, buffer.view(..0).unwrap(), |_| panic!("it was lent"));
    refused(empty, ErrorKind::InvalidArgument, &["empty"]);
}

/// Runs a foreign kernel on a foreign buffer, behind a foreign event, on the current queue.
fn work_with(foreign: &Foreign) {
    let (api, queue) = (cl::api(), manager::current_queue().unwrap());
    let (native_kernel, native_event) = (foreign.kernel(SOURCE, "add"), foreign.user_event());
    let (x, mut y) = (
        queue.upload(&[1; 4]).unwrap(),
        queue.upload(&[0; 4]).unwrap(),
    );
    // SAFETY: the handles are live, all buffers have four elements, and the queue is in order.
    unsafe {
        let mem = cl::create(|e| {
            api.clCreateBuffer(foreign.context(), CL_MEM_READ_WRITE, 16, null_mut(), e)
        });
        let add = Kernel::from_native(native_kernel).unwrap();
        let start = Event::from_native(native_event).unwrap();
        queue
            .after([&start])
            .launch(&add, 4, (1, &x, Mem(mem)))
            .unwrap();
        let last = queue.launch(&add, 4, (1, Mem(mem), &mut y)).unwrap();
        assert!(!last.wait_timeout(Duration::from_millis(50)).unwrap());
        assert_eq!(
            api.clSetUserEventStatus(native_event, CL_COMPLETE),
            CL_SUCCESS
        );
        assert_eq!(queue.download(&y).unwrap(), [3; 4]);
        let kept = last.retain_native().unwrap();
        let releases = [
            api.clReleaseEvent(kept),
            api.clReleaseEvent(native_event),
            api.clReleaseKernel(native_kernel),
            api.clReleaseMemObject(mem),
        ];
        assert_eq!(releases, [CL_SUCCESS; 4]);
    }
}

#[test]
fn a_callers_pair_is_used_and_removed_and_either_side_may_release_first() {
    isolated(Setup::new().test_driver(), || {
        let default = manager::current_queue().unwrap();
        let baseline = test_driver::counters().live;
        for they_release_first in [true, false] {
            let mut foreign = Some(Foreign::new());
            let theirs = foreign.as_ref().unwrap();
            // SAFETY: the handles are live.
            let (device, context, queue) = unsafe {
                (
                    Device::from_native(theirs.device()).unwrap(),
                    Context::from_native(theirs.context()).unwrap(),
                    Queue::from_native(theirs.queue()).unwrap(),
                )
            };
            let mismatched = manager::add_device_context(&device, &context, Some(&default));
            refused(mismatched, ErrorKind::ContextMismatch, &["another context"]);
            manager::add_device_context(&device, &context, Some(&queue)).unwrap();
            manager::set_device_context(&device, &context).unwrap();
            assert_eq!(
                thread::spawn(manager::current_queue)
                    .join()
                    .unwrap()
                    .unwrap(),
                default
            );
            work_with(theirs);

            foreign.take_if(|_| they_release_first);
            assert_eq!(queue.download(&queue.upload(&[5]).unwrap()).unwrap(), [5]);
            refused(
                manager::delete_device_context(&device, &context),
                ErrorKind::InvalidArgument,
                &["active"],
            );
            manager::set_device(&default.device()).unwrap();
            manager::delete_device_context(&device, &context).unwrap();
            drop((context, queue));
            foreign.inspect(Foreign::finish);

            // A shared queue lets go once its last marker has ended, and a driver may destroy a
            // buffer some time after its release.
            let held = || {
                let counters = test_driver::counters();
                (counters.live, counters.allocations)
            };
            let start = Instant::now();
            while held() != (baseline, 0) && start.elapsed() < PATIENCE {
                thread::sleep(Duration::from_millis(5));
            }
            assert_eq!(held(), (baseline, 0));
        }
    });
}

#[test]
fn scopes_nest_and_end_in_any_order() {
    let current = || manager::current_queue().unwrap();
    let (outside, first, second) = (current(), Queue::new().unwrap(), Queue::new().unwrap());
    let refusal = manager::enter(&first.after([&second.marker().unwrap()])).unwrap_err();
    assert!(refusal.to_string().contains("Queue::after"));
    let outer = manager::enter(&first).unwrap();
    let inner = manager::enter(&second).unwrap();
    assert_eq!(current(), second);
    drop(inner);
    assert_eq!(current(), first);
    std::mem::forget(manager::enter(&second).unwrap());
    let late = manager::enter(&first).unwrap();
    drop(outer);
    assert_eq!(current(), outside);
    drop(late);
    assert_eq!(current(), outside);
}
