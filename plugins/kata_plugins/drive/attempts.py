"""Keep a log of each attempt at a step, in the run's `attempts/` folder."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from kata import Project, Run, StepRef


@dataclass(frozen=True)
class Attempts:
    folder: Path

    @classmethod
    def at(cls, project: Project, run: Run, stage: str, flavor: str, step: int | str) -> "Attempts":
        """Return the notes on a step in the run's present round."""
        name = str(step) if run.round == 1 else f"{step}-round-{run.round}"
        return cls(project.private_folder("attempts", run=run.id) / stage / flavor / name)

    @classmethod
    def of_step(cls, project: Project, run: Run, ref: StepRef) -> "Attempts":
        return cls.at(project, run, ref.stage, ref.flavor.name, ref.index + 1)

    @property
    def exist(self) -> bool:
        return self.folder.is_dir()

    def new_log(self) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        log = next(path for number in count(1) if not (path := self.folder / f"{number}.log").exists())
        log.touch()
        return log

    def note(self, verdict: str) -> None:
        """Add to the newest log why its attempt failed."""
        if logs := sorted(self.folder.glob("[0-9]*.log"), key=lambda path: int(path.name.split(".")[0])):
            with logs[-1].open("a", encoding="utf-8", errors="replace") as log:
                log.write(f"\n--- The attempt failed.\n{verdict}\n")
