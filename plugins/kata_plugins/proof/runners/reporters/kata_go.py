"""Run `go` with the given arguments, and report the tests of `go test` from its JSON events."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import kata_stream
else:
    import kata_stream

_OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FRAMING = re.compile(r"\s*(=== [A-Z]+|--- (PASS|FAIL|SKIP):) ")


def main(go: str, arguments: list[str]) -> int:
    words, folder = list(arguments), "."
    if "-C" in words[:2]:
        at = words.index("-C")
        folder, words[at : at + 2] = "".join(words[at + 1 : at + 2]), []
    flags = {word.lstrip("-").partition("=")[0] for word in words if word.startswith("-")}
    if words[:1] != ["test"] or flags & {"c", "list", "n", "h", "help"}:
        os.execv(go, [go, *arguments])
    os.chdir(folder)
    stream = kata_stream.Stream("go")
    added = ["-json", "-count=1"]
    files = kata_stream.selected_files(stream.reports)
    if files is not None:
        names = [name for file in sorted(files) if file.endswith("_test.go") for name in _tests_in(Path(file))]
        added.append(f"-run=^({'|'.join(names)})$")
    command = [go, "test", *added, *(word for word in words[1:] if word.lstrip("-") != "failfast")]
    events = _Events(stream, _modules(go), is_verbose="v" in flags)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        for line in process.stdout or ():
            shown = events.read(line.decode(errors="replace"))
            sys.stdout.buffer.write(line if "json" in flags else shown.encode())
            sys.stdout.flush()
    stream.close(is_complete=events.is_complete and process.returncode >= 0)
    return process.returncode


def _modules(go: str) -> dict[str, str]:
    listing = subprocess.run([go, "list", "-m", "-f", "{{.Path}} {{.Dir}}"], capture_output=True, text=True).stdout
    return {line.partition(" ")[0]: line.partition(" ")[2] for line in listing.splitlines()}


@cache
def _tests_in(file: Path) -> list[str]:
    source = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
    return re.findall(r"^func ((?:Test|Example|Fuzz)\w*)\(", source, re.MULTILINE)


class _Events:
    def __init__(self, stream: kata_stream.Stream, modules: dict[str, str], *, is_verbose: bool) -> None:
        self.is_complete = True
        self._stream, self._modules, self._is_verbose = stream, modules, is_verbose
        #: By package and test. A package's own output has an empty test.
        self._output: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._running: set[tuple[str, str]] = set()
        self._failed: set[tuple[str, str]] = set()
        self._files: dict[str, list[Path]] = {}
        self._compiler: dict[str, str] = defaultdict(str)
        self._building = ""

    def read(self, line: str) -> str:
        """Take in one line, and return what a person should see of it."""
        try:
            event: dict[str, Any] = json.loads(line)
            action = event["Action"]
        except (ValueError, TypeError, KeyError):
            return self._read_text(line)
        if action == "build-output":
            self._compiler[event["ImportPath"]] += event["Output"]
            return str(event["Output"])
        package, test = key = event.get("Package", ""), event.get("Test", "")
        if action == "output":
            self._output[key].append(event["Output"])
            return event["Output"] if self._is_verbose or not test else ""
        if action == "run":
            self._running.add(key)
            self._write(package, test, "failed", kata_stream.NEVER_ENDED)
        elif action in _OUTCOMES and test:
            return self._end_test(package, test, action, event.get("Elapsed"))
        elif action in _OUTCOMES:
            return self._end_package(package, action, self._compiler.get(event.get("FailedBuild", ""), ""))
        return ""

    def _read_text(self, line: str) -> str:
        """Before version 1.24, go prints the compiler's messages as plain text."""
        unbuilt = re.match(r"FAIL\s+(\S+) \[(build|setup) failed\]", line)
        if unbuilt:
            self._end_package(unbuilt[1], "fail", self._building)
        else:
            self._building += line
        return line

    def _end_test(self, package: str, test: str, action: str, seconds: float | None) -> str:
        key = package, test
        self._running.discard(key)
        output = self._output.pop(key, [])
        if key not in self._failed or action == "fail":
            message = "" if action == "pass" else _message(output)
            self._write(package, test, _OUTCOMES[action], message, seconds)
        if action != "fail":
            return ""
        self._failed.add(key)
        # A panic ends the package's process, so its later tests do not run.
        self.is_complete &= not any(line.startswith("panic: ") for line in output)
        return "" if self._is_verbose else "".join(output)

    def _end_package(self, package: str, action: str, compiler: str) -> str:
        unfinished = sorted(test for owner, test in self._running if owner == package and not test.startswith("Bench"))
        shown = ""
        for test in unfinished:
            self.is_complete = False
            output = self._output.pop((package, test), [])
            shown += "" if self._is_verbose else "".join(output)
            self._write(package, test, "failed", f"{kata_stream.NEVER_ENDED}\n{_message(output)}")
        if action == "fail" and not unfinished and all(owner != package for owner, _ in self._failed):
            message = compiler or self._building or _message(self._output[package, ""])
            for file in self._test_files(package) or [self._folder(package)]:
                self._stream.write(str(file), message, file=str(file), outcome="error")
        return shown

    def _folder(self, package: str) -> Path:
        module = max((path for path in self._modules if f"{package}/".startswith(f"{path}/")), key=len, default=None)
        return Path(self._modules[module], package[len(module) + 1 :]) if module else Path.cwd()

    def _test_files(self, package: str) -> list[Path]:
        if package not in self._files:
            self._files[package] = sorted(self._folder(package).glob("*_test.go"))
        return self._files[package]

    def _write(self, package: str, test: str, outcome: str, message: str, seconds: float | None = None) -> None:
        if test.startswith("Benchmark"):
            return
        function = test.partition("/")[0]
        file = next((str(file) for file in self._test_files(package) if function in _tests_in(file)), None)
        scope = file or str(self._folder(package))
        self._stream.write(
            f"{package} {test}", message, name=test, file=file, scope=scope, outcome=outcome, seconds=seconds
        )


def _message(output: list[str]) -> str:
    text = "".join(line.lstrip(" ") for line in output if not _FRAMING.match(line))
    return re.split(r"^goroutine \d+ ", text, flags=re.MULTILINE)[0]


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
