//! Finds and rewrites `#include` lines.
//!
//! This is no preprocessor: it also finds such a line in a comment or under `#if 0`, where changing
//! it does no harm. What it misses, such as `#include MACRO`, is left to the compiler's own search.

/// One `#include` line.
pub(super) struct Include<'a> {
    pub(super) name: &'a str,
    /// Whether the name is in quotes, so that the search starts beside the including file.
    pub(super) is_quoted: bool,
}

/// `text`, with each directive replaced by what `replace` gives for it, if anything.
pub(super) fn rewrite(text: &[u8], replace: impl Fn(Include<'_>) -> Option<String>) -> Vec<u8> {
    let mut rewritten = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        match parse(line).and_then(|(include, rest)| Some((replace(include)?, rest))) {
            Some((directive, rest)) => rewritten.extend(directive.as_bytes().iter().chain(rest)),
            None => rewritten.extend(line),
        }
    }
    rewritten
}

/// The directive that `line` starts with, and the rest of the line.
fn parse(line: &[u8]) -> Option<(Include<'_>, &[u8])> {
    let rest = line.trim_ascii_start().strip_prefix(b"#")?;
    let rest = rest.trim_ascii_start().strip_prefix(b"include")?;
    let (closing, rest) = match rest.trim_ascii_start() {
        [b'"', rest @ ..] => (b'"', rest),
        [b'<', rest @ ..] => (b'>', rest),
        _ => return None,
    };
    let length = rest.iter().position(|&byte| byte == closing)?;
    let include = Include {
        name: std::str::from_utf8(&rest[..length]).ok()?,
        is_quoted: closing == b'"',
    };
    Some((include, &rest[length + 1..]))
}

/// The path that `name` leads to from the folder of the file `from`, without `.` or `..`. `None` if
/// it is absolute, or climbs above the folder in which `from` starts.
pub(super) fn resolve(from: &str, name: &str) -> Option<String> {
    if name.starts_with('/') {
        return None;
    }
    let mut parts: Vec<_> = from.split('/').collect();
    parts.pop();
    for part in name.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
