//! Modules from a compiler, whole and damaged.

use dpctl_spirv::{Module, Target};
use rspirv::spirv::Op;

const CONSTANTS: &[u8] = include_bytes!("../../../dpctl-core/tests/spirv/constants.spv");
const PARAMETERS: &[u8] = include_bytes!("../../../dpctl-core/tests/spirv/parameters.spv");

/// `module` with `change` applied to each instruction that is an `op`.
fn edited(module: &[u8], op: Op, change: impl Fn(&mut Vec<u32>)) -> Vec<u8> {
    let module = Module::parse(module).unwrap();
    let (header, mut rest) = module.words().split_at(5);
    let mut edited = header.to_vec();
    while let Some(&first) = rest.first() {
        let mut instruction = rest[..(first >> 16) as usize].to_vec();
        rest = &rest[instruction.len()..];
        if first & 0xffff == op as u32 {
            change(&mut instruction);
        }
        edited.extend(instruction);
    }
    bytemuck::cast_slice(&edited).to_vec()
}

#[test]
fn constants_have_ids_and_sizes() {
    let constants = Module::parse(CONSTANTS).unwrap().specialization_constants();
    assert_eq!(constants, [(7, Some(4)), (8, Some(1)), (9, Some(4))].into());
}

#[test]
fn a_module_in_the_other_byte_order_is_turned_round() {
    let swapped = Vec::from_iter(CONSTANTS.chunks(4).flat_map(|w| w.iter().rev().copied()));
    let words = |module| Module::parse(module).unwrap().words().to_vec();
    assert_eq!(words(&swapped), words(CONSTANTS));
}

#[test]
fn a_module_cut_anywhere_is_refused_with_or_without_its_names() {
    for module in [CONSTANTS, PARAMETERS] {
        for module in [module, &edited(module, Op::Name, Vec::clear)] {
            Module::parse(module).unwrap();
            for length in 0..module.len() {
                assert!(
                    Module::parse(&module[..length]).is_err(),
                    "cut to {length} bytes"
                );
            }
        }
    }
}

#[test]
fn a_refusal_says_what_is_wrong() {
    let with = |op, change: fn(&mut Vec<u32>)| edited(CONSTANTS, op, change);
    for (bytes, reason) in [
        (vec![], "empty"),
        (b"kernel void k() {}".into(), "not a SPIR-V binary"),
        (b"BC\xc0\xde".into(), "LLVM bitcode"),
        (b"; SPIR-V\n; Version: 1.0".into(), "assembly text"),
        (
            with(Op::MemoryModel, |i| i[1..].copy_from_slice(&[0, 1])),
            "Vulkan",
        ),
        (
            with(Op::IAdd, |i| i[3] = 9999),
            "uses %9999, which is never defined",
        ),
        (with(Op::IAdd, |i| i[2] = 9999), "beyond the header's bound"),
        (with(Op::IAdd, |i| i[2] = i[3]), "for the second time"),
        (with(Op::IAdd, |i| i[3] = i[2]), "before it is defined"),
        (with(Op::IAdd, |i| i[0] += 1), "OpFAdd at word"),
        (with(Op::Store, |i| i[2] = i[1]), "OpStore at word"),
        (
            with(Op::Return, |i| i[0] |= 0x7000),
            "not a known instruction",
        ),
        (
            with(Op::Return, |i| *i = vec![i[0] + (1 << 16), 0]),
            "too many operands",
        ),
        (
            with(Op::ExtInstImport, |i| i[2] += 1),
            "OpExtInstImport at word",
        ),
        (
            with(Op::InBoundsPtrAccessChain, |i| i[0] -= 2),
            "is for shaders",
        ),
        (
            with(Op::ExtInstImport, |i| i[4] |= 1 << 24),
            "after the end of a string",
        ),
        (with(Op::Return, Vec::clear), "out of place"),
    ] {
        let message = Module::parse(&bytes).unwrap_err().to_string();
        assert!(message.contains(reason), "no `{reason}` in: {message}");
    }
}

#[test]
fn a_damaged_module_is_refused_or_kept_unchanged_and_never_causes_a_panic() {
    let (mut random, mut translated) = (fastrand::Rng::with_seed(1), 0);
    for module in [CONSTANTS, PARAMETERS].repeat(500) {
        let mut words = Module::parse(module).unwrap().words().to_vec();
        let place = random.usize(1..words.len());
        let limit = random.choice([100, 0x8_0000, u32::MAX]).unwrap();
        words[place] = random.u32(..limit);
        if let Ok(module) = Module::parse(bytemuck::cast_slice(&words)) {
            assert_eq!(module.words(), words);
            translated += usize::from(module.translate(&Target::default()).is_ok());
        }
    }
    assert!(translated > 0);
}
