//! A translation unit: a [`Source`] that has been checked and decoded.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use super::include::{self, Include};
use super::options;
use super::scratch::Scratch;
use super::source::{Source, identifier};
use super::text::normalize;
use crate::cache;
use crate::error::{Result, bail};

/// The folder of a [`Scratch`] that holds the headers given as text.
const HEADERS: &str = "headers";
const UNNAMED: &str = "<source>";

pub(crate) struct Unit<'a> {
    pub(super) source: &'a Source<'a>,
    /// The `#define` lines. As text they need no quoting, on which drivers disagree.
    defines: String,
    text: Vec<u8>,
    headers: BTreeMap<&'a str, Vec<u8>>,
    /// Whether every build of it gives the same program, which means that it reads no file.
    pub(super) is_pure: bool,
}

/// What a driver is given for a [`Unit`].
pub(super) struct Input {
    pub(super) text: Vec<u8>,
    pub(super) options: String,
    /// Holds the files that the other two name.
    scratch: Scratch,
    /// The name of the main text, and how many lines of ours come before it.
    main: (String, usize),
    /// The folder of the headers that were given as text, each of which has one such line.
    headers: Option<String>,
}

impl Input {
    /// `log`, with the user's names and line numbers in place of ours.
    pub(super) fn restore_log(&self, log: &str) -> String {
        let lines = log.split_inclusive('\n');
        let lines = lines.map(|line| self.renumber(line).map_or(line.into(), Cow::Owned));
        self.scratch.restore_names(lines.collect())
    }

    /// NVIDIA's compiler ignores `#line`, and calls the main text `<kernel>`.
    fn renumber(&self, line: &str) -> Option<String> {
        let (file, rest) = line.split_once(':')?;
        let (number, rest) = rest.split_once(':')?;
        let (file, added) = match &self.main {
            (name, added @ 1..) if file == "<kernel>" => (name.as_str(), *added),
            _ => (file.strip_prefix(self.headers.as_deref()?)?, 1),
        };
        let number = number.parse::<usize>().ok()?.checked_sub(added);
        number
            .filter(|&n| n > 0)
            .map(|n| format!("{file}:{n}:{rest}"))
    }
}

impl<'a> Unit<'a> {
    pub(super) fn new(source: &'a Source<'_>) -> Result<Self> {
        let defines = source.defines.iter();
        let headers = source.headers.iter();
        let headers = headers.map(|(name, text)| Ok((name.as_str(), decode_header(name, text)?)));
        let mut unit = Self {
            source,
            defines: (defines.map(|(name, value)| define(name, value))).collect::<Result<_>>()?,
            text: normalize(&source.text)?.into_bytes(),
            headers: headers.collect::<Result<_>>()?,
            is_pure: false,
        };
        unit.is_pure = unit.reads_only_itself();
        Ok(unit)
    }

    fn reads_only_itself(&self) -> bool {
        let without_own_headers = |from: &str, text: &[u8]| {
            include::rewrite(text, |include| {
                self.header(from, &include).map(|_| " ".into())
            })
        };
        let mut parts = vec![without_own_headers("", &self.text)];
        parts.extend((self.headers.iter()).map(|(name, text)| without_own_headers(name, text)));
        parts.extend((!self.defines.is_empty()).then(|| self.defines.clone().into_bytes()));
        if parts.len() > 1 {
            // A macro of one part can paste together the words of another.
            parts.push(parts.concat());
        }
        parts
            .iter()
            .all(|part| cache::is_pure(part, self.source.options()))
    }

    /// The header given as text that `include` means in the header `from`, or in the main text if
    /// that is empty.
    fn header(&self, from: &str, include: &Include<'_>) -> Option<String> {
        let starts = include.is_quoted.then_some(from).into_iter().chain([""]);
        let mut candidates = starts.filter_map(|start| include::resolve(start, include.name));
        candidates.find(|name| self.headers.contains_key(name.as_str()))
    }

    /// Writes out whatever the driver has to find on disk. The text starts with the lines of `prelude`.
    pub(super) fn prepare(&self, prelude: &str) -> Result<Input> {
        let mut scratch = Scratch::default();
        let own_folder = if self.headers.is_empty() {
            None
        } else {
            Some(scratch.folder(HEADERS)?)
        };
        let include_dirs = self.source.include_dirs.iter().filter(|_| !self.is_pure);
        let folders = include_dirs.map(|folder| scratch.reach(folder));
        let folders = folders.collect::<Result<Vec<_>>>()?;

        // Drivers search the current folder first, so the files that we can find get full paths.
        let with_full_paths = |from: &str, text: &[u8]| {
            include::rewrite(text, |include| {
                let path = match own_folder.as_ref().zip(self.header(from, &include)) {
                    Some((folder, header)) => format!("{folder}{header}"),
                    None => (folders.iter())
                        .map(|folder| format!("{folder}{}", include.name))
                        .find(|path| !include.name.starts_with('/') && Path::new(path).is_file())?,
                };
                Some(format!("#include \"{path}\""))
            })
        };
        for (name, text) in &self.headers {
            let text = [first_line(name).into_bytes(), with_full_paths(name, text)].concat();
            scratch.write(&format!("{HEADERS}/{name}"), &text)?;
        }
        let preamble = self.preamble(prelude);
        let text = [preamble.as_bytes(), &with_full_paths("", &self.text)].concat();

        let mut options: String = (own_folder.iter().chain(&folders))
            .map(|folder| format!("-I {folder} "))
            .collect();
        options += &options::replace_quoted_folders(self.source.options(), |folder| {
            Ok(format!("-I {}", scratch.reach(Path::new(folder))?))
        })?;
        Ok(Input {
            text,
            options,
            scratch,
            main: (
                as_shown(self.source.name.as_deref().unwrap_or(UNNAMED)),
                preamble.lines().count(),
            ),
            headers: own_folder,
        })
    }

    /// What comes before the user's first line.
    fn preamble(&self, prelude: &str) -> String {
        if prelude.is_empty() && self.defines.is_empty() {
            return self
                .source
                .name
                .as_deref()
                .map(first_line)
                .unwrap_or_default();
        }
        let name = self.source.name.as_deref().unwrap_or(UNNAMED);
        first_line("<defines>") + prelude + &self.defines + &first_line(name)
    }
}

/// The directive that makes the next line the first of the file `name`.
pub(super) fn first_line(name: &str) -> String {
    format!("#line 1 \"{}\"\n", as_shown(name))
}

/// Not every compiler reads escapes in `#line`, so the characters that would need one are replaced.
fn as_shown(name: &str) -> String {
    (name.replace('"', "'").replace('\\', "/"))
        .replace(char::is_control, " ")
        .replace("??", "?_")
}

fn define(name: &str, value: &str) -> Result<String> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let identifier = identifier(name);
    let parameters = &name[identifier.len()..];
    let is_valid = identifier.starts_with(|c: char| !c.is_numeric())
        && identifier.chars().all(is_word)
        && (parameters.is_empty() || parameters.find(')') == Some(parameters.len() - 1))
        && parameters
            .chars()
            .all(|c| is_word(c) || "(, .)".contains(c));
    if !is_valid {
        bail!(
            InvalidArgument,
            "`{}` is not a macro's name, such as `SIZE` or `SQUARE(x)`",
            name.escape_debug()
        );
    }
    if value.contains('\0') {
        bail!(InvalidArgument, "the value of macro `{name}` holds a NUL");
    }
    let value = value.replace("\\\n", " ").replace(['\r', '\n'], " ");
    // The last line stops a final backslash or an open comment from reaching the lines that follow.
    Ok(format!(
        "#undef {identifier}\n#define {name} {value}\n// */\n"
    ))
}

/// The text of a header that was given as text, if its name is fit for a file.
pub(super) fn decode_header(name: &str, text: &[u8]) -> Result<Vec<u8>> {
    check_header_name(name)?;
    let text = normalize(text).map_err(|error| {
        error
            .clone()
            .during(error.kind(), format!("header `{name}`"))
    })?;
    Ok(text.into_bytes())
}

fn check_header_name(name: &str) -> Result<()> {
    let is_odd = |c: char| c.is_control() || "\"<>\\*?".contains(c);
    if name.contains(is_odd) || name.split('/').any(|part| matches!(part, "" | "." | "..")) {
        bail!(
            InvalidArgument,
            "`{}` cannot name a header: use a relative path such as `lib/math.h`, without `.` or \
             `..` as a part, and without any of \" < > \\ * ?",
            name.escape_debug()
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_that_ignores_line_directives_gets_the_users_lines() {
        let input = Input {
            text: Vec::new(),
            options: String::new(),
            scratch: Scratch::default(),
            main: ("mine.cl".to_owned(), 5),
            headers: Some("/tmp/headers/".to_owned()),
        };
        let log = "<kernel>:7:2: a\n<kernel>:3:1: b\n/tmp/headers/x.h:2:9: c\nmine.cl:7:2: d";
        let restored = "mine.cl:2:2: a\n<kernel>:3:1: b\nx.h:1:9: c\nmine.cl:7:2: d";
        assert_eq!(input.restore_log(log), restored);
    }
}
