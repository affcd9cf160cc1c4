//! The test driver's counters and its allocation budget.

use std::ptr::{null, null_mut};

use dpctl_test_utils::cl::*;
use dpctl_test_utils::test_driver::{self, References, calls, counters};
use dpctl_test_utils::{CProgram, Driver, Setup, isolated};

use crate::rig::{Rig, SOURCE, ok};

#[test]
fn references_are_counted_by_kind() {
    // SAFETY: each handle is released as often as it was created or retained.
    isolated(Setup::new().test_driver(), || unsafe {
        let (api, rig) = (api(), Rig::new());
        let program = rig.0.program(SOURCE);
        let mut kernels = [null_mut(); 2];
        ok(api.clCreateKernelsInProgram(program, 2, kernels.as_mut_ptr(), null_mut()));
        let buffer = create(|e| api.clCreateBuffer(rig.0.context(), 0, 8, null_mut(), e));
        let event = rig.marker(&[]);
        ok(api.clRetainEvent(event));
        let live = References {
            contexts: 1,
            queues: 1,
            buffers: 1,
            programs: 1,
            kernels: 2,
            events: 2,
            ..References::default()
        };
        assert_eq!(counters().live, live);

        rig.0.finish();
        for kernel in kernels {
            ok(api.clReleaseKernel(kernel));
            ok(api.clReleaseEvent(event));
        }
        ok(api.clReleaseMemObject(buffer));
        ok(api.clReleaseProgram(program));
        let before = counters().calls;
        drop(rig);
        assert_eq!(
            (counters().live, counters().calls - before),
            (References::default(), 2)
        );
        assert_eq!((calls("clReleaseKernel"), calls("clSVMAlloc")), (2, 0));
    });
}

#[test]
fn the_budget_limits_live_bytes() {
    isolated(Setup::new().test_driver(), || {
        let rig = Rig::new();
        test_driver::set_budget(Some(100));
        let first = rig.alloc::<u8>(60);
        assert!(rig.alloc::<u8>(41).is_null());
        assert!(!rig.alloc::<u8>(40).is_null());
        assert_eq!(
            (counters().allocations, counters().allocated_bytes),
            (2, 100)
        );
        // SAFETY: nothing uses the allocation.
        unsafe { rig.free(first) };
        assert!(!rig.alloc::<u8>(41).is_null());
        test_driver::set_budget(None);
        assert!(!rig.alloc::<u8>(1000).is_null());
    });
}

#[test]
fn intel_usm_is_counted_and_failed() {
    for driver in [Driver::Intel, Driver::Pocl7] {
        // SAFETY: the fill lies in the allocation, which is freed once.
        isolated(Setup::new().driver(driver).test_driver(), || unsafe {
            let (api, rig) = (api(), Rig::new());
            let x = create(|e| api.clHostMemAllocINTEL(rig.0.context(), null(), 64, 0, e));
            let mut event = null_mut();
            ok(api.clEnqueueMemFillINTEL(
                rig.0.queue(),
                x,
                [9u8].as_ptr().cast(),
                1,
                64,
                0,
                null(),
                &mut event,
            ));
            ok(api.clWaitForEvents(1, &event));
            assert_eq!(
                (
                    *x.cast::<u8>(),
                    counters().allocated_bytes,
                    counters().live.events
                ),
                (9, 64, 1)
            );

            let _fault = test_driver::fail_call_of("clMemFreeINTEL", 1);
            assert_eq!(
                api.clMemFreeINTEL(rig.0.context(), x),
                CL_OUT_OF_HOST_MEMORY
            );
            assert_eq!(counters().allocations, 0);
        });
    }
}

#[test]
fn c_reaches_the_controls_through_dlsym() {
    let source = r#"
        #include <dlfcn.h>
        #include <stdint.h>
        #include <stdio.h>
        #include <stdlib.h>

        int main(void) {
            void *driver = dlopen(getenv("DPCTL_OPENCL_LIBRARY"), RTLD_NOW);
            int (*list)(unsigned, void *, unsigned *) = dlsym(driver, "clGetPlatformIDs");
            int64_t (*counter)(const char *) = dlsym(driver, "dpctl_test_driver_counter");
            const char *(*fired)(void) = dlsym(driver, "dpctl_test_driver_fired");
            unsigned count;
            for (int call = 0; call < 3; ++call) printf("%d ", list(0, NULL, &count));
            printf("%s %d", fired(), (int)counter("calls"));
        }"#;
    let program = CProgram::c(source).arg("-ldl").compile();
    let run = |words| program.run(&Setup::new().test_driver().env("DPCTL_TEST_DRIVER", words));
    assert_eq!(
        run("fail-call=clGetPlatformIDs:2").assert_success().stdout,
        "0 -6 0 clGetPlatformIDs 3"
    );
    let misspelt = run("discreet");
    assert!(
        !misspelt.status.success() && misspelt.stderr.contains("`discreet`"),
        "{misspelt}"
    );
}
