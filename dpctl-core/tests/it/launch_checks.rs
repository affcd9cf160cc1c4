//! Launches that must be refused, and their nearest neighbours that must run.

use bytemuck::bytes_of;
use dpctl_core::ErrorKind::{ContextMismatch, KernelArgument, Range};
use dpctl_core::ScalarType::{F32, F64, I32, I64, U64};
use dpctl_core::{
    Allocation, AllocationRequest, Arg, AxisOrder, Context, Device, Extents, Kernel, KernelBundle,
    NdRange, PartitionScheme, Queue, QueueOptions, Result, Specialization, UsmKind,
};
use dpctl_test_utils::{Setup, isolated, skip};

use crate::bundle::{
    CONSTANTS_SPIRV, PARAMETERS, PARAMETERS_SPIRV, build, build_spirv, new_context,
};
use crate::rig::{assert_refused, is_rusticl};

/// A queue and one zeroed word of output.
struct Bench {
    queue: Queue,
    memory: Allocation,
}

impl Bench {
    fn new() -> Self {
        let context = new_context();
        Self::on(&context, &context.devices()[0])
    }

    fn on(context: &Context, device: &Device) -> Self {
        let queue = Queue::new(context, device, QueueOptions::default()).unwrap();
        let memory = queue
            .allocate(AllocationRequest::new(UsmKind::Shared, 8))
            .unwrap();
        // SAFETY: the memory is new, and the host's.
        unsafe { memory.as_ptr().cast::<u64>().write(0) };
        Self { queue, memory }
    }

    fn kernel(&self, name: &str) -> Kernel {
        let (context, device) = (self.queue.context(), self.queue.device());
        KernelBundle::from_source(context, device, PARAMETERS, "")
            .unwrap()
            .kernel(name)
            .unwrap()
    }

    fn out(&self) -> Arg<'static> {
        Arg::Pointer(self.memory.as_ptr())
    }

    /// Arguments for the kernel `kinds`, which then gives 23.
    fn good_args(&self) -> [Arg<'static>; 8] {
        [
            self.out(),
            Arg::Pointer(self.memory.as_ptr().wrapping_byte_add(4)),
            Arg::Local(4),
            Arg::Scalar(F32, bytes_of(&1f32)),
            Arg::Scalar(I64, bytes_of(&2i64)),
            Arg::Raw(bytes_of(&[0f32, 0.0, 3.0, 0.0])),
            Arg::Raw(bytes_of(&[0i16, 0, 0, 0, 0, 0, 0, 0, 0, 0, 8, 0])),
            Arg::Raw(&[0, 9, 0, 0, 0]),
        ]
    }

    /// Launches with sizes in SYCL's order, and returns the output.
    fn run(
        &self,
        kernel: &Kernel,
        global: &[usize],
        local: &[usize],
        args: &[Arg<'_>],
    ) -> Result<u32> {
        let extents = |sizes| Extents::new(sizes, AxisOrder::FastestLast);
        let range = NdRange {
            global: extents(global)?,
            local: extents(local).ok(),
            offset: None,
        };
        // SAFETY: these kernels touch only the first word of each pointer.
        unsafe {
            self.queue.launch(kernel, &range, args, &[])?.wait()?;
            Ok(self.memory.as_ptr().cast::<u32>().read())
        }
    }

    fn run_with(&self, kernel: &Kernel, index: usize, arg: Arg<'_>) -> Result<f32> {
        let mut args = self.good_args();
        args[index] = arg;
        self.run(kernel, &[1], &[], &args).map(f32::from_bits)
    }
}

fn check_argument_kinds(bench: &Bench, kernel: &Kernel) {
    let (four, eight) = (&[0; 4][..], &[0; 8][..]);
    for (index, arg, words) in [
        (
            3,
            Arg::Scalar(I32, four),
            ["parameter 3 (`float factor`) of kernel `kinds`", "`int`"],
        ),
        (3, Arg::Scalar(F64, eight), ["`float`", "`double`"]),
        (3, Arg::Scalar(F32, eight), ["`float`", "8 bytes"]),
        (3, Arg::Raw(eight), ["`float`", "8 bytes"]),
        (4, Arg::Scalar(I32, four), ["`long count`", "`int`"]),
        (4, Arg::Scalar(F64, eight), ["`long`", "`double`"]),
        (4, bench.out(), ["`long`", "given a pointer"]),
        (
            0,
            Arg::Scalar(U64, eight),
            ["`float* out`", "takes a pointer"],
        ),
        (0, Arg::Raw(eight), ["takes a pointer", "8 bytes"]),
        (0, Arg::Local(8), ["takes a pointer", "given local memory"]),
        (2, bench.out(), ["takes local memory", "given a pointer"]),
        (5, Arg::Raw(&[0; 12]), ["16 bytes", "12 bytes"]),
        (6, bench.out(), ["parameter 6", "given a pointer"]),
        (6, Arg::Raw(&[]), ["parameter 6", "0 bytes"]),
        (6, Arg::Raw(&[0; 15]), ["24 bytes", "15 bytes"]),
        (7, Arg::Raw(eight), ["5 bytes", "8 bytes"]),
    ] {
        assert_refused(bench.run_with(kernel, index, arg), KernelArgument, &words);
    }
    assert_eq!(
        bench
            .run_with(kernel, 4, Arg::Scalar(U64, bytes_of(&3u64)))
            .unwrap(),
        24.0
    );
    assert_eq!(
        bench
            .run_with(kernel, 3, Arg::Raw(bytes_of(&3f32)))
            .unwrap(),
        25.0
    );
}

#[test]
fn arguments_of_the_wrong_kind_or_width_are_refused() {
    if is_rusticl() {
        skip!("rusticl gets padded and packed structs wrong");
    }
    let bench = Bench::new();
    check_argument_kinds(&bench, &bench.kernel("kinds"));
}

#[test]
fn spirv_kernels_are_checked_too() {
    if is_rusticl() {
        skip!("rusticl gets padded and packed structs wrong");
    }
    let bench = Bench::new();
    let bundle = build_spirv(bench.queue.context(), PARAMETERS_SPIRV, &[]).unwrap();
    let kernel = bundle.kernel("kinds").unwrap();
    check_argument_kinds(&bench, &kernel);
    let fixed = bundle.kernel("fixed_group").unwrap();
    assert_eq!(bench.run(&fixed, &[2, 4], &[], &[bench.out()]).unwrap(), 42);
}

#[test]
fn each_set_of_specialization_constants_gives_its_own_program() {
    let bench = Bench::new();
    let result = |constants: &[(u32, &[u8])]| {
        let constants: Vec<_> = constants
            .iter()
            .map(|&(id, value)| Specialization { id, value })
            .collect();
        let bundle = build_spirv(bench.queue.context(), CONSTANTS_SPIRV, &constants).unwrap();
        let kernel = bundle.kernel("add_constant").unwrap();
        bench.run(&kernel, &[1], &[], &[bench.out()]).unwrap() as i32
    };
    let (five, six) = (bytes_of(&5i32), bytes_of(&6i32));
    assert_eq!(result(&[]), 100);
    assert_eq!(result(&[(7, five)]), 5);
    assert_eq!(result(&[(7, six)]), 6);
    assert_eq!(result(&[(7, six), (8, &[1]), (7, five)]), -5);
    assert_eq!(result(&[(7, five)]), 5);
}

#[test]
fn a_wrong_count_is_refused_after_a_good_launch() {
    if is_rusticl() {
        skip!("rusticl gets padded and packed structs wrong");
    }
    let bench = Bench::new();
    let (kernel, args) = (bench.kernel("kinds"), bench.good_args());
    assert_eq!(
        bench.run(&kernel, &[1], &[], &args).unwrap(),
        23f32.to_bits()
    );
    assert_refused(
        bench.run(&kernel, &[1], &[], &args[..7]),
        KernelArgument,
        &["takes 8", "given 7"],
    );
    let too_many = [&args[..], &[bench.out()]].concat();
    assert_refused(
        bench.run(&kernel, &[1], &[], &too_many),
        KernelArgument,
        &["takes 8", "given 9"],
    );
}

#[test]
fn local_memory_is_limited_to_the_devices() {
    if is_rusticl() {
        skip!("rusticl gets padded and packed structs wrong");
    }
    let bench = Bench::new();
    let kernel = bench.kernel("kinds");
    let limit = bench.queue.device().info().local_mem_size as usize;
    let own = kernel.info().local_mem_size as usize;
    for bytes in [limit + 1, usize::MAX - own] {
        let counts = [(bytes + own).to_string(), limit.to_string()];
        assert_refused(
            bench.run_with(&kernel, 2, Arg::Local(bytes)),
            KernelArgument,
            &[&counts[0], &counts[1]],
        );
    }
    assert_eq!(
        bench
            .run_with(&kernel, 2, Arg::Local(limit - 1024))
            .unwrap(),
        23.0
    );
}

#[test]
fn ranges_that_do_not_fit_are_refused_in_the_callers_order() {
    if is_rusticl() {
        skip!("rusticl gets padded and packed structs wrong");
    }
    let bench = Bench::new();
    let kernel = bench.kernel("kinds");
    let run =
        |global: &[usize], local: &[usize]| bench.run(&kernel, global, local, &bench.good_args());
    let most = bench.queue.device().info().max_work_group_size;
    assert_refused(
        run(&[6, 10], &[2, 4]),
        Range,
        &["[2, 4]", "does not divide", "[6, 10]"],
    );
    assert_refused(run(&[4, 4], &[0, 4]), Range, &["[0, 4]", "extent of 0"]);
    assert_refused(run(&[4, 4], &[4]), Range, &["dimensions"]);
    assert_refused(
        run(&[2, most], &[2, most]),
        Range,
        &[&format!("[2, {most}]"), "work-items"],
    );
    assert_refused(run(&[1, 1], &[1 << 32, 1 << 32]), Range, &["work-items"]);
    assert_refused(run(&[1 << 32, 1 << 32], &[]), Range, &["more work-items"]);
    assert_eq!(run(&[0, usize::MAX, 2], &[]).unwrap(), 0);
    assert_eq!(run(&[6, 10], &[2, 5]).unwrap(), 23f32.to_bits());
}

#[test]
fn a_required_group_size_is_used_and_enforced() {
    let bench = Bench::new();
    let kernel = bench.kernel("fixed_group");
    let run = |global: &[usize], local: &[usize]| bench.run(&kernel, global, local, &[bench.out()]);
    assert_refused(
        run(&[4, 4], &[4, 2]),
        Range,
        &["requires the group size [2, 4]", "[4, 2]"],
    );
    assert_refused(run(&[8], &[]), Range, &["[2, 4]", "more dimensions"]);
    assert_refused(
        run(&[3, 4], &[]),
        Range,
        &["[2, 4]", "does not divide", "[3, 4]"],
    );
    assert_eq!(run(&[4, 8], &[]).unwrap(), 42);
    assert_eq!(run(&[3, 4, 8], &[1, 2, 4]).unwrap(), 42);
}

#[test]
fn opencl_c_2_allows_ragged_groups_and_its_variables_belong_to_one_bundle() {
    let source = "global int calls = 0;
        kernel void count(global int *out) { if (get_global_id(0) == 4) *out = ++calls; }";
    isolated(Setup::new().driver(dpctl_test_utils::Driver::Intel), || {
        let bench = Bench::new();
        for _ in 0..2 {
            let bundle = build(bench.queue.context(), source, "-cl-std=CL2.0").unwrap();
            let kernel = bundle.kernel("count").unwrap();
            assert_eq!(bench.run(&kernel, &[5], &[2], &[bench.out()]).unwrap(), 1);
            assert_eq!(bench.run(&kernel, &[5], &[2], &[bench.out()]).unwrap(), 2);
        }
    });
}

#[test]
fn a_kernel_runs_only_where_it_was_built() {
    isolated(Setup::new().pocl_devices(2), || {
        let devices = Device::all().unwrap();
        let context = Context::new(devices, None).unwrap();
        let [first, second] = [0, 1].map(|index| Bench::on(&context, &devices[index]));
        let elsewhere = Bench::new();
        // Three rounds: a first build, one that is stored, and one that is loaded.
        for _ in 0..3 {
            let context = Context::new(devices, None).unwrap();
            let bench = Bench::on(&context, &devices[1]);
            assert_eq!(
                bench
                    .run_with(&bench.kernel("kinds"), 0, bench.out())
                    .unwrap(),
                23.0
            );
        }
        let kernel = second.kernel("kinds");
        assert_refused(
            first.run_with(&kernel, 0, first.out()),
            ContextMismatch,
            &["cpu:1", "cpu:0"],
        );
        assert_refused(
            elsewhere.run_with(&kernel, 0, elsewhere.out()),
            ContextMismatch,
            &["context"],
        );
    });
}

#[test]
fn kernels_build_and_run_on_sub_devices() {
    let root = new_context().devices()[0].clone();
    let info = root.info();
    if !info
        .partition_properties
        .contains(&PartitionScheme::ByCounts)
        || info.max_compute_units < 2
    {
        skip!("the device cannot be split");
    }
    let parts = root.partition_by_counts(&[1, 1]).unwrap();
    for _ in 0..3 {
        let context = Context::new(&parts, None).unwrap();
        for part in &parts {
            let bench = Bench::on(&context, part);
            assert_eq!(
                bench
                    .run_with(&bench.kernel("kinds"), 0, bench.out())
                    .unwrap(),
                23.0
            );
        }
    }
}
