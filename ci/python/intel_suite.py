"""A pytest plugin that judges a run of Intel's own tests, which must stay unmodified."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--must-fail", default="", help="parts of the names of tests that must fail")
    parser.addoption("--least-passed", type=int, default=0, help="how many tests must pass")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    for part in config.getoption("--must-fail").split():
        named = [item for item in items if part in item.name]
        if not named:
            raise pytest.UsageError(f"--must-fail has {part}, which no test's name does")
        for item in named:
            item.add_marker(pytest.mark.xfail(reason="see docs/compatibility.md", strict=True))


def pytest_sessionfinish(session: pytest.Session) -> None:
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    assert isinstance(reporter, pytest.TerminalReporter)
    passed = len(reporter.stats.get("passed", []))
    least = session.config.getoption("--least-passed")
    if passed < least:
        reporter.write_line(f"\nOnly {passed} tests passed, and at least {least} must.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
