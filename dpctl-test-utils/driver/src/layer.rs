//! The stack of layers between the exports and the real loader.

use std::sync::LazyLock;

use dpctl_test_opencl::*;

use crate::config::CONFIG;
use crate::discrete::Discrete;
use crate::fatal;
use crate::late_failure::LateFailure;
use crate::ledger::Ledger;
use crate::misreport::Misreport;
use crate::quirks::Quirks;
use crate::strict::{FlushRule, Strict, Usm};

pub(crate) type Below = &'static dyn Layer;

macro_rules! define_layer {
    ($($origin:ident $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        /// An implementation of OpenCL. Each function goes to the layer below unless overridden.
        ///
        /// The contract of each is the specification's, so a layer may read what its arguments
        /// point to and pass them on.
        pub(crate) trait Layer: Sync {
            fn below(&self) -> Below;

            $(unsafe fn $name(&self, $($argument: $type),*) -> $result {
                // SAFETY: the caller's arguments, unchanged.
                unsafe { self.below().$name($($argument),*) }
            })*
        }

        impl Layer for Library {
            fn below(&self) -> Below {
                unreachable!("the loader overrides every function")
            }

            $(unsafe fn $name(&self, $($argument: $type),*) -> $result {
                // SAFETY: the caller's arguments, unchanged.
                unsafe { Library::$name(self, $($argument),*) }
            })*
        }
    };
}
for_all_functions!(define_layer);

pub(crate) static LOADER: LazyLock<Library> = LazyLock::new(|| {
    // SAFETY: this is the system's OpenCL library.
    unsafe { Library::open(Library::LOADER.as_ref()) }
        .unwrap_or_else(|error| fatal(format_args!("cannot open the ICD loader: {error:?}")))
});

pub(crate) static STACK: LazyLock<Below> = LazyLock::new(|| {
    fn leak(layer: impl Layer + 'static) -> Below {
        Box::leak(Box::new(layer))
    }
    let mut stack: Below = &*LOADER;
    if CONFIG.discrete {
        stack = leak(Discrete(stack));
    }
    stack = leak(Misreport(stack));
    if CONFIG.strict {
        stack = leak(Quirks(leak(Strict(stack))));
        if CONFIG.emulates_usm() {
            stack = leak(Usm(stack));
        }
        stack = leak(FlushRule(stack));
    }
    leak(Ledger(leak(LateFailure(stack))))
});
