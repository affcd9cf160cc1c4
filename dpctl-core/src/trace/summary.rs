//! Adds a trace up. What it keeps grows with the number of names, and not with that of events.

use std::collections::BTreeMap;

use super::advice::Waste;
use super::read::{Item, Slice};
use crate::recorder::format::Category;

/// Slices of one name, added up.
#[derive(Clone, Copy, Default)]
pub(super) struct Total {
    pub(super) count: u64,
    pub(super) time: f64,
    pub(super) bytes: u64,
}

impl Total {
    pub(super) fn of(slice: &Slice) -> Self {
        Self {
            count: u64::from(!slice.args.is_later_step && !slice.args.has_timed_out),
            time: slice.length,
            bytes: slice.args.bytes.unwrap_or(0),
        }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.count += other.count;
        self.time += other.time;
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

/// From the first start to the last end.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) start: f64,
    pub(super) end: f64,
}

impl Extent {
    pub(super) fn include(extent: &mut Option<Self>, slice: &Slice) {
        let (start, end) = (slice.start, slice.end());
        let known = extent.get_or_insert(Self { start, end });
        (known.start, known.end) = (known.start.min(start), known.end.max(end));
    }

    pub(super) fn length(self) -> f64 {
        self.end - self.start
    }
}

#[derive(Default)]
pub(super) struct Process {
    pub(super) extent: Option<Extent>,
    pub(super) waste: Waste,
    /// When the last build ahead of its first launch ended.
    pub(super) end_of_setup: Option<f64>,
    has_launched: bool,
}

#[derive(Default)]
pub(super) struct Summary {
    pub(super) totals: BTreeMap<(Category, String), Total>,
    pub(super) processes: Vec<Process>,
    pub(super) extent: Option<Extent>,
    /// The most bytes that were used, and the most that were reserved, in any one context.
    pub(super) peak_memory: Option<(u64, u64)>,
    pub(super) estimated: u64,
    pub(super) failed: u64,
}

impl Summary {
    pub(super) fn add(&mut self, item: Item) {
        match item {
            Item::Process => self.processes.push(Process::default()),
            Item::Memory { used, reserved } => {
                let peak = self.peak_memory.get_or_insert_default();
                *peak = (peak.0.max(used), peak.1.max(reserved));
            }
            Item::Slice(slice) => self.add_slice(&slice),
            Item::ProcessName(_) | Item::TrackName(..) => {}
        }
    }

    fn add_slice(&mut self, slice: &Slice) {
        let key = (slice.category, slice.name.to_owned());
        self.totals.entry(key).or_default().add(Total::of(slice));
        Extent::include(&mut self.extent, slice);
        self.estimated += u64::from(slice.args.is_estimated);
        self.failed += u64::from(slice.args.has_failed);
        if let Some(process) = self.processes.last_mut() {
            Extent::include(&mut process.extent, slice);
            process.waste.add(slice);
            process.has_launched |= slice.category == Category::Kernel;
            if slice.category == Category::Build && !process.has_launched {
                process.end_of_setup = Some(slice.end());
            }
        }
    }

    /// When the first process that launches anything had built what it needed for that.
    pub(super) fn end_of_setup(&self) -> Option<f64> {
        let launching = self.processes.iter().filter(|p| p.has_launched);
        let ends = launching.map(|p| p.end_of_setup.or(p.extent.map(|extent| extent.start)));
        ends.flatten().min_by(f64::total_cmp)
    }

    /// The totals of these categories, longest first.
    pub(super) fn longest(&self, categories: &[Category]) -> Vec<(Category, &str, Total)> {
        let mut rows: Vec<_> = (self.totals.iter())
            .filter(|((category, _), _)| categories.contains(category))
            .map(|((category, name), total)| (*category, name.as_str(), *total))
            .collect();
        rows.sort_by(|a, b| b.2.time.total_cmp(&a.2.time));
        rows
    }
}
