//! Turns what a module says about a kernel's parameters into what launches are checked against.

use dpctl_spirv::{Data, Kernel, Passing};

use crate::arg::ScalarType;
use crate::signature::{DataType, Parameter, ParameterKind, Signature};

pub(super) fn of_kernel(Kernel { name, parameters }: Kernel) -> Signature {
    let parameters = parameters.into_iter().map(parameter).collect();
    Signature { name, parameters }
}

fn parameter(found: dpctl_spirv::Parameter) -> Parameter {
    let data_type = found.data.and_then(data_type);
    let data_name = match data_type {
        Some(DataType::Numbers { scalar, lanes: 1 }) => Some(scalar.name().to_owned()),
        Some(DataType::Numbers { scalar, lanes }) => Some(format!("{}{lanes}", scalar.name())),
        _ => None,
    };
    let (kind, type_name) = match found.passing {
        Passing::Value => (ParameterKind::Value { size: None }, data_name),
        Passing::Pointer => (ParameterKind::Pointer, data_name.map(|name| name + "*")),
        Passing::Local => (ParameterKind::Local, data_name.map(|name| name + "*")),
        Passing::Image(name) => (ParameterKind::Image, name.map(str::to_owned)),
        Passing::Handle(name) => (ParameterKind::Handle, Some(name.to_owned())),
        Passing::Unknown => (ParameterKind::Unknown, None),
    };
    let mut parameter = Parameter::new(kind, found.name, type_name);
    if matches!(found.passing, Passing::Pointer | Passing::Local) {
        // A `void *` is compiled to a pointer to bytes, so that type says nothing.
        parameter.set_data_type(data_type.filter(|known| known.size() > 1));
        // Only optimisers add the decoration, so its absence says nothing either.
        parameter.set_const(found.is_read_only.then_some(true));
    } else {
        parameter.set_data_type(data_type);
    }
    parameter
}

/// Integers have no sign in a module of kernels, and are all taken as signed.
fn data_type(data: Data) -> Option<DataType> {
    use ScalarType::{F16, F32, F64, I8, I16, I32, I64};

    Some(match data {
        Data::Numbers {
            is_float,
            lane_size,
            lanes,
        } => {
            let mut scalars = [I8, I16, I32, I64, F16, F32, F64].into_iter();
            let scalar =
                scalars.find(|s| s.is_float() == is_float && s.size() == lane_size.into())?;
            DataType::Numbers { scalar, lanes }
        }
        Data::Aggregate { size } => DataType::Aggregate {
            size: size.try_into().ok()?,
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_have_kinds_sizes_and_names() {
        use ParameterKind::{Local, Pointer, Scalar, Value};

        let module =
            dpctl_spirv::Module::parse(include_bytes!("../../../tests/spirv/parameters.spv"));
        let kernels = Vec::from_iter(module.unwrap().kernels().into_iter().map(of_kernel));
        assert_eq!(kernels[1].name, "fixed_group");
        let parameters = kernels[0].parameters.iter();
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
}
