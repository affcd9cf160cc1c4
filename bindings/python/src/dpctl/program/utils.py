"""`dpctl.compiler.utils`, under its other name."""

from ..compiler.utils import SpecializationConstantInfo, parse_spirv_specializations

__all__ = ["SpecializationConstantInfo", "parse_spirv_specializations"]
