//! The rule for a crate whose files may import each other in any order, but never in a cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::tree::Tree;

/// For each file, the other files that it names, each with the first line that does so.
type Imports<'a> = BTreeMap<&'a Path, BTreeMap<&'a Path, usize>>;

/// A line for each import that closes a cycle, with the imports that lead to it.
pub(super) fn problems(tree: &Tree) -> Vec<String> {
    let mut imports = Imports::new();
    for (from, module) in &tree.modules {
        let named = imports.entry(&module.file).or_default();
        for path in &module.paths {
            let file = &tree.modules[&tree.split(from, &path.value).0].file;
            if *file != module.file {
                named.entry(file).or_insert(path.line);
            }
        }
    }
    let mut search = Search {
        imports: &imports,
        visited: BTreeSet::new(),
        trail: Vec::new(),
        problems: Vec::new(),
    };
    imports.keys().for_each(|file| search.visit(file));
    search.problems
}

/// A depth-first search.
struct Search<'a> {
    imports: &'a Imports<'a>,
    visited: BTreeSet<&'a Path>,
    /// The imports that were followed to reach the current file, as a file and a line.
    trail: Vec<(&'a Path, usize)>,
    problems: Vec<String>,
}

impl<'a> Search<'a> {
    fn visit(&mut self, file: &'a Path) {
        if let Some(start) = self.trail.iter().position(|step| step.0 == file) {
            let steps: String = self.trail[start..]
                .iter()
                .map(|(file, line)| format!("{}:{line} -> ", file.display()))
                .collect();
            let cycle = format!("an import cycle: {steps}{}", file.display());
            self.problems.push(cycle);
        } else if self.visited.insert(file) {
            for (&next, &line) in &self.imports[file] {
                self.trail.push((file, line));
                self.visit(next);
                self.trail.pop();
            }
        }
    }
}
