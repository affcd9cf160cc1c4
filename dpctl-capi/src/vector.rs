//! The vectors of devices, platforms and events.

use parking_lot::Mutex;

use crate::boundary::{Result, invalid};
use crate::ffi::{Handle, Object, give, list};

/// A list that owns its elements.
pub(crate) struct Vector<T>(Mutex<Vec<T>>);

impl<T> Object for Vector<T> {
    const NOUN: &str = "vector";
}

/// Hands a vector of `items` to the caller.
pub(crate) fn give_vector<T>(items: impl IntoIterator<Item = T>) -> Result<Handle<Vector<T>>> {
    give(Vector(Mutex::new(items.into_iter().collect())))
}

/// A vector of copies of the handles' objects.
///
/// # Safety
///
/// `handles` is null or points to `len` handles.
pub(crate) unsafe fn from_array<T: Object + Clone>(
    handles: *const Handle<T>,
    len: usize,
) -> Result<Handle<Vector<T>>> {
    // SAFETY: the caller's promise.
    let handles = unsafe { list(handles, len, "array") }?;
    give_vector(
        handles
            .iter()
            .map(|handle| handle.get().cloned())
            .collect::<Result<Vec<_>>>()?,
    )
}

impl<T: Object + Clone> Vector<T> {
    pub(crate) fn to_vec(&self) -> Vec<T> {
        self.0.lock().clone()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.lock().len()
    }

    pub(crate) fn clear(&self) {
        self.0.lock().clear();
    }

    pub(crate) fn at(&self, index: usize) -> Result<Handle<T>> {
        let items = self.0.lock();
        match items.get(index) {
            Some(item) => give(item.clone()),
            None => invalid(format!(
                "index {index} is outside a vector of {}",
                items.len()
            )),
        }
    }
}
