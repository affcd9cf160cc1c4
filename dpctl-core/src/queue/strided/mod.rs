//! Strided copies and fills.
//!
//! The host moves what it can reach and is faster at, and a built-in kernel moves the context's own
//! memory. The rest passes through a dense buffer, so the number of commands never depends on the shape.

mod on_device;
mod on_host;

use std::ffi::c_void;
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

pub(super) use self::on_device::Kernels;
pub(super) use self::on_host::HostTransfer;
use self::on_host::Input;
use super::Queue;
use super::fill::check_pattern;
use super::fill_plan::Pattern;
use super::op::Op;
use crate::arg::UsmKind;
use crate::context::AllocationRequest;
use crate::error::{Result, error};
use crate::event::Event;
use crate::memory::Operand;
use crate::strides::{Detour, Elements, End, Transfer};
use crate::{cl, os};

impl Queue {
    /// Submits a copy between two arrays, each given by the address of its first element and by its
    /// strides in bytes. Either may be in USM or in ordinary host memory. Strides may be negative, and
    /// the source's may be zero. If the arrays overlap, the whole source is read first. `patience` is as
    /// for [`Self::copy_eagerly`], or zero.
    ///
    /// # Safety
    ///
    /// As for [`Self::copy`], for the elements of each array.
    pub unsafe fn copy_strided(
        &self,
        (to, to_strides): (*mut c_void, &[isize]),
        (from, from_strides): (*const c_void, &[isize]),
        elements: Elements,
        after: &[&Event],
        patience: Duration,
    ) -> Result<Event> {
        os::check_not_forked()?;
        let to = (to.expose_provenance(), to_strides);
        match Transfer::new(to, (from.expose_provenance(), from_strides), elements)? {
            // SAFETY: the caller's promise.
            Some(transfer) => unsafe { self.transfer(transfer, after, patience) },
            None => self.marker(after),
        }
    }

    /// Submits a fill of each element of an array, given as for [`Self::copy_strided`], with
    /// `element`, which is 1 to 128 bytes long.
    ///
    /// # Safety
    ///
    /// As for [`Self::fill`], for the array's elements.
    pub unsafe fn fill_strided(
        &self,
        (to, strides): (*mut c_void, &[isize]),
        element: &[u8],
        shape: &[usize],
        after: &[&Event],
    ) -> Result<Event> {
        os::check_not_forked()?;
        check_pattern(element)?;
        // A fill is a copy from one element, whose addresses count from the start of the pattern.
        let (size, repeats) = (
            element.len(),
            SmallVec::<[isize; 8]>::from_elem(0, shape.len()),
        );
        let to = (to.expose_provenance(), strides);
        let Some(transfer) = Transfer::new(to, (0, &repeats), Elements { size, shape })? else {
            return self.marker(after);
        };
        let to = self.operand(&transfer, End::To)?;
        // SAFETY: the caller's promise, and a dense array is just its elements side by side.
        unsafe {
            if transfer.is_dense(End::To) {
                self.fill(cl::pointer(transfer.to), element, transfer.runs(), after)
            } else if let Some(owner) = self.other_owner(&to) {
                self.delegate(owner, after, |queue, after| {
                    queue.transfer_on_device(&transfer, Some(element), after)
                })
            } else if to.block().is_some() && !self.host_is_faster() {
                self.transfer_on_device(&transfer, Some(element), after)
            } else {
                let from = Input::Pattern(Pattern::from_slice(element));
                self.submit(
                    Op::Strided(&HostTransfer::new(transfer, to, from), Duration::ZERO),
                    after,
                )
            }
        }
    }

    fn operand(&self, transfer: &Transfer, end: End) -> Result<Operand> {
        self.context().backend().usm()?;
        let (span, memory) = (transfer.span(end), self.context().memory());
        let role = match end {
            End::To => "the destination",
            End::From => "the source",
        };
        memory.operand(span.start, span.len(), role)
    }

    /// # Safety
    ///
    /// As for [`Self::copy_strided`].
    unsafe fn transfer(
        &self,
        transfer: Transfer,
        after: &[&Event],
        patience: Duration,
    ) -> Result<Event> {
        let to = self.operand(&transfer, End::To)?;
        let from = self.operand(&transfer, End::From)?;
        let is_own = (to.block().is_some(), from.block().is_some());
        let owners = [&to, &from].map(|side| self.other_owner(side));
        if let Some(owner) = (owners[0].or(owners[1])).filter(|_| !transfer.axes.is_empty()) {
            // SAFETY: the caller's promise. Each step of the detour has only one end on a device.
            return unsafe {
                match is_own == (true, true) && owners[0] != owners[1] {
                    true => self.via_host(transfer.detour(End::To, true), after, patience),
                    false => self.delegate(owner, after, |queue, after| {
                        queue.transfer(transfer, after, Duration::ZERO)
                    }),
                }
            };
        }
        // SAFETY: the caller's promise covers each of these ways to move the same bytes.
        unsafe {
            match is_own {
                _ if transfer.is_identity() => self.marker(after),
                _ if transfer.may_overlap() => {
                    self.via_device(transfer.detour(End::To, true), after, patience)
                }
                _ if transfer.axes.is_empty() => {
                    let (to, from) = (cl::pointer(transfer.to), cl::pointer(transfer.from));
                    self.copy_eagerly(to, from, transfer.run, after, patience)
                }
                _ if self.host_is_faster() || is_own == (false, false) => {
                    let transfer = HostTransfer::new(transfer, to, Input::Memory(from));
                    self.submit(Op::Strided(&transfer, patience), after)
                }
                (true, true) => self.transfer_on_device(&transfer, None, after),
                // Only dense memory crosses the bus. A buffer that is laid out like the ordinary end
                // makes that step a plain copy.
                (true, _) if transfer.is_dense(End::From) => {
                    self.via_device(transfer.detour(End::From, true), after, patience)
                }
                (false, _) if transfer.is_dense(End::To) => {
                    self.via_device(transfer.detour(End::To, false), after, patience)
                }
                (true, _) => self.via_host(transfer.detour(End::To, true), after, patience),
                (false, _) => self.via_host(transfer.detour(End::From, true), after, patience),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Self::copy_strided`].
    unsafe fn via_device(
        &self,
        detour: Detour,
        after: &[&Event],
        patience: Duration,
    ) -> Result<Event> {
        let buffer = self.allocate(AllocationRequest::new(UsmKind::Device, detour.bytes))?;
        // SAFETY: the caller's promise, and the buffer is not reused before the steps have ended.
        let last =
            unsafe { self.in_two_steps(detour.steps(buffer.as_ptr().addr()), after, patience) }?;
        buffer.free_after([Arc::clone(last.command())].into_iter().collect());
        Ok(last)
    }

    /// # Safety
    ///
    /// As for [`Self::copy_strided`].
    unsafe fn via_host(
        &self,
        detour: Detour,
        after: &[&Event],
        patience: Duration,
    ) -> Result<Event> {
        let (bytes, mut buffer) = (detour.bytes, Vec::<u8>::new());
        (buffer.try_reserve_exact(bytes))
            .map_err(|_| error!(OutOfMemory, "the host has no room for {bytes} bytes"))?;
        let steps = detour.steps(buffer.as_mut_ptr().expose_provenance());
        // SAFETY: the caller's promise. The first step fills the buffer, which outlives the second.
        let last = unsafe { self.in_two_steps(steps, after, patience) }?;
        last.keep_until_end(buffer);
        Ok(last)
    }

    /// After an error, no step is in flight.
    ///
    /// # Safety
    ///
    /// As for [`Self::copy_strided`], for each step.
    unsafe fn in_two_steps(
        &self,
        [first, second]: [Transfer; 2],
        after: &[&Event],
        patience: Duration,
    ) -> Result<Event> {
        // SAFETY: the caller's promise.
        let first = unsafe { self.transfer(first, after, patience) }?;
        let after: SmallVec<[_; 8]> = after.iter().copied().chain([&first]).collect();
        // SAFETY: as above.
        match unsafe { self.transfer(second, &after, patience) } {
            Ok(second) => {
                second
                    .command()
                    .set_first_step(first.command().first_step());
                Ok(second)
            }
            // The first step will read the source, so the caller needs an event to wait for.
            Err(refusal) => (first.command().fail_when_ended(refusal)).map(|()| first.clone()),
        }
    }
}
