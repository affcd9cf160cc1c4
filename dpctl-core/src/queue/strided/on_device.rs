//! A strided copy or fill that a built-in kernel carries out.

use std::collections::BTreeMap;
use std::iter;

use smallvec::SmallVec;

use crate::arg::{Arg, ScalarType};
use crate::cl;
use crate::error::Result;
use crate::event::Event;
use crate::kernel::{Kernel, KernelBundle};
use crate::queue::Queue;
use crate::queue::launch::Purpose;
use crate::range::{AxisOrder, Extents, NdRange};
use crate::strides::{Axis, Transfer};
use crate::sync::Mutex;

/// One group size for every launch spares drivers that compile for each size.
const GROUP_SIZE: usize = 128;
/// Past this many work-items, each moves several words.
const MAX_ITEMS: usize = 1 << 24;

/// The kernels that a queue has needed so far.
#[derive(Default)]
pub(in crate::queue) struct Kernels(Mutex<BTreeMap<Variant, Kernel>>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Variant {
    name: &'static str,
    word_size: usize,
    /// A power of two, so that few variants are built.
    rank: usize,
}

impl Variant {
    fn source(self) -> String {
        let word = ["uchar", "ushort", "uint", "ulong", "uint4"][self.word_size.ilog2() as usize];
        let axes: String = (0..self.rank).map(|n| format!(" F({n})")).collect();
        let kernels = include_str!("kernels.cl");
        format!("#define WORD {word}\n#define AXES(F){axes}\n{kernels}")
    }
}

impl Queue {
    /// Copies within the context's own memory, or fills it if there is a `pattern`.
    ///
    /// # Safety
    ///
    /// Each end must lie within an allocation, and no byte may be both read and written. Nothing else
    /// may touch the destination or write the source until the event ends.
    pub(super) unsafe fn transfer_on_device(
        &self,
        transfer: &Transfer,
        pattern: Option<&[u8]>,
        after: &[&Event],
    ) -> Result<Event> {
        let word_size = transfer.word_size();
        let (words, stride) = (transfer.bytes() / word_size, word_size as isize);
        let within_run = Axis {
            len: transfer.run / word_size,
            to: stride,
            from: stride,
        };
        let axes = iter::once(&within_run).chain(&transfer.axes);
        let mut axes: SmallVec<[_; 4]> = (axes.filter(|axis| axis.len > 1))
            .map(|axis| [axis.len as isize, axis.to / stride, axis.from / stride])
            .map(|axis| axis.map(|number| (number as i64).to_ne_bytes()))
            .collect();
        let rank = axes.len().next_power_of_two().max(2);
        axes.resize(rank, [1i64, 0, 0].map(i64::to_ne_bytes));

        let mut padded = [0; Self::MAX_PATTERN_BYTES];
        let (name, from) = match pattern {
            Some(pattern) => {
                padded[..pattern.len()].copy_from_slice(pattern);
                ("strided_fill", Arg::Raw(&padded))
            }
            None => ("strided_copy", Arg::Pointer(cl::pointer(transfer.from))),
        };
        let kernel = self.strided_kernel(Variant {
            name,
            word_size,
            rank,
        })?;
        let count = (words as u64).to_ne_bytes();
        let numbers = iter::once(&count).chain(axes.as_flattened());
        let args: SmallVec<[_; 16]> = [Arg::Pointer(cl::pointer(transfer.to)), from]
            .into_iter()
            .chain(numbers.map(|number| Arg::Scalar(ScalarType::I64, number)))
            .collect();
        let limit =
            (kernel.info().work_group_size).min(self.device().info().max_work_item_sizes[0]);
        let group = GROUP_SIZE.min(limit).max(1);
        let extents = |items| Extents::new(&[items], AxisOrder::FastestFirst);
        let range = NdRange {
            global: extents(words.min(MAX_ITEMS).next_multiple_of(group))?,
            local: Some(extents(group)?),
            offset: None,
        };
        let purpose = Purpose::Strided {
            is_copy: pattern.is_none(),
            bytes: transfer.bytes(),
        };
        // SAFETY: the caller's promise. The kernel touches each word of the transfer once, and no other.
        unsafe { self.launch_with(&kernel, &range, &args, purpose, after) }
    }

    fn strided_kernel(&self, variant: Variant) -> Result<Kernel> {
        let Kernels(kernels) = &self.0.strided_kernels;
        if let Some(kernel) = kernels.lock().get(&variant) {
            return Ok(kernel.clone());
        }
        let bundle =
            KernelBundle::from_source(self.context(), self.device(), variant.source(), "")?;
        let kernel = bundle.kernel(variant.name)?;
        kernels.lock().insert(variant, kernel.clone());
        Ok(kernel)
    }
}
