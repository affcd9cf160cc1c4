//! The rules for a crate whose top-level modules have a stated order.

use super::tree::{Located, Module, Tree};
use crate::regex;

/// The one top-level module that may use the operating system directly.
const OS_MODULE: &str = "os";
const OS_PREFIXES: [&[&str]; 5] = [
    &["libc"],
    &["rustix"],
    &["std", "os"],
    &["windows_registry"],
    &["windows_sys"],
];

/// A line for each place where `tree` breaks a rule. `order` is bottom first.
pub(super) fn problems(tree: &Tree, order: &[&str]) -> Vec<String> {
    let mut problems = list_mismatches(tree, order);
    for (path, module) in &tree.modules {
        let rules = Rules {
            tree,
            order,
            path,
            module,
        };
        let mut found = rules.bad_paths();
        found.extend(rules.foreign_impls());
        found.extend(rules.uses_of_the_os());
        found.sort_by_key(|problem| problem.line);
        let file = module.file.display();
        let lines = found.iter();
        problems.extend(lines.map(|Located { value, line }| format!("{file}:{line}: {value}")));
    }
    problems
}

fn list_mismatches(tree: &Tree, order: &[&str]) -> Vec<String> {
    let unlisted = tree.modules.iter().filter_map(|(path, module)| {
        let [name] = &path[..] else { return None };
        let file = module.file.display();
        (!module.is_test && !order.contains(&name.as_str()))
            .then(|| format!("{file}: the module `{name}` is missing from the order"))
    });
    let absent = order
        .iter()
        .filter(|&&name| !tree.modules.contains_key(&vec![name.to_owned()]))
        .map(|name| format!("the order lists `{name}`, and there is no such module"));
    unlisted.chain(absent).collect()
}

/// The rules, as they apply to one module.
struct Rules<'a> {
    tree: &'a Tree,
    order: &'a [&'a str],
    path: &'a [String],
    module: &'a Module,
}

type Problems = Vec<Located<String>>;

/// The complaint that `judge` has about each of `items`, on that item's line.
fn judge_each<T>(items: &[Located<T>], judge: impl Fn(&T) -> Option<String>) -> Problems {
    let judged = items.iter().filter_map(|item| {
        let line = item.line;
        judge(&item.value).map(|value| Located { value, line })
    });
    judged.collect()
}

impl Rules<'_> {
    /// Paths that lead up the order, or through the re-exports of the crate's root.
    fn bad_paths(&self) -> Problems {
        let rank = |name: &str| self.order.iter().position(|&listed| listed == name);
        judge_each(&self.module.paths, |path| {
            // The root is above every module, so it may name them all.
            let own = self.path.first()?;
            let written = path.join("::");
            match self.tree.split(self.path, path).0.first() {
                None => Some(format!(
                    "`{written}` goes through the crate's root; name the module that defines it"
                )),
                Some(used) => (!self.module.is_test && rank(used)? > rank(own)?).then(|| {
                    format!("`{own}` must not use `{used}`, which is above it: `{written}`")
                }),
            }
        })
    }

    /// Methods that are added to a type from outside its top-level module. Callers import nothing
    /// to use such a method, so it would hide their use of this module.
    fn foreign_impls(&self) -> Problems {
        judge_each(&self.module.inherent_impls, |path| {
            let definer = self.tree.definer(self.path, path);
            let definer = definer.unwrap_or_else(|| self.tree.split(self.path, path).0);
            let owner = definer.first().map_or("crate", String::as_str);
            (definer.first() != self.path.first()).then(|| {
                format!(
                    "`impl {}` belongs in `{owner}`, with its type",
                    path.join("::")
                )
            })
        })
    }

    fn uses_of_the_os(&self) -> Problems {
        if self.path.first().is_some_and(|own| own == OS_MODULE) {
            return Vec::new();
        }
        let complaint = |what: String| format!("{what} may be used only in `{OS_MODULE}`");
        let mut problems = judge_each(&self.module.paths, |path| {
            let has = |prefix: &&[&str]| path.iter().take(prefix.len()).eq(prefix.iter());
            let is_os = OS_PREFIXES.iter().any(has);
            is_os.then(|| complaint(format!("`{}`", path.join("::"))))
        });
        let special_file = regex(r"\B/(proc|dev)\b");
        problems.extend(judge_each(&self.module.strings, |text| {
            let found = special_file.find(text)?;
            Some(complaint(format!("\"{}\"", found.as_str())))
        }));
        problems
    }
}
