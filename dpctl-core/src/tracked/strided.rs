//! Strided copies and fills whose ends may be tracked.

use std::ffi::c_void;
use std::time::Duration;

use smallvec::SmallVec;

use super::{Access, TrackedMemory, Use, check_can_wait, submit};
use crate::cl;
use crate::error::Result;
use crate::event::Event;
use crate::queue::Queue;
use crate::strides::Elements;

/// One end of a strided copy or fill.
#[derive(Clone, Copy, Debug)]
pub struct Strided<'a> {
    /// `None` for memory that is not tracked.
    pub memory: Option<&'a TrackedMemory>,
    /// Where the element lies whose indices are all zero: its offset in `memory`, or else its address.
    pub offset: usize,
    /// In bytes, one for each axis.
    pub strides: &'a [isize],
}

impl<'a> Strided<'a> {
    /// Its use of tracked memory, from its lowest byte to its highest.
    pub fn as_use(&self, elements: Elements, writes: bool) -> Result<Option<Use<'a>>> {
        let Some(memory) = self.memory else {
            return Ok(None);
        };
        let role = if writes {
            "the destination"
        } else {
            "the source"
        };
        let span = elements.span(self.offset, self.strides, role)?;
        let bytes = if span.is_empty() {
            0..0
        } else {
            memory.range(span.start, span.len())?
        };
        let has_gaps = bytes.len() > elements.bytes();
        let access = match (writes, has_gaps) {
            (false, _) => Access::Read,
            (true, true) => Access::Modify,
            (true, false) => Access::Overwrite,
        };
        Ok(Some(Use::new(memory, bytes, access)))
    }

    fn as_ptr(&self) -> *mut c_void {
        match self.memory {
            Some(memory) => memory.as_ptr().wrapping_byte_add(self.offset),
            None => cl::pointer(self.offset),
        }
    }
}

/// Like [`Queue::copy_strided`], where either end may be tracked.
///
/// # Safety
///
/// As for that, for an end that is not.
pub unsafe fn copy_strided(
    queue: &Queue,
    to: Strided,
    from: Strided,
    elements: Elements,
    after: &[&Event],
    patience: Duration,
) -> Result<Event> {
    let uses = [from.as_use(elements, false)?, to.as_use(elements, true)?];
    let uses: SmallVec<[Use; 2]> = uses.into_iter().flatten().collect();
    if patience == Duration::MAX {
        check_can_wait(queue, after, &uses)?;
    }
    let (to, from) = (
        (to.as_ptr(), to.strides),
        (from.as_ptr().cast_const(), from.strides),
    );
    // SAFETY: a tracked end lies within its memory and is ordered, and the caller vouches for another.
    submit(queue, after, &uses, |after| unsafe {
        queue.copy_strided(to, from, elements, after, patience)
    })
}

/// Like [`Queue::fill_strided`], where the destination may be tracked.
///
/// # Safety
///
/// As for that, if it is not.
pub unsafe fn fill_strided(
    queue: &Queue,
    to: Strided,
    element: &[u8],
    shape: &[usize],
    after: &[&Event],
) -> Result<Event> {
    let size = element.len();
    let used = to.as_use(Elements { size, shape }, true)?;
    // SAFETY: as for a copy.
    submit(queue, after, used.as_slice(), |after| unsafe {
        queue.fill_strided((to.as_ptr(), to.strides), element, shape, after)
    })
}
