use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::Module;
use crate::arg::ScalarType;
use crate::error::ErrorKind;
use crate::signature::ParameterKind;

const CONSTANTS: &[u8] = include_bytes!("../../tests/spirv/constants.spv");
const PARAMETERS: &[u8] = include_bytes!("../../tests/spirv/parameters.spv");

/// `module` with `change` applied to each instruction.
fn edited(module: &[u8], change: impl Fn(&mut Vec<u32>)) -> Vec<u8> {
    let words = Module::parse(module).unwrap().words;
    let (header, mut rest) = words.split_at(5);
    let mut edited = header.to_vec();
    while let Some(first) = rest.first() {
        let mut instruction = rest.split_off(..(first >> 16) as usize).unwrap().to_vec();
        change(&mut instruction);
        edited.extend(instruction);
    }
    bytemuck::cast_slice(&edited).to_vec()
}

fn is(instruction: &[u32], op: ::spirv::Op) -> bool {
    instruction[0] & 0xffff == op as u32
}

#[test]
fn parameters_have_kinds_sizes_and_names() {
    use ParameterKind::{Local, Pointer, Scalar, Value};

    let module = Module::parse(PARAMETERS).unwrap();
    assert_eq!(module.kernels[1].name, "fixed_group");
    let parameters = module.kernels[0].parameters.iter();
    let found: Vec<_> = parameters.map(|p| (p.kind(), p.to_string())).collect();
    let expected = [
        (Pointer, "float* out"),
        (Pointer, "int* table"),
        (Local, "local float* scratch"),
        (Scalar(ScalarType::F32), "float factor"),
        (Scalar(ScalarType::I64), "long count"),
        (Value { size: Some(16) }, "float3 direction"),
        (Value { size: Some(24) }, "struct padded"),
        (Value { size: Some(5) }, "struct packed"),
    ];
    assert_eq!(found, expected.map(|(kind, text)| (kind, text.to_owned())));
}

#[test]
fn constants_have_ids_and_sizes() {
    let constants = Module::parse(CONSTANTS).unwrap().constants;
    assert_eq!(constants, [(7, Some(4)), (8, Some(1)), (9, Some(4))].into());
}

#[test]
fn a_module_in_the_other_byte_order_is_turned_round() {
    let swapped: Vec<u8> = CONSTANTS
        .chunks(4)
        .flat_map(|w| w.iter().rev().copied())
        .collect();
    let bytes = |module| Module::parse(module).unwrap().bytes().to_vec();
    assert_eq!(bytes(&swapped), bytes(CONSTANTS));
}

#[test]
fn a_module_cut_anywhere_is_refused_with_or_without_its_names() {
    for module in [CONSTANTS, PARAMETERS] {
        let stripped = edited(module, |instruction| {
            if is(instruction, ::spirv::Op::Name) {
                instruction.clear();
            }
        });
        for module in [module, &stripped] {
            Module::parse(module).unwrap();
            for length in 0..module.len() {
                let kind = Module::parse(&module[..length])
                    .err()
                    .map(|error| error.kind());
                assert_eq!(kind, Some(ErrorKind::Build), "cut to {length} bytes");
            }
        }
    }
}

#[test]
fn other_things_are_named_for_what_they_are() {
    let shader = edited(CONSTANTS, |instruction| {
        if is(instruction, ::spirv::Op::MemoryModel) {
            instruction[1..].copy_from_slice(&[0, 1]);
        }
    });
    for (bytes, reason) in [
        (&b""[..], "empty"),
        (b"kernel void k() {}", "not a SPIR-V binary"),
        (b"BC\xc0\xde", "LLVM bitcode"),
        (b"; SPIR-V\n; Version: 1.0", "assembly text"),
        (&shader, "Vulkan"),
    ] {
        let message = Module::parse(bytes).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
}

proptest! {
    #![proptest_config(crate::fuzz::seeded())]

    #[test]
    fn a_damaged_module_is_refused_or_passed_on_unchanged(
        module in select(vec![CONSTANTS, PARAMETERS]),
        edits in vec((any::<Index>(), prop_oneof![0..100u32, 0x1_0000..0x8_0000u32, any::<u32>()]), 1..8),
    ) {
        let mut words = Module::parse(module).unwrap().words;
        for (place, word) in edits {
            *place.get_mut(&mut words) = word;
        }
        match Module::parse(bytemuck::cast_slice(&words)) {
            Ok(module) => prop_assert_eq!(module.words, words),
            Err(error) => prop_assert_eq!(error.kind(), ErrorKind::Build),
        }
    }

    #[test]
    fn noise_after_a_sound_header_is_refused(noise in vec(any::<u8>(), 0..200)) {
        prop_assert!(Module::parse(&[&CONSTANTS[..20], &noise].concat()).is_err());
    }
}
