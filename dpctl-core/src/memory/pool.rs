//! The bookkeeping of regions and blocks: which allocation lies at an address, and which blocks
//! are free for reuse. It never calls the driver.

use std::cell::Cell;
use std::collections::BTreeMap;

use slab::Slab;
use smallvec::SmallVec;

use super::class::Class;
use super::region::Region;
use crate::arg::UsmKind;
use crate::cl::Location;

/// Blocks up to this size share a region.
const MAX_SLAB_BLOCK: usize = 256 << 10;
const SLAB_BYTES: usize = 2 << 20;
const MAX_SLAB_BLOCKS: usize = 1024;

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

/// Names a block within its pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct BlockId {
    region: u32,
    index: u32,
}

/// One live allocation and the block that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub(super) id: BlockId,
    /// Where its region starts.
    pub(super) region: usize,
    /// Where the block starts, and its size.
    pub(super) address: usize,
    pub(super) capacity: usize,
    /// Where the user's bytes start, and how many they are.
    pub(crate) start: usize,
    pub(crate) len: usize,
    pub(crate) kind: UsmKind,
    /// An index into the context's devices.
    pub(crate) device: usize,
}

impl Block {
    /// Its kind, and the index of its device.
    #[inline]
    pub(crate) fn place(&self) -> (UsmKind, usize) {
        (self.kind, self.device)
    }

    /// The location of an `address` in the block, or just past it.
    #[inline]
    pub(crate) fn locate(&self, address: usize) -> Location {
        Location::Region {
            region: self.region,
            offset: address - self.region,
        }
    }
}

/// What lies at an address.
#[derive(Clone, Copy)]
pub(super) enum Lookup {
    Inside(Block),
    /// It is one past the allocation's last byte, and still in the pool's memory.
    End(Block),
    /// It is one past the last byte of both the allocation and its region, so other memory may
    /// begin there.
    EndOfRegion(Block),
    /// It is in the pool's memory, but in no allocation.
    Freed,
    Unknown,
}

/// What is in one block.
#[derive(Clone, Copy, Default)]
struct Occupant {
    offset: usize,
    /// Zero unless the allocation is live.
    len: usize,
    /// How many things keep the block from reuse. The allocation itself counts as one.
    holds: usize,
}

/// A region, cut into blocks.
struct Carved {
    region: Region,
    layout: Layout,
    occupants: Box<[Occupant]>,
    vacant: Vec<u32>,
    /// Its index in its class's free list, while it has a vacant block.
    free_list_index: usize,
    /// When it last became wholly vacant, by the pool's clock.
    idle_since: u64,
    /// Its key in [`Pool::by_idle_time`], if it is there.
    listed_since: Option<u64>,
}

impl Carved {
    fn is_idle(&self) -> bool {
        self.vacant.len() == self.occupants.len()
    }

    #[inline]
    fn block(&self, id: BlockId) -> Block {
        let (class, index) = (self.layout.class, id.index as usize);
        let address = self.region.address + index * self.layout.stride;
        Block {
            id,
            region: self.region.address,
            address,
            capacity: class.capacity,
            start: address + self.occupants[index].offset,
            len: self.occupants[index].len,
            kind: class.kind,
            device: class.device,
        }
    }
}

/// Regions that have left the pool, and go back to the driver when they are dropped.
pub(super) type Evicted = SmallVec<[Region; 1]>;

pub(super) struct Pool {
    regions: Slab<Carved>,
    /// The keys of `regions`, by the address at which each starts.
    by_address: BTreeMap<usize, usize>,
    /// The key of the region found last, which is likely to be asked for next.
    recent: Cell<usize>,
    /// For each device and kind, then each size: the regions that have a vacant block.
    free_lists: Vec<Vec<Vec<usize>>>,
    /// Every idle region, by a time no later than the one at which it became idle. Regions that have
    /// been used since are put right only when one must be evicted, so reuse costs nothing here.
    by_idle_time: BTreeMap<u64, usize>,
    clock: u64,
    /// By kind: the alignment of blocks within a region, or `None` if each must have its own region.
    spacing: [Option<usize>; 3],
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
    pub(super) fn new(
        devices: usize,
        spacing_of: impl Fn(UsmKind) -> Option<usize>,
        limit: usize,
    ) -> Self {
        let mut spacing = [None; 3];
        for kind in [UsmKind::Device, UsmKind::Shared, UsmKind::Host] {
            spacing[kind as usize] = spacing_of(kind);
        }
        Self {
            regions: Slab::new(),
            by_address: BTreeMap::new(),
            recent: Cell::new(0),
            free_lists: vec![Vec::new(); devices * 3],
            by_idle_time: BTreeMap::new(),
            clock: 0,
            spacing,
            limit,
            cached: 0,
            reserved: 0,
            used: 0,
        }
    }

    /// How to cut a new region for `class`, or `None` if the pool could never keep it.
    pub(super) fn layout(&self, class: Class) -> Option<Layout> {
        let slab = self.spacing[class.kind as usize].map(|spacing| {
            // The gap keeps one allocation's end from being the start of the next.
            let stride = (class.capacity + 1).next_multiple_of(spacing);
            let blocks = (SLAB_BYTES.min(self.limit) / stride).min(MAX_SLAB_BLOCKS);
            Layout {
                class,
                stride,
                blocks,
            }
        });
        slab.filter(|slab| class.capacity <= MAX_SLAB_BLOCK && slab.blocks > 1)
            .or_else(|| (class.capacity <= self.limit).then(|| Layout::single(class)))
    }

    pub(super) fn has_vacant(&mut self, class: Class) -> bool {
        self.free_list(class).is_some_and(|list| !list.is_empty())
    }

    /// Allocates from a region that we have.
    #[inline(always)]
    pub(super) fn take(&mut self, class: Class, bytes: usize, alignment: usize) -> Option<Block> {
        let key = *self.free_list(class)?.last()?;
        self.occupy(key, bytes, alignment)
    }

    /// Allocates from a new region.
    pub(super) fn grow(
        &mut self,
        region: Region,
        layout: Layout,
        bytes: usize,
        alignment: usize,
    ) -> Option<Block> {
        let address = region.address;
        self.reserved += region.bytes;
        self.cached += region.bytes;
        let key = self.regions.insert(Carved {
            region,
            layout,
            occupants: vec![Occupant::default(); layout.blocks].into(),
            vacant: (0..layout.blocks as u32).rev().collect(),
            free_list_index: 0,
            idle_since: 0,
            listed_since: None,
        });
        self.by_address.insert(address, key);
        self.add_to_free_list(key);
        self.occupy(key, bytes, alignment)
    }

    /// The region must be the last in its free list.
    #[inline(always)]
    fn occupy(&mut self, key: usize, bytes: usize, alignment: usize) -> Option<Block> {
        let carved = &mut self.regions[key];
        if carved.is_idle() {
            self.cached -= carved.region.bytes;
        }
        let id = BlockId {
            region: key as u32,
            index: carved.vacant.pop()?,
        };
        let class = carved.layout.class;
        if carved.vacant.is_empty() {
            if let Some(free_list) = self.free_list(class) {
                free_list.pop();
            }
        }
        Some(self.move_in(id, bytes, alignment))
    }

    /// Starts an allocation in a block that is neither vacant nor held.
    #[inline(always)]
    pub(super) fn move_in(&mut self, id: BlockId, bytes: usize, alignment: usize) -> Block {
        self.used += bytes;
        let carved = &mut self.regions[id.region as usize];
        carved.occupants[id.index as usize] = Occupant {
            offset: carved.block(id).address.wrapping_neg() & (alignment - 1),
            len: bytes,
            holds: 1,
        };
        carved.block(id)
    }

    /// Shrinks a new allocation to the `len` bytes that start `offset` bytes into it.
    pub(super) fn narrow(&mut self, block: &Block, offset: usize, len: usize) -> Block {
        self.used -= block.len - len;
        let occupant = self.occupant(block.id);
        (occupant.offset, occupant.len) = (occupant.offset + offset, len);
        self.regions[block.id.region as usize].block(block.id)
    }

    #[inline(always)]
    pub(super) fn lookup(&self, address: usize) -> Lookup {
        let Some((key, carved)) = self.region_at(address) else {
            return Lookup::Unknown;
        };
        let offset = address - carved.region.address;
        let index = (offset / carved.layout.stride).min(carved.occupants.len() - 1);
        let block = carved.block(BlockId {
            region: key as u32,
            index: index as u32,
        });
        let is_past_region = offset == carved.region.bytes;
        match address.checked_sub(block.start) {
            Some(offset) if offset < block.len => Lookup::Inside(block),
            Some(offset) if offset == block.len && block.len > 0 => match is_past_region {
                true => Lookup::EndOfRegion(block),
                false => Lookup::End(block),
            },
            _ if is_past_region => Lookup::Unknown,
            _ => Lookup::Freed,
        }
    }

    /// The size of the region that holds a block.
    pub(super) fn region_bytes(&self, id: BlockId) -> usize {
        self.regions[id.region as usize].region.bytes
    }

    /// Ends a live allocation, which keeps its hold on the block.
    #[inline]
    pub(super) fn end_allocation(&mut self, block: &Block) {
        self.occupant(block.id).len = 0;
        self.used -= block.len;
    }

    /// Adds a hold on a block that has one already.
    pub(super) fn hold(&mut self, id: BlockId) {
        self.occupant(id).holds += 1;
    }

    /// Removes a hold, and returns whether that was the last.
    #[inline]
    pub(super) fn release_hold(&mut self, id: BlockId) -> bool {
        let occupant = self.occupant(id);
        occupant.holds -= 1;
        occupant.holds == 0
    }

    /// Makes a block with no holds available again. No command may be able to touch it.
    #[inline]
    pub(super) fn recycle(&mut self, id: BlockId, evicted: &mut Evicted) {
        let key = id.region as usize;
        self.regions[key].vacant.push(id.index);
        if self.regions[key].vacant.len() == 1 {
            self.add_to_free_list(key);
        }
        let carved = &mut self.regions[key];
        if !carved.is_idle() {
            return;
        }
        self.clock += 1;
        carved.idle_since = self.clock;
        self.cached += carved.region.bytes;
        if carved.layout.class.step.is_none() || carved.region.bytes > self.limit {
            evicted.push(self.evict(key));
        } else if carved.listed_since.is_none() {
            carved.listed_since = Some(self.clock);
            self.by_idle_time.insert(self.clock, key);
        }
        self.shrink_to(self.limit, evicted);
    }

    /// Gives up the regions that have been idle longest until at most `bytes` are cached.
    #[inline]
    pub(super) fn shrink_to(&mut self, bytes: usize, evicted: &mut Evicted) {
        while self.cached > bytes {
            let Some((listed_since, key)) = self.by_idle_time.pop_first() else {
                break;
            };
            let carved = &mut self.regions[key];
            carved.listed_since = None;
            if carved.is_idle() && carved.idle_since == listed_since {
                evicted.push(self.evict(key));
            } else if carved.is_idle() {
                carved.listed_since = Some(carved.idle_since);
                self.by_idle_time.insert(carved.idle_since, key);
            }
        }
    }

    /// Takes every region out, for a pool that is being dropped.
    pub(super) fn dismantle(&mut self) -> Vec<Region> {
        (self.used, self.reserved) = (0, 0);
        self.regions.drain().map(|carved| carved.region).collect()
    }

    fn evict(&mut self, key: usize) -> Region {
        let mut carved = self.regions.remove(key);
        // This is under the heap's lock, so an allocation that is short of memory cannot miss it.
        carved.region.announce_free();
        self.by_address.remove(&carved.region.address);
        if let Some(listed_since) = carved.listed_since {
            self.by_idle_time.remove(&listed_since);
        }
        let index = carved.free_list_index;
        if let Some(free_list) = self.free_list(carved.layout.class) {
            free_list.swap_remove(index);
            if let Some(&moved) = free_list.get(index) {
                self.regions[moved].free_list_index = index;
            }
        }
        self.cached -= carved.region.bytes;
        self.reserved -= carved.region.bytes;
        carved.region
    }

    /// The region that holds `address`, or else ends there, with its key.
    #[inline]
    fn region_at(&self, address: usize) -> Option<(usize, &Carved)> {
        if let Some(carved) = self.regions.get(self.recent.get()) {
            if address.wrapping_sub(carved.region.address) < carved.region.bytes {
                return Some((self.recent.get(), carved));
            }
        }
        let (start, &key) = self.by_address.range(..=address).next_back()?;
        let carved = &self.regions[key];
        (address - start <= carved.region.bytes).then(|| {
            self.recent.set(key);
            (key, carved)
        })
    }

    #[inline]
    fn occupant(&mut self, id: BlockId) -> &mut Occupant {
        &mut self.regions[id.region as usize].occupants[id.index as usize]
    }

    fn add_to_free_list(&mut self, key: usize) {
        if let Some(free_list) = self.free_list(self.regions[key].layout.class) {
            free_list.push(key);
            self.regions[key].free_list_index = free_list.len() - 1;
        }
    }

    /// `None` for a class whose blocks are not reused.
    #[inline]
    fn free_list(&mut self, class: Class) -> Option<&mut Vec<usize>> {
        let by_size = &mut self.free_lists[class.device * 3 + class.kind as usize];
        let step = class.step?;
        if by_size.len() <= step {
            by_size.resize_with(step + 1, Vec::new);
        }
        Some(&mut by_size[step])
    }
}
