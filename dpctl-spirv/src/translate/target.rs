//! What the device and its compiler offer to translated code.

/// What a translation may rely on. The default is a plain OpenCL 1.2 device with doubles and 64-bit
/// atomics.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Whether it has `cl_khr_fp64`.
    pub has_doubles: bool,
    /// Whether it has `cl_khr_int64_base_atomics`.
    pub has_long_atomics: bool,
    /// Whether a program may have variables in global memory.
    pub has_global_variables: bool,
    /// Whether the compiler is NVIDIA's, which takes inline PTX.
    pub is_ptx: bool,
    /// Where sub-groups come from.
    pub sub_groups: SubGroups,
    /// The most work-items in a group.
    pub max_group_size: usize,
}

/// Where a translated kernel's sub-groups come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SubGroups {
    /// Each work-item is a sub-group of its own.
    Single,
    /// A sub-group is a warp of NVIDIA's, or a part of one. This needs [`Target::is_ptx`].
    Warps,
    /// The driver has `cl_intel_subgroups`, and a kernel may require one of these sizes.
    Intel(Vec<u32>),
}

impl Default for Target {
    fn default() -> Self {
        Self {
            has_doubles: true,
            has_long_atomics: true,
            has_global_variables: false,
            is_ptx: false,
            sub_groups: SubGroups::Single,
            max_group_size: 1024,
        }
    }
}

impl SubGroups {
    /// The sizes that a kernel may require.
    pub(super) fn sizes(&self) -> &[u32] {
        match self {
            Self::Single => &[1],
            Self::Warps => &[1, 2, 4, 8, 16, 32],
            Self::Intel(sizes) => sizes,
        }
    }
}
