//! Every driver workaround, with the driver that needs it and the reason.

/// The drivers that we know to differ from the specification or from each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Driver {
    Pocl,
    IntelCpu,
    Nvidia,
    Oclgrind,
    Other,
}

/// How one platform's driver departs from what the OpenCL specification lets us assume.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quirks {
    /// While one thread starts the driver, any other is told that there are no devices. We ask
    /// again for a moment before believing that.
    pub(crate) empty_while_starting: bool,
    /// Commands start without `clFlush`, so the launch path can skip that call.
    pub(crate) starts_unflushed: bool,
    /// Markers and barriers misbehave on an out-of-order queue, so we order it with wait lists
    /// and empty copies instead. On PoCL a marker waits for all earlier work even with a wait
    /// list, later work can overtake two barriers, and pending barriers cost quadratic time. On
    /// Intel's CPU driver a marker with a wait list overtakes a barrier.
    pub(crate) unreliable_barriers: bool,
    /// Flushing or releasing a queue blocks behind an unset user event, so nothing can be made
    /// to wait for the host.
    pub(crate) user_events_block: bool,
    /// If an out-of-order queue is released just as its last command ends, the thread that ran
    /// the command destroys the queue and waits for itself for ever, even after a `clFinish`. We
    /// release such a queue a while later.
    pub(crate) early_release_deadlocks: bool,
    /// Releasing memory can wait for the whole device to go idle, so we do it on another thread.
    pub(crate) free_may_block: bool,
    /// Memory that is allocated while another thread frees some can be lost to the driver, which
    /// then refuses it or crashes. The two take turns.
    pub(crate) free_races_with_allocation: bool,
    /// A CPU device's own memory is ordinary memory that the host can read and write, and
    /// kernels follow stored pointers without being told about them.
    pub(crate) cpu_memory_is_plain: bool,
    /// A buffer made over any address in the driver's memory aliases it, however it is aligned.
    pub(crate) aliases_any_address: bool,
    /// Barriers, and markers with a wait list, record no profiling times, so on a profiling queue
    /// we follow each with a plain marker.
    pub(crate) only_plain_markers_have_times: bool,
    /// Once a parameter has had an SVM pointer, a buffer for it fails the launch and a null is not
    /// seen as null. We launch a copy of the kernel, and replace the copy for such an argument.
    pub(crate) svm_arguments_stick: bool,
    /// An event is a third of a launch's cost, and each status query slows a busy queue by a
    /// microsecond. A fault on the device fails all that follows it, so on an in-order queue one
    /// success vouches for the commands before it, and we make and ask about few events.
    pub(crate) costly_events: bool,
    /// Left to choose a group size, the driver takes the range's whole first extent if the kernel
    /// allows that, but searches for up to 8 µs when the extent is short. We name that size.
    pub(crate) slow_group_search: bool,
    /// A USM argument costs every launch 1.7 µs, to note it for a blocking free that we never
    /// call. Where kernels can use any of the host's memory, we pass ours as that.
    pub(crate) costly_usm_arguments: bool,
    /// A migration completes at once, ahead of the commands before it. Shared memory lives on the
    /// device whenever it is unmapped, so a prefetch needs none.
    pub(crate) migration_ignores_order: bool,
    /// Fills run several times faster with a 16-byte pattern than with a narrow one.
    pub(crate) prefers_wide_fills: bool,
    /// Copies to and from pageable host memory run at a tenth of the speed of pinned memory.
    pub(crate) slow_pageable_copies: bool,
    /// A program's devices are the roots of the context's sub-devices, so we build for the root.
    pub(crate) builds_for_root_devices: bool,
    /// Fetching a program's binary compiles every kernel once more, at about 100 ms each. We put
    /// that off until a program is built a second time.
    pub(crate) slow_binaries: bool,
    /// Fetching a program's binary leaves its global variables uninitialised, so a program that may
    /// have some is not stored.
    pub(crate) binary_spoils_variables: bool,
    /// Constants count towards the size of a program's global variables. OpenCL C 1.2, which is the
    /// default, can have no others.
    pub(crate) counts_constants_as_variables: bool,
    /// In OpenCL C 2.0, a program's global variables are reported as 0 bytes even when it has some.
    pub(crate) hides_global_variables: bool,
    /// Any version of OpenCL C may have global variables, and they are reported as 0 bytes. The
    /// binary is PTX, where we look for them.
    pub(crate) variables_show_only_in_ptx: bool,
    /// With `-cl-kernel-arg-info`, a kernel without parameters makes the assembler fail. We then
    /// build again without it, and know only how many parameters the program's kernels have.
    pub(crate) arg_info_needs_parameters: bool,
    /// `CL_KERNEL_WORK_GROUP_SIZE` is 256 even for a kernel that runs in groups of 1024, so we
    /// leave that check to the driver.
    pub(crate) understates_group_size: bool,
}

impl Quirks {
    /// The quirks of the platform whose `CL_PLATFORM_NAME` is `name`.
    pub(crate) fn of_platform(name: &str) -> Self {
        use Driver::{IntelCpu, Nvidia, Oclgrind, Other, Pocl};

        let driver = match name {
            "Portable Computing Language" => Pocl,
            "Intel(R) OpenCL" => IntelCpu,
            "NVIDIA CUDA" => Nvidia,
            "Oclgrind" => Oclgrind,
            _ => Other,
        };
        Self {
            empty_while_starting: driver == Pocl,
            starts_unflushed: matches!(driver, Pocl | IntelCpu | Nvidia),
            unreliable_barriers: matches!(driver, Pocl | IntelCpu),
            user_events_block: driver == Oclgrind,
            early_release_deadlocks: driver == IntelCpu,
            free_may_block: matches!(driver, Nvidia | Other),
            free_races_with_allocation: driver == Nvidia,
            cpu_memory_is_plain: matches!(driver, Pocl | IntelCpu),
            aliases_any_address: matches!(driver, Pocl | IntelCpu | Nvidia),
            only_plain_markers_have_times: driver == Nvidia,
            svm_arguments_stick: driver == Nvidia,
            costly_events: driver == Nvidia,
            slow_group_search: driver == Nvidia,
            costly_usm_arguments: driver == IntelCpu,
            migration_ignores_order: driver == Nvidia,
            prefers_wide_fills: driver == Nvidia,
            slow_pageable_copies: driver == Nvidia,
            builds_for_root_devices: driver == Pocl,
            slow_binaries: driver == Pocl,
            binary_spoils_variables: driver == Pocl,
            counts_constants_as_variables: driver == IntelCpu,
            hides_global_variables: driver == Pocl,
            variables_show_only_in_ptx: driver == Nvidia,
            arg_info_needs_parameters: driver == Nvidia,
            understates_group_size: driver == Nvidia,
        }
    }
}
