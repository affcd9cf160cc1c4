//! The device manager: a current queue for each thread, for code that passes none around.
//!
//! The process has a list of *pairs* of a device and a context, each with a queue. Every device
//! starts with a pair in its platform's default context, and a program can add pairs of its own or
//! of [another library](crate::interop). A thread's [`current_queue`] is the one that it last
//! [entered](enter), or else that of the pair that it activated, or else the global one.
//!
//! ```
//! use dpctl::{Queue, manager};
//!
//! let queue = Queue::new()?;
//! {
//!     let _scope = manager::enter(&queue)?;
//!     assert_eq!(manager::current_queue()?, queue);
//! }
//! assert_ne!(manager::current_queue()?, queue);
//! # Ok::<(), dpctl::Error>(())
//! ```

use std::marker::PhantomData;

use dpctl_core::manager as core;

use crate::{Context, Device, Queue, Result};

/// The calling thread's queue. Its device and context are the current ones.
pub fn current_queue() -> Result<Queue> {
    core::current_queue().map(Queue::wrap)
}

/// Makes `queue` the calling thread's current one until the result is dropped.
pub fn enter(queue: &Queue) -> Result<Scope> {
    let depth = core::stack_size();
    core::push_queue(queue.plain()?)?;
    Ok(Scope {
        depth,
        stays_on_its_thread: PhantomData,
    })
}

/// Restores the thread's current queue when it is dropped, which also ends any scope entered since.
///
/// ```compile_fail,E0277
/// # fn f(scope: dpctl::manager::Scope) {
/// std::thread::spawn(move || drop(scope));
/// # }
/// ```
#[derive(Debug)]
#[must_use = "the scope ends when this is dropped"]
pub struct Scope {
    depth: usize,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Drop for Scope {
    fn drop(&mut self) {
        while core::stack_size() > self.depth && core::pop_queue().is_ok() {}
    }
}

/// Replaces the queue of the threads that have chosen none. It starts as the default device's.
pub fn set_global_queue(queue: &Queue) -> Result<()> {
    core::set_global_queue(queue.plain()?)
}

/// Adds a pair, with `queue` or else a new in-order one. The three must belong together.
pub fn add_device_context(device: &Device, context: &Context, queue: Option<&Queue>) -> Result<()> {
    core::add_device_context(&device.0, &context.0, queue.map(Queue::plain).transpose()?)
}

/// Makes a pair the calling thread's active one.
pub fn set_device_context(device: &Device, context: &Context) -> Result<()> {
    core::set_device_context(&device.0, &context.0)
}

/// Makes the first pair with `device` the calling thread's active one.
pub fn set_device(device: &Device) -> Result<()> {
    core::set_device(&device.0)
}

/// Removes a pair that was added and that no thread has active.
pub fn delete_device_context(device: &Device, context: &Context) -> Result<()> {
    core::delete_device_context(&device.0, &context.0)
}
