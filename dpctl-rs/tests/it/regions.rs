//! Copies and fills of regions.

#![allow(
    clippy::single_range_in_vec_init,
    reason = "a region has a range for each axis"
)]

use dpctl::ErrorKind::InvalidPointer;
use dpctl::{DeviceBuffer, Queue, SharedBuffer};

use crate::support::{Gate, also_discrete, refused, unordered};

#[test]
fn boxes_move_between_arrays_of_different_shapes_in_their_turn() {
    also_discrete(|| {
        let (queue, other) = (unordered(), unordered());
        let mut cube = DeviceBuffer::zeroed(&queue, 60).unwrap();
        let mut small = SharedBuffer::<i32>::zeroed(&queue, 1 + 12).unwrap();
        let gate = Gate::new(&queue);
        gate.before(&other)
            .copy_from_vec(&mut cube, (0..60).collect())
            .unwrap();
        let to = small
            .view_mut(1..)
            .unwrap()
            .region_mut([2, 2, 3], [0..2, 0..2, 1..3])
            .unwrap();
        let copied = queue
            .copy_region(to, cube.region([3, 4, 5], [1..3, 2..4, 3..5]).unwrap())
            .unwrap();
        let filled = other
            .fill_region(cube.region_mut([12, 5], [0..12, 4..5]).unwrap(), -1)
            .unwrap();
        gate.release(&[&copied, &filled]);
        assert_eq!(
            small.read().unwrap(),
            [0, 0, 33, 34, 0, 38, 39, 0, 53, 54, 0, 58, 59]
        );

        let column = cube.region_mut([12, 5], [10..12, 2..3]).unwrap();
        queue
            .copy_region_from_slice(column, &small.read().unwrap()[2..4])
            .unwrap();
        let corner = cube.region([12, 5], [10..12, 1..5]).unwrap();
        assert_eq!(
            queue.download_region(corner).unwrap(),
            [51, 33, 53, -1, 56, 34, 58, -1]
        );
    });
}

#[test]
fn a_region_is_filled_with_an_element_of_any_size() {
    let queue = Queue::new().unwrap();
    let mut grid = DeviceBuffer::<[u64; 32]>::zeroed(&queue, 4).unwrap();
    queue
        .fill_region(grid.region_mut([2, 2], [0..2, 1..2]).unwrap(), [5; 32])
        .unwrap();
    assert_eq!(queue.download(&grid).unwrap(), [[0; 32], [5; 32]].repeat(2));
}

#[test]
fn regions_stay_within_their_arrays_and_may_be_empty() {
    let queue = Queue::new().unwrap();
    let (x, mut y) = (
        queue.upload(&[1; 6]).unwrap(),
        queue.upload(&[2; 6]).unwrap(),
    );
    refused(
        x.region([2, 2], [0..1, 0..1]),
        InvalidPointer,
        &["[2, 2]", "6 elements"],
    );
    refused(
        x.region([usize::MAX, 6], [0..1, 0..1]),
        InvalidPointer,
        &["6 elements"],
    );
    refused(
        x.region([2, 3], [0..1, 2..4]),
        InvalidPointer,
        &["2..4", "[2, 3]"],
    );
    let (row, column) = (
        x.region([2, 3], [0..1, 0..2]).unwrap(),
        y.region_mut([2, 3], [0..2, 0..1]).unwrap(),
    );
    refused(
        queue.copy_region(column, row),
        InvalidPointer,
        &["[1, 2]", "[2, 1]"],
    );
    let whole = y.region_mut([6], [0..6]).unwrap();
    refused(
        queue.copy_region_from_slice(whole, &[0; 5]),
        InvalidPointer,
        &["5 elements into 6"],
    );

    queue
        .fill_region(y.region_mut([2, 3], [2..2, 3..3]).unwrap(), 0)
        .unwrap();
    let nothing = x
        .view(..0)
        .unwrap()
        .region([usize::MAX, 0], [7..usize::MAX, 0..0])
        .unwrap();
    assert_eq!(queue.download_region(nothing).unwrap(), [0; 0]);
    assert_eq!(queue.download(&y).unwrap(), [2; 6]);
}
