//! Numbers and names, as a report shows them.

/// Microseconds, in the unit that suits them.
pub(super) fn time(microseconds: f64) -> String {
    match microseconds {
        ..0.9995 => format!("{:.0} ns", microseconds * 1e3),
        ..999.5 => format!("{} µs", three_digits(microseconds)),
        ..999_500.0 => format!("{} ms", three_digits(microseconds / 1e3)),
        _ => format!("{} s", three_digits(microseconds / 1e6)),
    }
}

pub(super) fn bandwidth(bytes: u64, microseconds: f64) -> String {
    match bytes as f64 / microseconds {
        megabytes @ ..999.5 => format!("{} MB/s", three_digits(megabytes)),
        megabytes => format!("{} GB/s", three_digits(megabytes / 1e3)),
    }
}

pub(super) fn percent(part: f64, whole: f64) -> String {
    format!("{:.1}%", 100.0 * part / whole.max(f64::MIN_POSITIVE))
}

/// A size for people, such as `15.6 GiB`.
pub fn size(bytes: u64) -> String {
    match bytes.max(1).ilog2() / 10 {
        0 => format!("{bytes} B"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize - 1];
            let number = format!("{:.1}", bytes as f64 / (1u64 << (10 * power)) as f64);
            format!("{} {unit}", number.trim_end_matches(".0"))
        }
    }
}

fn three_digits(number: f64) -> String {
    match number {
        ..9.995 => format!("{number:.2}"),
        ..99.95 => format!("{number:.1}"),
        _ => format!("{number:.0}"),
    }
}

/// A user's name in at most `width` characters, with escapes for those that a terminal would obey or
/// that XML forbids.
pub(super) fn shown(name: &str, width: usize) -> String {
    let mut text = String::new();
    for c in name.chars().take(width + 1) {
        match c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') {
            true => text.extend(c.escape_debug()),
            false => text.push(c),
        }
    }
    match text.chars().count() > width {
        true => (text.chars().take(width.saturating_sub(1)).chain(['…'])).collect(),
        false => text,
    }
}
