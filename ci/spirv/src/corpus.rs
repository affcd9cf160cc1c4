//! The modules that DPC++ has embedded in shared libraries.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use dpctl::{KernelBundle, Queue};
use dpctl_spirv::{Module, Target};

use crate::Result;

/// The magic number, and the low byte of the version.
const START: [u8; 5] = [0x03, 0x02, 0x23, 0x07, 0x00];
const HEADER_BYTES: usize = 20;
/// The first words of an `OpFunction` and an `OpFunctionEnd`.
const FUNCTION: u32 = 5 << 16 | 54;
const FUNCTION_END: u32 = 1 << 16 | 56;

pub(crate) fn translate(every: usize, libraries: &[PathBuf]) -> Result {
    let (modules, mut tally) = (modules(libraries)?, Tally::default());
    for (name, bytes) in modules.iter().step_by(every.max(1)) {
        tally.add(name, || {
            let translation = Module::parse(bytes)?.translate(&Target::default())?;
            Ok(translation
                .kernels
                .into_iter()
                .try_for_each(|kernel| kernel.map(drop))?)
        });
    }
    tally.judge("translate")
}

pub(crate) fn sample(count: usize, folder: &Path, libraries: &[PathBuf]) -> Result {
    let mut modules = modules(libraries)?;
    fastrand::Rng::with_seed(1).shuffle(&mut modules);
    fs::create_dir_all(folder)?;
    for (name, bytes) in modules.iter().take(count) {
        fs::write(folder.join(format!("{name}.spv")), bytes)?;
    }
    Ok(())
}

pub(crate) fn build(modules: &[PathBuf]) -> Result {
    let (queue, mut tally) = (Queue::new()?, Tally::default());
    for path in modules {
        let bytes = fs::read(path)?;
        tally.add(&path.display().to_string(), || {
            let bundle = KernelBundle::from_spirv(&bytes).build(&queue)?;
            let mut kernels = Module::parse(&bytes)?.kernels().into_iter();
            Ok(kernels.try_for_each(|kernel| bundle.kernel(&kernel.name).map(drop))?)
        });
    }
    tally.judge(&format!("build on {}", queue.device()))
}

#[derive(Default)]
struct Tally {
    tried: u32,
    passed: u32,
    time: Duration,
}

impl Tally {
    fn add(&mut self, name: &str, attempt: impl FnOnce() -> Result) {
        let start = Instant::now();
        match attempt() {
            Ok(()) => self.passed += 1,
            Err(error) => println!("{name}: {error}"),
        }
        self.tried += 1;
        self.time += start.elapsed();
    }

    fn judge(&self, verb: &str) -> Result {
        let Self {
            tried,
            passed,
            time,
        } = *self;
        println!(
            "{passed} of {tried} modules {verb}, in {:.2?} each",
            time / tried.max(1)
        );
        if tried == 0 || 100 * passed < 99 * tried {
            return Err("that is fewer than 99%".into());
        }
        Ok(())
    }
}

/// Each module in `libraries`, with a name for it.
fn modules(libraries: &[PathBuf]) -> Result<Vec<(String, Vec<u8>)>> {
    let mut modules = Vec::new();
    for library in libraries {
        let (bytes, mut index) = (fs::read(library)?, 0);
        let name = library.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.split('.').next().unwrap_or_default();
        let mut rest = &bytes[..];
        while let Some(start) = rest.iter().position(|&byte| byte == START[0]) {
            rest = &rest[start..];
            let length = rest.starts_with(&START).then(|| length(rest)).flatten();
            if let Some(length) = length {
                modules.push((
                    format!("{}-{index}", stem.trim_matches('_')),
                    rest[..length].to_vec(),
                ));
                index += 1;
            }
            rest = &rest[length.unwrap_or(1)..];
        }
    }
    Ok(modules)
}

/// A module does not say how long it is. It ends with a function that no other follows.
fn length(bytes: &[u8]) -> Option<usize> {
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let mut at = HEADER_BYTES;
    loop {
        let first = word(at).filter(|first| first >> 16 > 0)?;
        at += 4 * (first >> 16) as usize;
        if first == FUNCTION_END && word(at) != Some(FUNCTION) {
            return Some(at);
        }
    }
}
