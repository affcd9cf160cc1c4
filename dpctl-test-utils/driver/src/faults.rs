//! Which call or command fails next.

use std::num::NonZeroU64;
use std::sync::LazyLock;

use dpctl_test_opencl::cl_int;
use parking_lot::Mutex;

use crate::config::CONFIG;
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

#[derive(Clone, Copy)]
pub(crate) struct Plan {
    target: Target,
    /// How many are still to pass before the one that fails.
    spared: u64,
}

impl Plan {
    pub(crate) fn new(target: Target, nth: NonZeroU64) -> Self {
        Self {
            target,
            spared: nth.get() - 1,
        }
    }
}

struct State {
    plan: Option<Plan>,
    fired: Option<Function>,
}

static STATE: LazyLock<Mutex<State>> = LazyLock::new(|| {
    Mutex::new(State {
        plan: CONFIG.fault,
        fired: None,
    })
});

pub(crate) fn arm(plan: Plan) {
    *STATE.lock() = State {
        plan: Some(plan),
        fired: None,
    };
}

pub(crate) fn disarm() {
    STATE.lock().plan = None;
}

pub(crate) fn fired() -> Option<Function> {
    STATE.lock().fired
}

/// The status with which this call must fail, if it is its turn.
pub(crate) fn for_call(function: Function) -> Option<cl_int> {
    let status = function.plausible_failure()?;
    strikes(function, &[Target::AnyCall, Target::CallOf(function)]).then_some(status)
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
    };
    true
}
