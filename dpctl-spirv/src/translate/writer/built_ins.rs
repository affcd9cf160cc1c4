//! The built-in variables. A function that uses one has a private copy, which compilers remove.

use rspirv::spirv::BuiltIn;

use super::Writer;
use super::memory::Place;
use crate::error::{Result, refuse};
use crate::module::{Instruction, Type};
use crate::translate::library::Part;
use crate::translate::types::Stored;

impl Writer<'_, '_> {
    pub(super) fn fill_built_in(
        &mut self,
        variable: &Instruction<'_>,
        built_in: BuiltIn,
        place: &Place,
    ) -> Result<()> {
        let pointee = self
            .module
            .pointer_of(variable.result)
            .map_or(0, |(_, pointee)| pointee);
        let &Type::Numeric(numeric) = self.module.ty(pointee) else {
            refuse!("the built-in variable {built_in:?} is not made of numbers");
        };
        let scalar = self.unit.numeric(numeric)?.scalar;
        for lane in 0..numeric.lanes {
            let (value, offset) = (
                self.built_in(built_in, lane)?,
                u64::from(lane) * scalar.size(),
            );
            self.write_to(
                &place.offset(offset, offset),
                Stored::Numbers(scalar.times(1)),
                &value,
            )?;
        }
        Ok(())
    }

    fn built_in(&mut self, built_in: BuiltIn, lane: u32) -> Result<String> {
        use BuiltIn::*;

        let along_axis = |function: &str| format!("{function}({lane})");
        Ok(match built_in {
            GlobalInvocationId => along_axis("get_global_id"),
            LocalInvocationId => along_axis("get_local_id"),
            WorkgroupId => along_axis("get_group_id"),
            GlobalSize => along_axis("get_global_size"),
            // In OpenCL C 1.2 all groups have the same size.
            WorkgroupSize | EnqueuedWorkgroupSize => along_axis("get_local_size"),
            NumWorkgroups => along_axis("get_num_groups"),
            GlobalOffset => along_axis("get_global_offset"),
            WorkDim => "get_work_dim()".to_owned(),
            LocalInvocationIndex | GlobalLinearId => {
                self.unit.library.include(Part::WorkItems);
                let scope = if built_in == GlobalLinearId {
                    "global"
                } else {
                    "local"
                };
                format!("spv_{scope}_id()")
            }
            SubgroupSize => self.of_sub_group("lanes"),
            SubgroupMaxSize => self.of_sub_group("max_lanes"),
            NumSubgroups | NumEnqueuedSubgroups => self.of_sub_group("sub_groups"),
            SubgroupId => self.of_sub_group("sub_group"),
            SubgroupLocalInvocationId => self.of_sub_group("lane"),
            SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
                self.require_lane_masks()?;
                let (own, all) = (self.of_sub_group("lane"), self.of_sub_group("all_lanes"));
                match built_in {
                    _ if lane > 0 => "0".to_owned(),
                    SubgroupEqMask => format!("1u << {own}"),
                    SubgroupGeMask => format!("~0u << {own} & {all}"),
                    SubgroupGtMask => format!("~1u << {own} & {all}"),
                    SubgroupLeMask => format!("~(~1u << {own})"),
                    _ => format!("~(~0u << {own})"),
                }
            }
            _ => refuse!("the built-in variable {built_in:?} is not supported"),
        })
    }
}
