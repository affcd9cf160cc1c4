//! Bringing blocks back ahead of a host task.
//!
//! Commands after the task may be submitted before it runs, so its moves are enqueued when it is
//! submitted, and the next command to use a block hands it over again.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::ancestry::Ancestry;
use super::entry::Place;
use super::{AWAY, Residency, State};
use crate::cl::Mapping;
use crate::context::Context;
use crate::error::Result;
use crate::event::{Commands, Dependencies};
use crate::host::monitor;
use crate::queue::Timeline;

/// The queues that planned moves wait on, each with the address of the queue whose tasks it
/// serves. NVIDIA's driver runs even an out-of-order queue in turn, so with a single one a task
/// would wait for another queue's work.
#[derive(Default)]
pub(super) struct Lanes(Vec<(usize, Arc<Timeline>)>);

impl Lanes {
    fn lane_for(&mut self, residency: &Residency, client: &Timeline) -> Result<Arc<Timeline>> {
        let client = std::ptr::from_ref(client).addr();
        let own = self.0.iter().position(|(served, _)| *served == client);
        if let Some(index) = own.or_else(|| self.0.iter().position(|(_, lane)| lane.is_idle())) {
            self.0[index].0 = client;
            return Ok(Arc::clone(&self.0[index].1));
        }
        let lane = residency.service_queue(false)?;
        self.0.push((client, Arc::clone(&lane)));
        Ok(lane)
    }
}

impl Residency {
    /// Enqueues the return of every automatic block whose users all precede a host task, and adds
    /// the moves that the task must wait for to `moves`.
    fn plan(
        &self,
        owner: &Context,
        state: &mut State,
        timeline: &Timeline,
        task: &mut Ancestry,
        moves: &mut Commands,
    ) -> Result<()> {
        for block in &state.away {
            let Some(entry) = state.blocks.get_mut(block) else {
                continue;
            };
            if !entry.users.iter().all(|user| task.covers(user)) {
                continue;
            }
            if matches!(entry.place, Place::Device) {
                let planned = state.planned.lane_for(self, timeline)?;
                entry.take_back(&planned, Mapping::ReadWrite)?;
                let owner = owner.clone();
                monitor::after(entry.moving.clone(), move || {
                    planned.retire();
                    drop(owner);
                });
            }
            moves.extend(entry.moving.clone());
        }
        Ok(())
    }
}

/// Plans the moves for the host task that `submit` enqueues on `timeline`, and returns them.
pub(crate) fn with_host_access<T>(
    context: &Context,
    timeline: &Arc<Timeline>,
    dependencies: Dependencies,
    submit: impl FnOnce(Dependencies) -> Result<T>,
) -> Result<(T, Commands)> {
    let mut moves = Commands::new();
    if AWAY.load(Ordering::Acquire) > 0 {
        let mut task = Ancestry::of_next(timeline, &dependencies);
        for other in context.others() {
            if let Some(residency) = other.residency() {
                residency.plan(
                    &other,
                    &mut residency.state.lock(),
                    timeline,
                    &mut task,
                    &mut moves,
                )?;
            }
        }
    }
    // Held until the task is enqueued, so that no user of a block slips in ahead of it.
    let mut own = context
        .residency()
        .map(|residency| (residency, residency.state.lock()));
    if let Some((residency, state)) = &mut own {
        residency.plan(
            context,
            state,
            timeline,
            &mut Ancestry::of_next(timeline, &dependencies),
            &mut moves,
        )?;
    }
    Ok((submit(dependencies)?, moves))
}
