"""Report the tests of the outermost unittest suite that a process runs."""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False  # Every Python process imports this module, and `typing` is slow to import.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from importlib.machinery import ModuleSpec
    from typing import Any

    from . import kata_stream
else:
    import kata_stream

_OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def install() -> None:
    sys.meta_path.insert(0, _OnImport())


class _OnImport:
    """Changes unittest when it is imported, which most processes never do."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != "unittest":
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name)
        if not spec:
            return None
        execute = spec.loader.exec_module

        def execute_and_patch(module: Any) -> None:
            execute(module)
            if hasattr(module, "TestProgram"):  # A project's own `unittest.py` may hide the real one.
                _patch(module)

        spec.loader.exec_module = execute_and_patch
        return spec  # type: ignore[no-any-return]


def _patch(unittest: Any) -> None:
    run_suite, parse_arguments = unittest.TestSuite.run, unittest.TestProgram.parseArgs
    loading: list[kata_stream.Stream] = []

    def parse_and_load(program: Any, argv: list[str]) -> None:
        """Leave an unfinished report if the process ends while it imports the tests."""
        if kata_stream.VARIABLE in os.environ:
            loading.append(kata_stream.Stream("unittest"))
        parse_arguments(program, argv)
        if loading:
            loading.pop().close()

    def run(suite: Any, result: Any, debug: bool = False) -> Any:
        if kata_stream.VARIABLE not in os.environ:
            return run_suite(suite, result, debug)
        stream = kata_stream.Stream("unittest")
        tests, files = list(_tests_in(suite)), kata_stream.selected_files(stream.reports)
        if files is not None:
            tests = [test for test in tests if os.path.realpath(_place(test)[0] or "") in files]
            suite = unittest.TestSuite(tests)
        result.failfast = False
        with _Listener(stream, result, tests):
            run_suite(suite, result, debug)
        stream.close(is_complete=not result.shouldStop)
        return result

    unittest.TestSuite.run, unittest.TestProgram.parseArgs = run, parse_and_load


def _tests_in(suite: Any) -> Iterator[Any]:
    for each in suite:
        yield from _tests_in(each) if hasattr(each, "addTest") else [each]


def _place(test: Any) -> tuple[str | None, str]:
    """Return a test's file and name. The name is empty for a module that could not be loaded."""
    module = type(test).__module__
    if module == "unittest.loader":
        stem = test.id().split(".", 3)[3].replace(".", os.sep)
        paths = [os.path.join(entry, stem + ending) for entry in sys.path for ending in (".py", "/__init__.py")]
        file = next((os.path.abspath(path) for path in paths if os.path.isfile(path)), None)
        return file, "" if file else stem
    file = getattr(sys.modules.get(module), "__file__", None)
    if module in ("doctest", "unittest.case") or not file:
        return None, test.id()
    return os.path.abspath(file), test.id().replace(f"{module}.", "", 1)


class _Listener:
    """Hears what a result object is told, for the length of a block."""

    def __init__(self, stream: kata_stream.Stream, result: Any, tests: list[Any]) -> None:
        self._stream, self._result = stream, result
        # Places are found now, since a test may change the working folder.
        self._places = {id(test): _place(test) for test in tests}
        self._tests = tests
        self._failed: set[int] = set()
        self._began = time.perf_counter()
        self._clock = time.perf_counter
        self._methods = [name for name in ("startTest", "addSubTest", *_OUTCOMES) if hasattr(result, name)]

    def __enter__(self) -> None:
        for name in self._methods:
            setattr(self._result, name, self._heard(name, getattr(self._result, name)))

    def __exit__(self, *_: object) -> None:
        for name in self._methods:
            delattr(self._result, name)

    def _heard(self, name: str, method: Callable[..., object]) -> Callable[..., object]:
        def hear(test: Any, *details: Any, **named: Any) -> object:
            detail = [None, *details, *named.values()][-1]
            if name == "startTest":
                self._began = self._clock()
                self._failed.discard(id(test))
                self._write(test, "failed", kata_stream.NEVER_ENDED)
            elif name != "addSubTest" or detail:
                for each in self._concerned(test):
                    self._record(each, _OUTCOMES.get(name, "failed"), detail)
            return method(test, *details, **named)

        return hear

    def _concerned(self, test: Any) -> list[Any]:
        """A fixture such as `setUpClass (module.Class)` stands for its tests, and a subtest for its test."""
        if type(test).__name__ == "_ErrorHolder":
            owner = test.id().partition("(")[2].rstrip(")")
            return [each for each in self._tests if each.id().startswith(f"{owner}.")]
        return [test.test_case if type(test).__name__ == "_SubTest" else test]

    def _record(self, test: Any, outcome: str, detail: Any) -> None:
        if id(test) not in self._failed:
            self._write(test, outcome, _message(detail))
        if outcome == "failed":
            self._failed.add(id(test))

    def _write(self, test: Any, outcome: str, message: str) -> None:
        file, name = self._places.get(id(test)) or _place(test)
        if outcome == "failed" and type(test).__module__ == "unittest.loader":
            outcome, message = "error", message.strip().splitlines()[-1]
        seconds = self._clock() - self._began
        self._stream.write(f"{id(test)} {name}", message, name=name, file=file, outcome=outcome, seconds=seconds)


def _message(detail: Any) -> str:
    import traceback

    return "".join(traceback.format_exception_only(*detail[:2])) if isinstance(detail, tuple) else str(detail or "")
