//! The real drivers that a test can ask for by name.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// A real OpenCL driver.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Driver {
    /// The distribution's PoCL.
    Pocl,
    /// PoCL 7 from conda-forge.
    Pocl7,
    /// Intel's CPU driver.
    Intel,
    /// Oclgrind, an OpenCL 1.2 simulator.
    Oclgrind,
}

impl Driver {
    /// The variable through which `make test` names the driver's library.
    fn variable(self) -> String {
        format!("DPCTL_TEST_ICD_{self:?}").to_uppercase()
    }

    /// The library, as an `.icd` file would name it, or why there is none.
    pub fn library(self) -> Result<PathBuf, String> {
        let variable = self.variable();
        let named = env::var_os(&variable).filter(|path| !path.is_empty());
        named
            .map(PathBuf::from)
            .or_else(|| self.system_library())
            .ok_or_else(|| {
                format!(
                    "the {self:?} driver is absent (`make test` installs it and sets {variable})"
                )
            })
    }

    fn system_library(self) -> Option<PathBuf> {
        match self {
            Self::Pocl => Some(
                fs::read_to_string("/etc/OpenCL/vendors/pocl.icd")
                    .ok()?
                    .trim()
                    .into(),
            ),
            Self::Oclgrind => {
                let path = Path::new("/usr/lib/oclgrind/liboclgrind-rt-icd.so");
                path.exists().then(|| path.into())
            }
            Self::Pocl7 | Self::Intel => None,
        }
    }
}
