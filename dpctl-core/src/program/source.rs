//! OpenCL C, with everything else that its build reads.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;

use super::options;
use super::text::normalize;
use crate::cache::{Key, KeyBuilder};
use crate::error::Result;

/// OpenCL C with its name, macros, headers and options. The build checks them all.
#[derive(Clone, Debug, Default)]
pub struct Source<'a> {
    pub(super) text: Cow<'a, [u8]>,
    pub(super) name: Option<String>,
    /// Each macro's name, with its parameters if it has any, and its value.
    pub(super) defines: Vec<(String, String)>,
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) headers: BTreeMap<String, Vec<u8>>,
    options: String,
}

impl<'a> Source<'a> {
    /// `text` is UTF-8 or UTF-16, with any line ends.
    pub fn new(text: impl Into<Cow<'a, [u8]>>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// Sets the file name that the compiler's messages and `__FILE__` give.
    pub fn set_name(&mut self, name: &str) {
        self.name = Some(name.to_owned());
    }

    /// Defines a macro. `name` may have parameters, as in `SQUARE(x)`. Of two definitions, here
    /// or in the options, the later counts.
    pub fn define(&mut self, name: &str, value: &str) {
        self.defines.push((name.to_owned(), value.to_owned()));
    }

    /// Adds a folder for `#include` to search, after the earlier ones.
    pub fn add_include_dir(&mut self, folder: impl Into<PathBuf>) {
        self.include_dirs.push(folder.into());
    }

    /// Supplies the text for `#include "name"`, in preference to any file.
    pub fn add_header(&mut self, name: &str, text: impl Into<Vec<u8>>) {
        self.headers.insert(name.to_owned(), text.into());
    }

    /// Adds options for the driver's compiler.
    pub fn add_options(&mut self, more: &str) {
        let is_replaced = |name: &str| options::macros(more).any(|new| new == identifier(name));
        self.defines.retain(|(name, _)| !is_replaced(name));
        if !self.options.is_empty() {
            self.options.push(' ');
        }
        self.options.push_str(more);
    }

    pub(super) fn into_owned(self) -> Source<'static> {
        Source {
            text: self.text.into_owned().into(),
            name: self.name,
            defines: self.defines,
            include_dirs: self.include_dirs,
            headers: self.headers,
            options: self.options,
        }
    }

    /// The same source, with `text` after its last line.
    pub(super) fn with_appendix(&self, text: &str) -> Result<Source<'static>> {
        Ok(Source {
            text: [normalize(&self.text)?.as_bytes(), text.as_bytes()]
                .concat()
                .into(),
            ..self.clone().into_owned()
        })
    }

    pub(crate) fn options(&self) -> &str {
        &self.options
    }

    /// The bytes of the text, the macros and the headers together.
    pub(crate) fn size(&self) -> usize {
        let defines = (self.defines.iter()).map(|(name, value)| name.len() + value.len());
        self.text.len()
            + defines
                .chain(self.headers.values().map(Vec::len))
                .sum::<usize>()
    }

    /// Include folders are left out, since a build that reads a file is never cached.
    pub(crate) fn key(&self) -> Key {
        let mut key = KeyBuilder::default();
        key.field("OpenCL C").field(&self.text).field(&self.options);
        if let Some(name) = &self.name {
            key.field("name").field(name);
        }
        for (name, value) in &self.defines {
            key.field("define").field(name).field(value);
        }
        for (name, text) in &self.headers {
            key.field("header").field(name).field(text);
        }
        key.finish()
    }
}

/// A macro's name without its parameters.
pub(super) fn identifier(name: &str) -> &str {
    name.split_once('(').map_or(name, |(start, _)| start)
}
