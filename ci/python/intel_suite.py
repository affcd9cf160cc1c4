"""A pytest plugin that judges a run of Intel's own tests, which must stay unmodified."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--must-fail", default="", help="the names of the tests that must fail")
    parser.addoption("--least-passed", type=int, default=0, help="how many tests must pass")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    names = set(config.getoption("--must-fail").split())
    if unknown := names - {item.name for item in items}:
        raise pytest.UsageError(f"--must-fail names tests that do not exist: {sorted(unknown)}")
    for item in items:
        if item.name in names:
            item.add_marker(pytest.mark.xfail(reason="see docs/compatibility.md", strict=True))


def pytest_sessionfinish(session: pytest.Session) -> None:
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    assert isinstance(reporter, pytest.TerminalReporter)
    passed = len(reporter.stats.get("passed", []))
    least = session.config.getoption("--least-passed")
    if passed < least:
        reporter.write_line(f"\nOnly {passed} tests passed, and at least {least} must.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
