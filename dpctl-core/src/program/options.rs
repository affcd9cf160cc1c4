//! Reads the few things that we need from a string of compiler options.

use std::ops::Range;

use crate::error::Result;

/// The macros that `options` define or undefine.
pub(super) fn macros(options: &str) -> impl Iterator<Item = &str> {
    let values = values(options, "-D").chain(values(options, "-U"));
    values.filter_map(|(_, value)| value.trim_start_matches('"').split(['=', '(']).next())
}

/// `options`, with each `-I` whose folder is in quotes replaced by what `replace` gives for that
/// folder. Drivers disagree on what quotes mean, so none may see them.
pub(super) fn replace_quoted_folders(
    options: &str,
    mut replace: impl FnMut(&str) -> Result<String>,
) -> Result<String> {
    let (mut replaced, mut copied) = (String::new(), 0);
    for (place, value) in values(options, "-I") {
        let unquoted = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
        if let Some(folder) = unquoted('"').or_else(|| unquoted('\'')) {
            replaced += &options[copied..place.start];
            replaced += &replace(folder)?;
            copied = place.end;
        }
    }
    Ok(replaced + &options[copied..])
}

/// `options`, less those that only say how to read source text.
pub(super) fn without_those_for_source(options: &str) -> String {
    const FOR_SOURCE: [&str; 6] = [
        "-D",
        "-U",
        "-I",
        "-W",
        "-cl-std=",
        "-cl-single-precision-constant",
    ];

    let (mut kept, mut words) = (Vec::new(), words(options).map(|word| &options[word]));
    while let Some(word) = words.next() {
        if matches!(word, "-D" | "-U" | "-I") {
            words.next();
        } else if !FOR_SOURCE.iter().any(|start| word.starts_with(start)) {
            kept.push(word);
        }
    }
    kept.join(" ")
}

/// Where each use of `flag` lies, with its value, which may be joined to it or be the next word.
fn values<'a>(options: &'a str, flag: &'a str) -> impl Iterator<Item = (Range<usize>, &'a str)> {
    let mut words = words(options);
    std::iter::from_fn(move || {
        let word = words.find(|word| options[word.clone()].starts_with(flag))?;
        let value = match word.start + flag.len()..word.end {
            joined if joined.is_empty() => words.next()?,
            joined => joined,
        };
        Some((word.start..value.end, &options[value]))
    })
}

/// Splits at the white space that is not between a pair of quotes.
fn words(options: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + options[end..].find(|c: char| !c.is_ascii_whitespace())?;
        end = start;
        while let Some(next) = options[end..].chars().next() {
            if next.is_ascii_whitespace() {
                break;
            }
            // An apostrophe within a word is part of a name.
            let starts_value = end == start || &options[start..end] == "-I";
            end += next.len_utf8();
            if next == '"' || (next == '\'' && starts_value) {
                end += options[end..].find(next).map_or(0, |closing| closing + 1);
            }
        }
        Some(start..end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_quoted_folders_are_replaced() {
        for (options, expected) in [
            (r#"-w -I "a b" -I'c "d"' -I e"#, r#"-w <a b> <c "d"> -I e"#),
            (r#"-I bob's -I "é é" -I ann's"#, "-I bob's <é é> -I ann's"),
            (r#"-DA="1 -I'x' 2""#, r#"-DA="1 -I'x' 2""#),
            (r#"-I "open -I"#, r#"-I "open -I"#),
        ] {
            let replaced = replace_quoted_folders(options, |folder| Ok(format!("<{folder}>")));
            assert_eq!(replaced.unwrap(), expected);
        }
    }

    #[test]
    fn options_for_source_text_can_be_dropped() {
        let options = "-Duint=char -I \"a b\"\t-cl-mad-enable -D x -Werror -cl-std=CL3.0 -g";
        assert_eq!(without_those_for_source(options), "-cl-mad-enable -g");
    }

    #[test]
    fn macros_are_found_in_every_spelling() {
        let found: Vec<_> = macros(r#"-DA -D B=1 -DC(x)="x -DZ" -w -UD -D"#).collect();
        assert_eq!(found, ["A", "B", "C", "D"]);
    }
}
