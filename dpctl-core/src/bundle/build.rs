//! Gets a program the cheapest way: from memory, from disk, or from the compiler.

use std::sync::Arc;

use super::Program;
use super::recipe::{Code, Recipe};
use crate::cache::{self, Disk, Entry, Key, Lookup, Settings};
use crate::error::{Result, bail};
use crate::{Context, Device, cl};

/// Where fetching a binary compiles every kernel, a program with more is not worth storing.
const MAX_KERNELS_OF_SLOW_BINARY: usize = 8;

/// `inputs` hashes `options` and all that `code` reads. `code` runs only on a miss in memory.
pub(super) fn program<'a>(
    context: &'a Context,
    device: &'a Device,
    inputs: Key,
    options: &'a str,
    code: impl FnOnce() -> Result<Code<'a>>,
) -> Result<Arc<Program>> {
    cl::check_not_forked()?;
    let device = build_device(context, device)?;
    let variables = cl::settled_variables();
    if variables.is_some()
        && let Some(program) = context.programs().get(&inputs, device)
    {
        return Ok(program);
    }
    let recipe = Recipe {
        context,
        device,
        code: code()?,
        options,
    };
    let settings = Settings::get()?;
    let key = variables
        .filter(|_| settings.enabled && recipe.is_pure())
        .and_then(|variables| cache::disk_key(&inputs, device, variables));
    let Some(key) = key else {
        return recipe.compile().map(Arc::new);
    };
    let program = Arc::new(match &settings.disk {
        Some(disk) => through_disk(&recipe, disk, &key)?,
        None => recipe.compile()?,
    });
    if !recipe.may_hold_state(&program) {
        context.programs().insert(inputs, Arc::clone(&program));
    }
    Ok(program)
}

/// The device to name to the driver, for a build that must run on `device`.
fn build_device<'a>(context: &Context, device: &'a Device) -> Result<&'a Device> {
    let mut target = device;
    if device.platform().quirks().builds_for_root_devices {
        while let Some(parent) = target.parent() {
            target = parent;
        }
    }
    if !context
        .devices()
        .iter()
        .any(|member| member == device || member == target)
    {
        bail!(
            ContextMismatch,
            "cannot build for {device}, which is not a device of the context"
        );
    }
    Ok(target)
}

fn through_disk(recipe: &Recipe<'_>, disk: &Disk, key: &Key) -> Result<Program> {
    let found = disk.load(key);
    let is_first_build = found == Lookup::Miss;
    if let Lookup::Hit(entry) = found {
        // SAFETY: the entry passed its checksum, and its key covers recipe, driver and device.
        match unsafe { recipe.load(entry) } {
            Ok(program) => return Ok(program),
            Err(error) => log::info!("rebuilding a cached program: {error}"),
        }
    }
    let program = recipe.compile()?;
    let quirks = recipe.device.platform().quirks();
    if quirks.binary_spoils_variables && recipe.may_hold_state(&program) {
        return Ok(program);
    }
    if quirks.slow_binaries {
        if program.kernels.len() > MAX_KERNELS_OF_SLOW_BINARY {
            return Ok(program);
        }
        if is_first_build {
            disk.store(key, None);
            return Ok(program);
        }
    }
    match program
        .handle
        .binary(recipe.device.handle(), disk.max_binary_bytes())
    {
        Ok(binary) => {
            let (log, kernels) = (program.log.clone(), program.kernels.clone());
            disk.store(
                key,
                Some(&Entry {
                    log,
                    kernels,
                    binary,
                }),
            );
        }
        Err(error) => log::info!("cannot cache a program: {error}"),
    }
    Ok(program)
}
