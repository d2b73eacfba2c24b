"""Choose among the languages that a repository shows signs of."""

import re
from pathlib import Path

from . import build_tools, javascript, python, ruby
from .repository import Repository
from .suite import Suite, chain

# The first that finds a suite wins.
_LANGUAGES = (
    python.declared_suite,
    ruby.suite,
    build_tools.cargo,
    build_tools.go,
    build_tools.maven,
    build_tools.gradle,
    build_tools.dotnet,
)


def detect(repository: Repository) -> Suite | None:
    for find_suite in _LANGUAGES:
        suite = find_suite(repository)
        if suite:
            return _with_front_end(suite, repository)
    # Files named like tests are the weakest sign, so they come last.
    return javascript.suite(repository) or _make(repository) or python.suite_by_file_names(repository)


def detected_test_command(folder: Path) -> str | None:
    """Return the command that runs the tests of the project in a folder, if its files show one."""
    suite = detect(Repository(folder))
    return suite.command if suite else None


def setup_for(command: str, repository: Repository) -> str | None:
    """Return the setup for the package managers and the virtual environment that a command names."""
    words = set(re.split(r"[\s;&|()@]+", command))
    setups = (language.setup_for(words, repository) for language in (python, ruby, javascript))
    return chain(*setups) or None


def _with_front_end(suite: Suite, repository: Repository) -> Suite:
    """A package.json beside another language adds its tests, and the packages that assets are built with."""
    front_end = javascript.suite(repository)
    if front_end:
        return Suite(chain(suite.command, front_end.command), chain(suite.setup, front_end.setup) or None)
    if repository.has("manage.py", "bin/rails"):
        return Suite(suite.command, chain(suite.setup, javascript.setup(repository)) or None)
    return suite


def _make(repository: Repository) -> Suite | None:
    makefile = repository.text("GNUmakefile") or repository.text("makefile") or repository.text("Makefile")
    for target in ("test", "check"):
        rule = re.search(rf"^{target}[ \t]*:(?!:?=).*(\n\t.*)*", makefile, re.MULTILINE)
        if rule:
            return Suite(f"make {target}", setup_for(rule[0], repository))
    return None
