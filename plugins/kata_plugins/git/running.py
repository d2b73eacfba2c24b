"""Run a git command under a time limit, with its hooks in a sandbox if there is one."""

import os
import shlex
import signal
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import TIMEOUT_MAX, Event, Timer
from typing import TYPE_CHECKING

from kata import KataError, inherited
from kata_plugins.processes.api import family, send_signal

if TYPE_CHECKING:
    from kata_plugins.sandbox.api import Sandbox

#: Git sets these for its hooks. Inherited, they would send a command to another repository or index.
_PLACE_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
_SECONDS_TO_CLEAN_UP = 5


class GitRunner:
    """Runs git in one folder, under a time limit."""

    def __init__(
        self,
        folder: Path,
        *,
        timeout: float = 600,
        env: Mapping[str, str] | None = None,
        sandbox: "Sandbox | None" = None,
    ) -> None:
        """`timeout` is in seconds, for each command. `env` adds to kata's own environment.

        With a `sandbox`, the hooks that a command starts run within its limits, on this folder's tree.
        """
        self._folder = folder
        self._timeout = timeout
        self._env = dict(env or {})
        self._sandbox = sandbox

    def run(self, *arguments: str, stdin: str = "", ok: tuple[int, ...] = (0,), detach: bool = False) -> str:
        """Return what the command prints, without its last newline, decoded as file names are.

        Raises a `KataError` of code `git` unless its exit code is in `ok`. Its detail `gitExitCode` is None at the time
        limit. With `detach`, a signal to kata's process group does not stop the command halfway.
        """
        env = {name: value for name, value in inherited().items() if name not in _PLACE_VARIABLES}
        env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"} | self._env
        # Files, not pipes, so that a hook's background child can't keep kata waiting.
        with (
            TemporaryFile() as given,
            TemporaryFile() as output,
            TemporaryFile() as errors,
            self._hook_options() as options,
        ):
            given.write(os.fsencode(stdin))
            given.seek(0)
            try:
                process = subprocess.Popen(
                    ["git", *options, *arguments],
                    cwd=self._folder,
                    env=env,
                    stdin=given,
                    stdout=output,
                    stderr=errors,
                    start_new_session=detach,
                )
            except OSError as error:
                raise KataError(f"Cannot run git in {self._folder}: {error.strerror}.", code="git") from error
            has_ended = self._wait(process)
            output.seek(0)
            errors.seek(0)
            if has_ended and process.returncode in ok:
                return os.fsdecode(output.read()).removesuffix("\n")
            said = (errors.read() or output.read()).decode(errors="replace").strip()
        ending = "failed" if has_ended else f"was stopped after {self._timeout:g} s"
        while arguments[:1] == ("-c",):  # Settings would hide which command it was.
            arguments = arguments[2:]
        message = f"`git {shlex.join(arguments):.80}` {ending} in {self._folder}: {said}"
        raise KataError(message, code="git", gitExitCode=process.returncode if has_ended else None)

    @contextmanager
    def _hook_options(self) -> Iterator[tuple[str, ...]]:
        """Yield the options that confine hooks. Git stays outside, since it moves branches and may use a hidden key."""
        if self._sandbox is None:
            yield ()
            return
        from kata_plugins.sandbox.api import confined_hooks

        places = ("--show-toplevel", "--git-dir", "--git-common-dir", "--git-path", "hooks")
        listing = GitRunner(self._folder, env=self._env).run("rev-parse", "--path-format=absolute", *places)
        top, git_dir, common_dir, hooks = map(Path, listing.split("\n"))
        sandbox = self._sandbox.on(self._folder)
        with confined_hooks(sandbox, hooks, top=top, git_dir=git_dir, common_dir=common_dir) as wrappers:
            yield ("-c", f"core.hooksPath={wrappers}")

    def ask(self, *arguments: str) -> str | None:
        """Return what `run` does, or None if the command fails, as it does where there is no git or no repository."""
        with suppress(KataError):
            return self.run(*arguments)
        return None

    def succeeds(self, *arguments: str) -> bool:
        """Return whether the command exits 0."""
        return self.ask(*arguments) is not None

    def _wait(self, process: "subprocess.Popen[bytes]") -> bool:
        """Return whether it ended in time. If not it is asked to stop before it is killed, so that it removes locks."""
        is_stopped = Event()

        def stop() -> None:
            is_stopped.set()
            send_signal(family(process.pid), signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_CLEAN_UP)
            process.kill()

        # A wait with a time limit polls, which adds a third to a quick command.
        alarm = Timer(min(self._timeout, TIMEOUT_MAX), stop)
        alarm.start()
        try:
            process.wait()
        finally:
            alarm.cancel()
            alarm.join()
        return not is_stopped.is_set()
