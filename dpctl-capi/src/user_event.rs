//! Events that the caller ends.

use dpctl_core::UserEvent;

use crate::boundary::{guard, invalid};
use crate::ffi::give;
use crate::types::*;

/// The power to end a new event of `context`. Commands of any queue can depend on that event, and so
/// wait for something outside the library without holding a thread.
///
/// Some drivers run every queue in order. So a command that depends on it may hold back all later ones
/// of its queue, and work that must end first needs another queue.
#[unsafe(no_mangle)]
extern "C" fn DPCTLUserEvent_Create(context: DPCTLSyclContextRef) -> DPCTLUserEventRef {
    guard(|| give(UserEvent::new(context.get()?)?))
}

/// The event, to wait for or to depend on.
#[unsafe(no_mangle)]
extern "C" fn DPCTLUserEvent_GetEvent(user_event: DPCTLUserEventRef) -> DPCTLSyclEventRef {
    guard(|| give(user_event.get()?.event().clone()))
}

/// Ends the event: well if `error` is NULL, and otherwise with that error, which passes to the commands
/// that depend on it. Only the first call succeeds.
#[unsafe(no_mangle)]
extern "C" fn DPCTLUserEvent_Complete(user_event: DPCTLUserEventRef, error: DPCTLErrorRef) -> bool {
    guard(|| {
        let outcome = error
            .optional()
            .map_or(Ok(()), |why| Err(why.clone().into()));
        match user_event.get()?.end(outcome)? {
            true => Ok(true),
            false => invalid("the user event has been completed already"),
        }
    })
}

/// Deletes the handle. An event that has not been completed fails, so that nothing waits for ever.
#[unsafe(no_mangle)]
extern "C" fn DPCTLUserEvent_Delete(user_event: DPCTLUserEventRef) {
    guard(|| user_event.delete())
}
