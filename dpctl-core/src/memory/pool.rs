//! The bookkeeping of regions and blocks: the registry that maps any address to its allocation,
//! and the pool of blocks to reuse. It never calls the driver.

use std::cell::Cell;

use smallvec::SmallVec;

use super::UsmKind;
use super::region::DriverMemory;

/// The alignment that every driver gives: that of OpenCL's largest type.
pub(super) const DRIVER_ALIGNMENT: usize = 128;
/// Blocks up to this size share a region.
const MAX_SLAB_BLOCK: usize = 256 << 10;
const SLAB_BYTES: usize = 2 << 20;
const MAX_SLAB_BLOCKS: usize = 1024;
/// Sizes are rounded up to one of this many steps between two powers of two.
const STEPS: usize = 8;

/// Blocks that can stand in for each other.
#[derive(Clone, Copy)]
pub(super) struct Class {
    pub(super) kind: UsmKind,
    /// An index into the context's devices.
    pub(super) device: usize,
    pub(super) capacity: usize,
    /// The position of `capacity` among all capacities, or `None` if such blocks are not reused.
    step: Option<usize>,
}

impl Class {
    /// The class that serves `bytes`, which is at most `isize::MAX`.
    #[inline]
    pub(super) fn of(kind: UsmKind, device: usize, bytes: usize) -> Self {
        let units = bytes.div_ceil(DRIVER_ALIGNMENT);
        let shift = (units / STEPS).checked_ilog2().unwrap_or(0) as usize;
        let steps = units.div_ceil(1 << shift);
        let capacity = (steps << shift) * DRIVER_ALIGNMENT;
        Self {
            kind,
            device,
            capacity,
            step: Some(shift * STEPS + steps),
        }
    }

    /// A class of one block, with nothing to spare.
    pub(super) fn exactly(self, bytes: usize) -> Self {
        Self {
            capacity: bytes,
            step: None,
            ..self
        }
    }
}

/// How a region is cut up.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub(super) class: Class,
    stride: usize,
    blocks: usize,
}

impl Layout {
    pub(super) fn single(class: Class) -> Self {
        Self {
            class,
            stride: class.capacity,
            blocks: 1,
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.stride * self.blocks
    }
}

/// One live allocation and the block that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    /// Where the block starts. This names it.
    pub(crate) address: usize,
    pub(crate) capacity: usize,
    /// Where the user's bytes start.
    pub(crate) start: usize,
    pub(crate) len: usize,
    pub(crate) kind: UsmKind,
    pub(crate) device: usize,
}

/// What lies at an address.
#[derive(Clone, Copy)]
pub(crate) enum Lookup {
    Inside(Block),
    /// It is one past the allocation's last byte.
    End(Block),
    /// It is in the pool's memory, but in no allocation.
    Freed,
    Unknown,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    offset: usize,
    /// Zero unless the allocation is live.
    len: usize,
    /// The allocation itself counts as one.
    holds: usize,
}

struct Region {
    memory: DriverMemory,
    layout: Layout,
    slots: Box<[Slot]>,
    vacant: Vec<u16>,
    /// When it last became wholly vacant.
    idle_since: u64,
}

impl Region {
    fn is_idle(&self) -> bool {
        self.vacant.len() == self.slots.len()
    }

    #[inline]
    fn index_of(&self, address: usize) -> usize {
        ((address - self.memory.address) / self.layout.stride).min(self.slots.len() - 1)
    }

    #[inline]
    fn block(&self, index: usize) -> Block {
        let Class {
            kind,
            device,
            capacity,
            ..
        } = self.layout.class;
        let (slot, address) = (
            self.slots[index],
            self.memory.address + index * self.layout.stride,
        );
        Block {
            address,
            capacity,
            start: address + slot.offset,
            len: slot.len,
            kind,
            device,
        }
    }
}

pub(super) type Evicted = SmallVec<[DriverMemory; 1]>;

pub(super) struct Pool {
    /// Sorted by address.
    regions: Vec<(usize, Box<Region>)>,
    /// The region found last, which is likely to be asked for next.
    recent: Cell<usize>,
    /// For each device and kind, then each step: the addresses of regions with a vacant block.
    shelves: Vec<Vec<Vec<usize>>>,
    /// The alignment of blocks within a region.
    spacing: usize,
    clock: u64,
    /// The most that `cached` may be.
    pub(super) limit: usize,
    /// The bytes in wholly vacant regions.
    pub(super) cached: usize,
    /// The bytes in all regions.
    pub(super) reserved: usize,
    /// The bytes in live allocations.
    pub(super) used: usize,
}

impl Pool {
    pub(super) fn new(devices: usize, spacing: usize, limit: usize) -> Self {
        Self {
            regions: Vec::new(),
            recent: Cell::new(0),
            shelves: vec![Vec::new(); devices * 3],
            spacing,
            clock: 0,
            limit,
            cached: 0,
            reserved: 0,
            used: 0,
        }
    }

    /// How to cut a new region for `class`, or `None` if the pool could never keep it.
    pub(super) fn layout(&self, class: Class) -> Option<Layout> {
        // The gap keeps one allocation's end from being the start of the next.
        let stride = (class.capacity + 1).next_multiple_of(self.spacing);
        let blocks = (SLAB_BYTES.min(self.limit) / stride).min(MAX_SLAB_BLOCKS);
        if class.capacity <= MAX_SLAB_BLOCK && blocks > 1 {
            Some(Layout {
                class,
                stride,
                blocks,
            })
        } else {
            (class.capacity <= self.limit).then(|| Layout::single(class))
        }
    }

    /// Allocates from a region that we have.
    #[inline]
    pub(super) fn take(&mut self, class: Class, bytes: usize, alignment: usize) -> Option<Block> {
        let base = *self.shelf(class)?.last()?;
        self.occupy(self.position(base)?, bytes, alignment)
    }

    /// Allocates from a new region.
    pub(super) fn grow(
        &mut self,
        memory: DriverMemory,
        layout: Layout,
        bytes: usize,
        alignment: usize,
    ) -> Option<Block> {
        let base = memory.address;
        self.reserved += memory.bytes;
        self.cached += memory.bytes;
        let region = Region {
            memory,
            layout,
            slots: vec![Slot::default(); layout.blocks].into(),
            vacant: (0..layout.blocks as u16).rev().collect(),
            idle_since: 0,
        };
        let position = self.regions.partition_point(|(other, _)| *other < base);
        self.regions.insert(position, (base, Box::new(region)));
        if let Some(shelf) = self.shelf(layout.class) {
            shelf.push(base);
        }
        self.occupy(position, bytes, alignment)
    }

    /// The region must be the last on its shelf.
    #[inline]
    fn occupy(&mut self, position: usize, bytes: usize, alignment: usize) -> Option<Block> {
        let region = &mut self.regions[position].1;
        if region.is_idle() {
            self.cached -= region.memory.bytes;
        }
        let index = usize::from(region.vacant.pop()?);
        let address = region.block(index).address;
        let offset = address.wrapping_neg() & (alignment - 1);
        region.slots[index] = Slot {
            offset,
            len: bytes,
            holds: 1,
        };
        let (block, class, full) = (
            region.block(index),
            region.layout.class,
            region.vacant.is_empty(),
        );
        if full && let Some(shelf) = self.shelf(class) {
            shelf.pop();
        }
        self.used += bytes;
        Some(block)
    }

    #[inline]
    pub(super) fn lookup(&self, address: usize) -> Lookup {
        let Some(position) = self.position(address) else {
            return Lookup::Unknown;
        };
        let region = &self.regions[position].1;
        let block = region.block(region.index_of(address));
        match address.checked_sub(block.start) {
            Some(offset) if offset < block.len => Lookup::Inside(block),
            Some(offset) if offset == block.len && block.len > 0 => Lookup::End(block),
            _ if address - region.memory.address == region.memory.bytes => Lookup::Unknown,
            _ => Lookup::Freed,
        }
    }

    /// The address and size of the region that holds `address`.
    pub(super) fn region_of(&self, address: usize) -> Option<(usize, usize)> {
        let memory = &self.regions[self.position(address)?].1.memory;
        Some((memory.address, memory.bytes))
    }

    /// Ends a live allocation, which keeps its hold on the block.
    #[inline]
    pub(super) fn forget(&mut self, block: &Block) {
        if let Some(slot) = self.slot(block.address) {
            slot.len = 0;
            self.used -= block.len;
        }
    }

    pub(super) fn hold(&mut self, block: usize) {
        if let Some(slot) = self.slot(block) {
            slot.holds += 1;
        }
    }

    /// Returns whether that was the last hold.
    #[inline]
    pub(super) fn unhold(&mut self, block: usize) -> bool {
        self.slot(block).is_some_and(|slot| {
            slot.holds -= 1;
            slot.holds == 0
        })
    }

    /// Makes a block with no holds available again. No command may be able to touch it.
    #[inline]
    pub(super) fn recycle(&mut self, block: usize, evicted: &mut Evicted) {
        let Some(position) = self.position(block) else {
            return;
        };
        self.clock += 1;
        let (base, region) = &mut self.regions[position];
        region.vacant.push(region.index_of(block) as u16);
        region.idle_since = self.clock;
        let (base, class, bytes) = (*base, region.layout.class, region.memory.bytes);
        let (was_full, is_idle) = (region.vacant.len() == 1, region.is_idle());
        if was_full && let Some(shelf) = self.shelf(class) {
            shelf.push(base);
        }
        if is_idle {
            self.cached += bytes;
            if class.step.is_none() || bytes > self.limit {
                evicted.push(self.evict(position));
            }
            self.shrink_to(self.limit, evicted);
        }
    }

    /// Gives up the regions that have been idle longest until at most `bytes` are cached.
    #[inline]
    pub(super) fn shrink_to(&mut self, bytes: usize, evicted: &mut Evicted) {
        while self.cached > bytes {
            let idle = self
                .regions
                .iter()
                .enumerate()
                .filter(|(_, (_, region))| region.is_idle());
            let Some((oldest, _)) = idle.min_by_key(|(_, (_, region))| region.idle_since) else {
                return;
            };
            evicted.push(self.evict(oldest));
        }
    }

    fn evict(&mut self, position: usize) -> DriverMemory {
        let (base, mut region) = self.regions.remove(position);
        // Under the heap's lock, so that an allocation short of memory cannot miss the region.
        region.memory.announce_release();
        if let Some(shelf) = self.shelf(region.layout.class) {
            shelf.retain(|&other| other != base);
        }
        self.cached -= region.memory.bytes;
        self.reserved -= region.memory.bytes;
        region.memory
    }

    /// The region that holds `address`, or else ends there.
    #[inline]
    fn position(&self, address: usize) -> Option<usize> {
        if let Some((base, region)) = self.regions.get(self.recent.get())
            && address.wrapping_sub(*base) < region.memory.bytes
        {
            return Some(self.recent.get());
        }
        let position = self
            .regions
            .partition_point(|(base, _)| *base <= address)
            .checked_sub(1)?;
        let (base, region) = &self.regions[position];
        (address - base <= region.memory.bytes)
            .then_some(position)
            .inspect(|&found| self.recent.set(found))
    }

    #[inline]
    fn slot(&mut self, block: usize) -> Option<&mut Slot> {
        let position = self.position(block)?;
        let region = &mut self.regions[position].1;
        Some(&mut region.slots[region.index_of(block)])
    }

    #[inline]
    fn shelf(&mut self, class: Class) -> Option<&mut Vec<usize>> {
        let (shelves, step) = (
            &mut self.shelves[class.device * 3 + class.kind as usize],
            class.step?,
        );
        if shelves.len() <= step {
            shelves.resize_with(step + 1, Vec::new);
        }
        Some(&mut shelves[step])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_fits_its_sizes_closely_and_has_one_step() {
        let mut sizes: Vec<usize> = (1..40_000).collect();
        sizes.extend((16..63).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]));
        let classes: Vec<_> = sizes
            .iter()
            .map(|&size| Class::of(UsmKind::Host, 0, size))
            .collect();
        for (&size, class) in sizes.iter().zip(&classes) {
            assert!(class.capacity >= size);
            assert!(
                class.capacity - size < DRIVER_ALIGNMENT + size / STEPS,
                "{size}"
            );
        }
        for pair in classes.windows(2) {
            assert_eq!(
                pair[0].step.cmp(&pair[1].step),
                pair[0].capacity.cmp(&pair[1].capacity)
            );
        }
    }
}
