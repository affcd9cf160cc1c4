//! Strided copies and fills, against a loop on the host.

use std::time::Duration;

use dpctl_core::*;
use dpctl_test_utils::{Setup, isolated, test_driver};
use fastrand::Rng;

use crate::rig::*;

const BYTES: usize = 1 << 14;

/// Memory of one kind, or ordinary memory, with what it should hold.
struct Store {
    usm: Option<Allocation>,
    ordinary: Vec<u8>,
    expected: Vec<u8>,
}

impl Store {
    fn new(rig: &Rig, kind: Option<UsmKind>, rng: &mut Rng) -> Self {
        let expected: Vec<_> = (0..BYTES).map(|_| rng.u8(..)).collect();
        let mut store = Self {
            usm: kind.map(|kind| rig.allocate(kind, BYTES)),
            ordinary: vec![0; BYTES],
            expected,
        };
        copy(
            &rig.queue,
            store.at(0),
            store.expected.as_ptr().cast(),
            BYTES,
            &[],
        )
        .unwrap()
        .wait()
        .unwrap();
        store
    }

    fn at(&mut self, offset: usize) -> *mut std::ffi::c_void {
        let start =
            (self.usm.as_ref()).map_or(self.ordinary.as_mut_ptr().cast(), Allocation::as_ptr);
        start.wrapping_byte_add(offset)
    }

    fn is_as_expected(&self, rig: &Rig) -> bool {
        match &self.usm {
            Some(usm) => bytemuck::cast_slice::<_, u8>(&rig.download(usm)) == self.expected,
            None => self.ordinary == self.expected,
        }
    }
}

/// Where an array's elements lie in a store.
#[derive(Debug)]
struct Layout {
    offset: usize,
    strides: Vec<isize>,
}

impl Layout {
    /// Axes in any order and direction, with or without gaps. A source may also repeat its elements.
    fn random(rng: &mut Rng, size: usize, shape: &[usize], may_repeat: bool) -> Self {
        let mut order: Vec<_> = (0..shape.len()).collect();
        rng.shuffle(&mut order);
        let (mut strides, mut reach) = (vec![0; shape.len()], size);
        let (mut offset, has_gaps) = (size * rng.usize(..8), rng.bool());
        for axis in order {
            if may_repeat && rng.u8(..6) == 0 {
                continue;
            }
            let stride = reach + size * rng.usize(..3) * usize::from(has_gaps);
            strides[axis] = stride as isize;
            if rng.u8(..3) == 0 {
                strides[axis] *= -1;
                offset += stride * (shape[axis] - 1);
            }
            reach = stride * shape[axis];
        }
        Self { offset, strides }
    }

    fn offsets(&self, shape: &[usize]) -> Vec<usize> {
        let axes = shape.iter().zip(&self.strides);
        axes.fold(vec![self.offset], |outer, (&len, &stride)| {
            let along = |start: usize| {
                (0..len).map(move |i| start.wrapping_add_signed(i as isize * stride))
            };
            outer.into_iter().flat_map(along).collect()
        })
    }
}

fn random_transfers() {
    let (rig, mut rng) = (Rig::new(), Rng::with_seed(13));
    let kinds = KINDS.map(Some).into_iter().chain([None]);
    let mut stores: Vec<_> = kinds.map(|kind| Store::new(&rig, kind, &mut rng)).collect();
    let queues = [rig.queue(true), rig.queue(false)];
    for round in 0..320 {
        let (to, from, queue) = (round % 4, round / 4 % 4, &queues[rng.usize(..2)]);
        // These are moved in words of one byte and of four, and each word size costs a build.
        let size = [3, 4][rng.usize(..2)];
        let shape: Vec<_> = (0..rng.usize(..4))
            .map(|_| 2 * rng.usize(..3) + 1)
            .collect();
        let into = Layout::random(&mut rng, size, &shape, false);
        let out_of = Layout::random(&mut rng, size, &shape, true);
        let destination = (stores[to].at(into.offset), &into.strides[..]);
        let (before, is_fill) = (stores[from].expected.clone(), rng.u8(..4) == 0);
        // SAFETY: the layouts lie within their stores, which nothing else uses meanwhile.
        let event = unsafe {
            if is_fill {
                queue.fill_strided(destination, &before[..size], &shape, &[])
            } else {
                let source = (
                    stores[from].at(out_of.offset).cast_const(),
                    &out_of.strides[..],
                );
                queue.copy_strided(
                    destination,
                    source,
                    Elements {
                        size,
                        shape: &shape,
                    },
                    &[],
                    [Duration::ZERO, Duration::MAX][size % 2],
                )
            }
        };
        event.unwrap().wait().unwrap();
        for (at, source) in into.offsets(&shape).into_iter().zip(out_of.offsets(&shape)) {
            let source = if is_fill { 0 } else { source };
            stores[to].expected[at..at + size].copy_from_slice(&before[source..source + size]);
        }
        assert!(
            stores[to].is_as_expected(&rig),
            "round {round}: {shape:?} of {size} bytes, {into:?} from {out_of:?}, a fill: {is_fill}"
        );
    }
}

#[test]
fn any_layout_moves_between_all_kinds_of_memory_on_every_tier() {
    on_every_tier(Setup::new(), random_transfers);
    isolated(like_nvidia(), random_transfers);
}

fn copy_column(
    rig: &Rig,
    to: *mut u32,
    from: *const u32,
    rows: usize,
    after: &[&Event],
) -> Result<Event> {
    let (elements, strides) = (
        Elements {
            size: 4,
            shape: &[rows],
        },
        &[8][..],
    );
    // SAFETY: the tests give two words for each row, or else what must be refused.
    unsafe {
        rig.queue.copy_strided(
            (to.cast(), strides),
            (from.cast(), strides),
            elements,
            after,
            Duration::ZERO,
        )
    }
}

#[test]
fn the_number_of_commands_does_not_depend_on_the_shape() {
    isolated(like_nvidia(), || {
        let rig = Rig::new();
        let [x, y] = [1, 2].map(|value| rig.words(UsmKind::Device, 2000, value));
        let (x, y, mut host) = (x.as_ptr().cast(), y.as_ptr().cast(), vec![0; 2000]);
        let commands = || ["clEnqueueNDRangeKernel", "clEnqueueSVMMemcpy"].map(test_driver::calls);
        for (to, from, expected) in [
            (x, y, [1, 0]),
            (x, host.as_mut_ptr(), [1, 1]),
            (host.as_mut_ptr(), y, [1, 1]),
        ] {
            let before = commands();
            copy_column(&rig, to, from, 1000, &[])
                .unwrap()
                .wait()
                .unwrap();
            assert_eq!([0, 1].map(|n| commands()[n] - before[n]), expected);
        }
        assert_eq!(host, [2, 0].repeat(1000));
    });
}

#[test]
fn a_strided_copy_waits_for_its_dependencies_before_it_reads() {
    let check = || {
        let rig = Rig::new();
        let (x, mut host) = (rig.words(UsmKind::Device, 8, 0), vec![1; 8]);
        let (gate, source) = (Gate::on(&rig.queue(true)), host.as_mut_ptr());
        let copied = copy_column(&rig, x.as_ptr().cast(), source, 4, &[&gate.event]).unwrap();
        assert_held_back(&copied);
        // SAFETY: the copy has not started.
        unsafe { source.write(7) };
        drop(gate);
        copied.wait().unwrap();
        assert_eq!(rig.download(&x), [7, 0, 1, 0, 1, 0, 1, 0]);
    };
    isolated(like_nvidia(), check);
    check();
}

#[test]
fn a_layout_that_cannot_be_right_is_refused() {
    let rig = Rig::new();
    let [x, y] = [1, 2].map(|value| rig.words(UsmKind::Device, 8, value));
    let refused = |to: &[isize], from: &[isize], size, shape: &[usize], kind, words: &[&str]| {
        let (to, from) = ((x.as_ptr(), to), (y.as_ptr().cast_const(), from));
        // SAFETY: nothing is submitted.
        assert_refused(
            unsafe {
                rig.queue
                    .copy_strided(to, from, Elements { size, shape }, &[], Duration::ZERO)
            },
            kind,
            words,
        );
    };
    let (invalid, outside) = (ErrorKind::InvalidArgument, ErrorKind::InvalidPointer);
    refused(&[8], &[4], 4, &[5], outside, &["the destination"]);
    refused(&[4], &[8], 4, &[5], outside, &["the source"]);
    refused(
        &[4],
        &[isize::MIN],
        4,
        &[3],
        outside,
        &["outside any memory"],
    );
    refused(&[0], &[4], 4, &[2], invalid, &["overlap"]);
    refused(&[4, 4], &[4, 8], 4, &[2, 2], invalid, &["overlap"]);
    refused(&[4], &[4, 4], 4, &[2], invalid, &["2 strides for 1 axes"]);
    refused(&[4], &[4], 0, &[2], invalid, &["0 bytes"]);
    assert_eq!(rig.download(&x), [1; 8]);
}
