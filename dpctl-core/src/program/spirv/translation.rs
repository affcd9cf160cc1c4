//! A module as OpenCL C for one device.

use std::collections::BTreeMap;

use dpctl_spirv::{Module, SubGroups, Target, TranslatedKernel};
use opencl_sys::CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE;

use crate::device::Device;
use crate::error::{Error, Result, error};
use crate::program::options;

/// What [`translate_spirv`] gives.
#[derive(Clone, Debug)]
pub struct Translation {
    /// The OpenCL C.
    pub source: String,
    /// Why each of the kernels that it lacks was left out.
    pub refusals: Vec<Error>,
}

/// The OpenCL C that `module` is translated to for `device`, or for a plain OpenCL 1.2 device.
pub fn translate_spirv(module: &[u8], device: Option<&Device>) -> Result<Translation> {
    let Translated {
        source, kernels, ..
    } = Translated::new(&super::parse(module)?, device)?;
    let refusals = kernels.into_values().filter_map(Result::err).collect();
    Ok(Translation { source, refusals })
}

pub(crate) struct Translated {
    pub(crate) source: String,
    /// What became of each kernel, by the module's name for it.
    pub(crate) kernels: BTreeMap<String, Result<TranslatedKernel>>,
    /// The option for the version of OpenCL C that it needs, if that is not 1.2.
    language: &'static str,
}

impl Translated {
    pub(super) fn new(module: &Module, device: Option<&Device>) -> Result<Self> {
        let refusal = |reason| error!(Unsupported, "{reason}");
        let target = device.map(target).transpose()?.unwrap_or_default();
        let translation = module.translate(&target).map_err(refusal)?;
        // A driver for OpenCL 3.0 need not have OpenCL C 2.0.
        let language = match device.map(Device::usable_version) {
            _ if !translation.has_global_variables => "",
            Some((2, _)) => "-cl-std=CL2.0",
            _ => "-cl-std=CL3.0",
        };
        let names = module.kernels().into_iter().map(|kernel| kernel.name);
        let kernels = translation
            .kernels
            .into_iter()
            .map(|kernel| kernel.map_err(refusal));
        Ok(Self {
            source: translation.source,
            kernels: names.zip(kernels).collect(),
            language,
        })
    }

    /// The options to build the text with. Those of the user's that only concern source text mean
    /// nothing for SPIR-V, and must not change the text's meaning either.
    pub(crate) fn options(&self, user_options: &str) -> String {
        let others = options::without_those_for_source(user_options);
        format!("{} {others}", self.language)
    }

    /// A line for the build's log about each kernel that was left out.
    pub(crate) fn warnings(&self) -> String {
        let refusals = self
            .kernels
            .values()
            .filter_map(|kernel| kernel.as_ref().err());
        refusals
            .map(|refusal| format!("warning: {refusal}\n"))
            .collect()
    }
}

fn target(device: &Device) -> Result<Target> {
    let info = device.info();
    // Only NVIDIA's own compiler has this extension.
    let is_ptx = info.has_extension("cl_nv_compiler_options");
    let sub_groups = if is_ptx {
        SubGroups::Warps
    } else if info.has_extension("cl_intel_subgroups")
        && info.has_extension("cl_intel_required_subgroup_size")
    {
        SubGroups::Intel(
            info.sub_group_sizes
                .iter()
                .map(|&size| size as u32)
                .collect(),
        )
    } else {
        SubGroups::Single
    };
    // NVIDIA's compiler has such variables, whatever its driver reports.
    let has_global_variables = is_ptx
        || device.usable_version() >= (2, 0)
            && (device.handle()).value::<usize>(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE)? > 0;
    Ok(Target {
        has_doubles: info.has_extension("cl_khr_fp64"),
        has_long_atomics: info.has_extension("cl_khr_int64_base_atomics"),
        has_global_variables,
        is_ptx,
        sub_groups,
        max_group_size: info.max_work_group_size,
    })
}
