//! `dpctl trace`, and what it makes of a trace's file.
#![cfg(feature = "cli")]

use std::fs;

use dpctl_test_utils::{Output, Setup, isolated};
use serde_json::{Value, json};

use crate::cli::{check, command};
use crate::trace::{Events, count_of, once};

fn trace(folder: &tempfile::TempDir, arguments: &[&str]) -> Output {
    Setup::new().run(command(&[&["trace"], arguments].concat()).current_dir(folder))
}

#[test]
fn every_process_of_a_program_is_in_the_table_and_the_picture() {
    isolated(once(), trace_two_processes);
}

fn trace_two_processes() {
    let folder = tempfile::tempdir().unwrap();
    let dpctl = command(&[]).get_program().to_str().unwrap().to_owned();
    let program = if cfg!(windows) {
        let dpctl = std::path::absolute(&dpctl).unwrap().display().to_string();
        fs::write(
            folder.path().join("twice.bat"),
            format!("cd \\\n\"{dpctl}\" check 0\n\"{dpctl}\" check 0\nexit 3\n"),
        )
        .unwrap();
        vec!["cmd", "/c", "twice.bat"]
    } else {
        vec![
            "sh",
            "-c",
            "cd /; \"$0\" check 0 && \"$0\" check 0; exit 3",
            &dpctl,
        ]
    };
    let output = trace(
        &folder,
        &[&["-o", "t.json", "--svg", "t.svg", "--"], &program[..]].concat(),
    );
    check(&output, 3, &["ok  "], &["of 2 processes", "t.json\n"]);
    assert_eq!(count_of(&output.stderr, "check"), Some(4), "{output}");
    assert_eq!(
        Events::read(&folder.path().join("t.json"))
            .named("check")
            .len(),
        2
    );
    let svg = fs::read_to_string(folder.path().join("t.svg")).unwrap();
    assert!(
        svg.contains(&format!(
            ">process 2: dpctl{}<",
            std::env::consts::EXE_SUFFIX
        )) && svg.contains(">check<"),
        "{svg}"
    );

    // An earlier run's files are not this one's.
    check(
        &trace(&folder, &["-o", "t.json", &dpctl, "--version"]),
        0,
        &[],
        &["there is no trace"],
    );
}

#[test]
#[cfg(unix)]
fn it_ends_as_the_program_did() {
    use std::os::unix::process::ExitStatusExt;

    let folder = tempfile::tempdir().unwrap();
    let shell = |script| trace(&folder, &["--", "sh", "-c", script]);
    assert_eq!(shell("kill -KILL $$").status.signal(), Some(libc::SIGKILL));
    // A request to stop goes on to the program, which has the last word.
    let script = "trap 'exit 9' TERM; kill -TERM $PPID; for i in $(seq 600); do sleep 0.1; done";
    assert_eq!(shell(script).status.code(), Some(9));
    check(
        &trace(&folder, &["./absent"]),
        127,
        &[],
        &["cannot run ./absent"],
    );

    fs::write(folder.path().join("program"), "mine").unwrap();
    let output = trace(&folder, &["--svg", "program", "true"]);
    check(&output, 1, &[], &["does not end in .svg"]);
}

fn slice(category: &str, name: &str, (start, length): (u64, u64), args: Value) -> Value {
    json!({"name": name, "cat": category, "ph": "X", "ts": start, "dur": length, "pid": 1, "tid": 1, "args": args})
}

fn file_of(slices: impl IntoIterator<Item = Value>) -> String {
    let header = json!({"name": "dpctl_trace", "ph": "M", "ts": 0, "pid": 1, "tid": 0, "args": {"epoch": 0}});
    serde_json::to_string_pretty(&Vec::from_iter([header].into_iter().chain(slices))).unwrap()
}

/// The output for a trace's `text`, and the picture if there is one.
fn report(text: &str) -> (Output, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("t.json"), text).unwrap();
    let output = trace(&folder, &["--svg", "t.svg", "--input", "t.json"]);
    (
        output,
        fs::read_to_string(folder.path().join("t.svg")).unwrap_or_default(),
    )
}

#[test]
fn the_table_adds_slices_up() {
    let text = file_of([
        slice("kernel", "blur", (0, 1000), json!({})),
        slice("kernel", "blur", (1000, 2000), json!({"newer": [{}]})),
        slice("transfer", "fill", (3000, 400), json!({"bytes": 1_000_000})),
        slice(
            "transfer",
            "fill",
            (3400, 600),
            json!({"bytes": 1_500_000, "continued": true}),
        ),
        slice("span", "frame", (0, 8000), json!({})),
    ]);
    let expected = "\
Traced 8.00 ms.

Command     Count    Total     Mean   Share  Bandwidth
blur            2  3.00 ms  1.50 ms   75.0%
fill            1  1.00 ms  1.00 ms   25.0%  2.50 GB/s

Host        Count    Total     Mean   Share
span frame      1  8.00 ms  8.00 ms  100.0%
";
    assert_eq!(report(&text).0.stdout, expected);

    let (cut, _) = report(&text[..text.find("frame").unwrap()]);
    check(&cut, 0, &["2.50 GB/s", "The end of t.json is missing"], &[]);
    for (damaged, why) in [
        (
            text.replace("\"dur\": 400", "\"dur\": -400"),
            "event 4: dur: expected a number",
        ),
        (text.replace("\"ts\": 3000,", ""), "event 4: ts is missing"),
        (
            text.replace("dpctl_trace", "other"),
            "the header is missing",
        ),
        (text.replace("\"fill\"", "fill"), "line"),
        (String::new(), "cannot read t.json"),
    ] {
        check(&report(&damaged).0, 1, &[], &[why]);
    }
}

#[test]
fn an_idle_device_gets_advice_and_one_that_is_only_warming_up_does_not() {
    let launches = |name, first: u64, period: u64, length| {
        (0..600).map(move |n| slice("kernel", name, (first + n * period, length), json!({})))
    };
    let advice = |slices: Vec<Value>| {
        let table = report(&file_of(slices)).0.assert_success().stdout.clone();
        table
            .split_once("Advice: ")
            .map(|(_, advice)| advice.to_owned())
    };
    let starved = advice(launches("a", 0, 1000, 100).collect()).unwrap();
    assert!(
        starved.contains("idle 90.0%") && starved.contains("host is busy"),
        "{starved}"
    );
    let waits = (0..600).map(|n| slice("wait", "wait", (n * 50, 20), json!({})));
    let waiting = advice(launches("a", 0, 50, 10).chain(waits).collect()).unwrap();
    assert!(waiting.contains("wait less often"), "{waiting}");
    let second = launches("b", 5_000_000, 100, 90);
    assert_eq!(
        advice(launches("a", 0, 100, 90).chain(second).collect()),
        None
    );
}

#[test]
fn the_advice_on_builds_counts_only_the_time_that_could_be_saved() {
    let build = |extent| {
        slice(
            "build",
            "build",
            extent,
            json!({"program": "1", "kernels": "blur"}),
        )
    };
    let (output, _) = report(&file_of(
        [(0, 900_000), (900_000, 30), (900_030, 20)].map(build),
    ));
    check(
        &output,
        0,
        &["(blur) was built 3 times, and the repeats took 50.0 µs"],
        &[],
    );
}

#[test]
fn a_lane_is_drawn_under_its_queue() {
    let tracks = [
        (1, "queue 1 (gpu)"),
        (2, "queue 2 (gpu)"),
        (3, "queue 1, lane 2 (gpu)"),
    ];
    let (_, svg) = report(&file_of(tracks.into_iter().flat_map(|(track, name)| {
        let name = json!({"name": "thread_name", "ph": "M", "ts": 0, "pid": 1, "tid": track, "args": {"name": name}});
        let mut launch = slice("kernel", "a", (0, 1), json!({}));
        launch["tid"] = track.into();
        [name, launch]
    })));
    let [first, second, lane] = tracks.map(|(_, name)| svg.find(name).unwrap());
    assert!(first < lane && lane < second, "{svg}");
}

#[test]
fn the_picture_does_not_grow_with_the_number_of_commands() {
    let launches = (0..3900).map(|n| slice("kernel", "a", (2 * n, 1), json!({})));
    let (_, svg) = report(&file_of(launches));
    // Each column of pixels is half covered, so the bars are half as high as their row.
    assert!(
        svg.len() < 20_000 && svg.matches("v9M").count() > 700,
        "{svg}"
    );
}
