//! Splits a SPIR-V binary into words and instructions.

use ::spirv::{MAGIC_NUMBER, Op};

use crate::error::{Error, Result, bail, error};

/// The magic number, the version, the generator, the bound on ids and a reserved word.
const HEADER_WORDS: usize = 5;
/// The specification's universal limit on the bound.
const MAX_ID_BOUND: u32 = 0x3f_ffff;

/// Whether `bytes` start with SPIR-V's magic number, in either byte order.
pub fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

/// The words of a module with a sound header, in the host's byte order.
pub(super) fn from_bytes(bytes: &[u8]) -> Result<Vec<u32>> {
    if bytes.is_empty() {
        bail!(Build, "the SPIR-V module is empty");
    }
    if !is_spirv(bytes) {
        let hint = match bytes {
            [b'B', b'C', 0xc0, 0xde, ..] => " but LLVM bitcode, which llvm-spirv translates",
            _ if bytes.starts_with(b"; SPIR-V") => " but its assembly text, which spirv-as reads",
            _ => "",
        };
        bail!(
            Build,
            "this is not a SPIR-V binary{hint}: it does not start with the magic number \
             {MAGIC_NUMBER:#010x}"
        );
    }
    let (chunks, rest) = bytes.as_chunks::<4>();
    if !rest.is_empty() || chunks.len() < HEADER_WORDS {
        return Err(damaged(format_args!(
            "{} bytes are not a header followed by whole words",
            bytes.len()
        )));
    }
    let read = if bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) {
        u32::from_le_bytes
    } else {
        u32::from_be_bytes
    };
    let words: Vec<u32> = chunks.iter().copied().map(read).collect();
    let (version, bound, reserved) = (words[1], words[3], words[4]);
    if version & 0xffff_00ff != 0x0001_0000 || bound > MAX_ID_BOUND || reserved != 0 {
        return Err(damaged("its header is not valid"));
    }
    Ok(words)
}

/// The error for a module that starts like SPIR-V and does not hold together.
pub(super) fn damaged(reason: impl std::fmt::Display) -> Error {
    error!(Build, "the SPIR-V module is cut short or damaged: {reason}")
}

/// One instruction.
#[derive(Clone, Copy)]
pub(super) struct Instruction<'a> {
    /// `None` for an opcode newer than our tables, which is the driver's to judge.
    pub(super) op: Option<Op>,
    pub(super) operands: &'a [u32],
    /// The index of its first word in the module.
    position: usize,
}

impl Instruction<'_> {
    pub(super) fn operand(&self, index: usize) -> Result<u32> {
        let operand = self.operands.get(index).copied();
        operand.ok_or_else(|| self.fault("has too few operands"))
    }

    /// The literal string that starts at operand `index`.
    pub(super) fn string(&self, index: usize) -> Result<String> {
        let words = self.operands.get(index..).unwrap_or_default();
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        match bytes.iter().position(|&byte| byte == 0) {
            Some(end) => Ok(String::from_utf8_lossy(&bytes[..end]).into_owned()),
            None => Err(self.fault("has a string without an end")),
        }
    }

    pub(super) fn fault(&self, fault: &str) -> Error {
        damaged(format_args!(
            "the instruction at word {} {fault}",
            self.position
        ))
    }
}

/// The instructions after the header. The first error is the last item.
pub(super) fn instructions(words: &[u32]) -> impl Iterator<Item = Result<Instruction<'_>>> {
    let mut next = HEADER_WORDS;
    std::iter::from_fn(move || {
        let position = next;
        let first = *words.get(position)?;
        let end = position + (first >> 16) as usize;
        let mut instruction = Instruction {
            op: Op::from_u32(first & 0xffff),
            operands: &[],
            position,
        };
        let Some(operands) = words.get(position + 1..end) else {
            next = words.len();
            return Some(Err(instruction.fault("does not fit in the module")));
        };
        next = end;
        instruction.operands = operands;
        Some(Ok(instruction))
    })
}
