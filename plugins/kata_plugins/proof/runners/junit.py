"""Read JUnit XML, which most other test programs can write."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kata_plugins.proof.results import Case, Outcome
from kata_plugins.proof.runners.runner import Runner, SuiteReport, SuiteRequest
from kata_plugins.proof.runners.streams import relative

if TYPE_CHECKING:
    from junitparser import TestCase

_NOT_SEARCHED = frozenset({".git", ".kata", "node_modules", "site-packages"})
_SOURCE_SUFFIXES = (".py", ".java", ".kt", ".scala", ".groovy")
_SOURCE_FOLDERS = ("", "src/test/java", "src/test/kotlin", "src/test/scala", "src/test/groovy")


class JUnit(Runner):
    """Reads the reports that the command wrote anywhere under its folder."""

    name = "junit"

    def __init__(self) -> None:
        self._before: dict[Path, dict[Path, int]] = {}

    def prepare(self, request: SuiteRequest) -> Mapping[str, str]:
        self._before[request.reports] = dict(_xml_files(request.folder))
        return {}

    def read(self, request: SuiteRequest) -> SuiteReport | None:
        before = self._before.pop(request.reports)
        written = sorted(path for path, changed in _xml_files(request.folder) if before.get(path) != changed)
        reports = [read_junit(path, request.folder) for path in written]
        cases = [case for report in reports if not _repeats(report, request.reported) for case in report]
        return SuiteReport(cases) if cases else None


def _xml_files(folder: Path) -> Iterator[tuple[Path, int]]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _NOT_SEARCHED]
        for path in (Path(parent, name) for name in names if name.endswith(".xml")):
            if path.is_file():
                yield path, path.stat().st_ctime_ns


def _repeats(cases: Sequence[Case], reported: Sequence[Case]) -> bool:
    """Return whether most of these tests were already read from their runner, which names them in its own way."""
    known = {_last_word(case.name) for case in reported}
    return 2 * sum(_last_word(case.name) in known for case in cases) >= len(cases)


def _last_word(name: str) -> str:
    return str(["", *re.findall(r"\w+", name.removesuffix(".py"))][-1])


def read_junit(path: Path, folder: Path) -> list[Case]:
    """Return the tests in a file. One that is missing, or is not JUnit XML, has none."""
    if not path.is_file():
        return []
    from junitparser import JUnitXml, JUnitXmlError

    try:
        suites = JUnitXml.fromfile(str(path))
        return [_case(test, suite.name, path, folder) for suite in suites for test in suite]
    except (JUnitXmlError, SyntaxError, ValueError, LookupError, OSError):
        return []


def _case(test: "TestCase", suite: str | None, report: Path, folder: Path) -> Case:
    from junitparser import Attr, Skipped, TestCase

    class Located(TestCase):
        file = Attr()

    located = Located.fromelem(test)  # type: ignore[no-untyped-call]
    name = test.name or ""
    file = (
        relative(located.file, folder) if located and located.file else _source(test.classname or name, report, folder)
    )
    problems = [result for result in test.result if not isinstance(result, Skipped)]
    outcome: Outcome = "failed" if problems else "skipped" if test.result else "passed"
    message = next((result.message or result.text or "" for result in problems or test.result), "")
    if message == "collection failure":  # This is how pytest reports a file that it can't import.
        return Case(id=file or name, name=file or name, file=file, outcome="error", message=_errors(problems[0].text))
    scope = test.classname or suite
    return Case(
        id=f"{scope}::{name}" if scope else name,
        name=name,
        file=file,
        outcome=outcome,
        message=message,
        seconds=test.time,
    )


def _errors(traceback: str | None) -> str:
    return "\n".join(re.findall(r"^E +(.*)", traceback or "", re.MULTILINE))


def _source(dotted: str, report: Path, folder: Path) -> str | None:
    """Find the file of a class such as `tests.test_fees.Cap`, in the folder or in the module that holds the report."""
    parts = dotted.partition("$")[0].split(".")
    modules = [parent for parent in report.parents if parent.is_relative_to(folder)] or [folder]
    roots = [module / sources for module in modules for sources in _SOURCE_FOLDERS]
    for stem in ("/".join(parts), "/".join(parts[:-1])):
        for path in (f"{root}/{stem}{suffix}" for root in roots for suffix in _SOURCE_SUFFIXES):
            if os.path.isfile(path):
                return relative(path, folder)
    return None
