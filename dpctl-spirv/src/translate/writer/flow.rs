//! Branches and phis.
//!
//! A phi has a second variable, which each predecessor sets before it branches. Only the phi reads
//! that one, so phis that use each other's values all see the old ones.

use rspirv::spirv::Op;

use super::Writer;
use crate::error::Result;
use crate::module::{Id, Instruction, Scalar};
use crate::translate::names;
use crate::translate::types::{declaration, literal};

impl Writer<'_, '_> {
    pub(super) fn declare_phi(&mut self, phi: &Instruction<'_>) -> Result<()> {
        let declared = declaration(
            &self.unit.type_name(phi.result)?,
            &self.incoming(phi.result),
        );
        self.line(format_args!("{declared};"));
        for pair in phi.operands.chunks_exact(2) {
            let (value, label) = (pair[0], pair[1]);
            self.moves
                .entry(label)
                .or_default()
                .push((phi.result, value));
        }
        Ok(())
    }

    pub(super) fn flow(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let [first, second, third] = [0, 1, 2].map(|index| instruction.operand(index));
        if instruction.op == Op::Phi {
            return self.define(instruction, self.incoming(instruction.result));
        }
        for (phi, value) in self.moves.remove(&self.block.0).unwrap_or_default() {
            let value = self.value_for(value, phi)?;
            self.line(format!("{} = {value};", self.incoming(phi)));
        }
        match instruction.op {
            Op::Branch => self.go_to(first),
            Op::BranchConditional => {
                let condition = self.value(first)?;
                let (not, taken, other) = match self.block.1 {
                    Some(next) if next == second => ("!", third, second),
                    _ => ("", second, third),
                };
                self.line(format!(
                    "if ({not}{condition}) goto {};",
                    names::label(self.module, taken)
                ));
                self.go_to(other);
            }
            Op::Switch => {
                let wide = Scalar::Int(self.numeric(first)?.scalar.bits().max(32));
                let selector = self.value(first)?;
                self.line(format!("switch ({selector}) {{"));
                for (value, label) in self.module.cases(instruction).into_iter().flatten() {
                    let label = names::label(self.module, label);
                    self.line(format!("case {}: goto {label};", literal(wide, value)));
                }
                self.line("}");
                self.go_to(second);
            }
            Op::ReturnValue => {
                let value = self.value_for(first, self.function.id)?;
                self.line(format!("return {value};"));
            }
            // Not every compiler has a way to say that a place is never reached.
            _ => match self.unit.type_name(self.function.id)?.as_str() {
                "void" => self.line("return;"),
                other => self.line(format!(
                    "{{ {} = {{0}}; return none; }}",
                    declaration(other, "none")
                )),
            },
        }
        Ok(())
    }

    fn go_to(&mut self, label: Id) {
        if self.block.1 != Some(label) {
            self.line(format!("goto {};", names::label(self.module, label)));
        }
    }

    fn incoming(&self, phi: Id) -> String {
        format!("{}_next", names::value(self.module, phi))
    }
}
