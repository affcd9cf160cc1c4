//! The coarse tier: moving shared and host blocks between the host's copy and the device's.
//!
//! A block is unmapped ahead of the first command that uses it, and stays with the device for as
//! long as nobody can tell that its commands have ended. It is mapped again either when the user
//! observes some command's end ([`return_to_host`]), or ahead of a host task that follows all its
//! users ([`with_host_access`]).
//!
//! Other code uses a block through a buffer view without telling us, so a viewed block must never
//! be overwritten wholesale by an unmap. It comes to the host as a read-only *mirror*, and only
//! what the host has changed goes back.

mod ancestry;
mod entry;
mod plan;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use self::entry::{Entry, Place};
pub(crate) use self::plan::with_host_access;
use super::{Block, HostAccess, UsmKind};
use crate::cl::{self, Mapping};
use crate::context::{Backend, Context};
use crate::error::Result;
use crate::event::{Command, Commands, Dependencies};
use crate::host::poll_for;
use crate::queue::Timeline;

/// How many blocks, in all contexts, are in a `State`'s `away` or `lent` list.
static AWAY: AtomicUsize = AtomicUsize::new(0);

pub(crate) struct Residency {
    backend: Arc<Backend>,
    /// Taken before any timeline's lock.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By address. An entry outlives its allocation, since a freed block stays where it is.
    blocks: BTreeMap<usize, Entry>,
    /// The automatic blocks that the host is still owed.
    away: Vec<usize>,
    /// The blocks that other code may have written since they last came back for good.
    lent: Vec<usize>,
    /// For moves that wait for nothing.
    prompt: Option<Arc<Timeline>>,
    planned: plan::Lanes,
}

impl State {
    fn hand_over(
        &mut self,
        block: usize,
        timeline: &Arc<Timeline>,
        after: &[Arc<Command>],
    ) -> Result<Option<&mut Entry>> {
        let Some(entry) = self.blocks.get_mut(&block) else {
            return Ok(None);
        };
        if entry.access == HostAccess::Automatic && !entry.is_away {
            entry.is_away = true;
            self.away.push(block);
            AWAY.fetch_add(1, Ordering::Relaxed);
        }
        match (entry.access, &self.prompt) {
            // No pending host task can be owed such a block, so it need wait for nothing, and
            // its users on other queues need not wait for this one.
            (HostAccess::OnRequest, Some(prompt)) => entry.hand_over(prompt, &[]),
            _ => entry.hand_over(timeline, after),
        }?;
        Ok(Some(entry))
    }

    /// Takes the blocks that `is_done` picks off the `away` list.
    fn unlist(&mut self, mut is_done: impl FnMut(&mut Entry) -> bool) {
        let before = self.away.len();
        self.away.retain(|block| {
            self.blocks.get_mut(block).is_some_and(|entry| {
                entry.is_away = !is_done(entry);
                entry.is_away
            })
        });
        AWAY.fetch_sub(before - self.away.len(), Ordering::Release);
    }

    /// Forgets lent blocks with no view left, once the device has all that other code wrote.
    fn end_loans(&mut self) {
        let before = self.lent.len();
        self.lent.retain(|block| {
            self.blocks
                .get(block)
                .is_some_and(|entry| entry.is_viewed() || matches!(entry.place, Place::Mirror(_)))
        });
        AWAY.fetch_sub(before - self.lent.len(), Ordering::Release);
    }
}

impl Drop for State {
    fn drop(&mut self) {
        AWAY.fetch_sub(self.away.len() + self.lent.len(), Ordering::Release);
        if let Some(prompt) = self.prompt.as_ref().filter(|_| !cl::is_forked()) {
            prompt.retire();
        }
    }
}

impl Residency {
    pub(crate) fn new(backend: &Arc<Backend>) -> Self {
        Self {
            backend: Arc::clone(backend),
            state: Mutex::default(),
        }
    }

    fn service_queue(&self, in_order: bool) -> Result<Arc<Timeline>> {
        Timeline::create(
            &self.backend,
            &self.backend.devices[0],
            in_order,
            false,
            None,
        )
    }

    /// The first allocation makes this, so that bringing memory back cannot fail for want of it.
    fn prompt(&self, state: &mut State) -> Result<Arc<Timeline>> {
        if let Some(timeline) = &state.prompt {
            return Ok(Arc::clone(timeline));
        }
        Ok(Arc::clone(state.prompt.insert(self.service_queue(true)?)))
    }

    /// Takes charge of a newly allocated block, whose contents do not matter.
    pub(super) fn admit(&self, block: &Block, access: HostAccess) -> Result<()> {
        let mut state = self.state.lock();
        self.prompt(&mut state)?;
        let entry = state.blocks.entry(block.address).or_insert_with(|| Entry {
            address: block.address,
            bytes: block.capacity,
            place: Place::Device,
            moving: None,
            users: Commands::new(),
            access,
            views: Weak::new(),
            is_away: false,
        });
        entry.access = access;
        if matches!(
            (&entry.place, access),
            (Place::Host | Place::Stranded, _) | (Place::Device, HostAccess::OnRequest)
        ) {
            return Ok(());
        }
        self.fetch(state, block.address, Some(Mapping::Overwrite))
    }

    /// The block's allocation is gone: nobody is owed its contents.
    pub(super) fn abandon(&self, block: usize) {
        let mut state = self.state.lock();
        let Some(entry) = state.blocks.get_mut(&block) else {
            return;
        };
        entry.users.clear();
        // The failure of a move matters to nobody now, but where it left the block does.
        _ = entry.finish_move();
        entry.moving = None;
        if let Place::Mirror(arrived) = &mut entry.place {
            *arrived = None;
        }
        if entry.is_away {
            state.unlist(|entry| entry.address == block);
        }
        if let Some(index) = state.lent.iter().position(|&lent| lent == block) {
            state.lent.swap_remove(index);
            AWAY.fetch_sub(1, Ordering::Release);
        }
    }

    /// These addresses are going back to the driver.
    pub(super) fn erase(&self, addresses: Range<usize>) {
        self.state
            .lock()
            .blocks
            .extract_if(addresses, |_, _| true)
            .for_each(drop);
    }

    pub(crate) fn has_views(&self) -> bool {
        !self.state.lock().lent.is_empty()
    }

    /// Has the block count as viewed until the result is dropped.
    pub(super) fn lend(&self, block: usize) -> Option<Arc<()>> {
        let state = &mut *self.state.lock();
        // The owner of an on-request block may be using it on the host, so no unrelated command
        // may take it away.
        let entry = state
            .blocks
            .get_mut(&block)
            .filter(|entry| entry.access == HostAccess::Automatic)?;
        let view = entry.views.upgrade().unwrap_or_default();
        entry.views = Arc::downgrade(&view);
        if !state.lent.contains(&block) {
            state.lent.push(block);
            AWAY.fetch_add(1, Ordering::Relaxed);
        }
        Some(view)
    }

    /// Gives `blocks`, and all that have a view, to the device for the command that `submit` enqueues.
    pub(crate) fn with_device_access(
        &self,
        timeline: &Arc<Timeline>,
        blocks: &[Block],
        mut dependencies: Dependencies,
        submit: impl FnOnce(Dependencies) -> Result<Arc<Command>>,
    ) -> Result<Arc<Command>> {
        let mut state = self.state.lock();
        let shared = blocks.iter().filter(|block| block.kind != UsmKind::Device);
        let is_viewed = |block: &&usize| state.blocks.get(block).is_some_and(Entry::is_viewed);
        let viewed = state.lent.iter().filter(is_viewed).copied();
        let used: SmallVec<[usize; 16]> = shared.map(|block| block.address).chain(viewed).collect();
        let given = dependencies.commands.len();
        let handed_over = used.iter().try_for_each(|&block| {
            if let Some(entry) =
                state.hand_over(block, timeline, &dependencies.commands[..given])?
            {
                dependencies.commands.extend(entry.moving.clone());
            }
            Ok(())
        });
        state.end_loans();
        match handed_over.and_then(|()| submit(dependencies)) {
            Ok(command) => {
                for block in &used {
                    if let Some(entry) = state.blocks.get_mut(block) {
                        entry.add_user(timeline, &command);
                    }
                }
                Ok(command)
            }
            Err(error) => {
                // The user will not wait for a refused command, so undo what we can of it now.
                let moves: Commands = used
                    .iter()
                    .filter_map(|block| state.blocks.get(block)?.moving.clone())
                    .collect();
                drop(state);
                poll_for(Duration::from_secs(1), || {
                    moves.iter().all(|command| command.poll())
                });
                if let Err(error) = self.sweep(false) {
                    log::warn!("{error}");
                }
                Err(error)
            }
        }
    }

    pub(super) fn bring_to_host(&self, block: usize) -> Result<()> {
        self.fetch(self.state.lock(), block, None)
    }

    /// Like [`Self::bring_to_host`] for reading only, when the block's pending users only read.
    pub(super) fn show_to_host(&self, block: usize) -> Result<()> {
        let mut state = self.state.lock();
        let prompt = self.prompt(&mut state)?;
        let is_busy = |entry: &&Entry| {
            matches!(entry.place, Place::Device) && entry.users.iter().any(|user| !user.poll())
        };
        let Some(entry) = state.blocks.get(&block).filter(is_busy) else {
            return self.fetch(state, block, None);
        };
        let peek = entry.peek(&prompt);
        drop(state);
        prompt.wait_until(prompt.end());
        peek?.result()
    }

    /// Waits for the block's users, and then until the host has the device's bytes.
    fn fetch(
        &self,
        mut state: MutexGuard<State>,
        block: usize,
        mapping: Option<Mapping>,
    ) -> Result<()> {
        let prompt = self.prompt(&mut state)?;
        let mut refresh = true;
        while let Some(entry) = state.blocks.get_mut(&block) {
            let unfinished: Commands = entry.unfinished().cloned().collect();
            if !unfinished.is_empty() {
                MutexGuard::unlocked(&mut state, || {
                    unfinished.iter().for_each(|command| command.wait())
                });
                prompt.retire();
                continue;
            }
            entry.finish_move()?;
            if std::mem::take(&mut refresh) && matches!(entry.place, Place::Mirror(_)) {
                entry.hand_over(&prompt, &[])?;
            }
            if matches!(entry.place, Place::Device) {
                entry.take_back(&prompt, mapping.unwrap_or(entry.mapping()))?;
            } else if entry.has_arrived() {
                break;
            }
        }
        prompt.retire();
        Ok(())
    }

    /// Brings back every automatic block whose users have ended. With `refresh`, mirrors are
    /// fetched anew.
    fn sweep(&self, refresh: bool) -> Result<()> {
        let mut state = self.state.lock();
        if state.away.is_empty() && state.lent.is_empty() {
            return Ok(());
        }
        let prompt = self.prompt(&mut state)?;
        let mut result = Ok(());
        let mut moves = Commands::new();
        if refresh {
            for block in state.lent.clone() {
                let stale = |entry: &Entry| matches!(entry.place, Place::Mirror(Some(_)));
                if state.blocks.get(&block).is_some_and(stale) {
                    result = result.and(state.hand_over(block, &prompt, &[]).map(drop));
                }
            }
            state.end_loans();
        }
        let State { blocks, away, .. } = &mut *state;
        for block in away.iter() {
            let Some(entry) = blocks.get_mut(block) else {
                continue;
            };
            // Whoever depended on a failed move has its error already.
            _ = entry.finish_move();
            let is_ours = |command: &Arc<Command>| prompt.implies(command);
            if matches!(entry.place, Place::Device) {
                if !entry.unfinished().all(is_ours) {
                    continue;
                }
                if let Err(error) = entry.take_back(&prompt, entry.mapping()) {
                    result = result.and(Err(error));
                    continue;
                }
            } else if entry.users.iter().any(|user| !user.poll()) {
                continue;
            }
            moves.extend(entry.moving.clone());
        }
        MutexGuard::unlocked(&mut state, || {
            moves.iter().for_each(|command| command.wait());
            prompt.retire();
        });
        state.unlist(Entry::has_arrived);
        result.and_then(|()| moves.iter().try_for_each(|command| command.result()))
    }
}

/// Brings back every automatic block whose users have ended. Call it before the user learns of
/// any command's end: dependencies cross queues and contexts, so any block may be concerned.
/// `foreign_work` says that other code's commands may have ended too.
#[inline]
pub(crate) fn return_to_host(foreign_work: bool) -> Result<()> {
    if AWAY.load(Ordering::Acquire) == 0 {
        return Ok(());
    }
    let contexts = Context::all();
    let sweeps = contexts
        .iter()
        .filter_map(Context::residency)
        .map(|residency| residency.sweep(foreign_work));
    // One context's failure must not keep the others' memory from the host.
    sweeps.collect::<SmallVec<[_; 4]>>().into_iter().collect()
}
