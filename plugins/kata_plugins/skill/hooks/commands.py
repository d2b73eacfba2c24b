"""What kata's commands mean to the hooks. A new command joins these tables."""

import os
from itertools import pairwise

#: Only a person may give these. Each is a command's words, then any flag that makes it so.
PERSON_ONLY = (
    "approve",
    "reject",
    "land",
    "run land",
    "run replan",
    "cycle land",
    "cycle drive --land",
    "cycle drive --fleet",
    "fleet worker",
    "fleet cancel",
    "ui",
    "init --test-command",
    "plugins trust",
    "proposal apply",
    "method revert",
    "method upgrade",
    "method trial",
    "method improve",
    "step delete",
    "step wasure",
    "flavor delete",
    "flavor wasure",
    "knowledge archive",
    "knowledge review --interactive",
    "skill remove-hooks",
)
#: These too, where `gates.agentBypass` is false.
BYPASSES = (
    "step start --force",
    "step complete --force",
    "stage complete --force",
    "stage skip",
    "flavor skip",
)
#: Anyone may give these, whatever the tables above say.
ALWAYS_ALLOWED = ("approve --agent", "--help", "-h", "--dry-run")

#: An agent that gives one of these has taken up a step. MCP tools have the same names, with `_` for the space.
TAKES_UP_A_STEP = ("begin", "next", "done", "stage start", "step next", "step start", "step complete")
#: Those of them that can finish the step.
FINISHES_A_STEP = ("step complete",)
#: Those that finish one step and take up the one after it.
HANDS_OUT_THE_NEXT = ("done",)
#: Those of them whose argument is not a run.
STARTS_A_RUN = ("begin",)

ALIASES = {
    "rei": "init",
    "keiko": "cycle",
    "gyo": "stage",
    "waza": "step",
    "ryu": "flavor",
    "hai": "approve",
    "bunkai": "knowledge",
}
_OPTIONS_WITH_A_VALUE = ("--cwd", "--run", "--stage", "--flavor", "--step", "--mode", "--note", "--reason")


class KataCommand:
    """One call of kata, from the arguments after the program's name."""

    def __init__(self, arguments: list[str], cwd: str) -> None:
        self.words: list[str] = []
        self.options: dict[str, str] = {}
        for previous, argument in pairwise(["", *arguments]):
            if previous in _OPTIONS_WITH_A_VALUE:
                self.options[previous] = argument
            elif argument.startswith("-"):
                flag, _, value = argument.partition("=")
                self.options[flag] = value
            else:
                self.words.append(argument if self.words else ALIASES.get(argument, argument))
        self.cwd = os.path.join(cwd, self.options.get("--cwd", ""))

    def entry_in(self, table: tuple[str, ...]) -> str | None:
        for entry in table:
            words = [part for part in entry.split() if not part.startswith("-")]
            flags = entry.split()[len(words) :]
            if self.words[: len(words)] == words and all(flag in self.options for flag in flags):
                return entry
        return None
