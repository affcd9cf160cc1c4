//! Each rule, on small crates in memory.

use std::path::Path;

use super::tree::Tree;
use super::{cycles, order, source};

/// A crate with the modules `os`, `low` and `high`. `files` adds files or replaces them.
fn tree(files: &[(&str, &str)]) -> Tree {
    let usual = [
        ("lib.rs", "mod os; mod low; mod high; pub use low::Low;"),
        ("os.rs", ""),
        ("low.rs", "pub struct Low;"),
        ("high.rs", "pub struct High;"),
    ];
    let text_of = |wanted: &Path| {
        let mut all = files.iter().chain(&usual);
        all.find(|file| wanted == file.0).map(|file| file.1.into())
    };
    source::read("lib.rs", &text_of).unwrap()
}

fn problems(files: &[(&str, &str)]) -> Vec<String> {
    order::problems(&tree(files), &["os", "low", "high"])
}

#[track_caller]
fn assert_refused(files: &[(&str, &str)], reason: &str) {
    let found = problems(files);
    assert!(
        matches!(&found[..], [only] if only.contains(reason)),
        "{files:?} gave {found:?}"
    );
}

#[track_caller]
fn assert_allowed(files: &[(&str, &str)]) {
    assert_eq!(problems(files), [""; 0], "{files:?}");
}

#[test]
fn a_module_may_use_itself_and_those_below() {
    let high = "mod inner { use super::*; use super::super::low::Low; pub(super) fn f() {} }
        use crate::{high::inner, low::{self, Low}, os};
        pub(super) struct High(self::inner::T, std::vec::Vec<low::Low>);
        wrap! { pub(super) struct A; pub(crate) struct B; }";
    assert_allowed(&[("high.rs", high)]);
}

#[test]
fn an_upward_import_is_refused_with_its_place() {
    assert_eq!(
        problems(&[("low.rs", "\nuse crate::{\n    os,\n    high::High,\n};")]),
        ["low.rs:4: `low` must not use `high`, which is above it: `crate::high::High`"]
    );
}

#[test]
fn an_upward_path_is_found_however_it_is_written() {
    for low in [
        "use crate::high;",
        "use crate::high::*;",
        "use {std::fmt, crate::{os, high::{self as other}}};",
        "use super::high::High;",
        "mod inner { use super::super::high::High; }",
        "fn f() { use crate::high::High; }",
        "fn f() { mod inner { use super::super::high::High; } }",
        "fn f() { crate::high::g(); }",
        "fn f(_: Vec<crate::high::High>) {}",
        "impl crate::high::Trait for Low {}",
        "fn f() { crate::high::a_macro!(); }",
        "fn f() { assert!(matches!(x, Some(crate::high::High))); }",
        "fields! { name: super::high::High }",
        "macro_rules! m { () => { $crate::high::g() }; }",
        "macro_rules! m { () => { use $crate::{os, high::High}; }; }",
        "#[error(\"{}\", crate::high::NAME)] struct E;",
        "#[cfg(not(test))] mod inner { use crate::high; }",
        "#[cfg(any(test, unix))] mod inner { use crate::high; }",
    ] {
        assert_refused(&[("low.rs", low)], "`low` must not use `high`");
    }
}

#[test]
fn modules_are_followed_into_their_files() {
    let upward = "use super::super::high::High;";
    for (low, file) in [
        ("mod inner;", "low/inner.rs"),
        ("mod inner;", "low/inner/mod.rs"),
        ("#[path = \"other.rs\"] mod inner;", "other.rs"),
    ] {
        assert_refused(&[("low.rs", low), (file, upward)], &format!("{file}:1:"));
    }
}

#[test]
fn a_file_that_is_absent_or_not_rust_is_an_error() {
    for (root, reason) in [("mod absent;", "absent.rs"), ("\nfn", "lib.rs:")] {
        let read = source::read("lib.rs", &|file| (file == "lib.rs").then(|| root.into()));
        let message = read.err().unwrap().to_string();
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn test_modules_are_exempt_from_the_order() {
    assert_allowed(&[
        (
            "lib.rs",
            "mod os; mod low; mod high; #[cfg(test)] mod rig {}",
        ),
        (
            "os.rs",
            "#[cfg(all(test, unix))] mod tests { use crate::high; }",
        ),
        ("low.rs", "#[cfg(test)] mod tests;"),
        ("low/tests.rs", "mod inner { use crate::high; }"),
    ]);
}

#[test]
fn the_order_lists_exactly_the_modules() {
    assert_refused(
        &[("lib.rs", "mod os; mod low; mod high; mod new {}")],
        "`new` is missing from the order",
    );
    assert_refused(&[("lib.rs", "mod os; mod low;")], "the order lists `high`");
}

#[test]
fn a_path_through_the_roots_re_exports_is_refused() {
    for high in [
        "use crate::Low;",
        "use crate::{os, Low};",
        "use crate::*;",
        "use crate as root;",
        "use super::Low;",
        "fn f() { crate::Low::new(); }",
        "macro_rules! m { () => { $crate::Low }; }",
    ] {
        assert_refused(&[("high.rs", high)], "goes through the crate's root");
    }
}

#[test]
fn an_inherent_impl_outside_its_types_module_is_refused() {
    for high in [
        "impl crate::low::Low {}",
        "use crate::low::Low; impl<T> Low<T> {}",
        "use crate::low::Low as Renamed; impl Renamed {}",
        "use crate::low::{self}; struct Low; impl low::Low {}",
        "use crate::low::*; impl Low {}",
        "use crate::low::Low; mod inner { use super::*; impl Low {} }",
        "use crate::low::Low; mod inner { impl super::Low {} }",
        "type Alias = crate::low::Low; impl Alias {}",
        "use crate::low::MadeByMacro; impl MadeByMacro {}",
        "impl dyn crate::low::Trait {}",
    ] {
        assert_refused(&[("high.rs", high)], "belongs in `low`");
    }
}

#[test]
fn an_impl_of_a_trait_or_within_one_top_level_module_is_allowed() {
    for high in [
        "impl From<High> for crate::low::Low {}",
        "struct High; mod inner { use super::High; impl High {} }",
        "use crate::low::*; struct Low; impl Low {}",
        "make!(Low); impl Low {}",
    ] {
        assert_allowed(&[("high.rs", high)]);
    }
}

#[test]
fn only_os_uses_the_operating_system() {
    for text in [
        "use libc;",
        "fn f() { ::libc::getpid(); }",
        "use rustix::fs;",
        "use std::{fmt, os::unix::ffi::OsStrExt};",
        "fn f() { dbg!(std::os::unix::process::parent_id()); }",
        "const P: &str = \"/proc/self/maps\";",
        "const P: &CStr = c\"/dev\";",
        "fn f() { format!(\"{root}/dev/dri\"); }",
    ] {
        assert_refused(&[("low.rs", text)], "may be used only in `os`");
        assert_allowed(&[("os.rs", &format!("mod inner {{ {text} }}"))]);
    }
}

#[test]
fn comments_and_similar_words_are_not_the_operating_system() {
    let low = "/// Reads /proc, with `libc::read`.
        const WORDS: [&str; 3] = [\"/devices\", \"a/dev\", \"libc::read\"];
        wrap! {
            /// Reads /dev/null.
            fn f(libc: u8) { crate::os::read(libc) }
        }";
    assert_allowed(&[("low.rs", low)]);
}

#[test]
fn a_cycle_among_files_is_refused_with_its_steps() {
    let mut files = vec![
        ("high.rs", "use crate::{low, os};"),
        ("low.rs", "\nfn f() { log!(super::os::NAME); }"),
    ];
    assert_eq!(cycles::problems(&tree(&files)), [""; 0]);
    files.push(("os.rs", "mod inner { use crate::high::*; }"));
    assert_eq!(
        cycles::problems(&tree(&files)),
        ["an import cycle: high.rs:1 -> low.rs:2 -> os.rs:1 -> high.rs"]
    );
}

#[test]
fn a_cycle_through_a_parent_or_the_root_is_refused() {
    let parent = [
        ("high.rs", "mod inner; use inner::Inner;"),
        ("high/inner.rs", "use super::High;"),
    ];
    let root = [("low.rs", "use crate::Low;")];
    for files in [&parent[..], &root] {
        assert_eq!(cycles::problems(&tree(files)).len(), 1, "{files:?}");
    }
}
