//! Builds modules that have one word changed, each in a process of its own, and counts the
//! processes that a driver ends.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use dpctl_spirv::Module;

use crate::Result;

pub(crate) fn run(count: usize, modules: &[PathBuf]) -> Result {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut refused, mut deaths) = (0, 0);
    for (module, index) in modules.iter().cycle().zip(0..count) {
        let mut bytes = fs::read(module)?;
        let words: &mut [[u8; 4]] = bytemuck::cast_slice_mut(&mut bytes);
        let place = random.usize(..words.len());
        let old = u32::from_le_bytes(words[place]);
        let new = match random.u8(..4) {
            0 => random.u32(..),
            1 => random.u32(..100),
            2 => old.wrapping_add(1),
            _ => old ^ 1 << random.u32(..32),
        };
        words[place] = new.to_le_bytes();
        if Module::parse(&bytes).is_err() {
            refused += 1;
            continue;
        }
        let copy = module.with_extension(format!("{index}.damaged"));
        fs::write(&copy, bytes)?;
        let child = Command::new(std::env::current_exe()?)
            .arg("build")
            .arg(&copy)
            .output()?;
        // The child prints its tally, unless it has died first.
        if String::from_utf8_lossy(&child.stdout).contains(" of 1 modules ") {
            fs::remove_file(copy)?;
        } else {
            println!(
                "{}: word {place} is {new:#x}, not {old:#x}: {}",
                copy.display(),
                child.status
            );
            deaths += 1;
        }
    }
    println!("of {count} damaged modules, {refused} are not valid, and {deaths} end the process");
    if deaths > 0 {
        return Err("a damaged module has got past validation and ended a process".into());
    }
    Ok(())
}
