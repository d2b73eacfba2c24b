"""Find the linters and type checkers that a project configures, as commands that change no file."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kata_plugins.processes.api import run_process

from . import build_tools, javascript, python
from .repository import Repository

#: The commands of a package.json script that are known only to read, unless they have one of `_UNSAFE_FLAGS`.
_READING_COMMAND = re.compile(
    r"(eslint|oxlint|stylelint|standard|xo|tslint|next lint|biome (lint|check|ci)"
    r"|prettier .*(--check|-c)|(vue-)?tsc .*--noEmit)( |$)"
)
_UNSAFE_FLAGS = re.compile(r" (--fix|--write|--apply|--watch|--cache|--output-file|-[wo]\b)|[<>`$]")
_PACKAGE_OF_PROGRAM = {"tsc": "typescript", "biome": "@biomejs/biome"}
_SCRIPT_CALL = re.compile(r"(?:npm|pnpm|yarn|bun)(?: run)? ([\w:.-]+)")
_VERSION_SECONDS = 10


@dataclass(frozen=True)
class Linter:
    name: str
    command: str
    #: Why the command can only be suggested. None if it can be set as a check.
    obstacle: str | None = None
    #: What a new worktree has to run before the command works there.
    setup: str | None = None


def find_linters(repository: Repository) -> list[Linter]:
    return [*_python(repository), *_javascript(repository), *_go(repository), *_rust(repository)]


def _python(repository: Repository) -> Iterator[Linter]:
    tools = repository.table("pyproject.toml", "tool")
    if "ruff" in tools or repository.has("ruff.toml", ".ruff.toml"):
        # The project's settings may turn fixing on.
        settings = f"{tools.get('ruff')}{repository.text('ruff.toml')}{repository.text('.ruff.toml')}"
        no_fix = "--no-fix --no-fix-only" if "fix-only" in settings else "--no-fix"
        yield _python_tool(repository, "ruff", f"check {no_fix} .")
    flake8 = _ini_section(repository, "flake8", "setup.cfg", "tox.ini", ".flake8")
    if flake8:
        linter = _python_tool(repository, "flake8", "")
        venv = python.venv_name(repository)
        if venv and venv not in flake8:
            linter = Linter(linter.name, linter.command, f"its settings do not exclude {venv}")
        yield linter
    mypy = _ini_section(repository, "mypy", "mypy.ini", ".mypy.ini", "setup.cfg")
    if mypy or "mypy" in tools:
        keys = {*re.findall(r"^(\w+) *=", mypy, re.MULTILINE), *repository.table("pyproject.toml", "tool", "mypy")}
        yield _python_tool(repository, "mypy", "" if keys & {"files", "packages", "modules"} else ".")
    if "pyright" in tools or repository.has("pyrightconfig.json"):
        yield _python_tool(repository, "pyright", "")


def _ini_section(repository: Repository, section: str, *files: str) -> str:
    matches = (re.search(rf"^\[{section}\].*(\n(?!\[).*)*", repository.text(name), re.MULTILINE) for name in files)
    return next((match[0] for match in matches if match), "")


def _python_tool(repository: Repository, name: str, arguments: str) -> Linter:
    environment = python.environment(repository)
    command = f"{environment.tool_prefix}{name} {arguments}".strip()
    if environment.setup is None:
        return Linter(name, command, _missing(name))
    if name not in environment.packages:
        return Linter(name, command, "it is not among the packages that are installed for the tests")
    venv = python.venv_name(repository)
    if environment.tool_prefix == f"{venv}/bin/" and not repository.has(f"{venv}/bin/{name}"):
        return Linter(name, command, f"it is not installed in {venv}")
    return Linter(name, command, setup=environment.setup)


def _javascript(repository: Repository) -> Iterator[Linter]:
    scripts = repository.table("package.json", "scripts")
    run = javascript.manager_of(repository).run
    run_script, run_program = ("npm run ", "node_modules/.bin/") if run == "npm" else (f"{run} ", f"{run} ")
    has_eslint = repository.has("eslint.config.*", ".eslintrc*") or "eslintConfig" in repository.table("package.json")
    if "lint" in scripts:
        yield _node_tool(repository, "lint", f"{run_script}lint", _script_commands(scripts, "lint"))
    elif has_eslint:
        yield _node_tool(repository, "eslint", f"{run_program}eslint .", ["eslint ."])
    script = next((name for name in ("typecheck", "type-check") if name in scripts), None)
    tsconfig = repository.text("tsconfig.json")
    if script:
        yield _node_tool(repository, script, f"{run_script}{script}", _script_commands(scripts, script))
    elif re.search(r'^[^/\n]*"(references|composite)"', tsconfig, re.MULTILINE):
        yield Linter("tsc", f"{run_program}tsc --build", "it writes files")
    elif tsconfig:
        tsc = "tsc --noEmit --incremental false" if '"incremental"' in tsconfig else "tsc --noEmit"
        yield _node_tool(repository, "tsc", f"{run_program}{tsc}", [tsc])


def _script_commands(scripts: dict[str, object], name: str) -> list[str]:
    """Return the commands that a script runs, with those of the scripts that run before it, after it and from it."""
    unread = dict(scripts)
    waiting, commands = [name], []
    while waiting:
        script = waiting.pop()
        text = ";".join(str(unread.pop(prefix + script, "")) for prefix in ("pre", "", "post"))
        for command in filter(None, map(str.strip, re.split(r"[;&|\n]", text))):
            call = _SCRIPT_CALL.fullmatch(command)
            if call and call[1] in scripts:
                waiting.append(call[1])
            else:
                commands.append(command)
    return commands


def _node_tool(repository: Repository, name: str, command: str, parts: list[str]) -> Linter:
    packages = repository.table("package.json", "dependencies") | repository.table("package.json", "devDependencies")
    for part in parts:
        program = part.split()[0]
        if _UNSAFE_FLAGS.search(part) or not _READING_COMMAND.match(part):
            return Linter(name, command, f"`{part}` may change files or never end")
        if _PACKAGE_OF_PROGRAM.get(program, program) not in packages:
            return Linter(name, command, f"package.json does not install {program}")
    return Linter(name, command, None if parts else "it runs nothing", javascript.setup(repository))


def _go(repository: Repository) -> Iterator[Linter]:
    packages = build_tools.go_packages(repository)
    if packages:
        yield Linter("vet", f"go vet {packages}", _missing("go"))
    if packages and repository.has(".golangci.*"):
        # By default it prints only some issues, so an old one could hide a new one.
        options = "--fix=false --max-same-issues=0 --max-issues-per-linter=0"
        yield Linter("golangci-lint", f"golangci-lint run {options} {packages}", _missing("golangci-lint"))


def _rust(repository: Repository) -> Iterator[Linter]:
    names = ["Cargo.toml", "Makefile", "justfile", "src/lib.rs", "src/main.rs", *repository.find(".github/workflows/*")]
    is_used = repository.has("clippy.toml", ".clippy.toml") or any("clippy" in repository.text(name) for name in names)
    if not (is_used and repository.has("Cargo.toml")):
        return
    command = "cargo clippy --workspace" if "workspace" in repository.table("Cargo.toml") else "cargo clippy"
    # rustup puts `cargo-clippy` on the PATH even without the component. It is asked outside the project, whose
    # files could choose the program that answers.
    version = run_process("cargo-clippy --version", cwd=Path(repository.root.anchor), timeout=_VERSION_SECONDS)
    yield Linter("clippy", command, None if version.exit_code == 0 else "clippy is not installed")


def _missing(program: str) -> str | None:
    return None if shutil.which(program) else f"{program} is not on the PATH"
