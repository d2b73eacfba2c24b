"""`Project`: the one door for the command line, servers, drivers and scripts."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast

import kata
from kata.errors import Blocked, KataError, KataWarning, NotFound
from kata.installed import published
from kata.models.config import Config
from kata.models.frozen import frozen
from kata.store.locate import STATE_FOLDER, Location, locate
from kata.workspace import Workspace

if TYPE_CHECKING:
    from kata import (
        Actor,
        Artifacts,
        Brief,
        Checkup,
        Cooldowns,
        Cycles,
        Decisions,
        Definitions,
        Diagnostic,
        Gaps,
        Gates,
        InitResult,
        Knowledge,
        Loans,
        Method,
        Plugins,
        Proposals,
        RunFolder,
        Runs,
        Sandbox,
        Stages,
        StageState,
        Steps,
        Store,
        Transaction,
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
    #: The method: steps, flavors and katas.
    definitions: _Group[Definitions] = _Group("Definitions")
    #: What runs found that the method did not cover.
    gaps: _Group[Gaps] = _Group("Gaps")
    #: The approvals that runs wait for.
    gates: _Group[Gates] = _Group("Gates")
    #: The learnings kept for later prompts and cooldowns.
    knowledge: Knowledge
    #: The runs that are being driven on other machines.
    loans: _Group[Loans] = _Group("Loans")
    #: Changes to the method: applying a proposal's, the log, and undoing one.
    method: Method
    #: What extends this project, and whether it is trusted.
    plugins: _Group[Plugins] = _Group("Plugins")
    #: The work that cooldowns suggest for the next cycle.
    proposals: Proposals
    #: Each bet's way through its stages.
    runs: _Group[Runs] = _Group("Runs")
    #: Starting and finishing the stages of a run.
    stages: _Group[Stages] = _Group("Stages")
    #: What to do next in a run, and getting it past its gates.
    steps: _Group[Steps] = _Group("Steps")
    #: The tokens and money that runs have spent.
    usage: _Group[UsageLog] = _Group("UsageLog")
    #: `doctor(fix=False)` checks every file and cross-reference. With `fix`, it makes the safe repairs. From a plugin.
    doctor: Callable[..., Checkup]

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
        from kata.method.init import initialise
        from kata.run.new_test_command import setting_test_command

        project = cls._at(_folder(path), plugins or {})
        with setting_test_command(project._workspace, test_command):
            return project, initialise(project._workspace, methodology, test_command)

    @classmethod
    def around(cls, path: Path | str = ".") -> Self:
        """The project at or above `path`, or else an empty one there, for commands that work in any folder."""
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
        """The project's folder in the caller's own tree. In a linked worktree, `kata_dir` is elsewhere."""
        return self._workspace.work_dir

    @property
    def config(self) -> Config:
        """The settings of `.kata/config.json`."""
        return self._workspace.config

    def configure(self, settings: Mapping[str, Any]) -> None:
        """Merge `settings`, spelt as in the file, into `config.json`."""
        from kata.method.configuration import configure

        configure(self._workspace, settings)

    def reload(self) -> None:
        """Read the config and the plugins again when they are next needed."""
        self._workspace.forget_config()

    def require_a_person(self, to: str) -> None:
        """Raise `Blocked` if the caller is an agent. `to` says what is refused, such as "change the method"."""
        if self._workspace.is_agent:
            raise Blocked(f"Only a person can {to}, and KATA_RUN is set.", "Ask one to.", code="human-required")

    def install(self, name: str, text: str) -> bool:
        """Write the file `name` in `.kata/` unless it exists. Returns whether it was written."""
        from kata.method.init import install

        return bool(install(self._workspace, {name: text}))

    def private_folder(self, name: str, *, run: str | None = None) -> Path:
        """A folder for a plugin's own files, in `.kata/` or in a run's folder. It keeps itself out of git."""
        from kata.store.locks import private_folder
        from kata.store.transaction import writing

        store = self._workspace.store
        with writing(store.path):
            return private_folder(store.files, name, store.run(run).path if run else None)

    def in_tree(self, work_dir: Path) -> Self:
        """The same state, with gate commands run in another tree. A run that is moved on from here moves to it."""
        project = self._copy(work_dir, work_dir, self._workspace.stated_actor)
        project._workspace.is_tree_chosen = True
        return project

    def acting_as(self, actor: Actor) -> Self:
        """The same project, with its events put down to `actor`. Only a human may approve a human's gate."""
        return self._copy(self.work_dir, self._workspace.cwd, actor)

    def rehearsing(self) -> Self:
        """The same project, where a change to a run is checked and answered but not stored."""
        project = self._copy(self.work_dir, self._workspace.cwd, self._workspace.stated_actor)
        project._workspace.is_rehearsal = True
        return project

    def _copy(self, work_dir: Path, cwd: Path, actor: Actor) -> Self:
        project = type(self).__new__(type(self))
        project._workspace = Workspace(project, Location(self.kata_dir, work_dir), cwd, self._workspace.plugins, actor)
        project._workspace.is_tree_chosen = self._workspace.is_tree_chosen
        project._workspace.is_rehearsal = self._workspace.is_rehearsal
        return project

    def tolerating_problems(self) -> tuple[Self, list[Diagnostic]]:
        """Return a copy that no plugin's problem can stop, and the list in which it collects those problems.

        If the config is damaged, the copy's plugins run under the default one.
        """
        project = self._copy(self.work_dir, self._workspace.cwd, self._workspace.stated_actor)
        config = Config.build()
        with warnings.catch_warnings(action="ignore", category=KataWarning), suppress(KataError):
            config = self.store.config()
        project._workspace.host = project._workspace.new_host("keep", frozen(config))
        return project, project._workspace.host.diagnostics

    def restore_stage(self, run: RunFolder, state: StageState, change: Transaction) -> Callable[[], None]:
        """Write a repaired state of a stage. Call the result once the lock is released, to announce its events."""
        from kata.run.editor import RunEditor
        from kata.run.events import announce

        editor = RunEditor(self._workspace, run, change)
        editor.restore_stage(state)
        editor.write_events()
        return lambda: announce(self._workspace, editor.events)

    def sandbox(self, run: str) -> Sandbox | None:
        """The limits on a run's gate commands, for the tree `work_dir`. None when the run is not sandboxed."""
        from kata.run.sandboxing import sandbox_of

        return sandbox_of(self._workspace, self.runs.folder(run).path, self.work_dir)

    def confine(self, run: str) -> None:
        """Make a run sandboxed from now on. Raises a `KataError` of code `no-sandbox` where it can't be."""
        from kata.run.sandboxing import mark_as_sandboxed

        mark_as_sandboxed(self.runs.folder(run).path)

    def next(self, run: str | None = None) -> Brief:
        """The run's work, with what has happened so far. It starts a stage if only that stands before the work.

        `run` may be left out where `KATA_RUN`, the worktree or a single open run settles it.
        """
        from kata.run.state import read_run
        from kata.short_way.briefing import advance
        from kata.short_way.choosing import choose_run
        from kata.short_way.recap import recap

        brief = advance(self._workspace, choose_run(self._workspace, run), closing=False)
        so_far = [] if brief.scope == "run" else recap(read_run(self._workspace.store, brief.run_id))
        return brief.model_copy(update={"so_far": so_far or None})

    def done(
        self,
        run: str | None = None,
        *,
        step: str | None = None,
        summary: str = "",
        decisions: Sequence[Mapping[str, Any]] = (),
        gaps: Sequence[Mapping[str, Any]] = (),
    ) -> Brief:
        """Record a step's output folder, pass its gates and give the next work. Raises `Blocked` if a gate refuses.

        Each of `decisions` and `gaps` holds the arguments of its `record`. A repeat records and completes nothing.
        """
        from kata.short_way.choosing import choose_run
        from kata.short_way.finishing import Riders, done

        return done(self._workspace, choose_run(self._workspace, run), step, Riders(summary.strip(), decisions, gaps))

    if not TYPE_CHECKING:  # A type checker would otherwise accept any attribute.

        def __getattr__(self, name: str) -> Any:
            """Return what a package publishes as `Project.<name>` in the group `kata.api`, made for this project."""
            make = None if name.startswith("_") else published(f"Project.{name}")
            return make(self) if make else object.__getattribute__(self, name)


def _folder(path: Path | str) -> Path:
    if not Path(path).is_dir():
        raise NotFound(f"There is no folder {path}.", "Check the path.")
    return Path(path).resolve()
