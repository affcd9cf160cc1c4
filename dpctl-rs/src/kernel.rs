//! Kernels.

use std::fmt;

use crate::{Context, KernelInfo, Parameter};

/// A kernel of a [`KernelBundle`](crate::KernelBundle), ready for [`Queue::launch`](crate::Queue::launch).
///
/// It keeps no arguments between launches, so any number of threads may launch it at once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Kernel(pub(crate) dpctl_core::Kernel);

impl Kernel {
    /// The kernel's name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The parameters, in order.
    pub fn parameters(&self) -> &[Parameter] {
        self.0.parameters()
    }

    /// The kernel's limits and needs on the device that it was built for.
    pub fn info(&self) -> &KernelInfo {
        self.0.info()
    }

    /// The context whose queues can launch the kernel.
    pub fn context(&self) -> Context {
        Context(self.0.context().clone())
    }
}

/// Prints the declaration, like `axpy(float a, float* x, float* y)`.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

debug_as_core!(Kernel);
