//! Decides whether a build depends on nothing but its source and options.
//!
//! A wrong "no" costs a rebuild and a wrong "yes" gives a wrong program, so every doubt is a "no".

use std::collections::HashSet;

/// Words that bring in files or the time of day.
const IMPURE_WORDS: [&str; 11] = [
    "include",
    "include_next",
    "import",
    "embed",
    "incbin",
    "__has_include",
    "__has_include_next",
    "__has_embed",
    "__DATE__",
    "__TIME__",
    "__TIMESTAMP__",
];

/// The starts of options that name no file to read. `-I` matters only to an `#include`.
const PURE_OPTIONS: [&str; 7] = ["-D", "-U", "-I", "-cl-", "-W", "-w", "-O"];

/// Whether building `source` with `options` always gives the same program.
pub(crate) fn is_pure(source: &[u8], options: &str) -> bool {
    // Trigraphs can hide a line splice or a `#`, and raw strings can hide the end of a string.
    if [&b"??/"[..], b"??=", b"R\""]
        .iter()
        .any(|s| contains(source, s))
    {
        return false;
    }
    let pure_option = |option: &str| {
        let option = option.trim_start_matches(['"', '\'']);
        let harmless = option == "-g" || PURE_OPTIONS.iter().any(|s| option.starts_with(s));
        (harmless && !option.starts_with("-Wp,")) || !option.starts_with(['-', '@'])
    };
    if !options.split_whitespace().all(pure_option) {
        return false;
    }
    let mut code = without_splices(source);
    if !code.split(|&byte| byte == b'\n').any(may_fake_a_comment) {
        code = without_comments(&code);
    }
    // Options matter for the macros that they define.
    let mut previous = "";
    for option in options.split_whitespace() {
        if previous != "-I" && !option.starts_with("-I") {
            code.push(b' ');
            code.extend(option.bytes());
        }
        previous = option;
    }
    let words: HashSet<&[u8]> = code
        .split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_')
        .collect();
    let pastes = contains(&code, b"##") || contains(&code, b"%:%:");
    !IMPURE_WORDS.iter().map(|word| word.as_bytes()).any(|word| {
        // Macros can paste a macro's name together, but not a directive's.
        words.contains(word) || (pastes && word.starts_with(b"__") && can_paste(word, &words))
    })
}

fn contains(text: &[u8], part: &[u8]) -> bool {
    text.windows(part.len()).any(|window| window == part)
}

/// Some directives take the rest of their line as a message, in which `/*` opens no comment.
fn may_fake_a_comment(line: &[u8]) -> bool {
    let Some(opening) = line.windows(2).rposition(|pair| pair == b"/*") else {
        return false;
    };
    let directives = ["warning", "error", "pragma"];
    directives
        .iter()
        .any(|name| contains(&line[..opening], name.as_bytes()))
}

/// Whether `word` is some of `words` joined together.
fn can_paste(word: &[u8], words: &HashSet<&[u8]>) -> bool {
    let mut reachable = vec![0];
    for end in 1..=word.len() {
        if reachable
            .iter()
            .any(|&start| words.contains(&word[start..end]))
        {
            reachable.push(end);
        }
    }
    reachable.last() == Some(&word.len())
}

/// Joins each line that ends in a backslash to the next, as the compiler does first of all.
fn without_splices(source: &[u8]) -> Vec<u8> {
    let mut joined = Vec::with_capacity(source.len());
    for line in source.split_inclusive(|&byte| byte == b'\n') {
        joined.extend(line.trim_ascii_end().strip_suffix(b"\\").unwrap_or(line));
    }
    joined
}

/// Replaces each comment with a space. Literals stay, since `asm` and `_Pragma` act on them.
fn without_comments(mut rest: &[u8]) -> Vec<u8> {
    fn skip_to<'a>(text: &'a [u8], end: &[u8]) -> Option<&'a [u8]> {
        let position = text.windows(end.len()).position(|window| window == end)?;
        Some(&text[position..])
    }

    let mut code = Vec::with_capacity(rest.len());
    let mut quote = None;
    loop {
        let (kept, tail) = match (quote, rest) {
            (_, []) => return code,
            (None, [b'/', b'/', tail @ ..]) => (&b" "[..], skip_to(tail, b"\n")),
            (None, [b'/', b'*', tail @ ..]) => (&b" "[..], skip_to(tail, b"*/").map(|t| &t[2..])),
            (Some(_), [b'\\', _, tail @ ..]) => (&rest[..2], Some(tail)),
            (_, [byte, tail @ ..]) => {
                quote = match quote {
                    None if matches!(byte, b'"' | b'\'') => Some(*byte),
                    Some(open) if open == *byte || *byte == b'\n' => None,
                    unchanged => unchanged,
                };
                (&rest[..1], Some(tail))
            }
        };
        code.extend(kept);
        rest = tail.unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_and_clocks_are_found_however_they_are_spelt() {
        for (source, options) in [
            ("#include \"a.h\"", ""),
            ("# /* */ include <a.h>", ""),
            ("%:import \"a.h\"", ""),
            ("#inc\\\nlude \"a.h\"", ""),
            ("#inc\\ \t\nlude \"a.h\"", ""),
            ("#inc??/\nlude \"a.h\"", ""),
            ("#warning see kernels/*.cl\n#include \"a.h\"\n/* */", ""),
            ("#pragma mark /*\nconstant char s[] = __TIME__;", ""),
            ("#if __has_include(\"a.h\")\n#endif", ""),
            ("constant char s[] = \"/*\";\n#include \"a.h\"\n/* */", ""),
            ("char c = '\"'; constant char s[] = \"//\" __DATE__;", ""),
            ("constant char s[] = \"\\\"//\" __TIME__;", ""),
            ("#define CAT(a, b) a##b\nCAT(__TI, ME__)", ""),
            ("NOW", "-DNOW=__TIMESTAMP__"),
            ("", "-include a.h"),
            ("", "-imacros a.h"),
            ("", "-Wp,-imacros,a.h"),
            ("", "@options.txt"),
        ] {
            assert!(!is_pure(source.as_bytes(), options), "{source} {options}");
        }
    }

    #[test]
    fn ordinary_builds_are_pure() {
        for (source, options) in [
            ("", ""),
            (
                "// we include the edges\n/* at __TIME__ */ int included;",
                "",
            ),
            ("#define CAT(a, b) a##_##b\nCAT(x, time)", ""),
            ("int n = N;", "-D N=4 -DM=-1 -cl-std=CL2.0 -Werror -g"),
            ("", "-I /usr/include -I/opt/include"),
        ] {
            assert!(is_pure(source.as_bytes(), options), "{source} {options}");
        }
    }
}
