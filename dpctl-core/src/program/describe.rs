//! What a trace says about a build.

use super::Program;
use crate::cache::{Key, KeyBuilder};
use crate::recorder::{Build, Work};

/// How many of a program's kernels are named.
const MAX_KERNELS: usize = 4;

/// Where a program came from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Compiler,
    Disk,
    Memory,
}

/// Work named `name`, whose result is not known.
pub(super) fn unfinished(name: &'static str) -> Work {
    Work::Build(Build {
        name,
        program: None,
        kernels: None,
    })
}

/// The build of `program` from `inputs`, for the native context and device at the addresses `target`.
pub(super) fn finished(
    program: &Program,
    origin: Origin,
    inputs: &Key,
    target: [usize; 2],
) -> Work {
    let mut key = KeyBuilder::default();
    let key = (key
        .field(inputs.as_bytes())
        .field(bytemuck::bytes_of(&target)))
    .finish();
    let names = program.kernels.iter().map(|kernel| &*kernel.name);
    let more = (program.kernels.len() > MAX_KERNELS).then_some("…");
    Work::Build(Build {
        name: match origin {
            Origin::Compiler => "build",
            Origin::Disk => "build from the disk cache",
            Origin::Memory => "build from the memory cache",
        },
        program: Some(key.to_hex()[..16].to_owned()),
        kernels: Some(Vec::from_iter(names.take(MAX_KERNELS).chain(more)).join(", ")),
    })
}
