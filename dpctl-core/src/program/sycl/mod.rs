//! Turns SYCL C++ into SPIR-V with DPC++, which runs as another process.

mod compiler;
mod source;
mod syclbin;

use std::collections::BTreeMap;

pub(crate) use self::compiler::Compiler;
pub use self::source::SyclSource;
use self::syclbin::Syclbin;
use crate::cache::{CachedProgram, Settings, Stored};
use crate::error::{Result, bail};

/// What DPC++ puts before the name of an `extern "C"` kernel.
const KERNEL_PREFIX: &str = "__sycl_kernel_";

/// What a source compiles to.
pub(crate) struct Compiled {
    /// DPC++ keeps apart the kernels that need different things of a device, such as doubles.
    pub(crate) parts: Vec<Part>,
    pub(crate) log: String,
}

pub(crate) struct Part {
    pub(crate) module: Vec<u8>,
    /// The module's name for each kernel, by the user's.
    pub(crate) kernels: BTreeMap<String, String>,
}

pub(crate) fn compile(source: &SyclSource<'_>) -> Result<Compiled> {
    let _traced = crate::recorder::start(|| super::describe::unfinished("build of SYCL C++"));
    let CachedProgram { binary, log, .. } = through_cache(source, &Compiler::find()?)?;
    let syclbin = Syclbin::parse(&binary)?;
    if let Some(name) = (source.names.iter()).find(|name| !syclbin.registered.contains_key(*name)) {
        bail!(Build, "the SYCL compiler made no kernel for `{name}`");
    }
    let registered = BTreeMap::from_iter(
        syclbin
            .registered
            .iter()
            .map(|(name, symbol)| (symbol, name)),
    );
    let mut parts = Vec::new();
    for module in syclbin.modules {
        let mut kernels = BTreeMap::new();
        for dpctl_spirv::Kernel { name: symbol, .. } in super::spirv::parse(module)?.kernels() {
            let plain = symbol.strip_prefix(KERNEL_PREFIX).map(str::to_owned);
            let registered = registered.get(&symbol).map(|&name| name.clone());
            let mut names = Vec::from_iter(plain.into_iter().chain(registered));
            if names.is_empty() {
                names.push(symbol.clone());
            }
            kernels.extend(names.into_iter().map(|name| (name, symbol.clone())));
        }
        let module = module.to_vec();
        parts.push(Part { module, kernels });
    }
    Ok(Compiled { parts, log })
}

/// The compiler's output and its log.
fn through_cache(source: &SyclSource<'_>, compiler: &Compiler) -> Result<CachedProgram> {
    let cache = Settings::get()?.disk.as_ref().zip(compiler.key(source));
    if let Some(Stored::Hit(entry)) = cache.map(|(disk, key)| disk.load(&key)) {
        return Ok(entry);
    }
    let output = compiler.run(source)?;
    let entry = CachedProgram {
        log: output.log,
        kernels: Vec::new(),
        binary: output.syclbin,
    };
    if let Some((disk, key)) = cache.filter(|_| !output.read_users_files) {
        disk.store(&key, Some(&entry));
    }
    Ok(entry)
}
