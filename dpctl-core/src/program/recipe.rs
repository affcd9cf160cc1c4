//! The inputs of a build, checked and ready for a driver.

use std::convert::identity;
use std::ffi::CString;

use super::spirv::{Form, Route, Specialization, Spirv, Translated};
use super::unit::{Input, Unit};
use super::{Program, Source, Target, options, probe, ptx, signatures};
use crate::cache::{self, CachedProgram};
use crate::cl;
use crate::device::Device;
use crate::driver::{SubBuffers, pocl_cache};
use crate::error::{Error, ErrorKind, Result, bail, error};
use crate::schedule::exit;
use crate::signature::Signature;

/// Asks a driver to keep what it knows about parameters.
const ARG_INFO: &str = "-cl-kernel-arg-info";
/// A larger binary is not searched for variables, and is taken to have some.
const MAX_PTX_BYTES: usize = 64 << 20;

pub(crate) enum Code<'a> {
    Source(Unit<'a>),
    Spirv(Box<Spirv<'a>>),
}

impl<'a> Code<'a> {
    pub(crate) fn source(source: &'a Source<'_>, device: &Device) -> Result<Self> {
        if !device.info().compiler_available {
            bail!(Unsupported, "{device} has no OpenCL C compiler");
        }
        Unit::new(source).map(Self::Source)
    }

    pub(crate) fn spirv(
        bytes: &[u8],
        specializations: &'a [Specialization<'a>],
        device: &Device,
        route: Route,
    ) -> Result<Self> {
        let spirv = Spirv::new(bytes, specializations, device, route)?;
        Ok(Self::Spirv(Box::new(spirv)))
    }

    pub(super) fn translated(&self) -> Option<&Translated> {
        match self {
            Self::Source(_) => None,
            Self::Spirv(spirv) => spirv.translated(),
        }
    }
}

/// What to build, how, and for which device.
pub(super) struct Recipe<'a> {
    pub(super) context: &'a cl::Context,
    pub(super) device: &'a Device,
    pub(super) code: Code<'a>,
    pub(super) options: &'a str,
}

impl Recipe<'_> {
    /// Whether the same recipe always gives the same program.
    pub(super) fn is_pure(&self) -> bool {
        match &self.code {
            Code::Source(unit) => unit.is_pure,
            Code::Spirv(..) => cache::is_pure(b"", self.options),
        }
    }

    /// Whether `program` may have variables of its own, which two bundles must not share.
    pub(super) fn may_hold_state(&self, program: &Program) -> bool {
        if let Code::Spirv(spirv) = &self.code {
            return spirv.module.has_global_variables();
        }
        let workarounds = &self.device.driver().workarounds;
        if workarounds.variables_show_only_in_ptx {
            let binary = program.handle.binary(self.device.handle(), MAX_PTX_BYTES);
            return !binary.is_ok_and(|binary| ptx::lacks_variables(&binary));
        }
        let bytes = || {
            let can_ask = self.device.usable_version() >= (2, 0);
            can_ask.then(|| program.handle.global_variable_bytes(self.device.handle()))
        };
        if self.is_opencl_c_2() {
            return workarounds.hides_global_variables || !matches!(bytes(), Some(Ok(0)));
        }
        // A driver may compile a later version of the language than it was asked for.
        !workarounds.counts_constants_as_variables && !matches!(bytes(), None | Some(Ok(0)))
    }

    /// Keeps in `program` what its [shifted](super::shifted) kernels will be built from.
    pub(super) fn prepare_to_shift(&self, program: &mut Program) {
        let rarely_needs_them =
            self.device.driver().guarantees.sub_buffers == SubBuffers::Addresses;
        program.rebuild = match (&self.code, self.code.translated()) {
            _ if self.may_hold_state(program) => {
                Err("its program may have variables, of which a second build would have its own")
            }
            (Code::Source(unit), _) if !unit.is_pure && rarely_needs_them => {
                Err("its source reads files, which may have changed since")
            }
            (Code::Source(unit), _) => {
                program.must_shift_now = !unit.is_pure;
                Ok(unit.source.clone().into_owned())
            }
            (_, Some(translated)) => {
                let mut source = Source::new(translated.source.clone().into_bytes());
                source.add_options(&translated.options(self.options));
                Ok(source)
            }
            (_, None) => Err("it is SPIR-V that the driver built, unless DPCTL_SPIRV=translate"),
        };
    }

    /// Runs the driver's compiler.
    pub(super) fn compile(&self) -> Result<Program> {
        match &self.code {
            Code::Source(unit) => self.compile_source(&unit.prepare(self.prelude())?),
            Code::Spirv(spirv) => self.compile_spirv(spirv),
        }
    }

    /// The lines that this driver needs in front of any OpenCL C.
    fn prelude(&self) -> &'static str {
        match self.device.driver().workarounds.signed_global_size {
            true => "#define get_global_size(axis) ((size_t)(uint)get_global_size(axis))\n",
            false => "",
        }
    }

    /// An option, or else a line of source, that turns off the warnings about text of our own.
    fn silence(&self) -> (&'static str, &'static str) {
        match self.device.driver().workarounds.silence_sticks {
            true => ("", "#pragma clang diagnostic ignored \"-Weverything\"\n"),
            false => ("-w", ""),
        }
    }

    fn compile_source(&self, input: &Input) -> Result<Program> {
        let build = |our_options: &str, appendix: &str| {
            let text = CString::new([&input.text, appendix.as_bytes()].concat())
                .map_err(|_| error!(Build, "the source holds a NUL byte"))?;
            let handle = cl::Program::with_source(self.context, &text)?;
            // Ours come first, where an unfinished option of the caller's cannot swallow them.
            let options = format!("{our_options} {}", input.options);
            let log = self.build(&handle, &options, |log| input.restore_log(&log))?;
            Ok((handle, log))
        };
        let may_be_our_doing = |error: &Error| {
            self.device.driver().workarounds.arg_info_needs_parameters
                && error.build_log().is_some_and(|log| log.contains("ptxas"))
        };
        let (handle, log) = match build(ARG_INFO, "") {
            Err(error) if may_be_our_doing(&error) => build("", ""),
            built => built,
        }?;
        let mut kernels = signatures::of_program(&handle, self.device.driver())?;
        let probed = probe::resolve_types(&mut kernels, |appendix| {
            let (option, pragma) = self.silence();
            let options = format!("{ARG_INFO} {option} {}", probe::OPTIONS);
            Ok(build(&options, &format!("\n{pragma}{appendix}"))?.0)
        })
        .inspect_err(|error| log::warn!("the types of some parameters go unchecked: {error}"));
        Ok(Program {
            is_missing_types: probed.is_err(),
            ..self.program(handle, kernels, log)?
        })
    }

    fn compile_spirv(&self, spirv: &Spirv<'_>) -> Result<Program> {
        let (handle, log) = match &spirv.form {
            Form::Native(constants) => {
                let words = spirv.module.words_for_driver();
                let handle = cl::Program::with_spirv(self.context, bytemuck::cast_slice(&words))
                    .map_err(|error| self.failure(error, ""))?;
                for constant in *constants {
                    handle.specialize(constant.id, constant.value)?;
                }
                let log = self.build(&handle, self.options, identity)?;
                (handle, log)
            }
            Form::Translated(translated) => {
                let (option, pragma) = self.silence();
                let text = CString::new([pragma, self.prelude(), &translated.source].concat())
                    .map_err(|_| error!(Build, "the translated module holds a NUL byte"))?;
                let handle = cl::Program::with_source(self.context, &text)?;
                // A mistake in the options is one on every driver.
                driver_options(self.options)?;
                let options = format!("{option} {}", translated.options(self.options));
                let log = self.build(&handle, &options, identity)?;
                (handle, translated.warnings() + &log)
            }
        };
        self.program(handle, spirv.signatures(), log)
    }

    fn program(
        &self,
        handle: cl::Program,
        kernels: Vec<Signature>,
        log: String,
    ) -> Result<Program> {
        let translated = self.code.translated().map(|t| t.kernels.clone());
        Ok(Program {
            translated: translated.unwrap_or_default(),
            ..Program::new(handle, vec![self.target()?], kernels, log)
        })
    }

    /// Loads what an earlier [`Self::compile`] made.
    ///
    /// # Safety
    ///
    /// `entry` is intact, and was stored for this recipe on the same driver and device.
    pub(super) unsafe fn load(&self, entry: CachedProgram) -> Result<Program> {
        let (context, device) = (self.context, self.device.handle());
        // SAFETY: the caller's promise.
        let handle = unsafe { cl::Program::with_binary(context, device, &entry.binary) }?;
        let options = options::replace_quoted_folders(self.options, |_| Ok(String::new()))?;
        let options = match (&self.code, self.code.translated()) {
            (Code::Source(_), _) => format!("{ARG_INFO} {options}"),
            (_, Some(translated)) => translated.options(&options),
            (_, None) => options,
        };
        self.build(&handle, &options, identity)?;
        self.program(handle, entry.kernels, entry.log)
    }

    /// Builds `handle` and gives its log, which `edit_log` sees first whether or not the build fails.
    fn build(
        &self,
        handle: &cl::Program,
        options: &str,
        edit_log: impl FnOnce(String) -> String,
    ) -> Result<String> {
        let options = driver_options(options)?;
        let built = handle.build(self.device.handle(), &options);
        exit::note_build();
        let log = handle.build_log(self.device.handle()).map(edit_log);
        match built {
            Ok(()) => log,
            Err(error) => {
                let log = log.unwrap_or_default();
                Err(self.failure(error, &log).with_build_log(log))
            }
        }
    }

    fn failure(&self, error: Error, log: &str) -> Error {
        use opencl_sys::{CL_INVALID_BUILD_OPTIONS, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES};

        let what = match self.code {
            Code::Source(_) => "the source",
            _ if self.code.translated().is_some() => "the SPIR-V module, translated to OpenCL C,",
            Code::Spirv(..) => "the SPIR-V module",
        };
        let (device, options) = (self.device, self.options);
        let sign = device.driver().workarounds.log_of_bad_options;
        let has_bad_options = error.opencl_code() == Some(CL_INVALID_BUILD_OPTIONS)
            || sign.is_some_and(|sign| log.contains(sign));
        let (kind, doing) = match error.opencl_code() {
            _ if has_bad_options => (
                ErrorKind::Build,
                format!("{device} refuses the build options `{options}`"),
            ),
            Some(CL_OUT_OF_HOST_MEMORY | CL_OUT_OF_RESOURCES) => (
                ErrorKind::Driver,
                format!("cannot build {what} for {device}"),
            ),
            _ => (
                ErrorKind::Build,
                format!("{what} does not build for {device}"),
            ),
        };
        let needs_cache = device.driver().workarounds.needs_pocl_cache;
        match needs_cache.then(pocl_cache::fault).flatten() {
            Some(fault) => error.during(
                kind,
                format!("{doing}, since {fault}; {}", pocl_cache::REMEDY),
            ),
            None => error.during(kind, doing),
        }
    }

    fn target(&self) -> Result<Target> {
        let is_old_source = matches!(self.code, Code::Source(_)) && !self.is_opencl_c_2()
            || self.code.translated().is_some();
        let asks_for_uniform = self.options.contains("-cl-uniform-work-group-size");
        Target::new(self.device.clone(), is_old_source || asks_for_uniform)
    }

    /// Whether the options choose OpenCL C 2.0 or later. The standard's default is 1.2.
    fn is_opencl_c_2(&self) -> bool {
        let mut versions = self.options.split("-cl-std=").skip(1);
        versions.any(|version| !version.to_ascii_uppercase().starts_with("CL1"))
    }
}

fn driver_options(options: &str) -> Result<CString> {
    // An empty shell variable is enough to leave one of these, and a driver may crash on it.
    if let Some(option @ ("-D" | "-I" | "-U")) = options.split_whitespace().next_back() {
        bail!(
            Build,
            "the build options end in `{option}`, which needs a value"
        );
    }
    // Drivers split options at spaces only.
    CString::new(options.replace(['\t', '\r', '\n'], " ").trim())
        .map_err(|_| error!(InvalidArgument, "the build options hold a NUL byte"))
}
