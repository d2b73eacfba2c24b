"""The hooks that a run calls, each with the check of its results and what a failure stands for."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from kata.errors import KataError, warn
from kata.host import results
from kata.host.calls import Caller
from kata.host.results import Answer, instance_of, record_of
from kata.models.definitions import Condition, Override
from kata.models.run import CheckedCondition, Run, Verdict

if TYPE_CHECKING:
    from kata.contexts.condition import ConditionContext
    from kata.contexts.gaps import GapIndex
    from kata.contexts.selection import SelectionContext
    from kata.models.bypass import Bypass
    from kata.models.cycle import Cycle
    from kata.models.decision import Decision
    from kata.models.event import Event
    from kata.store.state import Store

T = TypeVar("T")


class Host(Caller):
    """A project's plugins, as the engine calls them."""

    def select_flavors(self, context: SelectionContext) -> list[str] | None:
        return _value(self.call("kata_select_flavors", results.as_flavor_names, context=context))

    def check_condition(self, condition: Condition, context: ConditionContext, *, dry: bool) -> Verdict | None:
        answers = self.call(
            "kata_check_condition",
            results.as_verdict,
            on_failure=lambda problem: Verdict(status="unmet", detail=f"The check failed to run: {problem}"),
            condition=condition,
            context=context,
            dry=dry,
        )
        return _value(answers)

    def check_work(self, checks: list[CheckedCondition], context: ConditionContext) -> list[CheckedCondition]:
        def failed(problem: str) -> CheckedCondition:
            return CheckedCondition(type="plugin", status="unmet", detail=f"A check failed to run: {problem}")

        check = record_of(CheckedCondition)
        answers = self.call("kata_check_work", check, on_failure=failed, checks=checks, context=context)
        return [answer.value for answer in answers]

    def doubt_decision(self, decision: Decision, overrides: list[Override], run: Run) -> str | None:
        answers = self.call(
            "kata_doubt_decision",
            results.as_reason,
            on_failure=lambda problem: f"The decision could not be judged: {problem}",
            decision=decision,
            overrides=overrides,
            run=run,
        )
        return _value(answers) or None

    def refuse_bypass(self, bypass: Bypass, run: Run) -> Answer[str] | None:
        answers = self.call(
            "kata_refuse_bypass",
            # One plugin's lack of objection must not silence the next one's.
            lambda result: results.as_reason(result) or None,
            on_failure=lambda problem: f"Its check failed to run: {problem}",
            bypass=bypass,
            run=run,
        )
        return answers[0] if answers else None

    def event(self, event: Event, project: object) -> None:
        """The change is already stored, so not even a required plugin can make it an error."""
        with _as_warning():
            for listener in self.implementations("kata_event"):
                with _as_warning():
                    self.ask("kata_event", *listener, lambda _: None, {"event": event, "project": project})

    def masked(self, text: str) -> str:
        """Return a text as it may be stored. A plugin's failure is the caller's error."""
        for masker in self.implementations("kata_mask_secrets"):
            for answer in self.ask("kata_mask_secrets", *masker, instance_of(str), {"text": text}, strict=True):
                text = answer.value
        return text

    def gap_index(self, store: Store, cycles: list[Cycle]) -> GapIndex:
        from kata.contexts.gaps import GapIndex

        # A tuple is passed as it is, which saves making a read-only copy of every cycle in a long history.
        answers = self.call("kata_gap_index", instance_of(GapIndex), store=store, cycles=tuple(cycles))
        return _value(answers) or GapIndex(store)


def _value(answers: list[Answer[T]]) -> T | None:
    return answers[0].value if answers else None


@contextmanager
def _as_warning() -> Iterator[None]:
    try:
        yield
    except KataError as error:
        warn(error.message)
