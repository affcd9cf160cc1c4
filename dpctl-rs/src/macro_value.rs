//! Rust values, written as OpenCL C.

use self::private::ToC;

/// What [`SourceBuilder::define`](crate::SourceBuilder::define) takes.
///
/// | Value | Becomes |
/// |---|---|
/// | an integer | its digits, with no suffix |
/// | `2.0f32`, `2.0f64` | `2.0f`, `2.0`: a literal of the same type and value |
/// | `true`, `false` | `1`, `0` |
/// | text, such as a type's name | that text, unquoted |
pub trait MacroValue: ToC {}

mod private {
    pub trait ToC {
        fn to_c(&self) -> String;
    }
}

macro_rules! values {
    ($($type:ty),+ => |$this:ident| $text:expr) => {$(
        impl MacroValue for $type {}

        impl ToC for $type {
            fn to_c(&self) -> String {
                let $this = self;
                $text
            }
        }
    )+};
}

values!(i8, u8, i16, u16, i32, u32, i64, u64, isize, usize, str, String => |this| this.to_string());
values!(bool => |this| u8::from(*this).to_string());
values!(f32 => |this| if this.is_finite() {
    format!("{this:?}f")
} else {
    format!("as_float({:#x}u)", this.to_bits())
});
values!(f64 => |this| if this.is_finite() {
    format!("{this:?}")
} else {
    format!("as_double({:#x}ul)", this.to_bits())
});

impl<T: MacroValue + ?Sized> MacroValue for &T {}

impl<T: ToC + ?Sized> ToC for &T {
    fn to_c(&self) -> String {
        T::to_c(self)
    }
}
