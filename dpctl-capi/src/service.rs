//! The library's version and its log.

use std::fs::OpenOptions;

use crate::boundary::{guard, invalid};
use crate::ffi::{OwnedText, Text, give_text};
use crate::logger;

/// Rises with each release that adds to the interface. The header generator reads this line.
const ABI_VERSION: u32 = 2;

/// The loaded library's `DPCTL_VERSION`, which may be later than the headers'. This cannot fail.
#[unsafe(no_mangle)]
extern "C" fn DPCTLService_GetVersion() -> u32 {
    let parts = [
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR"),
        env!("CARGO_PKG_VERSION_PATCH"),
    ];
    (parts.iter()).fold(0, |number, part| 1000 * number + part.parse().unwrap_or(0))
}

/// The loaded library's `DPCTL_ABI_VERSION`. It has all that headers of that or an earlier number declare.
/// This cannot fail.
#[unsafe(no_mangle)]
extern "C" fn DPCTLService_GetABIVersion() -> u32 {
    ABI_VERSION
}

/// The library's version, such as "0.1.0". Intel's library gives its SYCL compiler's.
#[unsafe(no_mangle)]
extern "C" fn DPCTLService_GetDPCPPVersion() -> OwnedText {
    guard(|| give_text(env!("CARGO_PKG_VERSION")))
}

/// Appends the log to the file `<app_name>.log` in `log_dir`, which must exist. With a NULL
/// `log_dir` the log goes to standard error. While it goes to a file, an unset `DPCTL_VERBOSITY`
/// counts as "warning".
#[unsafe(no_mangle)]
extern "C" fn DPCTLService_InitLogger(app_name: Text, log_dir: Text) {
    guard(|| {
        let name = app_name.path("application's name")?;
        let Some(folder) = log_dir.optional_path("log's folder")? else {
            logger::redirect(None);
            return Ok(());
        };
        let mut file_name = name.file_name().unwrap_or("dpctl".as_ref()).to_owned();
        file_name.push(".log");
        let path = folder.join(file_name);
        match OpenOptions::new().create(true).append(true).open(&path) {
            Ok(file) => logger::redirect(Some(file)),
            Err(error) => return invalid(format!("cannot open {}: {error}", path.display())),
        }
        Ok(())
    })
}

/// The latest warning about something that makes the program slow, or NULL if there is no new one. Such
/// warnings also go to the log. A binding can ask after each wait, and show them in its own way.
#[unsafe(no_mangle)]
extern "C" fn DPCTLService_TakeAdvice() -> OwnedText {
    guard(|| {
        dpctl_core::take_advice()
            .as_deref()
            .map_or(Ok(OwnedText::default()), give_text)
    })
}

/// Closes the log's file, and sends the log to standard error again.
#[unsafe(no_mangle)]
extern "C" fn DPCTLService_ShutdownLogger() {
    logger::redirect(None);
}
