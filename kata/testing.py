"""Pytest fixtures for plugin authors. Turn them on with `pytest_plugins = ["kata.testing"]`."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from kata import Project
from kata.cooldown.cooldowns import Cooldowns
from kata.hookspecs import hookimpl
from kata.host.registry import discover
from kata.models.base import STAGES, new_id
from kata.models.cooldown import Cooldown
from kata.models.cycle import Bet, KataChoice
from kata.models.decision import exact_mean
from kata.models.run import Gap
from kata.models.summary import GapCounts, RunSummary, StageDetail
from kata.store.locate import Location
from kata.store.state import Store
from kata.workspace import Workspace

__all__ = ["make_project", "make_summary", "run_plugin"]

#: The built-ins that make no proposals of their own, but that a cooldown needs.
_MACHINERY = ("run-summary", "proposal-rules", "kata-gaps", "kata-improve", "kata-imported-usage")
#: Kata demands a proof of any gate that runs the test command, so this is one that a test would not put in its gates.
_NO_TESTS = "echo This project has no tests"


@pytest.fixture
def make_summary() -> Callable[..., RunSummary]:
    """`make_summary("Search", gaps={"No load test": "high"}, confidences=[0.4, 0.9], **fields)`.

    Counts and the mean are worked out from `gaps` and `confidences`. `fields` sets any other field, such as
    `delivery={"merged": True, "setbacks": ["edited"]}`.
    """
    return _summary


@pytest.fixture
def make_project(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Callable[..., Project]:
    """`make_project("Search", "Login", stages=["build"], config={...}, plugins={...})`.

    A real project in a new folder, whose started cycle `latest` has a bet for each text. `methodology` names
    one to install in place of the default.
    """
    # Tests may themselves be running under kata, as a gate command.
    for name in [name for name in os.environ if name.startswith("KATA_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("KATA_NOTIFY_URLS", "")  # No message goes to the addresses in the user's own file either.

    def make(
        *bets: str,
        stages: Sequence[str] = STAGES,
        config: Mapping[str, Any] | None = None,
        plugins: Mapping[str, object] | None = None,
        methodology: str | None = None,
    ) -> Project:
        folder = tmp_path_factory.mktemp("kata-project")
        project, _ = Project.init(folder, methodology=methodology, test_command=_NO_TESTS, plugins=plugins)
        project.configure(config or {})
        cycle = project.cycles.new("Test")
        for bet in bets:
            project.cycles.add_bet(cycle.id, bet, stages=stages, appetite=min(10, 90 // len(bets)))
        if bets:
            project.cycles.start(cycle.id)
        return project

    return make


@pytest.fixture
def run_plugin(make_project: Callable[..., Project]) -> Callable[..., Cooldown]:
    """`run_plugin(plugin, *summaries, settings={...}, project=None, outcomes={...}, builtins=False)`.

    A dry-run cooldown through the real pipeline, in which any plugin problem raises. `plugin` is a
    module, an object or a file's path. It sees the `summaries` given, or the runs of `project`'s
    latest cycle. No other analyzer runs, unless `builtins` lets kata's own in.
    """

    def run(
        plugin: object,
        *summaries: RunSummary,
        settings: Mapping[str, Any] | None = None,
        project: Project | None = None,
        outcomes: Mapping[str, str] | None = None,
        builtins: bool = False,
        name: str | None = None,
    ) -> Cooldown:
        if project and summaries:
            raise TypeError("give run_plugin summaries or a project, not both")
        project = project or _with_bets(make_project(), summaries)
        plugin = _imported(plugin) if isinstance(plugin, Path) else plugin
        name = name or _name_of(plugin)
        given = {name: plugin}
        if summaries:
            given["given-summaries"] = _Summaries(summaries)
        workspace = Workspace(project, Location(project.kata_dir, project.work_dir), project.work_dir, given)
        others = [
            found.name
            for found in discover(workspace.store, given)
            if found.origin != "script" and not (found.origin == "built-in" and (builtins or found.name in _MACHINERY))
        ]
        known = project.config.plugins.settings
        chosen = {"disabled": others, "settings": known if settings is None else {**known, name: dict(settings)}}
        workspace.config = project.config.replace(plugins=chosen)
        return Cooldowns(workspace).run("latest", outcomes=outcomes, dry_run=True, strict=True, explain=True)

    return run


def _summary(
    description: str = "A bet",
    *,
    gaps: Mapping[str, str] | None = None,
    confidences: Sequence[float] = (),
    **fields: Any,
) -> RunSummary:
    found = [Gap.build(description=text, severity=severity) for text, severity in (gaps or {}).items()]
    return RunSummary(
        bet_id=new_id(),
        run_id=new_id(),
        bet_description=description,
        stages_total=1,
        gap_count=len(found),
        gaps_by_severity=GapCounts.model_validate(Counter(gap.severity for gap in found)),
        decision_count=len(confidences),
        avg_confidence=exact_mean(Counter(confidences)),
        stage_details=[StageDetail(category="build", gaps=found, decision_count=len(confidences))],
    ).replace(**fields)


def _with_bets(project: Project, summaries: Sequence[RunSummary]) -> Project:
    """Give each summary a bet with its id, so that a test can compare a proposal's bets with its own."""
    store, cycle = Store(project.kata_dir), project.cycles.get("latest")
    kata = KataChoice(type="ad-hoc", stages=list(STAGES))
    bets = [
        Bet(id=s.bet_id, description=s.bet_description, appetite=min(10, 90 // len(summaries)), kata=kata)
        for s in summaries
    ]
    if bets:
        with store.change() as change:
            change.write(store.cycle_file(cycle.id), cycle.replace(bets=bets))
        project.cycles.start(cycle.id)
    return project


class _Summaries:
    def __init__(self, summaries: Sequence[RunSummary]) -> None:
        self._by_bet = {summary.bet_id: summary for summary in summaries}

    @hookimpl
    def kata_load_run_summary(self, bet: Bet) -> RunSummary:
        return self._by_bet[bet.id]


def _name_of(plugin: object) -> str:
    name = plugin.__name__ if isinstance(plugin, ModuleType) else type(plugin).__name__.lower()
    return name.rpartition(".")[2].removeprefix("kata_").replace("_", "-")


def _imported(path: Path) -> ModuleType:
    spec = spec_from_file_location(path.stem, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python file")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
