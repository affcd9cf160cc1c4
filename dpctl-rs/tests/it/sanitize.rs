//! `dpctl sanitize`, on programs with planted bugs.
#![cfg(feature = "cli")]

use std::{env, mem, thread};

use dpctl::{KernelArgs, Queue, Result};
use dpctl_test_utils::{Driver, Mode, Output, Setup, isolated};

use crate::cli::{check, command};
use crate::trace::once;

const SOURCE: &str = "kernel void shift(global int *from, global int *to, int by) {
    to[get_global_id(0)] = from[get_global_id(0) + by];
}
kernel void collide(global int *sum) { *sum += get_global_id(0); }
";

/// In the program that a test runs, which bug to plant.
const BUG_VARIABLE: &str = "DPCTL_TEST_BUG";

/// Runs the current test again under `dpctl sanitize`, where [`is_the_program`] plants `bug`.
fn sanitize(options: &[&str], bug: &str) -> Output {
    let mut command = command(&[&["sanitize"], options, &["--"]].concat());
    command.arg(env::current_exe().unwrap());
    command.args([thread::current().name().unwrap(), "--exact", "--nocapture"]);
    Setup::new().env(BUG_VARIABLE, bug).run(&mut command)
}

fn is_the_program() -> bool {
    let Ok(bug) = env::var(BUG_VARIABLE) else {
        return false;
    };
    // The program only prints its errors, so its own exit status is zero.
    println!("{:?}", plant(&bug));
    true
}

fn plant(bug: &str) -> Result<()> {
    let queue = Queue::new()?;
    let (mut a, mut b) = (queue.upload(&[1i32; 10])?, queue.upload(&[2i32; 10])?);
    match bug {
        "overrun" => launch(
            &queue,
            "shift",
            12,
            (&queue.upload(&[0i32; 12])?, &mut b, 0),
        ),
        "read" => launch(&queue, "shift", 10, (&a, &mut b, 1)),
        "race" => launch(&queue, "collide", 4, (&mut a,)),
        "read-only" => launch(&queue, "shift", 10, (&a, &b, 0)),
        // The item too many writes the first element of the half that is to be read.
        "halves" | "too many for a half" => {
            let items = if bug == "halves" { 5 } else { 6 };
            let (to, from) = b.view_mut(..)?.split_at(5)?;
            launch(&queue, "shift", items, (&from, to, 0))
        }
        "leak" => {
            mem::forget(a);
            Ok(())
        }
        _ => launch(&queue, "shift", 10, (&a, &mut b, 0)),
    }
}

fn launch(queue: &Queue, name: &str, items: usize, args: impl KernelArgs) -> Result<()> {
    let kernel = queue.compile(SOURCE)?.kernel(name)?;
    // SAFETY: not so, but each stray access is one that the sanitizer makes harmless.
    unsafe { queue.launch(&kernel, items, args) }?.wait()
}

#[test]
fn a_finding_fails_the_run_whatever_the_program_does_about_it() {
    if !is_the_program() {
        isolated(once().mode(Mode::Discrete), check_guards);
    }
}

fn check_guards() {
    let run = |bug| sanitize(&[], bug);
    check(
        &run("none"),
        0,
        &["Ok(())"],
        &["dpctl sanitize: no findings"],
    );
    let overrun = "out-of-bounds write: parameter 1 (`int* to`) of kernel `shift` wrote bytes 40 to 47 of an \
                   allocation of 40 bytes of device memory, up to 8 bytes past its end";
    check(
        &run("overrun"),
        1,
        &["CommandFailed", overrun],
        &[overrun, "1 finding\n"],
    );
    let read_only = "write to read-only memory: parameter 1 (`int* to`) of kernel `shift`";
    check(
        &run("read-only"),
        1,
        &[read_only],
        &[read_only, "1 finding\n"],
    );
    check(&run("halves"), 0, &["Ok(())"], &["no findings"]);
    check(
        &run("too many for a half"),
        1,
        &[],
        &["read-only memory: parameter 0"],
    );
    check(
        &run("leak"),
        1,
        &["Ok(())"],
        &["leak: an allocation of 40 bytes", "1 finding\n"],
    );
}

#[test]
fn oclgrind_adds_reads_races_and_source_lines() {
    if !is_the_program() {
        // The command must put Oclgrind in PoCL's place. Naming it skips the test where it is absent.
        isolated(once().driver(Driver::Oclgrind), check_oclgrind);
    }
}

fn check_oclgrind() {
    let run = |bug| sanitize(&["--oclgrind"], bug);
    check(&run("none"), 0, &["Ok(())"], &["no findings"]);
    let source = ["At line 2 ", "to[get_global_id(0)] = from"];
    for (bug, words) in [
        (
            "read",
            &["Invalid read of size 4", source[0], source[1]][..],
        ),
        (
            "overrun",
            &["Invalid write of size 4", "and 1 more", source[1]],
        ),
        ("race", &["data race", "kernel `collide`", "At line 4 "]),
        ("read-only", &["write to read-only memory"]),
    ] {
        check(&run(bug), 1, words, &[words, &["1 finding\n"]].concat());
    }
}

#[test]
fn the_programs_own_failure_is_passed_on() {
    let run = |words: &[&str]| Setup::new().run(&mut command(&[&["sanitize"], words].concat()));
    let dpctl = command(&[]).get_program().to_str().unwrap().to_owned();
    check(
        &run(&["--", &dpctl, "--no-such-option"]),
        2,
        &[],
        &["nothing was checked"],
    );
    check(
        &run(&["no-such-program"]),
        127,
        &[],
        &["cannot run no-such-program"],
    );
    check(&run(&[]), 2, &[], &["PROGRAM"]);
    let without_oclgrind = Setup::new().env("PATH", "");
    let output = without_oclgrind.run(&mut command(&["sanitize", "--oclgrind", &dpctl]));
    check(&output, 1, &[], &["install it"]);
}
