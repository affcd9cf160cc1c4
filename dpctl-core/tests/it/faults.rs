//! Every driver call of a scenario fails in turn: once, for a while, and for good. So does every command.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use dpctl_core::*;
use dpctl_test_utils::test_driver::{self, Fault};
use dpctl_test_utils::{Setup, isolated, skip};

use crate::rig::*;

const SOURCE: &str = "kernel void add(global uint *x, uint k) { x[get_global_id(0)] += k; }";
const WORDS: usize = 64;

/// Returns an error or the right answer, and leaves nothing running.
fn scenario(context: &Context, add: &Kernel) -> Result<()> {
    let device = &context.devices()[0];
    let ordered = Queue::new(
        context,
        device,
        QueueOptions {
            profiling: true,
            ..options(true)
        },
    )?;
    let unordered = Queue::new(context, device, options(false))?;
    let elsewhere = Queue::new(
        &Context::new(context.devices(), None)?,
        device,
        options(true),
    )?;
    // On an error these must outlive commands that nobody waits for.
    let [input, output] = [3u32, 0].map(|value| Vec::leak(vec![value; WORDS]));

    let x = ordered.allocate(AllocationRequest::new(UsmKind::Device, 4 * WORDS))?;
    let y = ordered.allocate(AllocationRequest::new(UsmKind::Shared, 4 * WORDS))?;
    let host = Host::of(&y);
    host.words().fill(1);
    let add = |queue: &Queue, memory: &Allocation, after: &[&Event]| {
        launch(
            queue,
            add,
            WORDS,
            &[
                Arg::Pointer(memory.as_ptr()),
                Arg::Scalar(ScalarType::U32, &2u32.to_ne_bytes()),
            ],
            after,
        )
    };

    let uploaded = copy(&ordered, x.as_ptr(), input.as_ptr().cast(), 4 * WORDS, &[])?;
    let first = add(&unordered, &x, &[&uploaded])?;
    let fetched = unordered.prefetch(y.as_ptr(), 4 * WORDS, &[])?;
    let second = add(&unordered, &y, &[&fetched])?;
    let both = unordered.barrier(&[&first, &second])?;
    let task = ordered.host_task(&[&both], move |inputs| {
        Ok(inputs.map(|()| host.words()[0] *= 10)?)
    })?;
    let relayed = elsewhere.marker(&[&task])?;
    let filled = fill(
        &ordered,
        y.as_ptr().wrapping_byte_add(4),
        &[9, 0, 0, 0, 8, 0, 0, 0],
        2,
        &[&relayed],
    )?;
    let last = copy(
        &ordered,
        output.as_mut_ptr().cast(),
        x.as_ptr(),
        4 * WORDS,
        &[&filled],
    )?;
    drop(x);
    last.wait()?;
    assert_eq!(output, [5; WORDS]);
    assert_eq!(host.words()[..6], [30, 9, 8, 9, 8, 3]);
    if has_clock() {
        assert!(last.profile()?.end > 0);
    }
    let again = Vec::leak(vec![0u32; WORDS]);
    let (to, from) = (again.as_mut_ptr().cast(), y.as_ptr());
    copy_eagerly(&unordered, to, from, 4 * WORDS, &[], Duration::MAX)?.wait()?;
    assert_eq!(again[..3], [30, 9, 8]);
    unordered.wait()?;
    context.trim_pool()?;

    let (bursting, z) = (
        Queue::new(context, device, options(true))?,
        ordered.allocate(AllocationRequest::new(UsmKind::Shared, 4 * WORDS))?,
    );
    Host::of(&z).words().fill(1);
    // Where there are bursts these form one, and its wait polls. It comes last, since the number of
    // polls varies, and a sweep would miss some of the calls after them.
    fill(
        &bursting,
        z.as_ptr().wrapping_byte_add(4),
        &[7, 0, 0],
        3,
        &[],
    )?
    .wait_quietly()?;
    (0..3).try_for_each(|_| add(&bursting, &z, &[]).map(drop))?;
    assert!(bursting.wait_timeout(Duration::MAX)?);
    assert_eq!(Host::of(&z).words()[..3], [7, 0x0700_000d, 0x0007_0006]);
    Ok(())
}

fn build(handler: Option<ErrorHandler>) -> Result<(Context, Kernel)> {
    let device = Selector::default().select()?;
    let context = Context::new(std::slice::from_ref(&device), handler)?;
    let add = KernelBundle::from_source(&context, &device, SOURCE, "")?.kernel("add")?;
    Ok((context, add))
}

/// Fails the first, second, ... thing that `attempt` does, until it does no more. Returns how
/// many of the attempts failed.
fn sweep(arm: fn(u64) -> Fault, attempt: impl Fn() -> Result<()>) -> usize {
    let mut failures = 0;
    for nth in 1.. {
        let fault = arm(nth);
        let result = attempt();
        let Some(call) = fault.disarm() else {
            result.unwrap();
            break;
        };
        println!("{nth}: {call}: {result:?}");
        failures += usize::from(result.is_err());
    }
    failures
}

fn on_every_tier_and_like_nvidia(body: impl Fn()) {
    if is_rusticl() {
        skip!("a sweep takes too long on rusticl, and PoCL runs it on the same tier");
    }
    on_every_tier(Setup::new().test_driver(), &body);
    isolated(like_nvidia(), body);
}

#[test]
fn a_failed_call_while_starting_is_an_error_and_leaks_nothing() {
    isolated(Setup::new().test_driver(), || {
        let start = || build(None).map(drop);
        // Enumeration succeeds once and is kept, so later sweeps start further on.
        assert!(sweep(test_driver::fail_call, start) + sweep(test_driver::fail_call, start) > 10);
        eventually(Default::default(), held);
        let (context, add) = build(None).unwrap();
        scenario(&context, &add).unwrap();
    });
}

#[test]
fn a_failed_call_gives_an_error_or_the_right_answer_and_a_retry_works() {
    on_every_tier_and_like_nvidia(|| {
        let (context, add) = build(None).unwrap();
        scenario(&context, &add).unwrap();
        let failures = sweep(test_driver::fail_call, || scenario(&context, &add));
        assert!(failures > 15, "{failures}");
        drop((context, add));
        eventually(Default::default(), held);
    });
}

#[test]
fn a_call_that_keeps_failing_gives_an_error_or_the_right_answer_and_a_retry_works() {
    on_every_tier_and_like_nvidia(|| {
        let (context, add) = build(None).unwrap();
        scenario(&context, &add).unwrap();
        let for_a_while = |nth| test_driver::keep_failing(None, nth, Duration::from_millis(25));
        let failures = sweep(for_a_while, || scenario(&context, &add));
        assert!(failures > 15, "{failures}");
        drop((context, add));
        eventually(Default::default(), held);
    });
}

/// Each of these has another way to its end, so the scenario has no excuse.
#[test]
fn the_scenario_succeeds_although_a_way_of_asking_or_waiting_never_works() {
    on_every_tier_and_like_nvidia(|| {
        let (context, add) = build(None).unwrap();
        for function in ["clGetEventInfo", "clWaitForEvents", "clSetEventCallback"] {
            let fault = test_driver::keep_failing(Some(function), 1, Duration::MAX);
            scenario(&context, &add).unwrap();
            // The scenario's commands may all have ended before the library wanted a callback.
            let gate =
                Gate::on(&Queue::new(&context, &context.devices()[0], options(true)).unwrap());
            let (sender, receiver) = std::sync::mpsc::channel();
            gate.event.on_end(move || sender.send(()).unwrap()).unwrap();
            // Nor need any wait have found a command still running.
            eventually(Some(function), || {
                fault.fired().or_else(|| {
                    scenario(&context, &add).unwrap();
                    None
                })
            });
            drop(gate);
            receiver.recv().unwrap();
        }
        drop((context, add));
        eventually(Default::default(), held);
    });
}

#[test]
fn a_device_that_is_lost_at_any_call_gives_an_error_or_the_right_answer() {
    on_every_tier_and_like_nvidia(|| {
        let mut losses = 0;
        for nth in 1.. {
            let (context, add) = build(None).unwrap();
            let fault = test_driver::lose_device(nth, sys::CL_DEVICE_NOT_AVAILABLE);
            let result = scenario(&context, &add);
            println!("{nth}: {:?}: {result:?}", fault.fired());
            // The commands must be let go while the device is still lost.
            drop((context, add));
            eventually(0, || held().0.events);
            if fault.disarm().is_none() {
                result.unwrap();
                break;
            }
            if let Err(error) = result {
                assert!(error.to_string().contains("was lost"), "{error}");
                losses += 1;
            }
        }
        assert!(losses > 15, "{losses}");
        // A lost context keeps its memory, and nothing else.
        eventually(Default::default(), || test_driver::References {
            buffers: if is_on_buffer_tier() {
                0
            } else {
                held().0.buffers
            },
            ..held().0
        });
    });
}

#[test]
fn a_command_that_fails_anywhere_in_the_scenario_leaks_nothing() {
    on_every_tier_and_like_nvidia(|| {
        let (context, add) = build(None).unwrap();
        let failures = sweep(test_driver::fail_command, || scenario(&context, &add));
        assert!(failures > 8, "{failures}");
        drop((context, add));
        eventually(Default::default(), held);
    });
}

#[test]
fn a_late_failure_reaches_the_handler_the_waiter_and_the_dependents() {
    isolated(Setup::new().test_driver(), || {
        let calls = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&calls);
        let handler: ErrorHandler = Arc::new(move |_| _ = counter.fetch_add(1, Ordering::Relaxed));
        let rig = Rig::in_context(Context::new(&[default_device()], Some(handler)).unwrap());
        let x = rig.words(UsmKind::Device, 8, 0);

        let _fault = test_driver::fail_command(1);
        let failed = rig.add(&rig.queue, &x, 1, &[]);
        let dependent = rig.add(&rig.queue(false), &x, 1, &[&failed]);
        assert_refused(
            dependent.wait(),
            ErrorKind::CommandFailed,
            &["CL_OUT_OF_RESOURCES"],
        );
        assert_refused(
            rig.queue.wait(),
            ErrorKind::CommandFailed,
            &["CL_OUT_OF_RESOURCES"],
        );
        assert_eq!(calls.load(Ordering::Relaxed), 0);
        assert_eq!(failed.wait_and_throw().unwrap_err().opencl_code(), Some(-5));
        assert_eq!(calls.load(Ordering::Relaxed), 1);
        rig.add(&rig.queue, &x, 1, &[]);
        rig.queue.wait().unwrap();
    });
}
