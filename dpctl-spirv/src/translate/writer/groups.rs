//! Barriers, and the operations that move values within a work-group or a sub-group.

use rspirv::spirv::{GroupOperation, MemorySemantics, Op, Scope};

use super::Writer;
use crate::error::{Result, refuse};
use crate::module::{Id, Instruction, Scalar};
use crate::translate::SubGroups;
use crate::translate::library::Part;
use crate::translate::spaces::Spaces;
use crate::translate::types::{Stored, scalar_name};

/// The work-items that take part in an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Group {
    Work,
    Sub,
}

impl Writer<'_, '_> {
    pub(super) fn cooperation(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        use Op::*;

        let [first, second] = [0, 1].map(|index| instruction.operand(index));
        match instruction.op {
            ControlBarrier => self.control_barrier(instruction),
            MemoryBarrier => {
                self.fence(first);
                Ok(())
            }
            GroupAsyncCopy => self.group_copy(instruction),
            GroupWaitEvents => {
                let group = self.scope(first)?;
                self.barrier(group, "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE");
                Ok(())
            }
            GroupBroadcast if self.scope(first)? == Group::Work => self.broadcast(instruction),
            GroupBroadcast
            | GroupNonUniformBroadcast
            | GroupNonUniformBroadcastFirst
            | GroupNonUniformShuffle
            | GroupNonUniformShuffleXor
            | GroupNonUniformShuffleUp
            | GroupNonUniformShuffleDown => {
                self.require_sub_group(first)?;
                self.shuffle(instruction, second, instruction.operand(2))
            }
            SubgroupShuffleINTEL | SubgroupShuffleXorINTEL => {
                self.shuffle(instruction, first, second)
            }
            SubgroupShuffleUpINTEL | SubgroupShuffleDownINTEL => self.shuffle_across(instruction),
            SubgroupBlockReadINTEL | SubgroupBlockWriteINTEL => self.block_access(instruction),
            GroupNonUniformElect
            | GroupNonUniformAll
            | GroupNonUniformAny
            | GroupNonUniformBallot
            | GroupNonUniformBallotBitCount => self.vote(instruction),
            _ => self.collective(instruction),
        }
    }

    pub(super) fn scope(&self, id: Id) -> Result<Group> {
        match self.module.integer(id) {
            Some(scope) if scope == Scope::Workgroup as u64 => Ok(Group::Work),
            Some(scope) if scope == Scope::Subgroup as u64 => Ok(Group::Sub),
            _ => refuse!("its scope is not plainly a work-group or a sub-group"),
        }
    }

    pub(super) fn require_sub_group(&self, scope: Id) -> Result<()> {
        if self.scope(scope)? != Group::Sub {
            refuse!("it is only supported for sub-groups");
        }
        Ok(())
    }

    /// Refuses a target where we cannot tell which lanes are active.
    pub(super) fn require_lane_masks(&self) -> Result<()> {
        if matches!(self.unit.target.sub_groups, SubGroups::Intel(_)) {
            refuse!("OpenCL C 1.2 cannot tell which of this driver's lanes are active");
        }
        Ok(())
    }

    /// The first argument of every helper for sub-groups.
    pub(super) fn width(&mut self) -> String {
        self.unit
            .library
            .include(Part::SubGroups(&self.unit.target.sub_groups));
        format!("{}->sub_group_size", self.group())
    }

    /// A call of the helper `spv_{what}`, which says something about the sub-group.
    pub(super) fn of_sub_group(&mut self, what: &str) -> String {
        format!("spv_{what}({})", self.width())
    }

    /// The local memory for work-group functions, which has a `ulong` for each sub-group.
    pub(super) fn scratch(&mut self) -> String {
        self.unit.library.include(Part::WorkItems);
        self.body.uses_scratch = true;
        format!("{}->scratch", self.group())
    }

    /// The name of the helper that reads another lane's value, which has the C type `type_name`.
    pub(super) fn shuffle_function(&mut self, type_name: &str, bits: u32) -> String {
        self.width();
        let name = format!("spv_shuffle_{type_name}");
        let words = [
            ("$TYPE", type_name),
            ("$BITS", scalar_name(Scalar::Int(bits))),
        ];
        (self.unit.library).instantiate(&name, include_str!("../library/shuffle.cl"), &words);
        name
    }

    fn control_barrier(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let [execution, memory, semantics] = [0, 1, 2].map(|index| instruction.operand(index));
        let covers_global = (self.module.integer(semantics)).is_none_or(|bits| {
            bits & u64::from(MemorySemantics::CROSS_WORKGROUP_MEMORY.bits()) != 0
        });
        let is_for_device =
            covers_global && self.is_beyond_group(memory) && self.is_ordered(semantics);
        let flags = if covers_global {
            "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"
        } else {
            "CLK_LOCAL_MEM_FENCE"
        };
        if is_for_device {
            self.fence(memory);
        }
        self.barrier(self.scope(execution)?, flags);
        if is_for_device {
            self.fence(memory);
        }
        Ok(())
    }

    fn barrier(&mut self, group: Group, flags: &str) {
        let call = match group {
            Group::Work => format!("barrier({flags})"),
            Group::Sub => self.of_sub_group("sub_group_barrier"),
        };
        self.line(format_args!("{call};"));
    }

    /// The work-items share the copy out, and waiting for it is a barrier.
    fn group_copy(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let [scope, to, from, count, stride, event] =
            [0, 1, 2, 3, 4, 5].map(|at| instruction.operand(at));
        self.unit.library.include(Part::WorkItems);
        let (own, all) = match self.scope(scope)? {
            Group::Work => ("spv_local_id()".to_owned(), "spv_group_size()".to_owned()),
            Group::Sub => (self.of_sub_group("lane"), self.of_sub_group("lanes")),
        };
        let layout = self
            .unit
            .object_layout(self.module.pointer_of(to).map_or(0, |(_, pointee)| pointee))?;
        let (to, from, size) = (self.place(to)?, self.place(from)?, layout.size);
        let (count, stride) = (self.value(count)?, self.value(stride)?);
        // The stride is for the side that is in global memory.
        let (dense, spread) = (format!("at * {size}"), format!("at * {stride} * {size}"));
        let (to, from) = match to.spaces {
            Spaces::LOCAL => (to.offset(dense, size), from.offset(spread, size)),
            _ => (to.offset(spread, size), from.offset(dense, size)),
        };
        let value = self.read(&from, Stored::Bytes(layout))?;
        self.line(format!(
            "for (size_t at = {own}; at < {count}; at += {all}) {{"
        ));
        self.write_to(&to, Stored::Bytes(layout), &value)?;
        self.line("}");
        let event = self.value(event)?;
        self.define(instruction, event)
    }

    fn broadcast(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (value, scratch) = (instruction.operand(1), self.scratch());
        let scalar = self.numeric(value)?.scalar;
        let mut place = self.lanes(instruction.operand(2))?;
        place.resize(3, "0".to_owned());
        let name = format!("spv_broadcast_{}", scalar_name(scalar));
        let words = [
            ("$TYPE", scalar_name(scalar)),
            ("$BITS", scalar_name(Scalar::Int(scalar.bits()))),
        ];
        (self.unit.library).instantiate(&name, include_str!("../library/broadcast.cl"), &words);
        self.define_lanes(instruction, |writer, lane| {
            Ok(format!(
                "{name}({scratch}, {}, spv_linear_id({}))",
                writer.lane(value, lane)?,
                place.join(", ")
            ))
        })
    }

    fn shuffle(&mut self, instruction: &Instruction<'_>, value: Id, operand: Id) -> Result<()> {
        use Op::*;

        let (own, mut among) = (self.of_sub_group("lane"), self.of_sub_group("all_lanes"));
        let from = if instruction.op == GroupNonUniformBroadcastFirst {
            self.require_lane_masks()?;
            let active = self.of_sub_group("active_lanes");
            among = self.temporary(instruction, "active", "uint", active);
            format!("popcount(~{among} & ({among} - 1))")
        } else {
            let operand = self.lane(operand, 0)?;
            match instruction.op {
                GroupNonUniformShuffleXor | SubgroupShuffleXorINTEL => format!("{own} ^ {operand}"),
                GroupNonUniformShuffleUp => format!("{own} - {operand}"),
                GroupNonUniformShuffleDown => format!("{own} + {operand}"),
                _ => operand,
            }
        };
        self.define_lanes(instruction, |writer, lane| {
            writer.shuffled(value, lane, &among, &from)
        })
    }

    /// Intel's shuffles up and down, which read a second operand where they leave the sub-group.
    fn shuffle_across(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let [low, high, distance] = [0, 1, 2].map(|index| instruction.operand(index));
        let (own, size) = (self.of_sub_group("lane"), self.of_sub_group("max_lanes"));
        let (all, distance) = (self.of_sub_group("all_lanes"), self.value(distance)?);
        // This counts through the lanes of the first operand, and on through those of the second.
        let from = match instruction.op {
            Op::SubgroupShuffleUpINTEL => format!("{size} + {own} - {distance}"),
            _ => format!("{own} + {distance}"),
        };
        let from = self.temporary(instruction, "from", "uint", from);
        let type_name = scalar_name(self.numeric(low)?.scalar);
        self.define_lanes(instruction, |writer, lane| {
            // Every lane has to take part in both shuffles.
            let (low, high) = (
                writer.shuffled(low, lane, &all, &from)?,
                writer.shuffled(high, lane, &all, &from)?,
            );
            let low = writer.temporary(instruction, format_args!("low{lane}"), type_name, low);
            let high = writer.temporary(instruction, format_args!("high{lane}"), type_name, high);
            Ok(format!("{from} < {size} ? {low} : {high}"))
        })
    }

    /// What the work-item `from` has in the vector lane `lane` of `value`.
    fn shuffled(&mut self, value: Id, lane: u32, among: &str, from: &str) -> Result<String> {
        let scalar = self.numeric(value)?.scalar;
        let function = self.shuffle_function(scalar_name(scalar), scalar.bits());
        Ok(format!(
            "{function}({}, {among}, {}, {from})",
            self.width(),
            self.lane(value, lane)?
        ))
    }

    fn block_access(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let is_read = instruction.op == Op::SubgroupBlockReadINTEL;
        let data = if is_read {
            instruction.result
        } else {
            instruction.operand(1)
        };
        let (numeric, start) = (self.numeric(data)?, self.place(instruction.operand(0))?);
        let (own, lanes) = (self.of_sub_group("lane"), self.of_sub_group("max_lanes"));
        let (stored, size) = (
            Stored::Numbers(numeric.scalar.times(1)),
            numeric.scalar.size(),
        );
        let place = |lane| start.offset(format_args!("({own} + {lane} * {lanes}) * {size}"), size);
        if is_read {
            return self.define_lanes(instruction, |writer, lane| {
                writer.read(&place(lane), stored)
            });
        }
        let values = self.lanes(data)?;
        (values.iter().zip(0..))
            .try_for_each(|(value, lane)| self.write_to(&place(lane), stored, value))
    }

    /// The operations on one bit from each active lane.
    fn vote(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        use Op::*;

        self.require_sub_group(instruction.operand(0))?;
        self.require_lane_masks()?;
        let (width, own) = (self.width(), self.of_sub_group("lane"));
        let mut ballot = |not: &str| {
            Ok(format!(
                "spv_ballot({width}, {not}{})",
                self.value(instruction.operand(1))?
            ))
        };
        let text = match instruction.op {
            GroupNonUniformElect => format!("(spv_active_lanes({width}) & ~(~0u << {own})) == 0"),
            GroupNonUniformAll => format!("{} == 0", ballot("!")?),
            GroupNonUniformAny => format!("{} != 0", ballot("")?),
            GroupNonUniformBallot => format!("(uint4)({}, 0, 0, 0)", ballot("")?),
            _ => {
                let operation = GroupOperation::from_u32(instruction.operand(1));
                let counted = self.counted_lanes(operation, 0)?;
                format!(
                    "popcount({} & {counted})",
                    self.lane(instruction.operand(2), 0)?
                )
            }
        };
        self.define(instruction, text)
    }
}
