"""A project's `.kata/` folder as a whole."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from kata.models.config import Config
from kata.store.definitions import DefinitionFiles
from kata.store.files import Files, damaged
from kata.store.memory import forget_all, until_changed
from kata.store.notices import before_use
from kata.store.paths import checked_name
from kata.store.runs import RunFolder

if TYPE_CHECKING:
    from kata.models.cooldown import Cooldown
    from kata.models.cycle import Cycle
    from kata.models.learning import Learning
    from kata.store.transaction import Transaction

T = TypeVar("T")
#: Guards everything outside the runs. Accepting a proposal changes two cycles' files, so they share one lock.
PROJECT_LOCK = "project"


class Store:
    """The files of a project's `.kata/` folder. Change them only inside `change()`."""

    def __init__(
        self, kata_dir: Path, config: Callable[[], Config] | None = None, mask: Callable[[str], str] = str
    ) -> None:
        """`config` gives a config that is already read, in place of the file's. `mask` takes secrets out of a text."""
        self.path = kata_dir
        self.files = Files(kata_dir, mask)
        self.definitions = DefinitionFiles(self.files, lambda: (config or self.config)().stage_names)
        self.config_file = kata_dir / "config.json"
        self.runs_dir = kata_dir / "runs"
        self.cycles_dir = kata_dir / "cycles"
        self.cooldowns_dir = kata_dir / "cooldowns"
        self.learnings_dir = kata_dir / "knowledge" / "learnings"
        self.plugins_dir = kata_dir / "plugins"

    def change(self, lock: str = PROJECT_LOCK, request: object = None) -> AbstractContextManager["Transaction"]:
        """Lock a run (by its id) or the rest of the project, to read it afresh and write to it."""
        from kata.store.transaction import transaction

        forget_all()
        return transaction(self.files, checked_name(lock, "id"), request)

    def masked(self, value: T) -> T:
        """Return a text, a record or a JSON value as a change would store it: without secrets or this machine's paths.

        Call this before you shorten a text, or compare it with a stored one.
        """
        from kata.store.masking import masked

        return masked(value, self.files.mask)

    def masked_copy(self, file: Path) -> AbstractContextManager[Path]:
        """Give a block a temporary copy of a file, masked as an artifact would be."""
        from kata.store.copies import masked_copy

        return masked_copy(self.files, file)

    def read_lock(self, lock: str) -> AbstractContextManager[Path | None]:
        """Keep writers out of a run or the project. It gives the journal that a killed writer left, if any."""
        from kata.store.transaction import read_lock

        return read_lock(self.files, checked_name(lock, "id"))

    def config(self) -> Config:
        if not self.files.exists(self.config_file):
            return Config.build()
        return self.files.record(self.config_file, Config, hand_written=True)

    def run(self, run_id: str) -> RunFolder:
        """Return the folder of the run that has this whole id."""
        return RunFolder(self.runs_dir / checked_name(run_id, "run id"))

    def run_ids(self) -> list[str]:
        """Return the id of every run."""
        before_use(self.path)
        return [name for name in self.files.names(self.runs_dir) if self.run_exists(name)]

    def run_exists(self, run_id: str) -> bool:
        """Return whether a run has this id."""
        return any(os.path.lexists(os.path.join(self.runs_dir, run_id, name)) for name in ("run.json", "events.jsonl"))

    def is_teammates(self, run_id: str) -> bool:
        """Return whether a sync has brought the run, or the first work on it, and nobody has worked on it here."""
        return os.path.lexists(os.path.join(self.path, "locks", "teammates", run_id))

    def cycle_file(self, cycle_id: str) -> Path:
        return self.cycles_dir / f"{checked_name(cycle_id, 'cycle id')}.json"

    def cycle_ids(self) -> list[str]:
        before_use(self.path)
        return self.files.names(self.cycles_dir, ".json")

    def cycle(self, cycle_id: str) -> "Cycle":
        return until_changed(f"{self.cycles_dir}/{cycle_id}.json", "cycle", lambda: self._read_cycle(cycle_id))

    def _read_cycle(self, cycle_id: str) -> "Cycle":
        from kata.models.cycle import Cycle

        cycle = self.files.record(self.cycle_file(cycle_id), Cycle)
        if cycle.id != cycle_id:
            raise damaged(self.cycle_file(cycle_id), "`id` must be the file's name")
        return cycle

    def cooldown_file(self, cycle_id: str) -> Path:
        return self.cooldowns_dir / self.cycle_file(cycle_id).name

    def cooldown(self, cycle_id: str) -> "Cooldown | None":
        from kata.models.cooldown import Cooldown

        path = self.cooldown_file(cycle_id)
        if not self.files.exists(path):
            return None
        return until_changed(str(path), "cooldown", lambda: self.files.machine_record(path, Cooldown))

    def learning_file(self, learning_id: str) -> Path:
        return self.learnings_dir / f"{checked_name(learning_id, 'learning id')}.json"

    def learnings(self) -> Iterator["Learning"]:
        """Yield the learnings. They only advise, so a broken one is a warning and stops nothing."""
        if names := self.files.names(self.learnings_dir, ".json"):  # Without any, `step next` is spared the import.
            from kata.models.learning import Learning

            yield from self.files.readable_records(self.learnings_dir, Learning, names)

    def drafts_dir(self, run_id: str) -> Path:
        """Return the folder that holds the output folders of a run's flavors."""
        return self.path / "scratch" / checked_name(run_id)

    def output_dir(self, run_id: str, stage: str, flavor: str) -> Path:
        """Return where a flavor's work is drafted until it is recorded. It is kept out of git."""
        return self.files.safe(self.drafts_dir(run_id) / checked_name(stage) / checked_name(flavor))

    def back_up(self, path: Path) -> Path:
        """Keep a copy of a file of `.kata/` that is about to be changed, and return where."""
        from kata.store.copies import back_up

        return back_up(self.files, path)
