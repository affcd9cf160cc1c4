//! The wastes that a trace can show, and what to do about each.

use std::collections::{BTreeMap, BTreeSet};

use super::read::Slice;
use super::summary::{Extent, Total};
use super::text::{percent, shown, size, time};
use crate::recorder::format::{Category, MOVE_TO_HOST};

/// A block that comes to the host this often is crossing as a habit.
const MANY_RETURNS: u64 = 8;
/// Moves are worth advice from this share of the device's busy time.
const COSTLY_MOVES: f64 = 0.1;
/// Fewer launches, or less idle time in microseconds, say nothing about how a device is used.
const ENOUGH_LAUNCHES: u64 = 5;
const ENOUGH_IDLE_TIME: f64 = 20_000.0;
/// The library alone takes a fair part of this many microseconds to submit a command and see it end.
const SHORT_GAP: f64 = 100.0;
const MANY_REBUILDS: u64 = 2;

/// What one process's slices show.
#[derive(Default)]
pub(super) struct Waste {
    /// The moves to the host of each block, by its address.
    returns: BTreeMap<String, Total>,
    move_time: f64,
    /// The builds of each program after its first, with the names of its kernels.
    rebuilds: BTreeMap<String, (Total, String)>,
    kernels: BTreeSet<String>,
    launches: u64,
    /// The rest counts from the first launch.
    commands: Option<Extent>,
    busy_time: f64,
    /// The gaps ahead of each kernel's first launch, in which it is built and the driver readies it.
    warm_up_time: f64,
    waits: u64,
}

impl Waste {
    pub(super) fn add(&mut self, slice: &Slice) {
        let args = slice.args;
        match slice.category {
            Category::Kernel => {
                self.launches += 1;
                if !self.kernels.contains(slice.name) {
                    self.kernels.insert(slice.name.to_owned());
                    let gap = self.commands.map_or(0.0, |so_far| slice.start - so_far.end);
                    self.warm_up_time += gap.max(0.0);
                }
            }
            Category::Move if self.launches > 0 => {
                self.move_time += slice.length;
                if let (MOVE_TO_HOST, Some(address)) = (slice.name, &args.address) {
                    let block = self.returns.entry(address.to_string()).or_default();
                    block.add(Total::of(slice));
                }
            }
            Category::Transfer if self.launches > 0 => {}
            Category::Wait if self.launches > 0 => {
                self.waits += Total::of(slice).count;
                return;
            }
            Category::Build => {
                if let (Some(program), Some(kernels)) = (&args.program, &args.kernels) {
                    (self.rebuilds.entry(program.to_string()))
                        .and_modify(|(total, _)| total.add(Total::of(slice)))
                        .or_insert_with(|| (Total::default(), kernels.to_string()));
                }
                return;
            }
            _ => return,
        }
        self.busy_time += slice.length;
        Extent::include(&mut self.commands, slice);
    }

    /// A line for each kind of waste that there is.
    pub(super) fn advice(&self) -> [Option<String>; 3] {
        [self.crossing(), self.idleness(), self.repeated_build()]
    }

    fn crossing(&self) -> Option<String> {
        let habitual = self.returns.values().filter(|b| b.count >= MANY_RETURNS);
        let block = habitual.max_by_key(|block| block.bytes)?;
        (self.move_time >= COSTLY_MOVES * self.busy_time).then(|| {
            format!(
                "Shared memory keeps crossing: a block of {} came back to the host {} times, and moves \
                 took {} of the device's busy time. If the host does not need it after each wait, use \
                 device memory, or set DPCTL_SHARED_MIGRATION=on-touch.",
                size(block.bytes / block.count),
                block.count,
                percent(self.move_time, self.busy_time),
            )
        })
    }

    /// Commands that overlap count twice as busy, so this errs toward saying nothing.
    fn idleness(&self) -> Option<String> {
        let elapsed = self.commands?.length() - self.warm_up_time;
        let idle = elapsed - self.busy_time;
        if self.launches < ENOUGH_LAUNCHES || idle < ENOUGH_IDLE_TIME.max(self.busy_time) {
            return None;
        }
        let gap = idle / self.launches as f64;
        let remedy = if gap >= SHORT_GAP {
            "The host is busy with something else: submit the next work first, or add spans to see what."
        } else if 2 * self.waits >= self.launches {
            "The program waits after most launches: wait less often, or give each launch more work."
        } else {
            "The launches are too short to keep it busy: give each more work."
        };
        let (share, gap) = (percent(idle, elapsed), time(gap));
        Some(format!(
            "The device was idle {share} of the time, {gap} for each launch. {remedy}"
        ))
    }

    fn repeated_build(&self) -> Option<String> {
        // Each queue gets the library's own kernels for itself, which the user cannot help.
        let is_ours = |kernels: &str| {
            ["strided_copy", "strided_fill"]
                .iter()
                .all(|k| kernels.contains(k))
        };
        let repeated = self
            .rebuilds
            .values()
            .filter(|b| b.0.count >= MANY_REBUILDS && !is_ours(&b.1));
        let (total, kernels) = repeated.max_by(|a, b| a.0.time.total_cmp(&b.0.time))?;
        Some(format!(
            "The same program ({}) was built {} times, and the repeats took {}. Build it once, and keep \
             its kernels.",
            shown(kernels, 60),
            total.count + 1,
            time(total.time),
        ))
    }
}
