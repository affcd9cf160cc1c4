//! SYCL C++, with everything else that its build reads.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::cache::KeyBuilder;
use crate::error::{Result, bail};
use crate::program::text::normalize;
use crate::program::unit::first_line;

/// The starts of options that name no file to read.
const PURE_OPTIONS: [&str; 11] = [
    "-D",
    "-U",
    "-W",
    "-w",
    "-O",
    "-std=",
    "-ffp-",
    "-fp-model",
    "-ffast-math",
    "-fno-",
    "-pedantic",
];
/// The starts of words whose meaning changes with the time, or with which files there are.
const IMPURE_WORDS: [&str; 3] = ["__DATE__", "__TIME", "__has_"];

/// SYCL C++ with its headers, options and the kernels to instantiate. The build checks them all.
#[derive(Clone, Debug)]
pub struct SyclSource<'a> {
    text: &'a [u8],
    pub(super) headers: BTreeMap<String, Vec<u8>>,
    pub(super) names: BTreeSet<String>,
    pub(super) options: Vec<String>,
}

impl<'a> SyclSource<'a> {
    /// `text` is UTF-8 or UTF-16, with any line ends.
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            headers: BTreeMap::new(),
            names: BTreeSet::new(),
            options: Vec::new(),
        }
    }

    /// Supplies the text for `#include "name"`, in preference to any file.
    pub fn add_header(&mut self, name: &str, text: impl Into<Vec<u8>>) {
        self.headers.insert(name.to_owned(), text.into());
    }

    /// Instantiates the kernel that `name` spells in C++, and lets the bundle find it by that name.
    pub fn register(&mut self, name: &str) {
        self.names.insert(name.to_owned());
    }

    /// Adds one argument for the compiler, which is never split.
    pub fn add_option(&mut self, option: &str) {
        self.options.push(option.to_owned());
    }

    /// The bytes of all its parts together.
    pub(crate) fn size(&self) -> usize {
        self.parts().map(<[u8]>::len).sum()
    }

    fn parts(&self) -> impl Iterator<Item = &[u8]> {
        let headers = self.headers.iter();
        let headers = headers.flat_map(|(name, text)| [name.as_bytes(), text]);
        let words = self.names.iter().chain(&self.options).map(String::as_bytes);
        headers.chain(words).chain([self.text])
    }

    pub(super) fn add_to(&self, key: &mut KeyBuilder) {
        key.field(self.headers.len().to_le_bytes());
        key.field(self.names.len().to_le_bytes());
        self.parts().for_each(|part| _ = key.field(part));
    }

    /// Whether every build gives the same, provided that it reads none of the user's files.
    pub(super) fn is_pure(&self) -> bool {
        let is_pure_option = |option: &String| {
            PURE_OPTIONS.iter().any(|start| option.starts_with(start))
                && !option.starts_with("-Wp,")
        };
        let is_pure_text = |text: &[u8]| {
            normalize(text).is_ok_and(|text| {
                let text = text.to_string_lossy();
                !IMPURE_WORDS.iter().any(|word| text.contains(word))
            })
        };
        self.options.iter().all(is_pure_option) && self.parts().all(is_pure_text)
    }

    /// The text to compile, with an attribute at its end that registers the names.
    pub(super) fn main_file(&self) -> Result<Vec<u8>> {
        let mut text = normalize(self.text)?.into_bytes();
        let mut pairs = String::new();
        for (index, name) in self.names.iter().enumerate() {
            check_name(name)?;
            let comma = if index == 0 { "" } else { "," };
            _ = writeln!(pairs, "{comma}{{\"{name}\", {name}}}");
        }
        if !pairs.is_empty() {
            let place = first_line("<registered names>");
            text.extend(
                format!("\n[[__sycl_detail__::__registered_kernels__(\n{place}{pairs})]];\n")
                    .bytes(),
            );
        }
        Ok(text)
    }
}

/// A name is C++, but must not be able to end the string or the list that it stands in.
fn check_name(name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_alphanumeric() || "_:<>,()[]*&+-.' ".contains(c);
    if name.trim().is_empty() || !name.chars().all(is_allowed) || name.contains("]]") {
        bail!(
            InvalidArgument,
            "`{}` is not the name of a kernel, such as `fill` or `math::fill<int, 4>`",
            name.escape_debug()
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(text: &str, change: impl FnOnce(&mut SyclSource<'_>)) -> SyclSource<'_> {
        let mut source = SyclSource::new(text.as_bytes());
        change(&mut source);
        source
    }

    #[test]
    fn a_name_cannot_leave_its_place() {
        let is_accepted = |name| with("", |source| source.register(name)).main_file().is_ok();
        for name in ["f", "a::f<int *, -4, 'x'>", "(void (*)(int (&)[2]))f"] {
            assert!(is_accepted(name), "{name}");
        }
        for name in [
            "",
            "f}",
            "f)]]",
            "f;",
            "f\n#include <x>",
            "f/*",
            "\"",
            "f\\",
            "f%>",
        ] {
            assert!(!is_accepted(name), "{name}");
        }
    }

    #[test]
    fn what_may_read_a_file_or_the_clock_is_not_pure() {
        assert!(with("int a;", |source| source.add_option("-DN=1")).is_pure());
        for option in ["-I.", "-isystem", "@file", "-Wp,-I.", "-DT=__TIME__"] {
            assert!(
                !with("", |source| source.add_option(option)).is_pure(),
                "{option}"
            );
        }
        assert!(!with("", |source| source.add_header("a.h", "__DATE__")).is_pure());
    }
}
