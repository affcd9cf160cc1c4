//! The types of arguments: typed kernels, casts, and what the untyped launch makes of them.

use std::sync::Mutex;

use dpctl::ErrorKind::{InvalidArgument, KernelArgument, Range as BadRange};
use dpctl::{DeviceBuffer, Indirect, Local, Overwrite, Queue, Range, SharedBuffer, Value, View};
use dpctl_test_utils::{Setup, isolated};

use crate::support::{SOURCE, also_discrete, kernel, refused};

#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
struct Mixed(i32, f32);

#[test]
fn a_typed_kernel_takes_every_sort_of_argument() {
    let queue = Queue::new().unwrap();
    let bundle = queue.compile(SOURCE).unwrap();
    type Values<'a> = (
        &'a mut [f32],
        [f32; 4],
        Value<Mixed>,
        Local<f32>,
        Option<&'a [f32]>,
    );
    let values = bundle.typed::<Values>("values").unwrap();
    let (mut out, extra) = (
        queue.upload(&[0.0; 2]).unwrap(),
        queue.upload(&[100.0]).unwrap(),
    );
    let (first, second) = out.view_mut(..).unwrap().split_at(1).unwrap();
    let (vector, mixed, scratch) = ([0.0, 0.0, 1.0, 0.0], Value(Mixed(10, 0.5)), Local::new(1));
    // SAFETY: one work-item touches the first element of each.
    unsafe {
        values
            .launch(&queue, 1, (first, vector, mixed, scratch, Some(&extra)))
            .unwrap();
        values
            .launch(
                &queue,
                1,
                (Overwrite(second), vector, mixed, scratch, None::<View<f32>>),
            )
            .unwrap();
    }
    assert_eq!(queue.download(&out).unwrap(), [111.5, 11.5]);

    let follow = bundle
        .typed::<(&[u64], Indirect<&mut [i32]>)>("follow")
        .unwrap();
    let mut target = queue.upload(&[1]).unwrap();
    let table = queue.upload(&[target.as_ptr() as u64]).unwrap();
    // SAFETY: the table points to `target`.
    let launched = unsafe { follow.launch(&queue, 1, (&table, Indirect(&mut target))) };
    if queue.context().memory_tier() == dpctl::MemoryTier::Buffer {
        return refused(
            launched,
            dpctl::ErrorKind::Unsupported,
            &["stored pointers"],
        );
    }
    launched.unwrap();
    assert_eq!(queue.download(&target).unwrap(), [2]);
}

#[test]
fn a_signature_that_differs_is_refused_by_its_parameter() {
    let bundle = Queue::new().unwrap().compile(SOURCE).unwrap();
    macro_rules! differs {
        ($name:literal $signature:ty: $($word:literal)+) => {
            refused(bundle.typed::<$signature>($name), KernelArgument, &[$($word),+])
        };
    }
    differs!("add" (i32, &[i32]): "takes 3 arguments");
    differs!("add" (f32, &[i32], &mut [i32]): "amount");
    differs!("add" (i32, &[f32], &mut [i32]): "int* in" "float");
    differs!("add" (i32, &[i32], &mut [i64]): "int* out" "long");
    differs!("add" (i32, &[i32], &[i32]): "int* out" "const");
    differs!("add" (i32, *const i32, *const i32): "int* out" "const");
    differs!("add" (i32, i32, &mut [i32]): "int* in" "a pointer");
    differs!("scale" ([f32; 2], &mut [f64]): "data" "double");
    differs!("scale" ([i32; 2], &mut [f32]): "by" "int");
    differs!("scale" ([f32; 4], &mut [f32]): "by" "16 bytes");
    differs!("first_lanes" (&[[f32; 3]], &mut [f32]): "float4* in" "12 bytes");
    differs!("first_lanes" (&[[f64; 2]], &mut [f32]): "float4* in" "double");
    differs!("values" (&mut [f32], [f32; 4], Value<Mixed>, Local<u8>, &[f32]): "scratch");
    bundle
        .typed::<(&[[f32; 4]], &mut [f32])>("first_lanes")
        .unwrap();
    bundle.typed::<(&[f32], &mut [f32])>("first_lanes").unwrap();
}

#[test]
fn an_untyped_launch_refuses_doubles_for_floats() {
    let queue = Queue::new().unwrap();
    let mut doubles = queue.upload(&[1.0, 2.0]).unwrap();
    // SAFETY: nothing runs.
    let launched = unsafe { queue.launch(&kernel(&queue, "scale"), 2, ([2f32; 2], &mut doubles)) };
    refused(launched, KernelArgument, &["data", "`float`", "`double`"]);
    assert_eq!(queue.download(&doubles).unwrap(), [1.0, 2.0]);
}

struct Warnings(Mutex<Vec<String>>);

impl log::Log for Warnings {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        self.0.lock().unwrap().push(record.args().to_string());
    }

    fn flush(&self) {}
}

#[test]
fn an_untyped_launch_warns_once_of_what_is_doubtful_unless_it_is_cast() {
    static WARNINGS: Warnings = Warnings(Mutex::new(Vec::new()));
    isolated(Setup::new(), || {
        let queue = Queue::new().unwrap();
        let (scale, increment) = (kernel(&queue, "scale"), kernel(&queue, "increment"));
        log::set_logger(&WARNINGS).unwrap();
        log::set_max_level(log::LevelFilter::Warn);
        let (mut bits, counter) = (
            queue.upload(&[1f32.to_bits()]).unwrap(),
            queue.upload(&[0]).unwrap(),
        );
        // SAFETY: each kernel touches one element, and the one that is given `&counter` is not run.
        unsafe {
            let floats = bits.view_mut(..).unwrap().cast::<f32>().unwrap();
            queue.launch(&scale, 1, ([2f32; 2], floats)).unwrap();
            assert_eq!(*WARNINGS.0.lock().unwrap(), [""; 0]);
            for _ in 0..2 {
                queue.launch(&scale, 1, ([2f32; 2], &mut bits)).unwrap();
                queue.launch(&increment, 0, (&counter,)).unwrap();
            }
        }
        assert_eq!(queue.download(&bits).unwrap(), [8f32.to_bits()]);
        let warnings = WARNINGS.0.lock().unwrap();
        assert!(
            matches!(&warnings[..], [a, b] if a.contains("`uint`") && b.contains("not `const`")),
            "{warnings:?}"
        );
    });
}

#[test]
fn a_write_through_a_shared_borrow_is_never_stale() {
    also_discrete(|| {
        let (first, second) = (Queue::new().unwrap(), Queue::new().unwrap());
        let (increment, counter) = (
            kernel(&first, "increment"),
            SharedBuffer::<i32>::zeroed(&first, 1).unwrap(),
        );
        for round in 0..3 {
            assert_eq!(counter.read().unwrap(), [2 * round]);
            for queue in [&first, &second] {
                // SAFETY: this breaks the rule on purpose, while no slice is alive.
                unsafe { queue.launch(&increment, 1, (&counter,)) }.unwrap();
            }
        }
    });
}

#[test]
fn a_cast_keeps_the_bytes_and_needs_whole_aligned_elements() {
    let queue = Queue::new().unwrap();
    let mut bytes = queue.upload(&[0u8; 12]).unwrap();
    queue
        .fill(bytes.view_mut(4..8).unwrap().cast::<u16>().unwrap(), 0x0101)
        .unwrap();
    let words = bytes.view(4..).unwrap().cast::<u32>().unwrap();
    assert_eq!(queue.download(words).unwrap(), [0x0101_0101, 0]);
    assert_eq!(
        queue
            .download(words.view(1..).unwrap().cast::<u8>().unwrap())
            .unwrap(),
        [0; 4]
    );
    refused(
        bytes.view(..6).unwrap().cast::<u32>(),
        InvalidArgument,
        &["6 bytes", "u32"],
    );
    refused(
        bytes.view(1..5).unwrap().cast::<u32>(),
        InvalidArgument,
        &["offset 1", "alignment 4"],
    );
}

#[test]
fn a_launch_starts_at_its_offset() {
    also_discrete(|| {
        let queue = Queue::new().unwrap();
        let (mark, mut grid) = (
            kernel(&queue, "mark"),
            DeviceBuffer::<i32>::zeroed(&queue, 12).unwrap(),
        );
        // SAFETY: the ids stay within 3 rows of 4, or the launch is refused.
        let mut launch = |range| unsafe { queue.launch(&mark, range, (&mut grid,)) };
        launch(Range::xy(2, 1).starting_at(Range::xy(2, 1))).unwrap();
        launch(
            Range::yx(1, 1)
                .in_groups_of(Range::yx(1, 1))
                .starting_at(Range::yx(2, 1)),
        )
        .unwrap();
        refused(
            launch(Range::xy(1, 1).starting_at(1)),
            BadRange,
            &["as many dimensions"],
        );
        refused(
            launch(Range::x(2).starting_at(usize::MAX)),
            BadRange,
            &["goes past"],
        );
        assert_eq!(
            queue.download(&grid).unwrap(),
            [0, 0, 0, 0, 0, 0, 21, 21, 0, 12, 0, 0]
        );
    });
}
