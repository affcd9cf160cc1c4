//! What is particular to drivers without shared virtual memory. The other topics run on that tier
//! too, in the configurations `buffer` and `rusticl`.

use std::ffi::c_void;
use std::{fs, thread};

use dpctl_core::*;
use dpctl_test_utils::{Driver, Mode, Setup, isolated, isolated_output, test_driver};

use crate::rig::*;

const KERNELS: &str = r"
#define float double
#undef float
typedef struct { uchar small; uint big; } pair;
enum sign { MINUS, PLUS };

kernel __attribute__((reqd_work_group_size(2, 1, 1)))
void every_sort(global uint *out, constant uchar *table, global uint *nothing, pair both, uint2 lanes,
                local uint *scratch, enum sign sign) {
    scratch[get_local_id(0)] = table[get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = scratch[1 - get_local_id(0)] + both.big + lanes.y + sign + (nothing != 0);
}

kernel void look_back(global uint *x) { x[0] = x[-1]; }

kernel void swap(global uint *x, global uint *unused) {
    local uint both[2];
    both[get_local_id(0)] = x[get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_local_id(0)] = both[1 - get_local_id(0)];
}
#define every_sort taken
#define pair taken
";

fn forced(setup: Setup) -> Setup {
    setup.env("DPCTL_MEMORY_TIER", "buffer")
}

fn pocl() -> Setup {
    forced(Setup::new().driver(Driver::Pocl))
}

/// A driver with no row, which gives only what the specification promises.
fn unknown() -> Setup {
    pocl().mode(Mode::Strict)
}

fn oclgrind() -> Setup {
    Setup::new().driver(Driver::Oclgrind)
}

/// Runs `body` on the current driver, which may be a GPU's, and on those that differ most.
fn on_each_driver(body: impl Fn()) {
    for setup in [forced(Setup::new()), unknown(), oclgrind()] {
        isolated(setup, &body);
    }
}

fn kernel(rig: &Rig, name: &str) -> Kernel {
    let bundle = KernelBundle::from_source(&rig.context, rig.queue.device(), KERNELS, "");
    bundle.unwrap().kernel(name).unwrap()
}

fn word(memory: &Allocation, index: usize) -> Arg<'static> {
    Arg::Pointer(memory.as_ptr().wrapping_byte_add(4 * index))
}

/// Launches one group of two.
fn launch_pair(rig: &Rig, kernel: &Kernel, args: &[Arg]) -> Result<()> {
    let range = NdRange {
        local: Some(range(2).global),
        ..range(2)
    };
    // SAFETY: each test gives its kernel two words or more.
    unsafe { rig.queue.launch(kernel, &range, args, &[]) }?.wait()
}

/// Shared memory in which each word holds its index.
fn counting(rig: &Rig, len: usize) -> Allocation {
    let memory = rig.allocate(UsmKind::Shared, 4 * len);
    (Host::of(&memory).words().iter_mut().zip(0..)).for_each(|(word, index)| *word = index);
    memory
}

#[test]
fn a_pointer_may_point_anywhere_in_its_allocation_beside_arguments_of_every_sort() {
    on_each_driver(|| {
        let rig = Rig::new();
        let (every_sort, table) = (kernel(&rig, "every_sort"), counting(&rig, 2048));
        let [both, lanes] = [[0, 100u32], [0, 1000]];
        let plus = 1u32.to_ne_bytes();
        // At the start, at offsets that no driver states it takes, and at ones that all take.
        for (to, from) in [(0, 0), (1, 3), (1024, 1024), (1024, 5), (0, 0)] {
            let out = rig.words(UsmKind::Device, 2048, 0);
            let args = [
                word(&out, to),
                word(&table, from),
                Arg::Pointer(std::ptr::null()),
                Arg::Raw(bytemuck::bytes_of(&both)),
                Arg::Raw(bytemuck::bytes_of(&lanes)),
                Arg::Local(8),
                Arg::Raw(&plus),
            ];
            launch_pair(&rig, &every_sort, &args).unwrap();
            let ([low, high, ..], mut expected) = ((from as u32).to_le_bytes(), vec![0; 2048]);
            expected[to..][..2].copy_from_slice(&[high, low].map(|byte| 1101 + u32::from(byte)));
            assert!(rig.download(&out) == expected, "{to}, {from}");
        }

        let (x, span) = (counting(&rig, 1024), rig.bundle.kernel("span").unwrap());
        let args = [word(&x, 3), word(&x, 1024), Arg::Pointer(std::ptr::null())];
        launch(&rig.queue, &span, 1, &args, &[])
            .unwrap()
            .wait()
            .unwrap();
        assert_eq!(Host::of(&x).words()[3], 1021);
    });
}

#[test]
fn a_kernel_may_reach_back_from_its_pointer_even_where_a_sub_buffer_could_not() {
    let look_back = || {
        let rig = Rig::new();
        let x = counting(&rig, 2048);
        let launched = launch(
            &rig.queue,
            &kernel(&rig, "look_back"),
            1,
            &[word(&x, 1024)],
            &[],
        );
        launched.unwrap().wait().unwrap();
        assert_eq!(Host::of(&x).words()[1024], 1023);
    };
    isolated(forced(Setup::new()), look_back);
    isolated(unknown(), || {
        look_back();
        assert_eq!(test_driver::calls("clCreateSubBuffer"), 0);
    });
}

#[test]
fn a_kernel_with_local_variables_is_wrapped_only_where_that_is_known_to_work() {
    let swap_beside = |index, other| {
        let rig = Rig::new();
        let x = counting(&rig, 2048);
        let unused = counting(&rig, 1024);
        launch_pair(
            &rig,
            &kernel(&rig, "swap"),
            &[word(&x, index), word(&unused, other)],
        )?;
        assert_eq!(
            Host::of(&x).words()[index..][..2],
            [index as u32 + 1, index as u32]
        );
        Ok(())
    };
    let swap_at = |index| swap_beside(index, 0);
    // No sub-buffer starts at a buffer's end, so that pointer needs the wrapper on every driver.
    isolated(forced(Setup::new()), || swap_beside(1, 1024).unwrap());
    isolated(oclgrind(), || {
        swap_at(1).unwrap();
        assert_refused(
            swap_beside(1, 1024),
            ErrorKind::Unsupported,
            &["`local` variables"],
        );
    });
    isolated(unknown(), || {
        swap_at(1024).unwrap();
        let alignment = format!("{} bytes", default_device().info().mem_base_addr_align / 8);
        let words = ["`swap`", "4 bytes into", &alignment, "`local` variables"];
        assert_refused(swap_at(1), ErrorKind::Unsupported, &words);

        let rig = Rig::new();
        let source = "kernel void pass(global uint *to, global const uint *from) {
            volatile local uint kept; kept = *from; *to = kept; }";
        let bundle = KernelBundle::from_source(&rig.context, rig.queue.device(), source, "");
        let (pass, x) = (
            bundle.unwrap().kernel("pass").unwrap(),
            counting(&rig, 2048),
        );
        let overlapping = launch(&rig.queue, &pass, 1, &[word(&x, 0), word(&x, 1024)], &[]);
        assert_refused(
            overlapping,
            ErrorKind::Unsupported,
            &["into one allocation"],
        );
    });
}

#[test]
fn a_wrapped_kernel_is_the_one_that_was_built_and_shares_its_variables_or_is_refused() {
    isolated(pocl(), || {
        let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
        let (x, header) = (counting(&rig, 4), folder.path().join("value.h"));
        let set_second = |source: &Source| {
            let bundle = KernelBundle::compile(&rig.context, rig.queue.device(), source)?;
            fs::write(&header, "#define VALUE 8").unwrap();
            launch(&rig.queue, &bundle.kernel("set")?, 1, &[word(&x, 1)], &[])?.wait()
        };

        fs::write(&header, "#define VALUE 7").unwrap();
        let text = b"#include \"value.h\"\nkernel void set(global uint *x) { *x = VALUE; } // end";
        let mut reads_a_file = Source::new(text);
        reads_a_file.add_include_dir(folder.path());
        set_second(&reads_a_file).unwrap();
        assert_eq!(Host::of(&x).words(), [0, 7, 2, 3]);

        let mut has_state =
            Source::new(b"global uint n; kernel void set(global uint *x) { *x = ++n; }");
        has_state.add_options("-cl-std=CL2.0");
        assert_refused(
            set_second(&has_state),
            ErrorKind::Unsupported,
            &["variables"],
        );
    });
}

#[test]
fn a_stored_pointer_is_refused_wherever_it_can_be_seen() {
    isolated(forced(Setup::new()), || {
        let rig = Rig::new();
        let [x, table] = [1, 0].map(|value| rig.words(UsmKind::Shared, 4, value));
        let refused = |result: Result<Event>, what| {
            assert_refused(
                result,
                ErrorKind::Unsupported,
                &[what, "an argument of its own"],
            );
        };
        let (job, one) = ([1, x.as_ptr().addr() as u64], 1u32.to_ne_bytes());
        let in_struct = rig.bundle.kernel("add_in_struct").unwrap();
        let args = [Arg::Raw(bytemuck::bytes_of(&job))];
        refused(launch(&rig.queue, &in_struct, 1, &args, &[]), "`job j`");

        let through = rig.bundle.kernel("add_through").unwrap();
        let args = [word(&table, 0), Arg::Scalar(ScalarType::U32, &one)];
        let indirect = [x.as_ptr().cast_const()];
        // SAFETY: it is refused.
        let launched =
            unsafe { (rig.queue).launch_reaching(&through, &range(1), &args, &indirect, &[]) };
        refused(launched, "`add_through`");

        // NVIDIA's compiler refuses such a parameter itself.
        let source = "kernel void f(global uint *global *table, uint k) { table[0][0] += k; }";
        if rig.context.platform().known_vendor() != PlatformVendor::Nvidia {
            let bundle =
                KernelBundle::from_source(&rig.context, &default_device(), source, "-cl-std=CL3.0");
            let typed = bundle.unwrap().kernel("f").unwrap();
            refused(launch(&rig.queue, &typed, 1, &args, &[]), "`f`");
        }

        let mut ordinary = 0u32;
        let args = [Arg::Pointer((&raw mut ordinary).cast::<c_void>()), args[1]];
        rig.context.native(false).unwrap();
        let launched = launch(&rig.queue, &rig.add, 1, &args, &[]);
        assert_refused(launched, ErrorKind::InvalidPointer, &["not in any USM"]);
        assert_eq!(Host::of(&x).words(), [1; 4]);
    });
}

#[test]
fn tracked_memory_is_ordered_whole_where_a_driver_moves_it_whole_between_devices() {
    isolated(forced(Setup::new().pocl_devices(2)), || {
        let devices = Device::all().unwrap();
        let context = Context::new(devices, None).unwrap();
        let [first, second] =
            [0, 1].map(|at| Queue::new(&context, &devices[at], options(true)).unwrap());
        let zeros = tracked::Initially::Zeros;
        let x = tracked::TrackedMemory::new(&first, UsmKind::Device, (8, 0), zeros).unwrap();
        let write = |queue: &Queue, bytes| {
            let used = [tracked::Use::new(&x, bytes, tracked::Access::Overwrite)];
            tracked::submit(queue, &[], &used, |after| {
                fill(queue, used[0].as_ptr(), &[7], 4, after)
            })
            .unwrap()
        };
        first.wait().unwrap();
        let gate = Gate::on(&first);
        let (_, later) = (write(&first, 0..4), write(&second, 4..8));
        assert!(
            !later
                .wait_timeout(std::time::Duration::from_millis(100))
                .unwrap()
        );
        drop(gate);
        later.wait().unwrap();
    });
}

#[test]
fn the_host_faults_on_device_memory() {
    let setup = if cfg!(windows) {
        Setup::new().env("DPCTL_MEMORY_TIER", "buffer")
    } else {
        oclgrind()
    };
    let output = isolated_output(setup, || {
        let x = Rig::new().words(UsmKind::Device, 4, 1);
        println!("read {}", Host::of(&x).words()[0]);
    });
    if let Some(output) = output {
        #[cfg(unix)]
        let (end, fault) = (
            std::os::unix::process::ExitStatusExt::signal(&output.status),
            libc::SIGSEGV,
        );
        #[cfg(windows)]
        let (end, fault) = (output.status.code(), 0xC000_0005_u32 as i32);
        assert_eq!(end, Some(fault), "{output}");
    }
}

#[test]
fn a_driver_that_blocks_behind_user_events_takes_host_tasks_other_contexts_and_threads() {
    isolated(oclgrind(), || {
        let (rig, other) = (Rig::new(), Rig::new());
        let (x, y) = (counting(&rig, 1), counting(&other, 1));
        let (gate, host) = (Gate::on(&rig.queue), Host::of(&x));
        rig.add(&rig.queue, &x, 1, &[]);
        let task = rig.queue.host_task(&[], move |_| {
            host.words()[0] *= 10;
            Ok(())
        });
        let first = rig.add(&rig.queue(false), &x, 2, &[&task.unwrap()]);
        let second = other.add(&other.queue, &y, 3, &[&first]);
        assert_held_back(&second);

        // Work that the gate does not concern goes on meanwhile.
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let (queue, z) = (rig.queue(true), counting(&rig, 1));
                    (0..50).for_each(|_| rig.add(&queue, &z, 1, &[]).wait().unwrap());
                    assert_eq!(Host::of(&z).words(), [50]);
                });
            }
        });
        drop(gate);
        second.wait().unwrap();
        assert_eq!([host.words()[0], Host::of(&y).words()[0]], [12, 3]);
    });
}

fn assert_works_on_buffers() {
    let rig = Rig::new();
    assert_eq!(rig.context.memory_tier(), MemoryTier::Buffer);
    let x = counting(&rig, 2);
    let (launched, host) = (rig.add(&rig.queue, &x, 5, &[]), Host::of(&x));
    let task = rig.queue.host_task(&[&launched], move |_| {
        host.words()[0] *= 10;
        Ok(())
    });
    task.unwrap().wait().unwrap();
    assert_eq!(host.words(), [50, 6]);
}

#[test]
fn a_driver_whose_svm_and_callbacks_do_not_work_gets_the_buffer_tier() {
    isolated(unknown().env("DPCTL_MEMORY_TIER", "coarse"), || {
        assert!(default_device().memory_tier() > MemoryTier::Buffer);
        let fault = test_driver::fail_call_of("clSVMAlloc", 1);
        let context = Context::new(&[default_device()], None).unwrap();
        assert!(fault.disarm().is_some());
        assert_eq!(context.memory_tier(), MemoryTier::Buffer);
    });
    isolated(unknown(), || {
        let forever = std::time::Duration::MAX;
        let fault = test_driver::keep_failing(Some("clSetEventCallback"), 1, forever);
        assert_works_on_buffers();
        drop(fault);
    });
}

/// Wine's library is like this: it passes on a newer driver's answers.
#[test]
#[cfg(target_os = "linux")]
fn a_loader_with_only_the_functions_of_opencl_1_2_gets_the_buffer_tier() {
    const NEWER: [&str; 5] = ["SVM", "WithIL", "Specialization", "SubGroup", "ExecInfo"];

    let names = include_str!("../../src/cl/api.rs").lines();
    let names = names.filter_map(|line| line.trim().strip_suffix("_t,")?.split(':').next());
    let mut source = "#include <dlfcn.h>\nstatic void *real;\n".to_owned()
        + "__attribute__((constructor)) static void load(void) {\n"
        + "real = dlopen(\"libOpenCL.so.1\", RTLD_NOW); }\n";
    for name in names.filter(|name| !NEWER.iter().any(|part| name.contains(part))) {
        source += &format!(
            "static void *find_{name}(void) {{ return dlsym(real, \"{name}\"); }}\n\
             void {name}(void) __attribute__((ifunc(\"find_{name}\")));\n"
        );
    }
    let folder = tempfile::tempdir().unwrap();
    let [text, library] = ["old.c", "old.so"].map(|name| folder.path().join(name));
    fs::write(&text, source).unwrap();
    let mut compile = std::process::Command::new("cc");
    compile
        .args(["-shared", "-fPIC", "-o"])
        .args([&library, &text])
        .arg("-ldl");
    assert!(compile.status().unwrap().success());

    let setup = Setup::new().driver(Driver::Pocl);
    isolated(setup.env("DPCTL_OPENCL_LIBRARY", library), || {
        let device = default_device();
        assert!(device.info().opencl_version >= (2, 0));
        assert_eq!(device.memory_tier(), MemoryTier::Buffer);
        assert_works_on_buffers();
    });
}
