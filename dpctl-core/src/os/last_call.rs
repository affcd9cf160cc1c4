//! Running code after the program's own exit handlers, where the linker has no later hook.
//!
//! Handlers run newest first, so ours is registered as soon as this code is loaded.

use std::sync::OnceLock;

static HANDLER: OnceLock<fn()> = OnceLock::new();

/// This is called before `main`, or as the library is loaded.
#[used]
// SAFETY: both sections hold pointers to functions that take nothing. The C runtime of Windows sorts
// them by name, and the program's own constructors are in `.CRT$XCU`.
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCT"))]
#[cfg_attr(
    target_os = "macos",
    unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs")
)]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn call_handler() {
        HANDLER.get().inspect(|handler| handler());
    }
    extern "C" fn register() {
        #[cfg(windows)]
        super::windows::on_load();
        super::at_exit(call_handler);
    }
    register
};

/// Has `handler` called as the process exits, when drivers may be gone. Only the first call counts.
pub(crate) fn after_exit_handlers(handler: fn()) {
    HANDLER.get_or_init(|| handler);
    // From a static library, the linker takes only what is referred to.
    std::hint::black_box(&CONSTRUCTOR);
}
