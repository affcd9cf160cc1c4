//! The real types of parameters, and the arrays that suit them.

use bytemuck::bytes_of;
use dpctl_core::ErrorKind::KernelArgument;
use dpctl_core::ScalarType::{F16, F32, F64, I8, I32, U8, U32, U64};
use dpctl_core::{
    Arg, Aspect, DataType, Element, Fit, Kernel, Parameter, ParameterKind, ScalarType, UsmKind,
};
use dpctl_test_utils::{skip, test_driver};

use crate::bundle::{PARAMETERS_SPIRV, build, build_spirv, kinds, new_context};
use crate::cache::with_empty_cache;
use crate::rig::{Rig, assert_refused, launch};

const REAL: &str = "typedef float real; kernel void k(real a, global real *y) { *y = a; }";

fn kernel(source: &str, options: &str) -> Kernel {
    let bundle = build(&new_context(), source, options).unwrap();
    bundle.kernel("k").unwrap()
}

fn data_types(kernel: &Kernel) -> Vec<Option<DataType>> {
    let indices = 0..kernel.parameters().len();
    indices.map(|index| kernel.data_type(index)).collect()
}

fn numbers(scalar: ScalarType, lanes: u8) -> Option<DataType> {
    Some(DataType::Numbers { scalar, lanes })
}

fn aggregate(size: usize) -> Option<DataType> {
    Some(DataType::Aggregate { size })
}

#[test]
fn names_of_types_are_resolved() {
    let declarations = "
        typedef float real; typedef real scalar; typedef float3 point; typedef signed char tiny;
        typedef global const real *input; typedef half small; typedef sampler_t reader;
        typedef struct { char tag; long weight; int count; } item; typedef float row[3];
        struct big { float values[100000]; }; union either { uchar bytes[6]; short number; };
        enum mode { FAST, EXACT };";
    let cases = [
        ("const scalar", numbers(F32, 1)),
        ("point", numbers(F32, 3)),
        ("tiny", numbers(I8, 1)),
        ("enum mode", numbers(U32, 1)),
        ("item", aggregate(24)),
        ("input", numbers(F32, 1)),
        ("global small *", numbers(F16, 1)),
        ("local point *", numbers(F32, 3)),
        ("global size_t *", numbers(U64, 1)),
        ("constant item *", aggregate(24)),
        ("global struct big *", aggregate(400_000)),
        ("global union either *", aggregate(6)),
        ("global row *", None),
        ("global void *", None),
        ("reader", None),
    ];
    let parameters: Vec<_> = (cases.iter().enumerate())
        .map(|(index, (declared, _))| format!("{declared} p{index}"))
        .collect();
    let source = format!(
        "{declarations} kernel void k({}) {{}}",
        parameters.join(", ")
    );
    let kernel = kernel(&source, "-Werror");
    assert_eq!(data_types(&kernel), cases.map(|(_, expected)| expected));
    assert_eq!(kinds(&kernel).last(), Some(&ParameterKind::Handle));
}

#[test]
fn macros_do_not_mislead_the_probe() {
    if !new_context().devices()[0].has(Aspect::Fp64) {
        skip!("the device has no double precision");
    }
    let source = format!("#define float double\n{REAL}\n#define real int\n// the end \\");
    assert_eq!(data_types(&kernel(&source, "")), [numbers(F64, 1); 2]);
}

#[test]
fn a_typedef_is_checked_like_its_type() {
    let rig = Rig::new();
    let kernel = build(&rig.context, REAL, "").unwrap().kernel("k").unwrap();
    let y = rig.words(UsmKind::Device, 1, 0);
    let run = |a| launch(&rig.queue, &kernel, 1, &[a, Arg::Pointer(y.as_ptr())], &[]);
    for wrong in [Arg::Scalar(F64, &[0; 8]), Arg::Scalar(I32, &[0; 4])] {
        assert_refused(run(wrong), KernelArgument, &["`real a`", "`float`"]);
    }
    run(Arg::Scalar(F32, bytes_of(&3f32)))
        .unwrap()
        .wait()
        .unwrap();
    assert_eq!(rig.download(&y), [3f32.to_bits()]);
}

#[test]
fn a_type_without_a_size_costs_only_its_own_check() {
    let source = "struct hidden; typedef void nothing; typedef float real;
        kernel void k(global struct hidden *a, real b, global nothing *c) {}";
    assert_eq!(
        data_types(&kernel(source, "")),
        [None, numbers(F32, 1), None]
    );
}

#[test]
fn a_probe_that_does_not_compile_costs_only_the_checks() {
    let kernel = kernel(&format!("{REAL}\n#define sizeof no such thing"), "");
    assert_eq!(data_types(&kernel), [None, None]);
}

#[test]
fn only_unknown_names_are_probed_and_only_until_the_program_is_stored() {
    with_empty_cache(|| {
        let builds = |source, expected| {
            let before = test_driver::calls("clCreateProgramWithSource");
            assert_eq!(data_types(&kernel(source, "")), expected);
            test_driver::calls("clCreateProgramWithSource") - before
        };
        let plain = "typedef float real; kernel void k(float4 a, global void *y) {}";
        assert_eq!(builds(plain, [numbers(F32, 4), None]), 1);
        let counts = [0; 3].map(|_| builds(REAL, [numbers(F32, 1); 2]));
        assert_eq!((counts[0], counts[2]), (2, 0));
    });
}

#[test]
fn a_driver_fault_during_the_probe_is_not_remembered() {
    with_empty_cache(|| {
        let context = new_context();
        let types = || data_types(&build(&context, REAL, "").unwrap().kernel("k").unwrap());
        for _ in 0..2 {
            let _fault = test_driver::fail_call_of("clBuildProgram", 2);
            assert_eq!(types(), [None, None]);
        }
        assert_eq!(types(), [numbers(F32, 1); 2]);
    });
}

const ARRAYS: &str = "typedef struct { int a, b; } pair;
    kernel void k(global float *out, global const float4 *in, constant int *table,
                  local float *scratch, global pair *pairs, global void *any, int count) {}";

#[test]
fn const_is_known_for_pointers() {
    let kernel = kernel(ARRAYS, "");
    let found: Vec<_> = kernel
        .parameters()
        .iter()
        .map(Parameter::is_const)
        .collect();
    let (yes, no) = (Some(true), Some(false));
    assert_eq!(found, [no, yes, yes, no, no, no, None]);
}

#[test]
fn arrays_are_right_doubtful_or_wrong() {
    use Element::{Other, Scalar};

    let kernel = kernel(ARRAYS, "");
    for (index, element, is_writable, verdict, words) in [
        (0, Scalar(F32), true, "right", ""),
        (0, Scalar(F64), true, "wrong", "`double` (64 bits)"),
        (0, Scalar(F16), false, "wrong", "`float* out`"),
        (0, Scalar(U32), true, "doubtful", "`uint`"),
        (0, Scalar(F32), false, "doubtful", "read-only"),
        (1, Scalar(F32), false, "right", ""),
        (1, Other { size: 16 }, false, "right", ""),
        (1, Other { size: 12 }, false, "doubtful", "12 bytes"),
        (1, Scalar(F16), false, "doubtful", "`float4`"),
        (2, Scalar(U32), false, "right", ""),
        (2, Scalar(U64), false, "doubtful", "`ulong`"),
        (3, Scalar(F32), false, "right", ""),
        (3, Scalar(F64), true, "wrong", "scratch"),
        (4, Other { size: 8 }, true, "right", ""),
        (4, Other { size: 6 }, true, "doubtful", "structs of 8 bytes"),
        (5, Scalar(F64), true, "right", ""),
        (6, Scalar(F64), false, "right", ""),
        (7, Scalar(F64), false, "right", ""),
    ] {
        let (found, message) = match kernel.check_array(index, element, is_writable) {
            Fit::Right => ("right", String::new()),
            Fit::Doubtful(error) => ("doubtful", error.to_string()),
            Fit::Wrong(error) => ("wrong", error.to_string()),
        };
        assert_eq!(found, verdict, "{element:?} for {index}: {message}");
        assert!(message.contains(words), "{message}");
        let admitted = kernel.admit_array(index, element, is_writable);
        assert_eq!(admitted.is_err(), verdict == "wrong");
    }
}

#[test]
fn each_doubt_is_logged_once() {
    let kernel = kernel(ARRAYS, "");
    let is_news = |scalar, is_writable| {
        let Fit::Doubtful(doubt) = kernel.check_array(0, Element::Scalar(scalar), is_writable)
        else {
            panic!("{scalar:?} should be doubtful");
        };
        kernel.warn_once(0, &doubt)
    };
    kernel.admit_array(0, Element::Scalar(I32), true).unwrap();
    assert!(!is_news(I32, true));
    assert!(is_news(U8, true) && is_news(F32, false));
    assert!(!is_news(U8, true) && !is_news(F32, false));
}

#[test]
fn spirv_gives_the_same_types_as_its_source() {
    let context = new_context();
    let bundles = [
        build_spirv(&context, PARAMETERS_SPIRV, &[]),
        build(&context, crate::bundle::PARAMETERS, ""),
    ];
    let [spirv, source] = bundles.map(|bundle| bundle.unwrap().kernel("kinds").unwrap());
    assert_eq!(data_types(&spirv), data_types(&source));
    assert_eq!(spirv.parameters()[1].is_const(), Some(true));
}
