//! What a trace holds, and which file it goes to. A trace covers its process, so each test has its own.
#![cfg(feature = "cli")]

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use dpctl::interop::Native;
use dpctl::{Context, Device, DeviceBuffer, Queue, SharedBuffer, Span, Trace};
use dpctl_test_utils::{Driver, Mode, Setup, isolated, isolated_output};
use serde_json::{Value, json};

use crate::support::{Gate, PATIENCE, add, kernel, unordered};

/// The events of a trace, which has been checked for what viewers demand.
pub(crate) struct Events(Vec<Value>);

/// In nanoseconds.
fn extent(event: &Value) -> (u64, u64) {
    let time = |key| (event[key].as_f64().unwrap_or(0.0) * 1e3).round() as u64;
    (time("ts"), time("ts") + time("dur"))
}

impl Events {
    pub(crate) fn read(path: &Path) -> Self {
        let events = Self(serde_json::from_slice(&fs::read(path).unwrap()).unwrap());
        let mut slices = events.with("ph", "X");
        slices.sort_by_key(|slice| (slice["tid"].as_u64(), extent(slice).0, !extent(slice).1));
        let mut open: Vec<&Value> = Vec::new();
        for slice in slices {
            let (start, end) = extent(slice);
            open.retain(|outer| outer["tid"] == slice["tid"] && extent(outer).1 > start);
            let nests = open.iter().all(|outer| extent(outer).1 >= end);
            assert!(nests, "{slice} partly overlaps one of {open:?}");
            open.push(slice);
        }
        events
    }

    fn with(&self, key: &str, value: &str) -> Vec<&Value> {
        self.0.iter().filter(|event| event[key] == value).collect()
    }

    pub(crate) fn named(&self, name: &str) -> Vec<&Value> {
        self.with("name", name)
    }

    fn track_of(&self, event: &Value) -> &str {
        let mut names = self.named("thread_name").into_iter();
        let name = names.find(|name| name["tid"] == event["tid"]).unwrap();
        name["args"]["name"].as_str().unwrap()
    }

    /// The names of the slices at the two ends of each arrow.
    fn arrows(&self) -> Vec<[&str; 2]> {
        let around = |end: &Value| {
            let holds = |slice: &&Value| {
                let (start, stop) = extent(slice);
                slice["tid"] == end["tid"] && (start + 1..stop).contains(&extent(end).0)
            };
            let innermost = self.with("ph", "X").into_iter().filter(holds);
            let innermost = innermost.max_by_key(|slice| extent(slice).0).unwrap();
            innermost["name"].as_str().unwrap()
        };
        let pairs = self.with("ph", "s").into_iter().zip(self.with("ph", "f"));
        let arrow = |(from, to): (&Value, &Value)| {
            assert!(from["id"] == to["id"] && extent(from).0 < extent(to).0);
            [around(from), around(to)]
        };
        pairs.map(arrow).collect()
    }
}

/// The trace of `body`, and its table.
fn traced(body: impl FnOnce()) -> (Events, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let trace = Trace::start_with_file(&file).unwrap();
    body();
    let table = trace.stop().unwrap().to_string();
    (Events::read(file.path()), table)
}

/// The count in the table's row for `name`.
pub(crate) fn count_of(table: &str, name: &str) -> Option<u64> {
    let count = |line: &str| {
        line.strip_prefix(name)?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    table.lines().find_map(count)
}

/// For a test that no driver matters to, which then runs on one configuration alone.
pub(crate) fn once() -> Setup {
    Setup::new().driver(Driver::Pocl)
}

/// A GPU with bursts, staged copies and strided copies by a kernel.
fn like_nvidia() -> Setup {
    once().mode(Mode::NvidiaName).mode(Mode::Discrete)
}

#[test]
fn launches_on_a_queue_without_profiling_get_the_devices_times_on_the_hosts_clock() {
    for setup in [Setup::new(), like_nvidia()] {
        isolated(setup, || {
            let queue = Queue::new().unwrap();
            let increment = kernel(&queue, "increment");
            let mut data = queue.upload(&[0; 6]).unwrap();
            // SAFETY: the buffer has an element for each work-item.
            let mut launch = || drop(unsafe { queue.launch(&increment, 6, (&mut data,)) }.unwrap());
            (0..5).for_each(|_| launch());
            let (events, table) = traced(|| {
                for _ in 0..4 {
                    let _span = Span::new("step");
                    (0..5).for_each(|_| launch());
                    queue.wait().unwrap();
                }
            });
            launch();
            assert_eq!(queue.download(&data).unwrap(), [26; 6]);
            assert!(!queue.has_profiling());

            assert_eq!(count_of(&table, "increment"), Some(20), "{table}");
            let has_timer = queue.device().info().profiling_timer_resolution > 0;
            for (index, launch) in events.named("increment").into_iter().enumerate() {
                let step = events.named("step")[index / 5];
                let is_within =
                    extent(step).0 < extent(launch).0 && extent(launch).1 <= extent(step).1;
                assert!(is_within, "{launch} is not within {step}");
                assert_eq!(launch["args"]["global_size"], json!([6]));
                assert_eq!(launch["args"]["estimated"].is_null(), has_timer);
                assert!(events.track_of(launch).starts_with("queue 1 ("));
            }
        });
    }
}

#[test]
fn a_slice_is_as_long_as_its_profile_or_says_that_it_is_an_estimate() {
    isolated(Setup::new(), || {
        let profiling = Queue::builder().profiling(true).build().unwrap();
        // Other code has this one's native queue, so that cannot be exchanged for one with profiling.
        let exported = Queue::new().unwrap();
        let native = exported.as_native().unwrap();
        let [input, mut out] = [0; 2].map(|_| profiling.upload(&[1; 4]).unwrap());
        let mut profile = None;
        let (events, table) = traced(|| {
            profile = add(&profiling, 1, &input, &mut out).profile().ok();
            add(&exported, 2, &input, &mut out);
            assert_eq!(exported.as_native().unwrap(), native);
        });
        let [timed, estimated] = events.named("add")[..] else {
            panic!("{table}")
        };
        if profiling.device().info().profiling_timer_resolution > 0 {
            let length = extent(timed).1 - extent(timed).0;
            assert_eq!(
                u128::from(length),
                profile.unwrap().duration().as_nanos().max(4)
            );
        }
        assert_eq!(estimated["args"]["estimated"], true);
        assert!(table.contains("the host estimated them"), "{table}");
    });
}

#[test]
fn transfers_count_once_whichever_engine_does_them() {
    for (setup, is_gpu) in [(Setup::new(), false), (like_nvidia(), true)] {
        isolated(setup, || {
            const BYTES: usize = 12 << 20;
            let queue = Queue::new().unwrap();
            let (events, table) = traced(|| {
                let mut large = queue.upload(&vec![[1u8; 3]; BYTES / 3]).unwrap();
                queue.fill(&mut large, [1, 2, 3]).unwrap();
                let mut small = DeviceBuffer::for_overwrite(&queue, 4).unwrap();
                let column = large.region([BYTES / 6, 2], [0..4, 0..1]).unwrap();
                queue
                    .copy_region(small.region_mut([4, 1], [0..4, 0..1]).unwrap(), column)
                    .unwrap();
                assert_eq!(queue.download(&small).unwrap(), [[1, 2, 3]; 4]);
            });
            let bytes = |name| {
                let slices = events.named(name).into_iter();
                slices
                    .map(|slice| slice["args"]["bytes"].as_u64().unwrap())
                    .sum::<u64>() as usize
            };
            for (name, size) in [
                ("copy to device", BYTES),
                ("fill", BYTES),
                ("strided copy", 12),
                ("copy to host", 12),
            ] {
                assert_eq!(
                    (count_of(&table, name), bytes(name)),
                    (Some(1), size),
                    "{table}"
                );
            }
            let upload = events.named("copy to device")[0];
            let speed = BYTES as f64 / upload["dur"].as_f64().unwrap() / 1e3;
            assert!((upload["args"]["GB/s"].as_f64().unwrap() - speed).abs() < 0.001);
            assert!(bytes("allocate device memory") >= BYTES);
            let used = events
                .with("ph", "C")
                .into_iter()
                .map(|c| &c["args"]["used"]);
            let used = Vec::from_iter(used.map(|used| used.as_u64().unwrap() as usize));
            assert!(used[0] >= BYTES && used.last() == Some(&0), "{used:?}");
            if is_gpu {
                assert_eq!(bytes("staged chunk"), BYTES);
            }
        });
    }
}

#[test]
fn a_fill_that_another_device_carries_out_counts_once() {
    isolated(Setup::new().strict(2), || {
        let devices = Device::all().unwrap();
        let context = Context::new(&devices).unwrap();
        let on = |device| Queue::builder().context(&context).device(device).build();
        let [first, second] = [0, 1].map(|index| on(&devices[index]).unwrap());
        let mut data = second.upload(&[0; 4]).unwrap();
        let (_, table) = traced(|| drop(first.fill(&mut data, 7).unwrap()));
        assert_eq!(count_of(&table, "fill"), Some(1), "{table}");
        assert_eq!(second.download(&data).unwrap(), [7; 4]);
    });
}

#[test]
fn arrows_join_queues_host_tasks_and_moves() {
    isolated(once().mode(Mode::Discrete), || {
        let (first, second) = (unordered(), Queue::new().unwrap());
        let increment = kernel(&first, "increment");
        let input = first.upload(&[1; 4]).unwrap();
        let mut shared = SharedBuffer::<i32>::zeroed(&first, 4).unwrap();
        shared.write().unwrap().fill(0);
        let (events, _) = traced(|| {
            let gate = Gate::new(&first);
            add(&gate.before(&first), 1, &input, &mut shared);
            // SAFETY: the buffer has an element for each work-item.
            unsafe { second.launch(&increment, 4, (&mut shared,)) }.unwrap();
            drop(gate);
            assert_eq!(shared.read().unwrap(), [3; 4]);
        });
        let arrows = events.arrows();
        for arrow in [
            ["host task", "add"],
            ["move to device", "add"],
            ["add", "increment"],
        ] {
            assert!(arrows.contains(&arrow), "{arrow:?} is not in {arrows:?}");
        }
        assert_eq!(events.named("move to host").len(), 1);
        assert!(
            events
                .track_of(events.named("host task")[0])
                .starts_with("host: ")
        );
    });
}

#[test]
fn a_dependency_gets_one_arrow_and_a_wait_that_is_renewed_counts_once() {
    isolated(once(), || {
        let queue = unordered();
        let [mut a, mut b] = [0; 2].map(|_| queue.upload(&[1; 4]).unwrap());
        let (events, table) = traced(|| {
            let gate = Gate::new(&queue);
            add(&gate.before(&queue), 1, &a, &mut b);
            // This follows the first through both of its arguments.
            let last = add(&queue, 1, &b, &mut a);
            for _ in 0..3 {
                assert!(!last.wait_timeout(Duration::from_millis(1)).unwrap());
            }
            gate.release_soon();
            last.wait().unwrap();
        });
        assert_eq!(events.arrows(), [["host task", "add"], ["add", "add"]]);
        let waits = events.named("wait");
        let timed_out = waits.iter().filter(|w| w["args"]["timed_out"] == true);
        assert_eq!(timed_out.count(), 3);
        assert_eq!(count_of(&table, "wait"), Some(waits.len() as u64 - 3));
    });
}

#[test]
fn kernels_print_by_the_end_of_the_wait_with_both_tools_on() {
    let (folder, setup) = tracing_to_folder(Setup::new().env("DPCTL_SANITIZE", "1"));
    let output = isolated_output(setup, || {
        let queue = Queue::new().unwrap();
        let source = r#"kernel void show(global int *x) { printf("x is %d\n", x[0]); x[1] = 0; }"#;
        let show = queue.compile(source).unwrap().kernel("show").unwrap();
        let mut x = queue.upload(&[42]).unwrap();
        // SAFETY: the stray write goes to the sanitizer's guard.
        let launch = unsafe { queue.launch(&show, 1, (&mut x,)) }.unwrap();
        let finding = launch.wait().unwrap_err();
        // SAFETY: null stands for all of C's streams, in whose buffer Intel's driver leaves the text.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        println!("{finding}");
    });
    let stdout = &output.as_ref().unwrap().assert_success().stdout;
    assert!(stdout.contains("x is 42\nout-of-bounds write"), "{stdout}");
    // The sanitizer's own kernel is left out.
    let events = Events::read(&folder.path().join("t.json"));
    assert_eq!(events.with("cat", "kernel"), [events.named("show")[0]]);
}

#[test]
fn builds_say_where_they_came_from_and_failures_show() {
    isolated(once(), || {
        let queue = Queue::new().unwrap();
        let (events, table) = traced(|| {
            (0..3).for_each(|_| drop(kernel(&queue, "add")));
            let task = queue.try_host_task(|| Err("no".into())).unwrap();
            task.wait().unwrap_err();
        });
        assert_eq!(
            count_of(&table, "build from the memory cache"),
            Some(2),
            "{table}"
        );
        assert!(table.contains("was built 3 times"), "{table}");
        assert_eq!(events.named("host task")[0]["args"]["failed"], true);
    });
}

#[test]
fn spans_may_overlap_and_end_anywhere_and_traces_may_nest() {
    isolated(once(), || {
        let (outer, _) = traced(|| {
            let [a, b, c] = ["a", "b", "c"].map(Span::new);
            let (inner, _) = traced(|| {
                drop(a);
                thread::spawn(|| drop(b)).join().unwrap();
            });
            assert_eq!(inner.with("cat", "span").len(), 2);
            drop(c);
        });
        assert_eq!(outer.with("cat", "span").len(), 3);
    });
}

/// A folder for the parent, and a setup whose child traces to `t.json` in it.
fn tracing_to_folder(setup: Setup) -> (tempfile::TempDir, Setup) {
    let folder = tempfile::tempdir().unwrap();
    let setup = setup.env("DPCTL_TRACE", folder.path().join("t.json"));
    (folder, setup)
}

fn trace_path() -> PathBuf {
    env::var_os("DPCTL_TRACE").unwrap().into()
}

#[test]
fn commands_in_flight_at_exit_are_in_the_file() {
    let (folder, setup) = tracing_to_folder(Setup::new());
    let output = isolated_output(setup, || {
        let queue = Queue::new().unwrap();
        let [input, mut out] = [0; 2].map(|_| queue.upload(&[1; 4]).unwrap());
        (0..7).for_each(|_| drop(add(&queue, 1, &input, &mut out)));
    });
    output.unwrap().assert_success();
    assert_eq!(
        Events::read(&folder.path().join("t.json"))
            .named("add")
            .len(),
        7
    );
}

#[test]
fn a_killed_program_leaves_a_file_with_all_but_its_last_moment() {
    let (folder, setup) = tracing_to_folder(once());
    let output = isolated_output(setup, || {
        // More than are written one by one, and not a whole number of batches.
        (0..1001).for_each(|_| drop(Span::new("step")));
        let start = Instant::now();
        let written = || {
            fs::read_to_string(trace_path())
                .unwrap()
                .matches("\"step\"")
                .count()
        };
        while written() < 1001 && start.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(10));
        }
        #[cfg(unix)]
        // SAFETY: `raise` takes any signal.
        unsafe {
            libc::raise(libc::SIGKILL)
        };
        // On Windows this runs no exit handler.
        std::process::exit(9);
    });
    let Some(output) = output else { return };
    assert_eq!(output.status.code(), cfg!(windows).then_some(9));
    assert_eq!(
        Events::read(&folder.path().join("t.json"))
            .named("step")
            .len(),
        1001
    );
}

#[test]
#[cfg(unix)]
fn a_file_that_cannot_be_written_gives_one_warning() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("main.c"), "mine").unwrap();
    let cases = [
        ("missing/t.json", "No such file"),
        ("", "not a regular file"),
        ("main.c", "something other than a trace"),
        ("full.json", "too large"),
    ];
    for (name, why) in cases {
        let setup = Setup::new().env("DPCTL_TRACE", folder.path().join(name));
        let output = isolated_output(setup, || {
            let limit = libc::rlimit {
                rlim_cur: 20_000,
                rlim_max: 20_000,
            };
            // SAFETY: the limit is a valid one.
            unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) };
            (0..3000).for_each(|_| drop(Span::new("step")));
        });
        if let Some(output) = output {
            let warnings = output
                .assert_success()
                .stderr
                .matches("cannot write the trace");
            assert!(
                warnings.count() == 1 && output.stderr.contains(why),
                "{output}"
            );
        }
    }
    assert_eq!(fs::read(folder.path().join("main.c")).unwrap(), b"mine");
    assert!(
        Events::read(&folder.path().join("full.json"))
            .named("step")
            .len()
            > 100
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_new_run_replaces_a_trace_and_the_processes_of_one_run_do_not() {
    const SPAN: &str = "DPCTL_TEST_SPAN";
    if let Ok(name) = env::var(SPAN) {
        return drop(Span::new(&name));
    }
    let (folder, setup) = tracing_to_folder(Setup::new());
    let run = |script: &str| {
        let test = thread::current().name().unwrap().to_owned();
        let script = format!("span() {{ {SPAN}=$1 \"$0\" {test} --exact; }}; {script}; true");
        let mut shell = std::process::Command::new("sh");
        setup
            .run(shell.args(["-c", &script]).arg(env::current_exe().unwrap()))
            .assert_success();
    };
    run("span old");
    run("span first; span second; export OMPI_COMM_WORLD_RANK=3 SLURM_PROCID=0; span ranked");
    let files =
        std::collections::BTreeMap::from_iter(fs::read_dir(&folder).unwrap().map(|entry| {
            let entry = entry.unwrap();
            let events = Events::read(&entry.path());
            let span = events.with("cat", "span")[0];
            let name = entry.file_name().into_string().unwrap();
            (
                span["name"].as_str().unwrap().to_owned(),
                name.replace(&span["pid"].to_string(), "PID"),
            )
        }));
    let expected = json!({"first": "t.json", "second": "t.PID.json", "ranked": "t.rank3.json"});
    assert_eq!(json!(files), expected);
}

#[test]
fn a_long_run_is_traced_in_flat_memory() {
    let commands: usize =
        env::var("DPCTL_TEST_SOAK_COMMANDS").map_or(15_000, |n| n.parse().unwrap());
    let limit = Duration::from_secs(120 + commands as u64 / 1000);
    let (_folder, setup) = tracing_to_folder(like_nvidia().timeout(limit));
    isolated(setup, || {
        let queues = [Queue::new().unwrap(), unordered()];
        let increment = kernel(&queues[0], "increment");
        let mut data = queues[0].upload(&[0]).unwrap();
        let mut resident_after = |commands: usize| {
            for step in 0..commands {
                // SAFETY: the buffer has an element for the one work-item.
                let event = unsafe { queues[step / 10 % 2].launch(&increment, 1, (&mut data,)) };
                if step % 100 == 99 {
                    event.unwrap().wait().unwrap();
                }
            }
            let status = fs::read_to_string("/proc/self/status").unwrap();
            1024 * count_of(&status, "RssAnon:").unwrap()
        };
        let (before, after) = (resident_after(3000), resident_after(commands));
        println!("{before} bytes resident, and {after} after {commands} more commands");
        assert!(after < before + (2 << 20), "{before} bytes grew to {after}");
        assert!(fs::metadata(trace_path()).unwrap().len() > 100 * commands as u64);
    });
}
