"""What a step's worker must know of the run so far: why work came back, what people said, what turned out poorly."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

# The classes of events are reached through `kata`, so that a run without feedback does not import them.
import kata
from kata import Config, KataError, PromptContext, PromptSection, RunFolder, Store, Synthesis

if TYPE_CHECKING:
    from kata import Event

_MOST_ITEMS = 10
_MOST_FINDINGS = 3
_QUOTED_CHARACTERS = 6000
#: The reason for the present round may hold a whole review, so a prompt has this much of it.
LONGEST_REASON = 40_000


def feedback(context: PromptContext, config: Config) -> Iterator[PromptSection]:
    folder = RunFolder(context.run_dir)
    if origin := _origin(context):
        grounds, syntheses = origin
        yield PromptSection(title="Why This Bet Was Proposed", text=grounds)
        files = [f"- {synthesis.stage}: {synthesis.file_path}" for synthesis in syntheses]
        yield PromptSection(title="What the Earlier Run Found", text="\n".join(files))
    reworks = context.events("run-reworked")
    if reworks:
        yield PromptSection(title=f"Round {context.run.round}: Why the Work Came Back", text=_reasons(reworks))
        yield from _findings(folder, reworks, config)
        if context.run.target:  # Only a run that lands through a pull request pays for the import.
            from kata_plugins.steps.pull_feedback import pull_feedback

            yield from pull_feedback(folder)
    answers = [said for event in context.events("gate-approved", "gate-rejected") if (said := _answer(event))]
    yield PromptSection(title="What People Said", text="\n".join(answers[-_MOST_ITEMS:]))
    yield PromptSection(title="Decisions That Were Rated Poor", text="\n".join(_poor_decisions(folder)))


def _origin(context: PromptContext) -> tuple[str, list[Synthesis]] | None:
    """If the bet was made of a proposal, return its grounds and the files that sum up the runs that it came from."""
    store = Store(context.run_dir.parents[1])
    file = store.cycle_file(context.run.cycle_id)
    # Most cycles have no such bet, and reading a cycle would slow `step next`.
    if not file.exists() or b'"grounds"' not in file.read_bytes():
        return None
    refs = [bet.proposal for bet in store.cycle(context.run.cycle_id).bets if bet.id == context.run.bet_id]
    if not (refs and refs[0] and refs[0].grounds):
        return None
    syntheses = []
    for folder in map(store.run, refs[0].runs or ()):
        with suppress(KataError):  # The bet can do without a run that is damaged or gone.
            for stage in folder.run().stage_sequence:
                syntheses += [Synthesis(stage=stage, file_path=str(path)) for path in folder.summing_up(stage)]
    return refs[0].grounds, syntheses


def _reasons(reworks: list[Event]) -> str:
    lines = []
    for event in reworks:
        reason = _cut(event.reason or "", LONGEST_REASON if event is reworks[-1] else _QUOTED_CHARACTERS)
        lines.append(f"- Round {event.round}, back to {event.place}: {reason}")
    return "\n".join(
        [*lines[-_MOST_ITEMS:], "", "The earlier work is still in the tree. Write anew each file that is asked for."]
    )


def _findings(folder: RunFolder, reworks: list[Event], config: Config) -> Iterator[PromptSection]:
    """Yield the review, refused landing or failed check that last sent whole stages back."""
    whole = [event for event in reworks if isinstance(event, kata.RunReworked) and event.stages]
    if not whole:
        return
    rework = whole[-1]
    reviews = {
        artifact.logical_name: folder.file(artifact.file_path)
        for artifact in folder.artifacts()
        if artifact.id in rework.superseded and config.stage_kind(artifact.stage_category) == "review"
    }
    for name, file in list(reviews.items())[:_MOST_FINDINGS]:
        if file.is_file():
            yield PromptSection(title=f"The Last Review's {name}", text=f"From {file}:\n\n{_quoted(_head(file))}")
    refusals = [one for one in folder.events() if one.type == "landing-refused" and one.round == rework.round - 1]
    if refusals and (refusals[-1].reason or "") not in (rework.reason or ""):
        yield PromptSection(title="Why the Work Could Not Land", text=_quoted(refusals[-1].reason or ""))
    checks = [event for event in folder.events() if isinstance(event, kata.GateChecked) and event.round < rework.round]
    if checks and checks[-1].step is None and not checks[-1].passed:
        failed = [condition.report for condition in checks[-1].conditions if condition.status != "met"]
        yield PromptSection(title="The Last Check That Failed", text=_quoted("\n".join(failed)))


def _head(file: Path) -> str:
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        return text.read(_QUOTED_CHARACTERS + 1)


def _answer(event: Event) -> str:
    assert isinstance(event, kata.GateEvent)
    asked, said = _cut(event.gate.reason or event.gate.gate_id), _cut(event.reason or "")
    if event.gate.gate_type == "question":
        return f"- The question was: {asked}\n  The answer is: {said or 'Go on, and use your own judgement.'}"
    if not said:
        return ""
    return f"- {'Approved' if event.type == 'gate-approved' else 'Rejected'}: {asked}\n  They said: {said}"


def _poor_decisions(folder: RunFolder) -> list[str]:
    if not folder.outcome_log.exists():
        return []
    from kata_plugins.run_summary.api import decision_rows

    poor = {decision_id: rating for decision_id, rating in folder.outcomes().items() if rating.outcome == "poor"}
    lines = []
    for decision in decision_rows(folder) if poor else ():
        if rating := poor.get(decision.id):
            said = " ".join(text for text in (rating.notes, rating.user_overrides) if text)
            lines.append(_cut(f"- {decision.decision_type}: chose '{decision.selection}'. {said}".rstrip()))
    return lines[-_MOST_ITEMS:]


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in _cut(text).splitlines())


def _cut(text: str, longest: int = _QUOTED_CHARACTERS) -> str:
    return text if len(text) <= longest else f"{text[:longest]}\n(It goes on.)"
