//! Finds the object that already wraps a native handle, so that wrapping it twice gives one.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::{Arc, Weak};

use parking_lot::RwLock;
use smallvec::SmallVec;

/// Live objects by handle. A live object retains its handle, so its key cannot have been reused.
pub(crate) struct Wrapped<T>(RwLock<Table<T>>);

struct Table<T> {
    objects: BTreeMap<usize, Weak<T>>,
    /// The size at which dead entries are next swept out.
    sweep_at: usize,
}

impl<T> Wrapped<T> {
    pub(crate) const fn new() -> Self {
        Self(RwLock::new(Table {
            objects: BTreeMap::new(),
            sweep_at: 0,
        }))
    }

    pub(crate) fn get(&self, handle: *mut c_void) -> Option<Arc<T>> {
        self.0.read().objects.get(&handle.addr())?.upgrade()
    }

    /// Records `object` unless another thread's got there first, and returns the one that stands.
    pub(crate) fn insert(&self, handle: *mut c_void, object: &Arc<T>) -> Arc<T> {
        let mut table = self.0.write();
        if let Some(earlier) = table.objects.get(&handle.addr()).and_then(Weak::upgrade) {
            return earlier;
        }
        if table.objects.len() >= table.sweep_at {
            table.objects.retain(|_, object| object.strong_count() > 0);
            table.sweep_at = 2 * table.objects.len();
        }
        table.objects.insert(handle.addr(), Arc::downgrade(object));
        Arc::clone(object)
    }

    /// Every live object but the one whose handle is at `except`.
    pub(crate) fn all(&self, except: Option<usize>) -> SmallVec<[Arc<T>; 4]> {
        let table = self.0.read();
        let others = table
            .objects
            .iter()
            .filter(|(handle, _)| Some(**handle) != except);
        others.filter_map(|(_, object)| object.upgrade()).collect()
    }
}
