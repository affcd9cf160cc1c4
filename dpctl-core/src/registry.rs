//! Finds the object that belongs to a native handle, so that wrapping a handle twice gives one.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use crate::error::Result;
use crate::sync::RwLock;

/// Live objects by their handle's address. A live object retains its handle, so the driver cannot
/// have given that address to another.
pub(crate) struct Registry<T>(RwLock<Table<T>>);

struct Table<T> {
    objects: BTreeMap<usize, Weak<T>>,
    /// The size at which the entries of dropped objects are next removed.
    prune_at: usize,
}

impl<T> Table<T> {
    fn get(&self, handle: usize) -> Option<Arc<T>> {
        self.objects.get(&handle)?.upgrade()
    }

    fn set(&mut self, handle: usize, object: &Arc<T>) {
        if self.objects.len() >= self.prune_at {
            self.objects.retain(|_, object| object.strong_count() > 0);
            self.prune_at = 2 * self.objects.len();
        }
        self.objects.insert(handle, Arc::downgrade(object));
    }
}

impl<T> Registry<T> {
    pub(crate) const fn new() -> Self {
        Self(RwLock::new(Table {
            objects: BTreeMap::new(),
            prune_at: 0,
        }))
    }

    pub(crate) fn get(&self, handle: usize) -> Option<Arc<T>> {
        self.0.read().get(handle)
    }

    /// Records `object`, in place of any earlier one.
    pub(crate) fn set(&self, handle: usize, object: &Arc<T>) {
        self.0.write().set(handle, object);
    }

    /// Records `object` unless there is one already, and returns the one that is recorded.
    pub(crate) fn get_or_insert(&self, handle: usize, object: &Arc<T>) -> Arc<T> {
        let mut table = self.0.write();
        table.get(handle).unwrap_or_else(|| {
            table.set(handle, object);
            Arc::clone(object)
        })
    }

    /// Like [`Self::get_or_insert`], for an object that must not be made twice.
    pub(crate) fn get_or_make(
        &self,
        handle: usize,
        make: impl FnOnce() -> Result<Arc<T>>,
    ) -> Result<Arc<T>> {
        let mut table = self.0.write();
        match table.get(handle) {
            Some(object) => Ok(object),
            None => make().inspect(|object| table.set(handle, object)),
        }
    }

    pub(crate) fn all(&self) -> Vec<Arc<T>> {
        let table = self.0.read();
        table.objects.values().filter_map(Weak::upgrade).collect()
    }
}
