//! Chooses who does a command's work.

use crate::memory::PinnedBuffer;
use crate::threads::team;

/// Up to this size, the calling thread does a copy or fill sooner than a driver can start one.
const MAX_INLINE_BYTES: usize = 32 << 10;
/// The most that a caller who waits does itself, since nothing can interrupt it meanwhile.
const MAX_EAGER_BYTES: usize = 1 << 30;
/// Up to this size, a download is not worth cutting into chunks.
const MAX_READBACK_BYTES: usize = 256 << 10;
const _: () = assert!(MAX_READBACK_BYTES <= PinnedBuffer::BYTES);
/// Up to this size, the driver uploads ordinary memory as fast as pinned memory.
const MAX_DIRECT_UPLOAD_BYTES: usize = 32 << 10;
/// Below this size, handing a staged copy to another thread costs more than staging saves.
const MIN_STAGED_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Engine {
    /// The work is done before the call returns, by this many threads in all.
    CallingThread(usize),
    /// This many of our threads share it. CPU drivers use one core, which moves half of what two do.
    Team(usize),
    /// Our threads and the device copy through pinned buffers.
    Staging,
    /// The same, led by the calling thread, and done before the call returns.
    StagingNow,
    /// The device copies to a pinned buffer, and the calling thread waits and takes it from there.
    Readback,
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
    /// Whether copies are faster through pinned buffers.
    pub(super) staging_is_faster: bool,
    /// Whether memory that we do not know may be other code's SVM, which only the driver can reach.
    pub(super) may_have_foreign_svm: bool,
    /// Whether the driver copies only to and from its own buffers.
    pub(super) has_only_buffers: bool,
    /// The most threads that may work in the device's place.
    pub(super) max_threads: usize,
    /// Whether the caller will wait for the command, so that its thread may as well do the work.
    pub(super) caller_waits: bool,
}

/// `can_start_now` says whether the calling thread could do the work at once without anyone telling.
/// It is asked only if that matters, since for a caller who waits it first waits for the command's turn.
#[inline(always)]
pub(super) fn choose(
    work: Work,
    conditions: Conditions,
    can_start_now: impl Fn() -> bool,
) -> Engine {
    let is_known_ordinary = |side| side == Side::Ordinary && !conditions.may_have_foreign_svm;
    let can_stage = |side| conditions.staging_is_faster && is_known_ordinary(side);
    let max_on_calling_thread = match conditions.caller_waits {
        true => MAX_EAGER_BYTES,
        false => MAX_INLINE_BYTES,
    };
    let suits_calling_thread = |bytes| bytes <= max_on_calling_thread && can_start_now();
    let (bytes, driver_cannot) = match work {
        Work::Task => return Engine::TaskThread,
        Work::Other => return Engine::Driver,
        Work::Copy(host, Side::Device | Side::SharedOrHost, bytes)
            if can_stage(host) && bytes <= MAX_READBACK_BYTES =>
        {
            // It takes its place in the queue, so a caller who waits need not wait for its turn.
            return match conditions.caller_waits || suits_calling_thread(bytes) {
                true => Engine::Readback,
                false => Engine::Driver,
            };
        }
        Work::Copy(Side::Device, host, bytes) | Work::Copy(host, Side::Device, bytes)
            if can_stage(host) && bytes > MAX_DIRECT_UPLOAD_BYTES =>
        {
            return match bytes {
                _ if suits_calling_thread(bytes) => Engine::StagingNow,
                MIN_STAGED_BYTES.. => Engine::Staging,
                _ => Engine::Driver,
            };
        }
        Work::Copy(
            Side::Ordinary | Side::OtherContext,
            Side::Ordinary | Side::OtherContext,
            bytes,
        ) => (bytes, conditions.has_only_buffers),
        Work::Copy(_, _, bytes) => (bytes, false),
        Work::Strided(bytes) => (bytes, true),
        // OpenCL fills only the context's own memory, and drivers crash on any other.
        Work::Fill(side, bytes) => (bytes, is_known_ordinary(side) || side == Side::OtherContext),
    };
    if !(conditions.host_is_faster || driver_cannot) {
        return Engine::Driver;
    }
    let threads = match conditions.host_is_faster {
        true => team::size_for(bytes, conditions.max_threads),
        false => 1,
    };
    if suits_calling_thread(bytes) {
        Engine::CallingThread(threads)
    } else if threads > 1 || driver_cannot {
        Engine::Team(threads)
    } else {
        Engine::Driver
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
        let buffers = Conditions {
            has_only_buffers: true,
            ..unknown
        };
        let [waiting_cpu, waiting_gpu] = [cpu, gpu].map(|conditions| Conditions {
            caller_waits: true,
            ..conditions
        });
        // The engine on an idle queue, and on a busy one.
        for (work, conditions, engines) in [
            (Other, cpu, [Driver; 2]),
            (Task, gpu, [TaskThread; 2]),
            (
                Copy(Device, Ordinary, 32 << 10),
                cpu,
                [CallingThread(1), Driver],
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
            (Copy(Ordinary, Device, 8), gpu, [Readback, Driver]),
            (Copy(Ordinary, Device, 8), exported_gpu, [Driver; 2]),
            (Copy(Ordinary, Device, 64 << 10), gpu, [Driver; 2]),
            (Copy(Ordinary, Device, 64 << 10), waiting_gpu, [Readback; 2]),
            (Copy(Ordinary, SharedOrHost, 8), waiting_gpu, [Readback; 2]),
            (Copy(Device, Ordinary, 32 << 10), waiting_gpu, [Driver; 2]),
            (
                Copy(Device, Ordinary, MIB),
                waiting_gpu,
                [StagingNow, Driver],
            ),
            (
                Copy(Ordinary, Device, 8 * MIB),
                waiting_gpu,
                [StagingNow, Staging],
            ),
            (
                Copy(Ordinary, Device, 2048 * MIB),
                waiting_gpu,
                [Staging; 2],
            ),
            (
                Copy(Device, Device, 64 << 10),
                waiting_cpu,
                [CallingThread(1), Driver],
            ),
            (
                Copy(Device, Device, 64 * MIB),
                waiting_cpu,
                [CallingThread(4), Team(4)],
            ),
            (Copy(Ordinary, Ordinary, 8), unknown, [Driver; 2]),
            (
                Copy(Ordinary, Ordinary, 8),
                buffers,
                [CallingThread(1), Team(1)],
            ),
            (Copy(Ordinary, Device, 8), buffers, [Driver; 2]),
            (Strided(8), gpu, [CallingThread(1), Team(1)]),
            (Strided(64 * MIB), cpu, [Team(4); 2]),
            (Fill(Device, 8), cpu, [CallingThread(1), Driver]),
            (Fill(Device, 8), gpu, [Driver; 2]),
            (Fill(Ordinary, 8), gpu, [CallingThread(1), Team(1)]),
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
