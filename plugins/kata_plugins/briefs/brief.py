"""The reply of `begin`, `next` and `done`: what an agent needs now, with nothing said twice."""

from typing import Literal

from pydantic import Field

from kata import Action, Model
from kata_plugins.overview.api import RunProof


class FileToWrite(Model):
    """An artifact of the step, and where `done` looks for it."""

    name: str
    path: str
    #: Left out when the prompt names the artifact.
    description: str | None = None
    #: False for one that may be left out.
    required: bool | None = None

    def __str__(self) -> str:
        about = f": {self.description}" if self.description else ""
        return f"{self.path}{' (optional)' if self.required is False else ''}{about}"


class Brief(Model):
    """The work that is ready, or what stands before it. The keys mean what they do in a `Manifest`."""

    status: Literal["ready", "waiting", "complete", "failed"]
    scope: Literal["stage", "run"] | None = None
    waiting_for: str | None = None
    run_id: str
    #: From `done`, if it has judged the change or completed the run.
    proof: RunProof | None = None
    #: What did not block but should be known.
    notices: list[str] | None = None
    message: str | None = None
    step: str | None = None
    prompt: str | None = None
    #: From `next`: what was done, decided, tried and refused in the run.
    so_far: list[str] | None = None
    outputs: list[FileToWrite] | None = None
    #: What the step must pass, apart from having its outputs.
    gates: list[str] | None = None
    #: The commands below, for a server or a page to offer in its own way.
    actions: list[Action] = Field(default=[], exclude=True)
    #: The command that follows, if an agent may give it.
    next: list[str] = []
    for_human: list[str] | None = None

    def __str__(self) -> str:
        parts = [str(self.proof or ""), *(self.notices or ()), self.message, self.prompt]
        checks = [gate.removeprefix("command-passes: ").removeprefix("human-approved: ") for gate in self.gates or ()]
        lists = {"So far": self.so_far, "Write": self.outputs, "It must pass": checks}
        lists |= {"Then": self.next, "For a human": self.for_human}
        for title, items in lists.items():
            if items:
                parts.append(f"{title}:" + "".join(f"\n  {item}" for item in items))
        return "\n\n".join(part for part in parts if part)
