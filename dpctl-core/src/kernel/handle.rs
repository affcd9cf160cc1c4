//! Checks the OpenCL objects that other code gives as arguments. Drivers take a buffer for an image
//! or a sampler on trust, and crash when the kernel runs.

use opencl_sys::{
    CL_MEM_OBJECT_BUFFER, CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_ARRAY,
    CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D_ARRAY,
    CL_MEM_OBJECT_IMAGE3D, CL_MEM_OBJECT_PIPE, cl_context, cl_mem_object_type,
};

use super::Kernel;
use crate::arg::Arg;
use crate::cl;
use crate::error::{Result, bail};
use crate::signature::{Parameter, ParameterKind};

/// Each type of memory object, how the names of the types that take it start, and what messages
/// call it. Of two rows that match a name, the first counts.
const MEMORY_TYPES: [(cl_mem_object_type, &str, &str); 7] = [
    (
        CL_MEM_OBJECT_IMAGE1D_ARRAY,
        "image1d_array_",
        "an array of 1-D images",
    ),
    (
        CL_MEM_OBJECT_IMAGE1D_BUFFER,
        "image1d_buffer_",
        "a 1-D image over a buffer",
    ),
    (CL_MEM_OBJECT_IMAGE1D, "image1d_", "a 1-D image"),
    (
        CL_MEM_OBJECT_IMAGE2D_ARRAY,
        "image2d_array_",
        "an array of 2-D images",
    ),
    (CL_MEM_OBJECT_IMAGE2D, "image2d_", "a 2-D image"),
    (CL_MEM_OBJECT_IMAGE3D, "image3d_", "a 3-D image"),
    (CL_MEM_OBJECT_PIPE, "pipe ", "a pipe"),
];

/// What a parameter takes, or what a handle has turned out to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Memory(cl_mem_object_type),
    /// An image whose shape a `typedef` hides.
    AnyImage,
    /// A memory object, for a parameter of which nothing is known.
    AnyMemory,
    Sampler,
}

impl Kind {
    /// What `parameter` takes, if that is an object that can be checked.
    fn taken_by(parameter: &Parameter) -> Option<Self> {
        let type_name = parameter.type_name().unwrap_or_default();
        match parameter.kind() {
            ParameterKind::Pointer => Some(Self::Memory(CL_MEM_OBJECT_BUFFER)),
            ParameterKind::Image => {
                let row = MEMORY_TYPES.iter().find(|row| type_name.starts_with(row.1));
                Some(row.map_or(Self::AnyImage, |row| Self::Memory(row.0)))
            }
            ParameterKind::Handle => (type_name != "queue_t").then_some(Self::Sampler),
            _ => Some(Self::AnyMemory),
        }
    }

    fn accepts(self, given: Self) -> bool {
        match (self, given) {
            (Self::AnyImage, Self::Memory(given)) => {
                !matches!(given, CL_MEM_OBJECT_BUFFER | CL_MEM_OBJECT_PIPE)
            }
            (Self::AnyMemory, Self::Memory(_)) => true,
            _ => self == given,
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Memory(kind) => {
                let row = MEMORY_TYPES.iter().find(|row| row.0 == kind);
                row.map_or("a buffer", |row| row.2)
            }
            Self::AnyImage => "an image",
            Self::AnyMemory => "a memory object",
            Self::Sampler => "a sampler",
        }
    }
}

impl Kernel {
    /// If `arg` is an OpenCL handle, checks its kind and its context against the parameter at `index`.
    ///
    /// # Safety
    ///
    /// Such a handle must not have been released.
    #[inline]
    pub(crate) unsafe fn check_handle(&self, index: usize, arg: &Arg<'_>) -> Result<()> {
        let address = match (*arg, self.parameters()[index].kind()) {
            (Arg::Buffer(buffer), _) => buffer.expose_provenance(),
            (Arg::Raw(bytes), ParameterKind::Handle) => {
                bytes.try_into().map_or(0, usize::from_ne_bytes)
            }
            _ => return Ok(()),
        };
        // SAFETY: the caller's promise.
        unsafe { self.check_object(index, address) }
    }

    /// # Safety
    ///
    /// As for [`Self::check_handle`].
    unsafe fn check_object(&self, index: usize, address: usize) -> Result<()> {
        let Some(wanted) = Kind::taken_by(&self.parameters()[index]) else {
            return Ok(());
        };
        let (parameter, taken) = (self.describe_parameter(index), wanted.describe());
        if address == 0 {
            if wanted.accepts(Kind::Memory(CL_MEM_OBJECT_BUFFER)) {
                return Ok(());
            }
            bail!(
                KernelArgument,
                "{parameter} takes {taken}, but was given null"
            );
        }
        let (context, device) = (
            &self.context().backend().handle,
            &self.0.targets[0].0.device,
        );
        if wanted == Kind::Sampler
            && device.driver().workarounds.sampler_typedefs_crash
            && self.parameters()[index].type_name() != Some("sampler_t")
        {
            bail!(
                Unsupported,
                "the driver of {device} would crash on {parameter}: declare it as `sampler_t`, \
                 without the `typedef`"
            );
        }
        // SAFETY: the caller's promise.
        let Some(object) = (unsafe { cl::Object::at(address, context, device.handle()) }) else {
            bail!(
                ContextMismatch,
                "{parameter} takes {taken}, but was given {address:#x}, which is not an OpenCL \
                 object or belongs to another context"
            );
        };
        match identify(object, wanted)? {
            Some((given, _)) if !wanted.accepts(given) => bail!(
                KernelArgument,
                "{parameter} takes {taken}, but was given {}",
                given.describe()
            ),
            Some((_, owner)) if owner != context.raw() => bail!(
                ContextMismatch,
                "{parameter} was given {taken} that belongs to another context"
            ),
            Some(_) => Ok(()),
            None => bail!(
                KernelArgument,
                "{parameter} takes {taken}, but was given an OpenCL object of another kind"
            ),
        }
    }
}

/// The object's kind and context. A right argument is asked only the questions that suit it.
fn identify(object: cl::Object, wanted: Kind) -> Result<Option<(Kind, cl_context)>> {
    if wanted == Kind::Sampler {
        if let Some(context) = object.as_sampler()? {
            return Ok(Some((Kind::Sampler, context)));
        }
    }
    Ok((object.as_memory()?).map(|(kind, context)| (Kind::Memory(kind), context)))
}
