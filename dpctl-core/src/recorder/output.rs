//! Turns records into the events of one file.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::file::TraceFile;
use super::format::{Args, Category, Event, Phase, TRACK_NAME};
use super::layout::{Layout, Place};
use super::{Record, Slice, Stamps, Time, Timing, Work, new_id, now};
use crate::error::Result;
use crate::range::Extents;

pub(super) struct Output {
    pub(super) id: u64,
    pub(super) file: TraceFile,
    /// What came before this time is not its concern.
    since: Time,
    named_tracks: BTreeSet<u64>,
}

impl Output {
    pub(super) fn new(id: u64, file: TraceFile) -> Self {
        Self {
            id,
            file,
            since: now(),
            named_tracks: BTreeSet::new(),
        }
    }

    /// Fails once at most, and writes nothing afterwards.
    pub(super) fn write(
        &mut self,
        batch: &[Record],
        places: &[Place],
        layout: &Layout,
    ) -> Result<()> {
        if self.file.has_failed() {
            return Ok(());
        }
        for (record, &place) in batch.iter().zip(places) {
            match *record {
                Record::Slice(ref slice) => self.add_slice(slice, place, layout),
                Record::Memory {
                    time,
                    context,
                    used,
                    reserved,
                } => self.file.add(Event {
                    name: format!("bytes in context {}", layout.number_of(context)).into(),
                    phase: Phase::Counter,
                    time: microseconds(time),
                    args: Args {
                        used: Some(used as u64),
                        reserved: Some(reserved as u64),
                        ..Args::default()
                    },
                    ..Event::default()
                }),
            }
        }
        self.file.write()
    }

    fn add_slice(&mut self, slice: &Slice, Place { track, start, end }: Place, layout: &Layout) {
        if end <= self.since {
            return;
        }
        if self.named_tracks.insert(track) {
            self.file.add_name(TRACK_NAME, track, layout.name_of(track));
        }
        let (category, name, mut args) = describe(&slice.work, end - start);
        args.has_failed = slice.has_failed;
        if let Timing::Queue { stamps, .. } = slice.timing {
            args.is_estimated = matches!(stamps, Stamps::Estimated);
        }
        let start = start.max(self.since);
        self.file.add(Event {
            name: name.into(),
            category: Some(category),
            phase: Phase::Slice,
            time: microseconds(start),
            duration: Some(microseconds(end - start)),
            track,
            args,
            ..Event::default()
        });
        let inputs = slice.after.iter().filter_map(|node| node.get());
        for input in inputs.filter(|input| input.start >= self.since) {
            let id = Some(new_id());
            let arrow = |phase, track, time| Event {
                name: "dependency".into(),
                category: Some(Category::Dependency),
                phase,
                time: microseconds(time),
                track,
                id,
                binding: (phase == Phase::ArrowEnd).then_some("e".into()),
                ..Event::default()
            };
            (self.file).add(arrow(Phase::ArrowStart, input.track, input.end - 2));
            self.file.add(arrow(Phase::ArrowEnd, track, start + 2));
        }
    }
}

fn microseconds(time: Time) -> f64 {
    time as f64 / 1e3
}

/// The category, name and details of `work`, which took `length`.
fn describe(work: &Work, length: Time) -> (Category, &str, Args<'_>) {
    fn sizes(extents: &Extents) -> Cow<'_, [usize]> {
        extents.as_opencl().into()
    }

    let mut args = Args::default();
    let mut moves = |bytes: usize| {
        args.bytes = Some(bytes as u64);
        args.bandwidth = Some(bytes as f64 / length as f64);
    };
    let (category, name) = match work {
        Work::Launch { kernel, range } => {
            args.global_size = Some(sizes(&range.global));
            args.local_size = range.local.as_ref().map(sizes);
            args.global_offset = range.offset.as_ref().map(sizes);
            (Category::Kernel, &**kernel)
        }
        Work::Transfer {
            name,
            bytes,
            is_later_step,
        } => {
            moves(*bytes);
            args.is_later_step = *is_later_step;
            (Category::Transfer, *name)
        }
        Work::Move {
            name,
            bytes,
            address,
        } => {
            moves(*bytes);
            args.address = Some(format!("{address:#x}").into());
            (Category::Move, *name)
        }
        Work::Staging { bytes } => {
            moves(*bytes);
            (Category::Staging, "staged chunk")
        }
        Work::Sync(name) => (Category::Sync, *name),
        Work::HostTask => (Category::Task, "host task"),
        Work::Wait { has_timed_out } => {
            args.has_timed_out = *has_timed_out;
            (Category::Wait, "wait")
        }
        Work::Build(build) => {
            args.program = build.program.as_deref().map(Cow::from);
            args.kernels = build.kernels.as_deref().map(Cow::from);
            (Category::Build, build.name)
        }
        Work::Allocation { name, bytes } => {
            args.bytes = Some(*bytes as u64);
            (Category::Allocation, *name)
        }
        Work::Span { name, depth } => {
            args.depth = Some(*depth as u64);
            (Category::Span, name.as_str())
        }
    };
    (category, name, args)
}
