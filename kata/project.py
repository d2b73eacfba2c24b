"""`Project` is how the command line, servers, drivers and scripts reach the engine."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast

import kata
from kata.errors import KataError, KataWarning, NotFound
from kata.installed import published, published_member
from kata.models.config import Config
from kata.models.frozen import frozen
from kata.store.locate import STATE_FOLDER, Location, locate
from kata.workspace import Workspace

if TYPE_CHECKING:
    from kata import (
        Actor,
        Artifacts,
        Cooldowns,
        Cycles,
        Decisions,
        Diagnostic,
        Gates,
        InitResult,
        Manifest,
        Plugins,
        Runs,
        StageResult,
        Stages,
        StepResult,
        Steps,
        Store,
        UsageLog,
    )

G = TypeVar("G")


class _Group(Generic[G]):
    """A group of a project's operations. Its class, one of kata's exports, is imported on first use."""

    def __init__(self, export: str) -> None:
        self._export = export

    def __get__(self, project: Project, owner: object = None) -> G:
        return cast(G, self if project is None else getattr(kata, self._export)(project._workspace))


class Project:
    """A kata project. Operations are grouped as the commands are: `project.steps.next(run)`, and so on.

    State is read afresh by every call. The config and the plugins are read once, so a
    long-lived program opens the project again to see changes to them. Each group is imported on first use.
    """

    #: The files that runs have made.
    artifacts: _Group[Artifacts] = _Group("Artifacts")
    #: The look back that ends a cycle.
    cooldowns: _Group[Cooldowns] = _Group("Cooldowns")
    #: Periods of work, with their bets and budgets.
    cycles: _Group[Cycles] = _Group("Cycles")
    #: The choices made in runs, and how they turned out.
    decisions: _Group[Decisions] = _Group("Decisions")
    #: The approvals that runs wait for.
    gates: _Group[Gates] = _Group("Gates")
    #: What extends this project, and whether it is trusted.
    plugins: _Group[Plugins] = _Group("Plugins")
    #: Each bet's way through its stages.
    runs: _Group[Runs] = _Group("Runs")
    #: Starting and finishing the stages of a run.
    stages: _Group[Stages] = _Group("Stages")
    #: What to do next in a run, and getting it past its gates.
    steps: _Group[Steps] = _Group("Steps")
    #: The tokens and money that runs have spent.
    usage: _Group[UsageLog] = _Group("UsageLog")

    def __init__(self, path: Path | str = ".", *, plugins: Mapping[str, object] | None = None) -> None:
        """Open the project at or above `path`. `plugins` adds modules or objects with hooks, by name."""
        cwd = _folder(path)
        self._workspace = Workspace(self, locate(cwd), cwd, plugins or {})

    @classmethod
    def init(
        cls,
        path: Path | str = ".",
        *,
        methodology: str | None = None,
        test_command: str | None = None,
        plugins: Mapping[str, object] | None = None,
    ) -> tuple[Self, InitResult]:
        """Make `path` itself a project, or add to it what is missing. No existing file is reset."""
        project = cls._at(_folder(path), plugins or {})
        return project, published("Project.initialise")(project, methodology, test_command)

    @classmethod
    def around(cls, path: Path | str = ".") -> Self:
        """Open the project at or above `path`, or else an empty one there, for commands that work in any folder."""
        folder = _folder(path)
        try:
            return cls(folder)
        except NotFound:
            return cls._at(folder, {})

    @classmethod
    def _at(cls, root: Path, plugins: Mapping[str, object]) -> Self:
        project = cls.__new__(cls)
        project._workspace = Workspace(project, Location(root / STATE_FOLDER, root), root, plugins)
        return project

    @property
    def kata_dir(self) -> Path:
        """The `.kata/` folder."""
        return self._workspace.store.path

    @property
    def store(self) -> Store:
        """The files of `.kata/`, for a plugin that reads or changes them itself."""
        return self._workspace.store

    @property
    def work_dir(self) -> Path:
        """The project's folder in the caller's own tree. In a copy of the project, `kata_dir` may be elsewhere."""
        return self._workspace.work_dir

    @property
    def cwd(self) -> Path:
        """The folder that the project was opened from. Relative paths given to its operations start there."""
        return self._workspace.cwd

    @property
    def config(self) -> Config:
        """The settings of `.kata/config.json`."""
        return self._workspace.config

    def reload(self) -> None:
        """Read the config and the plugins again when they are next needed."""
        for name in ("config", "host"):
            vars(self._workspace).pop(name, None)

    @property
    def is_agent(self) -> bool:
        """Whether the caller is barred from what only a person may do."""
        return self._workspace.is_agent

    def require_a_person(self, to: str) -> None:
        """Raise `Blocked` if the caller is an agent. `to` says what is refused, such as "change the method"."""
        self._workspace.require_a_person(to)

    def private_folder(self, name: str, *, run: str | None = None) -> Path:
        """Return a folder for a plugin's own files, in `.kata/` or in a run's folder. Git ignores it."""
        from kata.store.locks import private_folder
        from kata.store.transaction import writing

        store = self._workspace.store
        with writing(store.path):
            return private_folder(store.files, name, store.run(run).path if run else None)

    def in_tree(self, work_dir: Path) -> Self:
        """Return the project with another working tree. A run that is advanced through it moves to that tree."""
        return self._copy(work_dir)

    def acting_as(self, actor: Actor) -> Self:
        """Return the project with `actor` as the author of its events. Only a human may approve a human's gate."""
        return self._copy(actor=actor)

    def rehearsing(self) -> Self:
        """Return a copy of the project in which a change to a run is checked and answered but not stored."""
        project = self._copy()
        project._workspace.is_rehearsal = True
        return project

    def _copy(self, tree: Path | None = None, actor: Actor | None = None) -> Self:
        project, old = type(self).__new__(type(self)), self._workspace
        location = Location(self.kata_dir, tree or old.work_dir)
        project._workspace = Workspace(project, location, tree or old.cwd, old.plugins, actor or old.stated_actor)
        project._workspace.is_tree_chosen = old.is_tree_chosen or tree is not None
        project._workspace.is_rehearsal = old.is_rehearsal
        return project

    def tolerating_problems(self) -> tuple[Self, list[Diagnostic]]:
        """Return a copy that no plugin's problem can stop, and the list in which it collects those problems.

        If the config is damaged, the copy's plugins run under the default one.
        """
        project = self._copy()
        config = Config.build()
        with warnings.catch_warnings(action="ignore", category=KataWarning), suppress(KataError):
            config = self.store.config()
        project._workspace.host = project._workspace.new_host("keep", frozen(config))
        return project, project._workspace.host.diagnostics

    def advance(
        self,
        run: str,
        *,
        closing: bool = True,
        is_brief: bool = False,
        synthesis: Callable[[str], Path | None] = lambda stage: None,
        on_stage: Callable[[StageResult], object] = lambda result: None,
    ) -> Manifest:
        """Make every move that needs no work, and return what the run needs then.

        That is to start a stage, to pass a step's entry gate and, with `closing`, to complete a stage, which raises
        `Blocked` if the last check fails. `synthesis` may give a file that sums the stage up, and `on_stage` hears of
        each start and end. With `is_brief`, the prompt leaves out what the caller lists itself.
        """
        from kata.run.advance import advance

        return advance(self._workspace, run, closing=closing, is_brief=is_brief, synthesis=synthesis, on_stage=on_stage)

    def submit(
        self,
        run: str,
        *,
        stage: str | None = None,
        flavor: str | None = None,
        step: str | None = None,
        summary: str = "",
    ) -> StepResult:
        """Record a step's output folder and its `summary`, and pass its gates. Raises `Blocked` if one refuses."""
        from kata.run.advance import submit

        return submit(self._workspace, run, (stage, flavor, step), summary)

    if not TYPE_CHECKING:  # A type checker would otherwise accept any attribute.

        def __getattr__(self, name: str) -> Any:
            return published_member(self, name, self)


def _folder(path: Path | str) -> Path:
    if not Path(path).is_dir():
        raise NotFound(f"There is no folder {path}.", "Check the path.")
    return Path(path).resolve()
