//! A device's descriptors as named values. `ls --json` and `ls -vv` both print these.

use std::fmt::Debug;

use bitflags::Flags;
use dpctl::{Device, VectorWidths};
use serde_json::{Map, Value, json};

pub(crate) fn of(device: &Device) -> Map<String, Value> {
    let (info, platform) = (device.info(), device.platform());
    let mut all = Map::new();
    let mut add = |name: &str, value| all.insert(name.to_owned(), value);
    macro_rules! fields {
        ($convert:expr => $($field:ident)+) => {
            $(add(stringify!($field), json!($convert(&info.$field)));)+
        };
    }

    add("filter_string", json!(device.filter_string()));
    add("device_type", json!(device.device_type().to_string()));
    add("memory_tier", json!(device.memory_tier().to_string()));
    add(
        "platform",
        json!({
            "name": platform.name(),
            "vendor": platform.vendor(),
            "version": platform.version(),
        }),
    );
    add("aspects", json!(flags(&device.aspects())));
    add(
        "spirv_versions",
        info.spirv_versions.iter().map(version).collect(),
    );
    fields!(version => opencl_version);
    fields!(std::convert::identity =>
        name vendor vendor_id version driver_version is_available compiler_available
        linker_available max_compute_units max_clock_frequency address_bits max_work_item_dims
        max_work_item_sizes max_work_group_size sub_groups max_num_sub_groups sub_group_sizes
        sub_group_independent_forward_progress max_parameter_size global_mem_size
        max_mem_alloc_size mem_base_addr_align global_mem_cache_size global_mem_cache_line_size
        local_mem_size error_correction_support host_unified_memory system_svm out_of_order_queues
        queue_profiling profiling_timer_resolution max_read_image_args max_write_image_args
        image_2d_max_width image_2d_max_height image_3d_max_width image_3d_max_height
        image_3d_max_depth image_max_buffer_size max_samplers partition_max_sub_devices extensions
    );
    fields!(word => global_mem_cache_type local_mem_type);
    fields!(words => partition_properties partition_affinity_domains);
    fields!(widths => preferred_vector_width native_vector_width);
    fields!(flags => half_fp_config single_fp_config double_fp_config);
    add(
        "atomics",
        json!({
            "memory_orders": flags(&info.atomics.memory_orders),
            "memory_scopes": flags(&info.atomics.memory_scopes),
            "fence_orders": flags(&info.atomics.fence_orders),
            "fence_scopes": flags(&info.atomics.fence_scopes),
        }),
    );
    all
}

fn version((major, minor): &(u32, u32)) -> String {
    format!("{major}.{minor}")
}

fn flags(flags: &impl Flags) -> Vec<String> {
    flags
        .iter_names()
        .map(|(name, _)| name.to_lowercase())
        .collect()
}

/// A variant's name in snake case.
fn word(variant: &impl Debug) -> String {
    let mut word = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_uppercase() && !word.is_empty() {
            word.push('_');
        }
        word.push(letter.to_ascii_lowercase());
    }
    word
}

fn words(variants: &[impl Debug]) -> Vec<String> {
    variants.iter().map(word).collect()
}

fn widths(widths: &VectorWidths) -> Value {
    let VectorWidths {
        char,
        short,
        int,
        long,
        half,
        float,
        double,
        ..
    } = widths;
    json!({
        "char": char, "short": short, "int": int, "long": long,
        "half": half, "float": float, "double": double,
    })
}
