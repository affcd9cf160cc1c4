"""`compile`, and the bundles and kernels that it gives."""

import copy
import inspect
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest
from support import CHECKOUT, shared

from dpctl.compiler import (
    CompilerWarning,
    SpecializationConstant,
    SyclKernelBundleCompilationError,
    create_kernel_bundle_from_source,
)
from dpctl.compiler._compile import compile

KERNEL = "kernel void k(global float *out) { *out = ANSWER; }"


def answer(queue, source, **keywords):
    out = shared(queue, [0], "f4")
    queue.submit(compile(queue, source, **keywords)["k"], [out], [1])
    return out[0]


def test_defines_keep_their_types_and_values(queue):
    defines = {"real": np.float32, "index": np.dtype(">u2"), "YES": True, "N": np.int64(-3)}
    defines |= {"THIRD": np.float32(1 / 3), "LOW": -np.inf, "TEXT": '"a b"'}
    defines["ANSWER"] = (
        "(sizeof(real) == 4) + (sizeof(index) == 2) + YES + (2-N == 5) + (THIRD == 1.0f / 3)"
        " + (sizeof(THIRD) == 4) + (LOW < -FLT_MAX) + (sizeof(TEXT) == 4)"
    )
    assert answer(queue, KERNEL, defines=defines) == 8


@pytest.mark.parametrize("options", ["-DA=1 -DANSWER=A+2", ["-DA=1", "-D", "ANSWER=A+2"]])
def test_options_are_a_string_or_a_list(queue, options):
    assert answer(queue, KERNEL, options=options) == 3


def test_headers_and_folders(queue, tmp_path):
    folder = tmp_path / "two words"
    folder.mkdir()
    (folder / "file.h").write_text("#define ANSWER TEXT + 1")
    source = f'#include "text.h"\n#include "file.h"\n{KERNEL}'
    headers = {"text.h": "#define TEXT 4"}
    for way in {"include_dirs": folder}, {"options": ["-I", str(folder)]}:
        assert answer(queue, source, headers=headers, **way) == 5


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1", "utf-16"])
def test_a_file_builds_however_it_was_saved_and_named(queue, tmp_path, encoding):
    folder = tmp_path / 'it\'s "\udce9"'
    folder.mkdir()
    (folder / "beside.h").write_text("#define ANSWER 7")
    path = folder / "my kernel?.cl"
    path.write_bytes(f'// café\r\n#include "beside.h"\r\n{KERNEL}'.encode(encoding))
    assert answer(queue, path) == answer(queue, str(path)) == 7


def test_errors_name_the_file(queue, tmp_path):
    path = tmp_path / "mine.cl"
    path.write_text(f"\n{KERNEL}")
    with pytest.raises(SyclKernelBundleCompilationError, match=r"mine\.cl:2:.*ANSWER"):
        compile(queue, path, defines={"UNUSED": 1})
    with pytest.raises(SyclKernelBundleCompilationError, match=r"given:1:"):
        compile(queue, KERNEL.encode(), name="given")
    with pytest.raises(FileNotFoundError, match=r"absent\.cl"):
        compile(queue, "absent.cl")


def test_a_spirv_file(queue):
    path = CHECKOUT / "dpctl-core/tests/spirv/constants.spv"
    with pytest.raises(ValueError, match="is SPIR-V"):
        compile(queue, path, defines={"N": 1})
    assert "add_constant" in compile(queue, path)


@pytest.mark.parametrize(
    ("keywords", "kind", "words"),
    [
        ({"defines": {"N": [1]}}, TypeError, "macro `N`"),
        ({"defines": {"N": np.complex64}}, TypeError, "macro `N`"),
        ({"defines": {"N": "\0"}}, ValueError, "macro `N` has a NUL"),
        ({"defines": {"A B": 1}}, SyclKernelBundleCompilationError, "not a macro's name"),
        ({"headers": {"a.h": Path("a.h")}}, TypeError, "header `a.h` must be"),
        ({"include_dirs": ["a\0b"]}, ValueError, "NUL"),
        ({"defines": ["AB"]}, TypeError, "defines must be a dict"),
        ({"options": [1]}, TypeError, "an option must be"),
    ],
)
def test_mistakes_are_named(queue, keywords, kind, words):
    with pytest.raises(kind, match=words):
        compile(queue, KERNEL, **keywords)


@pytest.mark.parametrize("build", [compile, create_kernel_bundle_from_source])
def test_warnings_reach_the_callers_line_every_time(queue, build, not_rusticl):
    for _ in range(2):
        with pytest.warns(CompilerWarning, match="mind the gap") as heard:
            bundle = build(queue, "#warning mind the gap\nkernel void k(int n) {}")
        assert [warning.filename for warning in heard] == [__file__]
        assert "mind the gap" in bundle.build_log


def test_a_bundle_is_indexed_by_name(queue):
    bundle = compile(queue, "kernel void b(int n) {} kernel void a(int n) {}")
    assert bundle.kernel_names == tuple(bundle) == ("a", "b")
    assert ("a" in bundle, "c" in bundle) == (True, False)
    assert bundle["b"] is bundle["b"]
    assert bundle["b"].get_function_name() == "b"
    with pytest.raises(KeyError, match=r"`c`.*'a', 'b'"):
        bundle["c"]


def test_plain_numbers_are_converted_for_a_typedef(queue):
    source = "typedef float real; kernel void k(real a, global real *out) { *out = a; }"
    out = shared(queue, [0], "f4")
    queue.submit(compile(queue, source)["k"], [2.5, out], [1])
    assert out[0] == 2.5


def test_copies_pickles_and_weak_references(queue):
    bundle = compile(queue, "kernel void k(int n) {}")
    constant = SpecializationConstant(7, "i4", 5)
    assert pickle.loads(pickle.dumps(constant)) == copy.deepcopy(constant) == constant
    for item in bundle, bundle["k"]:
        assert copy.copy(item) is copy.deepcopy([item])[0] is item
        with pytest.raises(TypeError, match="a kernel's source"):
            pickle.dumps(item)
    references = [weakref.ref(one) for one in (bundle, item, constant)]
    del bundle, item, constant
    assert [reference() for reference in references] == [None] * 3


def test_help_shows_a_constants_parameters():
    assert str(inspect.signature(SpecializationConstant)) == "(spec_id, /, *args)"
