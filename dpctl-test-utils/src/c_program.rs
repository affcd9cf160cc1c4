//! Compiling and running C and C++.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::{Output, Setup};

/// A C11 or C++17 program to compile with `$CC` or `$CXX`, with warnings as errors.
///
/// ```
/// use dpctl_test_utils::{CProgram, Setup};
///
/// let program = CProgram::c("int main(void) { return 3; }").compile();
/// assert_eq!(program.run(&Setup::new()).status.code(), Some(3));
/// ```
#[derive(Debug)]
#[must_use]
pub struct CProgram {
    folder: TempDir,
    source: PathBuf,
    arguments: Vec<OsString>,
}

impl CProgram {
    /// A program from C source text.
    pub fn c(source: &str) -> Self {
        Self::text("main.c", source)
    }

    /// A program from C++ source text.
    pub fn cpp(source: &str) -> Self {
        Self::text("main.cpp", source)
    }

    /// A program from a file: C if its name ends in `.c`, else C++.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let folder = tempfile::tempdir().expect("no temporary folder");
        Self {
            folder,
            source: path.into(),
            arguments: Vec::new(),
        }
    }

    fn text(file_name: &str, source: &str) -> Self {
        let mut program = Self::file(file_name);
        program.source = program.folder.path().join(file_name);
        fs::write(&program.source, source).expect("cannot write the source");
        program
    }

    /// Adds a folder of headers.
    pub fn include(self, folder: impl AsRef<Path>) -> Self {
        self.arg("-I").arg(folder.as_ref())
    }

    /// Links the library at this path (see [`built_library`](crate::built_library)), and finds it
    /// there at run time.
    pub fn link(self, library: impl AsRef<Path>) -> Self {
        let library = library.as_ref();
        let folder = library.parent().expect("a library is in a folder");
        self.arg(library)
            .arg("-Xlinker")
            .arg("-rpath")
            .arg("-Xlinker")
            .arg(folder)
    }

    /// Adds a compiler argument. Arguments follow the source, so `-lm` works.
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.arguments.push(argument.as_ref().into());
        self
    }

    /// Compiles and links, or panics with the compiler's messages.
    #[track_caller]
    pub fn compile(self) -> Executable {
        self.try_compile()
            .unwrap_or_else(|output| panic!("the compiler failed with {output}"))
    }

    /// Compiles and links, or returns the compiler's messages.
    #[track_caller]
    pub fn try_compile(self) -> Result<Executable, Output> {
        let (variable, default, standard) = match self.source.extension() {
            Some(extension) if extension == "c" => ("CC", "cc", "-std=c11"),
            _ => ("CXX", "c++", "-std=c++17"),
        };
        let executable = Executable {
            path: self.folder.path().join("program"),
            _folder: self.folder,
        };
        let output = Setup::new().run(
            Command::new(env::var_os(variable).unwrap_or_else(|| default.into()))
                .args([
                    standard, "-g", "-Wall", "-Wextra", "-Werror", "-pthread", "-o",
                ])
                .args([&executable.path, &self.source])
                .args(&self.arguments),
        );
        if output.status.success() {
            Ok(executable)
        } else {
            Err(output)
        }
    }
}

/// A compiled program, deleted on drop.
#[derive(Debug)]
pub struct Executable {
    path: PathBuf,
    _folder: TempDir,
}

impl Executable {
    /// Where it is. To give it arguments, pass a `Command` to [`Setup::run`].
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Runs it without arguments.
    #[track_caller]
    #[must_use]
    pub fn run(&self, setup: &Setup) -> Output {
        setup.run(&mut Command::new(&self.path))
    }
}
