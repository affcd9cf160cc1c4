//! The memory that a launch uses.

use std::ffi::c_void;
use std::sync::Arc;

use smallvec::SmallVec;

use super::pool::Lookup;
use super::{Block, Hold, Memory};
use crate::arg::{Arg, ScalarType};
use crate::cl::Location;
use crate::device::MemoryTier;

/// A launch's pointers, each resolved once.
#[derive(Default)]
pub(crate) struct Uses {
    /// One for each pointer argument that is not null, in order.
    pub(crate) locations: SmallVec<[Location; 8]>,
    /// The blocks that the driver must be given, or told of: those that pointer arguments lie in,
    /// and then those that are reached indirectly.
    pub(crate) blocks: SmallVec<[Block; 8]>,
    first_indirect: usize,
    /// The caller did not name the indirect blocks, so another thread could free them meanwhile.
    holds: SmallVec<[Hold; 2]>,
    /// While this stays the same, the pointers keep their meaning to the driver. `None` if some
    /// pointer is not into one of the context's allocations.
    pub(crate) generation: Option<u64>,
}

impl Uses {
    pub(crate) fn indirect(&self) -> &[Block] {
        &self.blocks[self.first_indirect..]
    }
}

impl Memory {
    /// The index of the first argument that is passed by value, and has the address of a live
    /// allocation in it. Only aligned words count, since numbers side by side can look like anything.
    pub(crate) fn find_stored_pointer(&self, args: &[Arg]) -> Option<usize> {
        /// A smaller word is far more likely a count, and systems put mappings higher.
        const LOWEST_ADDRESS: u64 = 1 << 32;

        args.iter().position(|arg| {
            let (Arg::Raw(bytes) | Arg::Scalar(ScalarType::I64 | ScalarType::U64, bytes)) = arg
            else {
                return false;
            };
            let mut words =
                (bytes.chunks_exact(size_of::<usize>())).map(bytemuck::pod_read_unaligned::<usize>);
            words.any(|word| word as u64 >= LOWEST_ADDRESS && self.allocation_at(word).is_some())
        })
    }

    /// Fills `uses` for a launch with `args`, which also follows stored pointers to `indirect`. If that
    /// is `None` it follows none, whatever has been declared or lies in its arguments.
    #[inline]
    pub(crate) fn find_uses(
        self: &Arc<Self>,
        args: &[Arg],
        indirect: Option<&[*const c_void]>,
        uses: &mut Uses,
    ) {
        let mut state = self.heap.lock();
        uses.generation = Some(state.evictions);
        for arg in args {
            let address = match arg {
                Arg::Pointer(pointer) if !pointer.is_null() => pointer.expose_provenance(),
                _ => continue,
            };
            match state.pool.lookup(address) {
                Lookup::Inside(block) | Lookup::End(block) | Lookup::EndOfRegion(block) => {
                    uses.locations.push(block.locate(address));
                    if self.residency_of(&block).is_some() {
                        uses.blocks.push(block);
                    }
                }
                Lookup::Freed | Lookup::Unknown => {
                    uses.locations.push(Location::Elsewhere(address));
                    uses.generation = None;
                }
            }
        }
        uses.first_indirect = uses.blocks.len();

        // Elsewhere a kernel can follow any stored pointer without our help, or none at all.
        let backend = self.backend();
        let needs_help = match backend.tier {
            _ if backend.memory_is_ordinary => false,
            MemoryTier::IntelUsm => backend.driver.workarounds.blocked_launches_ignore_flags,
            tier => matches!(tier, MemoryTier::CoarseSvm | MemoryTier::FineSvm),
        };
        let Some(indirect) = indirect.filter(|_| needs_help || self.is_sanitized()) else {
            return;
        };
        uses.blocks.extend(state.indirect.values().copied());
        let in_structs = args.iter().flat_map(|arg| match arg {
            // A struct may be packed, so a pointer may be at any offset.
            Arg::Raw(bytes) => bytes.windows(size_of::<usize>()),
            _ => [].windows(size_of::<usize>()),
        });
        let stored = in_structs.map(bytemuck::pod_read_unaligned::<usize>);
        for address in indirect.iter().map(|pointer| pointer.addr()).chain(stored) {
            if let Lookup::Inside(block) = state.pool.lookup(address) {
                uses.blocks.push(block);
            }
        }
        for block in &uses.blocks[uses.first_indirect..] {
            uses.holds.push(Hold::under_lock(self, &mut state, block));
        }
    }
}
