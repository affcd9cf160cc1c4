"""Fixtures, and the report of skips. Without a device, every test fails."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support import SOURCE, Gate, Kernels

import dpctl


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """Adds the skipped tests to those that `make test` lists at its end."""
    if path := os.environ.get("DPCTL_TEST_SKIP_LOG"):
        with Path(path).open("a") as log:
            for report in terminalreporter.stats.get("skipped", []):
                _, _, reason = report.longrepr
                print(f"SKIPPED {report.nodeid}: {reason.removeprefix('Skipped: ')}", file=log)


@pytest.fixture
def queue():
    return dpctl.SyclQueue()


@pytest.fixture(params=["device", "shared", "host"])
def kind(request):
    return request.param


@pytest.fixture(scope="session")
def kernels():
    return Kernels(dpctl.compiler.create_kernel_bundle_from_source(dpctl.SyclQueue(), SOURCE))


@pytest.fixture
def gate(queue):
    """An event that ends when the test says so, to hold commands back without timing anything."""
    gate = Gate(queue.sycl_context)
    yield gate
    gate.open()
    queue.wait()


@pytest.fixture
def run_python():
    """Runs a script that must succeed in a new process, and returns its output."""

    def run(script, **variables):
        environment = os.environ | variables
        folders = [str(Path(__file__).parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
        result = subprocess.run(
            [sys.executable, "-c", "import dpctl\n" + textwrap.dedent(script)],
            env=environment,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


@pytest.fixture
def test_driver():
    """Gives the variables that put the test driver, with some settings, over the real one."""
    library = os.environ.get("DPCTL_TEST_DRIVER_LIBRARY")
    assert library, "DPCTL_TEST_DRIVER_LIBRARY is not set: run `make test`"

    def variables(settings=""):
        if "discrete" in settings and "DPCTL_TEST_WITHOUT_SVM" in os.environ:
            pytest.skip("the test driver imitates a GPU with SVM")
        return {"DPCTL_OPENCL_LIBRARY": library, "DPCTL_TEST_DRIVER": settings}

    return variables


@pytest.fixture
def not_rusticl():
    """For tests of warnings and of endless kernels."""
    if dpctl.SyclDevice().sycl_platform.name == "rusticl":
        pytest.skip("rusticl keeps no warnings, and cuts long loops short")


@pytest.fixture
def clock():
    """For tests of profiling times."""
    if dpctl.SyclDevice().profiling_timer_resolution == 0:
        pytest.skip("the driver has no clock")
