"""Sort the files of a change into docs, tests and code, and build the trees that mix the old and the new."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from pathspec import GitIgnoreSpec

from kata_plugins.checks.api import SuiteFiles
from kata_plugins.proof.results import Case
from kata_plugins.proof.snapshots import Change, Snapshots, Version
from kata_plugins.proof.sources import body_of, defined_tests, means_the_same, split_rust, with_rust_tests

_DOCS = """
    *.md *.markdown *.rst *.adoc README README.txt CHANGES CHANGES.txt CHANGELOG CHANGELOG.txt NEWS AUTHORS
    LICENSE LICENSE.txt LICENSE-* COPYING NOTICE
    **/docs/**/*.txt **/docs/**/*.png **/docs/**/*.jpg **/docs/**/*.gif **/docs/**/*.svg
"""
#: These say which packages the tests need, so the new tests take them along to the old code.
_MANIFESTS = ("Cargo.toml", "Cargo.lock", "go.mod", "go.sum")
_CALLS_SCRIPTS = re.compile(r"(?:^|/)(?:GNUmakefile|[Mm]akefile|justfile|package\.json|tox\.ini)$")
_SHELL_SCRIPT = re.compile(r"[\w./-]+\.(?:sh|bash|mk)\b")


class Changes:
    """What differs between the base and the new tree, apart from comments and white space."""

    def __init__(self, snapshots: Snapshots, base: str, tree: str, command: str, test_files: Iterable[str]) -> None:
        self._snapshots = snapshots
        self.base = base
        self.tree = tree
        self._patterns = SuiteFiles(test_files, [command], snapshots.prefix)
        self._scripts = self._scripts_called(command)
        self._bodies: dict[tuple[str, str | None, str], str | None] = {}
        self._test_files: dict[str, dict[str, Version]] = {}
        self.docs: list[Change] = []
        self.code: list[Change] = []
        #: Files that define tests. A Rust source file can be both here and in `code`.
        self.tests: list[Change] = []
        #: The tests' data and shared code, and the runner's config and scripts. These bear on any test.
        self.support: list[Change] = []
        self._docs = GitIgnoreSpec.from_lines(_DOCS.split())
        for change in snapshots.changes(base, tree):
            self._sort(change)

    @property
    def is_empty(self) -> bool:
        return not (self.docs or self.code or self.tests or self.support)

    def _sort(self, change: Change) -> None:
        path = change.path
        is_test = self._patterns.is_test(path)
        if self._docs.match_file(path) and not is_test:
            self.docs.append(change)
            return
        is_edit = change.old.is_regular and change.old.mode == change.new.mode
        is_data = is_test and not self._patterns.is_test_code(path)
        if is_edit and not is_data and means_the_same(path, *self._texts(change)):
            return
        if self._configures_runner(change):
            self.support.append(change)
            if not is_test and posixpath.basename(path) != "conftest.py":
                self.code.append(change)  # A Makefile or a package.json also says how the product is built.
        elif is_test:
            defines_tests = not is_data and any(map(defined_tests, self._texts(change)))
            (self.tests if defines_tests else self.support).append(change)
        elif path.endswith(".rs"):
            (old_code, old_tests), (new_code, new_tests) = map(split_rust, self._texts(change))
            if old_tests != new_tests:
                self.tests.append(change)
            if not (is_edit and means_the_same(path, old_code, new_code)):
                self.code.append(change)
        else:
            self.code.append(change)

    def _texts(self, change: Change) -> tuple[str, str]:
        return self._snapshots.text(change.old), self._snapshots.text(change.new)

    def _configures_runner(self, change: Change) -> bool:
        if self._patterns.configures_runner(change.path) or change.path in self._scripts:
            return True
        pattern = self._patterns.runner_lines(change.path)
        if pattern is None:
            return False
        old, new = (set(text.split("\n")) for text in self._texts(change))
        return any(re.search(pattern, line, re.IGNORECASE) for line in old ^ new)

    def _scripts_called(self, command: str) -> set[str]:
        """Return the shell scripts that the command may reach on the base, directly or through make or npm."""
        files = {file.path: file for file in self._snapshots.files(self.base, r"file|\.(?:json|ini|sh|bash|mk)")}
        prefix = self._snapshots.prefix
        callers = [file for path, file in files.items() if _CALLS_SCRIPTS.match(path.removeprefix(prefix))]
        texts, found = [command, *map(self._snapshots.text, callers)], set()
        while texts:
            for word in _SHELL_SCRIPT.findall(texts.pop()):
                path = posixpath.normpath(prefix + word.lstrip("/"))
                if path in files and path not in found:
                    found.add(path)
                    texts.append(self._snapshots.text(files[path]))
        return found

    @cached_property
    def new_tests_on_old_code(self) -> str:
        if not (self.tests or self.support):
            return self.base
        manifests = [change for change in self.code if posixpath.basename(change.path) in _MANIFESTS]
        files = [change.new for change in [*self.docs, *self.support, *manifests]]
        files += [self._tests_of(change.new, on=change.old) for change in self.tests]
        return self._snapshots.with_files(self.base, files)

    @cached_property
    def old_tests_on_new_code(self) -> str:
        if not self.code:
            return self.base
        # A renamed test may clash with its old self, so new tests are left out. New data for the old ones is not.
        files = [change.old for change in self.support if self._bears_on_old_tests(change)]
        files += [self._tests_of(change.old, on=change.new) for change in self.tests]
        return self._snapshots.with_files(self.tree, files)

    def _tests_of(self, file: Version, *, on: Version) -> Version:
        """Return `file`, or for a Rust source file its tests with the code of `on`."""
        if self._patterns.is_test(file.path):
            return file
        if not on.exists:
            return on
        return self._snapshots.rewritten(on, with_rust_tests(self._snapshots.text(on), self._snapshots.text(file)))

    def _bears_on_old_tests(self, change: Change) -> bool:
        return change.old.exists or self._configures_runner(change)

    @property
    def bears_on_all_old_tests(self) -> bool:
        return any(map(self._bears_on_old_tests, self.support))

    def _from_project(self, path: str) -> str:
        return posixpath.relpath(f"/{path}", f"/{self._snapshots.prefix}")

    def test_files(self, tree: str) -> dict[str, Version]:
        """Return the changed tests and support files that the base or the new tree has, by path from the project."""
        if tree not in self._test_files:
            versions = (change.old if tree == self.base else change.new for change in [*self.tests, *self.support])
            self._test_files[tree] = {self._from_project(file.path): file for file in versions if file.exists}
        return self._test_files[tree]

    def _files_that_may_define(self, case: Case, tree: str) -> list[Version]:
        """Return the changed files that may define a test. Cargo, for one, does not say which file does."""
        files = self.test_files(tree)
        if case.file is None or case.file.endswith(".rs"):
            return list(files.values())
        return [files[case.file]] if case.file in files else []

    def body(self, case: Case, tree: str) -> str | None:
        """Return the source of a test in the base or the new tree, if it is found in a file that changed."""
        name = plain_name(case)
        key = (tree, case.file, name)
        if key not in self._bodies:
            texts = [self._snapshots.text(file) for file in self._files_that_may_define(case, tree)]
            found = (body_of(word, text) for word in _spellings(name) for text in texts if word in text)
            self._bodies[key] = next(filter(None, found), None)
        return self._bodies[key]

    def is_in_changed_file(self, case: Case, tree: str) -> bool:
        return case.file in self.test_files(tree) or self.body(case, tree) is not None

    def is_in_new_source_file(self, case: Case) -> bool:
        """Return whether a Rust test came with a new file of code, so that the old code has no place for it."""
        added = [change.new for change in self.tests if change in self.code and not change.old.exists]
        return any(_spellings(plain_name(case))[-1] in defined_tests(self._snapshots.text(file)) for file in added)

    def added_tests(self) -> dict[str, set[str]]:
        """Return the names of the tests that each file seems to have gained, whether or not the runner collects it."""
        found = {}
        for change in [*self.tests, *self.support, *self.code]:
            old, new = map(defined_tests, self._texts(change))
            if new - old:
                found[self._from_project(change.path)] = new - old
        return found


def plain_name(case: Case) -> str:
    """Return a test's name without pytest's parameters, Go's subtests, or the line of a Rust doctest."""
    return re.sub(r"(?<=\w)\[.*\]$| \(line \d+\)", "", re.sub(r"^(Test\w*)/.*", r"\1", case.name), flags=re.DOTALL)


def _spellings(name: str) -> list[str]:
    """Return the name, and then its last part: a runner puts the names of classes, modules and groups before it."""
    last = re.split(r"::| > ", name)[-1]
    return list(dict.fromkeys([name, last, last.rpartition(".")[2] if " " not in last else last]))
