//! The hashes that name programs.

use std::sync::LazyLock;

use super::file::MAGIC;
use super::is_pure;
use crate::device::{Device, DeviceType};
use crate::{cl, os};

pub(crate) type Key = blake3::Hash;

/// Hashes a list of fields, so that no two lists give the same key.
#[derive(Default)]
pub(crate) struct KeyBuilder(blake3::Hasher);

impl KeyBuilder {
    pub(crate) fn field(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        let field = field.as_ref();
        self.0
            .update(&(field.len() as u64).to_le_bytes())
            .update(field);
        self
    }

    pub(crate) fn finish(&self) -> Key {
        self.0.finalize()
    }
}

/// Extends the key of a program's inputs with all that can differ between processes and machines.
/// `None` if the environment gives the compiler options that may bring in more.
pub(crate) fn disk_key(inputs: &Key, device: &Device, variables: &cl::Variables) -> Option<Key> {
    let (info, platform) = (device.info(), device.platform());
    let mut key = KeyBuilder::default();
    key.field(inputs.as_bytes())
        .field(env!("CARGO_PKG_VERSION"))
        // Two builds that share a folder must not keep replacing each other's files.
        .field(MAGIC)
        .field(platform.name())
        .field(platform.version())
        .field(&info.name)
        .field(&info.vendor)
        .field(&info.version)
        .field(&info.driver_version)
        .field(info.extensions.join(" "))
        .field(info.address_bits.to_le_bytes())
        .field(info.max_compute_units.to_le_bytes());
    if info.device_type == DeviceType::Cpu {
        key.field(&*CPU_FEATURES);
    }
    for (name, value) in variables {
        let name = name.to_string_lossy();
        let holds_options = name.contains("OPTIONS") || name.contains("FLAGS");
        let options = value.to_string_lossy();
        // The language's version decides whether bundles can share a program.
        if holds_options && (!is_pure(b"", &options) || options.contains("-cl-std")) {
            return None;
        }
        key.field(&*name).field(value.as_encoded_bytes());
    }
    Some(key.finish())
}

/// Virtual machines give different processors one name, and may share a home folder.
static CPU_FEATURES: LazyLock<String> = LazyLock::new(os::cpu_features);
