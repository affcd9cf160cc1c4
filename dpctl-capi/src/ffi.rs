//! The types of parameters and results, and the pointer handling behind them.

use std::ffi::{CStr, c_char, c_int};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::marker::PhantomData;
use std::path::Path;
use std::{ptr, slice};

use dpctl_core::{Error, ErrorKind, Queue, c_runtime};

use crate::boundary::{Failure, Result, invalid};

/// The longest list of events, arguments, devices or constants that a call takes.
const MAX_LIST_LEN: usize = Queue::MAX_DEPENDENCIES;

/// Something that C holds by a [`Handle`].
pub(crate) trait Object {
    /// What messages call it.
    const NOUN: &str;
}

/// A handle: null, or a box that [`Handle::new`] made and nobody has deleted. Dropping one
/// leaves the object alone.
#[repr(transparent)]
pub(crate) struct Handle<T>(*mut T);

impl<T: Object> Handle<T> {
    #[inline]
    pub(crate) fn new(object: T) -> Self {
        Self(Box::into_raw(Box::new(object)))
    }

    #[inline]
    pub(crate) fn optional(&self) -> Option<&T> {
        // SAFETY: a handle is null or a live box.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub(crate) fn get(&self) -> Result<&T> {
        self.optional().ok_or(Failure::Null(T::NOUN))
    }

    /// The object of a handle that its owner has given up.
    #[inline]
    pub(crate) fn take(self) -> Option<Box<T>> {
        // SAFETY: the handle is a live box, and nobody else will use it.
        (!self.0.is_null()).then(|| unsafe { Box::from_raw(self.0) })
    }

    #[inline]
    pub(crate) fn delete(self) -> Result<()> {
        drop(self.take());
        Ok(())
    }

    /// Lends `object` to a callback of C's, which must neither delete the handle nor keep it.
    pub(crate) fn lend(object: T, callback: impl FnOnce(Self)) {
        let handle = Self::new(object);
        callback(Self(handle.0));
        drop(handle.take());
    }

    #[inline]
    pub(crate) fn copy(&self) -> Result<Self>
    where
        T: Clone,
    {
        self.get().cloned().map(Self::new)
    }

    pub(crate) fn equals(&self, other: &Self) -> Result<bool>
    where
        T: Eq,
    {
        Ok(self.get()? == other.get()?)
    }

    /// Never 0, which is the failure value.
    pub(crate) fn hash(&self) -> Result<usize>
    where
        T: Hash,
    {
        let mut hasher = DefaultHasher::new();
        self.get()?.hash(&mut hasher);
        Ok((hasher.finish() as usize).max(1))
    }
}

impl<T> Default for Handle<T> {
    #[inline]
    fn default() -> Self {
        Self(ptr::null_mut())
    }
}

/// Hands `object` to the caller.
#[inline]
pub(crate) fn give<T: Object>(object: T) -> Result<Handle<T>> {
    Ok(Handle::new(object))
}

/// An enum parameter. C may pass any integer, so it is never read as the Rust enum.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct Unchecked<E>(c_int, PhantomData<E>);

impl<E: Copy + Into<c_int>> Unchecked<E> {
    #[inline]
    pub(crate) fn is(self, value: E) -> bool {
        self.0 == value.into()
    }

    /// The meaning that `table` gives to the value.
    #[inline]
    pub(crate) fn lookup<T: Copy>(self, table: &[(E, T)]) -> Option<T> {
        // Most tables are in the enum's order, with no gaps.
        let likely = table.get(self.0.wrapping_sub(table.first()?.0.into()) as usize);
        let mut rows = likely.into_iter().chain(table);
        rows.find(|row| self.is(row.0)).map(|row| row.1)
    }

    /// The failure for a value that is not `what` it should be.
    #[cold]
    pub(crate) fn refuse<T>(self, what: &str) -> Result<T> {
        invalid(format!("{} is not {what}", self.0))
    }
}

/// A string parameter: null, or terminated and valid during the call.
#[repr(transparent)]
pub(crate) struct Text(*const c_char);

impl Text {
    pub(crate) fn optional(&self) -> Option<&CStr> {
        // SAFETY: the string is terminated, and outlives the call.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    pub(crate) fn get(&self, what: &'static str) -> Result<&CStr> {
        self.optional().ok_or(Failure::Null(what))
    }

    pub(crate) fn path(&self, what: &'static str) -> Result<&Path> {
        match c_runtime::path(self.get(what)?) {
            Some(path) => Ok(path),
            None => invalid(format!("the {what} is not UTF-8")),
        }
    }

    pub(crate) fn optional_path(&self, what: &'static str) -> Result<Option<&Path>> {
        self.optional().map(|_| self.path(what)).transpose()
    }
}

/// The `len` items at `items`, which may be null only if there are none.
///
/// # Safety
///
/// `items` is null or points to `len` items that stay unchanged during `'a`.
#[inline]
pub(crate) unsafe fn list<'a, T>(
    items: *const T,
    len: usize,
    what: &'static str,
) -> Result<&'a [T]> {
    if len > MAX_LIST_LEN {
        return invalid(format!(
            "the {what} has {len} entries, and the limit is {MAX_LIST_LEN}"
        ));
    }
    // SAFETY: the caller's promise.
    unsafe { view(items, len, what) }
}

/// Like [`list`], for data with no limit of its own.
///
/// # Safety
///
/// As for [`list`].
#[inline]
pub(crate) unsafe fn view<'a, T>(
    items: *const T,
    len: usize,
    what: &'static str,
) -> Result<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    if items.is_null() {
        return Err(Failure::Null(what));
    }
    if !items.is_aligned() || len > isize::MAX as usize / size_of::<T>() {
        return invalid(format!("no {what} can have {len} entries at {items:p}"));
    }
    // SAFETY: the caller's promise, and the checks above.
    Ok(unsafe { slice::from_raw_parts(items, len) })
}

/// A result from `malloc`, which the caller frees with one of the deleters in `utils`.
#[repr(transparent)]
pub(crate) struct Array<T>(*mut T);

pub(crate) type OwnedText = Array<u8>;
pub(crate) type OwnedSizes = Array<usize>;
pub(crate) type OwnedInts = Array<c_int>;

impl<T: Copy> Array<T> {
    /// A copy of `items`, or null if there are none.
    pub(crate) fn new(items: &[T]) -> Result<Self> {
        if items.is_empty() {
            return Ok(Self::default());
        }
        let copy = Self::allocate(items.len())?;
        // SAFETY: the new block has room for the items.
        unsafe { copy.0.copy_from_nonoverlapping(items.as_ptr(), items.len()) };
        Ok(copy)
    }

    /// Copies what `items` gives and stores its length in `len`, which is 0 after a failure.
    pub(crate) fn with_len<L: AsRef<[T]>>(
        len: Option<&mut usize>,
        items: impl FnOnce() -> Result<L>,
    ) -> Result<Self> {
        let len = len.ok_or(Failure::Null("pointer for the length"))?;
        *len = 0;
        let items = items()?;
        let copy = Self::new(items.as_ref())?;
        *len = items.as_ref().len();
        Ok(copy)
    }

    fn allocate(len: usize) -> Result<Self> {
        // SAFETY: `malloc` takes any size, and aligns for every type that we return.
        let block = unsafe { libc::malloc(len * size_of::<T>()) };
        if block.is_null() {
            return Err(Error::new(ErrorKind::OutOfMemory, "no memory for the result").into());
        }
        Ok(Self(block.cast()))
    }

    pub(crate) fn delete(self) {
        // SAFETY: the block is null or from `malloc`, and its owner has given it up.
        unsafe { libc::free(self.0.cast()) }
    }
}

impl<T> Default for Array<T> {
    fn default() -> Self {
        Self(ptr::null_mut())
    }
}

/// Hands a copy of `text` to the caller.
pub(crate) fn give_text(text: &str) -> Result<OwnedText> {
    let copy = OwnedText::allocate(text.len() + 1)?;
    // SAFETY: the new block has room for the text and its terminator.
    unsafe {
        copy.0.copy_from_nonoverlapping(text.as_ptr(), text.len());
        copy.0.add(text.len()).write(0);
    }
    Ok(copy)
}

/// Writes `text` to standard output, after whatever C has buffered for it.
pub(crate) fn print(text: &str) -> Result<()> {
    c_runtime::flush_stdout();
    let mut out = std::io::stdout().lock();
    let written = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    written.map_err(|error| Error::new(ErrorKind::Driver, format!("cannot print: {error}")).into())
}
