"""`dpctl.trace` and `dpctl.span`, and the traces of Python's child processes."""

import json
import re
from xml.etree import ElementTree

import pytest

import dpctl


def slices(path, category):
    return [event for event in json.loads(path.read_text()) if event.get("cat") == category]


def test_a_block_gets_a_table_a_picture_and_a_file(queue, kernels, tmp_path):
    name = '</text><script>"\\&\x1b[2J\n'
    data = queue.zeros((2, 8), "i4")
    with dpctl.trace(tmp_path / "t.json") as trace:
        with pytest.raises(RuntimeError, match="no results"):
            _ = trace.svg
        with dpctl.span(name):
            for _ in range(3):
                queue.launch(kernels.add, 16, data, 1)
            queue.wait()
    assert (data.numpy() == 3).all()
    assert re.search(r"^add +3 ", str(trace), re.MULTILINE)
    assert "\x1b" not in str(trace)
    assert [event["name"] for event in slices(tmp_path / "t.json", "span")] == [name]

    page = ElementTree.fromstring(f"<page>{trace._repr_html_()}</page>")
    assert page.find("pre").text == str(trace)
    assert not [element for element in page.iter() if "script" in element.tag]
    words = list(ElementTree.fromstring(trace.svg).itertext())
    assert "add" in words
    assert any(word.startswith("</text><script>") for word in words)


def test_mistakes_are_refused_and_an_error_still_leaves_results(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    with pytest.raises(OSError, match="something other than a trace"), dpctl.trace(notes):
        pass
    assert notes.read_text() == "mine"
    with pytest.raises(TypeError, match="must be a str"):
        dpctl.span(7)
    with pytest.raises(ZeroDivisionError), dpctl.trace() as trace, dpctl.span("a\0\udc80"):
        _ = 1 / 0
    assert "span a\ufffd? " in str(trace)


def test_the_workers_of_a_pool_get_files_of_their_own(run_python, tmp_path):
    script = """
        import multiprocessing

        def work(_):
            everyone.wait()
            with dpctl.span("worker"):
                pass

        forks = multiprocessing.get_context("fork")
        everyone = forks.Barrier(2)
        with dpctl.span("parent"), forks.Pool(2) as pool:
            pool.map(work, range(2), 1)
    """
    run_python(script, DPCTL_TRACE=str(tmp_path / "t.json"))
    spans = {path.name: [s["name"] for s in slices(path, "span")] for path in tmp_path.iterdir()}
    assert spans.pop("t.json") == ["parent"]
    assert list(spans.values()) == [["worker"]] * 2


def test_shared_memory_that_crosses_at_every_wait_gets_advice(run_python, test_driver):
    script = """
        import support
        queue = dpctl.SyclQueue()
        add = support.build(queue).add
        for data in support.shared(queue, [0] * 2**18), queue.zeros(2**18, "i4", "shared"):
            queue.launch(add, 1, data, 1).wait()
            with dpctl.trace() as trace:
                for _ in range(10):
                    queue.launch(add, 1, data, 1).wait()
            print("a block of 1 MiB came back to the host 10 times" in str(trace))
    """
    assert run_python(script, **test_driver("discrete")).split() == ["True", "False"]
