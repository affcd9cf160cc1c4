//! Pointers into the middle of a buffer, on the buffer tier.
//!
//! Each becomes a sub-buffer if the driver can make one there. If it cannot, the launch goes to the
//! kernel's [shifted](crate::program::shifted) twin, and if there is none, it is refused.
//! On a driver whose sub-buffers may be more than addresses, the twin comes first.

use std::sync::Arc;

use opencl_sys::CL_MISALIGNED_SUB_BUFFER_OFFSET;
use smallvec::SmallVec;

use super::{Kernel, KernelBundle, KernelInfo};
use crate::arg::{Arg, ScalarType};
use crate::cl::{self, Location};
use crate::device::Device;
use crate::driver::SubBuffers;
use crate::error::{Error, ErrorKind, Result, bail, error};
use crate::program::Program;
use crate::program::shifted::{self, Original};
use crate::signature::{Parameter, ParameterKind};

/// How to launch a kernel whose pointers are not all at the start of a buffer.
pub(super) enum Plan<'a> {
    /// With a sub-buffer in place of the argument at each of these indices.
    SubBuffers(Vec<(usize, cl::Mem)>),
    /// As this kernel, with each pointer at the start of its buffer, and with these offsets after the
    /// other arguments.
    Shifted(&'a Kernel, Vec<[u8; 8]>),
}

impl Plan<'_> {
    /// The arguments to set in place of `args`, which point to `locations`.
    pub(super) fn rewrite<'a>(
        &'a self,
        args: &[Arg<'a>],
        locations: &[Location],
    ) -> (SmallVec<[Arg<'a>; 16]>, SmallVec<[Location; 8]>) {
        let (mut new_args, mut starts) = (SmallVec::from_slice(args), SmallVec::new());
        for (index, location) in pointers(args, locations) {
            let part = match self {
                Self::SubBuffers(parts) => parts.iter().find(|(at, _)| *at == index),
                Self::Shifted(..) => None,
            };
            let start = location.region_start();
            new_args[index] = match part {
                Some((_, part)) => Arg::Buffer(part.raw()),
                None => {
                    starts.push(start);
                    Arg::Pointer(start.as_ptr())
                }
            };
        }
        if let Self::Shifted(_, offsets) = self {
            new_args.extend(
                offsets
                    .iter()
                    .map(|bytes| Arg::Scalar(ScalarType::U64, bytes)),
            );
        }
        (new_args, starts)
    }
}

/// The index and the location of each pointer argument that is not null.
fn pointers(args: &[Arg], locations: &[Location]) -> impl Iterator<Item = (usize, Location)> {
    let indices = (0..args.len()).filter(|&index| args[index].is_address());
    indices.zip(locations.iter().copied())
}

impl Kernel {
    pub(super) fn plan_interior(
        &self,
        buffers: &cl::Buffers,
        args: &[Arg],
        locations: &[Location],
    ) -> Result<Plan<'_>> {
        let shifted = |twin| Plan::Shifted(twin, self.offsets(args, locations));
        if self.context().backend().driver.guarantees.sub_buffers == SubBuffers::Separate {
            match self.shifted() {
                Ok(twin) => return Ok(shifted(twin)),
                Err(fault) if fault.kind() == ErrorKind::Driver => return Err(fault),
                Err(reason) => self.refuse_overlapping_parts(args, locations, reason)?,
            }
        }
        let mut parts = Vec::new();
        for (index, location) in pointers(args, locations).filter(|(_, at)| at.offset() > 0) {
            match self.sub_buffer(buffers, location)? {
                Some(part) => parts.push((index, part)),
                None => {
                    let explain = |reason| self.cannot_pass(index, location.offset(), reason);
                    return self.shifted().map(shifted).map_err(explain);
                }
            }
        }
        Ok(Plan::SubBuffers(parts))
    }

    /// A sub-buffer runs to its buffer's end, so it overlaps any other argument in that buffer. OpenCL
    /// defines that only for reading. `reason` says why the kernel has no twin.
    fn refuse_overlapping_parts(
        &self,
        args: &[Arg],
        locations: &[Location],
        reason: Error,
    ) -> Result<()> {
        let only_reads =
            |index: usize| self.parameters().get(index).and_then(Parameter::is_const) == Some(true);
        for (index, part) in pointers(args, locations).filter(|(_, at)| at.offset() > 0) {
            let conflict = pointers(args, locations).find(|&(other, at)| {
                other != index
                    && at.region_start().address() == part.region_start().address()
                    && !(only_reads(index) && only_reads(other))
            });
            if let Some((other, _)) = conflict {
                let doing = format!(
                    "the arguments for {} and for parameter {other} point into one allocation. Without \
                     shared virtual memory, the driver may lose writes through them. Pass the allocation's \
                     start and indices, since the kernel cannot be wrapped in one that adds the offsets",
                    self.describe_parameter(index)
                );
                return Err(reason.during(ErrorKind::Unsupported, doing));
            }
        }
        Ok(())
    }

    /// The rest of the buffer from `location` on, or `None` if no sub-buffer can start there.
    fn sub_buffer(&self, buffers: &cl::Buffers, location: Location) -> Result<Option<cl::Mem>> {
        let backend = self.context().backend();
        buffers.with_buffer(location, |buffer, offset, rest| {
            if rest == 0 || !backend.may_start_sub_buffer(offset) {
                return Ok(None);
            }
            match buffer.part(offset, rest) {
                Err(e) if e.opencl_code() == Some(CL_MISALIGNED_SUB_BUFFER_OFFSET) => Ok(None),
                part => part.map(Some),
            }
        })
    }

    /// One for each pointer parameter.
    fn offsets(&self, args: &[Arg], locations: &[Location]) -> Vec<[u8; 8]> {
        let mut locations = locations.iter();
        let offsets = args
            .iter()
            .zip(self.parameters())
            .filter_map(|(arg, parameter)| {
                let location = arg.is_address().then(|| locations.next()).flatten();
                let offset = location.map_or(0, |location| location.offset() as u64);
                (parameter.kind() == ParameterKind::Pointer).then(|| offset.to_ne_bytes())
            });
        offsets.collect()
    }

    fn shifted(&self) -> Result<&Self> {
        if let Some(twin) = self.0.shifted.get() {
            return Ok(twin);
        }
        let guarantees = &self.context().backend().driver.guarantees;
        if self.info().local_mem_size > 0 && !guarantees.called_kernels_have_locals {
            bail!(
                Unsupported,
                "it declares `local` variables, which OpenCL does not promise to a kernel that \
                 another calls"
            );
        }
        let Some(bundle) = &self.0.bundle else {
            bail!(Unsupported, "other code built it");
        };
        let (twins, name) = (bundle.shifted()?, shifted::name(&self.handle().name()?));
        if !twins.has_kernel(&name) {
            bail!(
                Unsupported,
                "it takes an image, or a type whose name the driver does not tell"
            );
        }
        let twin = Self::renamed(&twins, &name, self.name())?;
        Ok(self.0.shifted.get_or_init(|| twin))
    }

    #[cold]
    fn cannot_pass(&self, index: usize, offset: usize, reason: Error) -> Error {
        let (parameter, backend) = (self.describe_parameter(index), self.context().backend());
        let kind = match reason.kind() {
            ErrorKind::Build => ErrorKind::Unsupported,
            kind => kind,
        };
        let doing = format!(
            "the argument for {parameter} points {offset} bytes into its allocation. Without shared \
             virtual memory, the driver takes only a multiple of {} bytes that is short of the end. \
             Pass the allocation's start and an index, since the kernel cannot be wrapped in one \
             that adds the offset",
            backend.sub_buffer_alignment()
        );
        reason.during(kind, doing)
    }
}

impl KernelBundle {
    /// The same program, with a shifted twin for each kernel that can have one.
    pub(super) fn shifted(&self) -> Result<Self> {
        let program = self.program();
        let twins = match program.shifted.get() {
            Some(known) => known.clone(),
            None => match self.build_shifted() {
                // The next try may get past a fault of the driver's.
                Err(e) if e.kind() == ErrorKind::Driver && !program.must_shift_now => Err(e),
                built => program.shifted.get_or_init(|| built).clone(),
            },
        };
        twins.map(|twins| Self::new(self.context(), twins))
    }

    fn build_shifted(&self) -> Result<Arc<Program>> {
        let (program, context) = (self.program(), self.context());
        let source = (program.rebuild.as_ref()).map_err(|why| error!(Unsupported, "{why}"))?;
        // A program for a sub-device may have been built for its root, which the context lacks.
        let target = program.first_device();
        let is_within_target = |device: &&Device| device.lineage().any(|whole| whole == target);
        let device = match context.devices().contains(target) {
            true => target,
            false => (context.devices().iter().find(is_within_target)).unwrap_or(target),
        };
        // A module's own signatures are in SPIR-V's terms, and we need those of its translation.
        let as_source = (program.is_translated())
            .then(|| Self::compile_alone(context, device, source))
            .transpose()?;
        let plain = as_source.as_ref().map_or(program, Self::program);
        let originals = plain.kernels.iter().map(|signature| {
            let info = KernelInfo::read(&plain.new_kernel(&signature.name)?, target)?;
            Ok(Original {
                signature,
                group_size: info.required_work_group_size,
                sub_group_size: info.compile_sub_group_size,
            })
        });
        let source = shifted::append(source, originals.collect::<Result<Vec<_>>>()?.into_iter())?;
        Self::compile_alone(context, device, &source).map(Self::into_program)
    }
}
