//! Each rule of strict mode, broken through raw OpenCL.

use std::ptr::{null, null_mut};
use std::thread;
use std::time::Duration;

use dpctl_test_utils::cl::*;
use dpctl_test_utils::{Setup, isolated, isolated_output};

use crate::rig::*;

#[test]
fn a_map_of_a_part_moves_the_whole_allocation() {
    // SAFETY: both words lie in the allocation, and are mapped while they are touched.
    isolated(Setup::new().strict(1), || unsafe {
        let rig = Rig::new();
        let words = rig.alloc::<i32>(2);
        ok(rig.fill(words, 1, 2));
        ok(rig.map(BOTH, words, 1));
        words.write_volatile(2);
        ok(rig.map(BOTH, words.add(1), 1));
        assert_eq!(words.read_volatile(), 1);
    });
}

#[test]
fn unmapped_memory_is_unreadable() {
    // SAFETY: the last read is meant to fault.
    let output = isolated_output(Setup::new().strict(1), || unsafe {
        let rig = Rig::new();
        let word = rig.alloc::<i32>(1);
        ok(rig.fill(word, 7, 1));
        ok(rig.map(BOTH, word, 1));
        println!("mapped: {}", word.read_volatile());
        ok(rig.unmap(word));
        rig.0.finish();
        println!("unmapped: {}", word.read_volatile());
    });
    if let Some(output) = output {
        let has_faulted = output.status.code().is_none() && !output.stdout.contains("unmapped");
        assert!(
            has_faulted && output.stdout.contains("mapped: 7"),
            "{output}"
        );
    }
}

#[test]
fn nothing_starts_without_a_flush() {
    // SAFETY: the handles are alive.
    isolated(Setup::new().strict(1), || unsafe {
        let rig = Rig::new();
        for _ in 0..2 {
            let marker = rig.marker(&[]);
            thread::sleep(Duration::from_millis(30));
            assert!(status_of(marker) > CL_RUNNING);
            ok(api().clFlush(rig.0.queue()));
            while status_of(marker) != CL_COMPLETE {
                thread::yield_now();
            }
        }
    });
}

#[test]
fn a_sub_buffer_starts_at_the_stated_alignment() {
    // SAFETY: the handles are alive.
    isolated(Setup::new().strict(1), || unsafe {
        let (api, rig) = (api(), Rig::new());
        let (context, device) = (rig.0.context(), rig.0.device());
        let bits = info!(
            value::<u32>,
            api.clGetDeviceInfo(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN)
        );
        let stated = bits.unwrap() as usize / 8;
        let whole = create(|status| api.clCreateBuffer(context, 0, 2 * stated, null_mut(), status));
        let statuses = [stated, stated / 2].map(|origin| {
            let (region, mut status) = (cl_buffer_region { origin, size: 4 }, 0);
            let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
            api.clCreateSubBuffer(whole, 0, kind, region, &mut status);
            status
        });
        assert_eq!(statuses, [CL_SUCCESS, CL_MISALIGNED_SUB_BUFFER_OFFSET]);
    });
}

#[test]
fn device_memory_belongs_to_its_device() {
    // SAFETY: the handles are alive, and the fills are within the allocation.
    let output = isolated_output(Setup::new().strict(2), || unsafe {
        let (api, devices) = (api(), devices());
        let both = devices.as_ptr();
        let context =
            create(|status| api.clCreateContext(null(), 2, both, None, null_mut(), status));
        let memory =
            create(|status| api.clDeviceMemAllocINTEL(context, devices[0], null(), 1, 0, status));
        for (index, &device) in devices.iter().enumerate() {
            let queue = create(|status| api.clCreateCommandQueue(context, device, 0, status));
            let pattern = c"1".as_ptr().cast();
            ok(api.clEnqueueMemFillINTEL(queue, memory, pattern, 1, 1, 0, null(), null_mut()));
            ok(api.clFinish(queue));
            println!("filled on {index}");
        }
    });
    if let Some(output) = output {
        let is_refused = output.stderr.contains("belongs to another device");
        assert!(
            is_refused && output.stdout.contains("filled on 0"),
            "{output}"
        );
    }
}
