//! `dpctl build`

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use dpctl::{Kernel, KernelBundle, Queue, Selector, SourceBuilder};

use crate::Result;
use crate::output::{note, size, table, title, with_progress};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// OpenCL C or a SPIR-V binary; `-` reads standard input
    file: PathBuf,
    /// Build for the best device that matches [default: the best of all]
    #[arg(short, long, value_name = "FILTER")]
    device: Option<Selector>,
    /// A folder for #include to search, after the file's own; may be repeated
    #[arg(short = 'I', long = "include-dir", value_name = "FOLDER")]
    include_dirs: Vec<PathBuf>,
    /// Compiler options, such as "-DTILE=16 -cl-std=CL2.0"
    #[arg(
        long,
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    options: String,
}

pub(crate) fn run(
    Options {
        file,
        device,
        include_dirs,
        options,
    }: &Options,
    out: &mut dyn Write,
) -> Result {
    let name = file.display();
    let bytes = read(file).map_err(|error| format!("cannot read {name}: {error}"))?;
    let queue = Queue::builder()
        .select(device.clone().unwrap_or_default())
        .build()?;
    let is_spirv = dpctl_core::is_spirv(&bytes)
        || file
            .extension()
            .is_some_and(|e| e.eq_ignore_ascii_case("spv"));
    let built = with_progress(format_args!("building {name}"), || {
        if is_spirv {
            KernelBundle::from_spirv(&bytes)
                .options(options)
                .build(&queue)
        } else {
            let source = KernelBundle::from_source(&bytes).name(&name.to_string());
            let folders = file
                .parent()
                .into_iter()
                .chain(include_dirs.iter().map(AsRef::as_ref));
            folders
                .fold(source, SourceBuilder::include_dir)
                .options(options)
                .build(&queue)
        }
    });
    let bundle = built.map_err(|error| format!("{name}: {error}"))?;
    if bundle.warnings().next().is_some() {
        note(format_args!("{}\n", bundle.build_log()));
    }

    writeln!(out, "{}", title(&queue.device()))?;
    if bundle.kernel_names().len() == 0 {
        writeln!(out, "no kernels")?;
    }
    let mut names = Vec::from_iter(bundle.kernel_names());
    names.sort_unstable();
    names
        .into_iter()
        .try_for_each(|name| describe(&bundle.kernel(name)?, out))
}

/// The bytes of `file`, or of standard input for `-`.
pub(crate) fn read(file: &Path) -> io::Result<Vec<u8>> {
    let limit = dpctl_core::KernelBundle::MAX_SPIRV_BYTES;
    let reader: Box<dyn Read> = if file == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(file)?)
    };
    let mut bytes = Vec::new();
    if reader.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Err(io::Error::other(format!(
            "it is larger than {}",
            size(limit as u64)
        )));
    }
    Ok(bytes)
}

fn describe(kernel: &Kernel, out: &mut dyn Write) -> Result {
    let info = kernel.info();
    let group = match info.required_work_group_size {
        Some([x, y, z]) => format!("exactly {x} x {y} x {z}"),
        None => format!(
            "up to {}, best in multiples of {}",
            info.work_group_size, info.preferred_work_group_size_multiple
        ),
    };
    let rows = [
        ("group size", group),
        (
            "sub-group size",
            format!("up to {}", info.max_sub_group_size),
        ),
        ("local memory", size(info.local_mem_size)),
        ("private memory", size(info.private_mem_size)),
    ];
    writeln!(out, "\n{kernel}")?;
    Ok(table(
        out,
        "  ",
        &rows.map(|(name, value)| [name.to_owned(), value]),
    )?)
}
