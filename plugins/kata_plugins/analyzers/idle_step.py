"""Propose to drop from a kata a costly review step that never changes anything."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from pydantic import BaseModel, Field

from kata import (
    Config,
    CooldownContext,
    Cycle,
    DefinitionFiles,
    Flavor,
    Kata,
    MethodChange,
    Proposal,
    RunSummary,
    StepTries,
    hookimpl,
    to_json,
)
from kata_plugins.delivery.api import PooledRun

#: A step that takes less time than this in the average run is cheap, whatever its share.
_COSTLY_SECONDS = 60


class Settings(BaseModel):
    #: A step that stops one run in seven is idle in 30 runs by chance once in a hundred times.
    min_runs: int = Field(default=30, ge=1)
    #: What share of its runs' cost the step must take.
    costly_share: float = Field(default=0.2, gt=0, le=1)
    #: How many earlier cycles are pooled with this one.
    lookback: int = Field(default=10, ge=0)


@dataclass(frozen=True)
class _Case(PooledRun):
    """One review step of one run."""

    step: StepTries
    kata: str

    @property
    def key(self) -> str:
        return f"{self.kata}:{self.step.stage}:{self.step.flavor}:{self.step.step}"

    @property
    def had_an_effect(self) -> bool:
        step, run = self.step, self.run
        has_gaps = run.defects or any(stage.gaps for stage in run.stage_details if stage.category == step.stage)
        return bool(not step.passed_first or step.reworks or step.rejections or step.changed_files or has_gaps)


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings, config: Config) -> Iterator[Proposal]:
    by_step: defaultdict[str, list[_Case]] = defaultdict(list)
    for case in _cases(context.cycle, context.summaries, config):
        by_step[case.key].append(case)
    for earlier in islice(context.earlier_cooldowns(), settings.lookback if by_step else 0):
        for case in _cases(context.store.cycle(earlier.report.cycle_id), earlier.run_summaries, config):
            if case.key in by_step:
                by_step[case.key].append(case)
    for cases in by_step.values():
        if len({case.run.run_id for case in cases}) >= settings.min_runs and not any(c.had_an_effect for c in cases):
            yield from _proposal(cases, context, settings)


def _cases(cycle: Cycle, runs: list[RunSummary], config: Config) -> Iterator[_Case]:
    """Only a review can be judged idle: what research or a plan changed shows in no event."""
    katas = {bet.id: bet.kata.pattern for bet in cycle.bets if bet.kata}
    for run in runs:
        kata = katas.get(run.bet_id)
        for step in run.step_tries:
            if kata and config.stage_kind(step.stage) == "review":
                yield _Case(run, cycle.id, step, kata)


def _proposal(cases: list[_Case], context: CooldownContext, settings: Settings) -> Iterator[Proposal]:
    method, step = context.store.definitions, cases[0].step
    kata, flavor = method.kata(cases[0].kata), method.flavor(step.stage, step.flavor)
    share, measure = _share_of_cost(cases)
    if share < settings.costly_share or not (kata and flavor and _may_drop(step.step, flavor, kata, method)):
        return
    is_alone = all(one.flavor == flavor.name for c in cases for one in c.run.step_tries if one.stage == step.stage)
    change = _without(step.step, flavor, kata, method) if is_alone else None
    yield Proposal(
        description=f"Drop {step.step} from the kata {kata.name}, after a trial",
        rationale=f"In {len(cases)} runs it took {share:.0%} of the {measure}, and never stopped the work, changed a "
        "file or recorded a gap. The work may have been good because of it, so try the change before you apply it.",
        priority="low",
        source="idle-step",
        subject=cases[0].key,
        change=change,
        needs_draft=change is None,
        trial_kata=kata.name,
        related_bet_ids=list(dict.fromkeys(case.run.bet_id for case in cases if case.cycle_id == context.cycle.id)),
        evidence=[case.cite("step", "it changed nothing") for case in cases],
    )


def _share_of_cost(cases: list[_Case]) -> tuple[float, str]:
    """Return the step's share of its runs' tokens, or of their time if a step has no usage."""
    runs = {case.run.run_id: case.run for case in cases}
    steps = [step for run in runs.values() for step in run.step_tries]
    if all(step.tokens for step in steps):
        return sum(case.step.tokens or 0 for case in cases) / sum(step.tokens or 0 for step in steps), "tokens"
    seconds = sum(case.step.seconds or 0 for case in cases)
    if seconds < _COSTLY_SECONDS * len(runs):
        return 0, "time"
    return seconds / sum(step.seconds or 0 for step in steps), "time"


def _may_drop(step_type: str, flavor: Flavor, kata: Kata, method: DefinitionFiles) -> bool:
    """Return whether the kata still has the step, has more than that step, and asks no person there."""
    stage, step = flavor.stage_category, method.step(step_type)
    names = [one.step_name for one in flavor.steps if one.step_type == step_type]
    hint = (kata.flavor_hints or {}).get(stage)
    if not (step and names) or stage not in kata.stages or (hint and flavor.name not in hint.recommended):
        return False
    is_overridden = any(one.human_approval for name, one in (flavor.overrides or {}).items() if name in names)
    return len(kata.stages) > 1 and not is_overridden and '"human-approved"' not in json.dumps(to_json(step))


def _without(step_type: str, flavor: Flavor, kata: Kata, method: DefinitionFiles) -> MethodChange | None:
    """Return a change that leaves other katas as they are, or None if what follows needs the step's artifacts."""
    stage, edited = flavor.stage_category, to_json(kata)
    hints = {name: hint for name, hint in edited.pop("flavorHints", {}).items() if name != stage}
    kept = [one for one in flavor.steps if one.step_type != step_type]
    files = {}
    if kept:
        step = method.step(step_type)
        rest = json.dumps([flavor.synthesis_artifact, *(to_json(method.step(one.step_type)) for one in kept)])
        if step is None or any(json.dumps(artifact.name) in rest for artifact in step.artifacts):
            return None
        overrides = {name: one for name, one in (flavor.overrides or {}).items() if name in [s.step_name for s in kept]}
        shorter = flavor.replace(name=f"{flavor.name}-without-{step_type}", steps=kept, overrides=overrides or None)
        files[f"flavors/{method.flavor_path(stage, shorter.name).name}"] = to_json(shorter)
        hints[stage] = {**to_json(kata).get("flavorHints", {}).get(stage, {}), "recommended": [shorter.name]}
    else:
        edited["stages"].remove(stage)
    files[f"katas/{kata.name}.json"] = edited | ({"flavorHints": hints} if hints else {})
    texts = {name: json.dumps(value, indent=2, ensure_ascii=False) + "\n" for name, value in files.items()}
    return MethodChange.build(files=texts)
