"""Tell a command that ran and failed from one that never got as far as a test."""

import re

import click

#: A shell reports a program that signal N killed as exit code 128 + N.
_SHELL_SIGNAL_CODES = range(129, 160)
_SHELL_CAUSES = {126: "a program is not executable", 127: "a program was not found"}
_PYTEST_USAGE_ERROR = 4
_PYTEST_NO_TESTS = 5
#: This cause is no fault in a project that has no tests yet.
NO_TESTS = "no tests were collected"

#: How pytest, unittest, TAP, jest, vitest, mocha, cargo and go report failed tests.
_TESTS_FAILED = re.compile(
    r"\b[1-9]\d* (?:failed|failing)\b|\b[1-9]\d* errors? in [\d.]+s|^FAILED |^not ok \d|^--- FAIL", re.MULTILINE
)
#: Each cause, and the lines by which launchers and test runners report it.
_SIGNS = {
    "Python can't find the module to run": (
        r"^.*python[\d.]*: (?:No module named|Error while finding module)",
        r"ModuleNotFoundError: No module named 'pytest'",
    ),
    "the script or folder is missing": (
        r"^.*python[\d.]*: can't open file",
        r"^\S*sh: (?:line )?(?:\d+: )?(?:cannot open|[Cc]an't open|cd: )",
        r"^\s*requireStack: \[\]",
        r"^Could not find '.*'$",
    ),
    "the package has no such script": (
        r"(?i)^npm (?:error|ERR!) missing script|ERR_PNPM_NO_SCRIPT|^error Command \".*\" not found",
        r"^Error: no test specified",
    ),
    "the project's build file is missing": (
        r"^npm (?:error|ERR!) code ENOENT",
        r"^error: could not find `Cargo.toml`",
        r"go.mod file not found|does not contain main module",
    ),
    "make has no such target": (r"^g?make\S*: \*\*\* No (?:rule to make target|targets)",),
    "a program could not be started": (
        r"^g?make\S*: \*\*\* .* Error 12[67]$",
        r"^error: Failed to spawn|^Command not found: ",
    ),
    "a program that make ran was killed by a signal": (
        r"^g?make\S*: \*\*\* .* (?:Killed|Terminated|Aborted|Segmentation fault|Error 1(?:29|[3-5]\d))",
    ),
    "pytest reported a usage error": (r"^ERROR: (?:usage: |file or directory not found|not found: )",),
    NO_TESTS: (r"(?i)^[= ]*(?:no tests ran|\d+ deselected in|no tests? (?:files )?found)",),
}


def why_no_real_failure(command: str, exit_code: int, output: str) -> str | None:
    """Return why a nonzero exit code is no evidence of a failing test, or None if it is."""
    if exit_code < 0:
        return f"it was killed by signal {-exit_code}"
    if exit_code in _SHELL_SIGNAL_CODES:
        return f"it was killed by signal {exit_code - 128}"
    if exit_code in _SHELL_CAUSES:
        return f"it could not start, because {_SHELL_CAUSES[exit_code]}"
    output = click.unstyle(output).replace("\r\n", "\n")
    # A failing test may itself print any of the signs, as when it runs a script that is not written yet.
    if _TESTS_FAILED.search(output):
        return None
    for cause, signs in _SIGNS.items():
        if any(re.search(sign, output, re.MULTILINE) for sign in signs):
            return cause
    return _pytest_cause(exit_code, output) if "pytest" in command else None


def _pytest_cause(exit_code: int, output: str) -> str | None:
    """A quiet pytest gives the cause by its exit code alone."""
    if exit_code == _PYTEST_NO_TESTS:
        return NO_TESTS
    # A fixture that imports code which is not written yet gets the exit code of a usage error.
    if exit_code == _PYTEST_USAGE_ERROR and "while loading conftest" not in output:
        return "pytest reported a usage error"
    return None
