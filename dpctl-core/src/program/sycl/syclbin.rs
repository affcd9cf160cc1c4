//! Reads SYCLBIN, the file in which DPC++ delivers device code without a host program.
//!
//! Its numbers are little-endian. Within LLVM's wrapper for offloaded code it has a header, a record
//! for each module, a table of properties as text, and a table of the modules' bytes.

use std::collections::BTreeMap;

use borsh::BorshDeserialize;

use crate::error::{Result, error};

const WRAPPER_MAGIC: [u8; 4] = [0x10, 0xff, 0x10, 0xad];
const MAGIC: [u8; 4] = *b"IBYS";
const VERSION: u32 = 1;
const RECORD_BYTES: u64 = 32;
const REGISTERED_KERNELS: &str = "[SYCL/registered kernels]";

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Syclbin<'a> {
    pub(super) modules: Vec<&'a [u8]>,
    /// The modules' name for each kernel that the source registers, by the name it was given there.
    pub(super) registered: BTreeMap<String, String>,
}

impl<'a> Syclbin<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self> {
        unwrap(bytes).and_then(Self::read).ok_or_else(|| {
            error!(
                Build,
                "the SYCL compiler's output is not version {VERSION} of SYCLBIN, as \
                 DPC++ 2025.3 writes it"
            )
        })
    }

    fn read(file: &'a [u8]) -> Option<Self> {
        let mut rest = file;
        take::<([u8; 4], u32)>(&mut rest).filter(|start| *start == (MAGIC, VERSION))?;
        let [groups, modules, native_images, _padding] =
            take::<[u32; 4]>(&mut rest)?.map(u64::from);
        let [text_size, code_size, _, _] = take::<[u64; 4]>(&mut rest)?;
        let records_start = (file.len() - rest.len()) as u64;
        let text_start = records_start + RECORD_BYTES * (groups + modules + native_images);
        let text = slice(file, text_start, text_size)?;
        let code = slice(
            file,
            (text_start + text_size).next_multiple_of(8),
            code_size,
        )?;

        let mut records = slice(rest, RECORD_BYTES * groups, RECORD_BYTES * modules)?;
        let modules = (0..modules).map(|_| {
            let [_, _, start, size] = take::<[u64; 4]>(&mut records)?;
            slice(code, start, size)
        });
        Some(Self {
            modules: modules.collect::<Option<_>>()?,
            registered: registered(&String::from_utf8_lossy(text))?,
        })
    }
}

/// The one image in LLVM's wrapper.
fn unwrap(file: &[u8]) -> Option<&[u8]> {
    let (magic, _version, [_, entry_start, entry_size]) =
        take::<([u8; 4], u32, [u64; 3])>(&mut &*file)?;
    let [_, _, _, start, size] = take::<[u64; 5]>(&mut slice(file, entry_start, entry_size)?)?;
    slice(file, start, size).filter(|_| magic == WRAPPER_MAGIC)
}

fn take<T: BorshDeserialize>(bytes: &mut &[u8]) -> Option<T> {
    T::deserialize(bytes).ok()
}

fn slice(bytes: &[u8], start: u64, size: u64) -> Option<&[u8]> {
    bytes
        .get(start.try_into().ok()?..)?
        .get(..size.try_into().ok()?)
}

/// Properties are lines of `name=type|value`, under headings in brackets.
fn registered(properties: &str) -> Option<BTreeMap<String, String>> {
    let sections = properties.split(REGISTERED_KERNELS).skip(1);
    let lines = sections.flat_map(|section| {
        section
            .lines()
            .skip(1)
            .take_while(|line| !line.starts_with('['))
    });
    let pairs = lines.map(|line| {
        let (name, value) = line.split_once("=2|")?;
        // The bytes follow their count.
        let symbol = String::from_utf8(decode(value)?.get(size_of::<u64>()..)?.to_vec());
        Some((name.to_owned(), symbol.ok()?))
    });
    pairs.collect()
}

/// This has the digits of Base64, but puts the lowest bits first.
fn decode(text: &str) -> Option<Vec<u8>> {
    const DIGITS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    let (mut bytes, mut pending, mut bits) = (Vec::new(), 0, 0);
    for digit in text.chars() {
        pending |= DIGITS.find(digit)? << bits;
        bits += 6;
        if bits >= 8 {
            bytes.push(pending as u8);
            (pending, bits) = (pending >> 8, bits - 8);
        }
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modules_and_names_are_found_and_a_cut_file_is_refused() {
        let text =
            b"[a]\nb=1|1\n[SYCL/registered kernels]\n0=2|ICAAAAAAAAwXfNXejx2XrVmcuVGbf1WZtB\n[c]\n";
        let header = (
            MAGIC,
            VERSION,
            [1u32, 2, 0, 0],
            [text.len() as u64, 5, 0, 0],
        );
        let records = [[0u64; 4], [0, 0, 0, 3], [0, 0, 3, 2]];
        let mut image = borsh::to_vec(&(header, records, text)).unwrap();
        image.resize(image.len().next_multiple_of(8), 0);
        image.extend(b"abcde");
        let wrapper = (
            WRAPPER_MAGIC,
            1u32,
            [0u64, 32, 40],
            [0, 0, 0, 72, image.len() as u64],
        );
        let file = [borsh::to_vec(&wrapper).unwrap(), image].concat();

        let expected = Syclbin {
            modules: vec![b"abc", b"de"],
            registered: [("0".into(), "__sycl_kernel_mem".into())].into(),
        };
        assert_eq!(Syclbin::parse(&file).unwrap(), expected);
        assert!((0..file.len()).all(|length| Syclbin::parse(&file[..length]).is_err()));
    }
}
