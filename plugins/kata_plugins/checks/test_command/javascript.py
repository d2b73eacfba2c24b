"""Find the command that runs a JavaScript project's test script once, through its package manager."""

import re
from dataclasses import dataclass

from .repository import Repository
from .suite import Suite, chain, hide_from_git


@dataclass(frozen=True)
class Manager:
    lock_files: tuple[str, ...]
    run: str
    test_workspaces: str
    install_locked: str
    #: Installs without writing a lock file.
    install_unlocked: str


_NPM_WORKSPACES = "npm test --workspaces --if-present"
# In the order in which lock files count: a stray package-lock.json is common.
_MANAGERS = {
    "pnpm": Manager(
        lock_files=("pnpm-lock.yaml",),
        run="pnpm",
        test_workspaces="pnpm --recursive --if-present run test",
        install_locked="pnpm install --frozen-lockfile",
        install_unlocked="pnpm install --no-lockfile",
    ),
    "yarn": Manager(
        lock_files=("yarn.lock",),
        run="yarn",
        test_workspaces=_NPM_WORKSPACES,  # Yarn 1 fails at a member that has no test script.
        install_locked="yarn install --frozen-lockfile",
        install_unlocked="yarn install --no-lockfile",
    ),
    "bun": Manager(
        lock_files=("bun.lock", "bun.lockb"),
        run="bun run",  # `bun test` is Bun's own runner, not the script.
        test_workspaces="bun run --filter '*' test",
        install_locked="bun install --frozen-lockfile",
        install_unlocked="bun install --no-save",
    ),
    "npm": Manager(
        lock_files=("package-lock.json", "npm-shrinkwrap.json"),
        run="npm",
        test_workspaces=_NPM_WORKSPACES,
        install_locked="npm ci",
        install_unlocked="npm install --no-package-lock",
    ),
}
_MODERN_YARN = Manager(
    lock_files=("yarn.lock",),
    run="yarn",
    test_workspaces="yarn workspaces foreach --all run test",
    install_locked="yarn install --immutable",
    install_unlocked="yarn install",  # It can't run a script without a lock file.
)
# Scripts that watch even when CI is set, and the flag that stops each.
_ONE_PASS_FLAGS = {
    r"\bvitest\b.* (watch|dev|--watch|-w)( |$)": "--run",
    r" --watchAll( |=true|$)": "--watchAll=false",
    r"\b(jest|mocha)\b.* --watch( |=true|$)": "--watch=false",
    r"\bng test\b(?!.*(--watch[= ]false|--no-watch))": "--watch=false",
    r"\bkarma start\b(?!.*--single-run)": "--single-run",
}
# Runners that watch unless CI is set.
_WATCH_BY_DEFAULT = re.compile(r"\bvitest\b(?! run)|\b(react-scripts|craco|react-app-rewired) test\b")


def suite(repository: Repository) -> Suite | None:
    manager = manager_of(repository)
    if _has_test_script(repository, "package.json"):
        return Suite(_run_once(manager, repository), setup(repository))
    if _is_workspace(repository) and _has_tested_member(repository):
        return Suite(f"CI=true {manager.test_workspaces}", setup(repository))
    return None


def setup(repository: Repository) -> str | None:
    package = repository.table("package.json")
    if not (package.get("dependencies") or package.get("devDependencies") or _is_workspace(repository)):
        return None
    manager = manager_of(repository)
    is_locked = any(repository.shares(name) for name in manager.lock_files)
    install = manager.install_locked if is_locked else manager.install_unlocked
    if manager is _MODERN_YARN or repository.ignores("node_modules/package"):
        return install
    return chain(install, "mkdir -p node_modules", hide_from_git("node_modules"))


def setup_for(words: set[str], repository: Repository) -> str | None:
    uses_packages = any(word in (*_MANAGERS, "npx", "bunx") or "node_modules/" in word for word in words)
    return setup(repository) if uses_packages else None


def manager_of(repository: Repository) -> Manager:
    name, _, version = str(repository.table("package.json").get("packageManager")).partition("@")
    if name not in _MANAGERS:
        locked = [candidate for candidate, manager in _MANAGERS.items() if repository.has(*manager.lock_files)]
        unlocked = "pnpm" if repository.has("pnpm-workspace.yaml") else "npm"
        name, version = (locked[0] if locked else unlocked), ""
    if name == "yarn":
        is_modern = not version.startswith("1.") if version else "__metadata:" in repository.text("yarn.lock")
        if is_modern:
            return _MODERN_YARN
    return _MANAGERS[name]


def _run_once(manager: Manager, repository: Repository) -> str:
    scripts = repository.table("package.json", "scripts")
    run = "npm run" if manager.run == "npm" else manager.run
    if "test:ci" in scripts:
        return f"CI=true {run} test:ci"
    command = f"{manager.run} test"
    # Further arguments reach only the script's last command.
    last_command = re.split(r"&&|;", scripts["test"])[-1]
    for pattern, flag in _ONE_PASS_FLAGS.items():
        if re.search(pattern, last_command):
            return f"{command} -- {flag}" if manager.run == "npm" else f"{command} {flag}"
    # The test script may call any other, or those of the workspace's members.
    may_watch = _is_workspace(repository) or any(_WATCH_BY_DEFAULT.search(str(text)) for text in scripts.values())
    return f"CI=true {command}" if may_watch else command


def _has_test_script(repository: Repository, manifest: str) -> bool:
    script = repository.table(manifest, "scripts").get("test")
    # `npm init` writes a script that only fails.
    return isinstance(script, str) and bool(script.strip()) and "no test specified" not in script


def _is_workspace(repository: Repository) -> bool:
    return "workspaces" in repository.table("package.json") or repository.has("pnpm-workspace.yaml")


def _has_tested_member(repository: Repository) -> bool:
    """Return whether a member has a test script. Without one, the workspace's command would pass and run nothing."""
    manifests = [name for depth in (1, 2, 3) for name in repository.find("*/" * depth + "package.json")]
    return any(_has_test_script(repository, name) for name in manifests if "node_modules/" not in name)
