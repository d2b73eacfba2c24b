"""What a plugin gets to look at when it adds to a step's prompt."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kata.errors import KataError
from kata.models.base import StageName
from kata.models.definitions import Step
from kata.models.manifest import Output, Synthesis
from kata.models.resources import Resources
from kata.models.run import Run
from kata.store.runs import RunFolder, ledger_of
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

    def origin(self) -> tuple[str, list[Synthesis]] | None:
        """For a bet that was made of a proposal: its grounds, and the files that sum up the runs it came from."""
        store = Store(self.run_dir.parents[1])
        file = store.cycle_file(self.run.cycle_id)
        # Most cycles have no such bet, and reading a cycle would slow `step next`.
        if not file.exists() or b'"grounds"' not in file.read_bytes():
            return None
        refs = [bet.proposal for bet in store.cycle(self.run.cycle_id).bets if bet.id == self.run.bet_id]
        if not (refs and refs[0] and refs[0].grounds):
            return None
        syntheses = []
        for folder in map(store.run, refs[0].runs or ()):
            with suppress(KataError):  # The bet can do without a run that is damaged or gone.
                for stage in folder.run().stage_sequence:
                    syntheses += [Synthesis(stage=stage, file_path=str(path)) for path in folder.summing_up(stage)]
        return refs[0].grounds, syntheses

    def events(self, *types: str) -> list["Event"]:
        """The run's events of these types, oldest first. It is quick when there are none."""
        folder = RunFolder(self.run_dir)
        if ledger_of(folder).types.isdisjoint(types):
            return []
        return [event for event in folder.events() if event.type in types]
