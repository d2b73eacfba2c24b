"""A project's `.kata/` folder as a whole."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from kata.models.config import Config
from kata.store.definitions import DefinitionFiles
from kata.store.files import Files, damaged
from kata.store.paths import checked_name
from kata.store.runs import STATE, RunFolder

if TYPE_CHECKING:
    from kata.models.cooldown import Cooldown
    from kata.models.cycle import Cycle
    from kata.models.excerpt import CooldownExcerpt
    from kata.models.learning import Learning
    from kata.store.transaction import Transaction

#: Guards everything outside the runs. Accepting a proposal changes two cycles' files, so they share one lock.
PROJECT_LOCK = "project"
#: Either spelling of either key; or a NUL, since in UTF-16 the keys can't be seen.
_SIGNS_OF_A_GATE = (b"pendingGate", b"queuedGates", b"pending_gate", b"queued_gates", b"\0")


class Store:
    """The files of a project's `.kata/` folder. Change them only inside `change()`."""

    def __init__(self, kata_dir: Path, config: Callable[[], Config] | None = None) -> None:
        """`config` gives a config that is already read, in place of the file's."""
        self.path = kata_dir
        self.files = Files(kata_dir)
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

        return transaction(self.files, checked_name(lock, "id"), request)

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
        return [name for name in self.files.names(self.runs_dir) if (self.runs_dir / name / "run.json").exists()]

    def loan_file(self, run_id: str) -> Path:
        """It exists while the run is lent to another machine."""
        return self.path / "locks" / "loans" / f"{checked_name(run_id, 'run id')}.json"

    def lent_run_ids(self) -> list[str]:
        return self.files.names(self.path / "locks" / "loans", ".json")

    def may_have_gate(self, run_id: str) -> bool:
        """False only if no stage of the run waits for approval. It parses nothing, so it can be asked of many runs."""
        stages = os.path.join(self.runs_dir, checked_name(run_id, "run id"), "stages")
        try:
            for stage in os.listdir(stages):
                path = os.path.join(stages, stage, STATE)
                if not stat.S_ISREG(os.lstat(path).st_mode):
                    return True
                with open(path, "rb", buffering=0) as file:
                    content = file.readall()
                if any(sign in content for sign in _SIGNS_OF_A_GATE):
                    return True
        except OSError:
            return True
        return False

    def cycle_file(self, cycle_id: str) -> Path:
        return self.cycles_dir / f"{checked_name(cycle_id, 'cycle id')}.json"

    def cycle_ids(self) -> list[str]:
        return self.files.names(self.cycles_dir, ".json")

    def cycle(self, cycle_id: str) -> "Cycle":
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
        return self.files.machine_record(path, Cooldown) if self.files.exists(path) else None

    def cooldown_excerpt(self, cycle_id: str) -> "CooldownExcerpt":
        from kata.models.excerpt import CooldownExcerpt

        return self.files.machine_record(self.cooldown_file(cycle_id), CooldownExcerpt)

    def learning_file(self, learning_id: str) -> Path:
        return self.learnings_dir / f"{checked_name(learning_id, 'learning id')}.json"

    def learnings(self) -> Iterator["Learning"]:
        """Learnings only advise, so a broken one is a warning and stops nothing."""
        if names := self.files.names(self.learnings_dir, ".json"):  # Without any, `step next` is spared the import.
            from kata.models.learning import Learning

            yield from self.files.readable_records(self.learnings_dir, Learning, names)

    def drafts_dir(self, run_id: str) -> Path:
        """It holds the output folders of a run's flavors."""
        return self.path / "scratch" / checked_name(run_id)

    def output_dir(self, run_id: str, stage: str, flavor: str) -> Path:
        """Where a flavor's work is drafted until it is recorded. It is kept out of git."""
        return self.files.safe(self.drafts_dir(run_id) / checked_name(stage) / checked_name(flavor))

    def back_up(self, path: Path) -> Path:
        """Keep a copy of a file of `.kata/` that is about to be changed, and return where."""
        from kata.models.base import now
        from kata.store.copies import copy_to
        from kata.store.locks import private_folder

        folder = private_folder(self.files, "backups") / now().strftime("%Y%m%dT%H%M%SZ")
        return copy_to(self.files, path, folder / path.relative_to(self.path))
