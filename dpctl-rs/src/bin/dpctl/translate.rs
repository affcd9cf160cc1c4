//! `dpctl translate`

use std::io::Write;
use std::path::PathBuf;

use dpctl_core::Selector;

use crate::Result;
use crate::build::read;
use crate::output::note;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// A SPIR-V binary; `-` reads standard input
    file: PathBuf,
    /// Translate for the best device that matches [default: for any OpenCL 1.2 device]
    #[arg(short, long, value_name = "FILTER")]
    device: Option<Selector>,
}

pub(crate) fn run(Options { file, device }: &Options, out: &mut dyn Write) -> Result {
    let name = file.display();
    let module = read(file).map_err(|error| format!("cannot read {name}: {error}"))?;
    let device = device.as_ref().map(Selector::select).transpose()?;
    let translation = dpctl_core::translate_spirv(&module, device.as_ref())
        .map_err(|error| format!("{name}: {error}"))?;
    for refusal in &translation.refusals {
        note(format_args!("{name}: warning: {refusal}\n"));
    }
    Ok(out.write_all(translation.source.as_bytes())?)
}
