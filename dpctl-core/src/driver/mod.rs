//! What each driver needs from us, and what it gives beyond the specification.
//!
//! This file says what the settings mean, and [`rows`] says which driver has which. The rest of the
//! crate reads settings, and never a driver's name.
//!
//! Some care is taken on every driver, and so has no setting, because the specification promises
//! no better: we never fail a user event, put a failed event in a wait list, have the driver
//! fill memory that is not the context's own, pass an empty range, list or local argument, or exit
//! during a command.

pub(crate) mod pocl_cache;
mod rows;

/// Setting this to `off` turns all [`Tuning`] off.
pub(crate) const TUNING_VARIABLE: &str = "DPCTL_TUNING";

/// What a driver's row is chosen by.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Identity<'a> {
    /// `CL_PLATFORM_NAME`.
    pub(crate) platform: &'a str,
    /// `CL_PLATFORM_VERSION`, which holds the driver's own version after OpenCL's.
    pub(crate) version: &'a str,
    /// Whether every device in question is a CPU.
    pub(crate) is_cpu: bool,
}

/// How to use one driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Driver {
    /// Where the row comes from, for a report.
    pub(crate) basis: &'static str,
    pub(crate) workarounds: Workarounds,
    pub(crate) guarantees: Guarantees,
    pub(crate) tuning: Tuning,
}

/// The ways in which a driver would give a wrong result, hang or crash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Workarounds {
    // Devices
    /// While one thread starts the driver, any other is told that there are no devices. We ask
    /// again for a moment before believing that.
    pub(crate) empty_while_starting: bool,
    /// A context or a program lists the root device in place of its sub-devices. We build for the
    /// root, and accept a queue whose device is a part of a listed one.
    pub(crate) lists_root_devices: bool,
    /// Unless it can write to the folder of [`pocl_cache`], it has no devices or builds nothing, and
    /// gives no reason. We look at that folder to explain either failure.
    pub(crate) needs_pocl_cache: bool,

    // Queues and events
    /// Commands overtake markers and barriers on an out-of-order queue, or markers wait for more
    /// than their list. We order such a queue with wait lists and empty copies.
    pub(crate) unreliable_barriers: bool,
    /// Commands run only inside a flush or a wait, which spins while a user event holds one back. We
    /// keep such commands back ourselves, and run the others one by one.
    pub(crate) user_events_block: bool,
    /// Two calls at once can crash. We make all calls take turns.
    pub(crate) is_not_thread_safe: bool,
    /// A thread that waits also runs commands, and two such threads can deadlock. We let one thread
    /// at a time wait in the driver, and the others poll.
    pub(crate) concurrent_waits_deadlock: bool,
    /// If an out-of-order queue is released just as its last command ends, the thread that ran the
    /// command destroys the queue and waits for itself. We release such a queue a while later.
    pub(crate) early_release_deadlocks: bool,
    /// An event keeps its wait list alive, so a chain of dependencies grows without end, and releasing it
    /// overflows the stack. On an in-order queue, we have a marker wait for another queue's command.
    pub(crate) events_keep_wait_lists: bool,
    /// Barriers, and markers with a wait list, record no profiling times. On a profiling queue we
    /// follow each with a plain marker.
    pub(crate) only_plain_markers_have_times: bool,
    /// The times at which a marker or barrier was queued and submitted may be zero. We report the
    /// next time that is not.
    pub(crate) zero_submit_times: bool,
    /// A status of the driver's own, with which it answers every wait and query after a kernel has
    /// faulted. We take it to mean that the device is lost.
    pub(crate) status_after_fault: Option<i32>,

    // Memory
    /// It may list a kind of shared memory that it cannot allocate. We try that for each context, and
    /// fall back on the buffer tier.
    pub(crate) may_overstate_memory: bool,
    /// Memory that is allocated while another thread frees some can be lost to the driver, which
    /// then refuses it or crashes. We make the two take turns.
    pub(crate) free_races_with_allocation: bool,
    /// The driver unmaps all its memory as the process exits, under any thread that still uses it.
    /// We stop such a thread where it faults.
    pub(crate) frees_memory_at_exit: bool,
    /// A migration completes at once, ahead of the commands before it. Shared memory is on the
    /// device whenever it is unmapped, so we prefetch by unmapping alone.
    pub(crate) migration_ignores_order: bool,
    /// A fill that repeats its pattern much more often than this hangs, or stops short. We split it.
    /// So does one that starts that far into a buffer, which we give a sub-buffer.
    pub(crate) max_fill_repeats: Option<usize>,
    /// What the host writes under an invalidating map never reaches the device. We map for reading and
    /// writing.
    pub(crate) invalidating_maps_upload_nothing: bool,
    /// A copy to coarse-grained SVM or a fill of it drops what the host, or another device, has written to
    /// the rest of the allocation. We migrate the allocation first.
    pub(crate) partial_writes_drop_the_rest: bool,
    /// A copy to or from ordinary memory that has no wait list runs inside the call, even if a user event
    /// blocks its queue. On a busy queue we have it wait for a marker.
    pub(crate) host_copies_overtake: bool,
    /// A copy may read ordinary memory as soon as it is enqueued, unless a user event holds it back. We put a
    /// gate before one whose source an earlier copy has yet to write.
    pub(crate) uploads_read_early: bool,
    /// In a context of several devices, device memory is the host's, and very slow. We can only say so.
    pub(crate) joint_contexts_use_host_memory: bool,

    // Launches
    /// The largest range that the driver counts correctly. We refuse a larger one.
    pub(crate) range_limits: Option<RangeLimits>,
    /// `get_global_size` extends the sign of an extent of 2³¹ or more. We put a macro in front of every
    /// source that undoes that.
    pub(crate) signed_global_size: bool,
    /// Once a parameter has had an SVM pointer, a buffer for it fails the launch and a null is not
    /// seen as null. We launch a copy of the kernel, and replace the copy for such an argument.
    pub(crate) svm_arguments_stick: bool,
    /// A launch crashes if the kernel's list of indirectly used memory names a freed allocation.
    /// The list cannot be empty, so we replace it with one that names a placeholder.
    pub(crate) stale_indirect_list_crashes: bool,
    /// A launch behind a user event ignores the flags that let a kernel reach any USM. We also list the
    /// allocations that are declared for it.
    pub(crate) blocked_launches_ignore_flags: bool,
    /// A sampler whose type is a `typedef` is taken for a buffer, which crashes the launch. We refuse
    /// the launch.
    pub(crate) sampler_typedefs_crash: bool,
    /// `CL_KERNEL_WORK_GROUP_SIZE` is 256 or less even for a kernel that runs in groups of 1024. We leave
    /// that check to the driver.
    pub(crate) understates_group_size: bool,
    /// Some kernels that come from a binary prefer groups that are a multiple of zero. We report
    /// the device's preference.
    pub(crate) zero_group_multiple: bool,

    // Programs
    /// It answers a bad option as it does bad source, with this in the log and no word of the option.
    /// We name the options in the error.
    pub(crate) log_of_bad_options: Option<&'static str>,
    /// Asking for the kernels of a program that has none may crash or fail, and making all at once may
    /// give none for a sub-device. We count them first, and make each by its name. That is not harmless:
    /// some drivers count and name those of the context's first device alone.
    pub(crate) names_need_kernels: bool,
    /// A program is invalid after its last release, though its kernels live on. We learn what we can
    /// about such a kernel from the kernel alone.
    pub(crate) disowns_released_programs: bool,
    /// With `-cl-kernel-arg-info`, a kernel without parameters makes the assembler fail. We then
    /// build again without it, and know only how many parameters the program's kernels have.
    pub(crate) arg_info_needs_parameters: bool,
    /// After one build with `-w`, no other in the process has warnings. We never pass it ourselves.
    pub(crate) silence_sticks: bool,
    /// Fetching a program's binary leaves its global variables uninitialised. We do not store a
    /// program that may have some.
    pub(crate) binary_spoils_variables: bool,
    /// Constants count towards the size of a program's global variables. We ignore that size for
    /// OpenCL C 1.2, which can have nothing else.
    pub(crate) counts_constants_as_variables: bool,
    /// In OpenCL C 2.0, a program's global variables are reported as 0 bytes. We assume some.
    pub(crate) hides_global_variables: bool,
    /// Any version of OpenCL C may have global variables, and they are reported as 0 bytes. We look
    /// for them in the binary, which is PTX.
    pub(crate) variables_show_only_in_ptx: bool,
}

/// The largest range that a driver runs whole, with the right ids and sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RangeLimits {
    /// Work-items along each axis, as `[x, y, z]`.
    pub(crate) items: [u64; 3],
    /// Work-groups along `x`.
    pub(crate) groups_in_x: u64,
    /// Work-groups in all.
    pub(crate) groups: u64,
}

/// What a driver has been seen to do, although the specification does not promise it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Guarantees {
    /// The device's memory is ordinary memory that the host can read and write, and kernels follow
    /// stored pointers without being told about them.
    pub(crate) memory_is_ordinary: bool,
    /// A buffer made over any address in the driver's memory aliases it, however it is aligned.
    pub(crate) aliases_any_address: bool,
    /// Making a buffer over device USM does not take that for the host's memory, and so does not crash.
    pub(crate) knows_usm_under_buffers: bool,
    /// The ranges of one allocation of coarse-grained SVM are mapped and moved each by itself.
    pub(crate) moves_ranges_apart: bool,
    /// What a sub-buffer is to a kernel, on the buffer tier.
    pub(crate) sub_buffers: SubBuffers,
    /// A kernel's `local` variables work when another kernel calls it.
    pub(crate) called_kernels_have_locals: bool,
    /// Freeing memory never waits for the device, so it needs no thread of its own.
    pub(crate) free_never_blocks: bool,
    /// A map for reading does no harm to a kernel that is writing the same memory.
    pub(crate) reads_beside_kernels: bool,
    /// Maps and unmaps of at least this many bytes work while the host's pages are protected.
    pub(crate) moves_protected_pages_from: Option<usize>,
}

/// How much like a pointer into its buffer a sub-buffer is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum SubBuffers {
    /// A kernel may be unable to reach the bytes before its start, or to use two that overlap.
    #[default]
    Separate,
    /// It is an address in its buffer, which must be aligned as the device states.
    AlignedAddresses,
    /// It is an address in its buffer, and works wherever the driver agrees to make one.
    Addresses,
}

/// What makes a driver faster. No result depends on any of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tuning {
    /// Commands start without `clFlush`, so we do not call it.
    pub(crate) skip_flush: bool,
    /// Each `clFlush` makes the device go idle. We flush when somebody waits or asks, and else soon.
    pub(crate) defer_flushes: bool,
    /// The host copies and fills ordinary memory faster than the driver does: small ranges on the
    /// calling thread, and large ones on several threads.
    pub(crate) transfer_on_host: bool,
    /// An event is a third of a launch's cost, and each status query slows a busy queue. A fault on
    /// the device fails all that follows it, so on an in-order queue one success vouches for the
    /// commands before it. We make few events, and ask about few.
    pub(crate) few_events: bool,
    /// An out-of-order queue runs its commands in turn anyway. We ask for an in-order one, on which
    /// dependencies need no events.
    pub(crate) queues_in_order: bool,
    /// One core runs kernels only for a thread that waits in the driver. When a wait has a time limit,
    /// and so has to poll, one of our threads waits there in its place.
    pub(crate) waiter_runs_kernels: bool,
    /// Left to choose a group size, the driver takes the range's whole first extent if the kernel
    /// allows that, but searches for up to 8 µs when the extent is short. We name that size.
    pub(crate) name_short_groups: bool,
    /// The driver spends 1.7 µs a launch on tracking a USM argument, for a blocking free that we
    /// never call. Where kernels can use any of the host's memory, we pass ours as that.
    pub(crate) pass_usm_as_svm: bool,
    /// Fills run several times faster with a 16-byte pattern than with a narrow one.
    pub(crate) widen_fills: bool,
    /// Copies to and from pageable memory run at a tenth of the speed of pinned memory, so we
    /// go through pinned buffers.
    pub(crate) stage_copies: bool,
    /// Fetching a program's binary compiles every kernel once more, at about 100 ms each. We put
    /// that off until a program is built a second time.
    pub(crate) defer_binaries: bool,
}

impl Driver {
    /// The settings from the driver's row.
    pub(crate) fn of(identity: Identity<'_>, is_tuned: bool) -> Self {
        let mut driver = rows::find(identity);
        if !is_tuned {
            driver.tuning = Tuning::default();
        }
        driver
    }

    /// Clears the settings that are about shared virtual memory, for a context that uses none.
    pub(crate) fn forget_svm(&mut self) {
        self.workarounds.svm_arguments_stick = false;
        self.workarounds.frees_memory_at_exit = false;
        self.workarounds.invalidating_maps_upload_nothing = false;
        self.workarounds.partial_writes_drop_the_rest = false;
        self.guarantees.reads_beside_kernels = false;
        self.guarantees.moves_protected_pages_from = None;
        self.tuning.pass_usm_as_svm = false;
    }
}
