"""Run `cargo` with the given arguments, and report the tests of `cargo test` from what it prints."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import kata_stream
else:
    import kata_stream

_OUTCOMES = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_COLOUR = re.compile(r"\x1b(\[[0-9;]*m|\(B)")
_TARGET_OPTION = re.compile(r"--(lib|doc|all-targets|(bin|test|example)s?|bench(es)?)(=|$)")
_DOC_TEST = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\)")
_QUIET = ("-q", "--quiet")


def main(cargo: str, arguments: list[str]) -> int:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = [word for word in arguments[:end] if word not in (*_QUIET, "--no-fail-fast")]
    for_tests = [word for word in arguments[end + 1 :] if word not in _QUIET]
    subcommand = next((word for word in options if word[:1] not in "+-"), None)
    unread = ("--no-run", "--message-format", "--help", "--list")
    if subcommand not in ("test", "t") or any(word.startswith(unread) for word in arguments):
        os.execv(cargo, [cargo, *arguments])
    stream = kata_stream.Stream("cargo")
    workspace = _metadata(cargo, options)
    output = _Output(stream, Path(workspace.get("workspace_root", Path.cwd())))
    for_tests += _selected_names(stream.reports)

    def run(*target: str) -> int:
        command = [cargo, *options, *target, "--no-fail-fast", "--message-format=json", "--", *for_tests]
        environment = {**os.environ, "CARGO_TERM_QUIET": "false", "CARGO_TERM_VERBOSE": "false"}
        output.errors = []
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment) as process:
            for line in process.stdout or ():
                sys.stdout.buffer.write(output.read(line.decode(errors="replace")).encode())
                sys.stdout.flush()
        return process.returncode

    code = run()
    if output.errors and not any(_TARGET_OPTION.match(word) for word in options):
        # Cargo runs nothing if one target does not compile, so each is tried alone.
        targets = [target for package in workspace.get("packages", []) for target in package["targets"]]
        for kind in ("--lib", "--bins", "--doc"):
            run(kind)
        tests = [target for target in targets if target["kind"] == ["test"] and target.get("test", True)]
        for name, file in {target["name"]: target["src_path"] for target in tests}.items():
            run("--test", name)
            if output.errors:
                stream.write(file, output.errors[0], file=file, outcome="error")
    stream.close(is_complete=not output.unfinished and code >= 0)
    return code


def _metadata(cargo: str, options: list[str]) -> dict[str, Any]:
    toolchain = [word for word in options[:1] if word.startswith("+")]
    manifest = [word for at, word in enumerate(options) if "--manifest-path" in (word.split("=")[0], options[at - 1])]
    command = [cargo, *toolchain, "metadata", "--no-deps", "--format-version=1", *manifest]
    return dict(json.loads(subprocess.run(command, capture_output=True).stdout or "{}"))


def _selected_names(reports: str) -> list[str]:
    """Cargo selects by name. A whole file or a doc test has no such name, so then everything runs."""
    names = [each.get("name", "") for each in kata_stream.selection(reports) or [] if each["file"].endswith(".rs")]
    return names if all(re.fullmatch(r"[\w:#]+", name) for name in names) else []


class _Output:
    def __init__(self, stream: kata_stream.Stream, workspace: Path) -> None:
        #: The compiler's errors.
        self.errors: list[str] = []
        #: The test programs that began and did not end.
        self.unfinished: set[str] = set()
        self._stream, self._workspace = stream, workspace
        #: The top source file of each test program, by the program's name.
        self._sources: dict[str, str] = {}
        self._program = ""
        self._undecided: set[str] = set()
        self._messages: dict[str, str] = {}
        self._explaining: str | None = None
        self._is_listing_failures = False

    def read(self, line: str) -> str:
        """Take in one line, and return what a person should see of it."""
        if line.startswith('{"reason":"') and not self._explaining:
            return self._read_build(json.loads(line))
        text = _COLOUR.sub("", line).rstrip()
        began = re.match(r" +(?:Running (?:.*\((.+)\)|`.*?(\S+-[0-9a-f]{16})\b.*)|(Doc-tests \S+))$", text)
        if began:
            self._program = os.path.basename(began[1] or began[2] or began[3])
            self._undecided, self._messages, self._explaining = set(), {}, None
        else:
            self._read_tests(text)
        return line

    def _read_build(self, event: dict[str, Any]) -> str:
        if event.get("executable"):
            self._sources[os.path.basename(event["executable"])] = event["target"]["src_path"]
        if event["reason"] != "compiler-message":
            return ""
        message = event["message"]
        if message["level"] == "error":
            self.errors.append(message["rendered"])
            named = [span["file_name"] for span in message["spans"] if span["is_primary"]]
            inside = [str(self._workspace / name) for name in named if not os.path.isabs(name)]
            if named or len(self.errors) == 1:
                file = inside[0] if inside else event["target"]["src_path"]
                self._stream.write(file, message["rendered"], file=file, outcome="error")
        return str(message["rendered"])

    def _read_tests(self, text: str) -> None:
        heading = re.fullmatch(r"---- (.+) stdout ----", text)
        result = re.match(
            r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. ?(?:(ok|FAILED|ignored)(?:$|,))?", text
        )
        if heading or text in ("failures:", "successes:"):
            self._explaining = heading[1] if heading else None
            self._is_listing_failures = text == "failures:"
        elif self._explaining:
            self._messages[self._explaining] = f"{self._messages.get(self._explaining, '')}{text}\n"
        elif text.startswith("test result: "):
            # A test's own output may have hidden its result, but every failure has been listed by now.
            for name in self._undecided:
                self._write(name, "passed")
            self._undecided, self._is_listing_failures = set(), False
            self.unfinished.discard(self._program)
            self._stream.write(self._program)
        elif self._is_listing_failures and text.startswith("    "):
            self._undecided.discard(text.strip())
            self._write(text.strip(), "failed", _message(self._messages.get(text.strip(), "")))
        elif re.fullmatch(r"running \d+ tests?", text):
            self.unfinished.add(self._program)
            if self._program in self._sources:
                self._stream.write(
                    self._program, kata_stream.NEVER_ENDED, file=self._sources[self._program], outcome="failed"
                )
        elif result and result[2]:
            self._write(result[1], _OUTCOMES[result[2]])
        elif result:
            self._undecided.add(result[1])
            self._write(result[1], "failed", kata_stream.NEVER_ENDED)

    def _write(self, name: str, outcome: str, message: str = "") -> None:
        key, source, doc = f"{self._program} {name}", self._sources.get(self._program), _DOC_TEST.match(name)
        if doc:
            file, title = str(self._workspace / doc[1]), f"{doc[2]} (doc)".strip()
            self._stream.write(key, message, name=title, file=file, outcome=outcome, line=int(doc[3]))
        else:
            self._stream.write(
                key, message, name=name, file=source and _file_of(name, source), scope=source, outcome=outcome
            )


def _file_of(test: str, source: str) -> str:
    """Return the file of the innermost module in the test's path that has one."""
    modules = test.split("::")[:-1]
    for depth in range(len(modules), 0, -1):
        stem = os.path.join(os.path.dirname(source), *modules[:depth])
        for path in (f"{stem}.rs", os.path.join(stem, "mod.rs")):
            if os.path.isfile(path):
                return path
    return source


def _message(output: str) -> str:
    from_panic = output[max(output.find("thread '"), 0) :]
    text = re.split(r"^(note: run with|stack backtrace:)", from_panic, flags=re.MULTILINE)[0]
    # The cause goes first and the place last. The thread's number is left out, since it differs in every run.
    return re.sub(r"\Athread '.*? panicked at (\S+):\n([\s\S]*)", lambda panic: f"{panic[2].strip()}\n{panic[1]}", text)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
