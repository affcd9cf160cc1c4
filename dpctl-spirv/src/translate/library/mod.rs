//! The types and helper functions that translated code calls. Only those in use are written out.

use std::collections::HashSet;

use super::SubGroups;

/// A file of helpers.
#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    Doubles,
    LongAtomics,
    Halves,
    HalvesFromDoubles,
    Tags { is_ptx: bool },
    Fences { is_ptx: bool },
    WorkItems,
    SubGroups(&'a SubGroups),
}

/// Definitions, each after those that it uses.
#[derive(Default)]
pub(super) struct Library {
    names: HashSet<String>,
    text: String,
}

impl Library {
    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// Adds `text`, unless something called `name` has been added.
    pub(super) fn define(&mut self, name: &str, text: impl FnOnce() -> String) {
        if !self.names.contains(name) {
            self.names.insert(name.to_owned());
            self.text += &text();
        }
    }

    /// Adds `template` under `name`, with each of its `$WORDS` replaced.
    pub(super) fn instantiate(&mut self, name: &str, template: &str, words: &[(&str, &str)]) {
        self.define(name, || {
            let text = format!("\n{template}").replace("$NAME", name);
            (words.iter()).fold(text, |text, (word, value)| text.replace(word, value))
        });
    }

    pub(super) fn include(&mut self, part: Part<'_>) {
        match part {
            Part::Doubles => self.enable("cl_khr_fp64"),
            Part::LongAtomics => self.enable("cl_khr_int64_base_atomics"),
            Part::Halves => self.instantiate("halves", include_str!("halves.cl"), &[]),
            Part::HalvesFromDoubles => {
                self.include(Part::Halves);
                self.instantiate("doubles", include_str!("halves_from_doubles.cl"), &[]);
            }
            Part::Tags { is_ptx } => {
                // NVIDIA's local and private memory may start at address 0.
                let words = [("$ZERO_IS_NULL", if is_ptx { "0" } else { "1" })];
                self.instantiate("tags", include_str!("tags.cl"), &words);
            }
            Part::Fences { is_ptx: true } => {
                self.instantiate("fences", include_str!("fences_ptx.cl"), &[]);
            }
            Part::Fences { is_ptx: false } => {
                self.instantiate("fences", include_str!("fences.cl"), &[]);
            }
            Part::WorkItems => self.instantiate("items", include_str!("work_items.cl"), &[]),
            Part::SubGroups(kind) => {
                self.include(Part::WorkItems);
                let text = match kind {
                    SubGroups::Single => include_str!("sub_groups_single.cl"),
                    SubGroups::Warps => include_str!("sub_groups_warps.cl"),
                    SubGroups::Intel(_) => include_str!("sub_groups_intel.cl"),
                };
                self.instantiate("sub-groups", text, &[]);
            }
        }
    }

    fn enable(&mut self, extension: &str) {
        self.define(extension, || {
            format!("#pragma OPENCL EXTENSION {extension} : enable\n")
        });
    }
}
