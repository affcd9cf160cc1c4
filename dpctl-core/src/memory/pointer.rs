//! What an address is, and whether a command may use it.

use std::ffi::c_void;

use super::{Block, Hold, Lookup, UsmKind};
use crate::error::{Error, Result, bail, error};
use crate::{Context, Device, cl};

/// The live allocation that an address lies in.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PointerInfo<'a> {
    /// Who may touch it.
    pub kind: UsmKind,
    /// The device it was allocated for; for host memory, the context's first.
    pub device: &'a Device,
    /// Its first byte.
    pub base: *mut c_void,
    /// Its size in bytes.
    pub len: usize,
}

/// A checked range that a copy or fill may use.
pub(crate) enum Operand {
    /// It lies within one allocation of the queue's context.
    Usm(Block),
    /// It lies in no allocation that we know.
    Ordinary,
    /// It lies within another context's allocation, which serves as ordinary host memory.
    Borrowed(Hold),
}

impl Operand {
    #[inline]
    pub(crate) fn block(&self) -> Option<Block> {
        match self {
            Self::Usm(block) => Some(*block),
            _ => None,
        }
    }
}

impl Context {
    /// The live allocation of this context that `pointer` lies in.
    #[inline]
    pub fn pointer_info(&self, pointer: *const c_void) -> Option<PointerInfo<'_>> {
        cl::check_not_forked().ok()?;
        let Lookup::Inside(Block {
            kind,
            device,
            start,
            len,
            ..
        }) = self.lookup(pointer.addr())
        else {
            return None;
        };
        Some(PointerInfo {
            kind,
            device: &self.devices()[device],
            base: cl::pointer(start),
            len,
        })
    }

    /// Whether `pointer` lies in memory of any context that has a host's and a device's copy.
    pub fn has_two_copies(pointer: *const c_void) -> bool {
        let holds = |context: &Self| {
            context.residency().is_some() && context.pointer_info(pointer).is_some()
        };
        !cl::is_forked() && Self::all().iter().any(holds)
    }

    /// Declares, or with `false` no longer, that kernels may reach the allocation that `pointer`
    /// lies in through pointers stored in memory. Every launch in the context then counts as
    /// using it. Drivers for discrete devices need this unless they have Intel's USM extension.
    pub fn set_indirect_use(&self, pointer: *const c_void, used: bool) -> Result<()> {
        cl::check_not_forked()?;
        let mut state = self.heap().lock();
        let found = state.lookup(pointer.addr());
        let Lookup::Inside(block) = found else {
            drop(state);
            return Err(self.not_live(pointer.addr(), found, "the pointer"));
        };
        state.indirect.retain(|other| *other != block);
        state.indirect.extend(used.then_some(block));
        Ok(())
    }

    #[inline]
    pub(crate) fn lookup(&self, address: usize) -> Lookup {
        self.heap().lock().lookup(address)
    }

    /// What another context has at `address`.
    pub(crate) fn lookup_elsewhere(&self, address: usize) -> Option<(Self, Lookup)> {
        self.others().find_map(|other| match other.lookup(address) {
            // Just past an allocation, ordinary memory may begin.
            Lookup::Unknown | Lookup::End(_) => None,
            found => Some((other, found)),
        })
    }

    /// Checks a range of one byte or more, which messages call `role`.
    #[inline]
    pub(crate) fn operand(&self, address: usize, bytes: usize, role: &str) -> Result<Operand> {
        if address == 0 {
            bail!(InvalidPointer, "{role} is null");
        }
        if bytes > isize::MAX as usize || address.checked_add(bytes).is_none() {
            bail!(
                InvalidPointer,
                "{role} ({address:#x}) cannot hold {bytes} bytes: no memory can"
            );
        }
        let within = |block: Block| {
            let offset = address - block.start;
            if bytes > block.len - offset {
                bail!(
                    InvalidPointer,
                    "{role} runs past the end of its allocation: {bytes} bytes at offset {offset} of {} bytes of {} memory",
                    block.len,
                    block.kind
                );
            }
            Ok(block)
        };
        match self.lookup(address) {
            Lookup::Inside(block) | Lookup::End(block) => within(block).map(Operand::Usm),
            Lookup::Freed => Err(self.not_live(address, Lookup::Freed, role)),
            Lookup::Unknown => match self.lookup_elsewhere(address) {
                None => Ok(Operand::Ordinary),
                Some((other, Lookup::Inside(block)))
                    if block.kind != UsmKind::Device && other.residency().is_none() =>
                {
                    Hold::new(&other, &within(block)?).map(Operand::Borrowed)
                }
                Some(_) => Err(self.not_live(address, Lookup::Unknown, role)),
            },
        }
    }

    /// Checks a range that must lie in an allocation of this context.
    pub(crate) fn usm_operand(&self, address: usize, bytes: usize, role: &str) -> Result<Block> {
        let block = self.operand(address, bytes, role)?.block();
        block.ok_or_else(|| self.not_live(address, Lookup::Unknown, role))
    }

    /// Says why `address`, for which this context `found` no live allocation, cannot be used.
    #[cold]
    pub(crate) fn not_live(
        &self,
        address: usize,
        found: Lookup,
        role: impl std::fmt::Display,
    ) -> Error {
        let found = match found {
            Lookup::Unknown => self
                .lookup_elsewhere(address)
                .map(|(other, found)| (Some(other), found)),
            _ => Some((None, found)),
        };
        match found {
            None => error!(
                InvalidPointer,
                "{role} ({address:#x}) is not in any USM allocation"
            ),
            Some((Some(other), Lookup::Inside(block))) => error!(
                ContextMismatch,
                "{role} ({address:#x}) points into {} memory of another context (on {})",
                block.kind,
                other.devices()[block.device]
            ),
            Some(_) => error!(
                InvalidPointer,
                "{role} ({address:#x}) points into freed memory, or past the end of an allocation"
            ),
        }
    }

    #[cold]
    pub(super) fn cannot_free(&self, address: usize, found: Lookup) -> Error {
        match found {
            Lookup::Inside(block) => error!(
                InvalidPointer,
                "the pointer to free ({address:#x}) is {} bytes into its allocation, not at the start",
                address - block.start
            ),
            _ => self.not_live(address, found, "the pointer to free"),
        }
    }
}
