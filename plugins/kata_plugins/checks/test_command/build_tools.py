"""Find the test command for Rust, Go, Maven, Gradle and .NET. Each fetches its own packages, so none needs a setup."""

import os
import re
import shlex
from pathlib import PurePosixPath

from .repository import Repository
from .suite import Suite, chain


def cargo(repository: Repository) -> Suite | None:
    if not repository.has("Cargo.toml"):
        return None
    is_workspace = "workspace" in repository.table("Cargo.toml")
    return Suite("cargo test --workspace" if is_workspace else "cargo test")


def go(repository: Repository) -> Suite | None:
    packages = go_packages(repository)
    return Suite(f"go test {packages}") if packages else None


def go_packages(repository: Repository) -> str:
    """Return the arguments that name all of the project's Go packages. They are empty if it has none."""
    # `./...` stops at the edge of a module, so each module of a workspace is named.
    modules = _go_modules(repository.text("go.work")) if repository.shares("go.work") else []
    if not modules and repository.has("go.mod"):
        modules = [PurePosixPath(".")]
    return shlex.join(f"./{module / '...'}" for module in modules)


def _go_modules(go_work: str) -> list[PurePosixPath]:
    """Return the modules that the workspace uses, without those outside the project."""
    text = re.sub(r"//.*", "", go_work)
    modules = []
    for block, single in re.findall(r"^\s*use\b\s*(?:\(([^)]*)\)|(.+))", text, re.MULTILINE):
        lines = [line.strip('"` \t') for line in (block or single).splitlines()]
        modules += [PurePosixPath(line) for line in lines if line]
    return [module for module in modules if not module.is_absolute() and ".." not in module.parts]


def maven(repository: Repository) -> Suite | None:
    if not repository.has("pom.xml"):
        return None
    return Suite(f"{_wrapper(repository, 'mvnw') or 'mvn'} -B verify")


def gradle(repository: Repository) -> Suite | None:
    if not repository.has("gradlew", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
        return None
    return Suite(f"{_wrapper(repository, 'gradlew') or 'gradle'} check")


def _wrapper(repository: Repository, name: str) -> str | None:
    if not repository.has(name):
        return None
    # A wrapper that was committed on Windows is often not executable.
    return f"./{name}" if os.access(repository.root / name, os.X_OK) else f"sh {name}"


def dotnet(repository: Repository) -> Suite | None:
    for pattern in ("*.slnx", "*.sln", "src/*.slnx", "src/*.sln", "*.[cf]sproj"):
        # A solution of C++ projects beside a Makefile is not a .NET project.
        files = [name for name in repository.find(pattern) if not _is_native(repository.text(name))]
        if files:
            return Suite(chain(*(f"dotnet test {shlex.quote(name)}" for name in files)))
    return None


def _is_native(solution: str) -> bool:
    return ".vcxproj" in solution and not re.search(r"\.(cs|fs|vb)proj", solution)
