//! Sources with names, macros, include folders and headers.

use std::fs;
use std::path::Path;

use dpctl_core::ErrorKind::{Build, InvalidArgument};
use dpctl_core::{Arg, Context, KernelBundle, Result, Source, UsmKind};
#[cfg(unix)]
use dpctl_test_utils::{Setup, isolated};
use dpctl_test_utils::{skip, test_driver};

use crate::bundle::new_context;
use crate::cache::with_empty_cache;
use crate::rig::{Rig, assert_refused, is_rusticl, launch};

/// A kernel that stores `ANSWER`, after the lines in `start`.
fn source(start: &str) -> Source<'static> {
    Source::new(
        format!("{start}\nkernel void k(global uint *out) {{ *out = ANSWER; }}").into_bytes(),
    )
}

fn compile(context: &Context, source: &Source<'_>) -> Result<KernelBundle> {
    KernelBundle::compile(context, &context.devices()[0], source)
}

fn answer(rig: &Rig, source: &Source<'_>) -> u32 {
    let kernel = compile(&rig.context, source).unwrap().kernel("k").unwrap();
    let out = rig.words(UsmKind::Device, 1, 0);
    let event = launch(&rig.queue, &kernel, 1, &[Arg::Pointer(out.as_ptr())], &[]);
    event.unwrap().wait().unwrap();
    rig.download(&out)[0]
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[test]
fn messages_carry_the_name_and_the_users_line() {
    let context = new_context();
    for (name, shown) in [
        ("src/two words é.cl", "src/two words é.cl"),
        ("a\"b\\??/\n#error", "a'b/?_/ #error"),
    ] {
        let mut source = source("\n");
        source.set_name(name);
        source.define("UNUSED", "1");
        let place = format!("{shown}:3:");
        assert_refused(compile(&context, &source), Build, &[&place, "ANSWER"]);
    }
}

#[test]
fn a_macros_value_is_only_text() {
    let rig = Rig::new();
    let mut source = source("#define ANSWER (sizeof(TEXT) + SUM(1, 2) + LINES + NEXT + LAST)");
    source.define("TEXT", "\"it's -Dé\"");
    source.define("SUM(a, b)", "(a + b) // a comment");
    source.define("LINES", "10 + \\\n 20\r\n+ 30");
    source.define("OPEN", "1 /* ");
    source.define("NEXT", "100");
    source.define("SLASH", "\\");
    source.define("LAST", "1000");
    assert_eq!(answer(&rig, &source), 10 + 3 + 60 + 100 + 1000);
}

#[test]
fn the_later_definition_counts() {
    let (rig, mut source) = (Rig::new(), source(""));
    source.add_options("-Werror -DANSWER=1");
    source.define("ANSWER", "2");
    assert_eq!(answer(&rig, &source), 2);
    let mut source = self::source("");
    source.define("ANSWER", "2");
    source.add_options("-D ANSWER=3");
    assert_eq!(answer(&rig, &source), 3);
}

#[test]
fn bad_names_and_values_are_refused() {
    let context = new_context();
    let refused = |change: &dyn Fn(&mut Source<'_>), kind, words: &[&str]| {
        let mut source = source("");
        change(&mut source);
        assert_refused(compile(&context, &source), kind, words);
    };
    for name in [
        "",
        "1A",
        "A B",
        "A=1",
        "A\n#error",
        "F(x",
        "F(x) y",
        "F(/*)",
    ] {
        refused(
            &|s| s.define(name, ""),
            InvalidArgument,
            &["not a macro's name"],
        );
    }
    for name in ["", "/a.h", "../a.h", "a//b.h", "a\".h", "a\0"] {
        refused(
            &|s| s.add_header(name, ""),
            InvalidArgument,
            &["cannot name a header"],
        );
    }
    refused(&|s| s.define("A", "\0"), InvalidArgument, &["`A`", "NUL"]);
    refused(
        &|s| s.add_header("a.h", "\nint\0a;"),
        Build,
        &["header `a.h`", "line 2"],
    );
}

#[test]
fn headers_given_as_text_work_as_files_do() {
    let rig = Rig::new();
    let mut source = source(
        "#include <lib/a.h> // again below\n # include \"lib/a.h\"\n#define NAME \"top.h\"\n\
         #include NAME\n/*\n#include \"top.h\"\n*/\n#define ANSWER (a() + TOP)",
    );
    source.add_header(
        "lib/a.h",
        "\u{feff}#pragma once\r\n#include \"b.h\"\r\nint a(void) { return B; }",
    );
    source.add_header(
        "lib/b.h",
        "#include \"a.h\"\n#include \"../b.h\"\n#define B (10 + OUTER)",
    );
    source.add_header("b.h", "#define OUTER 200");
    source.add_header("top.h", "#define TOP 3");
    assert_eq!(answer(&rig, &source), 213);

    source.add_header("b.h", "\n#error broken");
    let message = compile(&rig.context, &source).unwrap_err().to_string();
    assert!(
        message.contains("b.h:2:") && !message.contains("headers/b.h"),
        "{message}"
    );
}

#[test]
fn a_build_with_headers_given_as_text_is_cached_with_its_warnings() {
    if is_rusticl() {
        skip!("rusticl keeps no warnings");
    }
    with_empty_cache(|| {
        let mut source = source("#include \"a.h\"");
        source.set_name("include/k.cl");
        source.add_include_dir("not read");
        source.add_options("-I \"not read\"");
        source.add_header("a.h", "#include \"b.h\"\n#warning mind the gap");
        let compiles = |context: &Context, source: &Source<'_>| {
            let before = test_driver::calls("clCreateProgramWithSource");
            let bundle = compile(context, source).unwrap();
            let warnings: Vec<_> = bundle.warnings().collect();
            assert!(
                matches!(warnings[..], [one] if one.contains("a.h:2:")),
                "{warnings:?}"
            );
            test_driver::calls("clCreateProgramWithSource") > before
        };
        let rig = Rig::new();
        for value in [1, 2] {
            source.add_header("b.h", format!("#define ANSWER {value}"));
            assert!(compiles(&rig.context, &source) && !compiles(&rig.context, &source));
            assert_eq!(answer(&rig, &source), value);
        }
        // On PoCL only the second build is stored.
        compiles(&new_context(), &source);
        assert!(!compiles(&new_context(), &source));
    });
}

#[test]
fn a_clean_build_has_no_warnings() {
    let mut source = source("#define ANSWER 1");
    source.set_name("warning.cl");
    assert_eq!(
        compile(&new_context(), &source).unwrap().warnings().next(),
        None
    );
}

#[test]
fn a_file_that_a_header_includes_is_read_every_time() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    let mut source = source("#include \"a.h\"");
    source.add_header("a.h", "#include \"file.h\"");
    source.add_include_dir(folder.path());
    for value in [1, 2] {
        write(
            &folder.path().join("file.h"),
            &format!("#define ANSWER {value}"),
        );
        assert_eq!(answer(&rig, &source), value);
    }
}

#[test]
#[cfg(unix)]
fn any_folder_can_be_searched() {
    let (rig, root) = (Rig::new(), tempfile::tempdir().unwrap());
    write(&root.path().join("above.h"), "#define ABOVE 40");
    for name in ["two words", "données", "it's \"odd\"\n\\"] {
        let folder = root.path().join(name);
        write(
            &folder.join("a.h"),
            "#include \"../above.h\"\n#include <b.h>",
        );
        write(&folder.join("b.h"), "#define ANSWER (ABOVE + 2)");
        let mut by_call = source("#include \"a.h\"");
        by_call.add_include_dir(&folder);
        assert_eq!(answer(&rig, &by_call), 42, "{name}");
    }
    let folder = root.path().join("two words");
    let mut by_option = source("#include \"a.h\"");
    by_option.add_options(&format!("-I \"{}\" -w", folder.display()));
    assert_eq!(answer(&rig, &by_option), 42);
    write(&folder.join("b.h"), "#error broken");
    assert_refused(
        compile(&rig.context, &by_option),
        Build,
        &["two words/b.h:1:"],
    );
}

#[test]
#[cfg(unix)]
fn the_current_folder_hides_nothing_and_the_temporary_one_is_left_clean() {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("tmp")).unwrap();
    let setup = Setup::new()
        .env("TMPDIR", root.path().join("tmp"))
        .env("ROOT", root.path());
    isolated(setup, || {
        std::env::set_current_dir(std::env::var_os("ROOT").unwrap()).unwrap();
        for name in ["./text.h", "./file.h"] {
            write(Path::new(name), "#error the wrong one");
        }
        write(Path::new("my headers/file.h"), "#define ANSWER (TEXT + 1)");
        let mut source = source("#include \"text.h\"\n#include \"file.h\"");
        source.add_header("text.h", "#define TEXT 4");
        source.add_include_dir("my headers");
        assert_eq!(answer(&Rig::new(), &source), 5);
        assert!(Path::new("my headers/file.h").exists());
        let left = fs::read_dir("tmp").unwrap().flatten();
        assert_eq!(
            left.filter(|item| item.file_name().to_string_lossy().starts_with("dpctl-"))
                .count(),
            0
        );
    });
}

#[test]
#[cfg(unix)]
fn a_temporary_folder_that_cannot_be_made_is_named() {
    isolated(Setup::new().env("TMPDIR", "/dev/null/tmp"), || {
        let (context, mut source) = (new_context(), source("#define ANSWER 1"));
        source.add_include_dir("two words");
        compile(&context, &source).unwrap();
        source.add_header("a.h", "");
        assert_refused(
            compile(&context, &source),
            Build,
            &["TMPDIR", "/dev/null/tmp"],
        );
    });
}
