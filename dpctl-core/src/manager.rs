//! The device manager: which queue a thread works with, for code that passes none around.
//!
//! The process has a list of *pairs* of a device and a context, each with a queue. Every listed
//! device starts with a pair in its platform's default context. A thread's [`current_queue`] is
//! the top of its stack, or else that of the pair it activated, or else the global queue, which
//! starts as that of the default device's pair.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use opencl_sys::{cl_command_queue, cl_context, cl_device_id};

use crate::context::Context;
use crate::device::Device;
use crate::error::{Error, Result, bail, error};
use crate::os;
use crate::queue::{Queue, QueueOptions};
use crate::selector::Selector;
use crate::sync::Mutex;

/// Each thread that has a pair active holds a reference to it.
struct Pair {
    queue: Queue,
}

/// The addresses of a pair's native device and native context.
type Handles = (usize, usize);

fn handles(device: &Device, context: &Context) -> Handles {
    (device.handle().raw().addr(), context.backend().id())
}

struct Pairs {
    /// Each pair, with the value that `added` had when it was listed.
    by_handles: BTreeMap<Handles, (Arc<Pair>, u64)>,
    /// Each pair's context, by its device and that value.
    by_age: BTreeMap<(usize, u64), usize>,
    added: u64,
}

impl Pairs {
    fn get(&self, handles: Handles) -> Option<Arc<Pair>> {
        self.by_handles.get(&handles).map(|(pair, _)| pair.clone())
    }

    fn oldest_with(&self, device: cl_device_id) -> Option<Arc<Pair>> {
        let device = device.addr();
        let (_, &context) = self.by_age.range((device, 0)..(device, u64::MAX)).next()?;
        self.get((device, context))
    }
}

#[derive(Default)]
struct ThreadState {
    stack: Vec<Queue>,
    active: Option<Arc<Pair>>,
}

/// A default pair is added when it is first needed.
static PAIRS: Mutex<Pairs> = Mutex::new(Pairs {
    by_handles: BTreeMap::new(),
    by_age: BTreeMap::new(),
    added: 0,
});
static GLOBAL: Mutex<Option<Queue>> = Mutex::new(None);

thread_local! {
    static THREAD: RefCell<ThreadState> = RefCell::default();
}

/// `change` must return whatever it displaces, so that no destructor runs under the borrow.
fn with_thread<T>(change: impl FnOnce(&mut ThreadState) -> T) -> Result<T> {
    os::check_not_forked()?;
    THREAD
        .try_with(|state| change(&mut state.borrow_mut()))
        .map_err(|_| {
            error!(
                Unsupported,
                "the thread is ending, and can no longer choose a queue"
            )
        })
}

fn in_order_queue(device: &Device, context: &Context) -> Result<Queue> {
    Queue::new(
        context,
        device,
        QueueOptions {
            in_order: true,
            ..QueueOptions::default()
        },
    )
}

/// Lists `queue`'s pair unless it is listed, and returns the one that is.
fn register(queue: Queue) -> Arc<Pair> {
    let (mut pairs, key) = (PAIRS.lock(), handles(queue.device(), queue.context()));
    if let Some(pair) = pairs.get(key) {
        return pair;
    }
    let (pair, age) = (Arc::new(Pair { queue }), pairs.added);
    pairs.added += 1;
    pairs.by_handles.insert(key, (Arc::clone(&pair), age));
    pairs.by_age.insert((key.0, age), key.1);
    pair
}

fn is_default_pair(device: &Device, context: &Context) -> bool {
    Context::existing_default(device.platform()).as_ref() == Some(context)
        && context.devices().contains(device)
}

fn find(device: &Device, context: &Context) -> Result<Option<Arc<Pair>>> {
    os::check_not_forked()?;
    let listed = PAIRS.lock().get(handles(device, context));
    if listed.is_none() && is_default_pair(device, context) {
        return Ok(Some(register(in_order_queue(device, context)?)));
    }
    Ok(listed)
}

/// The first pair with `device`: its default one, if it has that.
fn first_pair(device: &Device) -> Result<Arc<Pair>> {
    os::check_not_forked()?;
    let pair = if device.platform().devices().contains(device) {
        find(device, &Context::default_for(device.platform())?)?
    } else {
        PAIRS.lock().oldest_with(device.handle().raw())
    };
    pair.ok_or_else(|| {
        error!(
            InvalidArgument,
            "no pair has this device ({device}); add it with a context first"
        )
    })
}

fn unknown_pair(device: &Device) -> Error {
    error!(
        InvalidArgument,
        "this pair of a context and {device} has not been added"
    )
}

/// Lists a pair with `queue`, or else a new in-order one. Adding it again changes nothing, but
/// with another queue it is an error.
pub fn add_device_context(device: &Device, context: &Context, queue: Option<&Queue>) -> Result<()> {
    if let Some(queue) = queue {
        if queue.context() != context {
            bail!(
                ContextMismatch,
                "the queue belongs to another context than the one given"
            );
        }
        if queue.device() != device {
            context.index_of(device)?;
            bail!(
                ContextMismatch,
                "the queue is for another device ({}) than the one given ({device})",
                queue.device()
            );
        }
    }
    let pair = match (find(device, context)?, queue) {
        (Some(pair), _) => pair,
        (None, Some(queue)) => register(queue.clone()),
        (None, None) => register(in_order_queue(device, context)?),
    };
    if queue.is_some_and(|queue| *queue != pair.queue) {
        bail!(
            InvalidArgument,
            "this pair of a context and {device} is already listed with another queue"
        );
    }
    Ok(())
}

/// [`add_device_context`] for native handles, which are retained. `queue` may be null.
///
/// # Safety
///
/// Each handle must be null or live.
pub unsafe fn add_native(
    device: cl_device_id,
    context: cl_context,
    queue: cl_command_queue,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        let (device, context) = (Device::from_native(device)?, Context::from_native(context)?);
        let queue = (!queue.is_null())
            .then(|| Queue::from_native(queue))
            .transpose()?;
        add_device_context(&device, &context, queue.as_ref())
    }
}

/// The listed device with this native handle. The handle is only compared, so it may be stale.
pub fn listed_device(native: cl_device_id) -> Result<Device> {
    let is_it = |device: &&Device| device.handle().raw() == native;
    let default = Device::all()?.iter().find(is_it).cloned();
    default
        .or_else(|| Some(PAIRS.lock().oldest_with(native)?.queue.device().clone()))
        .ok_or_else(|| {
            error!(
                InvalidArgument,
                "no pair has the cl_device_id {native:p}; add it with a context first"
            )
        })
}

/// The listed pair with these native handles. They are only compared, so they may be stale.
pub fn listed_pair(device: cl_device_id, context: cl_context) -> Result<(Device, Context)> {
    let device = listed_device(device)?;
    let added = PAIRS
        .lock()
        .get((device.handle().raw().addr(), context.addr()));
    let default = || Context::existing_default(device.platform());
    let known = added
        .map(|pair| pair.queue.context().clone())
        .or_else(default);
    match known.filter(|known| known.backend().id() == context.addr()) {
        Some(context) => Ok((device, context)),
        None => Err(unknown_pair(&device)),
    }
}

/// Makes a listed pair this thread's active one.
pub fn set_device_context(device: &Device, context: &Context) -> Result<()> {
    let pair = find(device, context)?.ok_or_else(|| unknown_pair(device))?;
    with_thread(|state| state.active.replace(pair)).map(drop)
}

/// Makes the first pair with `device` this thread's active one.
pub fn set_device(device: &Device) -> Result<()> {
    let pair = first_pair(device)?;
    with_thread(|state| state.active.replace(pair)).map(drop)
}

/// Takes a pair off the list, unless it is a default pair or active on any thread.
pub fn delete_device_context(device: &Device, context: &Context) -> Result<()> {
    os::check_not_forked()?;
    if is_default_pair(device, context) {
        bail!(
            InvalidArgument,
            "the default pair of {device} cannot be deleted"
        );
    }
    let (mut pairs, key) = (PAIRS.lock(), handles(device, context));
    let Some(&(ref pair, age)) = pairs.by_handles.get(&key) else {
        return Err(unknown_pair(device));
    };
    if Arc::strong_count(pair) > 1 {
        bail!(
            InvalidArgument,
            "this pair of a context and {device} is active on some thread; activate another there first"
        );
    }
    pairs.by_age.remove(&(key.0, age));
    let removed = pairs.by_handles.remove(&key);
    drop(pairs);
    drop(removed);
    Ok(())
}

/// The queue that this thread works with.
pub fn current_queue() -> Result<Queue> {
    let chosen = with_thread(|state| {
        state
            .stack
            .last()
            .or(state.active.as_ref().map(|pair| &pair.queue))
            .cloned()
    });
    chosen.ok().flatten().map_or_else(global_queue, Ok)
}

/// The queue of threads that have chosen none.
pub fn global_queue() -> Result<Queue> {
    os::check_not_forked()?;
    let chosen = GLOBAL.lock().clone();
    chosen.map_or_else(
        || Ok(first_pair(&Selector::default().select()?)?.queue.clone()),
        Ok,
    )
}

/// Replaces the queue of threads that have chosen none.
pub fn set_global_queue(queue: &Queue) -> Result<()> {
    os::check_not_forked()?;
    let _previous = GLOBAL.lock().replace(queue.clone());
    Ok(())
}

/// Makes `queue` this thread's current one until it is popped.
pub fn push_queue(queue: &Queue) -> Result<()> {
    with_thread(|state| state.stack.push(queue.clone()))
}

/// Takes the top queue off this thread's stack.
pub fn pop_queue() -> Result<Queue> {
    with_thread(|state| state.stack.pop())?
        .ok_or_else(|| error!(InvalidArgument, "this thread's queue stack is empty"))
}

/// How many queues this thread has pushed and not popped.
pub fn stack_size() -> usize {
    with_thread(|state| state.stack.len()).unwrap_or(0)
}
