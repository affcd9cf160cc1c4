//! Generates the C headers, and checks the C ABI and the order of modules.

mod abi;
mod headers;
mod layers;
mod prefixes;
mod prototype;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use regex_lite::Regex;

const USAGE: &str = "usage: cargo xtask COMMAND
  headers            regenerate headers/ from dpctl-capi/src
  headers --check    fail if headers/ is stale
  abi                add what is new in headers/ to dpctl-capi/abi.txt
  abi --check LIB    fail unless headers/ matches that record, and LIB exports just its functions
  layers             fail if a module of dpctl-core or dpctl-capi uses one that it must not";

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["headers"] => headers::write(),
        ["headers", "--check"] => headers::check(),
        ["abi"] => abi::update(),
        ["abi", "--check", library] => abi::check(library.as_ref()),
        ["layers"] => layers::check(),
        _ => bail!("{USAGE}"),
    }
}

/// A path in the checkout.
fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(relative)
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a valid literal")
}
