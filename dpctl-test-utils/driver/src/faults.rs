//! Which call or command fails next, and for how long.

use std::num::NonZeroU64;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use dpctl_test_opencl::cl_int;
use parking_lot::Mutex;

use crate::config::CONFIG;
use crate::fatal;
use crate::function::Function;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    AnyCall,
    CallOf(Function),
    /// A command that has been submitted and has an event.
    Command,
}

impl Target {
    /// `None` if the function cannot report a failure.
    pub(crate) fn call_of(function: Function) -> Option<Self> {
        function.plausible_failure().map(|_| Self::CallOf(function))
    }
}

/// What follows the first failure.
#[derive(Clone, Copy)]
pub(crate) enum Sequel {
    Nothing,
    /// Every call of the same function fails for this long.
    Lasts(Duration),
    /// Every call that needs the device fails with this status.
    DeviceIsLost(cl_int),
}

#[derive(Clone, Copy)]
pub(crate) struct Plan {
    target: Target,
    sequel: Sequel,
    /// How many are still to pass before the one that fails.
    spared: u64,
}

impl Plan {
    pub(crate) fn new(target: Target, nth: NonZeroU64, sequel: Sequel) -> Self {
        Self {
            target,
            sequel,
            spared: nth.get() - 1,
        }
    }
}

struct State {
    plan: Option<Plan>,
    fired: Option<Function>,
    /// The sequel of the fault that has fired, and when that was.
    ongoing: Option<(Sequel, Instant)>,
}

static STATE: LazyLock<Mutex<State>> = LazyLock::new(|| {
    Mutex::new(State {
        plan: CONFIG.fault,
        fired: None,
        ongoing: None,
    })
});

pub(crate) fn arm(plan: Plan) {
    *STATE.lock() = State {
        plan: Some(plan),
        fired: None,
        ongoing: None,
    };
}

pub(crate) fn disarm() {
    let mut state = STATE.lock();
    (state.plan, state.ongoing) = (None, None);
}

pub(crate) fn fired() -> Option<Function> {
    STATE.lock().fired
}

/// Never returns if `function` is one that the settings tell to hang or crash.
pub(crate) fn hang_or_crash(function: Function) {
    if CONFIG.crashes_in == Some(function) {
        fatal(format_args!("crashing in {function:?}, as asked"));
    }
    if CONFIG.hangs_in == Some(function) {
        loop {
            std::thread::park();
        }
    }
}

/// The status with which this call must fail, if it is its turn.
pub(crate) fn for_call(function: Function) -> Option<cl_int> {
    let status = function.plausible_failure()?;
    let is_first = strikes(function, &[Target::AnyCall, Target::CallOf(function)]);
    let state = STATE.lock();
    match state.ongoing {
        Some((Sequel::DeviceIsLost(status), _)) => function.needs_device().then_some(status),
        Some((Sequel::Lasts(duration), since)) if state.fired == Some(function) => {
            (is_first || since.elapsed() < duration).then_some(status)
        }
        _ => is_first.then_some(status),
    }
}

pub(crate) fn is_device_lost() -> bool {
    matches!(STATE.lock().ongoing, Some((Sequel::DeviceIsLost(_), _)))
}

/// Whether the command that this function has just submitted must fail.
pub(crate) fn for_command(function: Function) -> bool {
    strikes(function, &[Target::Command])
}

fn strikes(function: Function, targets: &[Target]) -> bool {
    let mut state = STATE.lock();
    let Some(plan) = state
        .plan
        .as_mut()
        .filter(|plan| targets.contains(&plan.target))
    else {
        return false;
    };
    if plan.spared > 0 {
        plan.spared -= 1;
        return false;
    }
    *state = State {
        plan: None,
        fired: Some(function),
        ongoing: Some((plan.sequel, Instant::now())),
    };
    true
}
