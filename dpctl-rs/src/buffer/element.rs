//! What a kernel's parameter is compared with.

use std::any::TypeId;

use dpctl_core::{Element, ScalarType};
use half::f16;

/// Describes `T`, which is known by its size alone unless it is a number or a vector of them.
#[inline]
pub(crate) fn element_of<T: 'static>() -> Element {
    let (id, size) = (TypeId::of::<T>(), size_of::<T>());
    macro_rules! find {
        ($($type:ty => $scalar:ident),+) => {$(
            let scalar = ScalarType::$scalar;
            if id == TypeId::of::<$type>() {
                return Element::Scalar(scalar);
            }
            if vectors_of::<$type>().contains(&id) {
                return Element::Array { scalar, size };
            }
        )+};
    }
    find! {
        f32 => F32, f64 => F64, f16 => F16, i32 => I32, u32 => U32, i64 => I64, u64 => U64,
        i16 => I16, u16 => U16, i8 => I8, u8 => U8
    }
    Element::Other { size }
}

#[inline]
fn vectors_of<T: 'static>() -> [TypeId; 5] {
    [
        TypeId::of::<[T; 2]>(),
        TypeId::of::<[T; 3]>(),
        TypeId::of::<[T; 4]>(),
        TypeId::of::<[T; 8]>(),
        TypeId::of::<[T; 16]>(),
    ]
}
