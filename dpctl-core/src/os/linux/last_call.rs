//! Running code after the program's own exit handlers and static destructors.

use std::sync::OnceLock;

static HANDLER: OnceLock<fn()> = OnceLock::new();

/// The dynamic linker calls this after every `atexit` handler, however early that was registered.
#[used]
// SAFETY: the section holds pointers to functions that take nothing.
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = {
    extern "C" fn call_handler() {
        HANDLER.get().inspect(|handler| handler());
    }
    call_handler
};

/// Has `handler` called as the process exits, when drivers may be gone. Only the first call counts.
pub(crate) fn after_exit_handlers(handler: fn()) {
    HANDLER.get_or_init(|| handler);
}
