//! Works out which address spaces each pointer may point into, since OpenCL C 1.2 has to name one.
//!
//! Most generic pointers turn out to have one space, and become plain pointers. One that has several
//! becomes a `ulong` whose top bits tell the space, and each access tests those bits. That is also
//! its form in memory. Global memory has no bits set, so the host's pointers are valid as they are.
//!
//! Pointers to global memory are treated in the same way, since DPC++ puts constants and built-in
//! variables there, and we do not.

use std::collections::HashMap;

use bitflags::bitflags;
use rspirv::spirv::{Op, StorageClass};

use super::{Target, globals};
use crate::module::{Id, Instruction, Module};

bitflags! {
    /// A set of OpenCL C's address spaces.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Spaces: u8 {
        const PRIVATE = 1;
        const LOCAL = 2;
        const CONSTANT = 4;
        const GLOBAL = 8;
    }
}

impl Spaces {
    /// The space that a pointer of `class` is in, if its form in memory has no tag.
    pub(super) fn home(class: StorageClass) -> Option<Self> {
        Some(match class {
            StorageClass::Function | StorageClass::Input => Self::PRIVATE,
            StorageClass::Workgroup => Self::LOCAL,
            StorageClass::UniformConstant => Self::CONSTANT,
            StorageClass::CrossWorkgroup | StorageClass::Generic => Self::GLOBAL,
            _ => return None,
        })
    }

    /// Whether a pointer into these spaces needs a tag.
    pub(super) fn are_several(self) -> bool {
        self.bits().count_ones() > 1
    }

    /// The keyword for a single space. A pointer that is always null counts as global.
    pub(super) fn keyword(self) -> &'static str {
        match self {
            Self::PRIVATE => "private",
            Self::LOCAL => "local",
            Self::CONSTANT => "constant",
            _ => "global",
        }
    }

    /// The type of a pointer into these spaces, ready for a name to follow.
    pub(super) fn pointer_type(self) -> String {
        if self.are_several() {
            return "ulong".to_owned();
        }
        format!("{} uchar *", self.keyword())
    }
}

/// Stands for every pointer that has been stored, or turned into a number.
const MEMORY: Id = 0;

/// The spaces of a module's pointers. A function's id stands for what it returns.
pub(super) struct Inference<'a> {
    module: &'a Module,
    found: HashMap<Id, Spaces>,
}

/// Where each pointer's value goes, and which of its spaces can get there.
#[derive(Default)]
struct Flows {
    edges: HashMap<Id, Vec<(Id, Spaces)>>,
    /// The spaces that have still to be added to a pointer, and passed on.
    pending: Vec<(Id, Spaces)>,
}

impl<'a> Inference<'a> {
    /// A pointer's set grows at most four times, so this takes linear time.
    pub(super) fn new(module: &'a Module, target: &Target) -> Self {
        let mut flows = Flows::default();
        flows.pending.push((MEMORY, Spaces::GLOBAL));
        for instruction in module.instructions() {
            flows.visit(module, &instruction);
            // With PTX an object may lie at address 0 of another space, so only global memory has
            // a null pointer. Whatever may be null then keeps its tag.
            if target.is_ptx && instruction.op == Op::ConstantNull {
                flows.pending.push((instruction.result, Spaces::GLOBAL));
            }
        }
        for (kernel, _) in &module.entry_points {
            let parameters = module.function(*kernel).into_iter();
            for &id in parameters.flat_map(|function| &function.parameters) {
                flows
                    .pending
                    .extend(home(module, id).map(|space| (id, space)));
            }
        }
        let mut found = HashMap::<Id, Spaces>::new();
        while let Some((id, spaces)) = flows.pending.pop() {
            let known = found.entry(id).or_default();
            if !known.contains(spaces) {
                *known |= spaces;
                let edges = flows.edges.get(&id).into_iter().flatten();
                (flows.pending).extend(edges.map(|&(to, allowed)| (to, spaces & allowed)));
            }
        }
        Self { module, found }
    }

    /// The spaces of the pointer `id`. There are none if it is always null.
    pub(super) fn of(&self, id: Id) -> Spaces {
        match home(self.module, id) {
            Some(space) if space != Spaces::GLOBAL => space,
            _ => self.found.get(&id).copied().unwrap_or_default(),
        }
    }
}

impl Flows {
    fn visit(&mut self, module: &Module, instruction: &Instruction<'_>) {
        use Op::*;

        let (result, ids) = (instruction.result, instruction.ids);
        let pointers = ids
            .iter()
            .copied()
            .filter(|&id| module.pointer_of(id).is_some());
        let gives_pointer = home(module, result).is_some();
        // What a pointer to global memory can be, unless it is plainly a built-in variable.
        let allowed = match module.pointer_of(result) {
            Some((StorageClass::CrossWorkgroup, _)) => Spaces::GLOBAL | Spaces::CONSTANT,
            _ => Spaces::all(),
        };
        match instruction.op {
            Variable => {
                self.pending.push((result, globals::space(module, result)));
                self.add_all(module, pointers, MEMORY);
            }
            FunctionCall => {
                let callee = instruction.operand(0);
                let parameters = module.function(callee).into_iter();
                let parameters = parameters.flat_map(|function| &function.parameters);
                for (&argument, &parameter) in instruction.operands_from(1).iter().zip(parameters) {
                    self.add(module, argument, parameter, Spaces::all());
                }
                self.add(module, callee, result, Spaces::all());
            }
            ReturnValue => {
                let function = module.function_around(instruction.index);
                self.add_all(module, pointers, function.map_or(MEMORY, |f| f.id));
            }
            GenericCastToPtr | GenericCastToPtrExplicit => {
                self.add(module, instruction.operand(0), result, allowed);
            }
            AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | Phi
            | Select
            | CopyObject
            | PtrCastToGeneric => self.add_all(module, pointers, result),
            Bitcast if gives_pointer && pointers.clone().count() == 1 => {
                self.add_all(module, pointers, result);
            }
            ConstantNull | Undef | Function | FunctionParameter => {}
            op => {
                if gives_pointer {
                    self.edges
                        .entry(MEMORY)
                        .or_default()
                        .push((result, allowed));
                }
                match op {
                    Store
                    | AtomicStore
                    | AtomicExchange
                    | AtomicCompareExchange
                    | AtomicCompareExchangeWeak => self.add_all(module, pointers.skip(1), MEMORY),
                    ConvertPtrToU
                    | Bitcast
                    | CompositeConstruct
                    | CompositeInsert
                    | ConstantComposite
                    | SpecConstantComposite => {
                        self.add_all(module, pointers, MEMORY);
                    }
                    _ => {}
                }
            }
        }
    }

    fn add_all(&mut self, module: &Module, sources: impl Iterator<Item = Id>, to: Id) {
        for from in sources {
            // A pointer of a named class other than global is stored without a tag.
            if to != MEMORY || home(module, from) == Some(Spaces::GLOBAL) {
                self.add(module, from, to, Spaces::all());
            }
        }
    }

    fn add(&mut self, module: &Module, from: Id, to: Id, allowed: Spaces) {
        match home(module, from) {
            Some(Spaces::GLOBAL) => self.edges.entry(from).or_default().push((to, allowed)),
            Some(space) => self.pending.push((to, space)),
            None => {}
        }
    }
}

/// The home of the pointer `id`, or of the one that the function `id` returns.
fn home(module: &Module, id: Id) -> Option<Spaces> {
    match module.ty(module.definition(id)?.result_type) {
        crate::module::Type::Pointer(class, _) => Spaces::home(*class),
        _ => None,
    }
}
