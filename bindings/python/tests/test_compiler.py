"""Building source and SPIR-V."""

import ctypes
import os
import struct

import numpy as np
import pytest
from support import CHECKOUT, shared

import dpctl
from dpctl.compiler import (
    SpecializationConstant,
    SyclKernelBundleCompilationError,
    create_kernel_bundle_from_source,
    create_kernel_bundle_from_spirv,
)
from dpctl.compiler.utils import SpecializationConstantInfo, parse_spirv_specializations

CONSTANTS = (CHECKOUT / "dpctl-core/tests/spirv/constants.spv").read_bytes()


def test_a_failed_build_gives_the_log_with_the_users_line(queue):
    with pytest.raises(dpctl.program.SyclProgramCompilationError, match=r":3:.*misspelt"):
        create_kernel_bundle_from_source(queue, "kernel void k() {\n\n misspelt = 1; }")


def test_a_misspelt_kernel_name_lists_the_real_ones(kernels):
    assert not kernels.bundle.has_sycl_kernel("ad")
    with pytest.raises(ValueError, match=r"\bad\b.*scale"):
        kernels.bundle.get_sycl_kernel("ad")


def test_a_byte_order_mark_crlf_and_options(queue):
    source = (
        "\ufeff#define TWICE(x) \\\r\n (2 * x)\r\nkernel void k(global int *o) { *o = TWICE(N); }"
    )
    out = shared(queue, [0])
    kernel = create_kernel_bundle_from_source(queue, source, "-DN=4").get_sycl_kernel("k")
    queue.submit(kernel, [out], [1])
    assert out[0] == 8


def test_text_that_would_be_cut_short_is_refused(queue):
    with pytest.raises(ValueError, match="NUL character, at index 2"):
        create_kernel_bundle_from_source(queue, "//\0\nkernel void k() {}")
    with pytest.raises(TypeError, match="str, not bytes"):
        create_kernel_bundle_from_source(queue, b"")


def test_kernels_and_bundles_cannot_be_made_empty():
    for kind in (dpctl.compiler.SyclKernel, dpctl.compiler.SyclKernelBundle):
        with pytest.raises(TypeError, match="comes from"):
            kind()


@pytest.mark.skipif("DPCTL_SYCL_COMPILER" not in os.environ, reason="only ci/sycl.sh has DPC++")
def test_sycl_source_with_headers_names_and_options(queue):
    source = """
        #include <sycl/sycl.hpp>
        #include "a.h"
        template <int B>
        SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((sycl::ext::oneapi::experimental::nd_range_kernel<1>))
        void set(int *out) { *out = SUM; }
    """
    assert queue.sycl_device.can_compile("sycl")
    with pytest.warns(dpctl.compiler.CompilerWarning, match="a.h:1:2: warning: mind"):
        bundle = dpctl.compiler.create_kernel_bundle_from_sycl_source(
            queue, source, [("a.h", "#warning mind\n#define A 40")], ["set<2>"], ["-DSUM=A + B"]
        )
    assert bundle["set<2>"].get_function_name() == "set<2>"
    out = shared(queue, [0])
    queue.submit(bundle["set<2>"], [out], [1])
    assert list(out) == [42]


def test_sycl_source_without_a_compiler_says_what_to_install(queue, monkeypatch):
    monkeypatch.setenv("DPCTL_SYCL_COMPILER", "/absent/icpx")
    assert not dpctl.compiler.is_sycl_source_compilation_available()
    assert not queue.sycl_device.can_compile("sycl")
    with pytest.raises(SyclKernelBundleCompilationError, match="dpcpp_impl_linux-64"):
        dpctl.compiler.create_kernel_bundle_from_sycl_source(queue, "")
    with pytest.raises(TypeError, match="not one string"):
        dpctl.compiler.create_kernel_bundle_from_sycl_source(queue, "", copts="-O2")


@pytest.mark.parametrize("module", [b"", b"this is not SPIR-V at all...", CONSTANTS[:-6]])
def test_broken_spirv_is_refused(queue, module):
    with pytest.raises(SyclKernelBundleCompilationError, match="SPIR-V"):
        create_kernel_bundle_from_spirv(queue, module)
    with pytest.raises(ValueError, match="SPIR-V"):
        parse_spirv_specializations(module)


def test_every_form_of_a_constant():
    value = ctypes.c_int(5)
    forms = [(np.int32(5),), (bytes(value),), (value,), ("i4", 5), (4, ctypes.addressof(value))]
    constants = {SpecializationConstant(7, *form) for form in forms}
    assert [(constant.id, constant.size) for constant in constants] == [(7, 4)]
    assert SpecializationConstant(0, True).size == 1
    for form in [(), ("text",), (None,), (1j,), (np.array([None]),), ("f4", "1"), (1, 2, 3)]:
        with pytest.raises(TypeError):
            SpecializationConstant(7, *form)
    for form in [("i4", 1.5), (4, 0)]:
        with pytest.raises(ValueError, match="cannot"):
            SpecializationConstant(7, *form)


@pytest.mark.parametrize("order", "<>")
def test_parsing_constants_of_each_type(order):
    def instruction(opcode, *operands):
        return [(len(operands) + 1) << 16 | opcode, *operands]

    words = [0x07230203, 0x10000, 0, 20, 0]
    words += instruction(5, 11, int.from_bytes(b"low\0", "little"))
    for result in (10, 11, 12):
        words += instruction(71, result, 1, result - 10)
    words += instruction(20, 1) + instruction(21, 2, 16, 1) + instruction(22, 3, 64)
    words += instruction(50, 2, 11, 0xFFFFFFFE) + instruction(48, 1, 10)
    words += instruction(50, 3, 12, 0, 0x3FF80000) + instruction(50, 2, 13, 1)
    assert parse_spirv_specializations(struct.pack(f"{order}{len(words)}I", *words)) == (
        SpecializationConstantInfo(0, "?", "unnamed_spec_const_0", 1, True),
        SpecializationConstantInfo(1, "i2", "low", 2, -2),
        SpecializationConstantInfo(2, "f8", "unnamed_spec_const_2", 8, 1.5),
    )


def test_specializing_spirv(queue):
    found = dpctl.program.utils.parse_spirv_specializations(CONSTANTS)
    assert [(info.spec_id, info.dtype, info.default_value) for info in found] == [
        (7, "u4", 100),
        (8, "?", False),
        (9, "f4", 2.0),
    ]
    assert queue.sycl_device.can_compile("spirv")
    changed = [SpecializationConstant(7, "i4", 5), SpecializationConstant(8, True)]
    for constants, expected in [(None, [100, 101]), (changed, [-5, -6])]:
        bundle = create_kernel_bundle_from_spirv(queue, CONSTANTS, specializations=constants)
        out = shared(queue, [0, 0])
        queue.submit(bundle.get_sycl_kernel("add_constant"), [out], [2])
        assert list(out) == expected
