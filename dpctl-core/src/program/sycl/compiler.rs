//! Finds DPC++ and runs it, with no shell in between.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::UNIX_EPOCH;

use super::SyclSource;
use crate::cache::{Key, KeyBuilder};
use crate::env;
use crate::error::{Result, bail, error};
use crate::program::scratch::Scratch;
use crate::program::unit::decode_header;

const VARIABLE: &str = "DPCTL_SYCL_COMPILER";
/// These add folders to search for headers, or options.
const IMPURE_VARIABLES: [&str; 4] = [
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "ICPXCFG",
    "CCC_OVERRIDE_OPTIONS",
];

/// The user's options come after these, and can change them. DPC++'s own default is fast math.
const DEFAULT_OPTIONS: [&str; 2] = ["-O2", "-ffp-model=precise"];
const FIXED_OPTIONS: [&str; 5] = [
    // Device code alone, as SPIR-V with the C++ library linked in.
    "-fsycl",
    "--offload-new-driver",
    "-fsyclbin=executable",
    // A kernel must keep the parameters that it does not use, since the user passes them.
    "-fno-sycl-dead-args-optimization",
    // Lists the files that were read, less the system's headers.
    "-MMD",
];

/// The path of a DPC++ compiler.
pub(crate) struct Compiler(PathBuf);

pub(super) struct Output {
    pub(super) syclbin: Vec<u8>,
    pub(super) log: String,
    pub(super) read_users_files: bool,
}

impl Compiler {
    pub(crate) fn find() -> Result<Self> {
        let named = env::text(VARIABLE);
        let found = which::which(named.as_deref().unwrap_or("icpx".as_ref()));
        found.map(Self).map_err(|_| {
            let cause = match named {
                Some(name) => format!(
                    "{VARIABLE} is `{}`, which is not a program",
                    name.to_string_lossy()
                ),
                None => "there is no `icpx` on the PATH".to_owned(),
            };
            error!(
                Unsupported,
                "building SYCL C++ needs DPC++ 2025.3 or later, and {cause}. Install Intel's \
                 oneAPI DPC++ compiler or conda-forge's `dpcpp_impl_linux-64`, and put `icpx` on \
                 the PATH or name it in {VARIABLE}"
            )
        })
    }

    /// What to cache the output for `source` under. `None` if another run may give something else.
    pub(super) fn key(&self, source: &SyclSource<'_>) -> Option<Key> {
        if !source.is_pure()
            || IMPURE_VARIABLES
                .into_iter()
                .any(|name| env::text(name).is_some())
        {
            return None;
        }
        let path = self.0.canonicalize().ok()?;
        let metadata = path.metadata().ok()?;
        let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
        let mut key = KeyBuilder::default();
        key.field("SYCL C++")
            .field(env!("CARGO_PKG_VERSION"))
            .field([DEFAULT_OPTIONS.join(" "), FIXED_OPTIONS.join(" ")].join(" "))
            .field(path.as_os_str().as_encoded_bytes())
            .field(metadata.len().to_le_bytes())
            .field(modified.as_nanos().to_le_bytes());
        source.add_to(&mut key);
        Some(key.finish())
    }

    pub(super) fn run(&self, source: &SyclSource<'_>) -> Result<Output> {
        let mut scratch = Scratch::default();
        let (work, headers) = (scratch.folder("work")?, scratch.folder("headers")?);
        scratch.write("work/source.cpp", &source.main_file()?)?;
        for (name, text) in &source.headers {
            scratch.write(&format!("headers/{name}"), &decode_header(name, text)?)?;
        }
        let [input, output, list] =
            ["source.cpp", "source.syclbin", "source.d"].map(|name| format!("{work}{name}"));
        let compiler = self.0.display();
        let ended = Command::new(&self.0)
            .args(["-I", &headers])
            .args(DEFAULT_OPTIONS)
            .args(&source.options)
            .args(FIXED_OPTIONS)
            .args(["-MF", &list, "-o", &output, &input])
            // The compiler's own temporary files then go when ours do.
            .env("TMPDIR", &work)
            .stdin(Stdio::null())
            .output()
            .map_err(|error| error!(Build, "cannot run the SYCL compiler {compiler}: {error}"))?;
        let log = String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat()).into_owned();
        let log = scratch.restore_names(log);
        if !ended.status.success() {
            let error = error!(
                Build,
                "the SYCL source does not compile with {compiler} ({})", ended.status
            );
            return Err(error.with_build_log(log));
        }
        let Ok(syclbin) = fs::read(output) else {
            bail!(
                Build,
                "the SYCL compiler {compiler} wrote no device code\n{log}"
            );
        };
        let is_ours =
            |word: &str| word == "\\" || word.starts_with(&work) || word.starts_with(&headers);
        let read_only_ours =
            fs::read_to_string(list).is_ok_and(|list| list.split_whitespace().all(is_ours));
        Ok(Output {
            syclbin,
            log,
            read_users_files: !read_only_ours,
        })
    }
}
