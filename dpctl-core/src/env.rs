//! Settings from the environment. A variable that is empty counts as unset.

use std::ffi::OsString;

use crate::error::{Result, bail};

pub(crate) fn text(variable: &str) -> Option<OsString> {
    std::env::var_os(variable).filter(|value| !value.is_empty())
}

/// A size, such as `4096`, `512K` or `2G`.
pub(crate) fn bytes(variable: &str) -> Result<Option<u64>> {
    let expected = "a number of bytes such as 4096, 512K or 2G";
    parse(variable, expected, parse_bytes)
}

/// Whether a switch is on, which it is unless it is set to `off`.
pub(crate) fn is_on(variable: &str) -> Result<bool> {
    let setting = parse(variable, "`on` or `off`", |text| {
        match text.to_lowercase().as_str() {
            "on" | "1" | "true" | "yes" => Some(true),
            "off" | "0" | "false" | "no" => Some(false),
            _ => None,
        }
    });
    Ok(setting?.unwrap_or(true))
}

/// The setting as `read` understands it. `expected` says what that takes, for the error.
pub(crate) fn parse<T>(
    variable: &str,
    expected: &str,
    read: fn(&str) -> Option<T>,
) -> Result<Option<T>> {
    let Some(value) = text(variable) else {
        return Ok(None);
    };
    match value.to_str().map(str::trim).and_then(read) {
        None => bail!(
            InvalidArgument,
            "{variable} is `{}`, not {expected}",
            value.to_string_lossy()
        ),
        setting => Ok(setting),
    }
}

fn parse_bytes(text: &str) -> Option<u64> {
    let powers_of_two = parse_size::Config::new().with_binary();
    powers_of_two.parse_size(text).ok()
}

#[cfg(test)]
mod tests {
    use super::parse_bytes;

    #[test]
    fn units_are_powers_of_two_however_they_are_written() {
        assert_eq!(parse_bytes("0"), Some(0));
        assert_eq!(parse_bytes("7b"), Some(7));
        assert_eq!(parse_bytes("512k"), Some(512 << 10));
        assert_eq!(parse_bytes("3MB"), Some(3 << 20));
        assert_eq!(parse_bytes("2 GiB"), Some(2 << 30));
        for bad in ["M", "-1", "99999999999999G"] {
            assert_eq!(parse_bytes(bad), None, "{bad}");
        }
    }
}
