//! `printf`, whose format and strings have to be literals in OpenCL C.

use std::collections::HashSet;
use std::fmt::Write;

use super::Writer;
use super::values::computed_as;
use crate::error::{Result, refuse};
use crate::module::{Id, Instruction};
use crate::opencl_std::Builtin;
use crate::translate::globals;
use crate::translate::spaces::Spaces;
use crate::translate::types::vector;

impl Writer<'_, '_> {
    pub(super) fn printf(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let Some(format) = self.string(instruction.operand(2))? else {
            refuse!("the format of printf is not a constant string");
        };
        let mut conversions = conversions(&format).into_iter();
        let mut arguments = vec![literal(&format)];
        for &id in instruction.operands_from(3) {
            let is_pointer = self.module.pointer_of(id).is_some();
            arguments.push(match conversions.next() {
                Some(b's') => match self.string(id)? {
                    Some(text) => literal(&text),
                    None if is_pointer && self.unit.spaces.of(id) == Spaces::CONSTANT => {
                        format!("(constant char *){}", self.value(id)?)
                    }
                    None => refuse!("printf is given a string that is not constant"),
                },
                _ if is_pointer => format!("(global void *){}", self.stored_form(id)?),
                _ => {
                    let numeric = self.numeric(id)?;
                    let lanes = (0..numeric.lanes).map(|lane| self.number(id, lane));
                    vector(computed_as(numeric.scalar), lanes.collect::<Result<_>>()?)
                }
            });
        }
        if conversions.next().is_some() {
            refuse!("printf is given fewer values than its format has places for");
        }
        self.define(instruction, format!("printf({})", arguments.join(", ")))
    }

    /// The operands of `instruction` that become literals, and so need no variable.
    pub(super) fn printed_literals(&self, instruction: &Instruction<'_>) -> HashSet<Id> {
        let is_printf = self.module.builtin(instruction) == Some(Builtin::printf);
        is_printf
            .then(|| instruction.operand(2))
            .into_iter()
            .collect()
    }

    /// The text that `pointer` points to, if the module fixes it.
    fn string(&mut self, pointer: Id) -> Result<Option<Vec<u8>>> {
        let module = self.module;
        let Some((variable, offset)) = self.unit.constant_address(pointer) else {
            return Ok(None);
        };
        let is_constant =
            globals::space(module, variable) == Spaces::CONSTANT && !module.is_imported(variable);
        let Some(variable) = module.definition(variable).filter(|_| is_constant) else {
            return Ok(None);
        };
        let bytes = self
            .unit
            .image(&variable)?
            .bytes
            .into_iter()
            .skip(offset as usize);
        Ok(Some(bytes.take_while(|&byte| byte != 0).collect()))
    }
}

/// The letter that ends each conversion in `format` that takes a value.
fn conversions(format: &[u8]) -> Vec<u8> {
    let (mut found, mut bytes) = (Vec::new(), format.iter().copied());
    while bytes.any(|byte| byte == b'%') {
        let letter = bytes.find(|byte| b"%diouxXfFeEgGaAcsp".contains(byte));
        found.extend(letter.filter(|&letter| letter != b'%'));
    }
    found
}

/// A string literal that can only be read as these bytes.
fn literal(bytes: &[u8]) -> String {
    let mut text = "\"".to_owned();
    for &byte in bytes {
        let _ = match byte {
            b'\n' => write!(text, "\\n"),
            b' '..=b'~' if !b"\"\\?".contains(&byte) => write!(text, "{}", char::from(byte)),
            _ => write!(text, "\\{byte:03o}"),
        };
    }
    text + "\""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        assert_eq!(
            literal(b"a\");\\??/\n\xff1"),
            r#""a\042);\134\077\077/\n\3771""#
        );
    }

    #[test]
    fn conversions_are_found_past_their_flags() {
        assert_eq!(conversions(b"100%% %-5s %2.1v4hlf %lu%"), b"sfu");
    }
}
