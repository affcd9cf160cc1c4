//! The arguments of a launch.

use std::ffi::c_void;
use std::marker::PhantomData;

use bytemuck::{NoUninit, bytes_of};
use dpctl_core::tracked::{Access, Use};
use dpctl_core::{Arg, Element, ScalarType};
use half::f16;
use smallvec::SmallVec;

use self::private::{Collect, CollectAll};
use crate::interop::Mem;
use crate::{Buffer, View, ViewMut};

/// One argument of [`Queue::launch`](crate::Queue::launch).
///
/// | Parameter in OpenCL C | Argument |
/// |---|---|
/// | `char` to `ulong`, `half`, `float`, `double` | `i8` to `u64`, [`f16`](struct@f16), `f32`, `f64` |
/// | a vector, such as `float4` | an array, such as `[f32; 4]`; three lanes take four |
/// | a struct | [`Value`] |
/// | `global const T *`, `constant T *` | `&Buffer<T>`, [`View`] |
/// | `global T *` | `&mut Buffer<T>`, [`ViewMut`], `&mut ViewMut` |
/// | `global T *` that is only written, all of it | [`Overwrite`] |
/// | a pointer that may be null | an `Option` of one of those |
/// | a pointer to other code's memory | a raw pointer, [`Mem`] |
/// | `local T *` | [`Local`] |
/// | none, but the kernel follows a stored pointer | [`Indirect`] |
///
/// `usize` is not an argument, since a kernel cannot take `size_t`:
///
/// ```compile_fail,E0277
/// # fn f(queue: dpctl::Queue, kernel: dpctl::Kernel) {
/// unsafe { queue.launch(&kernel, 1, (5usize,)) };
/// # }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel's argument",
    note = "pass a buffer as `&buffer` or `&mut buffer`, a struct as `dpctl::Value(x)`, and a `usize` or `bool` as an integer of the kernel's width"
)]
pub trait KernelArg: Collect {}

/// All the arguments of a launch: a tuple of up to 32 [`KernelArg`]s, or for a list that is only
/// known at run time, a `Vec<Box<dyn KernelArg + '_>>`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of kernel arguments",
    note = "a single argument needs a trailing comma, as in `(&mut buffer,)`"
)]
pub trait KernelArgs: CollectAll {}

/// A plain-data struct, passed by value. Give it `#[repr(C)]`, the kernel's layout with padding
/// spelt out, and `#[derive(bytemuck::NoUninit)]`.
#[derive(Clone, Copy, Debug)]
pub struct Value<T>(pub T);

/// Uninitialised local memory for each work-group.
#[derive(Clone, Copy, Debug)]
pub struct Local<T> {
    len: usize,
    marker: PhantomData<T>,
}

impl<T> Local<T> {
    /// Room for `len` elements.
    pub const fn new(len: usize) -> Self {
        Self {
            len,
            marker: PhantomData,
        }
    }
}

/// A buffer or view that the kernel reaches through a [pointer](Buffer::as_ptr) stored in other
/// memory. It is ordered and moved to the device like an argument, but fills no parameter.
#[derive(Clone, Copy, Debug)]
pub struct Indirect<B>(pub B);

/// A buffer or view of which the kernel writes every element and reads none, as in
/// `Overwrite(&mut buffer)`. A buffer from [`Buffer::for_overwrite`] is then never zeroed, and the
/// launch runs even if the last write to those elements failed.
#[derive(Debug)]
pub struct Overwrite<B>(pub B);

pub(crate) use self::private::Collected;

pub(crate) mod private {
    use super::{Arg, Element, SmallVec, Use, c_void};

    /// Sized so that no tuple needs the heap, unless it has a great many buffers.
    #[derive(Default)]
    #[allow(missing_debug_implementations, reason = "no user can name it")]
    pub struct Collected<'a> {
        pub(crate) args: SmallVec<[Arg<'a>; 32]>,
        pub(crate) uses: SmallVec<[Use<'a>; 16]>,
        pub(crate) arrays: SmallVec<[Array; 16]>,
        pub(crate) indirect: SmallVec<[*const c_void; 4]>,
    }

    /// An argument whose elements are to be compared with its parameter's.
    pub(crate) struct Array {
        pub(crate) parameter: usize,
        pub(crate) element: Element,
        /// Its place among the uses. A vector that is passed by value has none.
        pub(crate) use_index: Option<usize>,
    }

    impl<'a> Collected<'a> {
        #[inline]
        pub(super) fn push_array(&mut self, arg: Arg<'a>, element: Element, used: Option<Use<'a>>) {
            self.arrays.push(Array {
                parameter: self.args.len(),
                element,
                use_index: used.is_some().then_some(self.uses.len()),
            });
            self.args.push(arg);
            if let Some(used) = used {
                self.uses.push(used);
            }
        }
    }

    pub trait Collect {
        fn collect<'a>(&'a self, into: &mut Collected<'a>);
    }

    pub trait CollectAll {
        fn collect_all<'a>(&'a self, into: &mut Collected<'a>);
    }
}

/// A borrowed buffer or a view: `&Buffer` or [`View`] to read, `&mut Buffer` or [`ViewMut`] to
/// write.
pub trait BufferArg: KernelArg {}

macro_rules! argument {
    ([$($generics:tt)*] $type:ty, |$this:ident, $into:ident| $collect:expr) => {
        impl<$($generics)*> KernelArg for $type {}

        impl<$($generics)*> Collect for $type {
            #[inline]
            fn collect<'a>(&'a self, $into: &mut Collected<'a>) {
                let $this = self;
                $collect;
            }
        }
    };
}

macro_rules! scalars {
    ($($type:ty => $scalar:ident),+) => {$(
        argument!([] $type, |this, into| into.args.push(Arg::Scalar(ScalarType::$scalar, bytes_of(this))));
        argument!([const N: usize] [$type; N], |this, into| {
            let element = Element::Array { scalar: ScalarType::$scalar, size: size_of::<Self>() };
            into.push_array(Arg::Raw(bytemuck::cast_slice(this)), element, None);
        });
    )+};
}

scalars! {
    i8 => I8, u8 => U8, i16 => I16, u16 => U16, i32 => I32, u32 => U32, i64 => I64, u64 => U64,
    f16 => F16, f32 => F32, f64 => F64
}

macro_rules! buffers {
    ($([$($generics:tt)*] $type:ty, $access:ident |$this:ident| $borrowed:expr;)+) => {$(
        impl<$($generics)*> BufferArg for $type {}

        argument!([$($generics)*] $type, |$this, into| {
            let view = View::<T>::from($borrowed);
            let used = view.used_for(Access::$access);
            into.push_array(Arg::Pointer(used.as_ptr()), view.element(), Some(used));
        });
    )+};
}

buffers! {
    [T, K] &Buffer<T, K>, Read |this| *this;
    [T, K] &mut Buffer<T, K>, Modify |this| &**this;
    [T] View<'_, T>, Read |this| this;
    [T] &View<'_, T>, Read |this| *this;
    [T] ViewMut<'_, T>, Modify |this| this;
    [T] &ViewMut<'_, T>, Read |this| *this;
    [T] &mut ViewMut<'_, T>, Modify |this| &**this;
}

argument!([T, K] Overwrite<&mut Buffer<T, K>>, |this, into| collect_for_overwrite(&this.0, into));
argument!([T] Overwrite<ViewMut<'_, T>>, |this, into| collect_for_overwrite(&this.0, into));
argument!([T] Overwrite<&mut ViewMut<'_, T>>, |this, into| collect_for_overwrite(&this.0, into));

#[inline]
fn collect_for_overwrite<'a>(buffer: &'a impl BufferArg, into: &mut Collected<'a>) {
    buffer.collect(into);
    if let Some(used) = into.uses.last_mut() {
        used.access = Access::Overwrite;
    }
}

argument!([T: NoUninit] Value<T>, |this, into| into.args.push(Arg::Raw(bytes_of(&this.0))));
argument!([T] Local<T>, |this, into| into.args.push(Arg::Local(this.len.saturating_mul(size_of::<T>()))));
argument!([T] *const T, |this, into| into.args.push(Arg::Pointer(this.cast())));
argument!([T] *mut T, |this, into| into.args.push(Arg::Pointer(this.cast_const().cast())));
argument!([] Mem, |this, into| into.args.push(Arg::Buffer(this.0)));
argument!([B: BufferArg] Option<B>, |this, into| match this {
    Some(buffer) => buffer.collect(into),
    None => into.args.push(Arg::Pointer(std::ptr::null())),
});
argument!([B: BufferArg] Indirect<B>, |this, into| {
    this.0.collect(into);
    into.arrays.pop();
    if let Some(Arg::Pointer(pointer)) = into.args.pop() {
        into.indirect.push(pointer);
    }
});

// Not a slice, whose shared borrow would let a `&mut Buffer` in it be read during the launch.
impl KernelArgs for Vec<Box<dyn KernelArg + '_>> {}

impl CollectAll for Vec<Box<dyn KernelArg + '_>> {
    fn collect_all<'a>(&'a self, into: &mut Collected<'a>) {
        self.iter().for_each(|arg| arg.collect(into));
    }
}

impl KernelArgs for () {}

impl CollectAll for () {
    fn collect_all<'a>(&'a self, _: &mut Collected<'a>) {}
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[doc(hidden)]
        impl<$first: KernelArg, $($rest: KernelArg),*> KernelArgs for ($first, $($rest),*) {}

        impl<$first: KernelArg, $($rest: KernelArg),*> CollectAll for ($first, $($rest),*) {
            #[inline]
            #[allow(non_snake_case)]
            fn collect_all<'a>(&'a self, into: &mut Collected<'a>) {
                let ($first, $($rest),*) = self;
                $first.collect(into);
                $($rest.collect(into);)*
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X Y Z AA AB AC AD AE AF);
