//! Matches the words of an instruction with its operands in Khronos's grammar, which rspirv carries.
//!
//! rspirv's own parser gives up at the first opcode or enumerant that it does not know. A vendor's
//! compiler may emit those, and its driver must still get the module.

use std::sync::LazyLock;

use rspirv::dr::Operand;
use rspirv::grammar::{
    self, INSTRUCTION_TABLE, LogicalOperand, OPENCL_STD_100_INSTRUCTION_TABLE, OperandKind,
    OperandQuantifier,
};
use rspirv::spirv::{self, Op};

use super::Id;

/// The grammar of each opcode, by its number.
static BY_OPCODE: LazyLock<Vec<Option<&grammar::Instruction<'_>>>> = LazyLock::new(|| {
    let mut table = Vec::new();
    for entry in INSTRUCTION_TABLE.iter() {
        let opcode = entry.opcode as usize;
        table.resize(table.len().max(opcode + 1), None);
        table[opcode].get_or_insert(entry);
    }
    table
});

/// Whether only graphics has the instruction `op`.
pub(crate) fn is_for_shaders(op: Op) -> bool {
    use spirv::Capability::{
        DerivativeControl, Geometry, GeometryStreams, Matrix, Shader, SparseResidency,
    };

    let entry = BY_OPCODE.get(op as usize).copied().flatten();
    matches!(
        entry.map(|entry| entry.capabilities),
        Some([DerivativeControl | Geometry | GeometryStreams | Matrix | Shader | SparseResidency])
    )
}

/// Why an instruction does not match the grammar.
pub(super) enum Mismatch {
    /// It has an opcode or an enumerant that the grammar lacks, and that an extension might add.
    Unknown(String),
    Malformed(&'static str),
}

/// Reads one instruction's words, and collects the ids among them.
pub(super) struct Decoder<'a> {
    /// `Nop` until the opcode has been found in the grammar.
    pub(super) op: Op,
    pub(super) result_type: Option<Id>,
    pub(super) result: Option<Id>,
    /// The words after the result.
    pub(super) operands: &'a [u32],
    rest: &'a [u32],
    ids: &'a mut Vec<Id>,
}

impl<'a> Decoder<'a> {
    /// `words` are those after the opcode.
    pub(super) fn new(words: &'a [u32], ids: &'a mut Vec<Id>) -> Self {
        Self {
            op: Op::Nop,
            result_type: None,
            result: None,
            operands: words,
            rest: words,
            ids,
        }
    }

    /// `opencl_std` is the id under which the module has imported that instruction set.
    pub(super) fn decode(&mut self, opcode: u16, opencl_std: Id) -> Result<(), Mismatch> {
        let mut operands = self.look_up(opcode.into())?;
        while let Some((first, rest)) = operands.split_first() {
            match first.kind {
                OperandKind::IdResultType => self.result_type = Some(self.word()?),
                OperandKind::IdResult => self.result = Some(self.word()?),
                _ => break,
            }
            operands = rest;
        }
        if self.op == Op::SpecConstantOp {
            let inner = self.word()?;
            operands = match self.look_up(inner)? {
                [first, _, rest @ ..] if first.kind == OperandKind::IdResultType => rest,
                _ => return Err(Mismatch::Malformed("holds an operation without a value")),
            };
        }
        self.operands = self.rest;
        if self.op == Op::ExtInst {
            return self.extended_instruction(opencl_std);
        }
        self.list(operands)?;
        self.end()
    }

    fn look_up(&mut self, opcode: u32) -> Result<&'static [LogicalOperand], Mismatch> {
        let Some(&Some(entry)) = BY_OPCODE.get(opcode as usize) else {
            return Err(Mismatch::Unknown("is not a known instruction".into()));
        };
        self.op = entry.opcode;
        Ok(entry.operands)
    }

    fn extended_instruction(&mut self, opencl_std: Id) -> Result<(), Mismatch> {
        let (set, number) = (self.word()?, self.word()?);
        self.ids.push(set);
        // The other sets hold debug information, whose grammar compilers follow only loosely.
        if set != opencl_std {
            return Ok(());
        }
        let Some(entry) = OPENCL_STD_100_INSTRUCTION_TABLE.lookup_opcode(number) else {
            return Err(Mismatch::Malformed("is not an instruction of OpenCL.std"));
        };
        self.list(entry.operands)?;
        self.end()
    }

    fn list(&mut self, operands: &[LogicalOperand]) -> Result<(), Mismatch> {
        for operand in operands {
            match operand.quantifier {
                OperandQuantifier::ZeroOrOne if self.rest.is_empty() => {}
                OperandQuantifier::One | OperandQuantifier::ZeroOrOne => {
                    self.operand(operand.kind)?;
                }
                OperandQuantifier::ZeroOrMore => {
                    while !self.rest.is_empty() {
                        self.operand(operand.kind)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn operand(&mut self, kind: OperandKind) -> Result<(), Mismatch> {
        let word = self.word()?;
        match kind {
            OperandKind::IdRef | OperandKind::IdScope | OperandKind::IdMemorySemantics => {
                self.ids.push(word);
            }
            OperandKind::PairIdRefIdRef => {
                let second = self.word()?;
                self.ids.extend([word, second]);
            }
            OperandKind::PairIdRefLiteralInteger => {
                self.ids.push(word);
                self.word()?;
            }
            OperandKind::LiteralString => {
                let mut last = word;
                while !last.to_le_bytes().contains(&0) {
                    last = self.word()?;
                }
                let mut padding = last.to_le_bytes().into_iter().skip_while(|&byte| byte != 0);
                if padding.any(|byte| byte != 0) {
                    return Err(Mismatch::Malformed("has text after the end of a string"));
                }
            }
            // The width of these numbers depends on a type, so validation looks at them later.
            OperandKind::LiteralContextDependentNumber | OperandKind::PairLiteralIntegerIdRef => {
                self.rest = &[];
            }
            // The parameters of a mask follow it in the order of its bits.
            OperandKind::MemoryAccess | OperandKind::LoopControl | OperandKind::ImageOperands => {
                let bits = (0..u32::BITS).map(|bit| 1 << bit);
                for bit in bits.filter(|bit| word & bit != 0) {
                    self.enumerant(kind, bit)?;
                }
            }
            _ => self.enumerant(kind, word)?,
        }
        Ok(())
    }

    /// The parameters of an enumerant have none of their own, so this nests only once.
    fn enumerant(&mut self, kind: OperandKind, word: u32) -> Result<(), Mismatch> {
        macro_rules! look_up {
            ($($constructor:ident: $($kind:ident)*;)*) => {
                match kind {
                    $($(OperandKind::$kind => spirv::$kind::$constructor(word).map(Operand::$kind),)*)*
                    _ => return Ok(()),
                }
            };
        }
        // These are the kinds that kernels use. Any other takes one word, whatever its value.
        let enumerant = look_up! {
            from_u32: AccessQualifier AddressingModel BuiltIn Capability Decoration Dim
                ExecutionMode ExecutionModel FPRoundingMode FunctionParameterAttribute
                GroupOperation ImageFormat LinkageType MemoryModel SamplerAddressingMode
                SamplerFilterMode SourceLanguage StorageClass;
            from_bits: FPFastMathMode FunctionControl ImageOperands LoopControl MemoryAccess
                SelectionControl;
        };
        match enumerant {
            Some(enumerant) => self.list(&enumerant.additional_operands()),
            None => Err(Mismatch::Unknown(format!(
                "has the unknown {kind:?} {word}"
            ))),
        }
    }

    fn word(&mut self) -> Result<u32, Mismatch> {
        let (&word, rest) =
            (self.rest.split_first()).ok_or(Mismatch::Malformed("has too few operands"))?;
        self.rest = rest;
        Ok(word)
    }

    fn end(&self) -> Result<(), Mismatch> {
        match self.rest {
            [] => Ok(()),
            _ => Err(Mismatch::Malformed("has too many operands")),
        }
    }
}
