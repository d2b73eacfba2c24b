"""What a plugin gets to look at when it adds to a step's prompt."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kata.models.base import StageName
from kata.models.definitions import Resources, Step
from kata.models.manifest import Output, Synthesis
from kata.models.run import Run
from kata.store.fold import read_events
from kata.store.runs import RunFolder
from kata.store.state import Store

if TYPE_CHECKING:
    from kata.models.event import Event
    from kata.models.learning import Learning


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PromptContext:
    """The step whose prompt is being written, and the run around it."""

    run: Run
    stage: StageName
    flavor: str
    step: Step
    #: The artifacts that the step is expected to leave.
    outputs: list[Output]
    #: The files that sum up the run's earlier stages.
    syntheses: list[Synthesis]
    resources: Resources
    #: The project's folder in the tree where the work is done.
    work_dir: Path
    run_dir: Path
    #: True for `begin`, `next` and `done`, whose reply lists the outputs itself.
    is_brief: bool = False

    def learnings(self) -> Iterator["Learning"]:
        """Every learning of the project that is not archived."""
        return (learning for learning in Store(self.run_dir.parents[1]).learnings() if not learning.archived)

    def events(self, *types: str) -> list["Event"]:
        """The run's events of these types, oldest first. It is quick when there are none."""
        folder = RunFolder(self.run_dir)
        if not folder.event_log.exists() or all(
            event.get("type") not in types for event in read_events(folder.event_log)
        ):
            return []
        return [event for event in folder.events() if event.type in types]
