//! Each kind of argument and range reaches the kernel as it should.

use dpctl::{
    Aspects, ErrorKind, Indirect, KernelArg, KernelBundle, Local, NdRange, Queue, Range,
    SharedBuffer, Value, f16,
};
use dpctl_test_utils::skip;

use crate::support::{Gate, also_discrete, has_warnings, kernel, refused, unordered};

#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
pub(crate) struct Mixed(pub(crate) i32, pub(crate) f32);

#[test]
fn scalars_of_every_width_arrive() {
    if !Queue::new()
        .unwrap()
        .device()
        .aspects()
        .contains(dpctl::Aspects::FP64)
    {
        skip!("the device has no doubles");
    }
    let queue = Queue::new().unwrap();
    let mut out = queue.upload(&[0i64; 10]).unwrap();
    let args = (
        &mut out,
        -1i8,
        200u8,
        -3i16,
        40_000u16,
        -5i32,
        u32::MAX,
        -1i64 << 40,
        8u64,
        9f32,
        1e10f64,
    );
    // SAFETY: the kernel writes ten elements.
    unsafe { queue.launch(&kernel(&queue, "scalars"), 1, args) }.unwrap();
    let expected = [
        -1,
        200,
        -3,
        40_000,
        -5,
        u32::MAX.into(),
        -1 << 40,
        8,
        9,
        10_000_000_000,
    ];
    assert_eq!(queue.download(&out).unwrap(), expected);
}

#[test]
fn a_half_arrives() {
    let queue = Queue::new().unwrap();
    if !queue.device().aspects().contains(Aspects::FP16) {
        skip!("the device has no half precision");
    }
    let mut out = queue.upload(&[0f32]).unwrap();
    // SAFETY: the kernel writes one element.
    unsafe { queue.launch(&kernel(&queue, "widen"), 1, (f16::from_f32(-2.5), &mut out)) }.unwrap();
    assert_eq!(queue.download(&out).unwrap(), [-2.5]);
}

#[test]
fn vectors_structs_local_memory_and_optional_buffers_arrive() {
    let queue = Queue::new().unwrap();
    let values = kernel(&queue, "values");
    let (mut out, extra) = (
        queue.upload(&[0f32]).unwrap(),
        queue.upload(&[100f32]).unwrap(),
    );
    let (vector, mixed, scratch) = (
        [0f32, 0.0, 1.0, 0.0],
        Value(Mixed(20, 0.5)),
        Local::<f32>::new(1),
    );
    for (optional, expected) in [(None, 21.5), (Some(&extra), 121.5)] {
        // SAFETY: the kernel touches the first element of each.
        unsafe { queue.launch(&values, 1, (&mut out, vector, mixed, scratch, optional)) }.unwrap();
        assert_eq!(queue.download(&out).unwrap(), [expected]);
    }
    let list: Vec<Box<dyn KernelArg>> = vec![
        Box::new(&mut out),
        Box::new([2f32; 4]),
        Box::new(mixed),
        Box::new(scratch),
        Box::new(extra.as_ptr()),
    ];
    // SAFETY: as above, and nothing else uses `extra`.
    unsafe { queue.launch(&values, 1, list) }.unwrap();
    assert_eq!(queue.download(&out).unwrap(), [122.5]);
}

#[test]
fn a_buffer_behind_a_stored_pointer_is_ordered_and_moved() {
    also_discrete(|| {
        let queue = unordered();
        if queue.context().memory_tier() == dpctl::MemoryTier::Buffer {
            dpctl_test_utils::skip!("the buffer tier has no stored pointers");
        }
        let mut target = SharedBuffer::from_slice(&queue, &[41]).unwrap();
        let table = queue
            .upload(&[target.as_ptr().expose_provenance() as u64])
            .unwrap();
        let (follow, gate) = (kernel(&queue, "follow"), Gate::new(&queue));
        // SAFETY: the kernel writes the one element that `table` points to.
        unsafe {
            gate.before(&queue)
                .launch(&follow, 1, (&table, Indirect(&mut target)))
        }
        .unwrap();
        gate.release_soon();
        assert_eq!(target.read().unwrap(), [42]);
    });
}

#[test]
fn a_ranges_name_says_its_order() {
    let queue = Queue::new().unwrap();
    let (sizes, mut out) = (kernel(&queue, "sizes"), queue.upload(&[0u64; 6]).unwrap());
    let mut run = |range: NdRange| {
        // SAFETY: one work-item writes six elements.
        unsafe { queue.launch(&sizes, range, (&mut out,)) }?;
        queue.download(&out)
    };
    for (range, expected) in [
        (
            Range::xyz(4, 6, 10).in_groups_of(Range::xyz(2, 3, 5)),
            [4, 6, 10, 2, 3, 5],
        ),
        (
            Range::zyx(10, 6, 4).in_groups_of(Range::zyx(5, 3, 2)),
            [4, 6, 10, 2, 3, 5],
        ),
        (
            Range::yx(5, 3).in_groups_of(Range::xy(2, 3)).rounded_up(),
            [4, 6, 1, 2, 3, 1],
        ),
    ] {
        assert_eq!(run(range).unwrap(), expected);
    }
    refused(
        run(Range::yx(5, 4).in_groups_of(Range::yx(3, 2))),
        ErrorKind::Range,
        &["[3, 2]", "[5, 4]"],
    );
    refused(
        run(Range::x(usize::MAX).in_groups_of(2).rounded_up()),
        ErrorKind::Range,
        &["overflows"],
    );
    refused(
        run(Range::x(4).in_groups_of(0).rounded_up()),
        ErrorKind::Range,
        &["extent of 0"],
    );
}

#[test]
fn defined_macros_may_hold_spaces() {
    let queue = Queue::new().unwrap();
    let source = "kernel void set(global TYPE *out) { *out = FIRST + SECOND; }";
    let build = KernelBundle::from_source(source)
        .define("TYPE", "unsigned int")
        .define("FIRST", -2);
    let set = build
        .options("-DSECOND=44")
        .build(&queue)
        .unwrap()
        .kernel("set")
        .unwrap();
    let mut out = queue.upload(&[0u32]).unwrap();
    // SAFETY: the kernel writes one element.
    unsafe { queue.launch(&set, 1, (&mut out,)) }.unwrap();
    assert_eq!(queue.download(&out).unwrap(), [42]);
}

#[test]
fn defined_macros_keep_their_types_and_values() {
    let queue = Queue::new().unwrap();
    let source = "kernel void set(global float *out) {
        out[0] = 1 / TWO; out[1] = TINY; out[2] = LOWEST; out[3] = sizeof(TWO) + YES;
    }";
    let build = KernelBundle::from_source(source)
        .define("TWO", 2f32)
        .define("TINY", -1.1e-20f32)
        .define("LOWEST", f32::NEG_INFINITY)
        .define("YES", true);
    let set = build.build(&queue).unwrap().kernel("set").unwrap();
    let mut out = queue.upload(&[0f32; 4]).unwrap();
    // SAFETY: the kernel writes four elements.
    unsafe { queue.launch(&set, 1, (&mut out,)) }.unwrap();
    assert_eq!(
        queue.download(&out).unwrap(),
        [0.5, -1.1e-20, f32::NEG_INFINITY, 5.0]
    );
}

#[test]
fn a_source_has_a_name_headers_and_folders() {
    let (queue, folder) = (Queue::new().unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("file.h"), "#define NAME found").unwrap();
    let source = "#include \"text.h\"\n#warning careful\nkernel void NAME(int n) {}";
    let bundle = KernelBundle::from_source(source)
        .name("mine.cl")
        .header(
            "text.h",
            "#include \"file.h\"\nconstant char text[] = TEXT;",
        )
        .define("TEXT", "\"in quotes\"")
        .include_dir(&folder)
        .build(&queue)
        .unwrap();
    assert!(bundle.has_kernel("found"));
    assert_eq!(
        bundle.warnings().any(|line| line.contains("mine.cl:2:")),
        has_warnings()
    );
}
