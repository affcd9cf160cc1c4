//! Runs each kernel as source and as SPIR-V, and compares all that they write. `cases/case.h`
//! describes the kernels' side of this.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use dpctl::{Kernel, KernelBundle, Local, Queue, Range, Value};

use crate::Result;

const HEADER: &str = include_str!("../cases/case.h");
/// Groups of 80 end in a part of a warp.
const GROUP: (usize, usize) = (10, 8);
const GROUPS: usize = 2;
const ITEMS: usize = GROUP.0 * GROUP.1 * GROUPS;
const WORDS_PER_ITEM: usize = 1024;
const INPUT_WORDS: usize = 4096;
const UNWRITTEN: u64 = 0x5555_5555_5555_5555;

/// What each kernel wrote, by its name.
type Outputs = BTreeMap<String, Vec<u64>>;

/// Keeps what each source writes in a folder beside it, to be the reference for another driver.
pub(crate) fn record(sources: &[PathBuf]) -> Result {
    let queue = Queue::new()?;
    for source in sources {
        let folder = source.with_extension("recorded");
        fs::create_dir_all(&folder)?;
        for (name, words) in outputs(&queue, source)? {
            fs::write(folder.join(name), bytemuck::cast_slice(&words))?;
        }
    }
    Ok(())
}

fn recorded(source: &Path) -> Result<Option<Outputs>> {
    let Ok(files) = fs::read_dir(source.with_extension("recorded")) else {
        return Ok(None);
    };
    let mut outputs = Outputs::new();
    for file in files {
        let file = file?;
        let words = bytemuck::pod_collect_to_vec(&fs::read(file.path())?);
        outputs.insert(file.file_name().to_string_lossy().into_owned(), words);
    }
    Ok(Some(outputs))
}

/// Builds a module, or else a source.
fn build(queue: &Queue, path: &Path) -> Result<KernelBundle> {
    let bytes = fs::read(path)?;
    Ok(match path.extension() {
        Some(extension) if extension == "spv" => KernelBundle::from_spirv(&bytes).build(queue),
        _ => (KernelBundle::from_source(&bytes).header("case.h", HEADER))
            .options("-w")
            .build(queue),
    }?)
}

pub(crate) fn run(modules: &[PathBuf]) -> Result {
    let queue = Queue::new()?;
    let mut by_source = BTreeMap::<_, Vec<_>>::new();
    for module in modules {
        let source = module.with_extension("").with_extension("cl");
        by_source.entry(source).or_default().push(module);
    }
    let (mut kernels, mut failures) = (0, 0);
    for (source, modules) in by_source {
        let expected = match recorded(&source)? {
            Some(outputs) => outputs,
            None => outputs(&queue, &source)?,
        };
        for module in modules {
            kernels += expected.len();
            let faults =
                compare(&queue, module, &expected).unwrap_or_else(|error| vec![error.to_string()]);
            for fault in &faults {
                println!("{}: {fault}", module.display());
            }
            failures += faults.len();
        }
    }
    println!(
        "{}: {kernels} kernels in {} modules compared, {failures} failures",
        queue.device(),
        modules.len()
    );
    if failures > 0 || kernels == 0 {
        return Err("the modules do not do what their sources do".into());
    }
    Ok(())
}

fn compare(queue: &Queue, module: &Path, expected: &Outputs) -> Result<Vec<String>> {
    let bundle = build(queue, module)?;
    let mut faults = Vec::new();
    for (name, expected) in expected {
        let found = bundle
            .kernel(name)
            .map_err(Into::into)
            .and_then(|kernel| output(queue, &kernel));
        let found = match found {
            Ok(found) => found,
            Err(error) => {
                faults.push(error.to_string());
                continue;
            }
        };
        let agree = |a: u64, b: u64| a == b || name.starts_with("near_") && are_near(a, b);
        let mut wrong = (0..found.len()).filter(|&at| !agree(found[at], expected[at]));
        if let Some(at) = wrong.next() {
            faults.push(format!(
                "{name}: word {} of item {} is {:#x}, not {:#x}, and {} more differ",
                at % WORDS_PER_ITEM,
                at / WORDS_PER_ITEM,
                found[at],
                expected[at],
                wrong.count()
            ));
        }
    }
    Ok(faults)
}

/// Compares two doubles that come from functions with an error of some units in a float's last place.
fn are_near(a: u64, b: u64) -> bool {
    let (a, b) = (f64::from_bits(a), f64::from_bits(b));
    (a - b).abs() <= 1e-5 * a.abs().max(1.0)
}

fn outputs(queue: &Queue, source: &Path) -> Result<Outputs> {
    let bundle = build(queue, source).map_err(|error| format!("{}: {error}", source.display()))?;
    let run = |name: &str| {
        let words = output(queue, &bundle.kernel(name)?)?;
        if words.iter().all(|&word| word == UNWRITTEN) {
            return Err(format!("kernel {name} writes nothing to compare").into());
        }
        Ok((name.to_owned(), words))
    };
    bundle.kernel_names().map(run).collect()
}

fn output(queue: &Queue, kernel: &Kernel) -> Result<Vec<u64>> {
    let words = input();
    let input = queue.upload(&words)?;
    let mut out = queue.upload(&vec![UNWRITTEN; ITEMS * WORDS_PER_ITEM])?;
    let range = Range::xy(GROUP.0 * GROUPS, GROUP.1).in_groups_of(Range::xy(GROUP.0, GROUP.1));
    // SAFETY: the kernels are written for this range and these buffers.
    unsafe {
        match kernel.parameters().len() {
            2 => queue.launch(kernel, range, (&mut out, &input)),
            _ => {
                let value = Value(std::array::from_fn::<_, 8, _>(|index| words[index]));
                queue.launch(
                    kernel,
                    range,
                    (&mut out, &input, Local::<u64>::new(256), value),
                )
            }
        }
    }?;
    Ok(queue.download(&out)?)
}

/// Random words, many of which hold a number at the edge of some type.
fn input() -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut word = || match random.u8(..6) {
        0 => (1u64 << random.u32(..64)).wrapping_sub(random.u64(..2)),
        1 => random.i64(-3..=3) as u64,
        2 => u64::MAX << (8 * random.u32(1..=8) - 1),
        _ => random.u64(..),
    };
    (0..INPUT_WORDS).map(|_| word()).collect()
}
