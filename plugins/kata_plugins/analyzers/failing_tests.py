"""Propose one bet to mend each test file or check that is flaky, or that fails with or without a run's change."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import BaseModel, Field

from kata import Config, CooldownContext, Evidence, KataChoice, KataError, Proposal, RunSummary, hookimpl
from kata_plugins.delivery.api import PooledRun, pooled_runs
from kata_plugins.git.api import Git, target_ref
from kata_plugins.wording.api import name_few

_SOURCE = "failing-test"
#: The kata `bug-fix` would not do: it asks for a new test that fails first.
_KATA = "quick"
#: This is the id of a test command that gives no result for single tests.
_WHOLE_SUITE = "(the test command)"
#: In how many runs a flaky test must show. A busy machine can upset one once, and a whole command more often.
_FLAKY_TEST_RUNS, _FLAKY_COMMAND_RUNS = 2, 3
#: When more files than this are red, they are taken to share a cause.
_MOST_RED_FILES = 3
_TESTS_NAMED = 3
_LONGEST_MESSAGE = 300


class Settings(BaseModel):
    #: How many earlier cycles are pooled with this one.
    lookback: int = Field(default=5, ge=0)


@dataclass(frozen=True)
class _Failure(PooledRun):
    """A test or a command that failed in a run through no fault of the work."""

    test: str
    is_red: bool
    is_command: bool = False

    @property
    def place(self) -> str:
        return f"`{self.test}`" if self.is_command else self.test.partition("::")[0]


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings, config: Config) -> Iterator[Proposal]:
    by_test: defaultdict[str, list[_Failure]] = defaultdict(list)
    for run, cycle_id in pooled_runs(context, settings.lookback):
        for failure in _failures(run, cycle_id, config):
            if cycle_id == context.cycle.id or failure.test in by_test:
                by_test[failure.test].append(failure)
    by_place: defaultdict[str, list[_Failure]] = defaultdict(list)
    for seen in by_test.values():
        if _is_failing(seen, context.summaries):
            by_place[seen[0].place] += seen
    causes = {place: seen for place, seen in by_place.items() if not _was_edited_since(place, seen, context)}
    red = [place for place, seen in causes.items() if any(one.is_red for one in seen)]
    if len(red) > _MOST_RED_FILES:
        causes["several files"] = [failure for place in red for failure in causes.pop(place)]
    # The runs beside a bet that mends a test began without the repair, so they met the test too.
    mending = [bet.proposal for bet in context.cycle.bets if bet.proposal and bet.outcome != "abandoned"]
    for place, seen in causes.items():
        if not any((origin.source, origin.subject) == (_SOURCE, place) for origin in mending):
            yield _proposal(place, seen, context)


def _failures(run: RunSummary, cycle_id: str, config: Config) -> Iterator[_Failure]:
    suite = config.project.test_command or _WHOLE_SUITE
    tests = {test: kind != "flaky" for kind in ("flaky", "alreadyFailing") for test in run.proof_tests.get(kind, ())}
    for test, is_red in tests.items():
        is_suite = test == _WHOLE_SUITE
        yield _Failure(run, cycle_id, suite if is_suite else test, is_red, is_command=is_suite)
    for command in sorted({command for step in run.step_tries for command in step.flaky}):
        if not (command == suite and tests):
            yield _Failure(run, cycle_id, command, is_red=False, is_command=True)


def _is_failing(seen: list[_Failure], runs: list[RunSummary]) -> bool:
    """Return whether one test is flaky in enough runs, or is red and no run has found it mended."""
    if len(seen) >= (_FLAKY_COMMAND_RUNS if seen[0].is_command else _FLAKY_TEST_RUNS) and not seen[0].is_red:
        return True
    last = max(seen, key=lambda one: _began(one.run))
    later = [run for run in runs if run.proof not in (None, "empty", "broken") and _began(run) > _began(last.run)]
    kept = [run for run in runs if not (run.delivery and run.delivery.given_up)]
    return last.is_red and not later and not any(last.test in run.proof_tests.get("proving", ()) for run in kept)


def _began(run: RunSummary) -> datetime:
    return (run.delivery and run.delivery.began_at) or run.started_at or datetime.min.replace(tzinfo=UTC)


def _was_edited_since(file: str, seen: list[_Failure], context: CooldownContext) -> bool:
    """Return whether the target has had an edit of the file since the last run that met it. The next run will tell."""
    ends = [one.run.completed_at for one in seen if one.run.completed_at]
    with suppress(KataError, OSError):
        run_ids = {one.run.run_id for one in seen if one.cycle_id == context.cycle.id}
        runs = [context.store.run(run_id).run() for run_id in run_ids]
        if ends and not seen[0].is_command:
            target = target_ref(runs[0], runs[0].landed_in or runs[0].target or "HEAD")
            options = ("--no-merges", "--no-show-signature", "--max-count=50", "--format=%H %at")
            log = Git(context.kata_dir.parent).run("log", *options, target, "--", f":(literal){file}")
            squashes = {run.landed_commit for run in runs}
            edits = (line.split() for line in log.splitlines())
            return any(int(time) > max(ends).timestamp() and commit not in squashes for commit, time in edits)
    return False


def _proposal(place: str, seen: list[_Failure], context: CooldownContext) -> Proposal:
    by_run: defaultdict[str, list[_Failure]] = defaultdict(list)
    for failure in seen:
        by_run[failure.run.run_id].append(failure)
    tests = {one.test for one in seen}
    is_red = any(one.is_red for one in seen)
    what = f"test {seen[0].test}" if len(tests) == 1 else f"tests in {place}"
    fault = "failed without the run's change too" if is_red else "both failed and passed on the same files"
    return Proposal(
        description=f"Fix the {'failing' if is_red else 'flaky'} {f'check {place}' if seen[0].is_command else what}",
        rationale=f"In {len(by_run)} run(s), {'it' if len(tests) == 1 else f'{len(tests)} tests'} {fault}. "
        "Mend the cause; skip or delete no test.",
        priority="high" if is_red else "medium",
        source=_SOURCE,
        subject=place,
        suggested_kata=KataChoice(type="named", pattern=_KATA) if context.store.definitions.kata(_KATA) else None,
        related_bet_ids=list(dict.fromkeys(one.run.bet_id for one in seen if one.cycle_id == context.cycle.id)),
        evidence=[_cite(own, context) for own in by_run.values()],
    )


def _cite(seen: list[_Failure], context: CooldownContext) -> Evidence:
    """Name the tests that one run met, each with its failure if the run's checks have kept that."""
    run = seen[0].run
    messages: dict[object, str] = {}
    with suppress(KataError, OSError):
        for verdict in (one for check in context.store.run(run.run_id).checks() for one in check.conditions):
            facts = verdict.facts or {}
            messages |= {case["id"]: case.get("message", "")[:_LONGEST_MESSAGE] for case in facts.get("failing", ())}
            if facts.get("exitCode"):
                messages[facts.get("command")] = facts.get("outputTail", "")[-_LONGEST_MESSAGE:].strip()
    named = [f"{one.test} ({messages[one.test]})" if messages.get(one.test) else one.test for one in seen]
    return seen[0].cite("check", name_few(named, _TESTS_NAMED, "; "))
