//! What a module's decorations say about an id.

use rspirv::spirv::{BuiltIn, Decoration, FPRoundingMode, FunctionParameterAttribute, Op};

use super::Instruction;

/// The decorations of one id that matter to signatures or to translation.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Decorations {
    pub(crate) specialization_id: Option<u32>,
    pub(crate) built_in: Option<BuiltIn>,
    pub(crate) alignment: Option<u32>,
    pub(crate) rounding: Option<FPRoundingMode>,
    /// The index of the instruction that gives its name for linking.
    pub(crate) linkage: Option<usize>,
    /// The index of a decoration that may change the meaning in a way that is not recorded here.
    pub(crate) unsupported: Option<usize>,
    pub(crate) is_packed: bool,
    pub(crate) is_constant: bool,
    pub(crate) is_volatile: bool,
    pub(crate) saturates: bool,
    pub(crate) has_no_signed_wrap: bool,
    /// The function gets its own copy of what this parameter points to.
    pub(crate) is_by_value: bool,
    pub(crate) is_restricted: bool,
    pub(crate) is_read_only: bool,
}

impl Decorations {
    /// Records an instruction that decorates this id or one of its members.
    pub(super) fn add(&mut self, instruction: &Instruction<'_>) {
        use Decoration::*;

        let place = place_of_kind(instruction);
        let value = instruction.operand(place + 1);
        match Decoration::from_u32(instruction.operand(place)) {
            Some(SpecId) => self.specialization_id = Some(value),
            Some(BuiltIn) if self::BuiltIn::from_u32(value).is_some() => {
                self.built_in = self::BuiltIn::from_u32(value);
            }
            Some(Alignment) => self.alignment = Some(value),
            Some(FPRoundingMode) => self.rounding = self::FPRoundingMode::from_u32(value),
            Some(LinkageAttributes) => self.linkage = Some(instruction.index),
            Some(CPacked) => self.is_packed = true,
            Some(Constant) => self.is_constant = true,
            Some(Volatile) => self.is_volatile = true,
            Some(SaturatedConversion) => self.saturates = true,
            Some(NoSignedWrap) => self.has_no_signed_wrap = true,
            Some(FuncParamAttr) => match FunctionParameterAttribute::from_u32(value) {
                Some(FunctionParameterAttribute::ByVal) => self.is_by_value = true,
                Some(FunctionParameterAttribute::NoAlias) => self.is_restricted = true,
                Some(FunctionParameterAttribute::NoWrite) => self.is_read_only = true,
                _ => {}
            },
            // These only permit optimisations, or ask for what the translation does anyway.
            Some(
                Restrict
                | Aliased
                | NonWritable
                | NonReadable
                | MaxByteOffset
                | MaxByteOffsetId
                | AlignmentId
                | NoUnsignedWrap
                | FPFastMathMode
                | NoContraction
                | UserSemantic
                | UserTypeGOOGLE
                | AliasScopeINTEL
                | NoAliasINTEL
                | CacheControlLoadINTEL
                | CacheControlStoreINTEL
                | ReferencedIndirectlyINTEL
                | HostAccessINTEL,
            ) => {}
            _ => self.unsupported = Some(instruction.index),
        }
    }

    /// Takes on the decorations of a decoration group.
    pub(super) fn join(&mut self, group: Self) {
        self.specialization_id = self.specialization_id.or(group.specialization_id);
        self.built_in = self.built_in.or(group.built_in);
        self.alignment = self.alignment.or(group.alignment);
        self.rounding = self.rounding.or(group.rounding);
        self.linkage = self.linkage.or(group.linkage);
        self.unsupported = self.unsupported.or(group.unsupported);
        self.is_packed |= group.is_packed;
        self.is_constant |= group.is_constant;
        self.is_volatile |= group.is_volatile;
        self.saturates |= group.saturates;
        self.has_no_signed_wrap |= group.has_no_signed_wrap;
        self.is_by_value |= group.is_by_value;
        self.is_restricted |= group.is_restricted;
        self.is_read_only |= group.is_read_only;
    }
}

/// The operand of a decorating instruction that says which decoration it gives.
pub(super) fn place_of_kind(instruction: &Instruction<'_>) -> usize {
    match instruction.op {
        Op::MemberDecorate | Op::MemberDecorateString => 2,
        _ => 1,
    }
}
