//! The environment variables that drivers read, each at a moment of its own choosing.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// The starts of the environment variables through which drivers change what they compile.
const DRIVER_VARIABLES: [&str; 10] = [
    "POCL_",
    "CL_CONFIG_",
    "VOLCANO_",
    "IGC_",
    "NEO",
    "AMD_OCL_",
    "GPU_",
    "RUSTICL_",
    "CLOVER_",
    "OCLGRIND_",
];

pub(crate) type Variables = BTreeMap<OsString, OsString>;

/// The [`DRIVER_VARIABLES`] that are set, or `None` for good once they have been seen to change:
/// nobody can then say which values a driver has. Call it wherever a driver may read them.
pub(crate) fn settled_variables() -> Option<&'static Variables> {
    static FIRST: OnceLock<Variables> = OnceLock::new();
    static CHANGED: AtomicBool = AtomicBool::new(false);

    let is_drivers = |name: &[u8]| {
        DRIVER_VARIABLES
            .iter()
            .any(|start| name.starts_with(start.as_bytes()))
    };
    let now: Variables = std::env::vars_os()
        .filter(|(name, _)| is_drivers(name.as_encoded_bytes()))
        .collect();
    let first = FIRST.get_or_init(|| now.clone());
    if *first != now {
        CHANGED.store(true, Ordering::Relaxed);
    }
    (!CHANGED.load(Ordering::Relaxed)).then_some(first)
}
