//! The boxes behind handles.
//!
//! Most handles box one pointer, and a stream of commands makes and deletes one event at a time. So
//! each thread keeps the last such box for the next handle, which spares a `malloc` and a `free`.

use std::alloc::Layout;
use std::cell::Cell;
use std::mem::MaybeUninit;

type Word = MaybeUninit<usize>;

thread_local! {
    static SPARE: Cell<Option<Box<Word>>> = const { Cell::new(None) };
}

#[inline]
fn is_word<T>() -> bool {
    Layout::new::<T>() == Layout::new::<Word>()
}

#[inline]
pub(crate) fn new<T>(object: T) -> Box<T> {
    if is_word::<T>()
        && let Ok(Some(spare)) = SPARE.try_with(Cell::take)
    {
        // SAFETY: the two types have one layout, and neither needs its bytes to be valid.
        let spare = unsafe { Box::from_raw(Box::into_raw(spare).cast::<MaybeUninit<T>>()) };
        return Box::write(spare, object);
    }
    Box::new(object)
}

/// Drops the object, and perhaps keeps its box.
#[inline]
pub(crate) fn recycle<T>(boxed: Box<T>) {
    if is_word::<T>() {
        let raw = Box::into_raw(boxed);
        // SAFETY: the object is moved out once, and its box has a word's layout.
        let (object, spare) = unsafe { (raw.read(), Box::from_raw(raw.cast::<Word>())) };
        // A thread that is ending has no spare, and the box is freed with the closure.
        _ = SPARE.try_with(|slot| slot.set(Some(spare)));
        drop(object);
    }
}
