"""Say which workers a page may offer: the config's and the presets. No program is started to find out."""

from contextlib import suppress
from dataclasses import dataclass
from shutil import which

from kata import InvalidInput, Project, replace_file, writing
from kata_plugins.execution.api import execution_of
from kata_plugins.executors.api import find_executors

_CONFIGURED = "config"
#: These executors need a command line, which only the config may give them.
_NEED_A_COMMAND = ("command", "acp")
_LAST_CHOICE = "worker"


@dataclass(frozen=True)
class Workers:
    #: The label of each worker that a page may offer, by the name that its form sends as `worker`.
    offered: dict[str, str]
    #: The name to select at first. It is empty if nothing is offered.
    chosen: str
    #: The presets whose program is not on PATH.
    missing: list[str]


def workers(project: Project) -> Workers:
    config = execution_of(project.config)
    presets = [one for one in find_executors(project).values() if one.name not in _NEED_A_COMMAND]
    offered = {}
    if config.executor or config.command:
        offered[_CONFIGURED] = f"{config.executor or 'command'} (from the config)"
    offered |= {one.name: one.name for one in presets if one.program and which(one.program)}
    offered |= {one.name: one.name for one in presets if not one.program}
    last = ""
    with suppress(OSError):
        last = (project.kata_dir / "locks" / _LAST_CHOICE).read_text(encoding="utf-8", errors="replace")
    chosen = last if last in offered else next(iter(offered), "")
    return Workers(offered, chosen, [one.name for one in presets if one.name not in offered])


def choose_worker(project: Project, name: str) -> list[str]:
    """Remember the worker that a form names, by default the last one. Return the flags that give it to a drive."""
    known = workers(project)
    name = name or known.chosen
    if name not in known.offered:
        raise InvalidInput(f"{name} is not installed." if name in known.missing else "Choose a worker from the list.")
    with writing(project.kata_dir):
        replace_file(project.store.files.safe(project.private_folder("locks") / _LAST_CHOICE), name.encode())
    return [] if name == _CONFIGURED else [f"--executor={name}"]
