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

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use super::ancestry::Ancestry;
use super::{Block, HostAccess, UsmKind};
use crate::cl::{self, Mapping};
use crate::context::{Backend, Context};
use crate::error::{ErrorKind, Result};
use crate::event::{Command, Commands, Dependencies};
use crate::host::{monitor, poll_for};
use crate::queue::Timeline;

/// How many blocks, in all contexts, are in a `State`'s `away` or `lent` list.
static AWAY: AtomicUsize = AtomicUsize::new(0);

/// Who has the block, once `Entry::moving` has ended.
enum Place {
    Device,
    Host,
    /// Mapped for reading, with the bytes as they arrived, if anyone has seen them arrive.
    Mirror(Option<Box<[u8]>>),
}

struct Entry {
    address: usize,
    bytes: usize,
    place: Place,
    /// The last map or unmap, until it is known to have ended.
    moving: Option<Arc<Command>>,
    /// The commands that have used it since the device last got it. Some may have ended.
    users: Commands,
    access: HostAccess,
    views: usize,
    is_away: bool,
}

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
    /// For moves that wait for commands, and so must not hold up other moves.
    planned: Option<Arc<Timeline>>,
}

impl Entry {
    fn unfinished(&self) -> impl Iterator<Item = &Arc<Command>> {
        self.users
            .iter()
            .chain(&self.moving)
            .filter(|command| !command.poll())
    }

    fn add_user(&mut self, timeline: &Timeline, command: &Arc<Command>) {
        if self.users.last().is_some_and(|last| timeline.implies(last)) {
            self.users.pop();
        }
        if self.users.len() == self.users.capacity() {
            self.users
                .retain(|user| !user.poll() && !timeline.implies(user));
            // Room for as many again keeps this scan's cost per command constant.
            self.users.reserve(self.users.len());
        }
        self.users.push(Arc::clone(command));
    }

    /// The host's copy.
    ///
    /// # Safety
    ///
    /// The block must be mapped, and its map must have ended.
    unsafe fn host_bytes(&self) -> &[u8] {
        // SAFETY: the caller's promise. The user may not write a block while it changes hands.
        unsafe { std::slice::from_raw_parts(cl::pointer(self.address).cast(), self.bytes) }
    }

    /// Enqueues whatever gives the block to the device, behind `after`.
    fn hand_over(&mut self, timeline: &Arc<Timeline>, after: &[Arc<Command>]) -> Result<()> {
        let changes = match &self.place {
            Place::Device => return Ok(()),
            // SAFETY: the arrived bytes are recorded only once the map has ended.
            Place::Mirror(Some(arrived)) => changed_span(arrived, unsafe { self.host_bytes() }),
            Place::Host | Place::Mirror(None) => None,
        };
        let earlier: Commands = after.iter().chain(&self.moving).cloned().collect();
        let mut queue = timeline.lock();
        // SAFETY: the block is mapped once `moving` ends, and the heap's fence covers the command.
        let unmap = queue.record_after(Dependencies::default(), &earlier, |slot| unsafe {
            slot.unmap(self.address)
        })?;
        self.place = Place::Device;
        self.users.clear();
        self.moving = Some(Arc::clone(&unmap));
        if let Some((offset, bytes)) = changes {
            let (usm, from) = (
                timeline.backend().usm()?,
                bytes.as_ptr().expose_provenance(),
            );
            // SAFETY: the span lies within the block, and `bytes` lives until the copy has ended.
            let copy = queue.record(Dependencies::hidden([unmap]), |slot| unsafe {
                usm.copy(slot, self.address + offset, from, bytes.len())
            })?;
            self.moving = Some(Arc::clone(&copy));
            monitor::after([copy], move || drop(bytes));
        }
        Ok(())
    }

    /// Enqueues the map of a block that the device has, behind its users.
    fn take_back(&mut self, timeline: &Arc<Timeline>, mapping: Mapping) -> Result<()> {
        let earlier: Commands = self.users.iter().chain(&self.moving).cloned().collect();
        // SAFETY: the block is coarse-grained SVM, and the heap's fence covers the command.
        let map = timeline
            .lock()
            .record_after(Dependencies::default(), &earlier, |slot| unsafe {
                slot.map(self.address, self.bytes, mapping)
            });
        self.moving = Some(map.map_err(|error| {
            error.during(ErrorKind::Driver, "cannot give memory back to the host")
        })?);
        self.place = if matches!(mapping, Mapping::Read) {
            Place::Mirror(None)
        } else {
            Place::Host
        };
        Ok(())
    }

    fn mapping(&self) -> Mapping {
        if self.views > 0 {
            Mapping::Read
        } else {
            Mapping::ReadWrite
        }
    }

    /// Whether the host can use the block now.
    fn has_arrived(&mut self) -> bool {
        self.moving.take_if(|command| command.is_settled());
        if self.moving.is_some() || matches!(self.place, Place::Device) {
            return false;
        }
        self.users.clear();
        if matches!(self.place, Place::Mirror(None)) {
            // SAFETY: it is mapped, and nothing is moving it.
            self.place = Place::Mirror(Some(unsafe { self.host_bytes() }.into()));
        }
        true
    }
}

/// The offset and bytes of the shortest span of `now` that holds every difference from `before`.
fn changed_span(before: &[u8], now: &[u8]) -> Option<(usize, Vec<u8>)> {
    if before == now {
        return None;
    }
    let differs = |(a, b): (&u8, &u8)| a != b;
    let first = before.iter().zip(now).position(differs)?;
    let last = before.iter().zip(now).rposition(differs)?;
    Some((first, now[first..=last].to_vec()))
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
        entry.hand_over(timeline, after)?;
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
                .is_some_and(|entry| entry.views > 0 || matches!(entry.place, Place::Mirror(_)))
        });
        AWAY.fetch_sub(before - self.lent.len(), Ordering::Release);
    }
}

impl Drop for State {
    fn drop(&mut self) {
        AWAY.fetch_sub(self.away.len() + self.lent.len(), Ordering::Release);
    }
}

impl Residency {
    pub(crate) fn new(backend: &Arc<Backend>) -> Self {
        Self {
            backend: Arc::clone(backend),
            state: Mutex::default(),
        }
    }

    fn service(&self, slot: &mut Option<Arc<Timeline>>, in_order: bool) -> Result<Arc<Timeline>> {
        if let Some(timeline) = slot {
            return Ok(Arc::clone(timeline));
        }
        let timeline = Timeline::create(
            &self.backend,
            &self.backend.devices[0],
            in_order,
            false,
            None,
        )?;
        Ok(Arc::clone(slot.insert(timeline)))
    }

    /// Takes charge of a newly allocated block, whose contents do not matter.
    pub(super) fn admit(&self, block: &Block, access: HostAccess) -> Result<()> {
        let mut state = self.state.lock();
        let entry = state.blocks.entry(block.address).or_insert_with(|| Entry {
            address: block.address,
            bytes: block.capacity,
            place: Place::Device,
            moving: None,
            users: Commands::new(),
            access,
            views: 0,
            is_away: false,
        });
        entry.access = access;
        if matches!(
            (&entry.place, access),
            (Place::Host, _) | (Place::Device, HostAccess::OnRequest)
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

    pub(super) fn add_view(&self, block: usize) {
        let state = &mut *self.state.lock();
        let Some(entry) = state.blocks.get_mut(&block) else {
            return;
        };
        // Its owner may be using it on the host, so no unrelated command may take it away.
        if entry.access == HostAccess::OnRequest {
            return;
        }
        entry.views += 1;
        if !state.lent.contains(&block) {
            state.lent.push(block);
            AWAY.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub(super) fn remove_view(&self, block: usize) {
        if let Some(entry) = self.state.lock().blocks.get_mut(&block) {
            entry.views = entry.views.saturating_sub(1);
        }
    }

    /// Gives `blocks`, and all lent ones, to the device for the command that `submit` enqueues.
    pub(crate) fn with_device_access(
        &self,
        timeline: &Arc<Timeline>,
        blocks: &[Block],
        mut dependencies: Dependencies,
        submit: impl FnOnce(Dependencies) -> Result<Arc<Command>>,
    ) -> Result<Arc<Command>> {
        let mut state = self.state.lock();
        let shared = blocks.iter().filter(|block| block.kind != UsmKind::Device);
        let used: SmallVec<[usize; 16]> = shared
            .map(|block| block.address)
            .chain(state.lent.iter().copied())
            .collect();
        let given = dependencies.commands.len();
        let handed_over = used.iter().try_for_each(|&block| {
            if let Some(entry) =
                state.hand_over(block, timeline, &dependencies.commands[..given])?
            {
                entry.moving.take_if(|command| command.is_settled());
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

    /// Waits for the block's users, and then until the host has the device's bytes.
    fn fetch(
        &self,
        mut state: MutexGuard<State>,
        block: usize,
        mapping: Option<Mapping>,
    ) -> Result<()> {
        let prompt = self.service(&mut state.prompt, true)?;
        let mut refresh = true;
        while let Some(entry) = state.blocks.get_mut(&block) {
            let unfinished: Commands = entry.unfinished().cloned().collect();
            if !unfinished.is_empty() {
                let moving = entry.moving.clone();
                MutexGuard::unlocked(&mut state, || {
                    unfinished.iter().for_each(|command| command.wait())
                });
                prompt.retire();
                moving.map_or(Ok(()), |command| command.result())?;
                continue;
            }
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
        let prompt = self
            .service(&mut state.prompt, true)
            .or_else(|_| self.service(&mut state.prompt, true))?;
        let mut result = Ok(());
        let mut moves = Commands::new();
        if refresh {
            for block in state.lent.clone() {
                let stale = |entry: &Entry| {
                    entry.access == HostAccess::Automatic
                        && matches!(entry.place, Place::Mirror(Some(_)))
                };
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

    /// Enqueues the return of every automatic block whose users all precede a host task, and adds
    /// the moves that the task must wait for to `moves`.
    fn plan(
        &self,
        owner: &Context,
        state: &mut State,
        task: &mut Ancestry,
        moves: &mut Commands,
    ) -> Result<()> {
        if state.away.is_empty() {
            return Ok(());
        }
        let planned = self.service(&mut state.planned, false)?;
        for block in &state.away {
            let Some(entry) = state.blocks.get_mut(block) else {
                continue;
            };
            if matches!(entry.place, Place::Device) {
                if !entry.users.iter().all(|user| task.covers(user)) {
                    continue;
                }
                entry.take_back(&planned, Mapping::ReadWrite)?;
                let (owner, planned) = (owner.clone(), Arc::clone(&planned));
                monitor::after(entry.moving.clone(), move || {
                    planned.retire();
                    drop(owner);
                });
            } else if !entry.users.iter().all(|user| task.covers(user)) {
                continue;
            }
            moves.extend(entry.moving.clone());
        }
        Ok(())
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
                residency.plan(&other, &mut residency.state.lock(), &mut task, &mut moves)?;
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
            &mut Ancestry::of_next(timeline, &dependencies),
            &mut moves,
        )?;
    }
    Ok((submit(dependencies)?, moves))
}
