"""Find the command that runs a Python project's tests, through the package manager or virtual environment."""

import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from .repository import Repository
from .suite import Suite, chain, hide_from_git

_LOCK_FILES = {"uv": "uv.lock", "poetry": "poetry.lock", "pdm": "pdm.lock", "pipenv": "Pipfile.lock"}
_VENV_NAMES = (".venv", "venv", ".env", "env")
# The usual names of an extra, a dependency group or a requirements file that tests need, best first.
_TEST_NAMES = ("test", "tests", "testing", "dev", "develop", "development")
_REQUIREMENTS_FILES = (
    "requirements-{}.txt",
    "requirements_{}.txt",
    "{}-requirements.txt",
    "{}_requirements.txt",
    "requirements/{}.txt",
    "{}/requirements.txt",
)


@dataclass(frozen=True)
class Environment:
    """How to start Python and pytest, and how to make the same environment in a worktree."""

    python: str
    pytest: str
    setup: str | None
    #: What comes before the name of an installed program, in a command that starts it.
    tool_prefix: str = ""
    #: The names of the packages that `setup` is known to install.
    packages: frozenset[str] = frozenset()


def declared_suite(repository: Repository) -> Suite | None:
    configs = ("pyproject.toml", "setup.cfg", "tox.ini", "Pipfile")
    has_own_file = repository.has("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py")
    if has_own_file or any("pytest" in repository.text(name) for name in configs):
        return _pytest(repository)
    if "django" in repository.text("manage.py").lower():
        found = environment(repository)
        return Suite(f"{found.python} manage.py test --noinput", found.setup)
    return None


def suite_by_file_names(repository: Repository) -> Suite | None:
    patterns = [folder + name for folder in ("", "tests/**/", "test/**/") for name in ("test_*.py", "*_test.py")]
    files = [file for pattern in patterns for file in repository.find(pattern)]
    return (_unittest(repository, files) or _pytest(repository)) if files else None


def _unittest(repository: Repository, files: list[str]) -> Suite | None:
    """Return unittest's command if pytest is not to be had, and unittest would find every test in these files."""
    found, folders = environment(repository), {PurePosixPath(file).parent for file in files}
    if found.setup or shutil.which("pytest") or len(folders) > 1:
        return None
    for file in files:
        text = repository.text(file)
        is_discovered = PurePosixPath(file).name.startswith("test_") and "TestCase" in text
        if not is_discovered or re.search(r"(?m)pytest|^(?:async )?def test|^class Test\w*:", text):
            return None
    return Suite(f"{found.python} -m unittest discover -s {shlex.quote(str(folders.pop()))}", None)


def setup_for(words: set[str], repository: Repository) -> str | None:
    for manager, lock_file in _LOCK_FILES.items():
        if manager in words and repository.has(lock_file):
            return _managed(manager, repository).setup
    for venv in _VENV_NAMES:
        if any(word.removeprefix("./").startswith(f"{venv}/bin/") for word in words):
            return _venv(venv, repository).setup
    return None


def _pytest(repository: Repository) -> Suite:
    found = environment(repository)
    return Suite(found.pytest, found.setup)


def venv_name(repository: Repository) -> str | None:
    return next((name for name in _VENV_NAMES if repository.has(f"{name}/pyvenv.cfg")), None)


def environment(repository: Repository) -> Environment:
    venv = venv_name(repository)
    for manager, lock_file in _LOCK_FILES.items():
        # Someone who lacks the manager and has made a venv works in that.
        if repository.has(lock_file) and (venv is None or shutil.which(manager)):
            return _managed(manager, repository)
    if venv:
        return _venv(venv, repository)
    python = "python" if shutil.which("python") else "python3"
    if repository.has("src/*.py", "src/*/__init__.py"):
        # Otherwise a worktree would import whichever copy is installed.
        python = f"PYTHONPATH=src${{PYTHONPATH:+:$PYTHONPATH}} {python}"
    return Environment(python, f"{python} -m pytest", setup=None)


def _managed(manager: str, repository: Repository) -> Environment:
    is_locked = repository.shares(_LOCK_FILES[manager])
    extra, group = _test_extra(repository), _test_group(repository)
    run = f"{manager} run"
    if manager == "uv":
        # `uv run` syncs too, so it takes the same options. `--frozen` keeps it from rewriting the lock file.
        is_workspace = "workspace" in repository.table("pyproject.toml", "tool", "uv")
        options = " --frozen" if is_locked else ""
        options += " --all-packages" if is_workspace else ""
        options += _option("--extra", extra) + _option("--group", None if group == "dev" else group)
        run, install = run + options, f"uv sync{options}"
    elif manager == "poetry":
        install = "poetry install" + _option("--extras", extra) + _option("--with", group)
    elif manager == "pdm":
        install = ("pdm sync" if is_locked else "pdm install") + _option("--group", extra)
    else:
        install = "pipenv sync --dev" if is_locked else "pipenv install --dev"

    pytest = f"{run} pytest"
    if manager == "uv" and 'name = "pytest"' not in repository.text("uv.lock"):
        pytest = f"{run} --with pytest python -m pytest"
    packages = _packages(repository, [group, "dev"], _default_requirements(manager, repository))
    return Environment(f"{run} python", pytest, chain(install, _hide_egg_info(repository)), f"{run} ", packages)


def _default_requirements(manager: str, repository: Repository) -> list[str]:
    """Return what a package manager installs from its own tables without being asked."""
    settings = repository.table("pyproject.toml", "tool", manager)
    if manager == "uv":
        groups = _strings(settings.get("default-groups"))
        return [*_strings(settings.get("dev-dependencies")), *_group_requirements(repository, groups)]
    if manager == "pipenv":
        return [*repository.table("Pipfile", "packages"), *repository.table("Pipfile", "dev-packages")]
    optional = repository.table("pyproject.toml", "tool", "poetry", "group")
    groups = [name for name in _tool_groups(repository) if not _is_optional(optional.get(name))]
    old_style = repository.table("pyproject.toml", "tool", "poetry", "dev-dependencies")
    return [*old_style, *_group_requirements(repository, groups)]


def _is_optional(group: Any) -> bool:
    return isinstance(group, dict) and group.get("optional") is True


def _group_requirements(repository: Repository, names: list[str]) -> list[str]:
    """Return the requirements of these dependency groups, and of the groups that they include."""
    unread = repository.table("pyproject.toml", "dependency-groups") | _tool_groups(repository)
    waiting, requirements = list(names), []
    while waiting:
        items = unread.pop(waiting.pop(), None)
        requirements += _strings(items)
        if isinstance(items, list):
            waiting += [str(item.get("include-group")) for item in items if isinstance(item, dict)]
    return requirements


def _packages(repository: Repository, groups: list[str | None], more: list[str]) -> frozenset[str]:
    """Return the names of the project's dependencies, its test extra, these groups and `more` requirements."""
    project = repository.table("pyproject.toml", "project")
    extras = repository.table("pyproject.toml", "project", "optional-dependencies")
    requirements = [
        *_strings(project.get("dependencies")),
        *_strings(extras.get(_test_extra(repository) or "")),
        *_group_requirements(repository, [group for group in groups if group]),
        *more,
    ]
    return frozenset(re.split(r"[^\w.-]", requirement.strip().lower())[0] for requirement in requirements)


def _venv(folder: str, repository: Repository) -> Environment:
    python = f"{folder}/bin/python"
    install = f"{python} -m pip install -q"
    wanted = []
    for name in _requirements_files(repository):
        wanted += ["-r", name]
    if _is_installable(repository):
        extra = _test_extra(repository)
        wanted += ["-e", f".[{extra}]" if extra else "."]
    else:
        wanted += _strings(repository.table("pyproject.toml", "project").get("dependencies"))
    group = _test_group(repository)
    has_standard_group = group in repository.table("pyproject.toml", "dependency-groups")
    if group and has_standard_group:
        wanted += ["--group", group]
    elif group:
        wanted += _tool_groups(repository)[group]
    setup = chain(
        f"python3 -m venv {folder}",
        hide_from_git(folder),
        f"{install} 'pip>=25.1'" if has_standard_group else None,  # The first with `--group`.
        f"{install} {shlex.join([*wanted, 'pytest'])}",
        _hide_egg_info(repository),
    )
    listed = [line for name in _requirements_files(repository) for line in repository.text(name).splitlines()]
    return Environment(python, f"{python} -m pytest", setup, f"{folder}/bin/", _packages(repository, [group], listed))


def _is_installable(repository: Repository) -> bool:
    """An application may list its dependencies in pyproject.toml, and yet not build as a package."""
    pyproject = repository.table("pyproject.toml")
    if repository.has("setup.py") or "build-system" in pyproject:
        return repository.table("pyproject.toml", "tool", "poetry").get("package-mode") is not False
    installed = [f"{venv}/lib/*/site-packages/*.dist-info/direct_url.json" for venv in _VENV_NAMES]
    origins = [repository.table(name).get("url") for pattern in installed for name in repository.find(pattern)]
    is_installed = repository.root.resolve().as_uri() in origins
    return "project" in pyproject and (is_installed or repository.has("src/*.py", "src/*/__init__.py"))


def _requirements_files(repository: Repository) -> list[str]:
    for_tests = [pattern.format(name) for name in _TEST_NAMES for pattern in _REQUIREMENTS_FILES]
    found = [name for name in for_tests if repository.has(name)]
    return repository.find("requirements.txt") + found[:1]


def _test_extra(repository: Repository) -> str | None:
    extras = repository.table("pyproject.toml", "project", "optional-dependencies")
    # setup.py can't be asked without running it, so its text is searched. pip only warns of an unknown extra.
    setup_py = repository.text("setup.py").partition("extras_require")[2]
    setup_cfg = repository.text("setup.cfg").partition("[options.extras_require]")[2].partition("\n[")[0]
    for name in _TEST_NAMES:
        if name in extras or f'"{name}":' in setup_py or f"'{name}':" in setup_py or f"\n{name} =" in setup_cfg:
            return name
    return None


def _test_group(repository: Repository) -> str | None:
    groups = repository.table("pyproject.toml", "dependency-groups") | _tool_groups(repository)
    return next((name for name in _TEST_NAMES if name in groups), None)


def _tool_groups(repository: Repository) -> dict[str, list[str]]:
    """Return PDM's and Poetry's own dependency groups. Poetry's versions are left out, as pip can't read them."""
    pdm = repository.table("pyproject.toml", "tool", "pdm", "dev-dependencies")
    groups = {name: _strings(requirements) for name, requirements in pdm.items()}
    for name in repository.table("pyproject.toml", "tool", "poetry", "group"):
        groups[name] = list(repository.table("pyproject.toml", "tool", "poetry", "group", name, "dependencies"))
    return groups


def _hide_egg_info(repository: Repository) -> str | None:
    """Return a command that hides from git the folder which an editable install by setuptools leaves."""
    backend = repository.table("pyproject.toml", "build-system").get("build-backend", "setuptools")
    if "setuptools" not in str(backend) or not _is_installable(repository):
        return None
    if repository.ignores("src/name.egg-info/PKG-INFO") and repository.ignores("name.egg-info/PKG-INFO"):
        return None
    hide = hide_from_git('"$d"')
    return f'for d in *.egg-info */*.egg-info; do [ ! -d "$d" ] || {hide}; done'


def _option(flag: str, value: str | None) -> str:
    return f" {flag} {value}" if value else ""


def _strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
