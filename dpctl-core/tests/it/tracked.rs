//! Tracked memory: when it is reused, and lending it. The Rust crate's tests cover its order.

use std::slice;

use dpctl_core::tracked::{self, Access, Initially, TrackedMemory, Use};
use dpctl_core::*;
use dpctl_test_utils::{Setup, isolated};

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
