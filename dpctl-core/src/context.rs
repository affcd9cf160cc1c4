//! Contexts: the devices that share memory, kernels and events.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use opencl_sys::{CL_MEM_SVM_ATOMICS, CL_MEM_SVM_FINE_GRAIN_BUFFER, cl_context};
use smallvec::SmallVec;

use crate::cache::ProgramCache;
use crate::error::{ErrorKind, Result, bail};
use crate::memory::{Heap, Residency};
use crate::queue::{Activity, ErrorHandler, Staging};
use crate::quirks::Quirks;
use crate::wrapped::Wrapped;
use crate::{Aspect, Device, DeviceType, MemoryTier, Platform, cl};

static CONTEXTS: Wrapped<Inner> = Wrapped::new();

/// The driver's side of a context. Native queues and memory keep it alive, and since it refers
/// to neither, they form no cycle.
pub(crate) struct Backend {
    pub(crate) handle: cl::Context,
    /// Declared after `handle`: PoCL does not retain a context's sub-devices.
    pub(crate) devices: Vec<Device>,
    pub(crate) tier: MemoryTier,
    /// `None` on the tier of that name.
    pub(crate) usm: Option<cl::Usm>,
    pub(crate) quirks: Quirks,
    /// Whether memory of every kind is ordinary memory that the host may touch at any time.
    pub(crate) plain_memory: bool,
    pub(crate) activity: Activity,
    shared: AtomicBool,
}

impl Backend {
    /// A sub-buffer must start at a multiple of this many bytes to suit every device.
    pub(crate) fn sub_buffer_alignment(&self) -> usize {
        let bits = self.devices.iter().map(|d| d.info().mem_base_addr_align);
        (bits.max().unwrap_or(0) as usize / 8).max(1)
    }

    /// Tells contexts apart while they live.
    #[inline]
    pub(crate) fn id(&self) -> usize {
        self.handle.raw().addr()
    }

    /// The memory operations, or why there are none.
    #[inline]
    pub(crate) fn usm(&self) -> Result<&cl::Usm> {
        if let Some(usm) = &self.usm {
            return Ok(usm);
        }
        if MemoryTier::ceiling()? == MemoryTier::None {
            bail!(
                Unsupported,
                "there is no unified shared memory, because DPCTL_MEMORY_TIER is \"none\""
            );
        }
        let weakest = self
            .devices
            .iter()
            .min_by_key(|device| device.memory_tier());
        bail!(
            Unsupported,
            "{} has no unified shared memory, which needs OpenCL 2.0's shared virtual memory or \
             Intel's USM extension (its memory tier is \"none\")",
            weakest.map_or("the device", Device::name)
        )
    }

    /// Whether other code has the native context, and so may have memory in it that we do not know.
    #[inline]
    pub(crate) fn is_shared(&self) -> bool {
        self.shared.load(Ordering::Relaxed)
    }

    pub(crate) fn share(&self) {
        self.shared.store(true, Ordering::Relaxed);
    }
}

/// One or more devices of a platform that share memory, kernels and events.
#[derive(Clone)]
pub struct Context(Arc<Inner>);

struct Inner {
    programs: ProgramCache,
    heap: Heap,
    residency: Option<Residency>,
    staging: Staging,
    error_handler: Option<ErrorHandler>,
    backend: Arc<Backend>,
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
        Self::wrap(handle, devices.to_vec(), error_handler)
    }

    /// Wraps another library's context, and retains it.
    ///
    /// # Safety
    ///
    /// `context` must be null or a live `cl_context`.
    pub unsafe fn from_native(context: cl_context) -> Result<Self> {
        // SAFETY: the caller's promise.
        let handle = unsafe { cl::Context::retain(context) }?;
        let context = match CONTEXTS.get(context) {
            Some(inner) => Self(inner),
            None => {
                // SAFETY: a live context's devices are live.
                let adopt = |device| unsafe { Device::from_native(device) };
                let devices = handle
                    .devices()?
                    .into_iter()
                    .map(adopt)
                    .collect::<Result<_>>()?;
                Self::wrap(handle, devices, None)?
            }
        };
        context.backend().share();
        Ok(context)
    }

    fn wrap(
        handle: cl::Context,
        devices: Vec<Device>,
        error_handler: Option<ErrorHandler>,
    ) -> Result<Self> {
        let Some(platform) = devices.first().map(Device::platform) else {
            bail!(Driver, "the driver lists no device for the context");
        };
        let tier = Device::shared_memory_tier(&devices);
        let usm = match tier {
            MemoryTier::IntelUsm => Some(cl::Usm::Intel(cl::IntelUsm::load(platform.handle())?)),
            MemoryTier::FineSvm => {
                let atomic = |device: &Device| {
                    device.memory_tier() == tier && device.has(Aspect::UsmAtomicSharedAllocations)
                };
                let atomics = if devices.iter().all(atomic) {
                    CL_MEM_SVM_ATOMICS
                } else {
                    0
                };
                Some(cl::Usm::Svm {
                    host_flags: CL_MEM_SVM_FINE_GRAIN_BUFFER | atomics,
                })
            }
            MemoryTier::CoarseSvm => Some(cl::Usm::Svm { host_flags: 0 }),
            MemoryTier::None => None,
        };
        let quirks = *platform.quirks();
        let plain_memory = quirks.cpu_memory_is_plain
            && tier >= MemoryTier::FineSvm
            && devices
                .iter()
                .all(|device| device.device_type() == DeviceType::Cpu);
        let backend = Arc::new(Backend {
            handle,
            devices,
            tier,
            usm,
            quirks,
            plain_memory,
            activity: Activity::default(),
            shared: AtomicBool::new(false),
        });
        let inner = Arc::new(Inner {
            programs: ProgramCache::default(),
            heap: Heap::new(&backend)?,
            residency: (tier == MemoryTier::CoarseSvm).then(|| Residency::new(&backend)),
            staging: Staging::default(),
            error_handler,
            backend,
        });
        Ok(Self(CONTEXTS.insert(inner.backend.handle.raw(), &inner)))
    }

    /// The OpenCL context. With `retain`, the caller gets a reference of its own to release.
    pub fn native(&self, retain: bool) -> Result<cl_context> {
        self.backend().share();
        self.handle().export(retain)
    }

    /// The devices, as they were given. There is at least one.
    #[inline]
    pub fn devices(&self) -> &[Device] {
        &self.0.backend.devices
    }

    /// The devices' platform.
    pub fn platform(&self) -> &Platform {
        self.devices()[0].platform()
    }

    /// The best tier that all the devices have.
    pub fn memory_tier(&self) -> MemoryTier {
        self.0.backend.tier
    }

    /// Every live context.
    pub(crate) fn all() -> SmallVec<[Self; 4]> {
        CONTEXTS.all(None).into_iter().map(Self).collect()
    }

    /// Every live context but this one.
    pub(crate) fn others(&self) -> impl Iterator<Item = Self> + use<> {
        CONTEXTS
            .all(Some(self.backend().id()))
            .into_iter()
            .map(Self)
    }

    /// A way to get the context back later that does not keep it alive.
    pub(crate) fn downgrade(&self) -> impl Fn() -> Option<Self> + Send + use<> {
        let inner = Arc::downgrade(&self.0);
        move || inner.upgrade().map(Self)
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
    pub(crate) fn handle(&self) -> &cl::Context {
        &self.0.backend.handle
    }

    #[inline]
    pub(crate) fn backend(&self) -> &Arc<Backend> {
        &self.0.backend
    }

    #[inline]
    pub(crate) fn heap(&self) -> &Heap {
        &self.0.heap
    }

    /// `Some` on the coarse tier.
    #[inline]
    pub(crate) fn residency(&self) -> Option<&Residency> {
        self.0.residency.as_ref()
    }

    pub(crate) fn programs(&self) -> &ProgramCache {
        &self.0.programs
    }

    pub(crate) fn staging(&self) -> &Staging {
        &self.0.staging
    }

    pub(crate) fn error_handler(&self) -> Option<&ErrorHandler> {
        self.0.error_handler.as_ref()
    }
}

impl Platform {
    /// The process's one context that holds all of this platform's devices.
    pub fn default_context(&self) -> Result<Context> {
        cl::check_not_forked()?;
        let slot = self.default_context_slot();
        if let Some(context) = slot.get() {
            return Ok(context.clone());
        }
        let new = Context::new(self.devices(), None)?;
        Ok(slot.get_or_init(|| new).clone())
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
