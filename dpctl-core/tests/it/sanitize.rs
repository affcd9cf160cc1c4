//! The sanitizer: a planted bug for each finding, and correct code that looks like it.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::mpsc;
use std::{env, fs};

use dpctl_core::*;
use dpctl_test_utils::{Setup, isolated, isolated_output};

use crate::rig::*;

const BUGS: &str = r"
kernel void poke(global const uchar *unused, global uchar *data, int offset, int count) {
    for (int i = 0; i < count; i++) data[offset + i] = 1;
}
kernel void axpy(global const float *x, global float *y, int index) { y[index] += 0.5f * x[index]; }
kernel void assign(global const float *x, global float *y, int index) { y[index] = x[index]; }
kernel void cheat(global const uchar *input, global uchar *output, int offset, int flip) {
    output[0] = 7;
    if (flip) ((global uchar *)input)[offset] ^= flip;
}
kernel void bump(global uint *bins, int index) { bins[index]++; }
kernel void follow(global const ulong *table, int index) { ((global uint *)table[0])[index] = 0; }
";

const LOG_VARIABLE: &str = "DPCTL_SANITIZE_LOG";

/// Calls `test` with a setup that has the sanitizer on, and returns the findings of its processes.
pub(crate) fn findings_of(setup: Setup, test: impl FnOnce(Setup)) -> Vec<String> {
    // A child leaves by `exit`, and so would leave a folder of its own behind.
    let folder = env::var_os(LOG_VARIABLE)
        .is_none()
        .then(|| tempfile::tempdir().unwrap());
    let log = folder
        .as_ref()
        .map(|folder| folder.path().join("log"))
        .unwrap_or_default();
    test(setup.env("DPCTL_SANITIZE", "1").env(LOG_VARIABLE, &log));
    let text = fs::read_to_string(log).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

struct Bench {
    rig: Rig,
    bugs: KernelBundle,
    /// How many findings the test has expected so far.
    seen: Cell<usize>,
}

impl Bench {
    fn new() -> Self {
        let rig = Rig::new();
        let bugs = KernelBundle::from_source(&rig.context, rig.queue.device(), BUGS, "").unwrap();
        let seen = Cell::new(Self::log().len());
        Self { rig, bugs, seen }
    }

    fn log() -> Vec<String> {
        let text = fs::read_to_string(env::var_os(LOG_VARIABLE).unwrap()).unwrap();
        text.lines().map(str::to_owned).collect()
    }

    /// Launches one work-item with some pointers, and then some integers.
    fn launch(
        &self,
        (queue, after): (&Queue, &[&Event]),
        name: &str,
        pointers: &[*mut c_void],
        numbers: &[i32],
    ) -> Result<Event> {
        let pointers = pointers.iter().map(|&pointer| Arg::Pointer(pointer));
        let numbers = (numbers.iter()).map(|n| Arg::Scalar(ScalarType::I32, bytemuck::bytes_of(n)));
        let args = Vec::from_iter(pointers.chain(numbers));
        launch(queue, &self.bugs.kernel(name).unwrap(), 1, &args, after)
    }

    fn run(&self, name: &str, pointers: &[*mut c_void], numbers: &[i32]) -> Result<()> {
        self.launch((&self.rig.queue, &[]), name, pointers, numbers)?
            .wait()
    }

    /// There has been just one finding since the last call, and it has all of `words`.
    #[track_caller]
    fn expect(&self, words: &[&str]) {
        let new = Self::log().split_off(self.seen.replace(self.seen.get() + 1));
        let has_words = |finding: &String| words.iter().all(|word| finding.contains(word));
        assert!(new.len() == 1 && has_words(&new[0]), "{words:?}: {new:#?}");
    }

    /// The same, and it has failed `result`.
    #[track_caller]
    fn expect_failure(&self, result: Result<()>, words: &[&str]) {
        assert_refused(result, ErrorKind::CommandFailed, words);
        self.expect(words);
    }

    #[track_caller]
    fn expect_nothing(&self) {
        assert_eq!(Self::log()[self.seen.get()..], [""; 0]);
    }

    fn follows_stored_pointers(&self) -> bool {
        self.rig.context.memory_tier() >= MemoryTier::CoarseSvm
    }
}

/// Starting a process costs more than any of these, so they share one for each tier.
fn plant_every_bug() {
    let bench = Bench::new();
    for case in [
        fresh_memory_reads_as_nan,
        an_overrun_fails_its_launch,
        an_overrun_fails_a_launch_that_was_held_back,
        arithmetic_on_a_guard_is_seen,
        a_hosts_overrun_is_not_blamed_on_a_kernel,
        a_write_through_const_fails_its_launch,
        another_writer_is_not_blamed_on_a_reader,
        a_host_write_before_the_wait_is_found,
        a_host_write_in_its_turn_is_not,
        another_contexts_fill_is_not_blamed_on_the_host,
        a_write_to_freed_memory_is_found,
        stored_pointers_are_checked_too,
    ] {
        case(&bench);
        bench.rig.context.trim_pool().unwrap();
        bench.expect_nothing();
    }
    assert_eq!(bench.rig.context.pool_stats().unwrap().used, 0);
}

/// The configurations of a run cover every tier.
#[test]
fn each_planted_bug_is_found() {
    findings_of(Setup::new(), |setup| isolated(setup, plant_every_bug));
}

#[test]
fn a_strict_driver_accepts_the_checks_on_each_of_two_devices() {
    let findings = findings_of(Setup::new().strict(2), |setup| {
        isolated(setup, || {
            let devices = Device::all().unwrap();
            let context = Context::new(devices, None).unwrap();
            let [first, second] = [0, 1].map(|index| Rig::on(context.clone(), &devices[index]));
            let [own, other] = [&first, &second].map(|rig| rig.words(UsmKind::Device, 4, 0));
            // The first device cannot reach this, and so must not look at its guards.
            context.set_indirect_use(other.as_ptr(), true).unwrap();
            first.add(&first.queue, &own, 1, &[]).wait().unwrap();
            second.add(&second.queue, &other, 2, &[]).wait().unwrap();
            assert_eq!(
                [first.download(&own), first.download(&other)],
                [[1; 4], [2; 4]]
            );
        });
    });
    assert_eq!(findings, [""; 0]);
}

#[test]
fn each_planted_bug_is_found_with_bursts_and_staged_copies() {
    findings_of(like_nvidia(), |setup| isolated(setup, plant_every_bug));
}

fn fresh_memory_reads_as_nan(Bench { rig, .. }: &Bench) {
    for (kind, alignment) in KINDS.into_iter().zip([0, 16 << 10, 256]) {
        // The second is likely to get the block of the first.
        for _ in 0..2 {
            let request = AllocationRequest {
                alignment,
                ..AllocationRequest::new(kind, 1000)
            };
            let memory = rig.queue.allocate(request).unwrap();
            assert_eq!(memory.as_ptr().addr() % alignment.max(128), 0);
            assert_eq!(rig.context.pool_stats().unwrap().used, 1000);
            let words = rig.download(&memory);
            assert!(words.iter().all(|&word| f32::from_bits(word).is_nan()));
            assert!(f64::from_bits(u64::from(words[0]) << 32 | u64::from(words[1])).is_nan());
            fill(&rig.queue, memory.as_ptr(), &[0], 1000, &[])
                .unwrap()
                .wait()
                .unwrap();
        }
    }
}

fn an_overrun_fails_its_launch(bench: &Bench) {
    for kind in KINDS {
        let [other, data] = [64, 1001].map(|bytes| bench.rig.allocate(kind, bytes));
        let poke =
            |offset, count| bench.run("poke", &[other.as_ptr(), data.as_ptr()], &[offset, count]);
        let culprit = "out-of-bounds write: parameter 1 (`uchar* data`) of kernel `poke` wrote";
        let allocation = format!("of an allocation of 1001 bytes of {kind} memory");
        for (offset, count, bytes, distance) in [
            (1001, 1, "byte 1001 ", "up to 1 byte past its end"),
            // The guard is put right, so the same write is seen again.
            (1001, 1, "byte 1001 ", "up to 1 byte past its end"),
            (
                990,
                50,
                "bytes 1001 to 1039 ",
                "up to 39 bytes past its end",
            ),
            (5096, 1, "byte 5096 ", "at least 4096 bytes past its end"),
            (-8, 4, "bytes -8 to -5 ", "up to 8 bytes before its start"),
        ] {
            bench.expect_failure(
                poke(offset, count),
                &[culprit, bytes, &allocation, distance],
            );
        }
        poke(0, 1001).unwrap();
    }
}

fn an_overrun_fails_a_launch_that_was_held_back(bench: &Bench) {
    let (queue, data) = (
        bench.rig.queue(false),
        bench.rig.allocate(UsmKind::Shared, 16),
    );
    let gate = Gate::on(&bench.rig.queue);
    let poke = |offset, after| {
        bench.launch(
            (&queue, &[after]),
            "poke",
            &[data.as_ptr(); 2],
            &[offset, 1],
        )
    };
    let good = poke(15, &gate.event).unwrap();
    let bad = poke(16, &good).unwrap();
    assert_held_back(&bad);
    drop(gate);
    bench.expect_failure(queue.wait(), &["`poke` wrote byte 16 "]);
    good.wait().unwrap();
    assert!(bad.wait().is_err() && bad.wait_list() == [good]);
}

fn arithmetic_on_a_guard_is_seen(bench: &Bench) {
    let [x, y] = [(); 2].map(|()| bench.rig.allocate(UsmKind::Device, 40));
    for kernel in ["axpy", "assign"] {
        let result = bench.run(kernel, &[x.as_ptr(), y.as_ptr()], &[10]);
        bench.expect_failure(result, &["parameter 1 (`float* y`)", "bytes 40 to 43 "]);
    }
    // This changes one byte of the four that it writes.
    let result = bench.run("bump", &[y.as_ptr()], &[11]);
    bench.expect_failure(result, &["bytes 44 to 47 ", "up to 8 bytes past its end"]);
}

fn a_hosts_overrun_is_not_blamed_on_a_kernel(bench: &Bench) {
    let data = bench.rig.allocate(UsmKind::Shared, 16);
    // SAFETY: the byte is the guard's.
    let overrun = || unsafe { data.as_ptr().cast::<u8>().add(17).write(0) };
    overrun();
    let result = bench.run("poke", &[data.as_ptr(); 2], &[0, 1]);
    bench.expect_failure(result, &["before kernel `poke`", "the host or", "byte 17 "]);
    overrun();
    drop(data);
    bench.expect(&[
        "before it was freed",
        "byte 17 ",
        "last given to parameter 1",
    ]);
}

fn a_write_through_const_fails_its_launch(bench: &Bench) {
    for kind in KINDS {
        let [input, output] = [100_003, 4].map(|bytes| bench.rig.allocate(kind, bytes));
        let cheat =
            |offset, flip| bench.run("cheat", &[input.as_ptr(), output.as_ptr()], &[offset, flip]);
        let words = [
            "read-only",
            "parameter 0 (`uchar* input`) of kernel `cheat`",
            "100003 bytes",
        ];
        for offset in [0, 51_234, 99_999, 100_002] {
            bench.expect_failure(cheat(offset, 0x80), &words);
        }
        cheat(0, 0).unwrap();
        // A kernel may work in place.
        bench.run("cheat", &[input.as_ptr(); 2], &[0, 0]).unwrap();
    }
}

fn another_writer_is_not_blamed_on_a_reader(bench: &Bench) {
    let (rig, other_queue) = (&bench.rig, bench.rig.queue(true));
    let [halves, output] = [256, 4].map(|bytes| rig.allocate(UsmKind::Device, bytes));
    let second_half = halves.as_ptr().wrapping_byte_add(128);
    let gate = Gate::on(&rig.queue);
    for round in 0..20 {
        fill(&other_queue, second_half, &[round], 128, &[&gate.event]).unwrap();
        (bench.launch(
            (&rig.queue, &[]),
            "cheat",
            &[halves.as_ptr(), output.as_ptr()],
            &[0, 0],
        ))
        .unwrap();
    }
    drop(gate);
    rig.queue.wait().and(other_queue.wait()).unwrap();
}

fn a_host_write_before_the_wait_is_found(bench: &Bench) {
    let rig = &bench.rig;
    for kind in [UsmKind::Shared, UsmKind::Host] {
        let data = rig.words(kind, 1000, 0);
        let words = [
            "host write",
            "kernel `add`",
            &format!("4000 bytes of {kind} memory"),
        ];
        let event = rig.add(&rig.queue, &data, 1, &[]);
        Host::of(&data).words()[999] = 100;
        bench.expect_failure(event.wait(), &words);

        let mut copied = [0u8; 8];
        copy(
            &rig.queue,
            copied.as_mut_ptr().cast(),
            data.as_ptr(),
            8,
            &[],
        )
        .unwrap();
        Host::of(&data).words()[0] = 200;
        let next = fill(&rig.queue, data.as_ptr(), &[0], 4, &[]).map(drop);
        bench.expect_failure(next, &["host write", "a copy of 8 bytes"]);
        rig.queue.wait().unwrap();
    }
}

fn a_host_write_in_its_turn_is_not(Bench { rig, .. }: &Bench) {
    let [data, idle] = [(); 2].map(|()| rig.words(UsmKind::Shared, 4, 0));
    let (host, (done, is_done)) = (Host::of(&data), mpsc::channel());
    let event = rig.add(&rig.queue, &data, 1, &[]);
    Host::of(&idle).words()[0] = 1;
    event.wait().unwrap();
    host.words()[0] += 10;
    rig.add(&rig.queue, &data, 1, &[]);
    let task = move |_| {
        host.words()[0] += 100;
        Ok(done.send(())?)
    };
    rig.queue.host_task(&[], task).unwrap();
    is_done.recv().unwrap();
    rig.add(&rig.queue, &data, 1, &[]).wait().unwrap();
    assert_eq!(host.words(), [113, 3, 3, 3]);
}

fn another_contexts_fill_is_not_blamed_on_the_host(Bench { rig, .. }: &Bench) {
    if rig.context.memory_tier() <= MemoryTier::CoarseSvm {
        return;
    }
    let (data, other) = (rig.words(UsmKind::Shared, 4, 0), Rig::new());
    let added = rig.add(&rig.queue, &data, 1, &[]);
    let filled = fill(&other.queue, data.as_ptr(), &[0], 4, &[&added]);
    filled.unwrap().wait().unwrap();
    rig.queue.wait().unwrap();
    assert_eq!(Host::of(&data).words(), [0, 1, 1, 1]);
}

fn a_write_to_freed_memory_is_found(bench: &Bench) {
    let data = bench.rig.words(UsmKind::Shared, 100, 0);
    let (host, pointer) = (Host::of(&data), data.as_ptr());
    drop(data);
    // Without the sanitizer this would take the block, and the stale pointer would be valid again.
    let _next = bench.rig.allocate(UsmKind::Shared, 400);
    let result = bench.run("poke", &[pointer; 2], &[0, 1]);
    assert_refused(result, ErrorKind::InvalidPointer, &["freed"]);
    bench.expect(&[
        "use of freed memory",
        "kernel `poke`",
        "400 bytes of shared memory",
    ]);
    host.words()[2] = 0;
    bench.rig.context.trim_pool().unwrap();
    bench.expect(&["write to freed memory: bytes 8 to 11 of an allocation of 400 bytes"]);
}

fn stored_pointers_are_checked_too(bench: &Bench) {
    if !bench.follows_stored_pointers() {
        return;
    }
    let rig = &bench.rig;
    // On a GPU, a kernel may only reach the driver's allocations that it is told of. These share one.
    let [table, target] = [8, 40].map(|bytes| rig.allocate(UsmKind::Device, bytes));
    let address = (target.as_ptr().addr() as u64).to_ne_bytes();
    copy(&rig.queue, table.as_ptr(), address.as_ptr().cast(), 8, &[])
        .unwrap()
        .wait()
        .unwrap();
    rig.context.set_indirect_use(target.as_ptr(), true).unwrap();
    let follow = |index| bench.run("follow", &[table.as_ptr()], &[index]);
    follow(9).unwrap();
    bench.expect_failure(
        follow(10),
        &["a stored pointer of kernel `follow`", "bytes 40 to 43 "],
    );
    drop(target);
    follow(1).unwrap();
    rig.context.trim_pool().unwrap();
    bench.expect(&["write to freed memory: bytes 4 to 7 of an allocation of 40 bytes of device"]);
}

#[test]
fn the_end_of_a_context_or_of_the_process_finds_what_is_left() {
    let mut output = None;
    let findings = findings_of(Setup::new(), |setup| {
        output = isolated_output(setup, || {
            let [kept, dropped] = [(); 2].map(|()| Rig::new());
            for (rig, bytes) in [(&kept, 10), (&dropped, 20)] {
                let host = Host::of(&rig.allocate(UsmKind::Host, bytes));
                host.bytes()[1] = 0;
            }
            for _ in 0..3 {
                let leak = kept.allocate(UsmKind::Device, 64);
                kept.add(&kept.queue, &leak, 1, &[]).wait().unwrap();
                std::mem::forget(leak);
            }
        });
    });
    let Some(output) = output else { return };
    let expected = [
        "write to freed memory: byte 1 of an allocation of 20 bytes of host memory changed after it was freed",
        "write to freed memory: byte 1 of an allocation of 10 bytes of host memory changed after it was freed",
        "leak: an allocation of 64 bytes of device memory was never freed, 3 times over. It was last given \
         to parameter 0 (`uint* x`) of kernel `add`",
    ];
    assert_eq!(findings, expected);
    let stderr = &output.assert_success().stderr;
    assert!(
        expected.iter().all(|finding| stderr.contains(finding)),
        "{output}"
    );
}

#[test]
fn a_bad_setting_is_refused_by_name() {
    for (variable, value) in [
        ("DPCTL_SANITIZE", "maybe"),
        (LOG_VARIABLE, "no/such/folder/log"),
    ] {
        let setup = Setup::new().env("DPCTL_SANITIZE", "1").env(variable, value);
        isolated(setup, || {
            let context = Context::new(&[default_device()], None);
            assert_refused(context, ErrorKind::InvalidArgument, &[variable, value]);
        });
    }
}
