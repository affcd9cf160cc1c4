//! Native handles and buffer views, with raw OpenCL playing the other library.

use std::ptr::{null, null_mut};

use dpctl_core::*;
use dpctl_test_utils::cl::{self, CL_COMPLETE, CL_SUCCESS, Foreign, api, cl_mem};
use dpctl_test_utils::{Driver, Setup, isolated, test_driver};

use crate::rig::*;

/// Another library's context and queue, and our wrappers of them.
pub(crate) struct Partner {
    pub(crate) foreign: Foreign,
    pub(crate) rig: Rig,
}

impl Partner {
    pub(crate) fn new() -> Self {
        Self::with(0)
    }

    fn with(properties: u64) -> Self {
        // SAFETY: a root device is always alive, and `foreign` keeps the queue alive.
        let (foreign, queue) = unsafe {
            let foreign = Foreign::on(default_device().native(false).unwrap(), properties);
            let queue = Queue::from_native(foreign.queue()).unwrap();
            (foreign, queue)
        };
        Self {
            foreign,
            rig: Rig {
                queue: queue.clone(),
                ..Rig::in_context(queue.context().clone())
            },
        }
    }

    /// Enqueues an addition of `k` to the first `words` of `buffer`, behind our back.
    fn foreign_add(&self, buffer: cl_mem, words: usize, k: u32, after: &[cl::cl_event]) {
        let kernel = self.foreign.kernel(SOURCE, "add");
        // SAFETY: the arguments fit the kernel, and both references are ours to release.
        unsafe {
            assert_eq!(
                api().clSetKernelArg(kernel, 0, 8, (&raw const buffer).cast()),
                CL_SUCCESS
            );
            assert_eq!(
                api().clSetKernelArg(kernel, 1, 4, (&raw const k).cast()),
                CL_SUCCESS
            );
            api().clReleaseEvent(self.foreign.launch(kernel, words, after));
            api().clReleaseKernel(kernel);
        }
    }
}

fn release(buffer: cl_mem) {
    // SAFETY: each caller gives up a reference of its own.
    assert_eq!(unsafe { api().clReleaseMemObject(buffer) }, CL_SUCCESS);
}

/// Sets a user event's status, and releases it.
fn end(event: cl::cl_event, status: i32) {
    // SAFETY: each caller gives up a pending user event of its own.
    unsafe {
        assert_eq!(api().clSetUserEventStatus(event, status), CL_SUCCESS);
        api().clReleaseEvent(event);
    }
}

#[test]
fn wrapping_twice_gives_equal_objects_with_one_registry() {
    let Partner { foreign, rig } = Partner::with(cl::CL_QUEUE_PROFILING_ENABLE);
    assert!(rig.queue.is_in_order() && rig.queue.has_profiling());
    if !is_rusticl() {
        let unordered = Partner::with(cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        assert!(!unordered.rig.queue.is_in_order());
    }
    let (x, ours) = (rig.allocate(UsmKind::Device, 8), rig.queue(false));
    let event = ours.barrier(&[]).unwrap();
    // SAFETY: every handle is alive or null.
    unsafe {
        let again = Context::from_native(foreign.context()).unwrap();
        assert!(again == rig.context && again.pointer_info(x.as_ptr()).is_some());
        assert_eq!(Queue::from_native(foreign.queue()).unwrap(), rig.queue);
        assert_eq!(
            Queue::from_native(ours.native(false).unwrap()).unwrap(),
            ours
        );
        assert_eq!(
            Event::from_native(event.native(false).unwrap()).unwrap(),
            event
        );
        assert_refused(
            Context::from_native(null_mut()),
            ErrorKind::InvalidArgument,
            &["cl_context is null"],
        );
        assert_refused(
            Queue::from_native(null_mut()),
            ErrorKind::InvalidArgument,
            &["null"],
        );
        assert_refused(
            Event::from_native(null_mut()),
            ErrorKind::InvalidArgument,
            &["null"],
        );
    }
}

#[test]
fn a_copy_done_on_the_calling_thread_still_has_a_native_event() {
    let rig = Rig::new();
    let event = fill(
        &rig.queue,
        rig.allocate(UsmKind::Host, 8).as_ptr(),
        &[0],
        8,
        &[],
    )
    .unwrap();
    // SAFETY: `event` keeps the handle alive.
    let status = unsafe { api().clWaitForEvents(1, &event.native(false).unwrap()) };
    assert_eq!(status, CL_SUCCESS);
}

#[test]
fn our_commands_and_waits_follow_foreign_ones_on_a_shared_queue() {
    on_every_tier(Setup::new(), || {
        let partner = Partner::new();
        let Partner { foreign, rig } = &partner;
        let x = rig.words(UsmKind::Device, 8, 1);
        let (view, gate, mut out) = (
            rig.queue.buffer_view(x.as_ptr(), 32).unwrap(),
            foreign.user_event(),
            [0u32; 8],
        );
        partner.foreign_add(view, 8, 10, &[gate]);
        assert!(
            !rig.queue
                .wait_timeout(std::time::Duration::from_millis(20))
                .unwrap()
        );
        let ours = copy(&rig.queue, out.as_mut_ptr().cast(), x.as_ptr(), 32, &[]).unwrap();
        assert_held_back(&ours);
        end(gate, CL_COMPLETE);
        ours.wait().unwrap();
        assert_eq!(out, [11; 8]);

        let gate = Gate::on(&rig.queue(true));
        partner.foreign_add(view, 8, 100, &[gate.event.native(false).unwrap()]);
        assert_held_back(&rig.queue.marker(&[]).unwrap());
        drop(gate);
        rig.queue.wait().unwrap();
        assert_eq!(rig.download(&x), [111; 8]);
        release(view);
    });
}

#[test]
fn a_wait_for_foreign_work_brings_back_the_memory_of_our_commands_before_it() {
    let Partner { foreign, rig } = Partner::new();
    let marker_after = |list: &[cl::cl_event]| {
        let (mut marker, start) = (null_mut(), list.first().map_or(null(), std::ptr::from_ref));
        // SAFETY: the handles are alive, and the new reference is ours to release.
        unsafe {
            api().clEnqueueMarkerWithWaitList(
                foreign.queue(),
                list.len() as u32,
                start,
                &mut marker,
            );
            api().clFlush(foreign.queue());
            let wrapped = Event::from_native(marker).unwrap();
            api().clReleaseEvent(marker);
            wrapped
        }
    };
    let x = rig.words(UsmKind::Shared, 8, 1);
    rig.add(&rig.queue, &x, 1, &[]);
    marker_after(&[]).wait().unwrap();
    assert_eq!(Host::of(&x).words(), [2; 8]);

    let elsewhere = rig.queue(false);
    let ours = rig.add(&elsewhere, &x, 1, &[]);
    marker_after(&[ours.native(false).unwrap()]).wait().unwrap();
    assert_eq!(Host::of(&x).words(), [3; 8]);
}

#[test]
fn a_foreign_event_gates_our_commands_in_any_context() {
    let (Partner { foreign, rig }, other) = (Partner::new(), Rig::new());
    let native = foreign.user_event();
    // SAFETY: the handle is alive.
    let gate = unsafe { Event::from_native(native) }.unwrap();
    let dependents = [&rig, &other].map(|rig| rig.queue.marker(&[&gate]).unwrap());
    dependents.iter().for_each(assert_held_back);
    end(native, CL_COMPLETE);
    dependents.iter().for_each(|event| event.wait().unwrap());
}

/// Given such an event, PoCL 3.1 hangs and PoCL 7 runs the command.
#[test]
fn a_failed_foreign_event_fails_its_dependents() {
    isolated(Setup::new(), || {
        let Partner { foreign, rig } = Partner::new();
        let (x, native) = (rig.words(UsmKind::Device, 8, 1), foreign.user_event());
        // SAFETY: the handle is alive.
        let failed = unsafe { Event::from_native(native) }.unwrap();
        let earlier = rig.queue(true).marker(&[&failed]).unwrap();
        end(native, -5);
        assert_refused(
            rig.add(&rig.queue, &x, 1, &[&failed]).wait(),
            ErrorKind::CommandFailed,
            &["-5"],
        );
        assert_refused(earlier.wait(), ErrorKind::CommandFailed, &["-5"]);
        assert_eq!(rig.download(&x), [1; 8]);
    });
}

#[test]
fn foreign_work_through_a_view_and_the_host_see_each_other() {
    on_every_tier(Setup::new(), || {
        let partner = Partner::new();
        let rig = &partner.rig;
        for kind in [UsmKind::Shared, UsmKind::Host] {
            let (_neighbour, x) = (rig.allocate(kind, 4096), rig.allocate(kind, 4096));
            let host = Host::of(&x);
            host.words().fill(1);
            let view = rig
                .queue
                .buffer_view(x.as_ptr().wrapping_byte_add(1024), 64)
                .unwrap();
            let check = |outside, inside| {
                assert_eq!(
                    [255, 256, 271, 272].map(|i| host.words()[i]),
                    [outside, inside, inside, outside]
                )
            };
            partner.foreign_add(view, 16, 1, &[]);
            rig.queue.wait().unwrap();
            check(1, 2);

            // Foreign work with no call of ours before it, and ours straight after.
            partner.foreign_add(view, 16, 10, &[]);
            rig.add(&rig.queue, &x, 100, &[]).wait().unwrap();
            check(101, 112);

            host.words().fill(5);
            rig.queue.barrier(&[]).unwrap();
            partner.foreign_add(view, 16, 1, &[]);
            rig.queue
                .host_task(&[], move |_| {
                    host.words().iter_mut().for_each(|word| *word *= 10);
                    Ok(())
                })
                .unwrap();
            partner.foreign_add(view, 16, 1, &[]);
            rig.queue.wait().unwrap();
            check(50, 61);

            partner.foreign_add(view, 16, 1, &[]);
            partner.foreign.finish();
            release(view);
            rig.queue.wait().unwrap();
            check(50, 62);
            host.words().fill(7);
            assert_eq!(rig.download(&x), [7; 1024]);
        }
    });
}

#[test]
fn a_view_keeps_its_allocation_alive() {
    let partner = Partner::new();
    let rig = &partner.rig;
    let x = rig.words(UsmKind::Device, 8, 1);
    let view = rig.queue.buffer_view(x.as_ptr(), 32).unwrap();
    drop(x);
    rig.queue.wait().unwrap();
    rig.context.trim_pool().unwrap();
    let successor = rig.words(UsmKind::Device, 8, 50);
    partner.foreign_add(view, 8, 1, &[]);
    let mut out = [0u32; 8];
    // SAFETY: the read blocks, and fits `out`.
    let status = unsafe {
        api().clEnqueueReadBuffer(
            partner.foreign.queue(),
            view,
            cl::CL_TRUE,
            0,
            32,
            out.as_mut_ptr().cast(),
            0,
            null(),
            null_mut(),
        )
    };
    assert_eq!(
        (status, out, rig.download(&successor)),
        (CL_SUCCESS, [2; 8], vec![50; 8])
    );
    release(view);
    drop(successor);
    eventually(0, || {
        rig.context.trim_pool().unwrap();
        rig.context.pool_stats().unwrap().reserved
    });
}

#[test]
fn a_view_at_an_odd_offset_aliases_or_says_why_not() {
    on_every_tier(Setup::new(), || {
        let partner = Partner::new();
        let (queue, x) = (&partner.rig.queue, partner.rig.words(UsmKind::Device, 4, 1));
        match queue.buffer_view(x.as_ptr().wrapping_byte_add(4), 8) {
            Ok(view) => {
                partner.foreign_add(view, 2, 1, &[]);
                queue.wait().unwrap();
                assert_eq!(partner.rig.download(&x), [1, 2, 2, 1]);
                release(view);
            }
            refused => {
                assert!(partner.rig.context.memory_tier() <= MemoryTier::CoarseSvm);
                assert_refused(refused, ErrorKind::Unsupported, &["without a copy"]);
            }
        }
        assert_refused(
            queue.buffer_view(x.as_ptr(), 17),
            ErrorKind::InvalidPointer,
            &["past the end"],
        );
        assert_refused(
            queue.buffer_view(x.as_ptr(), 0),
            ErrorKind::InvalidArgument,
            &["empty"],
        );
        assert_refused(
            queue.buffer_view((&raw const x).cast(), 4),
            ErrorKind::InvalidPointer,
            &["not in any USM"],
        );
    });
}

#[test]
fn a_foreign_buffer_is_a_kernel_argument_in_its_own_context_only() {
    let (Partner { foreign, rig }, other) = (Partner::new(), Rig::new());
    let mut data = [4u32; 8];
    // NVIDIA's driver refuses a buffer for a parameter that has had a pointer.
    rig.add(&rig.queue, &rig.allocate(UsmKind::Device, 4), 1, &[]);
    // SAFETY: the driver copies the 32 bytes during the call.
    let buffer = cl::create(|e| unsafe {
        api().clCreateBuffer(
            foreign.context(),
            cl::CL_MEM_COPY_HOST_PTR,
            32,
            data.as_mut_ptr().cast(),
            e,
        )
    });
    let args = [
        Arg::Buffer(buffer),
        Arg::Scalar(ScalarType::U32, &3u32.to_ne_bytes()),
    ];
    launch(&rig.queue, &rig.add, 8, &args, &[]).unwrap();
    // SAFETY: the read blocks, and fits `data`.
    unsafe {
        api().clEnqueueReadBuffer(
            foreign.queue(),
            buffer,
            cl::CL_TRUE,
            0,
            32,
            data.as_mut_ptr().cast(),
            0,
            null(),
            null_mut(),
        )
    };
    assert_eq!(data, [7; 8]);
    assert_refused(
        launch(&other.queue, &other.add, 8, &args, &[]),
        ErrorKind::ContextMismatch,
        &["buffer", "another context"],
    );
    release(buffer);
}

#[test]
fn counts_balance_whichever_side_releases_first() {
    isolated(Setup::new().test_driver(), || {
        for foreign_first in [true, false] {
            let Partner { foreign, rig } = Partner::new();
            let foreign = (!foreign_first).then_some(foreign);
            let x = rig.words(UsmKind::Shared, 8, 1);
            let view = rig.queue.buffer_view(x.as_ptr(), 32).unwrap();
            rig.add(&rig.queue, &x, 1, &[]).wait().unwrap();
            assert_eq!(Host::of(&x).words(), [2; 8]);
            drop((x, rig));
            release(view);
            if let Some(foreign) = foreign {
                let theirs = dpctl_test_utils::test_driver::References {
                    contexts: 1,
                    queues: 1,
                    ..Default::default()
                };
                eventually((theirs, 0), held);
                foreign.finish();
            }
            eventually(Default::default(), held);
        }
    });
}

#[test]
fn once_its_view_is_released_memory_is_left_alone_by_unrelated_commands() {
    let rig = Rig::new();
    let x = rig.words(UsmKind::Shared, 8, 1);
    let view = rig.queue.buffer_view(x.as_ptr(), 32).unwrap();
    rig.queue.wait().unwrap();
    release(view);
    // A driver may destroy the view a moment later.
    eventually(2, || {
        rig.queue.marker(&[]).unwrap();
        Host::of(&x).words().fill(2);
        rig.queue.wait().unwrap();
        Host::of(&x).words()[7]
    });
}

#[test]
fn intels_driver_tracks_other_codes_usm_and_not_ours() {
    isolated(Setup::new().driver(Driver::Intel).test_driver(), || {
        let Partner { foreign, rig } = Partner::new();
        let tracked = || test_driver::calls("clSetKernelArgMemPointerINTEL");
        let x = rig.words(UsmKind::Device, 8, 0);
        rig.add(&rig.queue, &x, 1, &[]);
        assert_eq!(tracked(), 0);

        // SAFETY: the context is live.
        let theirs = cl::create(|status| unsafe {
            api().clHostMemAllocINTEL(foreign.context(), null(), 32, 0, status)
        });
        let args = [Arg::Pointer(theirs), Arg::Scalar(ScalarType::U32, &[0; 4])];
        launch(&rig.queue, &rig.add, 8, &args, &[]).unwrap();
        assert_eq!(tracked(), 1);
        // SAFETY: the memory is ours to free, and the call waits for the launch.
        let status = unsafe { api().clMemBlockingFreeINTEL(foreign.context(), theirs) };
        assert_eq!(status, CL_SUCCESS);

        // The parameter must have forgotten the freed memory.
        rig.add(&rig.queue, &x, 1, &[]).wait().unwrap();
        assert_eq!((tracked(), rig.download(&x)), (1, vec![2; 8]));
    });
}
