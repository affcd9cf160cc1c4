//! What an address is, and whether a command may use it.

use std::fmt::Display;
use std::sync::Arc;

use super::pool::Lookup;
use super::{Block, Hold, Memory, region};
use crate::arg::UsmKind;
use crate::cl::Location;
use crate::error::{Error, Result, bail, error};
use crate::schedule::{Command, monitor};
use crate::threads::pool;

/// A checked range that a copy or fill may use.
#[derive(Clone)]
pub(crate) struct Operand {
    pub(crate) location: Location,
    pub(crate) source: Source,
}

/// Whose memory a range lies in.
#[derive(Clone)]
pub(crate) enum Source {
    /// It lies within one allocation of the queue's context.
    Own(Block),
    /// It lies in no allocation that we know.
    Ordinary,
    /// It lies within another context's allocation, which serves as ordinary host memory.
    Borrowed(Arc<Hold>),
}

impl Operand {
    #[inline]
    pub(crate) fn block(&self) -> Option<Block> {
        match self.source {
            Source::Own(block) => Some(block),
            _ => None,
        }
    }

    /// Keeps another context's memory until `command` has ended, since that context's fences do not
    /// cover this queue.
    #[inline]
    pub(crate) fn keep_for(&self, command: &Arc<Command>) {
        if let Source::Borrowed(hold) = &self.source {
            let hold = Arc::clone(hold);
            monitor::after([Arc::clone(command)], &pool::JOBS, move || drop(hold));
        }
    }
}

impl Memory {
    /// The live allocation of this context that `address` lies in.
    #[inline]
    pub(crate) fn allocation_at(&self, address: usize) -> Option<Block> {
        match self.lookup(address) {
            Lookup::Inside(block) => Some(block),
            _ => None,
        }
    }

    /// Whether `address` lies in memory of any context that has a host's and a device's copy.
    #[inline]
    pub(crate) fn has_two_copies(address: usize) -> bool {
        region::owner_of(address).is_some_and(|owner| {
            owner.residency.is_some() && owner.allocation_at(address).is_some()
        })
    }

    /// Declares, or no longer, that every kernel uses the allocation that `address` lies in.
    pub(crate) fn set_indirect_use(&self, address: usize, is_used: bool) -> Result<()> {
        if is_used && self.backend().buffers().is_some() {
            return Err(self.cannot_store("declare an allocation for indirect use"));
        }
        let mut state = self.heap.lock();
        match state.pool.lookup(address) {
            Lookup::Inside(block) if is_used => _ = state.indirect.insert(block.address, block),
            Lookup::Inside(block) => _ = state.indirect.remove(&block.address),
            _ => {
                drop(state);
                return Err(self.not_live(address, "the pointer"));
            }
        }
        Ok(())
    }

    #[inline]
    fn lookup(&self, address: usize) -> Lookup {
        self.heap.lock().pool.lookup(address)
    }

    /// The context that has memory at `address`, which may be this one, and what it has there.
    #[inline]
    fn lookup_anywhere(address: usize) -> Option<(Arc<Self>, Lookup)> {
        let owner = region::owner_of(address)?;
        match owner.lookup(address) {
            Lookup::Unknown | Lookup::EndOfRegion(_) => None,
            found => Some((owner, found)),
        }
    }

    /// Whether any context's pool has the memory at `address`, in use or not.
    pub(crate) fn is_pooled(address: usize) -> bool {
        Self::lookup_anywhere(address).is_some()
    }

    /// Checks a range of one byte or more, which messages call `role`.
    #[inline]
    pub(crate) fn operand(&self, address: usize, bytes: usize, role: &str) -> Result<Operand> {
        self.check_range(address, bytes, role, &self.lookup(address))
    }

    /// Checks a copy's destination and source, and gives them to `then`.
    #[inline(always)]
    pub(crate) fn with_copy_operands<T>(
        &self,
        (to, from): (usize, usize),
        bytes: usize,
        then: impl FnOnce(&Operand, &Operand) -> Result<T>,
    ) -> Result<T> {
        let state = self.heap.lock();
        let (at_to, at_from) = (state.pool.lookup(to), state.pool.lookup(from));
        drop(state);
        then(
            &self.check_range(to, bytes, "the copy's destination", &at_to)?,
            &self.check_range(from, bytes, "the copy's source", &at_from)?,
        )
    }

    /// `found` is what this context has at `address`.
    #[inline(always)]
    fn check_range(
        &self,
        address: usize,
        bytes: usize,
        role: &str,
        found: &Lookup,
    ) -> Result<Operand> {
        if address == 0 {
            bail!(InvalidPointer, "{role} is null");
        }
        if bytes > isize::MAX as usize || address.checked_add(bytes).is_none() {
            bail!(
                InvalidPointer,
                "{role} ({address:#x}) cannot hold {bytes} bytes: no memory can"
            );
        }
        let check_fit = |block: &Block| {
            let offset = address - block.start;
            if bytes > block.len - offset {
                bail!(
                    InvalidPointer,
                    "{role} runs past the end of its allocation: {bytes} bytes at offset {offset} of {} bytes of {} memory",
                    block.len,
                    block.kind
                );
            }
            Ok(())
        };
        // On the buffer tier, the address after a region is ours too.
        if let (Lookup::EndOfRegion(block), Some(_)) = (found, self.backend().buffers()) {
            check_fit(block)?;
        }
        let source = match found {
            Lookup::Inside(block) | Lookup::End(block) => {
                check_fit(block)?;
                let (location, source) = (block.locate(address), Source::Own(*block));
                return Ok(Operand { location, source });
            }
            Lookup::Freed => return Err(self.not_live(address, role)),
            Lookup::Unknown | Lookup::EndOfRegion(_) => match Self::lookup_anywhere(address) {
                None => Source::Ordinary,
                Some((other, Lookup::Inside(block)))
                    if block.kind != UsmKind::Device && other.residency.is_none() =>
                {
                    check_fit(&block)?;
                    Source::Borrowed(Hold::new(&other, &block)?.into())
                }
                Some(_) => return Err(self.not_live(address, role)),
            },
        };
        let location = Location::Elsewhere(address);
        Ok(Operand { location, source })
    }

    /// Checks a range that must lie in an allocation of this context.
    pub(crate) fn own_range(&self, address: usize, bytes: usize, role: &str) -> Result<Block> {
        let block = self.operand(address, bytes, role)?.block();
        block.ok_or_else(|| self.not_live(address, role))
    }

    /// Says why `address`, which is in no live allocation of this context, cannot be used.
    #[cold]
    pub(crate) fn not_live(&self, address: usize, role: impl Display) -> Error {
        Self::report_if_freed(address, &role);
        match Self::lookup_anywhere(address) {
            Some((other, Lookup::Inside(block))) if !std::ptr::eq(&*other, self) => error!(
                ContextMismatch,
                "{role} ({address:#x}) points into {} memory of another context (on {})",
                block.kind,
                other.backend().devices[block.device]
            ),
            None if matches!(self.lookup(address), Lookup::Unknown) => error!(
                InvalidPointer,
                "{role} ({address:#x}) is not in any USM allocation"
            ),
            _ => error!(
                InvalidPointer,
                "{role} ({address:#x}) points into freed memory, or past the end of an allocation"
            ),
        }
    }

    /// The error for `doing` something that needs stored pointers, on the buffer tier.
    #[cold]
    pub(crate) fn cannot_store(&self, doing: impl Display) -> Error {
        error!(
            Unsupported,
            "cannot {doing}: on the memory tier \"buffer\", a kernel on {} reaches only what its \
             pointer arguments point to. Pass each pointer as an argument of its own",
            self.backend().devices[0]
        )
    }

    #[cold]
    pub(super) fn cannot_free(&self, address: usize, found: Lookup) -> Error {
        match found {
            Lookup::Inside(block) => error!(
                InvalidPointer,
                "the pointer to free ({address:#x}) is {} bytes into its allocation, not at the start",
                address - block.start
            ),
            _ => self.not_live(address, "the pointer to free"),
        }
    }
}
