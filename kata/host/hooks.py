"""One typed method for each hook. Each hands over read-only records, and checks what comes back.

A model that few commands need is imported by the method that checks it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar

from kata.errors import KataError, warn
from kata.host import results
from kata.host.calls import Caller
from kata.host.results import Answer, instance_of, record_of
from kata.models.definitions import Condition, Flavor, Override, Step, Validation
from kata.models.frozen import frozen
from kata.models.resources import Contribution, Resources
from kata.models.run import CheckedCondition, Run, Verdict

if TYPE_CHECKING:
    from pathlib import Path

    from kata.contexts.condition import ConditionContext
    from kata.contexts.cooldown import CooldownContext
    from kata.contexts.gaps import GapIndex
    from kata.contexts.prompt import PromptContext
    from kata.contexts.selection import SelectionContext
    from kata.hookspecs import Project
    from kata.models.bypass import Bypass
    from kata.models.cooldown import Section
    from kata.models.cycle import Bet, Cycle
    from kata.models.decision import Decision
    from kata.models.event import Event
    from kata.models.learning import Learning
    from kata.models.manifest import PromptSection
    from kata.models.methodology import InitOptions, Methodology
    from kata.models.proposal import Drop, MethodChange, Proposal
    from kata.models.summary import RunSummary
    from kata.models.usage import OutsideSpend
    from kata.store.state import Store

T = TypeVar("T")


class Host(Caller):
    """A project's plugins, as the engine calls them."""

    # Runs

    def select_flavors(self, context: SelectionContext) -> list[str] | None:
        return _value(self.call("kata_select_flavors", results.as_flavor_names, context=context))

    def aggregate_resources(self, flavor: Flavor | None, steps: list[Step], step: Step | None) -> list[Contribution]:
        offered = self.call(
            "kata_aggregate_resources",
            record_of(Contribution),
            flavor=frozen(flavor),
            steps=frozen(steps),
            step=frozen(step),
        )
        return [offer if offer.name else offer.replace(name=plugin) for plugin, offer in offered]

    def merge_resources(self, contributions: list[Contribution]) -> Resources | None:
        return _value(self.call("kata_merge_resources", record_of(Resources), contributions=frozen(contributions)))

    def prompt_sections(self, context: PromptContext) -> list[PromptSection]:
        from kata.models.manifest import PromptSection

        return _values(self.call("kata_prompt_sections", record_of(PromptSection), context=context))

    def check_condition(self, condition: Condition, context: ConditionContext, *, dry: bool) -> Verdict | None:
        answers = self.call(
            "kata_check_condition",
            results.as_verdict,
            on_failure=lambda problem: Verdict(status="unmet", detail=f"The check failed to run: {problem}"),
            condition=frozen(condition),
            context=context,
            dry=dry,
        )
        return _value(answers)

    def check_work(self, checks: list[CheckedCondition], context: ConditionContext) -> list[CheckedCondition]:
        return _values(
            self.call(
                "kata_check_work",
                record_of(CheckedCondition),
                on_failure=lambda problem: CheckedCondition(
                    type="plugin", status="unmet", detail=f"A check failed to run: {problem}"
                ),
                checks=frozen(checks),
                context=context,
            )
        )

    def doubt_decision(self, decision: Decision, overrides: list[Override], run: Run) -> str | None:
        answers = self.call(
            "kata_doubt_decision",
            results.as_reason,
            on_failure=lambda problem: f"The decision could not be judged: {problem}",
            decision=frozen(decision),
            overrides=frozen(overrides),
            run=frozen(run),
        )
        return _value(answers) or None

    def refuse_bypass(self, bypass: Bypass, run: Run) -> Answer[str] | None:
        answers = self.call(
            "kata_refuse_bypass",
            # One plugin's lack of objection must not silence the next one's.
            lambda result: results.as_reason(result) or None,
            on_failure=lambda problem: f"Its check failed to run: {problem}",
            bypass=frozen(bypass),
            run=frozen(run),
        )
        return _first(answers)

    def event(self, event: Event, project: Project) -> None:
        """The change is already stored, so not even a required plugin can make it an error."""
        with _as_warning():
            for listener in self.implementations("kata_event"):
                with _as_warning():
                    self.ask("kata_event", *listener, lambda _: None, {"event": frozen(event), "project": project})

    # Cooldown

    def load_run_summary(self, bet: Bet, run_dir: Path, context: CooldownContext) -> RunSummary | None:
        from kata.models.summary import RunSummary

        check = record_of(RunSummary)
        return _value(self.call("kata_load_run_summary", check, bet=bet, run_dir=run_dir, context=context))

    def enrich_run_summary(self, summary: RunSummary, run_dir: Path, context: CooldownContext) -> dict[str, Any]:
        """Each plugin's facts, by its name."""
        return dict(
            self.call("kata_enrich_run_summary", results.as_facts, summary=summary, run_dir=run_dir, context=context)
        )

    def learnings(self, context: CooldownContext) -> list[Answer[Learning]]:
        from kata.models.learning import Learning

        return self.call("kata_learnings", record_of(Learning), context=context)

    def analyze(self, context: CooldownContext) -> list[Answer[Proposal]]:
        return self.call("kata_analyze", results.as_proposal, context=context)

    def adjust_proposal(self, proposal: Proposal, context: CooldownContext) -> Iterator[Answer[Proposal | Drop]]:
        """Each adjustment in turn. Every implementation gets what the last one returned, under its first identity."""
        from kata.models.proposal import Drop, with_identity_of

        for implementation in self.implementations("kata_adjust_proposal"):
            arguments = {"proposal": proposal, "context": context}
            for plugin, result in self.ask("kata_adjust_proposal", *implementation, results.as_adjustment, arguments):
                if isinstance(result, Drop):
                    yield Answer(plugin, result)
                    return
                proposal = frozen(with_identity_of(proposal, result))
                yield Answer(plugin, proposal)

    def proposal_rank(self, proposal: Proposal, context: CooldownContext) -> Answer[float] | None:
        return _first(self.call("kata_proposal_rank", results.as_number, proposal=proposal, context=context))

    def proposal_key(
        self, proposal: Proposal, kept: Mapping[Hashable, Proposal], context: CooldownContext
    ) -> Answer[Hashable] | None:
        seen = MappingProxyType(kept)
        return _first(self.call("kata_proposal_key", results.as_key, proposal=proposal, kept=seen, context=context))

    def merge_proposals(self, kept: Proposal, duplicate: Proposal, context: CooldownContext) -> Answer[Proposal] | None:
        return _first(
            self.call("kata_merge_proposals", results.as_proposal, kept=kept, duplicate=duplicate, context=context)
        )

    def report_sections(self, context: CooldownContext) -> list[Section]:
        from kata.models.cooldown import Section

        answers = self.call("kata_report_sections", record_of(Section), context=context)
        return [section.replace(plugin=plugin) for plugin, section in answers]

    def change_basis(self, change: MethodChange, store: Store) -> dict[str, str]:
        check = record_of(type(change))
        basis = self.call("kata_change_basis", lambda found: check({"basedOn": found}), change=change, store=store)
        return basis[0].value.based_on if basis else {}

    def gap_index(self, store: Store, cycles: list[Cycle]) -> GapIndex:
        from kata.contexts.gaps import GapIndex

        return _value(self.call("kata_gap_index", instance_of(GapIndex), store=store, cycles=cycles)) or GapIndex(store)

    def outside_usage(self, cycle: Cycle, store: Store) -> list[OutsideSpend]:
        from kata.models.usage import OutsideSpend

        return _values(self.call("kata_outside_usage", record_of(OutsideSpend), cycle=cycle, store=store))

    # Set-up

    def methodologies(self) -> list[Methodology]:
        from kata.models.methodology import Methodology

        return _values(self.call("kata_methodologies", instance_of(Methodology)))

    def init(self, project: Project, options: InitOptions) -> list[str]:
        return _values(self.call("kata_init", instance_of(str), project=project, options=options))

    def validate_flavor(self, flavor: Flavor, steps: dict[str, Step]) -> list[Validation]:
        check = record_of(Validation)
        return _values(self.call("kata_validate_flavor", check, flavor=frozen(flavor), steps=frozen(steps)))


def _first(answers: list[Answer[T]]) -> Answer[T] | None:
    return answers[0] if answers else None


def _value(answers: list[Answer[T]]) -> T | None:
    return answers[0].value if answers else None


def _values(answers: list[Answer[T]]) -> list[T]:
    return [answer.value for answer in answers]


@contextmanager
def _as_warning() -> Iterator[None]:
    try:
        yield
    except KataError as error:
        warn(error.message)
