//! Shared memory whose return to the host is paused, or waits for a touch.
#![cfg(target_os = "linux")]

use std::os::unix::process::ExitStatusExt;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{ptr, thread};

use dpctl_core::*;
use dpctl_test_utils::{Setup, isolated, isolated_output, test_driver};

use crate::rig::*;

const VARIABLE: &str = "DPCTL_SHARED_MIGRATION";
/// The least that can move on touch.
const WORDS: usize = 1 << 18;
const BYTES: u64 = 4 * WORDS as u64;

fn on_touch() -> Setup {
    like_nvidia().env(VARIABLE, "on-touch")
}

fn bytes_to_host() -> u64 {
    test_driver::counters().bytes_to_host
}

fn set(x: &Allocation, migration: Migration) {
    x.context().set_migration(x.as_ptr(), migration).unwrap();
}

/// Zeros to which a kernel has added one, `times` over, with a wait each time.
fn after_launches(rig: &Rig, migration: Migration, times: usize) -> Allocation {
    let x = rig.allocate(UsmKind::Shared, 4 * WORDS);
    Host::of(&x).words().fill(0);
    set(&x, migration);
    (0..times).for_each(|_| rig.add(&rig.queue, &x, 1, &[]).wait().unwrap());
    x
}

fn all_are(x: Host, value: u32) -> bool {
    x.words().iter().all(|&word| word == value)
}

/// Runs `body` for both ways of putting a return off. It gets the policy, and what the host must call
/// before it uses the memory.
fn paused_and_on_touch(body: impl Fn(&Rig, Migration, fn(&Context, Host))) {
    isolated(like_nvidia(), || {
        let rig = Rig::new();
        body(&rig, Migration::OnTouch, |_, _| {});
        body(&rig, Migration::Paused, |context, x| {
            let start = x.bytes().as_ptr().cast();
            context.set_migration(start, Migration::Default).unwrap()
        });
    });
}

#[test]
fn waits_move_nothing_until_the_host_wants_the_memory() {
    paused_and_on_touch(|rig, migration, resume| {
        let before = bytes_to_host();
        let x = after_launches(rig, migration, 20);
        assert_eq!(bytes_to_host(), before);
        resume(&rig.context, Host::of(&x));
        assert!(all_are(Host::of(&x), 20));
        assert_eq!(bytes_to_host(), before + BYTES);
        Host::of(&x).words().fill(100);
        rig.add(&rig.queue, &x, 1, &[]).wait().unwrap();
        assert!(all_are(Host::of(&x), 101));
    });
}

#[test]
fn a_host_task_reads_and_changes_memory_that_has_stayed_on_the_device() {
    paused_and_on_touch(|rig, migration, resume| {
        let x = after_launches(rig, migration, 3);
        let (gate, host, context) = (Gate::on(&rig.queue), Host::of(&x), rig.context.clone());
        let task = rig.queue.host_task(&[], move |_| {
            resume(&context, host);
            host.words().iter_mut().for_each(|word| *word *= 10);
            Ok(())
        });
        let last = rig.add(&rig.queue, &x, 1, &[&task.unwrap()]);
        drop(gate);
        last.wait().unwrap();
        assert!(all_are(host, 31));
    });
}

#[test]
fn the_host_reads_the_last_result_beside_a_command_that_is_held_back() {
    paused_and_on_touch(|rig, migration, resume| {
        let x = after_launches(rig, migration, 3);
        let (other, y) = (rig.queue(true), rig.words(UsmKind::Device, WORDS, 0));
        // The first copy takes the memory at once, and the second keeps it there.
        let read = |queue| copy(queue, y.as_ptr(), x.as_ptr(), x.size(), &[]).unwrap();
        let first = read(&rig.queue);
        let gate = Gate::on(&other);
        other.barrier(&[&first]).unwrap();
        let second = read(&other);
        resume(&rig.context, Host::of(&x));
        assert!(all_are(Host::of(&x), 3));
        drop(gate);
        rig.add(&rig.queue, &x, 1, &[&second]).wait().unwrap();
        assert!(all_are(Host::of(&x), 4));
        assert_eq!(rig.download(&y), vec![3; WORDS]);
    });
}

#[test]
fn the_next_allocation_of_a_block_starts_afresh() {
    paused_and_on_touch(|rig, migration, _| {
        let address = after_launches(rig, migration, 1).as_ptr();
        let x = rig.allocate(UsmKind::Shared, 4 * WORDS);
        assert_eq!(x.as_ptr(), address);
        // A system call would fail on protected pages.
        let mut zeros = std::fs::File::open("/dev/zero").unwrap();
        std::io::Read::read_exact(&mut zeros, Host::of(&x).bytes()).unwrap();
        let before = bytes_to_host();
        rig.add(&rig.queue, &x, 1, &[]).wait().unwrap();
        assert_eq!(bytes_to_host(), before + BYTES);
        assert!(all_are(Host::of(&x), 1));
    });
}

#[test]
fn many_threads_touch_at_once_and_none_sees_old_bytes() {
    isolated(on_touch(), || {
        const THREADS: usize = 16;
        let rig = Rig::new();
        let both = [0; 2].map(|_| after_launches(&rig, Migration::Default, 0));
        let (hosts, start) = (both.each_ref().map(Host::of), Barrier::new(THREADS));
        for round in 1..=20 {
            both.iter()
                .for_each(|x| drop(rig.add(&rig.queue, x, 1, &[])));
            rig.queue.wait().unwrap();
            let touch = |index: usize| {
                start.wait();
                let word = &mut hosts[index % 2].words()[WORDS - 1 - index * 9000];
                assert_eq!(*word, 2 * round - 1);
                *word += 1;
            };
            thread::scope(|scope| {
                (0..THREADS).for_each(|index| _ = scope.spawn(move || touch(index)))
            });
        }
        assert_eq!(bytes_to_host(), 2 * 20 * BYTES);
    });
}

#[test]
fn a_kernels_argument_may_lie_in_protected_memory() {
    isolated(on_touch(), || {
        let rig = Rig::new();
        let (k, x) = (
            after_launches(&rig, Migration::Default, 7),
            rig.words(UsmKind::Device, 1, 0),
        );
        let args = [
            Arg::Pointer(x.as_ptr()),
            Arg::Scalar(ScalarType::U32, &Host::of(&k).bytes()[..4]),
        ];
        launch(&rig.queue, &rig.add, 1, &args, &[])
            .unwrap()
            .wait()
            .unwrap();
        assert_eq!(rig.download(&x), [7]);
    });
}

fn page_that_is(access: i32) -> *mut u8 {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: this makes a new mapping.
    unsafe { libc::mmap(ptr::null_mut(), 4096, access, flags, -1, 0) }.cast()
}

#[test]
fn an_invalid_access_still_ends_the_process() {
    let targets: [fn() -> *mut u8; 3] = [
        || ptr::without_provenance_mut(16),
        || page_that_is(libc::PROT_NONE),
        || page_that_is(libc::PROT_READ),
    ];
    for target in targets {
        let output = isolated_output(on_touch(), || {
            let _protected = after_launches(&Rig::new(), Migration::Default, 1);
            assert_eq!(bytes_to_host(), 0);
            // SAFETY: it is not, and the process must end here.
            unsafe { target().write_volatile(1) };
        });
        if let Some(output) = output {
            assert_eq!(output.status.signal(), Some(libc::SIGSEGV), "{output}");
        }
    }
}

static OTHERS_FAULTS: AtomicUsize = AtomicUsize::new(0);

/// Installs the handler of a runtime that makes pages writable as they are touched.
fn install_other_handler() {
    extern "C" fn on_fault(_: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        OTHERS_FAULTS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the tests fault only at the start of pages of their own.
        unsafe { libc::mprotect((*info).si_addr(), 4096, libc::PROT_READ | libc::PROT_WRITE) };
    }
    // SAFETY: all zeros are a valid action, and the handler has the signature that the flag asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (on_fault as *const () as usize, libc::SA_SIGINFO);
        libc::sigaction(libc::SIGSEGV, &action, ptr::null_mut());
    }
}

#[test]
fn an_earlier_handler_keeps_getting_its_own_faults() {
    isolated(on_touch(), || {
        let rig = Rig::new();
        install_other_handler();
        for round in 1..=3 {
            let x = after_launches(&rig, Migration::Default, 2);
            // SAFETY: the other handler makes the page writable.
            unsafe { page_that_is(libc::PROT_NONE).write_volatile(1) };
            assert!(all_are(Host::of(&x), 2));
            assert_eq!(OTHERS_FAULTS.load(Ordering::Relaxed), round);
        }
        assert_eq!(bytes_to_host(), 3 * BYTES);
    });
}

#[test]
fn memory_moves_on_waits_where_a_touch_could_not_be_noticed() {
    isolated(on_touch(), || {
        let rig = Rig::new();
        let small = rig.words(UsmKind::Shared, 1024, 5);
        assert_eq!(bytes_to_host(), small.size() as u64);
        drop(after_launches(&rig, Migration::Default, 1));
        install_other_handler();
        assert!(all_are(
            Host::of(&after_launches(&rig, Migration::Default, 2)),
            2
        ));
        assert_eq!(OTHERS_FAULTS.load(Ordering::Relaxed), 0);
    });
}

#[test]
fn memory_that_keeps_crossing_gets_one_warning_unless_that_was_asked_for() {
    isolated(like_nvidia(), || {
        let rig = Rig::new();
        let x = rig.allocate(UsmKind::Shared, 64 << 20);
        let advice_after = |waits| {
            let write = || {
                fill(&rig.queue, x.as_ptr(), &[1], 1, &[])
                    .unwrap()
                    .wait()
                    .unwrap()
            };
            (0..waits).for_each(|_| write());
            take_advice()
        };
        assert_eq!(advice_after(15), None);
        set(&x, Migration::OnWait);
        assert_eq!(advice_after(1), None);
        set(&x, Migration::Default);
        let advice = advice_after(1).unwrap();
        assert!(
            advice.contains("64.0 MiB") && advice.contains("on-touch"),
            "{advice}"
        );
        assert_eq!(advice_after(1), None);
    });
}

#[test]
fn an_unknown_setting_or_pointer_is_refused() {
    isolated(Setup::new().env(VARIABLE, "sometimes"), || {
        let context = Context::new(&[default_device()], None);
        assert_refused(context, ErrorKind::InvalidArgument, &[VARIABLE, "on-touch"]);
    });
    let refusal = Rig::new()
        .context
        .set_migration(ptr::from_ref(&0u8).cast(), Migration::Paused);
    assert_refused(
        refusal,
        ErrorKind::InvalidPointer,
        &["not in any USM allocation"],
    );
}
