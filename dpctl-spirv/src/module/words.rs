//! Splits a SPIR-V binary into words, and checks its header.

use rspirv::spirv::MAGIC_NUMBER;

use crate::error::{Error, Result, refuse};

/// The magic number, the version, the generator, the bound on ids and a reserved word.
pub(super) const HEADER_WORDS: usize = 5;
/// The specification's universal limit on the bound.
const MAX_ID_BOUND: u32 = 0x3f_ffff;

/// Whether `bytes` start with SPIR-V's magic number, in either byte order.
pub fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

/// The words of a module with a sound header, in the host's byte order.
pub(super) fn from_bytes(bytes: &[u8]) -> Result<Vec<u32>> {
    if bytes.is_empty() {
        refuse!("the SPIR-V module is empty");
    }
    if !is_spirv(bytes) {
        let hint = match bytes {
            [b'B', b'C', 0xc0, 0xde, ..] => " but LLVM bitcode, which llvm-spirv translates",
            _ if bytes.starts_with(b"; SPIR-V") => " but its assembly text, which spirv-as reads",
            _ => "",
        };
        refuse!(
            "this is not a SPIR-V binary{hint}: it does not start with the magic number \
             {MAGIC_NUMBER:#010x}"
        );
    }
    let chunks = bytes.chunks_exact(4);
    if u32::try_from(bytes.len()).is_err() {
        refuse!("the SPIR-V module is larger than 4 GiB");
    }
    if !chunks.remainder().is_empty() || chunks.len() < HEADER_WORDS {
        return Err(Error::damaged(format_args!(
            "{} bytes are not a header followed by whole words",
            bytes.len()
        )));
    }
    let read = if bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) {
        u32::from_le_bytes
    } else {
        u32::from_be_bytes
    };
    let words: Vec<u32> = chunks
        .filter_map(<[u8]>::first_chunk)
        .copied()
        .map(read)
        .collect();
    let (version, bound, reserved) = (words[1], words[3], words[4]);
    if version & 0xffff_00ff != 0x0001_0000 || bound > MAX_ID_BOUND || reserved != 0 {
        return Err(Error::damaged("its header is not valid"));
    }
    Ok(words)
}

/// The literal string at the start of `words`.
pub(super) fn string(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    String::from_utf8_lossy(&Vec::from_iter(bytes.take_while(|&byte| byte != 0))).into_owned()
}

/// The number in one word, or in two with the low word first.
pub(crate) fn number(words: &[u32]) -> u64 {
    (words.iter().rev()).fold(0, |high, &low| high << 32 | u64::from(low))
}
