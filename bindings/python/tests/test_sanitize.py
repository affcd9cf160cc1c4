"""The sanitizer, on scripts with planted bugs."""

import textwrap

import pytest

PRELUDE = """
import warnings
import numpy as np
from support import build, shared
queue = dpctl.SyclQueue()
kernels = build(queue)

def attempt(action):
    try:
        action()
        queue.wait()
    except Exception as error:
        print(error)
"""


@pytest.fixture
def sanitize(run_python, tmp_path):
    """Runs a script under the sanitizer, and returns the lines of its output and its findings."""

    def run(script):
        log = tmp_path / "findings"
        script = PRELUDE + textwrap.dedent(script)
        output = run_python(script, DPCTL_SANITIZE="1", DPCTL_SANITIZE_LOG=str(log))
        return output.splitlines(), log.read_text().splitlines()

    return run


def test_each_planted_bug_raises(sanitize):
    errors, findings = sanitize("""
        attempt(lambda: queue.launch(kernels.add, 12, queue.zeros(10, "i4"), 1))

        view = shared(queue, [1, 2])
        queue.launch(kernels.add, 2, view, 1)
        attempt(lambda: view.fill(7))

        view.flags.writeable = False
        warnings.simplefilter("ignore")
        attempt(lambda: queue.submit(kernels.add, [view, np.int32(1)], [2]))
        view.flags.writeable = True
        queue.submit(kernels.add, [view, np.int32(1)], [2])

        import ctypes
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(queue.empty(3, "f8")))
    """)
    kinds = ["out-of-bounds write", "host write during a command", "write to read-only memory"]
    assert [finding.split(":")[0] for finding in findings] == [*kinds, "leak"]
    assert all(finding in error for error, finding in zip(errors, findings[:3], strict=True))
    assert "parameter 0 (`int* data`) of kernel `add` wrote bytes 40 to 47 " in findings[0]


def test_new_arrays_are_nan_and_globals_are_no_leak(sanitize):
    output, findings = sanitize("""
        kinds = ("device", "shared", "host")
        arrays = [queue.empty(5, dtype, kind=kind) for dtype in "efd" for kind in kinds]
        print(all(np.isnan(array.numpy()).all() for array in arrays))

        view = np.asarray(queue.zeros(4, "i4", kind="shared"))
        for _ in range(3):
            queue.launch(kernels.add, 4, view, 1).wait()
            view += 10
        print(view[0])
        queue.launch(kernels.add, 4, view, 1)
    """)
    assert (output, findings) == (["True", "33"], [])
