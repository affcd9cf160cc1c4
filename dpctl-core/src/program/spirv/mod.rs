//! Gets a SPIR-V module ready for a driver: as it is, or translated to OpenCL C.

mod signatures;
mod translation;

use dpctl_spirv::Module;

pub(crate) use self::translation::Translated;
pub use self::translation::{Translation, translate_spirv};
use crate::device::Device;
use crate::env;
use crate::error::{Result, bail, error};
use crate::signature::Signature;

/// The value for one specialization constant of a SPIR-V module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Specialization<'a> {
    /// The constant's `SpecId`.
    pub id: u32,
    /// The bytes of the value. A boolean takes one.
    pub value: &'a [u8],
}

/// Which ways to a driver `DPCTL_SPIRV` leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// Translate only what the driver does not take.
    Auto,
    Native,
    Translate,
}

impl Route {
    pub(crate) fn chosen() -> Result<Self> {
        let expected = "`auto`, `native` or `translate`";
        let route = env::parse("DPCTL_SPIRV", expected, |text| {
            match text.to_lowercase().as_str() {
                "auto" => Some(Self::Auto),
                "native" => Some(Self::Native),
                "translate" => Some(Self::Translate),
                _ => None,
            }
        });
        Ok(route?.unwrap_or(Self::Auto))
    }

    /// Whether some module can be built for `device`.
    pub(crate) fn reaches(self, device: &Device) -> bool {
        let info = device.info();
        self != Self::Translate && !info.spirv_versions.is_empty()
            || self != Self::Native && info.compiler_available
    }
}

/// A valid module that suits its device.
pub(crate) struct Spirv<'a> {
    pub(super) module: Module,
    pub(super) form: Form<'a>,
}

/// What the driver gets.
pub(super) enum Form<'a> {
    /// The module, with values for its constants.
    Native(&'a [Specialization<'a>]),
    Translated(Translated),
}

impl<'a> Spirv<'a> {
    pub(crate) fn new(
        bytes: &[u8],
        specializations: &'a [Specialization<'a>],
        device: &Device,
        route: Route,
    ) -> Result<Self> {
        let module = parse(bytes)?;
        check_specializations(&module, specializations)?;
        let native = check_native(&module, specializations, device);
        let is_native = match route {
            Route::Auto => native.is_ok() || !device.info().compiler_available,
            forced => forced == Route::Native,
        };
        let address_bits = device.info().address_bits;
        if module.address_bits() != address_bits {
            bail!(
                Build,
                "the SPIR-V module has {}-bit pointers, but {device} has {address_bits}-bit pointers",
                module.address_bits()
            );
        }
        if is_native && native.is_ok() && route == Route::Auto && module.has_unpublished_extension()
        {
            // Intel's driver ends the process at an extension that it does not know. So it gets
            // such a module only if that really uses something which cannot be translated.
            let is_whole = |spirv: &Self| spirv.signatures().len() == module.kernels().len();
            let translated = Self::new(bytes, specializations, device, Route::Translate);
            if let Some(translated) = translated.ok().filter(is_whole) {
                return Ok(translated);
            }
        }
        if is_native {
            let form = native.map(|()| Form::Native(specializations))?;
            return Ok(Self { module, form });
        }
        if !device.info().compiler_available {
            bail!(
                Unsupported,
                "{device} has no OpenCL C compiler to translate SPIR-V for"
            );
        }
        let module = match specializations {
            [] => module,
            _ => {
                let values = Vec::from_iter(specializations.iter().map(|s| (s.id, s.value)));
                module
                    .specialize(&values)
                    .map_err(|error| error!(Build, "{error}"))?
            }
        };
        let form = Form::Translated(Translated::new(&module, Some(device))?);
        Ok(Self { module, form })
    }

    pub(super) fn translated(&self) -> Option<&Translated> {
        match &self.form {
            Form::Native(_) => None,
            Form::Translated(translated) => Some(translated),
        }
    }

    /// The kernels that a program built from it has.
    pub(super) fn signatures(&self) -> Vec<Signature> {
        let kernels = self.module.kernels().into_iter();
        let is_built = |name: &str| self.translated().is_none_or(|t| t.kernels[name].is_ok());
        (kernels.filter(|kernel| is_built(&kernel.name)))
            .map(signatures::of_kernel)
            .collect()
    }
}

pub(super) fn parse(bytes: &[u8]) -> Result<Module> {
    Module::parse(bytes).map_err(|error| error!(Build, "{error}"))
}

fn check_specializations(module: &Module, specializations: &[Specialization<'_>]) -> Result<()> {
    let constants = module.specialization_constants();
    for &Specialization { id, value } in specializations {
        match constants.get(&id) {
            None => bail!(
                InvalidArgument,
                "the SPIR-V module has no specialization constant {id}: its ids are {:?}",
                constants.keys()
            ),
            Some(&Some(size)) if size != value.len() => bail!(
                InvalidArgument,
                "specialization constant {id} takes {size} bytes, but was given {}",
                value.len()
            ),
            Some(_) => {}
        }
    }
    Ok(())
}

/// Checks that the driver takes the module as it is.
fn check_native(
    module: &Module,
    specializations: &[Specialization<'_>],
    device: &Device,
) -> Result<()> {
    let (major, minor) = module.version();
    match device.info().spirv_versions.iter().max() {
        None => bail!(Unsupported, "the driver of {device} does not take SPIR-V"),
        Some(&newest) if newest < (major.into(), minor.into()) => bail!(
            Unsupported,
            "the module is SPIR-V {major}.{minor}, but {device} takes at most {}.{}",
            newest.0,
            newest.1
        ),
        Some(_) if !specializations.is_empty() && device.usable_version() < (2, 2) => bail!(
            Unsupported,
            "specialization constants need OpenCL 2.2, which {device} lacks"
        ),
        Some(_) => Ok(()),
    }
}
