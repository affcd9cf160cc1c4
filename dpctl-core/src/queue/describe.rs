//! What a trace calls a copy or a fill.

use super::copy::Copy;
use super::fill::Fill;
use crate::arg::UsmKind;
use crate::memory::{Operand, Source};
use crate::recorder::Work;

impl Copy<'_> {
    pub(super) fn describe(&self) -> Work {
        let name = match (is_on_device(self.to), is_on_device(self.from)) {
            (true, true) => "copy on device",
            (true, false) => "copy to device",
            (false, true) => "copy to host",
            (false, false) => "copy on host",
        };
        Work::transfer(name, self.bytes)
    }
}

impl Fill {
    /// The step of the fill with this index, which writes `bytes`.
    pub(super) fn describe_step(index: usize, bytes: usize) -> Work {
        Work::Transfer {
            name: "fill",
            bytes,
            is_later_step: index > 0,
        }
    }

    pub(super) fn describe(&self) -> Work {
        Self::describe_step(0, self.bytes)
    }
}

/// A strided copy, or else a fill.
pub(super) fn strided(is_copy: bool, bytes: usize) -> Work {
    let name = match is_copy {
        true => "strided copy",
        false => "strided fill",
    };
    Work::transfer(name, bytes)
}

fn is_on_device(operand: &Operand) -> bool {
    match &operand.source {
        Source::Own(block) => block.kind != UsmKind::Host,
        Source::Ordinary | Source::Borrowed(_) => false,
    }
}
