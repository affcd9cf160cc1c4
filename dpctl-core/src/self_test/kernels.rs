//! Checks of builds and launches.

use std::time::{Duration, Instant};

use super::rig::{KINDS, Rig, add, extents, hold_up, line};
use super::{HELD, Verdict};
use crate::arg::{Arg, ScalarType, UsmKind};
use crate::cl;
use crate::device::Device;
use crate::error::{ErrorKind, Result, bail};
use crate::kernel::KernelBundle;
use crate::program::Specialization;
use crate::range::NdRange;

pub(super) fn builds(device: &Device) -> Result<Verdict> {
    let rig = Rig::new(device)?;
    let bundle = rig.bundle()?;
    let mut names = Vec::from_iter(bundle.kernel_names());
    names.sort_unstable();
    if names != ["add", "add_through", "blend", "last_id", "neighbours"] {
        bail!(Driver, "a program of five kernels lists {names:?}");
    }
    let broken = "kernel void broken(global int *x) { *x = undeclared; }";
    match KernelBundle::from_source(rig.context(), device, broken, "") {
        Err(error)
            if error
                .build_log()
                .is_some_and(|log| log.contains("undeclared")) => {}
        Err(error) => bail!(Driver, "a failed build does not name its mistake: {error}"),
        Ok(_) => bail!(Driver, "source with a mistake in it builds"),
    }
    match bundle.kernel("add")?.data_type(1) {
        Some(_) => HELD,
        None => Ok(Verdict::Held(
            "the driver gives no types of parameters".into(),
        )),
    }
}

/// Does what the cache on disk does, whatever that holds.
pub(super) fn binaries(device: &Device) -> Result<Verdict> {
    let rig = Rig::new(device)?;
    let (context, handle) = (&rig.context().backend().handle, device.handle());
    let source = c"kernel void add(global uchar *x, uchar k) { x[get_global_id(0)] += k; }";
    let original = cl::Program::with_source(context, source)?;
    original.build(handle, c"")?;
    let binary = match original.binary(handle, 64 << 20) {
        Ok(binary) => binary,
        Err(error) => {
            return Ok(Verdict::Skipped(format!(
                "nothing is cached on disk: {error}"
            )));
        }
    };
    // SAFETY: the driver has just given it, for this device.
    let loaded = unsafe { cl::Program::with_binary(context, handle, &binary) }?;
    loaded.build(handle, c"")?;
    // SAFETY: the program is live.
    let kernel = unsafe { KernelBundle::from_native(loaded.raw()) }?.kernel("add")?;
    let memory = rig.upload(UsmKind::Device, &[1; 64])?;
    add(&rig.queue, &kernel, &memory, 2, &[])?;
    rig.expect("the result of a kernel from a binary", &memory, &[3; 64])?;
    HELD
}

pub(super) fn ranges(device: &Device) -> Result<Verdict> {
    let rig = Rig::new(device)?;
    let kernel = rig.kernel("neighbours")?;
    let group = if kernel.info().work_group_size >= 4 {
        4
    } else {
        1
    };
    let range = NdRange {
        global: extents(&[8, 3])?,
        local: Some(extents(&[group, 1])?),
        offset: Some(extents(&[5, 2])?),
    };
    let out = rig.upload(UsmKind::Device, &[0; 8 * 3])?;
    let args = [Arg::Pointer(out.as_ptr()), Arg::Local(group)];
    // SAFETY: each work-item writes one byte of `out`, and one of local memory.
    unsafe { rig.queue.launch(&kernel, &range, &args, &[]) }?;
    let neighbour = |x: usize| x - x % group + (x + 1) % group;
    let ids = (0..8 * 3).map(|index| (5 + neighbour(index % 8) + 16 * (2 + index / 8)) as u8);
    rig.expect("the ids of the work-items", &out, &Vec::from_iter(ids))?;
    HELD
}

pub(super) fn large_range(device: &Device) -> Result<Verdict> {
    /// Each range is 32 times the one before, and is left out if it would take longer than this.
    const LIMIT: Duration = Duration::from_secs(3);

    if device.info().address_bits.min(usize::BITS) < 64 {
        return Ok(Verdict::Skipped("addresses have 32 bits".into()));
    }
    let rig = Rig::new(device)?;
    let kernel = rig.kernel("last_id")?;
    let run = |items: u64| -> Result<Duration> {
        let (out, last) = (
            rig.upload(UsmKind::Device, &[0; 16])?,
            (items - 1).to_ne_bytes(),
        );
        let args = [
            Arg::Pointer(out.as_ptr()),
            Arg::Scalar(ScalarType::U64, &last),
        ];
        let range = NdRange {
            local: None,
            ..line(items as usize)?
        };
        let start = Instant::now();
        // SAFETY: one work-item writes the 16 bytes.
        unsafe { rig.queue.launch(&kernel, &range, &args, &[]) }?.wait()?;
        let (time, expected) = (start.elapsed(), [last, items.to_ne_bytes()].concat());
        let what = format!("the last id and the size of a range of {items}");
        rig.expect(what, &out, &expected).map(|()| time)
    };
    for bits in [12, 17, 22, 27] {
        // The driver may compile the kernel during the first of the two.
        if 32 * run(1 << bits)?.min(run(1 << bits)?) > LIMIT {
            return Ok(Verdict::Skipped("the device would take too long".into()));
        }
    }
    let mut refused = Vec::new();
    for (items, name) in [((1 << 31) + 4096, "2^31"), ((1 << 32) + 4096, "2^32")] {
        match run(items) {
            Err(error) if error.kind() == ErrorKind::Range => refused.push(name),
            result => _ = result?,
        }
    }
    let detail = refused.first().map(|name| format!("refused past {name}"));
    Ok(Verdict::Held(detail.unwrap_or_default()))
}

pub(super) fn spirv(device: &Device) -> Result<Verdict> {
    const MODULE: &[u8] = include_bytes!("../../tests/spirv/constants.spv");

    if device.info().address_bits != 64 || !KernelBundle::can_build_spirv(device)? {
        return Ok(Verdict::Skipped("the device takes no 64-bit module".into()));
    }
    let rig = Rig::new(device)?;
    let constant = Specialization {
        id: 7,
        value: &40i32.to_ne_bytes(),
    };
    let bundle = KernelBundle::from_spirv(rig.context(), device, MODULE, "", &[constant])?;
    let (kernel, out) = (
        bundle.kernel("add_constant")?,
        rig.upload(UsmKind::Device, &[0; 16])?,
    );
    // SAFETY: each work-item writes one of the four integers.
    unsafe { (rig.queue).launch(&kernel, &line(4)?, &[Arg::Pointer(out.as_ptr())], &[]) }?;
    rig.expect(
        "the module's results",
        &out,
        bytemuck::cast_slice(&[40, 41, 42, 43]),
    )?;
    HELD
}

pub(super) fn stored_pointers(device: &Device) -> Result<Verdict> {
    let rig = Rig::new(device)?;
    let (kernel, range) = (rig.kernel("add_through")?, line(64)?);
    for kind in KINDS {
        for is_held_up in [false, true] {
            let target = rig.upload(kind, &[1; 64])?;
            match rig.context().set_indirect_use(target.as_ptr(), true) {
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    return Ok(Verdict::Skipped("this memory tier refuses them".into()));
                }
                declared => declared?,
            }
            let table = rig.upload(kind, &(target.as_ptr().addr() as u64).to_ne_bytes())?;
            is_held_up.then(|| hold_up(&rig.queue)).transpose()?;
            let args = [
                Arg::Pointer(table.as_ptr()),
                Arg::Scalar(ScalarType::U8, &[2]),
            ];
            // SAFETY: the table leads to a byte for each work-item.
            unsafe { rig.queue.launch(&kernel, &range, &args, &[]) }?;
            let what = format!("{kind} memory behind a stored pointer");
            rig.expect(what, &target, &[3; 64])?;
        }
    }
    HELD
}
