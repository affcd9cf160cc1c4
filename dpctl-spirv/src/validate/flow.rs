//! Checks a function's control flow, and that each value is computed on every path to its uses.

use std::collections::HashMap;

use rspirv::spirv::Op;

use super::dominators::Dominators;
use crate::error::Result;
use crate::module::{Function, Id, Instruction, Module};

/// A function's blocks, each known by its place in the function.
struct Graph<'a> {
    module: &'a Module,
    function: &'a Function,
    by_label: HashMap<Id, usize>,
    /// Sorted, and without repeats.
    predecessors: Vec<Vec<usize>>,
    dominators: Dominators,
}

pub(super) fn check(module: &Module, function: &Function) -> Result<()> {
    if function.blocks.is_empty() {
        return Ok(());
    }
    let graph = Graph::new(module, function)?;
    for (place, block) in function.blocks.iter().enumerate() {
        for instruction in module.instructions_in(&block.range) {
            if instruction.op == Op::Phi {
                graph.check_phi(&instruction, place)?;
                continue;
            }
            for &id in instruction.ids {
                graph.check_use(&instruction, id, place, instruction.index)?;
            }
        }
    }
    Ok(())
}

impl<'a> Graph<'a> {
    fn new(module: &'a Module, function: &'a Function) -> Result<Self> {
        let blocks = &function.blocks;
        let by_label: HashMap<_, _> = blocks.iter().map(|block| block.label).zip(0..).collect();
        let mut successors = vec![Vec::new(); blocks.len()];
        let mut predecessors = successors.clone();
        for (from, block) in blocks.iter().enumerate() {
            let branch = module.instruction(block.range.end - 1);
            for label in module.successors(&branch) {
                let Some(&to @ 1..) = by_label.get(&label) else {
                    return Err(branch.fault(format_args!("cannot branch to %{label}")));
                };
                if predecessors[to].last() != Some(&from) {
                    successors[from].push(to);
                    predecessors[to].push(from);
                }
            }
        }
        Ok(Self {
            module,
            function,
            by_label,
            dominators: Dominators::new(&successors, &predecessors),
            predecessors,
        })
    }

    fn check_phi(&self, phi: &Instruction<'_>, block: usize) -> Result<()> {
        let mismatch = || phi.fault("does not have one value for each predecessor");
        // llvm-spirv repeats a predecessor that has several edges to this block.
        let mut values = HashMap::new();
        for pair in phi.operands.chunks_exact(2) {
            let (value, label) = (pair[0], pair[1]);
            let &from = self.by_label.get(&label).ok_or_else(mismatch)?;
            if self.predecessors[block].binary_search(&from).is_err()
                || *values.entry(from).or_insert(value) != value
            {
                return Err(mismatch());
            }
            self.check_use(phi, value, from, self.function.blocks[from].range.end)?;
        }
        if values.len() != self.predecessors[block].len() {
            return Err(mismatch());
        }
        Ok(())
    }

    /// Checks that `id` has its value in `block`, by the instruction at `index`.
    fn check_use(&self, user: &Instruction<'_>, id: Id, block: usize, index: usize) -> Result<()> {
        let Some(definition) = self.module.definition(id) else {
            return Ok(());
        };
        let owner = self.module.function_around(definition.index);
        let is_available = match (definition.op, owner) {
            (Op::Function, _) | (_, None) => true,
            (_, Some(owner)) if owner.id != self.function.id => false,
            (Op::Label | Op::FunctionParameter, _) => true,
            _ => {
                let blocks = &self.function.blocks;
                let home = blocks.partition_point(|block| block.range.end <= definition.index);
                match blocks.get(home) {
                    _ if !self.dominators.is_reachable(block) => true,
                    None => false,
                    Some(_) if home == block => definition.index < index,
                    Some(_) => self.dominators.dominates(home, block),
                }
            }
        };
        if !is_available {
            return Err(user.fault(format_args!("uses %{id}, which is not computed before it")));
        }
        Ok(())
    }
}
