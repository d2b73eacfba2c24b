"""Say which agent programs are on `PATH`, without starting any."""

from collections.abc import Iterator
from shutil import which

from kata import Project
from kata_plugins.executors.api import find_executors

#: Programs with no preset, and the arguments with which each speaks the Agent Client Protocol.
_ACP_ARGUMENTS = {
    "copilot": "--acp --stdio",
    "cursor-agent": "acp",
    "goose": "acp",
    "kimi": "acp",
    "kiro-cli": "acp",
    "qwen": "--acp",
}


def describe_programs(project: Project) -> Iterator[str]:
    executors = find_executors(project)
    known = {one.program: f"--executor {one.name}" for one in executors.values() if one.program}
    if "acp" in executors:
        known |= {name: f"--executor acp --exec '{name} {arguments}'" for name, arguments in _ACP_ARGUMENTS.items()}
    found = {program: flags for program, flags in known.items() if which(program)}
    if not found:
        yield "No agent program that kata knows is on PATH. You can work by hand, or give --exec any program."
        return
    example = next(iter(found.values()))
    yield f"Agent programs on PATH: {', '.join(found)}. To have one do the work, give `kata begin` {example}"
    # A preset is named like its program, so only the others need a line of their own.
    yield from (f"  For {name}: {flags}" for name, flags in list(found.items())[1:] if flags != f"--executor {name}")
