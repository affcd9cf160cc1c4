//! The index space of a launch.

use std::fmt;

use crate::error::{Result, bail};

/// Which end of a list of extents is OpenCL's dimension 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AxisOrder {
    /// OpenCL's order: `x, y, z`.
    FastestFirst,
    /// SYCL's order: `z, y, x`.
    FastestLast,
}

/// One to three extents. It remembers the caller's order, and prints in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extents {
    xyz: [usize; 3],
    dims: usize,
    order: AxisOrder,
}

impl Extents {
    /// Fails unless there are one to three `extents`.
    #[inline]
    pub fn new(extents: &[usize], order: AxisOrder) -> Result<Self> {
        let dims = extents.len();
        if !(1..=3).contains(&dims) {
            bail!(Range, "a range has 1 to 3 dimensions, not {dims}");
        }
        let mut xyz = [1; 3];
        xyz[..dims].copy_from_slice(extents);
        if order == AxisOrder::FastestLast {
            xyz[..dims].reverse();
        }
        Ok(Self { xyz, dims, order })
    }

    /// The first `dims` of `xyz`, to be printed in the same order as `self`.
    pub(crate) fn with_opencl(&self, mut xyz: [usize; 3], dims: usize) -> Self {
        xyz[dims..].fill(1);
        Self { xyz, dims, ..*self }
    }

    /// The product of the extents, unless it overflows.
    #[inline]
    pub(crate) fn volume(&self) -> Option<usize> {
        match self.as_opencl() {
            empty if empty.contains(&0) => Some(0),
            extents => extents.iter().copied().try_fold(1, usize::checked_mul),
        }
    }

    /// The extents in OpenCL's order.
    #[inline]
    pub fn as_opencl(&self) -> &[usize] {
        &self.xyz[..self.dims]
    }
}

impl fmt::Display for Extents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut extents = self.as_opencl().to_vec();
        if self.order == AxisOrder::FastestLast {
            extents.reverse();
        }
        write!(f, "{extents:?}")
    }
}

/// How many work-items a launch runs, and how they are grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NdRange {
    /// The number of work-items along each axis.
    pub global: Extents,
    /// The size of a work-group. Without one, the kernel's required size is used, or else the
    /// driver chooses.
    pub local: Option<Extents>,
    /// The global id of the first work-item along each axis, if that is not zero.
    pub offset: Option<Extents>,
}
