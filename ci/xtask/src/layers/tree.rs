//! A crate's modules, what each of them names, and where those names lead.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// The parts of a path, such as `["crate", "cl", "Event"]`. A glob's last part is `*`.
pub(super) type Segments = Vec<String>;

/// Something in a module's source, with its line.
pub(super) struct Located<T> {
    pub(super) value: T,
    pub(super) line: usize,
}

/// One module, without the modules inside it.
#[derive(Default)]
pub(super) struct Module {
    pub(super) file: PathBuf,
    /// Whether it, or a module around it, is compiled for tests only.
    pub(super) is_test: bool,
    /// Each import, and each other path of two parts or more, as it is written.
    pub(super) paths: Vec<Located<Segments>>,
    /// The names that imports and type aliases give to paths. All globs have the name `*`.
    pub(super) aliases: Vec<(String, Segments)>,
    /// The structs, enums, unions and traits that it defines.
    pub(super) types: BTreeSet<String>,
    /// The type of each `impl` block that implements no trait.
    pub(super) inherent_impls: Vec<Located<Segments>>,
    /// Its string literals, apart from documentation.
    pub(super) strings: Vec<Located<String>>,
}

/// Every module by its path from the crate's root, whose own path is empty.
#[derive(Default)]
pub(super) struct Tree {
    pub(super) modules: BTreeMap<Segments, Module>,
}

/// Ends the search in imports that lead to each other.
const MAX_IMPORT_DEPTH: usize = 8;

impl Tree {
    /// The last module that `path` spells out when it is written in `from`, and the parts after it.
    pub(super) fn split<'p>(
        &self,
        from: &[String],
        path: &'p [String],
    ) -> (Segments, &'p [String]) {
        let mut module = from.to_vec();
        for (index, part) in path.iter().enumerate() {
            match part.as_str() {
                "crate" => module.clear(),
                "super" => _ = module.pop(),
                "self" => {}
                _ => {
                    module.push(part.clone());
                    if !self.modules.contains_key(&module) {
                        module.pop();
                        return (module, &path[index..]);
                    }
                }
            }
        }
        (module, &[])
    }

    /// The module that defines the type `path`, through imports, globs and aliases. For a type that
    /// a macro defines, it is the last module that an import names, if there is one.
    pub(super) fn definer(&self, from: &[String], path: &[String]) -> Option<Segments> {
        self.search(from, path, MAX_IMPORT_DEPTH)
    }

    fn search(&self, from: &[String], path: &[String], depth: usize) -> Option<Segments> {
        let depth = depth.checked_sub(1)?;
        let (place, rest) = self.split(from, path);
        let (name, after_name) = rest.split_first()?;
        let module = &self.modules[&place];
        if module.types.contains(name) {
            return Some(place);
        }
        let targets_of = |wanted| {
            let aliases = module.aliases.iter();
            aliases.filter_map(move |(alias, target)| (alias == wanted).then_some(&target[..]))
        };
        if let Some(target) = targets_of(name.as_str()).next() {
            let target = [target, after_name].concat();
            let found = self.search(&place, &target, depth);
            return found.or_else(|| Some(self.split(&place, &target).0));
        }
        targets_of("*")
            .map(|glob| [&glob[..glob.len() - 1], rest].concat())
            .find_map(|target| self.search(&place, &target, depth))
    }
}
