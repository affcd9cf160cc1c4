//! A strided copy or fill that the host's threads carry out.

use crate::cl;
use crate::error::Result;
use crate::memory::Operand;
use crate::queue::describe;
use crate::queue::fill_plan::Pattern;
use crate::recorder::Work;
use crate::schedule::Label;
use crate::strides::{Axis, Transfer};
use crate::threads::team;

/// A checked transfer between disjoint bytes that the host can reach, and that stay valid and
/// undisturbed until the command has ended.
#[derive(Clone)]
pub(in crate::queue) struct HostTransfer {
    transfer: Transfer,
    /// This keeps another context's memory alive, as the input does.
    pub(in crate::queue) to: Operand,
    from: Input,
}

#[derive(Clone)]
pub(super) enum Input {
    Memory(Operand),
    Pattern(Pattern),
}

impl HostTransfer {
    pub(super) fn new(transfer: Transfer, to: Operand, from: Input) -> Self {
        Self { transfer, to, from }
    }

    /// `None` for a fill.
    pub(in crate::queue) fn source(&self) -> Option<&Operand> {
        match &self.from {
            Input::Memory(from) => Some(from),
            Input::Pattern(_) => None,
        }
    }

    pub(in crate::queue) fn bytes(&self) -> usize {
        self.transfer.bytes()
    }

    pub(in crate::queue) fn label(&self) -> Label {
        let bytes = self.bytes();
        match self.from {
            Input::Memory(_) => Label::Copy { bytes },
            Input::Pattern(_) => Label::Fill { bytes },
        }
    }

    pub(in crate::queue) fn describe(&self) -> Work {
        describe::strided(matches!(self.from, Input::Memory(_)), self.bytes())
    }

    /// Does the work on up to `threads` of the host's threads, this one included.
    ///
    /// # Safety
    ///
    /// It must be the command's turn to run.
    pub(in crate::queue) unsafe fn run_on_host(&self, threads: usize) -> Result<()> {
        team::share(threads, self.transfer.runs(), 1, |first, count| {
            // SAFETY: the caller's promise, and each run goes to one thread. A constant size makes
            // each small copy a single move.
            unsafe {
                match self.transfer.run {
                    1 => self.copy_runs(first, count, 1),
                    2 => self.copy_runs(first, count, 2),
                    4 => self.copy_runs(first, count, 4),
                    8 => self.copy_runs(first, count, 8),
                    16 => self.copy_runs(first, count, 16),
                    bytes => self.copy_runs(first, count, bytes),
                }
            }
        })
    }

    /// Copies `count` runs of `bytes`, from the one with the number `first` on.
    ///
    /// # Safety
    ///
    /// As for [`Self::run_on_host`], and no other thread may be copying those runs.
    #[inline(always)]
    unsafe fn copy_runs(&self, first: usize, count: usize, bytes: usize) {
        let Transfer { to, from, axes, .. } = &self.transfer;
        let to = cl::pointer(*to).cast::<u8>();
        let from = match &self.from {
            Input::Memory(_) => cl::pointer(*from).cast_const().cast::<u8>(),
            Input::Pattern(pattern) => pattern.as_ptr(),
        };
        let only_run = Axis {
            len: 1,
            to: 0,
            from: 0,
        };
        let (inner, outer) = axes.split_first().unwrap_or((&only_run, &[]));
        let (mut row, mut column, mut left) = (first / inner.len, first % inner.len, count);
        while left > 0 {
            let (mut to, mut from, mut rest) = (to, from, row);
            for axis in outer {
                let index = (rest % axis.len) as isize;
                to = to.wrapping_offset(index * axis.to);
                from = from.wrapping_offset(index * axis.from);
                rest /= axis.len;
            }
            let end = inner.len.min(column + left);
            for index in column as isize..end as isize {
                let (to, from) = (
                    to.wrapping_offset(index * inner.to),
                    from.wrapping_offset(index * inner.from),
                );
                // SAFETY: the caller's promise. The indices are within the shape.
                unsafe { to.copy_from_nonoverlapping(from, bytes) };
            }
            (row, column, left) = (row + 1, 0, left - (end - column));
        }
    }
}
