//! Building bundles from OpenCL C and SPIR-V, and asking about their kernels.

use dpctl_core::{
    Arg, Context, Device, ErrorKind, Kernel, KernelBundle, ParameterKind, Result, ScalarType,
    Specialization, UsmKind,
};
use dpctl_test_utils::cl::{self, *};
use dpctl_test_utils::{Setup, isolated, test_driver};

use crate::rig::{Rig, assert_refused, default_device, launch};

pub(crate) const PARAMETERS: &str = include_str!("../spirv/parameters.cl");
pub(crate) const PARAMETERS_SPIRV: &[u8] = include_bytes!("../spirv/parameters.spv");
pub(crate) const CONSTANTS_SPIRV: &[u8] = include_bytes!("../spirv/constants.spv");

/// A context of its own, so that nothing is in its cache.
pub(crate) fn new_context() -> Context {
    Context::new(&[default_device()], None).unwrap()
}

pub(crate) fn build(
    context: &Context,
    source: impl AsRef<[u8]>,
    options: &str,
) -> Result<KernelBundle> {
    KernelBundle::from_source(context, &context.devices()[0], source, options)
}

pub(crate) fn build_spirv(
    context: &Context,
    module: &[u8],
    constants: &[Specialization<'_>],
) -> Result<KernelBundle> {
    KernelBundle::from_spirv(context, &context.devices()[0], module, "", constants)
}

pub(crate) fn kinds(kernel: &Kernel) -> Vec<ParameterKind> {
    kernel
        .parameters()
        .iter()
        .map(|parameter| parameter.kind())
        .collect()
}

/// The kinds of the parameters of the kernel `kinds`, built from source.
pub(crate) const KINDS: [ParameterKind; 8] = [
    ParameterKind::Pointer,
    ParameterKind::Pointer,
    ParameterKind::Local,
    ParameterKind::Scalar(ScalarType::F32),
    ParameterKind::Scalar(ScalarType::I64),
    ParameterKind::Value { size: Some(16) },
    ParameterKind::Value { size: Some(24) },
    ParameterKind::Value { size: Some(5) },
];

#[test]
fn a_bundle_knows_its_kernels_and_their_parameters() {
    let bundle = build(&new_context(), PARAMETERS, "").unwrap();
    let mut names: Vec<_> = bundle.kernel_names().collect();
    names.sort_unstable();
    assert_eq!(names, ["fixed_group", "kinds"]);
    assert!(bundle.has_kernel("kinds") && !bundle.has_kernel("kind"));

    let kernel = bundle.kernel("kinds").unwrap();
    assert_eq!(kinds(&kernel), KINDS);
    assert_eq!(kernel.parameters()[2].to_string(), "local float* scratch");
    assert_ne!(kernel, bundle.kernel("kinds").unwrap());
    assert_eq!(kernel.info().required_work_group_size, None);
    let fixed = bundle.kernel("fixed_group").unwrap();
    assert_eq!(fixed.info().required_work_group_size, Some([4, 2, 1]));
}

#[test]
fn kernel_queries_are_the_drivers_answers() {
    let context = new_context();
    let kernel = build(&context, PARAMETERS, "")
        .unwrap()
        .kernel("kinds")
        .unwrap();
    let (device, info) = (&context.devices()[0], kernel.info());
    let (api, id, native) = (
        cl::api(),
        device.native(false).unwrap(),
        kernel.native(false).unwrap(),
    );
    // SAFETY: both handles are live, and each of these answers takes 8 bytes.
    let ask = |query| unsafe { info!(value, api.clGetKernelWorkGroupInfo(native, id, query)) };
    assert_eq!(Ok(info.work_group_size), ask(CL_KERNEL_WORK_GROUP_SIZE));
    assert_eq!(
        Ok(info.preferred_work_group_size_multiple),
        ask(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)
    );
    assert_eq!(
        Ok(info.private_mem_size as usize),
        ask(CL_KERNEL_PRIVATE_MEM_SIZE)
    );
    assert_eq!(
        (info.compile_num_sub_groups, info.compile_sub_group_size),
        (0, 0)
    );
    if device.info().sub_groups {
        assert!(
            info.max_num_sub_groups > 1 && info.max_sub_group_size > 1,
            "{info:?}"
        );
        assert!(!device.info().sub_group_sizes.contains(&0));
    } else {
        assert_eq!((info.max_num_sub_groups, info.max_sub_group_size), (1, 1));
    }
}

#[test]
fn a_failed_build_gives_the_log_with_the_users_line_numbers() {
    let source = "\u{feff}kernel void k(global int *out) {\r\n\r\n    *out = no_such_name;\r\n}";
    let error = build(&new_context(), source, "").unwrap_err();
    let log = error.build_log().unwrap();
    assert!(log.contains(":3:") && log.contains("no_such_name"), "{log}");
    assert_refused::<()>(Err(error.clone()), ErrorKind::Build, &[log]);
}

#[test]
fn source_builds_however_it_was_saved() {
    let windows = format!("\u{feff}{}", PARAMETERS.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [b"// caf\xe9\n", PARAMETERS.as_bytes()].concat();
    let context = new_context();
    for saved in [windows.as_bytes(), &utf16, &latin1] {
        let kernel = build(&context, saved, "").unwrap().kernel("kinds").unwrap();
        assert_eq!(kinds(&kernel), KINDS);
    }
}

#[test]
fn a_misspelt_name_gets_the_list_of_kernels() {
    let context = new_context();
    let bundle = build(&context, PARAMETERS, "").unwrap();
    for name in ["kind", "", "kinds\0"] {
        assert_refused(
            bundle.kernel(name),
            ErrorKind::KernelNotFound,
            &["`kinds`", "`fixed_group`"],
        );
    }
    let empty = build(&context, "", "").unwrap();
    assert_refused(
        empty.kernel("k"),
        ErrorKind::KernelNotFound,
        &["no kernels"],
    );
}

#[test]
fn bad_options_and_oversized_input_are_refused() {
    let context = new_context();
    assert_refused(
        build(&context, PARAMETERS, "-no-such-option"),
        ErrorKind::Build,
        &["no-such-option"],
    );
    assert_refused(
        build(&context, PARAMETERS, "-DA\0"),
        ErrorKind::InvalidArgument,
        &["NUL"],
    );
    let huge = vec![0; KernelBundle::MAX_SPIRV_BYTES + 1];
    assert_refused(
        build(&context, &huge, ""),
        ErrorKind::InvalidArgument,
        &["67108864 bytes of source"],
    );
    assert_refused(
        build_spirv(&context, &huge, &[]),
        ErrorKind::InvalidArgument,
        &["268435456 bytes"],
    );
}

#[test]
fn a_device_outside_the_context_is_refused() {
    isolated(Setup::new().pocl_devices(2), || {
        let devices = Device::all().unwrap();
        let context = Context::new(&devices[..1], None).unwrap();
        let result = KernelBundle::from_source(&context, &devices[1], PARAMETERS, "");
        assert_refused(
            result,
            ErrorKind::ContextMismatch,
            &["not a device of the context"],
        );
    });
}

#[test]
fn damaged_spirv_and_wrong_constants_never_reach_the_driver() {
    isolated(Setup::new().test_driver(), || {
        let context = new_context();
        let calls = test_driver::counters().calls;
        for length in (0..CONSTANTS_SPIRV.len()).step_by(4) {
            assert_refused(
                build_spirv(&context, &CONSTANTS_SPIRV[..length], &[]),
                ErrorKind::Build,
                &["SPIR-V"],
            );
        }
        assert_refused(
            build_spirv(&context, PARAMETERS.as_bytes(), &[]),
            ErrorKind::Build,
            &["not a SPIR-V"],
        );
        let with =
            |id, value| build_spirv(&context, CONSTANTS_SPIRV, &[Specialization { id, value }]);
        assert_refused(
            with(6, &[0; 4]),
            ErrorKind::InvalidArgument,
            &["constant 6", "[7, 8, 9]"],
        );
        assert_refused(
            with(7, &[0; 8]),
            ErrorKind::InvalidArgument,
            &["takes 4 bytes", "given 8"],
        );
        assert_eq!(test_driver::counters().calls, calls);
    });
}

#[test]
fn spirv_that_the_device_cannot_run_is_refused() {
    let context = new_context();
    let mut future = CONSTANTS_SPIRV.to_vec();
    future[5] = 99;
    assert_refused(
        build_spirv(&context, &future, &[]),
        ErrorKind::Unsupported,
        &["SPIR-V 1.99"],
    );
}

#[test]
fn a_driver_fault_never_leaves_a_kernel_unchecked() {
    isolated(Setup::new().test_driver().env("DPCTL_CACHE", "off"), || {
        let context = new_context();
        for nth in [1, 2, 3, 4, 5, 6, 20] {
            let fault = test_driver::fail_call_of("clGetKernelArgInfo", nth);
            assert_refused(
                build(&context, PARAMETERS, ""),
                ErrorKind::Driver,
                &["clGetKernelArgInfo"],
            );
            assert!(fault.disarm().is_some());
        }
        let live = test_driver::counters().live;
        assert_eq!((live.programs, live.kernels), (0, 0));
        assert_eq!(
            kinds(
                &build(&context, PARAMETERS, "")
                    .unwrap()
                    .kernel("kinds")
                    .unwrap()
            ),
            KINDS
        );
    });
}

#[test]
fn our_own_handles_come_back_as_the_same_objects() {
    let context = new_context();
    let bundle = build(&context, PARAMETERS, "").unwrap();
    let kernel = bundle.kernel("kinds").unwrap();
    // SAFETY: the handles are live or null.
    unsafe {
        let again = Kernel::from_native(kernel.native(false).unwrap()).unwrap();
        assert_eq!((&again, again.context()), (&kernel, &context));
        let again = KernelBundle::from_native(bundle.native(false).unwrap()).unwrap();
        assert_eq!(kinds(&again.kernel("kinds").unwrap()), KINDS);
        assert_eq!(again, bundle);
        assert_refused(
            Kernel::from_native(std::ptr::null_mut()),
            ErrorKind::InvalidArgument,
            &["null"],
        );
        assert_refused(
            KernelBundle::from_native(std::ptr::null_mut()),
            ErrorKind::InvalidArgument,
            &["null"],
        );
    }
}

#[test]
fn foreign_kernels_and_programs_are_adopted_and_released() {
    isolated(Setup::new().test_driver(), || {
        let (api, foreign) = (cl::api(), Foreign::new());
        let native = foreign.kernel(PARAMETERS, "kinds");
        // SAFETY: the handles are live, and each reference is released once.
        unsafe {
            assert_eq!(
                api.clSetKernelArg(native, 2, 4096, std::ptr::null()),
                CL_SUCCESS
            );
            let kernel = Kernel::from_native(native).unwrap();
            assert_eq!(Kernel::from_native(native).unwrap(), kernel);
            assert_eq!(api.clReleaseKernel(native), CL_SUCCESS);
            // Only a build of ours learns the sizes of structs.
            assert_eq!(kinds(&kernel)[..6], KINDS[..6]);
            assert!(
                kernel.info().local_mem_size < 4096,
                "an old argument was counted"
            );
            assert_eq!(kernel.context().native(false).unwrap(), foreign.context());

            let (context, mut source) = (foreign.context(), c"".as_ptr());
            let unbuilt = create(|e| {
                api.clCreateProgramWithSource(context, 1, &raw mut source, std::ptr::null(), e)
            });
            assert_refused(
                KernelBundle::from_native(unbuilt),
                ErrorKind::InvalidArgument,
                &["not been built"],
            );
            assert_eq!(api.clReleaseProgram(unbuilt), CL_SUCCESS);
        }
        drop(foreign);
        assert_eq!(test_driver::counters().live, Default::default());
    });
}

#[test]
fn an_option_without_its_value_is_refused() {
    for options in ["-I ", "-DA=1 -D", "-U\n"] {
        let built = build(&new_context(), PARAMETERS, options);
        assert_refused(built, ErrorKind::Build, &["needs a value"]);
    }
}

#[test]
fn a_kernel_may_have_no_parameters() {
    // The later builds may come from the disk.
    for _ in 0..3 {
        let rig = Rig::new();
        let source = "kernel void idle(void) {} kernel void set(global uint *x) { *x = 7; }";
        let bundle = build(&rig.context, source, "").unwrap();
        let x = rig.words(UsmKind::Device, 1, 0);
        for (name, args) in [("idle", &[][..]), ("set", &[Arg::Pointer(x.as_ptr())])] {
            launch(&rig.queue, &bundle.kernel(name).unwrap(), 1, args, &[]).unwrap();
        }
        rig.queue.wait().unwrap();
        assert_eq!(rig.download(&x), [7]);
    }
}
