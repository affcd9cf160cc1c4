"""The package as a whole: its names, its examples, and extensions that are built against it."""

import ast
import importlib.util
import inspect
import os
import re
import runpy
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support import CHECKOUT

import dpctl
from dpctl.memory import MemoryUSMHost, MemoryUSMShared, as_usm_memory

HERE = Path(__file__).parent


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.parametrize("name", ["", ".compiler", ".memory", ".opencl", ".program", ".utils"])
def test_everything_that_a_module_lists_exists(name):
    names = {}
    exec(f"from dpctl{name} import *", names)
    assert set(names) - {"__builtins__"} == set(sys.modules[f"dpctl{name}"].__all__)


def test_the_version_is_the_librarys():
    manifest = (CHECKOUT / "Cargo.toml").read_text()
    assert dpctl.__version__ == re.search(r'^version = "(.*)"', manifest, re.MULTILINE)[1]


def test_the_demo():
    assert "\n0 of 75000 elements differ" in output(sys.executable, HERE / "../examples/demo.py")


@pytest.mark.parametrize("name", ["jacobi", "conjugate_gradient"])
def test_a_solver_agrees_with_numpy(name):
    assert runpy.run_path(HERE / f"../examples/{name}.py")["main"]()


def test_listing_the_platforms(capsys):
    dpctl.lsplatform(2)
    assert dpctl.SyclDevice().name in capsys.readouterr().out


def load_extension(source, folder, *compiler):
    path = folder / f"{source.stem}.so"
    flags = output(sys.executable, "-m", "dpctl", "--includes", "--library").split()
    python = sysconfig.get_path("include")
    output(*compiler, "-shared", "-fPIC", "-isystem", python, source, *flags, "-o", path)
    spec = importlib.util.spec_from_file_location(source.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize("compiler", ["cc", "c++"])
def test_a_c_extension(tmp_path, queue, kernels, compiler):
    source = HERE / "extensions/with_c.c"
    extension = load_extension(source, tmp_path, compiler, "-Wall", "-Wextra", "-Werror")
    for original in (queue, queue.sycl_device, queue.sycl_context):
        assert extension.remake(original) == original
    assert extension.remake(dpctl.SyclEvent()).get_wait_list() == []
    assert extension.remake(kernels.add).get_function_name() == "new"
    assert extension.remake(kernels.bundle).has_sycl_kernel("add")
    memory = MemoryUSMShared(8, queue=queue)
    assert extension.remake(as_usm_memory(memory)).reference_obj is memory
    assert extension.remake(3) is None

    context = dpctl.SyclContext([queue.sycl_device])
    assert type(extension.allocate(dpctl.SyclQueue(context, queue.sycl_device))) is MemoryUSMHost
    assert context.pool_cached_bytes >= 1 << 22


def test_a_cython_extension(tmp_path, queue, kernels):
    source = tmp_path / "with_cython.c"
    output(sys.executable, "-m", "cython", "-3", HERE / "extensions/with_cython.pyx", "-o", source)
    extension = load_extension(source, tmp_path, "cc")
    assert extension.same_objects(queue) == (queue, queue.sycl_context, queue.sycl_device)
    assert extension.in_order_queue(queue.sycl_context, queue.sycl_device).is_in_order
    assert extension.count_parameters(kernels.bundle, b"add") == 2
    memory = MemoryUSMShared(2, queue=queue)
    memory.memset(1)
    extension.clear(queue, memory).wait()
    assert memory.tobytes() == bytes(2)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_examples_print_what_they_say(run_python, page):
    blocks = re.findall(r"```python\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)
    assert blocks
    for block in blocks:
        # PyOpenCL would bypass the test driver.
        if "pyopencl" not in block or "DPCTL_OPENCL_LIBRARY" not in os.environ:
            assert run_python(block).splitlines() == re.findall(r"print.*  # (.*)", block)


def test_the_stubs_carry_the_docstrings():
    stub = ast.parse((Path(dpctl.__file__).parent / "_sycl_queue.pyi").read_text())
    launch = next(node for node in ast.walk(stub) if getattr(node, "name", "") == "launch")
    assert ast.get_docstring(launch) == inspect.getdoc(dpctl.SyclQueue.launch)
