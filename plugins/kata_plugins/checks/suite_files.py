"""Tell which files are tests, and which configure the test runner. Patterns are as in `.gitignore`."""

import posixpath
import re
from collections.abc import Iterable

from pathspec import GitIgnoreSpec

#: Tests and their support files. A new one changes nothing about the others.
_TESTS = """
    test/ tests/ testing/fixtures/ __tests__/ __mocks__/ __snapshots__/ __fixtures__/ testdata/ e2e/ spec/
    test_*.py *_test.py test.py tests.py test*.sh *.bats *_test.go *_test.rs tests.rs *_spec.rb *_test.rb *_test.exs
    *.test.* *.spec.[jt]s* *.spec.[cm][jt]s *[-_]test.[jt]s *[-_]test.[cm][jt]s test-*.[jt]s test-*.[cm][jt]s
    test.[jt]s test.[cm][jt]s *.snap *.golden *Test.java *Tests.java *Test.kt *Tests.cs *Test.cs *Test.php
    *.Tests/ *.Test/ Tests/
"""
#: Even a new one of these can change what the runner does.
_RUNNER = """
    conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py setup.cfg pyproject.toml
    .coveragerc sitecustomize.py usercustomize.py pytest.py unittest.py /pytest/ /unittest/
    package.json .npmrc .yarnrc* node.config.json jest.config.* jest.setup.* vitest.config.* vitest.setup.*
    vitest.workspace.* vite.config.* setupTests.* .mocharc* ava.config.* karma.conf.* playwright.config.* .taprc
    .nycrc* .c8rc* bunfig.toml deno.json
    **/.cargo/config* nextest.toml **/.mvn/*.config mvnw gradlew junit-platform.properties *.runsettings
    .rspec Rakefile phpunit.xml* Makefile GNUmakefile makefile justfile
"""
#: These also say what the code is built from, so that an old one may not build the new code.
_BUILD = """
    Cargo.toml pom.xml build.gradle* settings.gradle* *.csproj *.fsproj *.sln Directory.Build.* CMakeLists.txt
"""
#: A new one of these is a test file like any other, unless it takes over the running of its neighbours.
_TAKES_OVER = {"__init__.py": "load_tests|skip|exit", "_test.go": "func TestMain"}
_CODE = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|scala|[cf]s|php|exs|swift|c|cc|cpp|sh|bats)$")
_INTERPRETED = re.compile(r"\b(?:python[\d.]*|node|ruby|perl|php|bash|sh)(?:\s+-[A-Za-ln-z]+)*\s+([\w./][\w./-]*)")
_ABOUT_TESTS = "test|skip|exclude|harness|surefire"
_RUNNER_FILES = GitIgnoreSpec.from_lines(_RUNNER.split())


class SuiteFiles:
    """Tells tests and the runner's files from the code, by paths from the top of the repository."""

    def __init__(self, more: Iterable[str] = (), commands: Iterable[str] = (), prefix: str = "") -> None:
        """`more` and the paths in `commands` start from `prefix`, the project's folder in the repository."""
        self._prefix = prefix
        self._more = GitIgnoreSpec.from_lines(more)
        self._tests = GitIgnoreSpec.from_lines(_TESTS.split())
        self._build = GitIgnoreSpec.from_lines(_BUILD.split())
        self._scripts = {posixpath.normpath(prefix + script) for command in commands for script in _scripts(command)}

    def is_test(self, path: str) -> bool:
        """Return whether it is a test, a support file of one, or a script that runs them."""
        is_named = path.startswith(self._prefix) and self._more.match_file(path.removeprefix(self._prefix))
        return is_named or path in self._scripts or self._tests.match_file(path)

    def is_test_code(self, path: str) -> bool:
        """Return whether it is one of those, and is code and not data."""
        return self.is_test(path) and _CODE.search(path) is not None

    def configures_runner(self, path: str) -> bool:
        """Return whether even a new file of this name can change what the runner does."""
        return _RUNNER_FILES.match_file(path) or _RUNNER_FILES.match_file(path.removeprefix(self._prefix))

    def runner_lines(self, path: str) -> str | None:
        """Return a pattern for the lines that configure the runner, if only part of this file does."""
        if self._build.match_file(path):
            return _ABOUT_TESTS
        return next((words for end, words in _TAKES_OVER.items() if path.endswith(end) and self.is_test(path)), None)


def _scripts(command: str) -> list[str]:
    """Return the words that may name a script of the project's that runs the tests. Others may name the code itself."""
    words = re.findall(r"[\w./-]+", command)
    named = [word for word in words if re.search(r"\.sh$|test|check", posixpath.basename(word))]
    return [*words[:1], *named, *_INTERPRETED.findall(command)]
