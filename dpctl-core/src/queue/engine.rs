//! Chooses who does a command's work.

use crate::threads::team;

/// Up to this size, the calling thread does a copy or fill sooner than a driver can start one.
const MAX_INLINE_BYTES: usize = 32 << 10;
/// Below this size, the threads of a staged copy cost more than they save.
const MIN_STAGED_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Engine {
    /// The work is done before the call returns.
    CallingThread,
    /// This many of our threads share it. CPU drivers use one core, which moves half of what two do.
    Team(usize),
    /// Our threads and the device copy through pinned buffers.
    Staging,
    /// A thread that runs users' host tasks.
    TaskThread,
    Driver,
}

/// What kind of memory one side of a copy or fill is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Device,
    SharedOrHost,
    /// Memory that no context of ours has allocated.
    Ordinary,
    /// Shared or host memory of another context, which the host can use directly.
    OtherContext,
}

/// A command, as far as it matters here. Sizes are in bytes.
#[derive(Clone, Copy, Debug)]
pub(super) enum Work {
    /// To, from, and how much.
    Copy(Side, Side, usize),
    Fill(Side, usize),
    /// A strided copy or fill of memory that the host can reach.
    Strided(usize),
    Task,
    Other,
}

/// The queue's context and device, as far as they matter here.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Conditions {
    /// Whether the host can reach all of the context's memory, and is faster at moving it.
    pub(super) host_is_faster: bool,
    /// Whether large copies are faster through pinned buffers.
    pub(super) staging_is_faster: bool,
    /// Whether memory that we do not know may be other code's SVM, which only the driver can reach.
    pub(super) may_have_foreign_svm: bool,
    /// The most threads that may work in the device's place.
    pub(super) max_threads: usize,
}

/// `can_start_now` says whether the calling thread could do the work at once without anyone telling.
/// It is asked only if that matters.
#[inline(always)]
pub(super) fn choose(
    work: Work,
    conditions: Conditions,
    can_start_now: impl FnOnce() -> bool,
) -> Engine {
    let is_known_ordinary = |side| side == Side::Ordinary && !conditions.may_have_foreign_svm;
    let (bytes, driver_cannot) = match work {
        Work::Task => return Engine::TaskThread,
        Work::Other => return Engine::Driver,
        Work::Copy(Side::Device, host, bytes) | Work::Copy(host, Side::Device, bytes)
            if conditions.staging_is_faster
                && bytes >= MIN_STAGED_BYTES
                && is_known_ordinary(host) =>
        {
            return Engine::Staging;
        }
        Work::Copy(_, _, bytes) => (bytes, false),
        Work::Strided(bytes) => (bytes, true),
        // OpenCL fills only the context's own memory, and drivers crash on any other.
        Work::Fill(side, bytes) => (bytes, is_known_ordinary(side) || side == Side::OtherContext),
    };
    if !(conditions.host_is_faster || driver_cannot) {
        return Engine::Driver;
    }
    if bytes <= MAX_INLINE_BYTES && can_start_now() {
        return Engine::CallingThread;
    }
    match team::size_for(bytes, conditions.max_threads) {
        threads @ 2.. if conditions.host_is_faster => Engine::Team(threads),
        _ if driver_cannot => Engine::Team(1),
        _ => Engine::Driver,
    }
}

#[cfg(test)]
mod tests {
    use super::Engine::*;
    use super::Side::*;
    use super::Work::*;
    use super::*;

    #[test]
    fn each_kind_of_work_goes_to_its_engine() {
        const MIB: usize = 1 << 20;
        let unknown = Conditions {
            max_threads: 4,
            ..Conditions::default()
        };
        let cpu = Conditions {
            host_is_faster: true,
            ..unknown
        };
        let one_core = Conditions {
            max_threads: 1,
            ..cpu
        };
        let gpu = Conditions {
            staging_is_faster: true,
            ..unknown
        };
        let exported_gpu = Conditions {
            may_have_foreign_svm: true,
            ..gpu
        };
        // The engine on an idle queue, and on a busy one.
        for (work, conditions, engines) in [
            (Other, cpu, [Driver; 2]),
            (Task, gpu, [TaskThread; 2]),
            (
                Copy(Device, Ordinary, 32 << 10),
                cpu,
                [CallingThread, Driver],
            ),
            (Copy(Device, Ordinary, (32 << 10) + 1), cpu, [Driver; 2]),
            (Copy(Device, Device, 8 * MIB), cpu, [Team(2); 2]),
            (Copy(Device, Device, 64 * MIB), cpu, [Team(4); 2]),
            (Copy(Device, Device, 64 * MIB), one_core, [Driver; 2]),
            (Copy(Device, Ordinary, 8), gpu, [Driver; 2]),
            (Copy(Device, Ordinary, 8 * MIB - 1), gpu, [Driver; 2]),
            (Copy(Device, Ordinary, 8 * MIB), gpu, [Staging; 2]),
            (Copy(Ordinary, Device, 8 * MIB), gpu, [Staging; 2]),
            (Copy(Ordinary, Device, 8 * MIB), exported_gpu, [Driver; 2]),
            (Copy(Ordinary, Device, 8 * MIB), unknown, [Driver; 2]),
            (Copy(Ordinary, SharedOrHost, 8 * MIB), gpu, [Driver; 2]),
            (Copy(Device, Device, 8 * MIB), gpu, [Driver; 2]),
            (Strided(8), gpu, [CallingThread, Team(1)]),
            (Strided(64 * MIB), cpu, [Team(4); 2]),
            (Fill(Device, 8), cpu, [CallingThread, Driver]),
            (Fill(Device, 8), gpu, [Driver; 2]),
            (Fill(Ordinary, 8), gpu, [CallingThread, Team(1)]),
            (Fill(Ordinary, 64 * MIB), gpu, [Team(1); 2]),
            (Fill(Ordinary, 64 * MIB), cpu, [Team(4); 2]),
            (Fill(Ordinary, 8), exported_gpu, [Driver; 2]),
            (Fill(OtherContext, MIB), exported_gpu, [Team(1); 2]),
        ] {
            let chosen = [true, false].map(|is_idle| choose(work, conditions, || is_idle));
            assert_eq!(chosen, engines, "{work:?} with {conditions:?}");
        }
    }
}
