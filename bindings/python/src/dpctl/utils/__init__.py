"""Ordering commands, Intel's device descriptors, and tracing."""

from ._intel_device_info import intel_device_info
from ._onetrace import onetrace_enabled
from ._order_manager import SequentialOrderManager

__all__ = ["SequentialOrderManager", "intel_device_info", "onetrace_enabled"]
