//! Orders functions and blocks so that C meets each definition before its uses.

use std::collections::{HashMap, HashSet};

use rspirv::spirv::Op;

use crate::module::{Block, Function, Id, Module};

/// The functions with a body that kernels reach. Unless calls form a cycle, each comes after those
/// that it calls.
pub(super) fn callees_first(module: &Module) -> Vec<&Function> {
    let kernels = module.entry_points.iter().map(|(function, _)| *function);
    let order = post_order(kernels.collect(), |id| {
        let instructions = module
            .function(id)
            .map(|f| module.instructions_in(&f.range));
        let calls = instructions.into_iter().flatten();
        let calls = calls.filter(|instruction| instruction.op == Op::FunctionCall);
        calls.map(|call| call.operand(0)).collect()
    });
    let functions = order.into_iter().filter_map(|id| module.function(id));
    functions.filter(|f| !f.blocks.is_empty()).collect()
}

/// The blocks that can run, each after those that dominate it.
pub(super) fn dominators_first<'a>(module: &Module, function: &'a Function) -> Vec<&'a Block> {
    let by_label: HashMap<_, _> = function.blocks.iter().map(|b| (b.label, b)).collect();
    let entry = function.blocks.first().map(|block| block.label);
    let order = post_order(entry.into_iter().collect(), |label| {
        let branch = module.instruction(by_label[&label].range.end - 1);
        let mut successors = module.successors(&branch);
        // Visiting the later blocks first keeps the module's order where that is possible.
        successors.sort_by_key(|next| std::cmp::Reverse(by_label[next].range.start));
        successors
    });
    order.iter().rev().map(|label| by_label[label]).collect()
}

/// A graph may be millions of nodes deep, so the stack is our own.
fn post_order(roots: Vec<Id>, successors: impl Fn(Id) -> Vec<Id>) -> Vec<Id> {
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    let mut stack = vec![(None, roots.into_iter())];
    while let Some((node, rest)) = stack.last_mut() {
        match rest.find(|&next| seen.insert(next)) {
            Some(next) => stack.push((Some(next), successors(next).into_iter())),
            None => {
                order.extend(*node);
                stack.pop();
            }
        }
    }
    order
}
