//! Buffers, images, pipes and samplers of other code as arguments.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use dpctl_core::ErrorKind::{ContextMismatch, KernelArgument, Unsupported};
use dpctl_core::{Arg, Context, PlatformVendor, UsmKind};
use dpctl_test_utils::cl::{self, *};
use dpctl_test_utils::{Driver, Setup, isolated, skip};

use crate::bundle::{build, new_context};
use crate::rig::{Rig, assert_refused, launch};

const SOURCE: &str = "typedef image2d_t picture;
    kernel void k(global uint *out, global uint *buffer, image2d_t image, sampler_t sampler,
                  picture other_image) {
        *out = read_imageui(image, sampler, (int2)(0, 0)).x;
    }";

/// One object of each kind. The images hold 7.
struct Objects {
    buffer: cl_mem,
    line: cl_mem,
    image: cl_mem,
    sampler: cl_sampler,
}

impl Objects {
    fn new(context: &Context) -> Self {
        let (api, context) = (cl::api(), context.native(false).unwrap());
        let mut pixel = [7u32; 4];
        let pixel = pixel.as_mut_ptr().cast::<c_void>();
        let format = cl_image_format {
            image_channel_order: CL_RGBA,
            image_channel_data_type: CL_UNSIGNED_INT32,
        };
        let flags = CL_MEM_COPY_HOST_PTR;
        // SAFETY: the context is live, `pixel` fills each object, and a description may be zeros.
        unsafe {
            let image = |image_type| {
                let shape = cl_image_desc {
                    image_type,
                    image_width: 1,
                    image_height: 1,
                    ..std::mem::zeroed()
                };
                create(|e| api.clCreateImage(context, flags, &format, &shape, pixel, e))
            };
            Self {
                buffer: create(|e| api.clCreateBuffer(context, flags, 16, pixel, e)),
                line: image(CL_MEM_OBJECT_IMAGE1D),
                image: image(CL_MEM_OBJECT_IMAGE2D),
                sampler: create(|e| {
                    api.clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, e)
                }),
            }
        }
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        // SAFETY: each reference is ours, and is released once.
        unsafe {
            for memory in [self.buffer, self.line, self.image] {
                cl::api().clReleaseMemObject(memory);
            }
            cl::api().clReleaseSampler(self.sampler);
        }
    }
}

#[test]
fn a_handle_must_be_of_its_parameters_kind_and_context() {
    let rig = Rig::new();
    if rig.queue.device().info().max_read_image_args == 0 {
        skip!("the device has no images");
    }
    let kernel = build(&rig.context, SOURCE, "")
        .unwrap()
        .kernel("k")
        .unwrap();
    let (ours, theirs) = (Objects::new(&rig.context), Objects::new(&new_context()));
    let out = rig.words(UsmKind::Device, 4, 0);
    let event = rig.queue.marker(&[]).unwrap();
    let run = |index: usize, handle: *mut c_void| {
        let mut handles = [
            null_mut(),
            ours.buffer,
            ours.image,
            ours.sampler,
            ours.image,
        ];
        handles[index] = handle;
        let sampler = handles[3].expose_provenance().to_ne_bytes();
        let mut args = handles.map(Arg::Buffer);
        args[0] = Arg::Pointer(out.as_ptr());
        args[3] = Arg::Raw(&sampler);
        launch(&rig.queue, &kernel, 1, &args, &[])?.wait()
    };
    for (index, handle, words) in [
        (1, ours.image, "takes a buffer, but was given a 2-D image"),
        (1, ours.sampler, "another kind"),
        (1, event.native(false).unwrap(), "another kind"),
        (2, ours.buffer, "takes a 2-D image, but was given a buffer"),
        (2, ours.line, "takes a 2-D image, but was given a 1-D image"),
        (2, null_mut(), "given null"),
        (3, ours.buffer, "takes a sampler, but was given a buffer"),
        (3, null_mut(), "given null"),
        (4, ours.buffer, "takes an image, but was given a buffer"),
        (3, ours.image, "takes a sampler, but was given a 2-D image"),
    ] {
        let parameter = format!("parameter {index}");
        assert_refused(run(index, handle), KernelArgument, &[&parameter, words]);
    }
    for (index, handle, words) in [
        (1, theirs.buffer, "a buffer that belongs to another context"),
        (
            3,
            theirs.sampler,
            "a sampler that belongs to another context",
        ),
        (1, [0usize; 8].as_mut_ptr().cast(), "not an OpenCL object"),
        (
            3,
            std::ptr::without_provenance_mut(0x12),
            "not an OpenCL object",
        ),
    ] {
        assert_refused(run(index, handle), ContextMismatch, &[words]);
    }
    run(1, null_mut()).unwrap();
    assert_eq!(rig.download(&out)[0], 7);
}

#[test]
fn a_sampler_behind_a_typedef_is_checked_or_else_refused() {
    let rig = Rig::new();
    let device = rig.queue.device();
    if device.info().max_read_image_args == 0 {
        skip!("the device has no images");
    }
    let source = "typedef sampler_t reader; kernel void k(reader sampler) {}";
    let kernel = build(&rig.context, source, "")
        .unwrap()
        .kernel("k")
        .unwrap();
    let objects = Objects::new(&rig.context);
    let run = |handle: *mut c_void| {
        let bytes = handle.expose_provenance().to_ne_bytes();
        launch(&rig.queue, &kernel, 1, &[Arg::Raw(&bytes)], &[])?.wait()
    };
    if device.platform().known_vendor() == PlatformVendor::Pocl {
        assert_refused(run(objects.sampler), Unsupported, &["`sampler_t`"]);
    } else {
        assert_refused(run(objects.buffer), KernelArgument, &["takes a sampler"]);
        run(objects.sampler).unwrap();
    }
}

#[test]
fn pipes_and_buffers_are_told_apart() {
    isolated(Setup::new().driver(Driver::Intel), || {
        let rig = Rig::new();
        let source = "kernel void k(read_only pipe int packets, global int *buffer) {}";
        let bundle = build(&rig.context, source, "-cl-std=CL2.0").unwrap();
        let (kernel, objects) = (bundle.kernel("k").unwrap(), Objects::new(&rig.context));
        let context = rig.context.native(false).unwrap();
        // SAFETY: the context is live, and the properties may be null.
        let pipe = create(|e| unsafe { cl::api().clCreatePipe(context, 0, 4, 4, null(), e) });
        let run = |args: [_; 2]| launch(&rig.queue, &kernel, 1, &args.map(Arg::Buffer), &[]);
        let words = [
            "`pipe int packets`",
            "takes a pipe, but was given a 2-D image",
        ];
        assert_refused(run([objects.image, objects.buffer]), KernelArgument, &words);
        assert_refused(run([pipe, pipe]), KernelArgument, &["given a pipe"]);
        run([pipe, objects.buffer]).unwrap().wait().unwrap();
        // SAFETY: the reference is ours.
        unsafe { cl::api().clReleaseMemObject(pipe) };
    });
}
