#![no_main]

use dpctl_spirv::{Module, SubGroups, Target};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(module) = Module::parse(bytes) else {
        return;
    };
    module.kernels();
    let ids = module.specialization_constants().into_keys();
    let values = Vec::from_iter(ids.map(|id| (id, &[3u8][..])));
    let gpu = Target {
        has_global_variables: true,
        is_ptx: true,
        sub_groups: SubGroups::Warps,
        ..Target::default()
    };
    _ = module.translate(&Target::default());
    _ = module
        .specialize(&values)
        .map(|module| module.translate(&gpu));
});
