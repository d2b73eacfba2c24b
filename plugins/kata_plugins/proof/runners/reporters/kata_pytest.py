"""A pytest plugin that reports each test as it runs. Pytest finds it by an entry point on `PYTHONPATH`."""

from __future__ import annotations

import os
import traceback
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from . import kata_stream
else:
    import kata_stream


def pytest_addoption(parser: pytest.Parser) -> None:
    reports = os.environ.get(kata_stream.VARIABLE)
    if reports:
        parser.addini("cache_dir", "The cache's folder.", default=os.path.join(reports, "pytest", "cache"))


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> Generator[None, Any, None]:
    """Start before any of the project's code is imported."""
    if kata_stream.VARIABLE not in os.environ or int(pytest.__version__.split(".")[0]) < 7:
        yield
        return
    stream = kata_stream.Stream("pytest")
    reporter = _Reporter(stream, str(early_config.rootpath))
    early_config.pluginmanager.register(reporter, "kata-reporter")
    early_config.add_cleanup(lambda: stream.close(is_complete=reporter.is_complete))
    _drop_fallback(early_config, args)
    raised = (yield).excinfo
    if raised and hasattr(raised[1], "path"):
        cause = raised[1].__cause__ or raised[1]
        message = "".join(traceback.format_exception_only(type(cause), cause))
        stream.write("conftest", message, file=str(raised[1].path), outcome="error")


def _drop_fallback(config: pytest.Config, args: list[str]) -> None:
    """Take out the options that make a pytest without this plugin write JUnit XML, and keep them from the tests."""
    import shlex

    fallback, options = os.environ.get("KATA_PYTEST_FALLBACK", ""), os.environ.get("PYTEST_ADDOPTS", "")
    if fallback and fallback in options:
        for word in shlex.split(fallback):
            args.remove(word)
        os.environ["PYTEST_ADDOPTS"] = options.replace(fallback, "").strip()
        config.add_cleanup(lambda: os.environ.update(PYTEST_ADDOPTS=options))


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    reporter = config.pluginmanager.get_plugin("kata-reporter")
    reports = reporter.stream.reports if reporter else getattr(config, "workerinput", {}).get("kata_reports")
    if not reports:
        return
    config.option.continue_on_collection_errors = True
    config.option.maxfail = 0
    config.option.stepwise = False
    chosen = kata_stream.selection(reports)
    if chosen is not None:
        config.pluginmanager.register(_Selector(chosen), "kata-selector")


class _Selector:
    def __init__(self, chosen: list[dict[str, str]]) -> None:
        # A folder is a case of its own when its `conftest.py` can't be imported.
        self._prefixes = tuple({each["file"] + os.sep for each in chosen})
        self._names = {each["name"] for each in chosen if each["by_name"]}

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self._names:
            items[:] = [item for item in items if item.nodeid.partition("::")[2] in self._names]

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        """Give any other file no tests, without importing it."""
        path = os.path.realpath(collector.path)
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if is_file and not (path + os.sep).startswith(self._prefixes):
            is_named = any(
                "::" in arg and os.path.realpath(arg.split("::")[0]) == path for arg in collector.config.args
            )
            if not is_named:
                return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None


class _Reporter:
    def __init__(self, stream: kata_stream.Stream, root: str) -> None:
        self.stream = stream
        self.is_complete = False
        self._root = root
        self._files: dict[str, str] = {}
        self._phases: dict[str, list[pytest.TestReport]] = {}
        self._was_interrupted = False

    def _write(self, nodeid: str, outcome: str | None, message: str = "", seconds: float | None = None) -> None:
        path, _, name = nodeid.partition("::")
        file = self._files.get(nodeid) or os.path.join(self._root, path)
        self.stream.write(nodeid, message, name=name, file=file, outcome=outcome, seconds=seconds)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """The workers of xdist select files too, but only this process reports."""
        node.workerinput["kata_reports"] = self.stream.reports

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        self._files[collector.nodeid] = str(collector.path)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._files[item.nodeid] = str(item.path)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        if isinstance(collector, pytest.File):
            self._write(collector.nodeid, "error", kata_stream.NEVER_ENDED)
        if not (yield).excinfo:
            self._write(collector.nodeid, None)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._write(report.nodeid, "error" if report.failed else "skipped", _message(report))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._phases[nodeid] = []
        self._write(nodeid, "failed", kata_stream.NEVER_ENDED)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """A test's result is that of its worst phase or subtest. It is known after the teardown, or a failure."""
        phases = self._phases.setdefault(report.nodeid, [])
        phases.append(report)
        if report.when != "teardown" and not report.failed:
            return
        seconds = sum(phase.duration for phase in phases)
        failed = [phase for phase in phases if phase.failed]
        whole = [phase for phase in phases if not hasattr(phase, "context")]
        skipped = [phase for phase in whole if phase.skipped or hasattr(phase, "wasxfail")]
        if failed:
            self._write(report.nodeid, "failed", _message(failed[0]), seconds)
        elif skipped or not any(phase.when == "call" for phase in phases):
            self._write(report.nodeid, "skipped", _message(skipped[0]) if skipped else "", seconds)
        else:
            self._write(report.nodeid, "passed", "", seconds)

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        """These options run no tests, so there is no session to finish."""
        self.is_complete = any(config.getoption(name, False) for name in ("version", "help", "markers"))

    def pytest_keyboard_interrupt(self) -> None:
        """Pytest also calls this for `pytest.exit`."""
        self._was_interrupted = True

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self.is_complete = not self._was_interrupted and exitstatus in (0, 1, 5)


def _message(report: pytest.CollectReport | pytest.TestReport) -> str:
    if hasattr(report, "wasxfail"):
        return f"It is expected to fail. {report.wasxfail}"
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2]
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return f"{crash.message}\n{crash.path}:{crash.lineno}"
    text = str(report.longrepr)
    return "\n".join(line[1:].strip() for line in text.splitlines() if line.startswith("E ")) or text
