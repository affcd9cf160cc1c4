//! Submitting a command under the sanitizer.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::Queue;
use super::launch::Launch;
use super::op::Op;
use crate::arg::Arg;
use crate::error::Result;
use crate::memory::{Operand, Reach, Source, Usage};
use crate::sanitize;
use crate::schedule::{Command, Dependencies, Label};
use crate::signature::DataType;

/// How long a call waits for its command. That may itself be waiting for what the program does next.
const PATIENCE: Duration = Duration::from_secs(10);

/// Some addresses that tracked memory gives to a command, and whether that may write them.
pub(crate) type Declared = (Range<usize>, bool);

thread_local! {
    /// For the command that this thread is submitting. They say more than a kernel's parameters do.
    static DECLARED: RefCell<Vec<Declared>> = const { RefCell::new(Vec::new()) };
}

/// Tells the sanitizer what the commands that this thread submits may do, until it is dropped.
pub(crate) struct Declaration(Vec<Declared>);

impl Declaration {
    #[cold]
    pub(crate) fn new(uses: impl Iterator<Item = Declared>) -> Self {
        let earlier = DECLARED.try_with(|declared| declared.replace(uses.collect()));
        Self(earlier.unwrap_or_default())
    }
}

impl Drop for Declaration {
    #[cold]
    fn drop(&mut self) {
        _ = DECLARED.try_with(|declared| declared.replace(std::mem::take(&mut self.0)));
    }
}

impl Queue {
    /// Like [`Self::dispatch`], with checks. A command that has nothing ahead of it is also waited for, so
    /// that whatever changes its memory afterwards is known not to be that command.
    #[cold]
    #[inline(never)]
    pub(super) fn dispatch_sanitized(&self, op: Op, after: Dependencies) -> Result<Arc<Command>> {
        let (label, reaches) = match &op {
            Op::Launch(launch) => (launch.label(), self.reaches_of(launch)),
            Op::Copy(copy) => (copy.label(), operands(copy.to, Some(copy.from))),
            Op::Fill(fill) => (fill.label(), operands(&fill.to, None)),
            Op::Strided(transfer, _) => {
                (transfer.label(), operands(&transfer.to, transfer.source()))
            }
            Op::Move(hint) => (
                Label::Move { bytes: hint.bytes },
                vec![Reach::whole(hint.block, false)],
            ),
            Op::Barrier | Op::Marker => (Label::Marker, Vec::new()),
            Op::HostTask(_) => return self.dispatch(op, after),
        };
        let is_next = self.0.timeline.is_idle() && after.commands.iter().all(|c| c.poll());
        let mut usage = Usage::begin(self.context().memory(), label, reaches)?;
        let command = match op {
            Op::Launch(launch) => {
                let bound = launch.bind(self.device())?;
                let inspection = usage.inspection(self.0.device_index)?;
                self.enqueue(&launch.uses.blocks, after, |queue, after| {
                    inspection.enqueue_around(queue, after, |queue, after| {
                        launch.enqueue(&bound, queue, launch.label(), after)
                    })
                })
            }
            op => self.dispatch(op, after),
        }?;
        usage.submitted(&command);
        if is_next && command.wait_at_most(PATIENCE) {
            usage.ended();
        }
        Ok(command)
    }

    fn reaches_of(&self, launch: &Launch) -> Vec<Reach> {
        let declared = DECLARED.try_with(|declared| declared.borrow().clone());
        let declared = declared.unwrap_or_default();
        let read_only = sanitize::take_read_only(launch.kernel.name());
        let argument = |(index, arg): (usize, &Arg)| {
            let Arg::Pointer(pointer) = arg else {
                return None;
            };
            let block = self
                .context()
                .memory()
                .allocation_of_argument(pointer.addr())?;
            let parameter = launch.kernel.parameters().get(index)?;
            let uses = declared
                .iter()
                .filter(|(addresses, _)| addresses.start == pointer.addr());
            let mut reach = Reach::whole(block, parameter.is_const() != Some(true));
            if let Some(DataType::Numbers { scalar, .. }) = parameter.data_type() {
                reach.scalar_bytes = scalar.vector_size(1);
            }
            if let Some(end) = uses.clone().map(|(addresses, _)| addresses.end).max() {
                reach.addresses = pointer.addr()..end;
                reach.may_write = uses.clone().any(|&(_, may_write)| may_write);
            }
            reach.may_write &= !read_only.contains(&index);
            reach.parameter = Some(launch.kernel.describe_parameter(index).to_string());
            Some(reach)
        };
        let arguments = launch.args.iter().enumerate().filter_map(argument);
        // The context may have declared memory that only another device can reach.
        let indirect = (launch.uses.indirect().iter()).filter(|block| self.reaches(block));
        (arguments.chain(indirect.map(|&block| Reach::whole(block, true)))).collect()
    }
}

/// The allocations that a copy or fill writes and reads, in whichever context.
fn operands(to: &Operand, from: Option<&Operand>) -> Vec<Reach> {
    let sides = [(Some(to), true), (from, false)].into_iter();
    let reach = |(side, may_write): (Option<&Operand>, _)| match &side?.source {
        Source::Own(block) => Some(Reach::whole(*block, may_write)),
        Source::Borrowed(hold) => Some(Reach::borrowed(hold, may_write)),
        Source::Ordinary => None,
    };
    sides.filter_map(reach).collect()
}
