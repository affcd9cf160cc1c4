//! Kernels whose parameters are known to the compiler.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::{NoUninit, Pod};
use dpctl_core::{Arg, Element, Fit};
use half::f16;

use self::private::{Declare, DeclareAll, Declared, Fills, FillsAll};
use crate::args::Collected;
use crate::buffer::element_of;
use crate::interop::Mem;
use crate::{
    Buffer, BufferArg, Event, Indirect, Kernel, KernelArg, KernelArgs, KernelBundle, Local,
    NdRange, Overwrite, Queue, Result, Value, View, ViewMut,
};

/// A kernel whose parameters have been checked against the [`Signature`] `S`, so that a launch with
/// other arguments does not compile.
///
/// ```
/// # let queue = dpctl::Queue::new()?;
/// let bundle = queue.compile("
///     kernel void axpy(float a, global const float *x, global float *y) {
///         y[get_global_id(0)] += a * x[get_global_id(0)];
///     }")?;
/// let axpy = bundle.typed::<(f32, &[f32], &mut [f32])>("axpy")?;
/// let (x, mut y) = (queue.upload(&[1.0, 2.0])?, queue.upload(&[10.0, 20.0])?);
/// // SAFETY: work-item `i` touches element `i` of each, and both have 2.
/// unsafe { axpy.launch(&queue, 2, (2.0, &x, &mut y))? };
/// assert_eq!(queue.download(&y)?, [12.0, 24.0]);
///
/// assert!(bundle.typed::<(f32, &[i32], &mut [f32])>("axpy").is_err());
/// assert!(bundle.typed::<(f32, &[f32], &[f32])>("axpy").is_err()); // `y` is not `const`
/// # Ok::<(), dpctl::Error>(())
/// ```
///
/// Elements of another type do not compile:
///
/// ```compile_fail,E0277
/// # fn f(queue: dpctl::Queue, sum: dpctl::TypedKernel<(&[f32],)>, x: dpctl::DeviceBuffer<f64>) {
/// unsafe { sum.launch(&queue, 1, (&x,)) };
/// # }
/// ```
///
/// Nor does a shared borrow for what the kernel writes:
///
/// ```compile_fail,E0277
/// # fn f(queue: dpctl::Queue, set: dpctl::TypedKernel<(&mut [f32],)>, x: dpctl::DeviceBuffer<f32>) {
/// unsafe { set.launch(&queue, 1, (&x,)) };
/// # }
/// ```
///
/// Nor does another number of arguments:
///
/// ```compile_fail,E0277
/// # fn f(queue: dpctl::Queue, pair: dpctl::TypedKernel<(i32, i32)>) {
/// unsafe { pair.launch(&queue, 1, (1,)) };
/// # }
/// ```
pub struct TypedKernel<S> {
    kernel: Kernel,
    marker: PhantomData<fn() -> S>,
}

impl KernelBundle {
    /// The kernel of that name, [with its types](Kernel::typed).
    pub fn typed<S: Signature>(&self, name: &str) -> Result<TypedKernel<S>> {
        self.kernel(name)?.typed()
    }
}

impl Kernel {
    /// Checks the parameters against `S`: their number, their types and their `const`. The error
    /// names the first that differs. What the driver does not say about a parameter is taken on trust.
    pub fn typed<S: Signature>(&self) -> Result<TypedKernel<S>> {
        let declared: Vec<_> = S::declare_all().into_iter().flatten().collect();
        let args: Vec<_> = declared.iter().map(Declared::example).collect();
        self.0.check_arguments(&args)?;
        for (index, declared) in declared.iter().enumerate() {
            if let Some((element, is_writable)) = declared.array() {
                if let Fit::Doubtful(error) | Fit::Wrong(error) =
                    self.0.check_array(index, element, is_writable)
                {
                    return Err(error);
                }
            }
        }
        Ok(TypedKernel {
            kernel: self.clone(),
            marker: PhantomData,
        })
    }
}

impl<S> TypedKernel<S> {
    /// Submits the kernel to `queue`, as [`Queue::launch`] does.
    ///
    /// # Safety
    ///
    /// As for [`Queue::launch`]: the types say nothing of how far the kernel indexes.
    #[inline]
    pub unsafe fn launch(
        &self,
        queue: &Queue,
        range: impl Into<NdRange>,
        args: impl ArgsFor<S>,
    ) -> Result<Event> {
        let mut collected = Collected::default();
        args.collect_all(&mut collected);
        // SAFETY: the caller's promise.
        unsafe { queue.launch_collected(&self.kernel, range.into(), &collected) }
    }

    /// The kernel, for its name and its limits.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }
}

impl<S> Clone for TypedKernel<S> {
    fn clone(&self) -> Self {
        Self {
            kernel: self.kernel.clone(),
            marker: PhantomData,
        }
    }
}

impl<S> fmt::Debug for TypedKernel<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kernel.fmt(f)
    }
}

/// The parameters of a [`TypedKernel`]: a tuple of up to 32 of these.
///
/// | Parameter in OpenCL C | In the signature | Argument |
/// |---|---|---|
/// | a number or a vector | `f32`, `[f32; 4]` and so on | the same |
/// | a struct | [`Value<T>`] | the same |
/// | `global const T *`, `constant T *` | `&[T]` | any borrowed buffer or view of `T` |
/// | `global T *` | `&mut [T]` | `&mut Buffer<T>`, [`ViewMut`], `&mut ViewMut`, [`Overwrite`] |
/// | a pointer that may be null | `Option<&[T]>`, `Option<&mut [T]>` | an `Option` of a buffer or view |
/// | a pointer to other code's memory | `*const T`, `*mut T`, [`Mem`] | the same |
/// | `local T *` | [`Local<T>`] | the same |
/// | none, but the kernel follows a stored pointer | `Indirect<&[T]>`, `Indirect<&mut [T]>` | [`Indirect`] |
///
/// The references stand for no borrow. Where a type must be written out, give them `'static`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel's signature",
    note = "write a tuple such as `(f32, &[f32], &mut [f32])`; a single parameter needs a trailing comma"
)]
pub trait Signature: DeclareAll {}

/// A tuple of arguments that suits the [`Signature`] `S`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` are not the arguments of a kernel that takes `{S}`",
    note = "give one argument for each parameter; a single argument needs a trailing comma"
)]
pub trait ArgsFor<S>: KernelArgs + FillsAll<S> {}

#[allow(missing_debug_implementations, reason = "no user can name these")]
mod private {
    use super::{Element, KernelArg};

    /// What a signature says of one parameter.
    pub enum Declared {
        /// As many bytes as it has.
        Value(Element, Vec<u8>),
        Pointer {
            element: Element,
            is_writable: bool,
        },
        Local(Element),
        NativeBuffer,
    }

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be a kernel's parameter",
        note = "write a pointer as `&[T]` or `&mut [T]`, and a struct as `dpctl::Value<T>`"
    )]
    pub trait Declare {
        /// `None` if it stands for no parameter.
        fn declare() -> Option<Declared>;
    }

    pub trait DeclareAll {
        fn declare_all() -> Vec<Option<Declared>>;
    }

    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not an argument for a parameter of type `{P}`",
        note = "pass `&mut buffer` for `&mut [T]`, and `cast` a view whose bits are what the kernel wants"
    )]
    pub trait Fills<P>: KernelArg {}

    pub trait FillsAll<S> {}
}

impl Declared {
    /// An argument of the right sort and size.
    fn example(&self) -> Arg<'_> {
        match self {
            Self::Value(Element::Scalar(scalar), bytes) => Arg::Scalar(*scalar, bytes),
            Self::Value(_, bytes) => Arg::Raw(bytes),
            Self::Pointer { .. } => Arg::Pointer(std::ptr::null()),
            Self::Local(_) => Arg::Local(1),
            Self::NativeBuffer => Arg::Buffer(std::ptr::null_mut()),
        }
    }

    /// The elements that it has or points to, and whether the kernel may write them.
    fn array(&self) -> Option<(Element, bool)> {
        match *self {
            Self::Value(element, _) | Self::Local(element) => Some((element, true)),
            Self::Pointer {
                element,
                is_writable,
            } => Some((element, is_writable)),
            Self::NativeBuffer => None,
        }
    }

    fn value<T: 'static>() -> Option<Self> {
        Some(Self::Value(element_of::<T>(), vec![0; size_of::<T>()]))
    }

    fn pointer<T: 'static>(is_writable: bool) -> Option<Self> {
        let element = element_of::<T>();
        Some(Self::Pointer {
            element,
            is_writable,
        })
    }
}

/// Each row is a parameter, what it declares, and the arguments that fill it.
macro_rules! parameters {
    ($([$($generics:tt)*] $parameter:ty = $declared:expr; $([$($more:tt)*] $argument:ty),+;)+) => {$(
        impl<$($generics)*> Declare for $parameter {
            fn declare() -> Option<Declared> {
                $declared
            }
        }

        $(impl<$($more)*> Fills<$parameter> for $argument {})+
    )+};
}

macro_rules! numbers {
    ($($type:ty),+) => {$(
        parameters! {
            [] $type = Declared::value::<Self>(); [] $type;
            [const N: usize] [$type; N] = Declared::value::<Self>(); [const N: usize] [$type; N];
        }
    )+};
}

numbers!(i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64);

parameters! {
    [T: Pod] &[T] = Declared::pointer::<T>(false);
        [T, K] &Buffer<T, K>, [T, K] &mut Buffer<T, K>, [T] View<'_, T>, [T] &View<'_, T>,
        [T] ViewMut<'_, T>, [T] &ViewMut<'_, T>, [T] &mut ViewMut<'_, T>;
    [T: Pod] &mut [T] = Declared::pointer::<T>(true);
        [T, K] &mut Buffer<T, K>, [T] ViewMut<'_, T>, [T] &mut ViewMut<'_, T>,
        [T, K] Overwrite<&mut Buffer<T, K>>, [T] Overwrite<ViewMut<'_, T>>,
        [T] Overwrite<&mut ViewMut<'_, T>>;
    [T: Pod] Option<&[T]> = <&[T]>::declare(); [T: 'static, B: BufferArg + Fills<&'static [T]>] Option<B>;
    [T: Pod] Option<&mut [T]> = <&mut [T]>::declare();
        [T: 'static, B: BufferArg + Fills<&'static mut [T]>] Option<B>;
    [T: Pod] Indirect<&[T]> = None; [T: 'static, B: BufferArg + Fills<&'static [T]>] Indirect<B>;
    [T: Pod] Indirect<&mut [T]> = None; [T: 'static, B: BufferArg + Fills<&'static mut [T]>] Indirect<B>;
    [T: 'static] *const T = Declared::pointer::<T>(false); [T] *const T;
    [T: 'static] *mut T = Declared::pointer::<T>(true); [T] *mut T;
    [T: NoUninit] Value<T> = Declared::value::<T>(); [T: NoUninit] Value<T>;
    [T: 'static] Local<T> = Some(Declared::Local(element_of::<T>())); [T] Local<T>;
    [] Mem = Some(Declared::NativeBuffer); [] Mem;
}

macro_rules! tuples {
    (@one $($parameter:ident $argument:ident)*) => {
        #[doc(hidden)]
        impl<$($parameter: Declare),*> Signature for ($($parameter,)*) {}

        impl<$($parameter: Declare),*> DeclareAll for ($($parameter,)*) {
            fn declare_all() -> Vec<Option<Declared>> {
                vec![$($parameter::declare()),*]
            }
        }

        #[doc(hidden)]
        impl<$($parameter, $argument: Fills<$parameter>),*> ArgsFor<($($parameter,)*)> for ($($argument,)*) {}

        impl<$($parameter, $argument),*> FillsAll<($($parameter,)*)> for ($($argument,)*) {}
    };
    () => {
        tuples!(@one);
    };
    ($parameter:ident $argument:ident $($rest:ident)*) => {
        tuples!(@one $parameter $argument $($rest)*);
        tuples!($($rest)*);
    };
}

tuples!(
    P0 A0 P1 A1 P2 A2 P3 A3 P4 A4 P5 A5 P6 A6 P7 A7
    P8 A8 P9 A9 P10 A10 P11 A11 P12 A12 P13 A13 P14 A14 P15 A15
    P16 A16 P17 A17 P18 A18 P19 A19 P20 A20 P21 A21 P22 A22 P23 A23
    P24 A24 P25 A25 P26 A26 P27 A27 P28 A28 P29 A29 P30 A30 P31 A31
);
