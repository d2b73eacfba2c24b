"""A slot is a worker's temporary project for one job, with the coordinator's method and this machine's programs."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from shutil import rmtree
from typing import Any

from kata import KataError, Project, grant_trust, is_trusted, to_json
from kata_plugins.execution.api import execution_of
from kata_plugins.fleet.context import MACHINE_SETTINGS
from kata_plugins.git.api import Git
from kata_plugins.sandbox.api import sandbox_settings
from kata_plugins.trials.api import write_files

#: Kata's own agent reads these files. They come from the worker's clone, not from the coordinator.
_AGENT_FILES = (".kata/agent.json", ".mcp.json", ".kata/skills/**/*")


@dataclass(frozen=True)
class Slot:
    #: The worker's clone, which may have no `.kata/`.
    own: Project
    folder: Path
    #: The keys of `execution` that the worker's flags set.
    flags: Mapping[str, Any]

    def open(self, context: Mapping[str, bytes], target: str) -> Project:
        """Fill the slot and return its project. `target` is the commit that the coordinator's checkout is on."""
        self.clear()
        self._stand_in_for_the_checkout(target)
        write_files(self.folder / ".kata", {**context, "config.json": self._config(context["config.json"])})
        for name in [name for name in context if name.startswith("plugins/")]:
            if not is_trusted(self.own.kata_dir / name, context[name]):
                hint = f"Put that version in {self.own.kata_dir / name}, and run `kata plugins trust` there."
                raise KataError(f"The worker does not trust the project's {name}.", hint, code="untrusted")
            grant_trust(self.folder / ".kata" / name, context[name])
        self._copy_agent_files()
        return Project(self.folder)

    def clear(self) -> None:
        # The repository goes too, or the last job's records would come back from it.
        for name in (".kata", ".git"):
            rmtree(self.folder / name, ignore_errors=True)
        (self.folder / ".mcp.json").unlink(missing_ok=True)

    def _stand_in_for_the_checkout(self, target: str) -> None:
        """Make the slot an empty repository whose HEAD is `target`, since kata reads the landing target there."""
        alternates = self.folder / ".git" / "objects" / "info" / "alternates"
        asked = ("--show-object-format", "--path-format=absolute", "--git-path", "objects")
        kind, objects = Git(self.own.work_dir).run("rev-parse", *asked).split("\n")
        self.folder.mkdir(parents=True, exist_ok=True)
        Git(self.folder, env={"GIT_DEFAULT_REF_FORMAT": "files"}).run("init", "--template=", f"--object-format={kind}")
        alternates.write_bytes(os.fsencode(objects))
        (self.folder / ".git" / "HEAD").write_bytes(f"{target}\n".encode())

    def _config(self, theirs: bytes) -> bytes:
        config, own = json.loads(theirs), to_json(execution_of(self.own.config)) | sandbox_settings(self.own)
        execution = {key: value for key, value in config["execution"].items() if key not in MACHINE_SETTINGS}
        execution |= {key: own[key] for key in (*MACHINE_SETTINGS, "setup") if key in own}
        # The stricter of the two machines decides.
        execution["sandbox"] = execution["sandbox"] or own["sandbox"]
        execution["sandboxGateNetwork"] = execution["sandboxGateNetwork"] and own["sandboxGateNetwork"]
        config["execution"] = execution | dict(self.flags) | {"worktreeDir": "trees"}
        config["plugins"]["disabled"].append("kata-notify")  # The coordinator sends the messages.
        return json.dumps(config).encode()

    def _copy_agent_files(self) -> None:
        root = self.own.kata_dir.parent
        for file in [file for pattern in _AGENT_FILES for file in root.glob(pattern) if file.is_file()]:
            content, name = file.read_bytes(), file.relative_to(root).as_posix()
            write_files(self.folder, {name: content})
            if is_trusted(file, content):
                grant_trust(self.folder / name, content)
