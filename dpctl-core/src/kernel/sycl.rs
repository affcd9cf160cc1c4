//! The kernels of a SYCL source, which may lie in several programs.

use std::collections::BTreeMap;

use super::{Kernel, KernelBundle};
use crate::error::{ErrorKind, Result, error};
use crate::program::not_found;
use crate::program::sycl::{Compiled, Part};

pub(super) struct SyclKernels {
    /// The programs that could be built. Never empty.
    pub(super) parts: Vec<KernelBundle>,
    /// The part that has each kernel and its name there, or why it was left out.
    by_name: BTreeMap<String, Result<(KernelBundle, String)>>,
    /// The names of those that were not left out.
    pub(super) names: Vec<String>,
    pub(super) log: String,
}

impl SyclKernels {
    /// A part that does not suit the device is left out. It is an error if that leaves none.
    pub(super) fn new(
        Compiled { parts, mut log }: Compiled,
        build: impl Fn(&[u8]) -> Result<KernelBundle>,
    ) -> Result<Self> {
        let (mut built, mut by_name, mut first_failure) = (Vec::new(), BTreeMap::new(), None);
        for Part { module, kernels } in parts {
            let part = build(&module);
            match &part {
                Ok(part) => {
                    log += part.build_log();
                    built.push(part.clone());
                }
                Err(error) if matches!(error.kind(), ErrorKind::Build | ErrorKind::Unsupported) => {
                    log += &format!("warning: {error}\n");
                    first_failure.get_or_insert_with(|| error.clone());
                }
                Err(error) => return Err(error.clone()),
            }
            for (name, symbol) in kernels {
                let place = part.clone().and_then(|part| {
                    part.program().find(&symbol)?;
                    Ok((part, symbol))
                });
                by_name.insert(name, place);
            }
        }
        if built.is_empty() {
            return Err(first_failure.unwrap_or_else(|| {
                error!(
                    Build,
                    "the SYCL source has no kernel: mark a function with \
                     SYCL_EXT_ONEAPI_FUNCTION_PROPERTY, and register the name of a template"
                )
            }));
        }
        let names = by_name.iter().filter(|(_, place)| place.is_ok());
        Ok(Self {
            parts: built,
            names: names.map(|(name, _)| name.clone()).collect(),
            by_name,
            log,
        })
    }

    pub(super) fn kernel(&self, name: &str) -> Result<Kernel> {
        match self.by_name.get(name) {
            Some(Ok((part, symbol))) => Kernel::renamed(part, symbol, name),
            Some(Err(error)) => Err(error.clone()),
            None => Err(not_found(name, self.names.iter().map(String::as_str))),
        }
    }

    pub(super) fn has_kernel(&self, name: &str) -> bool {
        self.by_name.get(name).is_some_and(Result::is_ok)
    }
}
