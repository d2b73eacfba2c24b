"""Fetch branches from the git remote of a forge, and push to it."""

from __future__ import annotations

import os
import re
import signal
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from kata import KataError
from kata_plugins.forge.address import Address, address_of, origin_of, without_credentials
from kata_plugins.forge.hookspecs import TOKEN_VARIABLE
from kata_plugins.git.api import NO_HOOKS, Git
from kata_plugins.processes.api import run_process

if TYPE_CHECKING:
    from kata_plugins.sandbox.api import Sandbox

_HOOK_SECONDS = 1800
_AGAIN = "Nothing was lost. Fix that, then repeat the command."
# A user's settings could otherwise bring tags or submodules along.
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
_PUSH = ("push", "--quiet", "--no-follow-tags", "--no-recurse-submodules")
#: This credential helper answers with the token, and stores nothing.
_HELPER = rf'!f() {{ test "$1" != get || printf "username=x-access-token\npassword=%s\n" "${TOKEN_VARIABLE}"; }}; f'

#: These patterns match what git says, in English.
_NOT_LET_IN = (
    r"could not read (Username|Password)|unable to get password|Authentication failed|returned error: 40[134]"
    r"|repository '.*' not found|Permission denied \(|Host key verification failed|ERROR: (Permission|Repository)"
)
_BEHIND = r"\[rejected\].*\((fetch first|non-fast-forward)\)"
_REJECTED = r"\[remote rejected\]"


def choose_remote(git: Git) -> tuple[str, Address]:
    """Return the name and address of the checked-out branch's remote, else of `origin`, else of the only remote."""
    known = (git.ask("remote") or "").split()
    upstream = git.ask("config", f"branch.{git.branch()}.remote")
    choices = [name for name in (upstream, "origin") if name and name in known] or known
    if not choices:
        message = "This project has no git remote, so kata knows of no forge."
        raise KataError(message, "Run `git remote add origin URL`.", code="no-remote")
    if choices is known and len(known) > 1:
        hint = "Give the branch an upstream: `git branch --set-upstream-to REMOTE/BRANCH`."
        raise KataError(f"Kata can't tell which remote to use: {', '.join(known)}.", hint, code="no-remote")
    name = choices[0]
    # Git's `insteadOf` may turn a short name into the forge's URL, or that URL into the folder of a mirror.
    url = git.run("remote", "get-url", "--", name)
    address = address_of(url) or address_of(git.ask("config", f"remote.{name}.url") or "")
    if address is None:
        message = f"The remote '{name}' is not a repository on a forge: {without_credentials(url)}"
        raise KataError(message, "It needs an https or ssh URL that ends in OWNER/NAME.", code="no-remote")
    return name, address


class Remote:
    """The git remote of a repository on a forge. Several threads may use it."""

    def __init__(self, folder: Path, name: str, address: Address, token: str) -> None:
        self.name = name
        self.repository = address.repository
        self.web_url = address.web_url
        self._git = Git(folder)
        self._folder = folder
        self._address = address
        self._token = token
        self._urls = self._present_urls()
        self._needs_token = False
        self._lock = Lock()

    def ref(self, branch: str) -> str:
        """Return the ref that holds this repository's copy of a branch of the remote."""
        return f"refs/remotes/{self.name}/{branch}"

    def fetch(self, *branches: str) -> dict[str, str]:
        """Update the copies of these branches, and return their commits. One that the remote lacks is left out."""
        with self._lock:
            try:
                listed = self._talk(("ls-remote",), *(f"refs/heads/{branch}" for branch in branches)).split()
                present = [branch for branch in branches if f"refs/heads/{branch}" in listed]
                if present:
                    self._talk(_FETCH, *(f"+refs/heads/{branch}:{self.ref(branch)}" for branch in present))
            except _Failed as failure:
                code = "forge-refused" if failure.says(_NOT_LET_IN) else "forge-unreachable"
                raise KataError(f"Kata could not fetch from {self.web_url}:\n{failure}", _AGAIN, code=code) from None
            return {branch: self._git.run("rev-parse", self.ref(branch)) for branch in present}

    def push(self, branch: str, *, folder: Path, sandbox: Sandbox | None) -> None:
        """Push a branch, never with force. The pre-push hook runs in `folder`, within the sandbox if there is one.

        Raise a `KataError` of code `push-behind` if the remote has newer commits, `push-refused` for another refusal,
        and `forge-unreachable` for an outage.
        """
        commit = self._git.run("rev-parse", "--verify", f"refs/heads/{branch}")
        self._run_pre_push_hook(branch, commit, folder, sandbox)
        with self._lock:
            try:
                self._talk(_PUSH, f"{commit}:refs/heads/{branch}")
            except _Failed as failure:
                if failure.says(_BEHIND):
                    message, code = f"{branch} has newer commits on {self.web_url}.", "push-behind"
                elif failure.says(_REJECTED) or failure.says(_NOT_LET_IN):
                    message, code = f"{self.web_url} refused the push of {branch}:\n{failure}", "push-refused"
                else:
                    message, code = f"Kata could not push to {self.web_url}:\n{failure}", "forge-unreachable"
                raise KataError(message, _AGAIN, code=code) from None
            self._git.run(*NO_HOOKS, "update-ref", self.ref(branch), commit)

    def _run_pre_push_hook(self, branch: str, commit: str, folder: Path, sandbox: Sandbox | None) -> None:
        """Run the hook as git would. It may run a worker's code, so a git that has the token must not start it."""
        places = ("--path-format=absolute", "--show-toplevel", "--git-path", "hooks/pre-push")
        top, hook = Git(folder).run("rev-parse", *places).split("\n")
        if not (os.path.isfile(hook) and os.access(hook, os.X_OK)):
            return
        theirs = self._git.ask("rev-parse", "--verify", self.ref(branch)) or "0" * len(commit)
        # The shell runs a script that has no `#!` line, as git does.
        command = ["/bin/sh", "-c", 'exec "$@"', "hook", hook, self.name, without_credentials(self._urls[1])]
        update = f"refs/heads/{branch} {commit} refs/heads/{branch} {theirs}\n"
        limits = sandbox.on(folder) if sandbox else None
        result = run_process(command, cwd=Path(top), timeout=_HOOK_SECONDS, stdin=update, sandbox=limits)
        if result.exit_code != 0:
            ending = "ran out of time on" if result.exit_code is None else "refused"
            message = f"The pre-push hook {ending} the push of {branch}:\n{result.output_tail.strip()}"
            raise KataError(message, _AGAIN, code="push-refused")

    def _talk(self, command: tuple[str, ...], *refs: str) -> str:
        """Run a git command on the remote with the user's own credentials, or with the token once those have failed."""
        if self._present_urls() != self._urls:
            message = f"The URL of the remote '{self.name}' changed while kata was working, so nothing was sent to it."
            raise KataError(message, "Check `git remote -v`, then repeat the command.", code="remote-changed")
        if not self._needs_token:
            try:
                return self._run_git({}, *command, "--", self.name, *refs)
            except _Failed as failure:
                if self._address.is_ssh or not failure.says(_NOT_LET_IN):
                    raise
        # The empty value drops the user's helpers, which would store the token. Ours answers for one host only.
        helpers = ("-c", "credential.helper=", "-c", f"credential.{origin_of(self.web_url)}.helper={_HELPER}")
        settings = (*helpers, "-c", "core.fsmonitor=false")
        said = self._run_git({TOKEN_VARIABLE: self._token}, *settings, *command, "--", f"{self.web_url}.git", *refs)
        self._needs_token = True
        return said

    def _run_git(self, env: dict[str, str], *arguments: str) -> str:
        try:
            return Git(self._folder, env=env | {"LC_ALL": "C"}).run(*NO_HOOKS, *arguments)
        except KataError as error:
            if error.details.get("gitExitCode") == -signal.SIGINT:
                raise KeyboardInterrupt from None  # A terminal sends Ctrl-C to git too.
            said = error.message.partition(f" in {self._folder}: ")[2] or error.message
            raise _Failed(without_credentials(said).replace(self._token, "***")) from None

    def _present_urls(self) -> list[str]:
        """Return the URL that git fetches from, then those that it pushes to."""
        listings = [self._git.ask("remote", "get-url", *flags, "--", self.name) for flags in ((), ("--push", "--all"))]
        return [url for listing in listings for url in (listing or "").split("\n")]


class _Failed(Exception):
    """A git command on the remote failed. The text is what git said, without credentials."""

    def says(self, pattern: str) -> bool:
        return re.search(pattern, str(self)) is not None


def issue_number(ref: str, remote: Remote) -> int | None:
    """Return the number of the issue that `#12`, `12` or a URL names, or None if it is not one of this repository."""
    in_repository = rf"{re.escape(remote.repository)}#|{re.escape(remote.web_url)}/issues/"
    found = re.fullmatch(rf"(?:#?|{in_repository})([0-9]{{1,10}})/?(?:[?#]\S*)?", ref.strip(), re.IGNORECASE)
    return int(found[1]) if found else None
