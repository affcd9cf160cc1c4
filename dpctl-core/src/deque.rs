//! What `VecDeque` lacks in the oldest Rust that we support.

use std::collections::VecDeque;

/// Removes and returns the first item, if `is_wanted` accepts it.
#[inline]
pub(crate) fn pop_front_if<T>(
    items: &mut VecDeque<T>,
    is_wanted: impl FnOnce(&mut T) -> bool,
) -> Option<T> {
    is_wanted(items.front_mut()?).then(|| items.pop_front())?
}
