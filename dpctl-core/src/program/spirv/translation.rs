//! A module as OpenCL C for one device.

use std::collections::BTreeMap;

use dpctl_spirv::{Module, SubGroups, Target, TranslatedKernel};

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
    has_global_variables: bool,
}

impl Translated {
    pub(super) fn new(module: &Module, device: Option<&Device>) -> Result<Self> {
        let refusal = |reason| error!(Unsupported, "{reason}");
        let translation = module
            .translate(&device.map(target).unwrap_or_default())
            .map_err(refusal)?;
        let names = module.kernels().into_iter().map(|kernel| kernel.name);
        let kernels = translation
            .kernels
            .into_iter()
            .map(|kernel| kernel.map_err(refusal));
        Ok(Self {
            source: translation.source,
            kernels: names.zip(kernels).collect(),
            has_global_variables: translation.has_global_variables,
        })
    }

    /// The options to build the text with. Those of the user's that only concern source text mean
    /// nothing for SPIR-V, and must not change the text's meaning either.
    pub(crate) fn options(&self, user_options: &str) -> String {
        let version = if self.has_global_variables {
            "-cl-std=CL2.0"
        } else {
            ""
        };
        format!(
            "-w {version} {}",
            options::without_those_for_source(user_options)
        )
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

fn target(device: &Device) -> Target {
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
    Target {
        has_doubles: info.has_extension("cl_khr_fp64"),
        has_long_atomics: info.has_extension("cl_khr_int64_base_atomics"),
        has_global_variables: device.usable_version() >= (2, 0),
        is_ptx,
        sub_groups,
        max_group_size: info.max_work_group_size,
    }
}
