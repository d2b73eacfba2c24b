"""Judge an ACP agent's request for permission by the assignment's grants."""

import re
import shlex
from dataclasses import dataclass, field

from kata_plugins.executors.api import Assignment
from kata_plugins.executors.granted import may_read, may_run, may_write
from kata_plugins.executors.transcript import Event

#: The protocol does not name a tool's arguments. These are the endings of those that hold a path.
_PATH_ARGUMENT = re.compile(r"(path|dir|directory|cwd|destination)$", re.I)


@dataclass
class ToolCall:
    """All that the agent has said of one call. A request for permission need not repeat what came before it."""

    kind: str = "other"
    title: str = ""
    arguments: Event = field(default_factory=dict)
    #: Every path that was ever named, since a later message may name only some of them.
    paths: set[str] = field(default_factory=set)

    def update(self, fields: Event) -> None:
        # OpenCode announces an edit, and then asks about its folder with the kind `other`.
        if fields.get("kind") not in (None, "other"):
            self.kind = str(fields["kind"])
        self.title = str(fields.get("title") or self.title)
        if isinstance(fields.get("rawInput"), dict):
            self.arguments |= fields["rawInput"]
        diffs = [part for part in fields.get("content") or [] if part.get("type") == "diff"]
        named = [place["path"] for place in [*(fields.get("locations") or []), *diffs]]
        named += [value for name, value in self.arguments.items() if _PATH_ARGUMENT.search(name)]
        self.paths |= {path for path in named if path and isinstance(path, str)}

    @property
    def command(self) -> str:
        match self.arguments.get("command") or self.arguments.get("cmd"):
            case str(script):
                return script
            case [str(shell), "-c" | "-lc", str(script)] if re.fullmatch(r"((/usr)?/bin/)?(ba|z)?sh", shell):
                return script
            case [*words]:
                return shlex.join(words)
        # Gemini sends no arguments, and its title is the command.
        return "" if self.arguments else self.title

    def __str__(self) -> str:
        subject = self.command if self.kind == "execute" else ", ".join(sorted(self.paths))
        return f"{self.kind} {subject or self.title}"


def is_granted(assignment: Assignment, call: ToolCall) -> bool:
    """Return whether the grants cover the call. One that does not say what it would touch is refused."""
    match call.kind:
        case "think":
            return True
        case "read" | "search":
            return bool(call.paths) and all(may_read(assignment, path) for path in call.paths)
        case "edit" | "delete" | "move":
            return bool(call.paths) and all(may_write(assignment, path) for path in call.paths)
        case "execute":
            return may_run(assignment.grants, call.command) and all(may_read(assignment, path) for path in call.paths)
    return False
