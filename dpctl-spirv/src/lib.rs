//! Validates SPIR-V modules of OpenCL kernels, and translates them to OpenCL C for the drivers that
//! take no SPIR-V. This is a part of dpctl-rs, and its interface may change in any release.
//!
//! [`Module::parse`] reads and validates a module, and [`Module::translate`] writes it as OpenCL C
//! for a [`Target`]. Nothing here calls OpenCL.
//!
//! - A kernel is translated exactly, or refused with the name of the instruction in the way.
//! - No input causes a panic or deep recursion, and time and memory grow in step with the module.
//! - The module's names and strings reach the C only as harmless identifiers and escaped literals.

#![forbid(unsafe_code)]

mod error;
mod module;
mod opencl_std;
mod signature;
mod translate;
mod validate;

pub use self::error::Error;
pub use self::module::{Module, is_spirv};
pub use self::signature::{Data, Kernel, Parameter, Passing};
pub use self::translate::{SubGroups, Target, TranslatedKernel, Translation};

impl Module {
    /// Reads a module in either byte order, and validates it.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let module = Self::read(bytes)?;
        validate::check(&module)?;
        Ok(module)
    }

    /// The same module with other defaults for its specialization constants, which are given as an
    /// id and the bytes of a value. Of two values for one id, the later counts.
    pub fn specialize(&self, values: &[(u32, &[u8])]) -> Result<Self, Error> {
        Self::parse(&self.with_defaults(values))
    }
}
