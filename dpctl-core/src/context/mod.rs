//! Contexts: the devices that share memory, kernels and events.

mod allocation;

use std::collections::HashMap;
use std::ffi::c_void;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use opencl_sys::cl_context;

pub use self::allocation::{Allocation, AllocationRequest};
use crate::arg::UsmKind;
use crate::backend::Backend;
use crate::device::{Device, MemoryTier, Platform};
use crate::error::{ErrorKind, Result, bail};
use crate::memory::{Memory, Migration, PoolStats};
use crate::program::Programs;
use crate::registry::Registry;
use crate::schedule::{ErrorHandler, Scheduler};
use crate::sync::RwLock;
use crate::{cl, os};

/// By [`Backend::id`].
static CONTEXTS: Registry<Inner> = Registry::new();
/// Each is made when it is first asked for, and lasts for ever.
static DEFAULT_CONTEXTS: LazyLock<RwLock<HashMap<Platform, Context>>> =
    LazyLock::new(RwLock::default);

/// One or more devices of a platform that share memory, kernels and events.
#[derive(Clone)]
pub struct Context(Arc<Inner>);

struct Inner {
    programs: Programs,
    memory: Arc<Memory>,
    error_handler: Option<ErrorHandler>,
}

/// The live allocation that an address lies in.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PointerInfo<'a> {
    /// Who may touch it.
    pub kind: UsmKind,
    /// The device it was allocated for; for host memory, the context's first.
    pub device: &'a Device,
    /// Its first byte.
    pub base: *mut c_void,
    /// Its size in bytes.
    pub len: usize,
}

impl Context {
    /// A new context. `error_handler` serves the queues that have none of their own.
    pub fn new(devices: &[Device], error_handler: Option<ErrorHandler>) -> Result<Self> {
        let Some(first) = devices.first() else {
            bail!(InvalidArgument, "a context needs at least one device");
        };
        let platform = first.platform();
        let mut handles = Vec::new();
        for device in devices {
            if device.platform() != platform {
                bail!(
                    InvalidArgument,
                    "a context's devices must be of one platform, but {first} is of {platform} and {device} of {}",
                    device.platform()
                );
            }
            if !handles.contains(&device.handle()) {
                handles.push(device.handle());
            }
        }
        let handle = cl::Context::new(platform.handle(), &handles).map_err(|e| {
            e.during(
                ErrorKind::Driver,
                format_args!("cannot make a context for {first}"),
            )
        })?;
        let id = handle.raw().addr();
        let make = || Inner::new(handle, devices.to_vec(), error_handler);
        CONTEXTS.get_or_make(id, make).map(Self)
    }

    /// The process's one context that holds all of `platform`'s devices.
    pub fn default_for(platform: &Platform) -> Result<Self> {
        os::check_not_forked()?;
        if let Some(context) = Self::existing_default(platform) {
            return Ok(context);
        }
        let new = Self::new(platform.devices(), None)?;
        let mut defaults = DEFAULT_CONTEXTS.write();
        let first = defaults.entry(platform.clone());
        Ok(first.or_insert_with(|| new.clone()).clone())
    }

    /// [`Self::default_for`], if it has been made.
    pub(crate) fn existing_default(platform: &Platform) -> Option<Self> {
        DEFAULT_CONTEXTS.read().get(platform).cloned()
    }

    /// Wraps another library's context, and retains it.
    ///
    /// # Safety
    ///
    /// `context` must be null or a live `cl_context`.
    pub unsafe fn from_native(context: cl_context) -> Result<Self> {
        // SAFETY: the caller's promise.
        let handle = unsafe { cl::Context::retain(context) }?;
        let inner = CONTEXTS.get_or_make(context.addr(), || {
            // SAFETY: a live context's devices are live.
            let adopt = |device| unsafe { Device::from_native(device) };
            let devices = handle.devices()?.into_iter().map(adopt);
            Inner::new(handle, devices.collect::<Result<_>>()?, None)
        })?;
        inner.memory.backend().export();
        Ok(Self(inner))
    }

    /// The OpenCL context. With `retain`, the caller gets a reference of its own to release.
    pub fn native(&self, retain: bool) -> Result<cl_context> {
        self.backend().export();
        self.backend().handle.export(retain)
    }

    /// The devices, as they were given. There is at least one.
    #[inline]
    pub fn devices(&self) -> &[Device] {
        &self.backend().devices
    }

    /// The devices' platform.
    pub fn platform(&self) -> &Platform {
        self.devices()[0].platform()
    }

    /// The best tier that all the devices have.
    pub fn memory_tier(&self) -> MemoryTier {
        self.backend().tier
    }

    /// The live allocation of this context that `pointer` lies in.
    #[inline]
    pub fn pointer_info(&self, pointer: *const c_void) -> Option<PointerInfo<'_>> {
        os::check_not_forked().ok()?;
        let block = self.memory().allocation_at(pointer.addr())?;
        Some(PointerInfo {
            kind: block.kind,
            device: &self.devices()[block.device],
            base: cl::pointer(block.start),
            len: block.len,
        })
    }

    /// Whether `pointer` lies in memory of any context that has a host's and a device's copy.
    pub fn has_two_copies(pointer: *const c_void) -> bool {
        !os::is_forked() && Memory::has_two_copies(pointer.addr())
    }

    /// Declares, or with `false` no longer, that kernels may reach the allocation that `pointer`
    /// lies in through pointers stored in memory. Every launch in the context then counts as
    /// using it. Drivers for discrete devices need this unless they have Intel's USM extension.
    pub fn set_indirect_use(&self, pointer: *const c_void, used: bool) -> Result<()> {
        os::check_not_forked()?;
        self.memory().set_indirect_use(pointer.addr(), used)
    }

    /// Sets when the shared or host allocation that `pointer` lies in comes back to the host. Unless
    /// that pauses it, this waits for any return that it has missed. Only the coarse tier moves memory.
    pub fn set_migration(&self, pointer: *const c_void, migration: Migration) -> Result<()> {
        os::check_not_forked()?;
        self.memory().set_migration(pointer.addr(), migration)
    }

    /// How much memory the context holds.
    pub fn pool_stats(&self) -> Result<PoolStats> {
        os::check_not_forked().map(|()| self.memory().stats())
    }

    /// Sets the most memory that is kept for reuse. Zero switches the pool off.
    pub fn set_pool_limit(&self, bytes: usize) -> Result<()> {
        os::check_not_forked().map(|()| self.memory().set_pool_limit(bytes))
    }

    /// Gives the memory that is kept for reuse back to the driver.
    pub fn trim_pool(&self) -> Result<()> {
        os::check_not_forked().map(|()| self.memory().trim())
    }

    /// Fails if nothing more can be done in this context: the process is a fork, or the device is lost.
    #[inline]
    pub(crate) fn check_usable(&self) -> Result<()> {
        os::check_not_forked()?;
        self.scheduler().check_device()
    }

    pub(crate) fn index_of(&self, device: &Device) -> Result<usize> {
        if let Some(index) = self.devices().iter().position(|own| own == device) {
            return Ok(index);
        }
        let describe = |device: &Device| {
            format!(
                "{device} ({})",
                device
                    .filter_string()
                    .as_deref()
                    .unwrap_or("not a listed device")
            )
        };
        let own: Vec<_> = self.devices().iter().map(describe).collect();
        bail!(
            ContextMismatch,
            "{} is not in the context, which holds {}; a sub-device and its parent are different devices",
            describe(device),
            own.join(", ")
        )
    }

    #[inline]
    pub(crate) fn backend(&self) -> &Backend {
        self.0.memory.backend()
    }

    #[inline]
    pub(crate) fn scheduler(&self) -> &Arc<Scheduler> {
        self.0.memory.scheduler()
    }

    #[inline]
    pub(crate) fn memory(&self) -> &Arc<Memory> {
        &self.0.memory
    }

    pub(crate) fn programs(&self) -> &Programs {
        &self.0.programs
    }

    pub(crate) fn error_handler(&self) -> Option<&ErrorHandler> {
        self.0.error_handler.as_ref()
    }
}

impl Inner {
    fn new(
        handle: cl::Context,
        devices: Vec<Device>,
        error_handler: Option<ErrorHandler>,
    ) -> Result<Arc<Self>> {
        let scheduler = Scheduler::new(Backend::new(handle, devices)?);
        Ok(Arc::new(Self {
            programs: Programs::new(),
            memory: Memory::new(&scheduler)?,
            error_handler,
        }))
    }
}

impl PartialEq for Context {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Context {}

impl Hash for Context {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("devices", &self.devices())
            .field("memory_tier", &self.memory_tier())
            .finish_non_exhaustive()
    }
}
