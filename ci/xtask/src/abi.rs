//! The record of the C ABI: one line for each prototype, enumerator, typedef, struct and field,
//! as a C compiler sees the headers. Lines may be added, and never changed or removed.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::prototype::{Prototype, split_declaration};
use crate::{headers, path, regex};

const RECORD: &str = "dpctl-capi/abi.txt";
const RELEASED: &str = "ci/release/abi.txt";
const PREFACE: &str =
    "# The C ABI on 64-bit Linux. `cargo xtask abi` adds lines; none may change or go.\n";

type Facts = BTreeSet<String>;

pub(crate) fn update() -> Result<()> {
    let current = read_headers(&path("headers"))?;
    ensure_kept(&recorded(RECORD)?, &current)?;
    let lines: String = current.iter().flat_map(|fact| [fact, "\n"]).collect();
    Ok(fs::write(path(RECORD), format!("{PREFACE}{lines}"))?)
}

pub(crate) fn check(library: &Path) -> Result<()> {
    let (recorded, current) = (recorded(RECORD)?, read_headers(&path("headers"))?);
    ensure_kept(&recorded, &current)?;
    let new: Vec<_> = current.difference(&recorded).collect();
    ensure!(
        new.is_empty(),
        "not yet recorded; run `cargo xtask abi`: {new:#?}"
    );

    ensure_numbered(&self::recorded(RELEASED)?, &current)?;

    let symbols = run(Command::new("nm")
        .args(["-D", "--defined-only", "-j"])
        .arg(library))?;
    let exported: BTreeSet<_> = symbols.lines().collect();
    let functions = recorded
        .iter()
        .filter_map(|fact| fact.strip_prefix("function ")?.split('(').next());
    let declared: BTreeSet<_> = functions.collect();
    let odd: Vec<_> = exported.symmetric_difference(&declared).collect();
    ensure!(
        odd.is_empty(),
        "exported but not declared, or the reverse: {odd:?}"
    );
    Ok(())
}

fn recorded(file: &'static str) -> Result<Facts> {
    let text = fs::read_to_string(path(file)).context(file)?;
    Ok(text
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(str::to_owned)
        .collect())
}

fn ensure_kept(recorded: &Facts, current: &Facts) -> Result<()> {
    let lost: Vec<_> = recorded.difference(current).collect();
    ensure!(
        lost.is_empty(),
        "this breaks the C ABI; changed or removed: {lost:#?}"
    );
    Ok(())
}

/// Fails if the interface has grown since the release, and its version has not.
fn ensure_numbered(released: &Facts, current: &Facts) -> Result<()> {
    let new: Vec<_> = current.difference(released).collect();
    ensure!(
        new.is_empty() || new.iter().any(|fact| fact.starts_with("version ")),
        "raise ABI_VERSION in dpctl-capi/src/service.rs, since the release lacks: {new:#?}"
    );
    Ok(())
}

fn read_headers(folder: &Path) -> Result<Facts> {
    let scratch = tempfile::tempdir()?;
    let source = scratch.path().join("abi.c");
    let includes: String = headers::names()
        .map(|name| format!("#include \"syclinterface/{name}\"\n"))
        .collect();
    fs::write(&source, &includes)?;
    let compile = |arguments: &[&OsStr]| {
        let compiler = env::var_os("CC").unwrap_or_else(|| "cc".into());
        run(Command::new(compiler)
            .arg("-I")
            .arg(folder)
            .arg(&source)
            .args(arguments))
    };
    let text = our_part(&compile(&["-E".as_ref()])?);

    // The compiler works out the numbers.
    let mut program = format!("{includes}#include <stdio.h>\nint main(void) {{\n");
    let mut print =
        |format: String, values: String| writeln!(program, "printf(\"{format}\\n\", {values});");
    let enums = regex(r"typedef enum \w+ \{(.*?)\} (\w+);");
    for found in enums.captures_iter(&text) {
        let name = &found[2];
        print(format!("enum {name}: %zu bytes"), format!("sizeof({name})"))?;
        for value in regex(r"(\w+) =").captures_iter(&found[1]) {
            print(
                format!("enum {name}.{} = %d", &value[1]),
                value[1].to_owned(),
            )?;
        }
    }
    let structs = regex(r"(struct \w+) \{(.*?)\};");
    for found in structs.captures_iter(&text) {
        let name = &found[1];
        print(format!("{name}: %zu bytes"), format!("sizeof({name})"))?;
        for field in found[2].trim().split_terminator(';') {
            let (kind, field) = split_declaration(field)?;
            print(
                format!("{name}.{field}: {kind} at %zu"),
                format!("offsetof({name}, {field})"),
            )?;
        }
    }
    program += r#"for (int v = 2; v <= DPCTL_ABI_VERSION; ++v) printf("version %d\n", v);"#;
    fs::write(&source, program + "}\n")?;
    let executable = scratch.path().join("abi");
    compile(&["-o".as_ref(), executable.as_ref()])?;
    let mut facts: Facts = run(&mut Command::new(executable))?
        .lines()
        .map(str::to_owned)
        .collect();

    let rest = enums.replace_all(&text, "");
    for declaration in structs
        .replace_all(&rest, "")
        .trim()
        .split_terminator(';')
        .map(str::trim)
    {
        if declaration.starts_with("typedef") {
            facts.insert(declaration.to_owned());
            continue;
        }
        let Prototype {
            name,
            result,
            parameters,
        } = Prototype::parse(declaration)?;
        let kinds: Vec<_> = parameters.into_iter().map(|(kind, _)| kind).collect();
        // These are two names of one type, and the record has the older.
        let kinds = (kinds.join(", ")).replace("DPCTLErrorCallbackFn", "error_handler_callback");
        facts.insert(format!("function {name}({kinds}) -> {result}"));
    }
    Ok(facts)
}

/// The preprocessor's output for our own headers, on one line.
fn our_part(preprocessed: &str) -> String {
    let mut ours = false;
    let mut words = Vec::new();
    for line in preprocessed.lines() {
        if line.starts_with("# ") {
            ours = line.contains("/syclinterface/");
        } else if ours {
            words.extend(line.split_whitespace());
        }
    }
    words.join(" ").replace("_Bool", "bool")
}

fn run(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .with_context(|| format!("cannot run {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict on the headers with one piece of text replaced.
    fn after_editing(header: &str, old: &str, new: &str) -> Result<()> {
        let copy = tempfile::tempdir()?;
        run(Command::new("cp")
            .arg("-r")
            .arg(path("headers/syclinterface"))
            .arg(copy.path()))?;
        let file = copy.path().join("syclinterface").join(header);
        let text = fs::read_to_string(&file)?;
        assert!(text.contains(old), "{header} has no `{old}`");
        fs::write(&file, text.replacen(old, new, 1))?;
        ensure_kept(&recorded(RECORD)?, &read_headers(copy.path()).unwrap())
    }

    #[test]
    fn a_changed_prototype_value_or_layout_is_caught() {
        for (header, old, new, named) in [
            (
                "dpctl_sycl_usm_interface.h",
                "size_t alignment",
                "int alignment",
                "DPCTLaligned_alloc_shared",
            ),
            (
                "dpctl_sycl_enum_types.h",
                "numa = 2",
                "numa = 1",
                "numa = 2",
            ),
            (
                "dpctl_sycl_queue_interface.h",
                "size_t dim0;",
                "int flags; size_t pad; size_t dim0;",
                "dim0",
            ),
        ] {
            let message = after_editing(header, old, new).unwrap_err().to_string();
            assert!(message.contains(named), "{message}");
        }
    }

    #[test]
    fn an_addition_to_a_release_needs_a_new_version() {
        let released = Facts::from(["version 2".to_owned()]);
        let mut current = released.clone();
        ensure_numbered(&released, &current).unwrap();
        current.insert("function DPCTLNew() -> void".to_owned());
        ensure_numbered(&released, &current).unwrap_err();
        current.insert("version 3".to_owned());
        ensure_numbered(&released, &current).unwrap();
    }

    #[test]
    fn an_addition_is_allowed() {
        let end = "DPCTL_C_EXTERN_C_END";
        after_editing(
            "dpctl_utils.h",
            end,
            &format!("void DPCTLNew(int x);\n{end}"),
        )
        .unwrap();
    }
}
