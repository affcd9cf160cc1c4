//! Reductions and scans over a work-group or a sub-group.

use rspirv::spirv::{GroupOperation, Op};

use super::groups::Group;
use super::values::computed_as;
use super::{Writer, unsupported};
use crate::error::{Result, refuse};
use crate::module::{Id, Instruction, Scalar};
use crate::translate::types::{scalar_name, signed_name};

/// How two values combine.
struct Operator {
    name: &'static str,
    type_name: &'static str,
    /// An expression over `a` and `b`.
    combine: &'static str,
    identity: String,
}

impl Writer<'_, '_> {
    pub(super) fn collective(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (operation, value) = match instruction.op {
            Op::GroupAll | Op::GroupAny => (Some(GroupOperation::Reduce), instruction.operand(1)),
            _ => (
                GroupOperation::from_u32(instruction.operand(1)),
                instruction.operand(2),
            ),
        };
        let scalar = self
            .module
            .numeric_of(instruction.result)
            .map(|n| computed_as(n.scalar));
        let Some((scalar, operator)) = scalar.and_then(|s| Some((s, operator(instruction.op, s)?)))
        else {
            return unsupported();
        };
        self.numeric(value)?;
        let shuffle = self.shuffle_function(operator.type_name, scalar.bits());
        let name = format!("spv_{}_{}", operator.name, operator.type_name);
        let identity = format!("({})({})", operator.type_name, operator.identity);
        let words = [
            ("$TYPE", operator.type_name),
            ("$COMBINE", operator.combine),
            ("$IDENTITY", &identity),
            ("$SHUFFLE", &shuffle),
            ("$FUNCTION", &name),
        ];
        (self.unit.library).instantiate(&name, include_str!("../library/collective.cl"), &words);

        let (scope, width) = (instruction.operand(0), self.width());
        let non_uniform = Op::GroupNonUniformIAdd as u32..=Op::GroupNonUniformLogicalXor as u32;
        let (call, last) = if non_uniform.contains(&(instruction.op as u32)) {
            self.require_sub_group(scope)?;
            self.require_lane_masks()?;
            let name = format!("{name}_of_active");
            (self.unit.library).instantiate(
                &name,
                include_str!("../library/collective_of_active.cl"),
                &words,
            );
            (
                format!("{name}({width}"),
                self.counted_lanes(operation, instruction.operand(3))?,
            )
        } else {
            let Some(kind) = operation.filter(|&kind| kind <= GroupOperation::ExclusiveScan) else {
                refuse!("it is only supported as a reduction or a scan");
            };
            let call = match self.scope(scope)? {
                Group::Work => format!("{name}_in_work_group({width}, {}", self.scratch()),
                Group::Sub => format!("{name}_in_sub_group({width}"),
            };
            (call, (kind as u32).to_string())
        };
        self.map(instruction, &[value], |x| {
            format!("{call}, {}, {last})", x[0])
        })
    }

    /// The mask of the lanes whose values count towards this one's result.
    pub(super) fn counted_lanes(
        &mut self,
        operation: Option<GroupOperation>,
        cluster: Id,
    ) -> Result<String> {
        let own = self.of_sub_group("lane");
        Ok(match (operation, self.module.integer(cluster)) {
            (Some(GroupOperation::Reduce), _) => self.of_sub_group("all_lanes"),
            (Some(GroupOperation::InclusiveScan), _) => format!("~(~1u << {own})"),
            (Some(GroupOperation::ExclusiveScan), _) => format!("~(~0u << {own})"),
            (Some(GroupOperation::ClusteredReduce), Some(size @ 1..=32)) => {
                format!("(~0u >> {} << {own} / {size} * {size})", 32 - size)
            }
            _ => refuse!("it is only supported as a reduction or a scan"),
        })
    }
}

fn operator(op: Op, scalar: Scalar) -> Option<Operator> {
    use Op::*;

    let (plain, signed) = (scalar_name(scalar), signed_name(scalar));
    let greatest = u64::MAX >> (65 - scalar.bits().clamp(8, 64));
    let (name, type_name, combine, identity) = match op {
        GroupIAdd | GroupNonUniformIAdd | GroupFAdd | GroupNonUniformFAdd => {
            ("add", plain, "a + b", "0".into())
        }
        // The factor keeps narrow integers from overflowing as an `int`.
        GroupIMulKHR | GroupNonUniformIMul | GroupFMulKHR | GroupNonUniformFMul => {
            ("mul", plain, "1u * a * b", "1".into())
        }
        GroupUMin | GroupNonUniformUMin => ("min", plain, "min(a, b)", "-1".into()),
        GroupUMax | GroupNonUniformUMax => ("max", plain, "max(a, b)", "0".into()),
        GroupSMin | GroupNonUniformSMin => ("min", signed, "min(a, b)", format!("{greatest}l")),
        GroupSMax | GroupNonUniformSMax => {
            ("max", signed, "max(a, b)", format!("-{greatest}l - 1"))
        }
        GroupFMin | GroupNonUniformFMin => ("min", plain, "fmin(a, b)", "INFINITY".into()),
        GroupFMax | GroupNonUniformFMax => ("max", plain, "fmax(a, b)", "-INFINITY".into()),
        GroupBitwiseAndKHR | GroupNonUniformBitwiseAnd => ("and", plain, "a & b", "-1".into()),
        GroupBitwiseOrKHR | GroupNonUniformBitwiseOr => ("or", plain, "a | b", "0".into()),
        GroupBitwiseXorKHR | GroupNonUniformBitwiseXor => ("xor", plain, "a ^ b", "0".into()),
        GroupAll | GroupLogicalAndKHR | GroupNonUniformLogicalAnd => {
            ("all", plain, "a && b", "1".into())
        }
        GroupAny | GroupLogicalOrKHR | GroupNonUniformLogicalOr => {
            ("any", plain, "a || b", "0".into())
        }
        GroupLogicalXorKHR | GroupNonUniformLogicalXor => ("odd", plain, "!a != !b", "0".into()),
        _ => return None,
    };
    Some(Operator {
        name,
        type_name,
        combine,
        identity,
    })
}
