//! Which commands in flight are certain to end before a new one starts.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::event::{Command, Dependencies, Origin};
use crate::queue::Timeline;

/// Explores dependencies and queue order backwards, no further than its questions need.
pub(super) struct Ancestry {
    /// For each queue, the position before which all its commands are ancestors.
    reached: HashMap<*const Timeline, u64>,
    /// Stretches of queues that are in `reached`, but whose commands are not explored yet.
    stretches: Vec<(Arc<Timeline>, std::ops::Range<u64>)>,
    unexplored: Vec<Arc<Command>>,
    known: HashSet<*const Command>,
    /// Keeps the addresses above from being reused.
    explored: Vec<Arc<Command>>,
}

impl Ancestry {
    /// The ancestors of the next command on `timeline`, if it has these dependencies.
    pub(super) fn of_next(timeline: &Arc<Timeline>, dependencies: &Dependencies) -> Self {
        let mut ancestry = Self {
            reached: HashMap::new(),
            stretches: Vec::new(),
            unexplored: dependencies.commands.to_vec(),
            known: HashSet::new(),
            explored: Vec::new(),
        };
        ancestry.reach(timeline, timeline.next_follows());
        ancestry
    }

    /// Whether `command` has ended or is an ancestor.
    pub(super) fn covers(&mut self, command: &Arc<Command>) -> bool {
        while !self.is_known(command) {
            if !self.explore() {
                return command.poll();
            }
        }
        true
    }

    fn is_known(&self, command: &Arc<Command>) -> bool {
        let reached = command
            .timeline()
            .and_then(|timeline| self.reached.get(&Arc::as_ptr(timeline)));
        command.is_settled()
            || self.known.contains(&Arc::as_ptr(command))
            || reached
                .zip(command.position())
                .is_some_and(|(&reached, position)| position < reached)
    }

    /// Takes one step, or returns `false` if none is left.
    fn explore(&mut self) -> bool {
        if let Some(command) = self.unexplored.pop() {
            if !command.is_settled() && self.known.insert(Arc::as_ptr(&command)) {
                self.unexplored.extend(command.dependencies().commands);
                if let Origin::Queue {
                    timeline, follows, ..
                } = command.origin()
                {
                    self.reach(timeline, *follows);
                }
                self.explored.push(command);
            }
        } else if let Some((timeline, positions)) = self.stretches.pop() {
            self.unexplored.extend(timeline.in_flight(positions));
        } else {
            return false;
        }
        true
    }

    fn reach(&mut self, timeline: &Arc<Timeline>, position: u64) {
        let reached = self.reached.entry(Arc::as_ptr(timeline)).or_default();
        if position > *reached {
            self.stretches
                .push((Arc::clone(timeline), *reached..position));
            *reached = position;
        }
    }
}
