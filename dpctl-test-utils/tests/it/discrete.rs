//! Discrete mode, through raw OpenCL.

use std::ptr::{null, null_mut};
use std::sync::mpsc;
use std::time::Duration;

use dpctl_test_utils::cl::*;
use dpctl_test_utils::{Driver, Mode, Setup, isolated, isolated_output, test_driver};

use crate::rig::{BOTH, Rig, SOURCE, ok, status_of};

fn discrete(body: impl FnOnce(Rig)) {
    isolated(Setup::new().mode(Mode::Discrete), || body(Rig::new()));
}

/// A hundred rounds of host +10 and kernel +1. Returns what the host and the device then hold.
fn rounds(rig: &Rig, mapping: bool) -> (i32, i32) {
    let (x, kernel) = (rig.alloc::<i32>(1), rig.0.kernel(SOURCE, "increment"));
    // SAFETY: every access is to the one element, and the queue is idle when the host makes one.
    unsafe {
        ok(api().clSetKernelArgSVMPointer(kernel, 0, x.cast()));
        ok(rig.map(BOTH, x, 1));
        *x = 0;
        ok(rig.unmap(x));
        rig.0.finish();
        for _ in 0..100 {
            if mapping {
                ok(rig.map(BOTH, x, 1));
            }
            *x += 10;
            if mapping {
                ok(rig.unmap(x));
            }
            rig.run(kernel, 1);
        }
        (*x, rig.download::<_, 1>(x)[0])
    }
}

#[test]
fn skipping_the_map_reads_stale_data() {
    discrete(|rig| {
        assert_eq!(rounds(&rig, false), (1000, 100));
        assert_eq!(rounds(&rig, true), (1099, 1100));
    });
    // The same mistake goes unnoticed on a CPU driver.
    isolated(Setup::new().driver(Driver::Pocl), || {
        assert_eq!(rounds(&Rig::new(), false), (1100, 1100))
    });
}

#[test]
fn the_device_is_a_gpu_with_coarse_svm_only() {
    discrete(|rig| {
        let (api, device) = (api(), rig.0.device());
        // SAFETY: the handles are alive.
        unsafe {
            let bits = |name| info!(value::<u64>, api.clGetDeviceInfo(device, name));
            assert_eq!(bits(CL_DEVICE_TYPE), Ok(CL_DEVICE_TYPE_GPU));
            assert_eq!(
                bits(CL_DEVICE_SVM_CAPABILITIES),
                Ok(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)
            );
            for name in [CL_DEVICE_EXTENSIONS, CL_DEVICE_EXTENSIONS_WITH_VERSION] {
                let bytes = info!(list, api.clGetDeviceInfo(device, name)).unwrap();
                let text = String::from_utf8_lossy(&bytes);
                assert!(text.contains("cl_khr_") && !text.contains("unified_shared_memory"));
            }
            let name = c"clSharedMemAllocINTEL".as_ptr();
            assert!(
                api.clGetExtensionFunctionAddressForPlatform(platforms()[0], name)
                    .is_null()
            );
            assert!(
                api.clSVMAlloc(rig.0.context(), CL_MEM_SVM_FINE_GRAIN_BUFFER, 64, 0)
                    .is_null()
            );
        }
    });
}

#[test]
fn flags_and_ranges_decide_what_moves() {
    discrete(|rig| {
        let x = rig.alloc::<i32>(4);
        let moved = || {
            let counters = test_driver::counters();
            (counters.bytes_to_host, counters.bytes_to_device)
        };
        // SAFETY: every accepted range lies in the four elements.
        unsafe {
            let host = || x.cast::<[i32; 4]>().read();
            ok(rig.map(BOTH, x, 4));
            x.cast::<[i32; 4]>().write([0; 4]);
            assert_eq!(test_driver::counters().mappings, 1);
            ok(rig.unmap(x));
            assert_eq!(test_driver::counters().mappings, 0);
            ok(rig.fill(x, 7, 4));
            assert_eq!(
                (rig.download(x), host(), moved()),
                ([7; 4], [0; 4], (16, 16))
            );

            ok(rig.map(CL_MAP_READ, x, 1));
            ok(rig.map(CL_MAP_WRITE_INVALIDATE_REGION, x.add(1), 1));
            ok(rig.map(CL_MAP_WRITE, x.add(2), 1));
            assert_eq!((host(), moved()), ([7, 0, 7, 0], (24, 16)));
            x.cast::<[i32; 4]>().write([1, 2, 3, 4]);
            ok(rig.unmap(x));
            ok(rig.unmap(x.add(1)));
            assert_eq!((rig.download(x), moved()), ([7, 2, 7, 7], (24, 20)));

            assert_eq!(rig.unmap(x), CL_INVALID_VALUE);
            assert_eq!(rig.map(BOTH, x.add(3), 2), CL_INVALID_VALUE);
            assert_eq!(rig.copy(x, [0; 5].as_ptr(), 5), CL_INVALID_VALUE);
            assert_eq!(rig.copy(x, [0].as_ptr(), 0), CL_INVALID_VALUE);
            // The third element is still mapped.
            rig.free(x);
        }
        assert_eq!(test_driver::counters().allocations, 0);
    });
}

#[test]
fn transfers_wait_for_their_turn_without_blocking() {
    for properties in [0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE] {
        // SAFETY: the host touches the element only while no transfer can run.
        isolated(Setup::new().mode(Mode::Discrete), || unsafe {
            let (api, rig) = (api(), Rig(Foreign::on(default_device(), properties)));
            let (queue, gate) = (rig.0.queue(), rig.0.user_event());
            let (x, kernel) = (rig.alloc::<i32>(1), rig.0.kernel(SOURCE, "increment"));
            ok(api.clSetKernelArgSVMPointer(kernel, 0, x.cast()));
            ok(rig.map(BOTH, x, 1));
            *x = 1;

            let (mut unmapped, mut mapped) = (null_mut(), null_mut());
            ok(api.clEnqueueSVMUnmap(queue, x.cast(), 1, &gate, &mut unmapped));
            let in_order = properties == 0;
            let launched = [rig
                .0
                .launch(kernel, 1, &[unmapped][..usize::from(!in_order)])];
            let (count, waits) = wait_list(if in_order { &[] } else { &launched });
            ok(api.clEnqueueSVMMap(
                queue,
                CL_FALSE,
                BOTH,
                x.cast(),
                4,
                count,
                waits,
                &mut mapped,
            ));
            ok(api.clFlush(queue));
            assert!(status_of(mapped) > CL_COMPLETE);

            *x = 41;
            ok(api.clSetUserEventStatus(gate, CL_COMPLETE));
            ok(api.clWaitForEvents(1, &mapped));
            assert_eq!(*x, 42);
        });
    }
}

#[test]
fn pointers_work_in_structs_and_in_memory() {
    #[repr(C)]
    struct Request {
        step: i64,
        target: *mut i32,
    }
    discrete(|rig| {
        let (block, table) = (rig.alloc::<i32>(2048), rig.alloc::<usize>(3));
        let kernel = rig.0.kernel(SOURCE, "chase");
        // SAFETY: `x` leaves room for two elements in the block, and the table has three.
        unsafe {
            let x = block.add(block.align_offset(4096));
            let request = Request { step: 1, target: x };
            ok(api().clSetKernelArg(kernel, 0, size_of::<Request>(), (&raw const request).cast()));
            ok(api().clSetKernelArgSVMPointer(kernel, 1, table.cast()));
            ok(api().clSetKernelExecInfo(
                kernel,
                CL_KERNEL_EXEC_INFO_SVM_PTRS,
                8,
                (&raw const block).cast(),
            ));
            ok(rig.fill(x, 0, 2));

            let second = x.add(1) as usize;
            let ways: [&dyn Fn() -> cl_int; 3] = [
                &|| rig.copy(table, &second, 1),
                &|| rig.fill(table, second, 1),
                &|| {
                    ok(rig.map(BOTH, table, 1));
                    *table = second;
                    rig.unmap(table)
                },
            ];
            for (store, round) in ways.into_iter().zip(1..) {
                ok(rig.fill(table, 0, 3));
                ok(store());
                rig.run(kernel, 1);
                assert_eq!(rig.download(x), [round, 100 * round]);
                assert_eq!(rig.download(table), [second, second, 0]);
            }
            ok(rig.map(CL_MAP_READ, table, 3));
            assert_eq!(table.cast::<[usize; 3]>().read(), [second, second, 0]);
        }
    });
}

#[test]
fn unaligned_copies_move_exactly_their_bytes() {
    discrete(|rig| {
        let (x, y) = (rig.alloc::<u8>(32), rig.alloc::<u8>(32));
        let source: [u8; 32] = std::array::from_fn(|index| index as u8 + 1);
        for (offset, length) in [(0, 32), (1, 3), (3, 5), (5, 20), (8, 9), (31, 1)] {
            let mut expected = [0; 32];
            expected[offset..][..length].copy_from_slice(&source[..length]);
            // SAFETY: every range lies in the 32 bytes.
            unsafe {
                ok(rig.fill(x, 0, 32));
                ok(rig.copy(x.add(offset), source.as_ptr(), length));
                ok(rig.copy(y, x, 32));
                assert_eq!(rig.download(y), expected);
            }
        }
    });
}

#[test]
fn a_buffer_over_svm_aliases_the_device_copy() {
    unsafe extern "C" fn destroyed(_: cl_mem, sender: *mut c_void) {
        // SAFETY: the test passes a box, and the callback runs once.
        unsafe { Box::from_raw(sender.cast::<mpsc::Sender<()>>()) }
            .send(())
            .unwrap();
    }
    discrete(|rig| {
        let (api, x, kernel) = (
            api(),
            rig.alloc::<i32>(2048),
            rig.0.kernel(SOURCE, "increment"),
        );
        let region = cl_buffer_region {
            origin: 4096,
            size: 4,
        };
        let (sender, receiver) = mpsc::channel::<()>();
        // SAFETY: the buffers lie in the allocation, which is never freed.
        unsafe {
            let whole = create(|e| {
                api.clCreateBuffer(rig.0.context(), CL_MEM_USE_HOST_PTR, 8192, x.cast(), e)
            });
            let part = create(|e| {
                api.clCreateSubBuffer(
                    whole,
                    0,
                    CL_BUFFER_CREATE_TYPE_REGION,
                    (&raw const region).cast(),
                    e,
                )
            });
            assert_eq!(
                info!(value, api.clGetMemObjectInfo(whole, CL_MEM_HOST_PTR)),
                Ok(x as usize)
            );
            for buffer in [whole, part] {
                assert_eq!(
                    info!(
                        value,
                        api.clGetMemObjectInfo(buffer, CL_MEM_USES_SVM_POINTER)
                    ),
                    Ok(CL_TRUE)
                );
            }
            ok(api.clSetMemObjectDestructorCallback(
                whole,
                Some(destroyed),
                Box::into_raw(Box::new(sender)).cast(),
            ));

            ok(rig.fill(x, 5, 2048));
            ok(api.clSetKernelArg(kernel, 0, size_of::<cl_mem>(), (&raw const part).cast()));
            rig.run(kernel, 1);
            assert_ne!(*x.add(1024), 6);
            assert_eq!(rig.download(x.add(1023)), [5, 6, 5]);

            ok(api.clReleaseKernel(kernel));
            ok(api.clReleaseMemObject(part));
            ok(api.clReleaseMemObject(whole));
        }
        receiver.recv_timeout(Duration::from_secs(60)).unwrap();
    });
}

#[test]
fn migration_and_enqueued_frees_take_the_callers_pointers() {
    unsafe extern "C" fn free(
        _: cl_command_queue,
        _: u32,
        list: *mut *mut c_void,
        context: *mut c_void,
    ) {
        // SAFETY: the test passes one allocation and its context.
        unsafe { api().clSVMFree(context, *list) };
    }
    discrete(|rig| {
        let (api, queue) = (api(), rig.0.queue());
        for callback in [None, Some(free as _)] {
            let x = rig.alloc::<u8>(64);
            let list = (&raw const x).cast();
            // SAFETY: the list has one allocation. The map only looks its address up.
            unsafe {
                ok(api.clEnqueueSVMMigrateMem(queue, 1, list, null(), 0, 0, null(), null_mut()));
                ok(api.clEnqueueSVMFree(
                    queue,
                    1,
                    list,
                    callback,
                    rig.0.context(),
                    0,
                    null(),
                    null_mut(),
                ));
                rig.0.finish();
                assert_eq!(rig.map(BOTH, x, 1), CL_INVALID_VALUE);
            }
        }
        let counters = test_driver::counters();
        assert_eq!((counters.migrations, counters.allocations), (2, 0));
    });
}

#[test]
fn freeing_under_a_pending_transfer_ends_the_process() {
    // SAFETY: the test driver catches the use after free before it happens.
    let output = isolated_output(
        Setup::new().driver(Driver::Pocl).mode(Mode::Discrete),
        || unsafe {
            let (api, rig) = (api(), Rig::new());
            let (x, gate) = (rig.alloc::<c_void>(64), rig.0.user_event());
            ok(api.clEnqueueSVMMap(rig.0.queue(), CL_FALSE, BOTH, x, 64, 1, &gate, null_mut()));
            api.clSVMFree(rig.0.context(), x);
            ok(api.clSetUserEventStatus(gate, CL_COMPLETE));
            rig.0.finish();
        },
    );
    if let Some(output) = output {
        assert!(
            !output.status.success() && output.stderr.contains("was freed before"),
            "{output}"
        );
    }
}
