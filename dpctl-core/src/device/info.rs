//! A device's descriptors, and how they are read from the driver.

use bytemuck::Pod;
use opencl_sys::*;

use super::aspect::Aspect;
use super::partition::{AffinityDomain, PartitionScheme};
use super::platform::{parse_major_minor, parse_opencl_version};
use super::rules::MemoryRules;
use super::tier::{MemorySupport, MemoryTier};
use super::types::{
    AtomicCapabilities, DeviceType, FpConfig, GlobalMemCacheType, LocalMemType, VectorWidths,
};
use crate::cl;
use crate::error::Result;

/// What the driver says about a device. It is read once, when the device is found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The device's name.
    pub name: String,
    /// The vendor's name.
    pub vendor: String,
    /// The vendor's PCI or Khronos number.
    pub vendor_id: u32,
    /// The driver's version, in the vendor's own format.
    pub driver_version: String,
    /// The whole version string, such as `OpenCL 3.0 CUDA`.
    pub version: String,
    /// The major and minor OpenCL version.
    pub opencl_version: (u32, u32),
    /// The kind of hardware.
    pub device_type: DeviceType,
    /// The names of the OpenCL extensions.
    pub extensions: Vec<String>,
    /// Whether the device can run commands.
    pub is_available: bool,
    /// Whether the driver can build OpenCL C.
    pub compiler_available: bool,
    /// Whether the driver can link programs.
    pub linker_available: bool,
    /// The major and minor SPIR-V versions that the driver accepts. Empty if it takes no SPIR-V.
    pub spirv_versions: Vec<(u32, u32)>,
    /// The number of compute units.
    pub max_compute_units: u32,
    /// The highest clock rate, in MHz.
    pub max_clock_frequency: u32,
    /// The width of the device's pointers.
    pub address_bits: u32,
    /// The most dimensions that a range may have.
    pub max_work_item_dims: u32,
    /// The largest work-group along each axis, in OpenCL's order: `x, y, z`.
    pub max_work_item_sizes: [usize; 3],
    /// The most work-items in a work-group.
    pub max_work_group_size: usize,
    /// The most sub-groups in a work-group: 1 without sub-groups.
    pub max_num_sub_groups: u32,
    /// Whether the driver has sub-groups and answers questions about them.
    pub sub_groups: bool,
    /// The sub-group sizes that a kernel may ask for: `[1]` if the driver does not say.
    pub sub_group_sizes: Vec<usize>,
    /// Whether one sub-group may wait for another of its work-group.
    pub sub_group_independent_forward_progress: bool,
    /// The most bytes that a kernel's arguments may take.
    pub max_parameter_size: usize,
    /// The vector lengths that kernels should use.
    pub preferred_vector_width: VectorWidths,
    /// The vector lengths of the instruction set.
    pub native_vector_width: VectorWidths,
    /// What half precision supports. Empty without it.
    pub half_fp_config: FpConfig,
    /// What single precision supports.
    pub single_fp_config: FpConfig,
    /// What double precision supports. Empty without it.
    pub double_fp_config: FpConfig,
    /// The orders and scopes of atomics and fences.
    pub atomics: AtomicCapabilities,
    /// Global memory, in bytes.
    pub global_mem_size: u64,
    /// The largest allocation, in bytes.
    pub max_mem_alloc_size: u64,
    /// The alignment of a buffer's start, in bits.
    pub mem_base_addr_align: u32,
    /// The kind of cache in front of global memory.
    pub global_mem_cache_type: GlobalMemCacheType,
    /// That cache's size, in bytes.
    pub global_mem_cache_size: u64,
    /// That cache's line, in bytes.
    pub global_mem_cache_line_size: u32,
    /// Where local memory lives.
    pub local_mem_type: LocalMemType,
    /// The local memory of one work-group, in bytes.
    pub local_mem_size: u64,
    /// Whether memory has error correction.
    pub error_correction_support: bool,
    /// Whether the device and the host share their physical memory.
    pub host_unified_memory: bool,
    /// Whether kernels may be given pointers from the system's allocator.
    pub system_svm: bool,
    /// Whether the driver has out-of-order queues.
    pub out_of_order_queues: bool,
    /// Whether queues can time their commands.
    pub queue_profiling: bool,
    /// The step of the device's clock, in nanoseconds.
    pub profiling_timer_resolution: usize,
    /// The most images that a kernel may read.
    pub max_read_image_args: u32,
    /// The most images that a kernel may write.
    pub max_write_image_args: u32,
    /// The widest 2D image, in pixels.
    pub image_2d_max_width: usize,
    /// The tallest 2D image, in pixels.
    pub image_2d_max_height: usize,
    /// The widest 3D image, in pixels.
    pub image_3d_max_width: usize,
    /// The tallest 3D image, in pixels.
    pub image_3d_max_height: usize,
    /// The deepest 3D image, in pixels.
    pub image_3d_max_depth: usize,
    /// The longest 1D image over a buffer, in pixels.
    pub image_max_buffer_size: usize,
    /// The most samplers that a kernel may use.
    pub max_samplers: u32,
    /// The most parts that the device can be split into.
    pub partition_max_sub_devices: u32,
    /// The ways it can be split, in the driver's order.
    pub partition_properties: Vec<PartitionScheme>,
    /// The domains that it can be split by.
    pub partition_affinity_domains: Vec<AffinityDomain>,
    /// How this sub-device was split from its parent. `None` for a root device.
    pub partition_type_property: Option<PartitionScheme>,
    /// The domain, if it was split by one.
    pub partition_type_affinity_domain: Option<AffinityDomain>,
    pub(super) memory: MemorySupport,
    pub(super) rules: MemoryRules,
}

impl DeviceInfo {
    /// Whether the driver lists the extension `name`, such as `cl_khr_fp64`.
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension == name)
    }

    /// Reads the descriptors of a `device` whose platform has `platform_version`.
    pub(crate) fn read(device: &cl::Device, platform_version: (u32, u32)) -> Result<Self> {
        let read = Reader(device);
        let version = device.string(CL_DEVICE_VERSION)?;
        let opencl_version = parse_opencl_version(&version);
        let usable = opencl_version
            .min(platform_version)
            .min(cl::exported_version());
        let since = |major, minor| usable >= (major, minor);
        let extensions = device.string(CL_DEVICE_EXTENSIONS)?;
        let extensions: Vec<_> = extensions.split_whitespace().map(str::to_owned).collect();
        let has = |name: &str| extensions.iter().any(|extension| extension == name);

        let memory = read.memory(
            since(2, 0),
            since(2, 0) && has("cl_intel_unified_shared_memory"),
        )?;
        let rules = MemoryRules {
            is_embedded: known(device.string(CL_DEVICE_PROFILE))?.starts_with("EMBEDDED"),
            usm_cross_device: read.value_if(
                memory.usm_shared != 0,
                CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
            )?,
        };
        let native = read.widths([
            CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR,
            CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT,
            CL_DEVICE_NATIVE_VECTOR_WIDTH_INT,
            CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG,
            CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
            CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE,
            CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF,
        ])?;
        let item_sizes: Vec<usize> = read.list(CL_DEVICE_MAX_WORK_ITEM_SIZES)?;
        let queues: u64 = read.value(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES)?;
        let max_work_group_size: usize = read.value(CL_DEVICE_MAX_WORK_GROUP_SIZE)?;
        let mut sub_groups: u32 = read.value_if(since(2, 1), CL_DEVICE_MAX_NUM_SUB_GROUPS)?;
        let mut sub_group_sizes = if has("cl_intel_required_subgroup_size") {
            read.list(CL_DEVICE_SUB_GROUP_SIZES_INTEL)?
        } else {
            Vec::new()
        };
        if since(2, 0) && !since(2, 1) && has("cl_khr_subgroups") {
            // The extension has no query for the count, so it follows from the size if that is known.
            let is_amd = has("cl_amd_device_attribute_query");
            let size: u32 = read.value_if(is_amd, CL_DEVICE_WAVEFRONT_WIDTH_AMD)?;
            sub_group_sizes.push(size as usize);
            sub_groups = (max_work_group_size as u32).div_ceil(size.max(1));
        }
        // PoCL 7 lists a size of 0, which nothing can have.
        sub_group_sizes.retain(|&size| size > 0);
        let (partition_type_property, partition_type_affinity_domain) =
            PartitionScheme::of_sub_device(&read.list(CL_DEVICE_PARTITION_TYPE)?);

        Ok(Self {
            name: device.string(CL_DEVICE_NAME)?,
            vendor: device.string(CL_DEVICE_VENDOR)?,
            vendor_id: read.value(CL_DEVICE_VENDOR_ID)?,
            driver_version: device.string(CL_DRIVER_VERSION)?,
            version,
            opencl_version,
            device_type: DeviceType::from_opencl(device.value(CL_DEVICE_TYPE)?),
            is_available: read.flag(CL_DEVICE_AVAILABLE)?,
            compiler_available: read.flag(CL_DEVICE_COMPILER_AVAILABLE)?,
            linker_available: read.flag(CL_DEVICE_LINKER_AVAILABLE)?,
            spirv_versions: read.spirv_versions(since(2, 1))?,
            max_compute_units: read.value(CL_DEVICE_MAX_COMPUTE_UNITS)?,
            max_clock_frequency: read.value(CL_DEVICE_MAX_CLOCK_FREQUENCY)?,
            address_bits: read.value(CL_DEVICE_ADDRESS_BITS)?,
            max_work_item_dims: read.value(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS)?,
            max_work_item_sizes: std::array::from_fn(|axis| {
                item_sizes.get(axis).copied().unwrap_or(1)
            }),
            max_work_group_size,
            max_num_sub_groups: sub_groups.max(1),
            sub_groups: sub_groups > 0,
            sub_group_sizes: if sub_group_sizes.is_empty() {
                vec![1]
            } else {
                sub_group_sizes
            },
            sub_group_independent_forward_progress: since(2, 1)
                && read.flag(CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS)?,
            max_parameter_size: read.value(CL_DEVICE_MAX_PARAMETER_SIZE)?,
            preferred_vector_width: read.widths([
                CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR,
                CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT,
                CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT,
                CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG,
                CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT,
                CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE,
                CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF,
            ])?,
            native_vector_width: native,
            half_fp_config: read.fp(
                has("cl_khr_fp16") && native.half > 0,
                CL_DEVICE_HALF_FP_CONFIG,
            )?,
            single_fp_config: read.fp(true, CL_DEVICE_SINGLE_FP_CONFIG)?,
            double_fp_config: read.fp(native.double > 0, CL_DEVICE_DOUBLE_FP_CONFIG)?,
            atomics: read.atomics(opencl_version)?,
            global_mem_size: read.value(CL_DEVICE_GLOBAL_MEM_SIZE)?,
            max_mem_alloc_size: read.value(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            mem_base_addr_align: read.value(CL_DEVICE_MEM_BASE_ADDR_ALIGN)?,
            global_mem_cache_type: match read.value(CL_DEVICE_GLOBAL_MEM_CACHE_TYPE)? {
                CL_READ_ONLY_CACHE => GlobalMemCacheType::ReadOnly,
                CL_READ_WRITE_CACHE => GlobalMemCacheType::ReadWrite,
                _ => GlobalMemCacheType::None,
            },
            global_mem_cache_size: read.value(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)?,
            global_mem_cache_line_size: read.value(CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE)?,
            local_mem_type: match read.value(CL_DEVICE_LOCAL_MEM_TYPE)? {
                CL_LOCAL => LocalMemType::Local,
                CL_GLOBAL => LocalMemType::Global,
                _ => LocalMemType::None,
            },
            local_mem_size: read.value(CL_DEVICE_LOCAL_MEM_SIZE)?,
            error_correction_support: read.flag(CL_DEVICE_ERROR_CORRECTION_SUPPORT)?,
            host_unified_memory: read.flag(CL_DEVICE_HOST_UNIFIED_MEMORY)?,
            system_svm: memory.system(),
            out_of_order_queues: queues & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
            queue_profiling: queues & CL_QUEUE_PROFILING_ENABLE != 0,
            profiling_timer_resolution: read.value(CL_DEVICE_PROFILING_TIMER_RESOLUTION)?,
            max_read_image_args: read.value(CL_DEVICE_MAX_READ_IMAGE_ARGS)?,
            max_write_image_args: read.value(CL_DEVICE_MAX_WRITE_IMAGE_ARGS)?,
            image_2d_max_width: read.value(CL_DEVICE_IMAGE2D_MAX_WIDTH)?,
            image_2d_max_height: read.value(CL_DEVICE_IMAGE2D_MAX_HEIGHT)?,
            image_3d_max_width: read.value(CL_DEVICE_IMAGE3D_MAX_WIDTH)?,
            image_3d_max_height: read.value(CL_DEVICE_IMAGE3D_MAX_HEIGHT)?,
            image_3d_max_depth: read.value(CL_DEVICE_IMAGE3D_MAX_DEPTH)?,
            image_max_buffer_size: read.value(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE)?,
            max_samplers: read.value(CL_DEVICE_MAX_SAMPLERS)?,
            partition_max_sub_devices: read.value(CL_DEVICE_PARTITION_MAX_SUB_DEVICES)?,
            partition_properties: PartitionScheme::listed_in(
                &read.list(CL_DEVICE_PARTITION_PROPERTIES)?,
            ),
            partition_affinity_domains: AffinityDomain::listed_in(
                read.value(CL_DEVICE_PARTITION_AFFINITY_DOMAIN)?,
            ),
            partition_type_property,
            partition_type_affinity_domain,
            extensions,
            memory,
            rules,
        })
    }

    /// The aspects of this device when its memory is on `tier`.
    pub(super) fn aspects(&self, tier: MemoryTier) -> Vec<Aspect> {
        let memory = self.memory;
        let has = |aspect: &Aspect| match aspect {
            Aspect::Cpu => self.device_type == DeviceType::Cpu,
            Aspect::Gpu => self.device_type == DeviceType::Gpu,
            Aspect::Accelerator => self.device_type == DeviceType::Accelerator,
            Aspect::Fp16 => self.has_extension("cl_khr_fp16"),
            Aspect::Fp64 => self.has_extension("cl_khr_fp64"),
            Aspect::Atomic64 => {
                self.has_extension("cl_khr_int64_base_atomics")
                    && self.has_extension("cl_khr_int64_extended_atomics")
            }
            Aspect::OnlineCompiler => self.compiler_available,
            Aspect::OnlineLinker => self.linker_available,
            Aspect::QueueProfiling => self.queue_profiling,
            Aspect::UsmDeviceAllocations
            | Aspect::UsmHostAllocations
            | Aspect::UsmSharedAllocations => tier > MemoryTier::None,
            Aspect::UsmSystemAllocations => tier > MemoryTier::CoarseSvm && self.system_svm,
            Aspect::UsmAtomicHostAllocations => memory.atomics(tier, memory.usm_host),
            Aspect::UsmAtomicSharedAllocations => memory.atomics(tier, memory.usm_shared),
            Aspect::Custom
            | Aspect::Image
            | Aspect::HostDebuggable
            | Aspect::Emulated
            | Aspect::IsComponent
            | Aspect::IsComposite
            | Aspect::IpcMemory => false,
        };
        Aspect::ALL.iter().copied().filter(has).collect()
    }
}

/// Reads descriptors, of which a driver may not know every one.
struct Reader<'a>(&'a cl::Device);

/// A query that the driver does not know has an empty answer. Any other failure is an error, so a
/// passing fault never becomes a wrong descriptor.
fn known<T: Default>(answer: Result<T>) -> Result<T> {
    match answer {
        Err(error) if error.opencl_code() == Some(CL_INVALID_VALUE) => Ok(T::default()),
        answer => answer,
    }
}

impl Reader<'_> {
    fn value<T: Pod + Default>(&self, query: cl_device_info) -> Result<T> {
        known(self.0.value(query))
    }

    fn value_if<T: Pod + Default>(&self, supported: bool, query: cl_device_info) -> Result<T> {
        if supported {
            self.value(query)
        } else {
            Ok(T::default())
        }
    }

    fn flag(&self, query: cl_device_info) -> Result<bool> {
        Ok(self.value::<cl_bool>(query)? != CL_FALSE)
    }

    fn list<T: Pod>(&self, query: cl_device_info) -> Result<Vec<T>> {
        known(self.0.list(query))
    }

    fn fp(&self, supported: bool, query: cl_device_info) -> Result<FpConfig> {
        self.value_if(supported, query)
            .map(FpConfig::from_bits_truncate)
    }

    fn widths(&self, queries: [cl_device_info; 7]) -> Result<VectorWidths> {
        let [char, short, int, long, float, double, half] = queries.map(|query| self.value(query));
        Ok(VectorWidths {
            char: char?,
            short: short?,
            int: int?,
            long: long?,
            float: float?,
            double: double?,
            half: half?,
        })
    }

    fn atomics(&self, (major, _): (u32, u32)) -> Result<AtomicCapabilities> {
        let bits = |query| match major {
            0 | 1 => Ok(0),
            2 => Ok(u64::MAX),
            _ => self.value(query),
        };
        Ok(AtomicCapabilities::from_opencl(
            bits(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES)?,
            bits(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES)?,
        ))
    }

    fn spirv_versions(&self, supported: bool) -> Result<Vec<(u32, u32)>> {
        if !supported {
            return Ok(Vec::new());
        }
        let languages = known(self.0.string(CL_DEVICE_IL_VERSION))?;
        let versions = languages
            .split_whitespace()
            .filter_map(|language| language.strip_prefix("SPIR-V_"));
        Ok(versions.filter_map(parse_major_minor).collect())
    }

    fn memory(&self, svm: bool, usm: bool) -> Result<MemorySupport> {
        Ok(MemorySupport {
            svm: self.value_if(svm, CL_DEVICE_SVM_CAPABILITIES)?,
            usm_device: self.value_if(usm, CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL)?,
            usm_host: self.value_if(usm, CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL)?,
            usm_shared: self
                .value_if(usm, CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL)?,
            usm_system: self.value_if(usm, CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL)?,
        })
    }
}
