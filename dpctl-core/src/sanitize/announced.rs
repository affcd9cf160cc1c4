//! The read-only arrays that a binding passes as bare addresses.

use std::cell::RefCell;

thread_local! {
    /// The kernel that this thread is about to launch, and the indices of its read-only arguments.
    static READ_ONLY: RefCell<(String, Vec<usize>)> = RefCell::default();
}

/// Says whether this thread's next launch may write the array that it gives to `kernel` at `index`.
#[inline]
pub fn announce_array(kernel: &str, index: usize, is_writable: bool) {
    #[cold]
    fn note(kernel: &str, index: usize, is_writable: bool) {
        let mut indices = take_read_only(kernel);
        indices.retain(|&other| other != index);
        indices.extend((!is_writable).then_some(index));
        _ = READ_ONLY.try_with(|announced| announced.replace((kernel.to_owned(), indices)));
    }

    if super::is_on() {
        note(kernel, index, is_writable);
    }
}

/// Forgets all that this thread has announced, and returns the indices if it was about `kernel`.
pub(crate) fn take_read_only(kernel: &str) -> Vec<usize> {
    match READ_ONLY.try_with(RefCell::take) {
        Ok((name, indices)) if name == kernel => indices,
        _ => Vec::new(),
    }
}
