//! The format of a cache file.
//!
//! A file is [`MAGIC`], the program's key, a [`Body`] in Borsh, and the BLAKE3 hash of all that.

use std::io;

use super::Key;
use crate::arg::ScalarType;
use crate::signature::{DataType, Parameter, ParameterKind, Signature};

/// Its last byte is the version of the format.
pub(super) const MAGIC: &[u8; 8] = b"dpctlrs\x04";

/// The log, each kernel's name and parameters, and the driver's binary. These are tuples so that no
/// public type has to implement another crate's traits.
type Body = (String, Vec<(String, Vec<StoredParameter>)>, Vec<u8>);
/// The kind as a tag and a detail, the name, the type's name, the data's type, and `const`.
type StoredParameter = ((u8, usize), String, String, StoredType, Option<bool>);
/// The lanes and the scalar type, or 0 and an aggregate's size.
type StoredType = Option<(u8, usize)>;

/// A built program, with the facts that drivers forget when they load a binary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CachedProgram {
    pub(crate) log: String,
    pub(crate) kernels: Vec<Signature>,
    pub(crate) binary: Vec<u8>,
}

impl CachedProgram {
    pub(super) fn encode(&self, key: &Key) -> io::Result<Vec<u8>> {
        let kernels: Vec<(_, Vec<_>)> = (self.kernels.iter())
            .map(|kernel| (&kernel.name, kernel.parameters.iter().map(store).collect()))
            .collect();
        let mut file = [MAGIC, &key.as_bytes()[..]].concat();
        borsh::to_writer(&mut file, &(&self.log, kernels, &self.binary))?;
        let checksum = blake3::hash(&file);
        file.extend(checksum.as_bytes());
        Ok(file)
    }

    /// `None` unless `file` is exactly what [`Self::encode`] wrote for `key`.
    pub(crate) fn decode(file: &[u8], key: &Key) -> Option<Self> {
        let (content, checksum) = file.split_last_chunk()?;
        let body = content.strip_prefix(MAGIC)?.strip_prefix(key.as_bytes())?;
        (blake3::hash(content) == *checksum).then(|| Self::decode_body(body))?
    }

    pub(crate) fn decode_body(body: &[u8]) -> Option<Self> {
        let (log, kernels, binary): Body = borsh::from_slice(body).ok()?;
        let kernels = kernels.into_iter().map(|(name, parameters)| {
            let parameters = parameters.into_iter().map(load).collect::<Option<_>>()?;
            Some(Signature { name, parameters })
        });
        Some(Self {
            log,
            kernels: kernels.collect::<Option<_>>()?,
            binary,
        })
    }
}

fn store(parameter: &Parameter) -> StoredParameter {
    let kind = match parameter.kind() {
        ParameterKind::Unknown => (0, 0),
        ParameterKind::Pointer => (1, parameter.is_in_constant_space().into()),
        ParameterKind::Local => (2, 0),
        ParameterKind::Image => (3, 0),
        ParameterKind::Handle => (4, 0),
        ParameterKind::Scalar(scalar) => (5, scalar as usize),
        ParameterKind::Value { size: None } => (6, 0),
        ParameterKind::Value { size: Some(size) } => (7, size),
    };
    let text = |text: Option<&str>| text.unwrap_or_default().to_owned();
    let data_type = parameter.data_type().map(|known| match known {
        DataType::Numbers { scalar, lanes } => (lanes, scalar as usize),
        DataType::Aggregate { size } => (0, size),
    });
    let (name, type_name) = (text(parameter.name()), text(parameter.type_name()));
    (kind, name, type_name, data_type, parameter.is_const())
}

fn load((kind, name, type_name, data_type, is_const): StoredParameter) -> Option<Parameter> {
    let is_in_constant_space = kind == (1, 1);
    let kind = match kind {
        (0, 0) => ParameterKind::Unknown,
        (1, 0 | 1) => ParameterKind::Pointer,
        (2, 0) => ParameterKind::Local,
        (3, 0) => ParameterKind::Image,
        (4, 0) => ParameterKind::Handle,
        (5, index) => ParameterKind::Scalar(*ScalarType::ALL.get(index)?),
        (6, 0) => ParameterKind::Value { size: None },
        (7, size) => ParameterKind::Value { size: Some(size) },
        _ => return None,
    };
    let mut parameter = Parameter::new(kind, Some(name), Some(type_name));
    parameter.set_const(is_const);
    parameter.set_constant_space(is_in_constant_space);
    parameter.set_data_type(match data_type {
        None => None,
        Some((0, size)) => Some(DataType::Aggregate { size }),
        Some((lanes, index)) => Some(DataType::Numbers {
            scalar: *ScalarType::ALL.get(index)?,
            lanes,
        }),
    });
    // A value's type decides its kind, so the two must agree.
    (parameter.kind() == kind).then_some(parameter)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    use super::*;

    fn entries() -> impl Strategy<Value = CachedProgram> {
        use ParameterKind::{Handle, Image, Local, Pointer, Scalar, Unknown, Value};

        let kind = prop_oneof![
            select(vec![Unknown, Pointer, Local, Image, Handle]),
            select(ScalarType::ALL.to_vec()).prop_map(Scalar),
            any::<Option<usize>>().prop_map(|size| Value { size }),
        ];
        let data_type = proptest::option::of(prop_oneof![
            (
                select(ScalarType::ALL.to_vec()),
                select(DataType::LANES.to_vec())
            )
                .prop_map(|(scalar, lanes)| DataType::Numbers { scalar, lanes }),
            any::<usize>().prop_map(|size| DataType::Aggregate { size }),
        ]);
        let parameter = (kind, ".{0,4}", ".{0,4}", data_type, any::<Option<bool>>()).prop_map(
            |(kind, name, type_name, data_type, is_const)| {
                let mut parameter = Parameter::new(kind, Some(name), Some(type_name));
                parameter.set_data_type(data_type);
                parameter.set_const(is_const);
                parameter
            },
        );
        let kernel = (".{0,4}", vec(parameter, 0..4))
            .prop_map(|(name, parameters)| Signature { name, parameters });
        (".{0,9}", vec(kernel, 0..3), vec(any::<u8>(), 0..40)).prop_map(|(log, kernels, binary)| {
            CachedProgram {
                log,
                kernels,
                binary,
            }
        })
    }

    proptest! {
        #![proptest_config(crate::fuzz::seeded())]

        #[test]
        fn only_the_exact_file_under_its_own_key_is_read(
            entry in entries(), place: Index, flip in 1..=u8::MAX,
        ) {
            let key = blake3::hash(b"key");
            let mut file = entry.encode(&key).unwrap();
            prop_assert_eq!(CachedProgram::decode(&file, &key), Some(entry));
            prop_assert_eq!(CachedProgram::decode(&file, &blake3::hash(b"other")), None);
            let place = place.index(file.len());
            prop_assert_eq!(CachedProgram::decode(&file[..place], &key), None);
            prop_assert_eq!(CachedProgram::decode(&[&file[..], &[0]].concat(), &key), None);
            file[place] ^= flip;
            prop_assert_eq!(CachedProgram::decode(&file, &key), None);
        }

        #[test]
        fn a_damaged_body_is_refused_or_read_faithfully(
            entry in entries(), place: Index, byte: u8,
        ) {
            let key = blake3::hash(b"key");
            let body_of = |entry: &CachedProgram| {
                let file = entry.encode(&key).unwrap();
                file[MAGIC.len() + 32..file.len() - 32].to_vec()
            };
            let mut body = body_of(&entry);
            *place.get_mut(&mut body) = byte;
            if let Some(read) = CachedProgram::decode_body(&body) {
                prop_assert_eq!(body_of(&read), body);
            }
        }
    }
}
