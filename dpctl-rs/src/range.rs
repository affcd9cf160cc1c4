//! The index space of a launch.

use std::fmt;

use dpctl_core::{AxisOrder, Extents};

use crate::{Error, ErrorKind, Result};

/// A number of work-items along one to three axes.
///
/// Each constructor is named after the order of its arguments. `x` is always the axis of
/// `get_global_id(0)`, along which neighbouring work-items should touch neighbouring memory. A
/// `usize` converts to [`Range::x`]; an array or a tuple does not, since its order would be a
/// guess.
///
/// ```
/// use dpctl::Range;
///
/// let (width, height) = (640, 480);
/// assert_eq!(Range::xy(width, height), Range::yx(height, width));
/// let tiled = Range::xy(width, height).in_groups_of(Range::xy(16, 8));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Range {
    xyz: [usize; 3],
    dims: usize,
    /// Only for messages, which repeat the caller's order.
    order: AxisOrder,
}

impl Range {
    /// One axis.
    pub const fn x(x: usize) -> Self {
        Self::new([x, 1, 1], 1, AxisOrder::FastestFirst)
    }

    /// Two axes in OpenCL's order, as in width and height.
    pub const fn xy(x: usize, y: usize) -> Self {
        Self::new([x, y, 1], 2, AxisOrder::FastestFirst)
    }

    /// Three axes in OpenCL's order.
    pub const fn xyz(x: usize, y: usize, z: usize) -> Self {
        Self::new([x, y, z], 3, AxisOrder::FastestFirst)
    }

    /// Two axes in SYCL's order, as in rows and columns.
    pub const fn yx(y: usize, x: usize) -> Self {
        Self::new([x, y, 1], 2, AxisOrder::FastestLast)
    }

    /// Three axes in SYCL's order.
    pub const fn zyx(z: usize, y: usize, x: usize) -> Self {
        Self::new([x, y, z], 3, AxisOrder::FastestLast)
    }

    const fn new(xyz: [usize; 3], dims: usize, order: AxisOrder) -> Self {
        Self { xyz, dims, order }
    }

    /// Divides the work-items into groups of that size, which has as many axes.
    pub fn in_groups_of(self, group: impl Into<Self>) -> NdRange {
        NdRange {
            group: Some(group.into()),
            ..self.into()
        }
    }

    /// Like [`NdRange::starting_at`].
    pub fn starting_at(self, offset: impl Into<Self>) -> NdRange {
        NdRange::from(self).starting_at(offset)
    }

    /// The extents in the caller's order, in the first `dims` places.
    #[inline]
    fn as_given(self) -> [usize; 3] {
        let mut extents = self.xyz;
        if self.order == AxisOrder::FastestLast {
            extents[..self.dims].reverse();
        }
        extents
    }

    #[inline]
    fn to_core(self) -> Result<Extents> {
        Extents::new(&self.as_given()[..self.dims], self.order)
    }
}

impl From<usize> for Range {
    fn from(x: usize) -> Self {
        Self::x(x)
    }
}

impl PartialEq for Range {
    fn eq(&self, other: &Self) -> bool {
        (self.xyz, self.dims) == (other.xyz, other.dims)
    }
}

impl Eq for Range {}

impl std::hash::Hash for Range {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.xyz, self.dims).hash(state);
    }
}

/// Prints the extents in the order that they were given in.
impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", &self.as_given()[..self.dims])
    }
}

/// What a launch runs over: a [`Range`], and perhaps a group size from [`Range::in_groups_of`].
///
/// Without a group size, the kernel's `reqd_work_group_size` is used, or else the driver chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NdRange {
    global: Range,
    group: Option<Range>,
    offset: Option<Range>,
    rounds_up: bool,
}

impl NdRange {
    /// Pads each axis to a whole number of groups. The kernel must ignore the extra work-items.
    ///
    /// ```
    /// // 1,024 work-items.
    /// let range = dpctl::Range::x(1000).in_groups_of(64).rounded_up();
    /// ```
    #[must_use]
    pub fn rounded_up(self) -> Self {
        Self {
            rounds_up: true,
            ..self
        }
    }

    /// Has the global ids start at `offset`, which has as many axes, in place of zero.
    ///
    /// ```
    /// use dpctl::Range;
    ///
    /// let interior = Range::xy(638, 478).starting_at(Range::xy(1, 1));
    /// ```
    #[must_use]
    pub fn starting_at(self, offset: impl Into<Range>) -> Self {
        Self {
            offset: Some(offset.into()),
            ..self
        }
    }

    #[inline]
    pub(crate) fn to_core(self) -> Result<dpctl_core::NdRange> {
        let mut global = self.global;
        if let Some(group) = self.group.filter(|_| self.rounds_up) {
            for (items, step) in global.xyz.iter_mut().zip(group.xyz) {
                // A group extent of zero gets its own error at the launch.
                *items = items.checked_next_multiple_of(step.max(1)).ok_or_else(|| {
                    let message = format!("{} overflows in whole groups of {group}", self.global);
                    Error::new(ErrorKind::Range, message)
                })?;
            }
        }
        Ok(dpctl_core::NdRange {
            global: global.to_core()?,
            local: self.group.map(Range::to_core).transpose()?,
            offset: self.offset.map(Range::to_core).transpose()?,
        })
    }
}

impl From<Range> for NdRange {
    fn from(global: Range) -> Self {
        Self {
            global,
            group: None,
            offset: None,
            rounds_up: false,
        }
    }
}

impl From<usize> for NdRange {
    fn from(x: usize) -> Self {
        Range::x(x).into()
    }
}
