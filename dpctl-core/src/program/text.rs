//! Turns OpenCL C, as editors save it, into the plain text that every driver reads alike.

use std::borrow::Cow;
use std::ffi::CString;

use dpctl_spirv::is_spirv;
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use crate::error::{Result, bail, error};

/// Decodes `source` to bytes without a byte-order mark, with `\n` line ends and the same line
/// numbers. UTF-16 becomes UTF-8; other bytes, such as Latin-1 in a comment, pass unchanged.
pub(crate) fn normalize(source: &[u8]) -> Result<CString> {
    if is_spirv(source) {
        bail!(Build, "the source is a SPIR-V binary, not OpenCL C");
    }
    let decoded = match source {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => to_utf8(source, UTF_16LE)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => to_utf8(source, UTF_16BE)?,
        _ => Cow::Borrowed(source),
    };
    let mut rest = &*decoded;
    // A C string's terminator, and the end-of-file mark of DOS.
    while let [start @ .., 0 | 0x1a] = rest {
        rest = start;
    }
    let mut text = Vec::with_capacity(rest.len() + 2);
    loop {
        let at_line_start = text.last().is_none_or(|&byte| byte == b'\n');
        rest = match rest {
            // Joining files leaves their byte-order marks at the starts of lines.
            [0xef, 0xbb, 0xbf, tail @ ..] if at_line_start => tail,
            [b'\r', b'\r', b'\n', tail @ ..] | [b'\r', b'\n', tail @ ..] | [b'\r', tail @ ..] => {
                text.push(b'\n');
                tail
            }
            [byte, tail @ ..] => {
                text.push(*byte);
                tail
            }
            [] => break,
        };
    }
    // Some drivers refuse empty text, and others a last line without an end.
    text.push(b'\n');
    CString::new(text).map_err(|nul| {
        let position = nul.nul_position();
        let lines = nul.into_vec()[..position].split(|&b| b == b'\n').count();
        error!(
            Build,
            "line {lines} of the source holds a NUL byte, so it is not text in UTF-8 or UTF-16"
        )
    })
}

fn to_utf8(source: &[u8], encoding: &'static Encoding) -> Result<Cow<'static, [u8]>> {
    match encoding.decode_with_bom_removal(source) {
        (text, false) => Ok(text.into_owned().into_bytes().into()),
        (_, true) => bail!(
            Build,
            "the source starts as UTF-16, but is cut short or damaged"
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "// caf\u{e9}\nkernel void k() {}\n";

    #[test]
    fn every_way_of_saving_gives_the_clean_text() {
        let marked = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
        let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(bytes).collect()
        };
        for saved in [
            marked.clone().into_bytes(),
            CLEAN.replace('\n', "\r").into_bytes(),
            CLEAN.replace('\n', "\r\r\n").into_bytes(),
            CLEAN.replace("kernel", "\u{feff}kernel").into_bytes(),
            format!("{CLEAN}\0").into_bytes(),
            format!("{CLEAN}\x1a").into_bytes(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            utf16(CLEAN, u16::to_le_bytes),
            utf16(CLEAN, u16::to_be_bytes),
        ] {
            let text = normalize(&saved).unwrap();
            assert_eq!(text.to_str().unwrap(), format!("{CLEAN}\n"), "{saved:?}");
        }
    }

    #[test]
    fn what_is_not_text_is_refused() {
        for (source, reason) in [
            (&b"int a;\nint\0b;"[..], "line 2"),
            (b"\xff\xfek\0e", "UTF-16"),
            (b"\x03\x02\x23\x07", "SPIR-V"),
        ] {
            let message = normalize(source).unwrap_err().to_string();
            assert!(message.contains(reason), "{message}");
        }
    }
}
