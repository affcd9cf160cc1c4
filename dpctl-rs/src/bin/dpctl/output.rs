//! Tables, sizes and notes.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use dpctl::Device;
pub(crate) use dpctl_core::trace::size;

/// Writes `rows` with their columns aligned.
pub(crate) fn table<const N: usize>(
    out: &mut dyn Write,
    indent: &str,
    rows: &[[String; N]],
) -> io::Result<()> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    rows.iter().try_for_each(|row| {
        let cells: Vec<_> = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        writeln!(out, "{indent}{}", cells.join("  ").trim_end())
    })
}

/// A line that names `device`.
pub(crate) fn title(device: &Device) -> String {
    format!("{}  {device}", device.filter_string().unwrap_or_default())
}

/// Writes to standard error. If that is closed there is nobody left to tell.
pub(crate) fn note(text: impl Display) {
    let _ = write!(io::stderr(), "{text}");
}

/// Shows `doing` on a terminal while `work` runs.
pub(crate) fn with_progress<T>(doing: impl Display, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    note(format_args!("  {doing} ..."));
    let result = work();
    note("\r\x1b[K");
    result
}
