//! The format of a cache file.
//!
//! A file is [`MAGIC`], the entry's key, a body, and the BLAKE3 hash of all that. The body is the
//! log, the kernels and the driver's binary. Numbers are 64 bits, little-endian; strings and lists
//! start with their length.

use super::Key;
use crate::arg::ScalarType;
use crate::kernel::{Parameter, ParameterKind, Signature};

/// Its last byte is the version of the format.
const MAGIC: &[u8; 8] = b"dpctlrs\x01";

/// A built program, with the facts that drivers forget when they load a binary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) log: String,
    pub(crate) kernels: Vec<Signature>,
    pub(crate) binary: Vec<u8>,
}

impl Entry {
    pub(super) fn encode(&self, key: &Key) -> Vec<u8> {
        let mut file = Writer([MAGIC, &key.as_bytes()[..]].concat());
        file.bytes(self.log.as_bytes());
        file.number(self.kernels.len());
        for kernel in &self.kernels {
            file.bytes(kernel.name.as_bytes());
            file.number(kernel.parameters.len());
            kernel.parameters.iter().for_each(|p| file.parameter(p));
        }
        file.bytes(&self.binary);
        let checksum = blake3::hash(&file.0);
        file.0.extend(checksum.as_bytes());
        file.0
    }

    /// `None` unless `file` is exactly what [`Self::encode`] wrote for `key`.
    pub(crate) fn decode(file: &[u8], key: &Key) -> Option<Self> {
        let (content, checksum) = file.split_last_chunk()?;
        let body = content.strip_prefix(MAGIC)?.strip_prefix(key.as_bytes())?;
        (blake3::hash(content) == *checksum).then(|| Self::decode_body(body))?
    }

    pub(crate) fn decode_body(body: &[u8]) -> Option<Self> {
        let mut body = Reader(body);
        let entry = Self {
            log: body.string()?,
            kernels: body.list(|body| {
                Some(Signature {
                    name: body.string()?,
                    parameters: body.list(Reader::parameter)?,
                })
            })?,
            binary: body.bytes()?.to_vec(),
        };
        body.0.is_empty().then_some(entry)
    }
}

struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: usize) {
        self.0.extend((number as u64).to_le_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len());
        self.0.extend(bytes);
    }

    fn parameter(&mut self, parameter: &Parameter) {
        let (tag, detail) = match parameter.kind() {
            ParameterKind::Unknown => (0, 0),
            ParameterKind::Pointer => (1, 0),
            ParameterKind::Local => (2, 0),
            ParameterKind::Image => (3, 0),
            ParameterKind::Handle => (4, 0),
            ParameterKind::Scalar(scalar) => (5, scalar as usize),
            ParameterKind::Value { size: None } => (6, 0),
            ParameterKind::Value { size: Some(size) } => (7, size),
        };
        self.number(tag);
        self.number(detail);
        self.bytes(parameter.name().unwrap_or_default().as_bytes());
        self.bytes(parameter.type_name().unwrap_or_default().as_bytes());
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn number(&mut self) -> Option<usize> {
        let (number, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        u64::from_le_bytes(*number).try_into().ok()
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.number()?;
        self.0.split_off(..length)
    }

    fn string(&mut self) -> Option<String> {
        str::from_utf8(self.bytes()?).ok().map(str::to_owned)
    }

    /// Grows with the items that are really there, whatever the stated length.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    fn parameter(&mut self) -> Option<Parameter> {
        let kind = match (self.number()?, self.number()?) {
            (0, 0) => ParameterKind::Unknown,
            (1, 0) => ParameterKind::Pointer,
            (2, 0) => ParameterKind::Local,
            (3, 0) => ParameterKind::Image,
            (4, 0) => ParameterKind::Handle,
            (5, index) => ParameterKind::Scalar(*ScalarType::ALL.get(index)?),
            (6, 0) => ParameterKind::Value { size: None },
            (7, size) => ParameterKind::Value { size: Some(size) },
            _ => return None,
        };
        let (name, type_name) = (self.string()?, self.string()?);
        Some(Parameter::new(kind, Some(name), Some(type_name)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    use super::*;

    fn entries() -> impl Strategy<Value = Entry> {
        use ParameterKind::{Handle, Image, Local, Pointer, Scalar, Unknown, Value};

        let kind = prop_oneof![
            select(vec![Unknown, Pointer, Local, Image, Handle]),
            select(ScalarType::ALL.to_vec()).prop_map(Scalar),
            any::<Option<usize>>().prop_map(|size| Value { size }),
        ];
        let parameter = (kind, ".{0,4}", ".{0,4}")
            .prop_map(|(kind, name, type_name)| Parameter::new(kind, Some(name), Some(type_name)));
        let kernel = (".{0,4}", vec(parameter, 0..4))
            .prop_map(|(name, parameters)| Signature { name, parameters });
        (".{0,9}", vec(kernel, 0..3), vec(any::<u8>(), 0..40)).prop_map(|(log, kernels, binary)| {
            Entry {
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
            let mut file = entry.encode(&key);
            prop_assert_eq!(Entry::decode(&file, &key), Some(entry));
            prop_assert_eq!(Entry::decode(&file, &blake3::hash(b"other")), None);
            let place = place.index(file.len());
            prop_assert_eq!(Entry::decode(&file[..place], &key), None);
            prop_assert_eq!(Entry::decode(&[&file[..], &[0]].concat(), &key), None);
            file[place] ^= flip;
            prop_assert_eq!(Entry::decode(&file, &key), None);
        }

        #[test]
        fn a_damaged_body_is_refused_or_read_faithfully(
            entry in entries(), place: Index, byte: u8,
        ) {
            let key = blake3::hash(b"key");
            let body_of = |entry: &Entry| {
                let file = entry.encode(&key);
                file[MAGIC.len() + 32..file.len() - 32].to_vec()
            };
            let mut body = body_of(&entry);
            *place.get_mut(&mut body) = byte;
            if let Some(read) = Entry::decode_body(&body) {
                prop_assert_eq!(body_of(&read), body);
            }
        }
    }
}
