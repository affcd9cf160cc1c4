//! Building SYCL C++. The tests that need DPC++ run only under `ci/sycl.sh`.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::{env, fs};

use dpctl::{ErrorKind, KernelBundle, Pod, Queue, Range};
use dpctl_test_utils::{Setup, isolated, skip};

use crate::support::refused;

const KERNELS: &str = include_str!("kernels.cpp");
const SET: &str = r#"
    #include <sycl/sycl.hpp>
    #include HEADER
    extern "C" SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((sycl::ext::oneapi::experimental::nd_range_kernel<1>))
    void set(int *out) { *out = VALUE; }
"#;

macro_rules! need_compiler {
    () => {
        if env::var_os("DPCTL_SYCL_COMPILER").is_none() {
            skip!("DPC++ is used only by ci/sycl.sh");
        }
    };
}

fn kernels(queue: &Queue, option: &str) -> KernelBundle {
    let source = KernelBundle::from_sycl_source(KERNELS).option(option);
    let source = source.register("total<int>").register("total<float>");
    source.build(queue).unwrap()
}

/// What the kernel `name` leaves of `data`, with a work-item for each element and groups of 80.
fn changed<T: Pod>(queue: &Queue, bundle: &KernelBundle, name: &str, data: &[T]) -> Vec<T> {
    let (kernel, range) = (
        bundle.kernel(name).unwrap(),
        Range::from(data.len()).in_groups_of(80),
    );
    let mut data = queue.upload(data).unwrap();
    // SAFETY: each work-item touches only its own element.
    unsafe { queue.launch(&kernel, range, (&mut data,)) }.unwrap();
    queue.download(&data).unwrap()
}

#[test]
fn a_sub_group_reduction_gives_the_total() {
    need_compiler!();
    let queue = Queue::new().unwrap();
    println!("{}", queue.device());
    let bundle = kernels(&queue, "-O2");
    let names = [
        "as_half",
        "library",
        "modulus",
        "reversed_sums",
        "total<float>",
        "total<int>",
    ];
    assert_eq!(Vec::from_iter(bundle.kernel_names()), names);
    refused(
        bundle.kernel("total"),
        ErrorKind::KernelNotFound,
        &["`total<int>`"],
    );

    // A group of 80 ends in a part of a warp.
    let range = Range::from(4000).in_groups_of(80);
    let ints = queue.upload(&Vec::from_iter(0..4000i32)).unwrap();
    let floats = queue.upload(&[0.25f32; 4000]).unwrap();
    let (mut int, mut float) = (
        queue.upload(&[0i32]).unwrap(),
        queue.upload(&[0f32]).unwrap(),
    );
    let [of_ints, of_floats] =
        ["total<int>", "total<float>"].map(|name| bundle.kernel(name).unwrap());
    // SAFETY: there is a value for each work-item, and one total.
    unsafe {
        queue.launch(&of_ints, range, (&ints, 0, &mut int)).unwrap();
        queue
            .launch(&of_floats, range, (&floats, 0, &mut float))
            .unwrap();
    }
    assert_eq!(queue.download(&int).unwrap(), [3999 * 4000 / 2]);
    assert_eq!(queue.download(&float).unwrap(), [1000.0]);
    assert_eq!(of_ints.name(), "total<int>");
}

#[test]
fn the_libraries_of_sycl_and_cpp_work_with_and_without_optimisation() {
    need_compiler!();
    let (queue, data) = (Queue::new().unwrap(), Vec::from_iter(0..160i32));
    let sums = (0..160).map(|at| data[at / 80 * 80..][79 - at % 80..80].iter().sum::<i32>());
    let sums = Vec::from_iter(sums);
    for option in ["-O2", "-O0", "-g", "-ffast-math"] {
        let bundle = kernels(&queue, option);
        assert_eq!(
            changed(&queue, &bundle, "reversed_sums", &data),
            sums,
            "{option}"
        );
        assert_eq!(
            changed(&queue, &bundle, "library", &data),
            [-1; 160],
            "{option}"
        );
        assert!((changed(&queue, &bundle, "modulus", &[3.0f64; 80])[0] - 5.0).abs() < 1e-12);
        assert_eq!(
            changed(&queue, &bundle, "as_half", &[2051.0f32; 80])[0],
            2052.0
        );
    }
}

#[test]
fn mistakes_are_reported_in_the_users_terms() {
    need_compiler!();
    let queue = Queue::new().unwrap();
    let build = |text| KernelBundle::from_sycl_source(text);
    let broken = build("\n#include \"lib/a.h\"").header("lib/a.h", "\n\nint a = b;");
    refused(
        broken.build(&queue),
        ErrorKind::Build,
        &["from source.cpp:2", "\nlib/a.h:3:9: error"],
    );
    refused(
        build("").register("f<1>").build(&queue),
        ErrorKind::Build,
        &["<registered names>:1", "'f'"],
    );
    refused(
        build("").option("-w; exit").build(&queue),
        ErrorKind::Build,
        &["'-w; exit'"],
    );
    refused(
        build("int a;").build(&queue),
        ErrorKind::Build,
        &["has no kernel"],
    );
}

#[test]
fn only_a_build_that_reads_no_file_is_cached() {
    need_compiler!();
    // This compiler is the real one, but adds a line to a file each time that it runs.
    let folder = tempfile::tempdir().unwrap();
    let counting = folder.path().join("count");
    fs::write(
        &counting,
        "#!/bin/sh\necho >>\"$0.runs\"\nexec \"$REAL\" \"$@\"\n",
    )
    .unwrap();
    fs::set_permissions(&counting, fs::Permissions::from_mode(0o700)).unwrap();
    let setup = (Setup::new().env("DPCTL_CACHE_DIR", folder.path()))
        .env("REAL", env::var_os("DPCTL_SYCL_COMPILER").unwrap())
        .env("DPCTL_SYCL_COMPILER", counting);
    isolated(setup, || {
        let counting = PathBuf::from(env::var_os("DPCTL_SYCL_COMPILER").unwrap());
        let (queue, file) = (Queue::new().unwrap(), counting.with_file_name("value.h"));
        let value_and_runs = |include: &str, header: &str| {
            let source = KernelBundle::from_sycl_source(SET).header("own.h", header);
            let bundle = source
                .option(&format!("-DHEADER=\"{include}\""))
                .build(&queue)
                .unwrap();
            let mut out = queue.upload(&[0i32]).unwrap();
            // SAFETY: the kernel writes one `int`.
            unsafe { queue.launch(&bundle.kernel("set").unwrap(), 1, (&mut out,)) }.unwrap();
            let runs = fs::read(counting.with_extension("runs")).unwrap().len();
            (queue.download(&out).unwrap()[0], runs)
        };
        assert_eq!(value_and_runs("own.h", "#define VALUE 1"), (1, 1));
        assert_eq!(value_and_runs("own.h", "#define VALUE 1"), (1, 1));
        assert_eq!(value_and_runs("own.h", "#define VALUE 2"), (2, 2));
        for value in [3, 4] {
            fs::write(&file, format!("#define VALUE {value}")).unwrap();
            assert_eq!(
                value_and_runs(file.to_str().unwrap(), ""),
                (value, value as usize)
            );
        }
    });
}

#[test]
fn without_a_compiler_the_error_says_what_to_install() {
    let setup = Setup::new().env_remove("DPCTL_SYCL_COMPILER");
    isolated(setup.env("PATH", "/absent"), || {
        let built = KernelBundle::from_sycl_source(SET).build(&Queue::new().unwrap());
        refused(
            built,
            ErrorKind::Unsupported,
            &["no `icpx` on the PATH", "dpcpp_impl_linux-64"],
        );
    });
}
