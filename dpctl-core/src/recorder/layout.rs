//! Gives each slice a track, and times on the host's clock.

use std::collections::{BTreeMap, VecDeque};

use super::{QueueTrack, Record, Slice, Stamps, Time, Timing, new_id};

/// Viewers attach an arrow to the slice around its end, so each slice needs an inside. They also round
/// times, so neighbours need as much between them.
const MIN_LENGTH: Time = 4;
/// Two clocks are taken to drift apart by at most one part in this many.
const MAX_DRIFT: u64 = 10_000;
/// How many of its latest slices a lane remembers, for those that are recorded late.
const LANE_MEMORY: usize = 1024;
/// The most lanes that commands with estimated times fill.
const MAX_ESTIMATED_LANES: usize = 16;

/// Where a slice is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub(super) track: u64,
    pub(super) start: Time,
    pub(super) end: Time,
}

#[derive(Default)]
pub(super) struct Layout {
    names: BTreeMap<u64, String>,
    /// Viewers drop a slice that partly overlaps another on its track. So an out-of-order queue has as
    /// many tracks, its *lanes*, as it runs commands at once.
    lanes: BTreeMap<u64, Vec<Lane>>,
    clocks: BTreeMap<(usize, usize), Clock>,
    /// The contexts' numbers, from 1.
    contexts: BTreeMap<usize, usize>,
}

/// What to add to a device's times to get the host's.
///
/// The driver stamps a command as queued before the call returns, and as ended before we see that. Each
/// gives an upper bound, and the least is within about a microsecond of the truth.
struct Clock {
    offset: i128,
    measured: Time,
}

struct Lane {
    track: u64,
    /// It counts as busy until this time.
    floor: Time,
    /// The starts and ends of its slices since, in order.
    busy: VecDeque<(Time, Time)>,
}

impl Lane {
    fn new(track: u64) -> Self {
        Self {
            track,
            floor: 0,
            busy: VecDeque::new(),
        }
    }

    fn free_from(&self) -> Time {
        self.busy.back().map_or(self.floor, |last| last.1)
    }

    /// Takes a slice, if the lane is free then.
    fn take(&mut self, start: Time, end: Time) -> bool {
        let end = end + MIN_LENGTH;
        let index = self.busy.partition_point(|slice| slice.1 <= start);
        if start < self.floor || self.busy.get(index).is_some_and(|next| next.0 < end) {
            return false;
        }
        self.busy.insert(index, (start, end));
        if self.busy.len() > LANE_MEMORY {
            self.floor = self.busy.pop_front().map_or(0, |oldest| oldest.1);
        }
        true
    }
}

impl Layout {
    pub(super) fn name_track(&mut self, track: u64, name: impl FnOnce() -> String) {
        self.names.entry(track).or_insert_with(name);
    }

    pub(super) fn name_of(&self, track: u64) -> &str {
        self.names.get(&track).map_or("", String::as_str)
    }

    pub(super) fn number_of(&self, context: usize) -> usize {
        self.contexts.get(&context).copied().unwrap_or(0)
    }

    /// The place of each record. That of a counter means nothing.
    pub(super) fn place(&mut self, batch: &[Record]) -> Vec<Place> {
        batch.iter().for_each(|record| self.set_clock(record));
        let place = |record: &Record| match record {
            Record::Slice(slice) => {
                let place = self.place_slice(slice);
                (slice.node.iter()).for_each(|node| _ = node.set(place));
                place
            }
            Record::Memory { context, .. } => {
                let next = self.contexts.len() + 1;
                self.contexts.entry(*context).or_insert(next);
                Place::default()
            }
        };
        batch.iter().map(place).collect()
    }

    fn set_clock(&mut self, record: &Record) {
        let Record::Slice(Slice {
            timing:
                Timing::Queue {
                    track,
                    submitted,
                    seen,
                    stamps: Stamps::Device { queued, end, .. },
                },
            ..
        }) = record
        else {
            return;
        };
        let bound = |host: Time, device: u64| i128::from(host) - i128::from(device);
        let by_submission = queued.map_or(i128::MAX, |queued| bound(submitted.1, queued));
        let offset = by_submission.min(bound(*seen, *end));
        let measured = *seen;
        let clock = (self.clocks.entry(track.clock)).or_insert(Clock { offset, measured });
        let drift = measured.saturating_sub(clock.measured) / MAX_DRIFT;
        clock.offset = offset.min(clock.offset + i128::from(drift));
        clock.measured += drift * MAX_DRIFT;
    }

    fn place_slice(&mut self, slice: &Slice) -> Place {
        match slice.timing {
            Timing::Thread {
                id,
                start,
                end,
                nests,
            } => {
                let end = end.max(start + MIN_LENGTH);
                let track = match nests {
                    true => id,
                    false => {
                        let (track, index) = self.free_lane(id, new_id, start, end);
                        let name = format!("{}, lane {}", self.name_of(id), index + 2);
                        self.name_track(track, || name);
                        track
                    }
                };
                Place { track, start, end }
            }
            Timing::Queue {
                ref track,
                submitted,
                seen,
                stamps,
            } => {
                let inputs = slice.after.iter().filter_map(|node| node.get());
                let ready = inputs.map(|input| input.end).fold(submitted.0, Time::max);
                self.place_command(track, ready, seen, stamps)
            }
        }
    }

    /// The command cannot have started before it was `ready`, whatever the clocks seem to say.
    fn place_command(
        &mut self,
        queue: &QueueTrack,
        ready: Time,
        seen: Time,
        stamps: Stamps,
    ) -> Place {
        let QueueTrack { name, device, .. } = queue;
        self.name_track(queue.id, || format!("{name} ({device})"));
        let lanes = self.lanes.entry(queue.id).or_default();
        let previous = lanes.first().filter(|_| queue.is_in_order);
        let ready = ready.max(previous.map_or(0, |lane| lane.floor));
        let (start, length) = match stamps {
            Stamps::Device { start, end, .. } => {
                let offset = self.clocks.get(&queue.clock).map_or(0, |c| c.offset);
                let on_host = Time::try_from(i128::from(start) + offset).unwrap_or(0);
                (on_host.max(ready), end.saturating_sub(start))
            }
            // Every command of a backlog would get a lane, so the last lane takes the rest in turn.
            Stamps::Estimated => (
                ready.max(
                    lanes
                        .get(MAX_ESTIMATED_LANES - 1)
                        .map_or(0, Lane::free_from),
                ),
                Time::MAX,
            ),
            Stamps::Instant => (ready, 0),
        };
        let end = (start.saturating_add(length).min(seen)).max(start + MIN_LENGTH);
        let track = if queue.is_in_order {
            lanes.resize_with(1, || Lane::new(queue.id));
            lanes[0].floor = end + MIN_LENGTH;
            queue.id
        } else {
            let (track, index) = self.free_lane(queue.id, || queue.id, start, end);
            self.name_track(track, || format!("{name}, lane {} ({device})", index + 1));
            track
        };
        Place { track, start, end }
    }

    /// The track and the index of a lane of `owner` that takes the slice. `first` gives the track of its
    /// first lane.
    fn free_lane(
        &mut self,
        owner: u64,
        first: impl FnOnce() -> u64,
        start: Time,
        end: Time,
    ) -> (u64, usize) {
        let lanes = self.lanes.entry(owner).or_default();
        if let Some(index) = lanes.iter_mut().position(|lane| lane.take(start, end)) {
            return (lanes[index].track, index);
        }
        let track = if lanes.is_empty() { first() } else { new_id() };
        let mut lane = Lane::new(track);
        lane.take(start, end);
        lanes.push(lane);
        (track, lanes.len() - 1)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::recorder::{Nodes, Work};

    fn queue(is_in_order: bool) -> Arc<QueueTrack> {
        Arc::new(QueueTrack {
            id: new_id(),
            name: "queue".to_owned(),
            device: "gpu".to_owned(),
            is_in_order,
            clock: (0, 0),
        })
    }

    /// A command that is submitted at `host[0]` and seen at `host[1]`.
    fn command(track: &Arc<QueueTrack>, host: [Time; 2], [queued, start, end]: [u64; 3]) -> Record {
        let queued = Some(queued);
        Record::Slice(Slice {
            work: Work::HostTask,
            timing: Timing::Queue {
                track: Arc::clone(track),
                submitted: (host[0], host[0] + 100),
                seen: host[1],
                stamps: Stamps::Device { queued, start, end },
            },
            node: None,
            after: Nodes::new(),
            has_failed: false,
        })
    }

    #[test]
    fn a_device_clock_is_followed_whether_it_gains_or_loses() {
        for millionths in [-50, 50] {
            let (mut layout, track) = (Layout::default(), queue(true));
            let device = |host: Time| {
                let drift = host as i64 / 1_000_000 * millionths;
                (host + (1 << 60)).saturating_add_signed(drift)
            };
            for submitted in (1..1000).map(|second| second * 1_000_000_000) {
                let stamps = [0, 20_000, 50_000].map(|delay| device(submitted + delay));
                let record = command(&track, [submitted, submitted + 900_000], stamps);
                let Place { start, end, .. } = layout.place(&[record])[0];
                assert_eq!((start - submitted, end - start), (20_100, 30_000));
            }
        }
    }

    #[test]
    fn a_backlog_with_estimated_times_fills_few_lanes() {
        let (mut layout, track) = (Layout::default(), queue(false));
        for index in 0..1000 {
            layout.place_command(&track, index, 1_000_000 + 100 * index, Stamps::Estimated);
        }
        assert_eq!(layout.lanes[&track.id].len(), MAX_ESTIMATED_LANES);
    }

    #[test]
    fn only_commands_that_overlap_need_more_lanes_in_whatever_order_they_are_seen() {
        let (mut layout, track) = (Layout::default(), queue(false));
        let runs = [[5000, 6000], [1000, 2000], [3000, 4000], [1500, 3500]];
        let batch = runs.map(|[start, end]| command(&track, [0, 9000], [0, start, end]));
        let places = layout.place(&batch);
        let names = Vec::from_iter(places.iter().map(|place| layout.name_of(place.track)));
        assert_eq!(
            names,
            [
                "queue (gpu)",
                "queue (gpu)",
                "queue (gpu)",
                "queue, lane 2 (gpu)"
            ]
        );
    }
}
