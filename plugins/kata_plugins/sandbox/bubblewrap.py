"""Confine a program with bubblewrap."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Literal, Self

from kata import KataError, inherited, warn

Access = Literal["write", "read", "hide"]

_ISOLATION = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-pid", "--unshare-ipc", "--new-session", "--die-with-parent", "--cap-drop", "ALL"),
)
_CREDENTIALS = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".netrc", ".git-credentials", ".pgpass"),
    *(".aws", ".azure", ".kube", ".docker", ".vault-token", ".terraform.d", ".config/gcloud"),
    *(".config/gh", ".config/glab-cli", ".config/git/credentials", ".cache/git/credential", ".git-credential-cache"),
    *(".npmrc", ".pypirc", ".cargo/credentials.toml", ".gem/credentials", ".cache/huggingface/token"),
)
#: Each agent program's folder, and its login there. Opening the folder, as for that program itself, shows the login.
_LOGINS = {
    ".claude": ".credentials.json",
    ".codex": "auth.json",
    ".gemini": "oauth_creds.json",
    ".pi": "agent/auth.json",
    ".local/share/opencode": "auth.json",
}
#: A socket can be used on a read-only mount. These sign with the user's keys, or start programs outside the sandbox.
_USER_SOCKETS = ("bus", "systemd", "gnupg", "keyring", "gcr", "openssh_agent", "docker.sock", "podman")
_SYSTEM_SOCKETS = ("/run/docker.sock", "/run/containerd", "/run/podman", "/run/dbus", "/tmp/.X11-unix")
#: Ubuntu sets this to 1 from 24.04 on. A program then needs an AppArmor profile to use a user namespace.
_APPARMOR_SETTING = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_CACHE_VARIABLES = (
    *("XDG_CACHE_HOME", "UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache", "YARN_GLOBAL_FOLDER"),
    *("BUN_INSTALL_CACHE_DIR", "GOCACHE", "GOMODCACHE", "CARGO_HOME", "GRADLE_USER_HOME"),
)


@dataclass(frozen=True, kw_only=True)
class Sandbox:
    """The limits on a program that runs a worker's code. What no path covers is read-only, and credentials are hidden.

    Get a run's from `sandbox_of`, and give it to `run_process`.
    """

    #: Where the work is. The whole checkout that holds it is writable, apart from `.kata/` and what is git's own.
    tree: Path
    #: The access to more files and folders. The longest path that holds a file decides.
    paths: Mapping[Path, Access] = field(default_factory=dict)
    #: Package managers keep their downloads here, where they can't spoil the user's own.
    cache: Path | None = None
    #: When false, there is only a loopback of the sandbox's own.
    network: bool = True

    def on(self, tree: Path) -> Self:
        """Return the same limits, with this tree writable in place of the other."""
        return replace(self, tree=tree)

    def allowing(self, access: Access, *paths: Path) -> Self:
        """Return the same limits, with that access to these paths. One that does not exist is ignored."""
        return replace(self, paths={**self.paths, **dict.fromkeys(paths, access)})

    def online(self) -> Self:
        """Return the same limits, with the network on."""
        return replace(self, network=True)

    def access(self, path: Path) -> Access:
        """Return what a confined program may do with a path. This is for code in kata that acts for a worker."""
        path = path.resolve()
        access = _access_in(self._rules(), path)
        is_reserved = path.is_relative_to(self._top()) and ".git" in path.relative_to(self._top()).parts
        return "read" if access == "write" and is_reserved else access

    @staticmethod
    def require() -> None:
        """Raise a `KataError` of code `no-sandbox` where programs can't be confined."""
        _bubblewrap(os.environ.get("PATH"))

    @contextmanager
    def confine(self, command: str | Sequence[str], cwd: Path) -> Iterator[list[str]]:
        """Yield the words that run a command within the limits. It must have ended before the block does."""
        program = _bubblewrap(os.environ.get("PATH"))
        words = ["/bin/sh", "-c", command] if isinstance(command, str) else list(command)
        repositories = self._repositories(program)
        with TemporaryDirectory(prefix="kata-", ignore_cleanup_errors=True) as scratch:
            temporary, empty = Path(scratch, "tmp").resolve(), Path(scratch, "empty")
            temporary.mkdir()
            empty.touch()
            if self.cache:
                self.cache.mkdir(parents=True, exist_ok=True)
            rules = self._rules()
            rules[temporary] = "write"
            for path in [*(path for path, _ in repositories), *self._hooks_folder(program)]:
                # A link must not open up what it leads to.
                if _access_in(rules, path.resolve()) == "write":
                    rules[path.resolve()] = "read"
            options = [*_ISOLATION, *_mounts(rules, empty), "--chdir", str(cwd.resolve())]
            for name, value in {"TMPDIR": temporary, **self._caches(rules), **_lfs_storage(temporary)}.items():
                options += ["--setenv", name, str(value)]
            try:
                yield [program, *options, *([] if self.network else ["--unshare-net"]), "--", *words]
            finally:
                for path, _ in self._repositories(program) - repositories:
                    if _access_in(rules, path.parent) == "write":
                        _set_aside(path)

    def _top(self) -> Path:
        """Return the top of the checkout that holds the tree. The search stops at the home folder and at `.kata/`."""
        tree, home = self.tree.resolve(), Path.home().resolve()
        outer = takewhile(
            lambda folder: folder.name != ".kata" and not home.is_relative_to(folder), (tree, *tree.parents)
        )
        return next((folder for folder in outer if (folder / ".git").exists()), tree)

    def _rules(self) -> dict[Path, Access]:
        top, home = self._top(), Path.home().resolve()
        given = {path.resolve(): access for path, access in self.paths.items()}
        opened = [path for path, access in given.items() if access != "hide"]
        logins = _other_logins(home, opened)
        rules: dict[Path, Access] = {path.resolve(): "hide" for path in (*_secrets(home), *logins)}
        rules |= given | {top: "write"}
        if self.cache:
            rules[self.cache.resolve()] = "write"
        return rules | {path: "read" for path in (top / ".git", self.tree.resolve() / ".kata") if not path.is_symlink()}

    def _caches(self, rules: Mapping[Path, Access]) -> dict[str, Path]:
        """Return a folder for each package manager's cache, unless its variable already names a writable one."""
        kept = [name for name in os.environ if name in _CACHE_VARIABLES and os.path.isabs(os.environ[name])]
        kept = [name for name in kept if _access_in(rules, Path(os.environ[name]).resolve()) == "write"]
        return {name: self.cache / name.lower() for name in _CACHE_VARIABLES if self.cache and name not in kept}

    def _hooks_folder(self, program: str) -> list[Path]:
        named = _ask_git(program, self._top(), "config", "--type=path", "core.hooksPath").strip()
        return [self._top() / named] if named else []

    def _repositories(self, program: str) -> set[tuple[Path, int]]:
        """Return each `.git` in the tree whose config kata's own git would obey, with its inode."""
        top, tree = self._top(), self.tree.resolve()
        folders = [folder for folder in (tree, *tree.parents) if folder.is_relative_to(top)]
        found = set()
        while folders:
            folder = folders.pop()
            if folder.is_symlink() or not os.path.lexists(folder / ".git"):
                continue
            found.add((folder / ".git", (folder / ".git").lstat().st_ino))
            listing = _ask_git(program, folder, "ls-files", "-z", "--stage", "--others", "--exclude-standard")
            for entry in listing.split("\0"):
                if entry.endswith("/"):
                    folders.append(folder / entry)
                elif entry.startswith("160000 "):
                    folders.append(folder / entry.partition("\t")[2])
        return found


def _secrets(home: Path) -> list[Path]:
    runtime = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    paths = [home / name for name in _CREDENTIALS] + [runtime / name for name in _USER_SOCKETS]
    for config in (home / ".config", os.environ.get("XDG_CONFIG_HOME")):
        paths += [Path(config, "kata", "notify.txt")] if config else []
    named = [*_SYSTEM_SOCKETS, f"/tmp/tmux-{os.getuid()}", os.environ.get("SSH_AUTH_SOCK"), os.environ.get("GNUPGHOME")]
    return [*paths, *(Path(name) for name in named if name), *Path("/tmp").glob("ssh-*/agent.*")]


def _lfs_storage(temporary: Path) -> dict[str, str]:
    """Git LFS stores a file even to compare it, as for `git diff`, and the repository's own storage is read-only."""
    setting = "'lfs.storage={}'".format(str(temporary / "lfs").replace("'", "'\\''"))
    return {"GIT_CONFIG_PARAMETERS": f"{os.environ.get('GIT_CONFIG_PARAMETERS', '')} {setting}".strip()}


def _other_logins(home: Path, opened: Sequence[Path]) -> Iterator[Path]:
    for folder, name in _LOGINS.items():
        login = home / folder / name
        if (home / folder).resolve() not in opened and login.parent.resolve() not in opened:
            yield login


def _access_in(rules: Mapping[Path, Access], path: Path) -> Access:
    return next((rules[outer] for outer in (path, *path.parents) if outer in rules), "read")


def _mounts(rules: Mapping[Path, Access], empty: Path) -> list[str]:
    """Return bwrap's options for the rules. Outer folders come first, so that what they hold is mounted over them."""
    present = {path: access for path, access in rules.items() if os.path.exists(path)}
    # A mount point can't be renamed, which would let another folder take the place of one that is protected.
    for path in [path for path, access in present.items() if access != "write"]:
        present |= {outer: "write" for outer in path.parents if _access_in(rules, outer) == "write"}
    words, sealed = [], []
    for path, access in sorted(present.items()):
        if access == "hide" and path.is_dir():
            words += ["--tmpfs", str(path)]
            sealed += ["--remount-ro", str(path)]
        else:
            source = empty if access == "hide" else path
            words += ["--bind" if access == "write" else "--ro-bind", str(source), str(path)]
    return words + sealed


def _ask_git(program: str, folder: Path, *arguments: str) -> str:
    """Return what git prints, or nothing if it fails. It is confined, since a worker may have made the repository."""
    env = {name: value for name, value in inherited().items() if name not in ("GIT_DIR", "GIT_INDEX_FILE")}
    command = [program, *_ISOLATION, "--unshare-net", "git", "-c", "core.fsmonitor=false", "-C", str(folder)]
    return os.fsdecode(_run([*command, *arguments], env).stdout)


def _run(command: Iterable[str], env: Mapping[str, str] | None = None) -> "subprocess.CompletedProcess[bytes]":
    try:
        return subprocess.run(list(command), env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=600)
    except subprocess.TimeoutExpired as error:
        raise KataError(f"The sandbox could not be set up or checked: {error}", code="no-sandbox") from None


def _set_aside(repository: Path) -> None:
    """Move a `.git` out of the way, since kata's own git would run the programs that its config names."""
    holder = Path(mkdtemp(prefix=".git-from-sandbox-", dir=repository.parent))
    (holder / ".gitignore").write_bytes(b"*\n")
    repository.rename(holder / "git")
    warn(f"A sandboxed program made {repository}. It was moved to {holder}, so that git does not obey its config.")


@cache
def _bubblewrap(search_path: str | None) -> str:
    """Return the path of `bwrap`, once it has been seen to work."""
    program = shutil.which("bwrap", path=search_path)
    if sys.platform != "linux":
        problem, hint = "it needs Linux", "Run kata in a Linux virtual machine or container."
    elif program is None:
        problem, hint = "bwrap was not found", "Install bubblewrap, as with `apt install bubblewrap`."
    else:
        trial = _run([program, *_ISOLATION, "--unshare-net", "/bin/sh", "-c", ":"])
        if trial.returncode == 0:
            return program
        problem = trial.stderr.decode(errors="replace").strip().rstrip(".") or "bwrap failed"
        hint = _how_to_allow_namespaces()
    raise KataError(f"The sandbox can't be used here: {problem}.", hint, code="no-sandbox")


def _how_to_allow_namespaces() -> str:
    if _APPARMOR_SETTING.exists() and _APPARMOR_SETTING.read_bytes().strip() == b"1":
        return (
            f"kernel.{_APPARMOR_SETTING.name} is set, so bwrap needs its AppArmor profile:\n"
            "  sudo apt install apparmor-profiles\n"
            "  sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/\n"
            "  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
        )
    return "Allow unprivileged user namespaces: see `sysctl user.max_user_namespaces`, or the container's limits."
