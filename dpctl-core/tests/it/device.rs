//! Descriptors, aspects and sub-devices, compared with the driver's own answers.

use std::collections::HashSet;

use dpctl_core::{
    AffinityDomain, Aspect, AtomicCapabilities, Device, DeviceType, ErrorKind, MemoryOrders,
    MemoryScopes, MemoryTier, PartitionScheme, Platform, Selector,
};
use dpctl_test_utils::cl::{self, *};
use dpctl_test_utils::{Driver, Mode, Setup, isolated, test_driver};

fn default_device() -> Device {
    Selector::default().select().unwrap()
}

/// The driver's answer, asked for without the code under test.
fn ask(device: &Device, query: cl_device_info) -> Vec<u8> {
    let (mut bytes, mut size) = (vec![0u8; 1 << 16], 0);
    let id = device.native(false).unwrap();
    // SAFETY: the device is live, and the buffer has the stated size.
    let status = unsafe {
        cl::api().clGetDeviceInfo(id, query, bytes.len(), bytes.as_mut_ptr().cast(), &mut size)
    };
    assert_eq!(status, CL_SUCCESS, "query {query:#x}");
    bytes.truncate(size);
    bytes
}

fn number(device: &Device, query: cl_device_info) -> u64 {
    let mut bytes = ask(device, query);
    bytes.resize(8, 0);
    u64::from_le_bytes(bytes.try_into().unwrap())
}

fn text(device: &Device, query: cl_device_info) -> String {
    String::from_utf8_lossy(&ask(device, query))
        .trim_matches(['\0', ' '])
        .to_owned()
}

pub(crate) fn check_descriptors(device: &Device) {
    let info = device.info();
    macro_rules! same {
        ($($($field:ident).+ = $query:ident,)+) => {$(
            assert_eq!(info.$($field).+ as u64, number(device, $query), stringify!($query));
        )+};
    }
    same! {
        vendor_id = CL_DEVICE_VENDOR_ID,
        is_available = CL_DEVICE_AVAILABLE,
        compiler_available = CL_DEVICE_COMPILER_AVAILABLE,
        linker_available = CL_DEVICE_LINKER_AVAILABLE,
        max_compute_units = CL_DEVICE_MAX_COMPUTE_UNITS,
        address_bits = CL_DEVICE_ADDRESS_BITS,
        max_work_item_dims = CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS,
        max_work_group_size = CL_DEVICE_MAX_WORK_GROUP_SIZE,
        max_parameter_size = CL_DEVICE_MAX_PARAMETER_SIZE,
        preferred_vector_width.char = CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR,
        preferred_vector_width.short = CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT,
        preferred_vector_width.int = CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT,
        preferred_vector_width.long = CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG,
        preferred_vector_width.float = CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT,
        preferred_vector_width.double = CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE,
        preferred_vector_width.half = CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF,
        native_vector_width.char = CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR,
        native_vector_width.short = CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT,
        native_vector_width.int = CL_DEVICE_NATIVE_VECTOR_WIDTH_INT,
        native_vector_width.long = CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG,
        native_vector_width.float = CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
        native_vector_width.double = CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE,
        native_vector_width.half = CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF,
        global_mem_size = CL_DEVICE_GLOBAL_MEM_SIZE,
        max_mem_alloc_size = CL_DEVICE_MAX_MEM_ALLOC_SIZE,
        mem_base_addr_align = CL_DEVICE_MEM_BASE_ADDR_ALIGN,
        global_mem_cache_type = CL_DEVICE_GLOBAL_MEM_CACHE_TYPE,
        global_mem_cache_size = CL_DEVICE_GLOBAL_MEM_CACHE_SIZE,
        global_mem_cache_line_size = CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE,
        local_mem_type = CL_DEVICE_LOCAL_MEM_TYPE,
        local_mem_size = CL_DEVICE_LOCAL_MEM_SIZE,
        max_clock_frequency = CL_DEVICE_MAX_CLOCK_FREQUENCY,
        error_correction_support = CL_DEVICE_ERROR_CORRECTION_SUPPORT,
        host_unified_memory = CL_DEVICE_HOST_UNIFIED_MEMORY,
        profiling_timer_resolution = CL_DEVICE_PROFILING_TIMER_RESOLUTION,
        max_read_image_args = CL_DEVICE_MAX_READ_IMAGE_ARGS,
        max_write_image_args = CL_DEVICE_MAX_WRITE_IMAGE_ARGS,
        image_2d_max_width = CL_DEVICE_IMAGE2D_MAX_WIDTH,
        image_2d_max_height = CL_DEVICE_IMAGE2D_MAX_HEIGHT,
        image_3d_max_width = CL_DEVICE_IMAGE3D_MAX_WIDTH,
        image_3d_max_height = CL_DEVICE_IMAGE3D_MAX_HEIGHT,
        image_3d_max_depth = CL_DEVICE_IMAGE3D_MAX_DEPTH,
        image_max_buffer_size = CL_DEVICE_IMAGE_MAX_BUFFER_SIZE,
        max_samplers = CL_DEVICE_MAX_SAMPLERS,
        partition_max_sub_devices = CL_DEVICE_PARTITION_MAX_SUB_DEVICES,
    }
    assert_eq!(info.name, text(device, CL_DEVICE_NAME));
    assert_eq!(info.vendor, text(device, CL_DEVICE_VENDOR));
    assert_eq!(info.driver_version, text(device, CL_DRIVER_VERSION));
    assert_eq!(info.version, text(device, CL_DEVICE_VERSION));
    let (major, minor) = info.opencl_version;
    assert!(info.version.starts_with(&format!("OpenCL {major}.{minor}")));
    assert_eq!(
        info.single_fp_config.bits(),
        number(device, CL_DEVICE_SINGLE_FP_CONFIG)
    );
    assert_eq!(
        info.double_fp_config.bits(),
        number(device, CL_DEVICE_DOUBLE_FP_CONFIG)
    );
    let sizes = ask(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
    assert_eq!(bytemuck::bytes_of(&info.max_work_item_sizes), sizes);
    assert_eq!(
        device.raw_info(CL_DEVICE_MAX_WORK_ITEM_SIZES).unwrap(),
        sizes
    );

    let extensions = text(device, CL_DEVICE_EXTENSIONS);
    assert_eq!(device.has(Aspect::Fp64), extensions.contains("cl_khr_fp64"));
    assert_eq!(device.has(Aspect::Fp16), extensions.contains("cl_khr_fp16"));
    let queues = number(device, CL_DEVICE_QUEUE_ON_HOST_PROPERTIES);
    assert_eq!(
        device.has(Aspect::QueueProfiling),
        queues & CL_QUEUE_PROFILING_ENABLE != 0
    );
    let kind = number(device, CL_DEVICE_TYPE);
    assert_eq!(device.has(Aspect::Cpu), kind & CL_DEVICE_TYPE_CPU != 0);
    if major >= 3 {
        let bits = number(device, CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES);
        assert_eq!(
            info.atomics.memory_orders.contains(MemoryOrders::SEQ_CST),
            bits & CL_DEVICE_ATOMIC_ORDER_SEQ_CST != 0
        );
        assert_eq!(
            info.atomics.memory_scopes.contains(MemoryScopes::SYSTEM),
            bits & CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES != 0
        );
        let languages = text(device, CL_DEVICE_IL_VERSION);
        assert_eq!(
            info.spirv_versions.len(),
            languages.matches("SPIR-V_").count()
        );
    }
}

#[test]
fn descriptors_are_the_drivers() {
    let devices = Device::all().unwrap();
    assert!(!devices.is_empty());
    devices.iter().for_each(check_descriptors);
}

#[test]
fn opencl_1_2_lists_and_answers() {
    for setup in [
        Setup::new().driver(Driver::Oclgrind),
        Setup::new().driver(Driver::Pocl).mode(Mode::OpenCl12),
    ] {
        isolated(setup, || {
            let device = default_device();
            check_descriptors(&device);
            let info = device.info();
            assert_eq!(device.memory_tier(), MemoryTier::Buffer);
            assert!(device.has(Aspect::UsmDeviceAllocations));
            assert!(!device.has(Aspect::UsmAtomicSharedAllocations));
            assert_eq!((info.max_num_sub_groups, info.sub_groups), (1, false));
            assert_eq!(info.atomics.memory_orders, MemoryOrders::RELAXED);
            assert!(info.spirv_versions.is_empty());
        });
    }
}

#[test]
fn an_unknown_raw_query_is_an_error() {
    let error = default_device().raw_info(0xdead).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("0xdead"), "{error}");
}

#[test]
fn the_environment_lowers_the_tier_and_the_aspects_follow() {
    for (driver, ceiling, tier) in [
        (Driver::Intel, "", MemoryTier::IntelUsm),
        (Driver::Intel, "fine", MemoryTier::FineSvm),
        (Driver::Pocl, "fine", MemoryTier::FineSvm),
        (Driver::Pocl, "coarse", MemoryTier::CoarseSvm),
        (Driver::Pocl, "none", MemoryTier::None),
    ] {
        isolated(
            Setup::new()
                .driver(driver)
                .env("DPCTL_MEMORY_TIER", ceiling),
            || {
                let device = default_device();
                assert_eq!(device.memory_tier(), tier);
                assert_eq!(
                    device.has(Aspect::UsmSharedAllocations),
                    tier > MemoryTier::None
                );
                assert_eq!(
                    device.has(Aspect::UsmAtomicSharedAllocations),
                    tier > MemoryTier::CoarseSvm
                );
            },
        );
    }
    isolated(Setup::new().env("DPCTL_MEMORY_TIER", "best"), || {
        let message = Device::all().unwrap_err().to_string();
        assert!(
            message.contains("DPCTL_MEMORY_TIER is \"best\""),
            "{message}"
        );
    });
}

#[test]
fn aspects_print_and_parse() {
    for &aspect in Aspect::ALL {
        assert_eq!(aspect.to_string().parse::<Aspect>().unwrap(), aspect);
    }
    assert!(
        "fp128"
            .parse::<Aspect>()
            .unwrap_err()
            .to_string()
            .contains("fp64")
    );
}

#[test]
fn shared_atomics_are_the_intersection() {
    isolated(
        Setup::new().driver(Driver::Pocl).driver(Driver::Oclgrind),
        || {
            let devices = Device::all().unwrap();
            let oldest = devices
                .iter()
                .min_by_key(|device| device.info().opencl_version)
                .unwrap();
            assert_ne!(devices[0].info().atomics, devices[1].info().atomics);
            assert_eq!(
                AtomicCapabilities::shared_by(devices),
                oldest.info().atomics
            );
        },
    );
}

#[test]
fn native_handles_round_trip() {
    let device = default_device();
    // SAFETY: the handles are live or null.
    unsafe {
        assert_eq!(
            Device::from_native(device.native(false).unwrap()).unwrap(),
            device
        );
        assert_eq!(
            &Platform::from_native(device.platform().native()).unwrap(),
            device.platform()
        );
        assert!(Device::from_native(std::ptr::null_mut()).is_err());
        assert!(Platform::from_native(std::ptr::null_mut()).is_err());
    }
}

/// A CPU with four compute units, whatever the machine has.
fn four_units() -> Setup {
    Setup::new()
        .driver(Driver::Pocl)
        .env("POCL_MAX_PTHREAD_COUNT", "4")
}

#[test]
fn sub_devices_have_their_own_identity_and_are_released() {
    isolated(four_units().test_driver(), || {
        let root = default_device();
        let halves = root.partition_equally(2).unwrap();
        let uneven = root.partition_by_counts(&[1, 3]).unwrap();
        let parts = [halves, uneven].concat();
        let units: Vec<_> = parts
            .iter()
            .map(|part| part.info().max_compute_units)
            .collect();
        assert_eq!(units, [2, 2, 1, 3]);
        assert_eq!(parts.iter().collect::<HashSet<_>>().len(), 4);
        assert_eq!(
            parts[0].info().partition_type_property,
            Some(PartitionScheme::Equally)
        );
        assert_eq!(
            parts[3].info().partition_type_property,
            Some(PartitionScheme::ByCounts)
        );
        assert_eq!(root.info().partition_type_property, None);
        for part in &parts {
            assert_eq!((part.parent(), part.relative_id()), (Some(&root), None));
            assert_eq!(part.device_type(), DeviceType::Cpu);
            assert!(part.summary().ends_with("opencl:cpu:-1\n"));
            // SAFETY: the handle is live.
            let again = unsafe { Device::from_native(part.native(false).unwrap()) }.unwrap();
            assert_eq!((&again, again.parent()), (part, Some(&root)));
        }
        assert_eq!(test_driver::counters().live.sub_devices, 4);
        drop(parts);
        assert_eq!(test_driver::counters().live.sub_devices, 0);
    });
}

#[test]
fn bad_partitions_are_refused() {
    isolated(four_units(), || {
        let root = default_device();
        for (result, expected) in [
            (root.partition_equally(0), "0 compute units"),
            (root.partition_equally(5), "take 5 compute units"),
            (root.partition_by_counts(&[]), "empty list"),
            (root.partition_by_counts(&[1, 0]), "0 compute units"),
            (root.partition_by_counts(&[usize::MAX, 2]), "which has 4"),
            (root.partition_by_counts(&[1; 5]), "5 parts"),
            (
                root.partition_by_affinity(AffinityDomain::Numa),
                "by affinity domain",
            ),
        ] {
            let message = result.unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    });
}

#[test]
fn a_device_partitions_by_affinity() {
    isolated(four_units().mode(Mode::Numa), || {
        let root = default_device();
        let nodes = root.partition_by_affinity(AffinityDomain::Numa).unwrap();
        assert_eq!(nodes.len(), 2);
        assert_eq!(
            nodes[1].info().partition_type_affinity_domain,
            Some(AffinityDomain::Numa)
        );
        let error = root
            .partition_by_affinity(AffinityDomain::L1Cache)
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    });
    isolated(four_units().mode(Mode::Numa).selector("opencl:0.1"), || {
        let [node] = Device::all().unwrap() else {
            panic!("expected one device")
        };
        assert_eq!((node.is_root(), node.info().max_compute_units), (false, 2));
    });
}
