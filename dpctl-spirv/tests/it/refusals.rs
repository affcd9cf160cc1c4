//! What cannot be translated exactly, and the limits that keep time and memory in bounds.

use dpctl_spirv::Target;
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, ExecutionMode, StorageClass, Word};

use crate::sketch::Sketch;

/// Checks that a kernel with this `body` is refused with `words`, and that another is not.
#[track_caller]
fn assert_refused(body: impl FnOnce(&mut Sketch, Word), words: &[&str]) {
    let mut sketch = Sketch::new();
    sketch.kernel("bad", body);
    sketch.kernel("good", |_, _| {});
    let target = Target {
        has_doubles: false,
        ..Target::default()
    };
    let translation = sketch.parse().unwrap().translate(&target).unwrap();
    let message = translation.kernels[0].clone().unwrap_err().to_string();
    let mut words = words.iter().chain(&["kernel `bad`"]);
    assert!(words.all(|word| message.contains(word)), "{message}");
    assert!(translation.source.contains("kernel void good("));
    assert!(!translation.source.contains("kernel void bad("));
}

#[test]
fn doubles_need_a_device_that_has_them() {
    let body = |s: &mut Sketch, _| {
        let double = s.type_float(64, None);
        let zero = s.constant_null(double);
        s.f_add(double, None, zero, zero).unwrap();
    };
    assert_refused(body, &["OpFAdd", "no doubles"]);
}

#[test]
fn a_decoration_that_changes_the_meaning_is_not_dropped() {
    let body = |s: &mut Sketch, _| {
        let float = s.type_float(32, None);
        let zero = s.constant_null(float);
        let sum = s.f_add(float, None, zero, zero).unwrap();
        s.decorate(
            sum,
            Decoration::FPMaxErrorDecorationINTEL,
            [Operand::LiteralBit32(0)],
        );
    };
    assert_refused(body, &["OpFAdd", "FPMaxErrorDecorationINTEL"]);
}

#[test]
fn execution_modes_that_cannot_be_met_are_named() {
    let flush = |s: &mut Sketch, id| s.execution_mode(id, ExecutionMode::DenormFlushToZero, [32]);
    assert_refused(flush, &["DenormFlushToZero"]);
    let wide = |s: &mut Sketch, id| s.execution_mode(id, ExecutionMode::SubgroupSize, [16]);
    assert_refused(wide, &["sub-groups of 16"]);
}

#[test]
fn recursion_is_refused() {
    assert_refused(|s, id| s.call(id), &["calls itself"]);
}

#[test]
fn a_constant_that_doubles_at_each_level_is_not_written_out() {
    let body = |s: &mut Sketch, _| {
        let mut kind = s.type_int(8, 0);
        let mut value = s.constant_bit32(kind, 1);
        for _ in 0..29 {
            kind = s.type_struct([kind, kind]);
            value = s.constant_composite(kind, [value, value]);
        }
        let pointer = s.type_pointer(None, StorageClass::UniformConstant, kind);
        let function = s.selected_function();
        s.select_function(None).unwrap();
        let table = s.variable(pointer, None, StorageClass::UniformConstant, Some(value));
        s.select_function(function).unwrap();
        s.select_block(Some(0)).unwrap();
        s.copy_object(pointer, None, table).unwrap();
    };
    assert_refused(body, &["out of all proportion"]);
}

#[test]
fn types_nest_at_most_255_deep() {
    let nested = |depth| {
        let mut sketch = Sketch::new();
        let byte = sketch.type_int(8, 0);
        (0..depth).fold(byte, |inner, _| sketch.type_struct([inner]));
        sketch.kernel("k", |_, _| {});
        sketch.parse()
    };
    nested(255).unwrap();
    assert!(nested(256).unwrap_err().to_string().contains("255 deep"));
}

#[test]
fn calls_nest_at_most_255_deep() {
    let nested = |depth| {
        let mut sketch = Sketch::new();
        let leaf = sketch.function(|_, _| {});
        let top = (1..depth).fold(leaf, |callee, _| sketch.function(|s, _| s.call(callee)));
        sketch.kernel("k", |s, _| s.call(top));
        sketch.parse().unwrap().translate(&Target::default())
    };
    nested(255).unwrap();
    assert!(nested(256).unwrap_err().to_string().contains("255 deep"));
}

#[test]
fn a_chain_of_many_blocks_needs_no_deep_stack() {
    let mut sketch = Sketch::new();
    sketch.kernel("k", |s, _| {
        for _ in 0..50_000 {
            let next = s.id();
            s.branch(next).unwrap();
            s.begin_block(Some(next)).unwrap();
        }
    });
    let translation = sketch
        .parse()
        .unwrap()
        .translate(&Target::default())
        .unwrap();
    assert_eq!(translation.source.matches(":;").count(), 50_000);
}

#[test]
fn a_value_must_be_computed_on_every_path_to_its_use() {
    let mut sketch = Sketch::new();
    sketch.kernel("k", |s, _| {
        let (bool, side, end) = (s.type_bool(), s.id(), s.id());
        let condition = s.constant_true(bool);
        s.branch_conditional(condition, side, end, []).unwrap();
        s.begin_block(Some(side)).unwrap();
        let value = s.logical_not(bool, None, condition).unwrap();
        s.branch(end).unwrap();
        s.begin_block(Some(end)).unwrap();
        s.logical_not(bool, None, value).unwrap();
    });
    assert!(
        sketch
            .parse()
            .unwrap_err()
            .to_string()
            .contains("not computed before it")
    );
}
