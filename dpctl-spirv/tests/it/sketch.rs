//! Builds modules that no compiler would emit.

use std::ops::{Deref, DerefMut};

use dpctl_spirv::{Error, Module};
use rspirv::binary::Assemble;
use rspirv::dr::Builder;
use rspirv::spirv::{
    AddressingModel, Capability, ExecutionModel, FunctionControl, MemoryModel, Word,
};

/// A module of kernels that is being built.
pub(crate) struct Sketch(Builder);

impl Sketch {
    pub(crate) fn new() -> Self {
        let mut builder = Builder::new();
        builder.set_version(1, 2);
        builder.capability(Capability::Kernel);
        builder.memory_model(AddressingModel::Physical64, MemoryModel::OpenCL);
        Self(builder)
    }

    /// Adds a function without parameters or a result. `body` is given its id.
    pub(crate) fn function(&mut self, body: impl FnOnce(&mut Self, Word)) -> Word {
        let void = self.type_void();
        let signature = self.type_function(void, []);
        let id = self
            .begin_function(void, None, FunctionControl::NONE, signature)
            .unwrap();
        self.begin_block(None).unwrap();
        body(self, id);
        self.ret().unwrap();
        self.end_function().unwrap();
        id
    }

    pub(crate) fn kernel(&mut self, name: &str, body: impl FnOnce(&mut Self, Word)) {
        let id = self.function(body);
        self.entry_point(ExecutionModel::Kernel, id, name, []);
    }

    pub(crate) fn call(&mut self, function: Word) {
        let void = self.type_void();
        self.function_call(void, None, function, []).unwrap();
    }

    pub(crate) fn parse(self) -> Result<Module, Error> {
        Module::parse(bytemuck::cast_slice(&self.0.module().assemble()))
    }
}

impl Deref for Sketch {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.0
    }
}

impl DerefMut for Sketch {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.0
    }
}
