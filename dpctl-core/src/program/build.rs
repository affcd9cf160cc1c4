//! Gets a program the cheapest way: from memory, from disk, or from the compiler.

use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;

use super::Program;
use super::describe::{self, Origin};
use super::recipe::{Code, Recipe};
use crate::backend::Backend;
use crate::cache::{self, CachedProgram, Disk, Key, KeyBuilder, Settings, Stored};
use crate::device::Device;
use crate::error::{Result, bail};
use crate::sync::Mutex;
use crate::{cl, recorder};

/// How many programs a context keeps in memory.
const CAPACITY: NonZeroUsize = NonZeroUsize::new(64).unwrap();
/// Where fetching a binary compiles every kernel, a program with more is not worth storing.
const MAX_KERNELS_OF_SLOW_BINARY: usize = 8;

/// A context's most recently used programs, by their inputs and their device.
pub(crate) struct Programs(Mutex<LruCache<(Key, Device), Arc<Program>>>);

impl Programs {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(LruCache::sparse(CAPACITY)))
    }

    /// `inputs` hashes `options` and all that `code` reads. `code` runs only on a miss in memory.
    pub(crate) fn get_or_build<'a>(
        &self,
        backend: &'a Backend,
        device: &'a Device,
        inputs: Key,
        options: &'a str,
        code: impl FnOnce() -> Result<Code<'a>>,
    ) -> Result<Arc<Program>> {
        let device = build_device(backend, device)?;
        let stopwatch = recorder::start(|| describe::unfinished("build"));
        let built = self.find_or_build(backend, device, inputs, options, code);
        if let Some(stopwatch) = stopwatch {
            let target = [backend.id(), device.handle().raw().addr()];
            let work = (built.as_ref().ok())
                .map(|(program, origin)| describe::finished(program, *origin, &inputs, target));
            stopwatch.stop_as(work, built.is_err());
        }
        built.map(|(program, _)| program)
    }

    fn find_or_build<'a>(
        &self,
        backend: &'a Backend,
        device: &'a Device,
        inputs: Key,
        options: &'a str,
        code: impl FnOnce() -> Result<Code<'a>>,
    ) -> Result<(Arc<Program>, Origin)> {
        let (variables, memory_key) = (cl::settled_variables(), (inputs, device.clone()));
        if variables.is_some() {
            if let Some(program) = self.0.lock().get(&memory_key) {
                return Ok((Arc::clone(program), Origin::Memory));
            }
        }
        let recipe = Recipe {
            context: &backend.handle,
            device,
            code: code()?,
            options,
        };
        let settings = Settings::get()?;
        // Another version of the library may translate a module differently.
        let inputs = recipe.code.translated().map_or(inputs, |translated| {
            let mut key = KeyBuilder::default();
            key.field(inputs.as_bytes())
                .field(&translated.source)
                .finish()
        });
        let key = variables
            .filter(|_| settings.enabled && recipe.is_pure())
            .and_then(|variables| cache::disk_key(&inputs, device, variables));
        let (mut program, origin) = match key.as_ref().zip(settings.disk.as_ref()) {
            Some((key, disk)) => through_disk(&recipe, disk, key)?,
            None => (recipe.compile()?, Origin::Compiler),
        };
        if backend.buffers().is_some() {
            recipe.prepare_to_shift(&mut program);
        }
        let program = Arc::new(program);
        if key.is_some() && !program.is_missing_types && !recipe.may_hold_state(&program) {
            // Releasing a program can take the driver a while, so this outlives the lock.
            let _evicted = self.0.lock().push(memory_key, Arc::clone(&program));
        }
        Ok((program, origin))
    }

    /// Keeps later builds from getting `program`.
    pub(crate) fn forget(&self, program: &Arc<Program>) {
        let mut programs = self.0.lock();
        let found = programs.iter().find(|(_, kept)| Arc::ptr_eq(kept, program));
        if let Some(key) = found.map(|(key, _)| key.clone()) {
            programs.pop(&key);
        }
    }
}

/// The device to name to the driver, for a build that must run on `device`.
fn build_device<'a>(backend: &Backend, device: &'a Device) -> Result<&'a Device> {
    let target = match device.lineage().last() {
        Some(root) if device.driver().workarounds.lists_root_devices => root,
        _ => device,
    };
    if !backend.devices.contains(device) && !backend.devices.contains(target) {
        bail!(
            ContextMismatch,
            "cannot build for {device}, which is not a device of the context"
        );
    }
    Ok(target)
}

fn through_disk(recipe: &Recipe<'_>, disk: &Disk, key: &Key) -> Result<(Program, Origin)> {
    let found = disk.load(key);
    let is_first_build = found == Stored::Miss;
    if let Stored::Hit(entry) = found {
        // SAFETY: the entry passed its checksum, and its key covers recipe, driver and device.
        match unsafe { recipe.load(entry) } {
            Ok(program) => return Ok((program, Origin::Disk)),
            Err(error) => log::info!("rebuilding a cached program: {error}"),
        }
    }
    let program = compile_and_store(recipe, disk, key, is_first_build)?;
    Ok((program, Origin::Compiler))
}

fn compile_and_store(
    recipe: &Recipe<'_>,
    disk: &Disk,
    key: &Key,
    is_first_build: bool,
) -> Result<Program> {
    let program = recipe.compile()?;
    if program.is_missing_types {
        return Ok(program);
    }
    let driver = recipe.device.driver();
    if driver.workarounds.binary_spoils_variables && recipe.may_hold_state(&program) {
        return Ok(program);
    }
    if driver.tuning.defer_binaries {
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
                Some(&CachedProgram {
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
