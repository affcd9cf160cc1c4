//! One row for each driver that has been run, or whose source has been read.

use super::{Driver, Guarantees, Identity, RangeLimits, SubBuffers, Tuning, Workarounds};

const UNLIMITED: RangeLimits = RangeLimits {
    items: [u64::MAX; 3],
    groups_in_x: u64::MAX,
    groups: u64::MAX,
};

pub(super) fn find(identity: Identity<'_>) -> Driver {
    match identity.platform {
        "Portable Computing Language" => pocl(identity),
        "Intel(R) OpenCL" => intel_cpu(identity),
        "NVIDIA CUDA" => nvidia(),
        "Oclgrind" => oclgrind(),
        "rusticl" => rusticl(),
        "Intel(R) OpenCL Graphics" | "Intel(R) OpenCL HD Graphics" => intel_gpu(),
        "AMD Accelerated Parallel Processing" => rocm(),
        _ => unknown(),
    }
}

/// A driver with no row gets no guarantee and no tuning, and the workarounds that can do no harm.
fn unknown() -> Driver {
    Driver {
        basis: "none, so only the specification is relied on",
        workarounds: Workarounds {
            zero_submit_times: true,
            may_overstate_memory: true,
            uploads_read_early: true,
            stale_indirect_list_crashes: true,
            zero_group_multiple: true,
            disowns_released_programs: true,
            ..Workarounds::default()
        },
        ..Driver::default()
    }
}

fn pocl(
    Identity {
        version, is_cpu, ..
    }: Identity<'_>,
) -> Driver {
    Driver {
        basis: "PoCL, from runs of 3.1 and 7 on a CPU",
        workarounds: Workarounds {
            empty_while_starting: true,
            lists_root_devices: true,
            needs_pocl_cache: true,
            unreliable_barriers: true,
            range_limits: Some(RangeLimits {
                groups: u32::MAX.into(),
                ..UNLIMITED
            }),
            sampler_typedefs_crash: true,
            zero_group_multiple: !version.contains("PoCL 3."),
            binary_spoils_variables: true,
            hides_global_variables: true,
            ..Workarounds::default()
        },
        guarantees: Guarantees {
            memory_is_ordinary: is_cpu,
            aliases_any_address: true,
            moves_ranges_apart: true,
            sub_buffers: SubBuffers::AlignedAddresses,
            called_kernels_have_locals: true,
            free_never_blocks: true,
            ..Guarantees::default()
        },
        tuning: Tuning {
            skip_flush: true,
            transfer_on_host: is_cpu,
            defer_binaries: true,
            ..Tuning::default()
        },
    }
}

fn intel_cpu(Identity { is_cpu, .. }: Identity<'_>) -> Driver {
    Driver {
        basis: "Intel's CPU driver, from runs",
        workarounds: Workarounds {
            unreliable_barriers: true,
            concurrent_waits_deadlock: true,
            early_release_deadlocks: true,
            zero_submit_times: true,
            frees_memory_at_exit: true,
            // Its vectorizer keeps the ids of some kernels in signed 32-bit lanes.
            range_limits: Some(RangeLimits {
                items: [1 << 31, u64::MAX, u64::MAX],
                ..UNLIMITED
            }),
            names_need_kernels: true,
            disowns_released_programs: true,
            counts_constants_as_variables: true,
            ..Workarounds::default()
        },
        guarantees: Guarantees {
            memory_is_ordinary: is_cpu,
            aliases_any_address: true,
            moves_ranges_apart: true,
            sub_buffers: SubBuffers::AlignedAddresses,
            called_kernels_have_locals: true,
            free_never_blocks: true,
            ..Guarantees::default()
        },
        tuning: Tuning {
            skip_flush: true,
            transfer_on_host: is_cpu,
            pass_usm_as_svm: true,
            waiter_runs_kernels: true,
            ..Tuning::default()
        },
    }
}

fn nvidia() -> Driver {
    Driver {
        basis: "NVIDIA, from runs",
        workarounds: Workarounds {
            only_plain_markers_have_times: true,
            status_after_fault: Some(-9999),
            free_races_with_allocation: true,
            migration_ignores_order: true,
            uploads_read_early: true,
            max_fill_repeats: Some(1 << 30),
            range_limits: Some(RangeLimits {
                items: [u32::MAX.into(); 3],
                groups_in_x: (1 << 31) - 1,
                ..UNLIMITED
            }),
            signed_global_size: true,
            svm_arguments_stick: true,
            stale_indirect_list_crashes: true,
            understates_group_size: true,
            names_need_kernels: true,
            arg_info_needs_parameters: true,
            silence_sticks: true,
            variables_show_only_in_ptx: true,
            ..Workarounds::default()
        },
        guarantees: Guarantees {
            aliases_any_address: true,
            moves_ranges_apart: true,
            sub_buffers: SubBuffers::Addresses,
            called_kernels_have_locals: true,
            reads_beside_kernels: true,
            moves_protected_pages_from: Some(1 << 20),
            ..Guarantees::default()
        },
        tuning: Tuning {
            skip_flush: true,
            few_events: true,
            queues_in_order: true,
            name_short_groups: true,
            widen_fills: true,
            stage_copies: true,
            ..Tuning::default()
        },
    }
}

fn oclgrind() -> Driver {
    let mut driver = unknown();
    driver.basis = "Oclgrind, from runs";
    driver.workarounds.user_events_block = true;
    driver.workarounds.uploads_read_early = false;
    driver.workarounds.is_not_thread_safe = true;
    driver.guarantees.sub_buffers = SubBuffers::Addresses;
    driver.guarantees.free_never_blocks = true;
    driver
}

/// Mesa 22.3 has been run, and has no SVM. The workarounds for SVM follow the source of 25.2.
fn rusticl() -> Driver {
    let mut driver = unknown();
    driver.basis = "rusticl, from runs of Mesa 22.3 and the source of 25.2";
    driver.workarounds.invalidating_maps_upload_nothing = true;
    driver.workarounds.partial_writes_drop_the_rest = true;
    driver.workarounds.understates_group_size = true;
    driver.workarounds.events_keep_wait_lists = true;
    // It aborts the process on a longer axis.
    driver.workarounds.range_limits = Some(RangeLimits {
        items: [u32::MAX.into(); 3],
        ..UNLIMITED
    });
    driver.workarounds.log_of_bad_options = Some("Couldn't create Clang invocation");
    driver.guarantees.sub_buffers = SubBuffers::Addresses;
    driver.guarantees.called_kernels_have_locals = true;
    driver
}

fn intel_gpu() -> Driver {
    let mut driver = unknown();
    driver.basis = "Intel's GPU driver, from its source alone";
    driver.workarounds.host_copies_overtake = true;
    driver.workarounds.blocked_launches_ignore_flags = true;
    driver.guarantees.knows_usm_under_buffers = true;
    driver
}

fn rocm() -> Driver {
    let mut driver = unknown();
    driver.basis = "ROCm, from its source alone";
    driver.workarounds.joint_contexts_use_host_memory = true;
    // It cuts a longer range to 32 bits unless it is given a group size, which this limit brings about.
    driver.workarounds.range_limits = Some(RangeLimits {
        groups: u32::MAX.into(),
        ..UNLIMITED
    });
    driver.workarounds.counts_constants_as_variables = true;
    driver.tuning.defer_flushes = true;
    driver
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(platform: &str, version: &str, is_cpu: bool) -> Driver {
        find(Identity {
            platform,
            version,
            is_cpu,
        })
    }

    #[test]
    fn a_row_goes_by_platform_device_kind_and_version() {
        let pocl = |version, is_cpu| row("Portable Computing Language", version, is_cpu);
        let (old, new) = ("OpenCL 3.0 PoCL 3.1+debian", "OpenCL 3.0 PoCL 7.1");
        assert!(pocl(old, true).guarantees.memory_is_ordinary);
        assert!(!pocl(old, false).guarantees.memory_is_ordinary);
        assert!(!pocl(old, true).workarounds.zero_group_multiple);
        assert!(pocl(new, true).workarounds.zero_group_multiple);
    }

    #[test]
    fn a_driver_with_no_row_is_trusted_with_nothing_beyond_the_specification() {
        let driver = row("ARM Platform", "OpenCL 3.0", true);
        assert_eq!(driver.guarantees, Guarantees::default());
        assert_eq!(driver.tuning, Tuning::default());
    }
}
