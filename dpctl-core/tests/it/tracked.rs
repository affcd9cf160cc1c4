//! Tracked memory: when it is reused, and lending it. The Rust crate's tests cover its order.

use std::slice;

use dpctl_core::tracked::{self, Access, Initially, TrackedMemory, Use};
use dpctl_core::*;
use dpctl_test_utils::{Setup, isolated, test_driver};

use crate::rig::*;

fn zeros(rig: &Rig, kind: UsmKind) -> TrackedMemory {
    TrackedMemory::new(&rig.queue, kind, (16, 0), Initially::Zeros).unwrap()
}

fn add(rig: &Rig, memory: &TrackedMemory, k: u32, after: &[&Event]) -> Event {
    let (uses, k) = ([Use::new(memory, 0..16, Access::Modify)], k.to_ne_bytes());
    let args = [
        Arg::Pointer(memory.as_ptr()),
        Arg::Scalar(ScalarType::U32, &k),
    ];
    tracked::submit(&rig.queue, after, &uses, |after| {
        launch(&rig.queue, &rig.add, 4, &args, after)
    })
    .unwrap()
}

#[test]
fn dropped_memory_waits_for_its_own_commands_and_for_no_others() {
    on_every_tier(Setup::new(), || {
        let rig = Rig::new();
        let _unrelated = Gate::on(&rig.queue(true));
        for kind in KINDS {
            let (memory, gate) = (zeros(&rig, kind), Gate::on(&rig.queue(true)));
            let (address, user) = (memory.as_ptr(), add(&rig, &memory, 1, &[&gate.event]));
            drop(memory);
            let meanwhile = rig.allocate(kind, 16);
            assert_ne!(meanwhile.as_ptr(), address);
            assert!(rig.context.pool_stats().unwrap().deferred > 0);
            drop(gate);
            user.wait().unwrap();
            eventually(0, || rig.context.pool_stats().unwrap().deferred);
            // An ordinary allocation would wait for the unrelated command.
            std::mem::forget(meanwhile);
        }
    });
}

#[test]
fn memory_whose_address_was_given_out_waits_for_every_command() {
    let rig = Rig::new();
    let memory = zeros(&rig, UsmKind::Device);
    memory.lend().unwrap();
    let unrelated = Gate::on(&rig.queue(true));
    drop(memory);
    assert_held_back(&unrelated.event);
    rig.context.trim_pool().unwrap();
    assert!(rig.context.pool_stats().unwrap().deferred > 0);
    drop(unrelated);
    eventually(0, || rig.context.pool_stats().unwrap().deferred);
}

#[test]
fn lent_memory_comes_back_at_every_wait() {
    let check = || {
        let rig = Rig::new();
        let memory = zeros(&rig, UsmKind::Shared);
        add(&rig, &memory, 1, &[]);
        let address = memory.lend().unwrap();
        // SAFETY: each use follows a wait for the memory's commands.
        let words = || unsafe { slice::from_raw_parts_mut(address.cast::<u32>(), 4) };
        assert_eq!(words(), [1; 4]);
        words()[0] = 10;
        add(&rig, &memory, 2, &[]).wait().unwrap();
        assert_eq!(words(), [12, 3, 3, 3]);
    };
    on_every_tier(Setup::new(), check);
    isolated(like_nvidia(), check);
}

fn download(queue: &Queue, memory: &TrackedMemory) -> Result<[u32; 4]> {
    let (mut words, uses) = ([0u32; 4], [Use::new(memory, 0..16, Access::Read)]);
    let to = words.as_mut_ptr().cast();
    let read = |after: &[&Event]| copy(queue, to, memory.as_ptr(), 16, after);
    tracked::submit(queue, &[], &uses, read)?.wait()?;
    Ok(words)
}

#[test]
fn launches_on_tracked_memory_form_bursts_that_other_queues_wait_for() {
    isolated(like_nvidia(), || {
        let rig = Rig::new();
        let memories = [(); 2].map(|()| zeros(&rig, UsmKind::Device));
        let gate = Gate::on(&rig.queue);
        let before = test_driver::counters().live.events;
        (0..100).for_each(|step| drop(add(&rig, &memories[step % 2], 1, &[])));
        let made = test_driver::counters().live.events - before;
        assert!(made <= 1, "{made} events were made");
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| download(&rig.queue(false), &memories[1]));
            drop(gate);
            assert_eq!(reader.join().unwrap().unwrap(), [50; 4]);
        });
    });
}

#[test]
fn a_launch_that_may_inherit_a_failure_shares_no_burst() {
    isolated(like_nvidia(), || {
        let rig = Rig::new();
        let [spoiled, sound] = [(); 2].map(|()| zeros(&rig, UsmKind::Device));
        let gate = Gate::on(&rig.queue(true));
        let failing = rig
            .queue
            .host_task(&[&gate.event], |_| Err("no luck".into()));
        drop(add(&rig, &spoiled, 1, &[&failing.unwrap()]));
        for memory in [&sound, &spoiled, &spoiled, &sound] {
            drop(add(&rig, memory, 1, &[]));
        }
        drop(gate);
        assert_eq!(download(&rig.queue, &sound).unwrap(), [2; 4]);
        assert_refused(
            download(&rig.queue, &spoiled),
            ErrorKind::CommandFailed,
            &["no luck"],
        );
    });
}

#[test]
fn a_temporary_takes_over_the_last_ones_block_and_follows_its_commands_on_any_queue() {
    isolated(like_nvidia(), || {
        let rig = Rig::new();
        // Blocks of this size have a region each, so the pool has none to spare.
        let new = || {
            TrackedMemory::new(
                &rig.queue,
                UsmKind::Device,
                (1 << 20, 0),
                Initially::Unspecified,
            )
            .unwrap()
        };
        let first = new();
        let address = first.as_ptr();
        add(&rig, &first, 1, &[]);
        let last_user = add(&rig, &first, 1, &[]);
        drop(first);

        let second = new();
        assert_eq!(second.as_ptr(), address);
        assert_eq!(second.pending_events(false).unwrap(), [last_user]);
        download(&rig.queue(true), &second).unwrap();
        assert_eq!(second.pending_events(true).unwrap(), []);

        // Commands that the host holds back could be waiting for the new memory.
        let _gate = Gate::on(&rig.queue);
        add(&rig, &second, 1, &[]);
        drop(second);
        assert_ne!(new().as_ptr(), address);
    });
}
