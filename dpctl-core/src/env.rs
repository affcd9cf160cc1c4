//! Settings from the environment.

use std::ffi::OsString;

use crate::error::{Result, bail};

/// The size, such as `4096`, `512K` or `2G`, that `variable` has as its `value`, if it has one.
pub(crate) fn bytes(variable: &str, value: Option<OsString>) -> Result<Option<u64>> {
    let Some(value) = value.filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    match value.to_str().and_then(parse_bytes) {
        Some(bytes) => Ok(Some(bytes)),
        None => bail!(
            InvalidArgument,
            "{variable} is `{}`, not a number of bytes such as 4096, 512K or 2G",
            value.display()
        ),
    }
}

fn parse_bytes(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_uppercase();
    let (number, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let shift = match unit.trim_start() {
        "" | "B" => 0,
        "K" | "KB" | "KIB" => 10,
        "M" | "MB" | "MIB" => 20,
        "G" | "GB" | "GIB" => 30,
        _ => return None,
    };
    number.parse::<u64>().ok()?.checked_mul(1 << shift)
}

#[cfg(test)]
mod tests {
    use super::parse_bytes;

    #[test]
    fn sizes_parse() {
        assert_eq!(parse_bytes("0"), Some(0));
        assert_eq!(parse_bytes("512k"), Some(512 << 10));
        assert_eq!(parse_bytes(" 2 GiB "), Some(2 << 30));
        for bad in ["M", "-1", "1.5G", "1T", "99999999999999G"] {
            assert_eq!(parse_bytes(bad), None, "{bad}");
        }
    }
}
