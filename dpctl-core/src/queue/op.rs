//! A command as a value: checked, and not yet submitted.

use std::time::Duration;

use super::copy::Copy;
use super::engine::{Side, Work};
use super::fill::Fill;
use super::hints::Move;
use super::host_task::Task;
use super::launch::Launch;
use super::strided::HostTransfer;
use crate::arg::UsmKind;
use crate::memory::{Operand, Source};

pub(super) enum Op<'a> {
    Launch(&'a Launch<'a>),
    Copy(Copy<'a>),
    Fill(&'a Fill),
    /// A strided copy or fill that the host does, with the caller's patience. The device does one by a
    /// launch.
    Strided(&'a HostTransfer, Duration),
    Move(Move),
    Barrier,
    /// Does nothing. An empty copy, fill or launch is one too, since drivers disagree on those.
    Marker,
    HostTask(Task),
}

impl Op<'_> {
    /// How long the call may wait for earlier commands, in order to do the work itself.
    #[inline(always)]
    pub(super) fn patience(&self) -> Duration {
        match *self {
            Self::Copy(Copy { patience, .. }) | Self::Strided(_, patience) => patience,
            _ => Duration::ZERO,
        }
    }

    /// What decides its engine.
    #[inline(always)]
    pub(super) fn work(&self) -> Work {
        match self {
            Self::Copy(copy) => Work::Copy(side(copy.to), side(copy.from), copy.bytes),
            Self::Fill(fill) => Work::Fill(side(&fill.to), fill.bytes),
            Self::Strided(transfer, _) => Work::Strided(transfer.bytes()),
            Self::HostTask(_) => Work::Task,
            Self::Launch(_) | Self::Move(_) | Self::Barrier | Self::Marker => Work::Other,
        }
    }
}

#[inline]
fn side(operand: &Operand) -> Side {
    match &operand.source {
        Source::Own(block) if block.kind == UsmKind::Device => Side::Device,
        Source::Own(_) => Side::SharedOrHost,
        Source::Ordinary => Side::Ordinary,
        Source::Borrowed(_) => Side::OtherContext,
    }
}
