//! Keeps a translation's time and memory in step with the module's size.
//!
//! Most work is done once for each instruction. Some is not: constants may be built from shared
//! parts, and many kernels may reach the same functions. That work is paid for from a budget.

use crate::error::{Result, refuse};
use crate::module::Module;

const STEPS_FOR_ANY_MODULE: u64 = 1 << 20;
const STEPS_PER_WORD: u64 = 64;

pub(super) struct Budget(u64);

impl Budget {
    pub(super) fn new(module: &Module) -> Self {
        Self(STEPS_FOR_ANY_MODULE + STEPS_PER_WORD * module.words().len() as u64)
    }

    /// A step is about as much work as writing a few bytes of text.
    pub(super) fn spend(&mut self, steps: u64) -> Result<()> {
        match self.0.checked_sub(steps) {
            Some(rest) => self.0 = rest,
            None => refuse!("its text would be out of all proportion to the module's size"),
        }
        Ok(())
    }
}
