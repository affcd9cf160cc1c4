//! Calls and commands that the test driver fails.

use std::ptr::null_mut;
use std::sync::mpsc;
use std::time::Duration;

use dpctl_test_utils::cl::*;
use dpctl_test_utils::test_driver::{
    counters, fail_call, fail_call_of, fail_command, keep_failing, lose_device,
};
use dpctl_test_utils::{Setup, isolated};

use crate::rig::{Rig, ok, status_of};

#[test]
fn the_nth_call_fails_once_and_has_no_effect() {
    // SAFETY: the handles are alive, and the ranges lie in the allocation.
    isolated(Setup::new().test_driver(), || unsafe {
        let (api, rig) = (api(), Rig::new());
        let x = rig.alloc::<i32>(1);
        let fault = fail_call(2);
        ok(rig.fill(x, 1, 1));
        api.clSVMFree(rig.0.context(), null_mut());
        assert_eq!(fault.fired(), None);
        assert_eq!(rig.fill(x, 2, 1), CL_OUT_OF_RESOURCES);
        assert_eq!(rig.download(x), [1]);
        assert_eq!(fault.disarm(), Some("clEnqueueSVMMemFill"));

        let fault = fail_call_of("clCreateUserEvent", 1);
        let mut status = CL_SUCCESS;
        rig.0.finish();
        assert!(
            api.clCreateUserEvent(rig.0.context(), &mut status)
                .is_null()
        );
        assert_eq!((status, counters().live.events), (CL_OUT_OF_HOST_MEMORY, 0));
        drop(fault);

        assert_eq!(fail_call(1).disarm(), None);
        rig.0.finish();
    });
}

#[test]
fn a_lasting_fault_hits_one_function_until_it_ends() {
    // SAFETY: the handles are alive, and the ranges lie in the allocation.
    isolated(Setup::new().test_driver(), || unsafe {
        let rig = Rig::new();
        let x = rig.alloc::<i32>(1);
        let fault = keep_failing(Some("clEnqueueSVMMemFill"), 2, Duration::MAX);
        let statuses = [1, 2, 3].map(|value| rig.fill(x, value, 1));
        assert_eq!(statuses, [0, CL_OUT_OF_RESOURCES, CL_OUT_OF_RESOURCES]);
        assert_eq!(rig.download(x), [1]);
        drop(fault);

        let _fault = keep_failing(None, 1, Duration::ZERO);
        let statuses = [4, 5].map(|value| rig.fill(x, value, 1));
        assert_eq!(statuses, [CL_OUT_OF_RESOURCES, 0]);
        assert_eq!(rig.download(x), [5]);
    });
}

#[test]
fn a_lost_device_refuses_every_call_that_needs_it() {
    // SAFETY: as above.
    isolated(Setup::new().test_driver(), || unsafe {
        let (api, rig) = (api(), Rig::new());
        let (x, marker) = (rig.alloc::<i32>(1), rig.marker(&[]));
        let fault = lose_device(1, -9999);
        assert_eq!(rig.fill(x, 1, 1), -9999);
        assert_eq!(api.clWaitForEvents(1, &marker), -9999);
        ok(api.clRetainEvent(marker));
        drop(fault);
        ok(api.clWaitForEvents(1, &marker));
    });
}

#[test]
fn a_failed_release_still_releases() {
    // SAFETY: the event keeps one of its two references.
    isolated(Setup::new().test_driver(), || unsafe {
        let (api, rig) = (api(), Rig::new());
        let event = rig.0.user_event();
        let references = || {
            info!(
                value::<u32>,
                api.clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT)
            )
        };
        let before = references();
        ok(api.clRetainEvent(event));
        let _fault = fail_call(1);
        assert_eq!(api.clReleaseEvent(event), CL_OUT_OF_HOST_MEMORY);
        assert_eq!((references(), counters().live.events), (before, 1));
    });
}

#[test]
fn a_command_fails_once_it_ends() {
    unsafe extern "C" fn report(_: cl_event, status: cl_int, sender: *mut c_void) {
        // SAFETY: the test passes a box, and the callback runs once.
        unsafe { Box::from_raw(sender.cast::<mpsc::Sender<cl_int>>()) }
            .send(status)
            .unwrap();
    }
    // SAFETY: the events are never released.
    isolated(Setup::new().test_driver(), || unsafe {
        let (api, rig) = (api(), Rig::new());
        let (gate, fault) = (rig.0.user_event(), fail_command(2));
        let events = [rig.marker(&[gate]), rig.marker(&[]), rig.marker(&[])];
        assert_eq!(fault.fired(), Some("clEnqueueMarkerWithWaitList"));
        assert!(status_of(events[1]) > CL_COMPLETE);
        let (sender, receiver) = mpsc::channel::<cl_int>();
        let sender = Box::into_raw(Box::new(sender)).cast();
        ok(api.clSetEventCallback(events[1], CL_COMPLETE, Some(report), sender));

        ok(api.clSetUserEventStatus(gate, CL_COMPLETE));
        assert_eq!(
            events.map(|event| api.clWaitForEvents(1, &event)),
            [0, -14, 0]
        );
        assert_eq!(
            events.map(|event| status_of(event)),
            [0, CL_OUT_OF_RESOURCES, 0]
        );
        assert_eq!(
            receiver.recv_timeout(Duration::from_secs(60)),
            Ok(CL_OUT_OF_RESOURCES)
        );
        assert_eq!(counters().live.events, 4);
    });
}
