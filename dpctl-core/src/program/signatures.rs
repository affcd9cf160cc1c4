//! Asks a driver about the parameters of kernels.

use opencl_sys::{
    CL_INVALID_PROGRAM_EXECUTABLE, CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_ADDRESS_GLOBAL,
    CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_TYPE_CONST,
    CL_KERNEL_ARG_TYPE_PIPE,
};

use crate::cl;
use crate::driver::Driver;
use crate::error::Result;
use crate::signature::{DataType, Parameter, ParameterKind, Signature};

/// The signatures of all the kernels of a built program.
pub(super) fn of_program(program: &cl::Program, driver: &Driver) -> Result<Vec<Signature>> {
    let all = || {
        if !driver.workarounds.names_need_kernels {
            return cl::Kernel::all_of(program);
        }
        if program.kernel_count()? == 0 {
            return Ok(Vec::new());
        }
        let names = program.kernel_names()?;
        (names.iter().map(|name| cl::Kernel::new(program, name))).collect()
    };
    match all() {
        // To some drivers, a program without kernels is not executable.
        Err(error) if error.opencl_code() == Some(CL_INVALID_PROGRAM_EXECUTABLE) => Ok(Vec::new()),
        kernels => (kernels?
            .iter()
            .map(|kernel| of_kernel(kernel, kernel.name()?)))
        .collect(),
    }
}

pub(crate) fn of_kernel(kernel: &cl::Kernel, name: String) -> Result<Signature> {
    let parameters = (0..kernel.num_args()?).map(|index| {
        Ok(match kernel.arg_info(index)? {
            Some(info) => parameter(info),
            None => Parameter::new(ParameterKind::Unknown, None, None),
        })
    });
    let parameters = parameters.collect::<Result<_>>()?;
    Ok(Signature { name, parameters })
}

fn parameter(info: cl::ArgInfo) -> Parameter {
    let kind = kind_of(&info);
    let (data_type, is_const) = match kind {
        ParameterKind::Pointer | ParameterKind::Local => {
            let pointee = info.type_name.strip_suffix('*').map(str::trim_end);
            let is_const = match info.address_space {
                CL_KERNEL_ARG_ADDRESS_CONSTANT => Some(true),
                _ => (info.qualifiers).map(|bits| bits & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0),
            };
            let pointee = pointee.map(|name| name.strip_prefix("atomic_").unwrap_or(name));
            (pointee.and_then(DataType::built_in), is_const)
        }
        ParameterKind::Value { .. } => (DataType::built_in(&info.type_name), None),
        _ => (None, None),
    };
    // A driver gives only the type of a pipe's packets.
    let is_pipe =
        (info.qualifiers).is_some_and(|bits| bits & u64::from(CL_KERNEL_ARG_TYPE_PIPE) != 0);
    let type_name = if is_pipe {
        format!("pipe {}", info.type_name)
    } else {
        info.type_name
    };
    let mut parameter = Parameter::new(kind, Some(info.name), Some(type_name));
    parameter.set_data_type(data_type);
    parameter.set_const(is_const);
    parameter.set_constant_space(info.address_space == CL_KERNEL_ARG_ADDRESS_CONSTANT);
    parameter
}

fn kind_of(info: &cl::ArgInfo) -> ParameterKind {
    let is_pointer = info.type_name.ends_with('*');
    match (info.address_space, info.type_name.as_str()) {
        (_, "sampler_t" | "queue_t") => ParameterKind::Handle,
        (CL_KERNEL_ARG_ADDRESS_GLOBAL, _) if info.has_access_qualifier && !is_pointer => {
            ParameterKind::Image
        }
        (CL_KERNEL_ARG_ADDRESS_GLOBAL | CL_KERNEL_ARG_ADDRESS_CONSTANT, _) => {
            ParameterKind::Pointer
        }
        (CL_KERNEL_ARG_ADDRESS_LOCAL, _) => ParameterKind::Local,
        (CL_KERNEL_ARG_ADDRESS_PRIVATE, name) if !is_pointer && !name.starts_with("image") => {
            ParameterKind::Value { size: None }
        }
        _ => ParameterKind::Unknown,
    }
}
