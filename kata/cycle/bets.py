"""Make a bet, and check its kata and its prerequisites."""

from collections.abc import Sequence

from kata.errors import InvalidInput, unknown
from kata.host.results import instance_of
from kata.lookup import find_bet
from kata.models.base import STAGES, StageName, new_id, title_of
from kata.models.config import not_a_stage
from kata.models.cycle import Bet, Cycle, KataChoice
from kata.models.methodology import Methodology
from kata.store.state import Store
from kata.workspace import Workspace

_LONGEST_BODY = 200_000


def new_bet(
    description: str,
    *,
    title: str | None = None,
    body: str | None = None,
    issues: Sequence[str] = (),
    checks: Sequence[str] = (),
    **others: object,
) -> Bet:
    """Make a bet from what a user gave. `others` sets more of its fields. A bad value is `InvalidInput`."""
    if not all(check.strip() for check in checks):
        raise InvalidInput("A check is empty.", "Give --check a command.")
    if "\0" in (body or ""):
        raise InvalidInput("The body is binary data, not text.", "Give --body-file a text file.")
    if len(body or "") > _LONGEST_BODY:
        raise InvalidInput(
            f"The body is longer than the limit of {_LONGEST_BODY:,} characters.",
            "Shorten it, or keep it in a file that the text names.",
        )
    return Bet.build(
        id=new_id(),
        description=description,
        title=title_of(title or "") or title_of(description) or None,
        body=(body or "").strip() or None,
        issue_refs=list(dict.fromkeys(issue.strip() for issue in issues if issue.strip())),
        checks=list(dict.fromkeys(checks)) or None,
        **others,
    )


def choose_kata(store: Store, kata: str | None, stages: Sequence[str] | None) -> KataChoice | None:
    if kata is not None and stages is not None:
        raise InvalidInput("A bet takes a named kata or a list of stages, not both.", "Give --kata or --stages.")
    if kata is None and stages is None:
        return None
    if kata is not None:
        choice = KataChoice.build(type="named", pattern=kata)
    else:
        choice = KataChoice.build(type="ad-hoc", stages=list(stages or ()))
    stages_of(store, choice)
    return choice


def default_kata(workspace: Workspace) -> KataChoice:
    """Return the methodology's default kata if the project still has it, and otherwise the usual four stages."""
    offered = workspace.host.call("kata_methodologies", instance_of(Methodology))
    defaults = (one.default_kata for _, one in offered if one.name == workspace.config.methodology)
    name = next(defaults, None)
    if name and workspace.store.definitions.kata(name):
        return KataChoice(type="named", pattern=name)
    return KataChoice(type="ad-hoc", stages=list(STAGES))


def stages_of(store: Store, choice: KataChoice) -> list[StageName]:
    if choice.type == "ad-hoc":
        stages = choice.stages or []
        for stage in stages:
            if stage not in STAGES and stage not in (known := store.definitions.stage_names()):
                raise InvalidInput(f"Invalid {not_a_stage('stages', stage, known)}.")
        if len(set(stages)) < len(stages):
            raise InvalidInput(f"The stages {choice} hold one stage twice.", "A run passes each stage once.")
        return stages
    if (kata := store.definitions.kata(choice.pattern or "")) is None:
        raise unknown("kata", choice.pattern or "", store.definitions.kata_names())
    return kata.stages


def bet_ids(cycle: Cycle, refs: Sequence[str]) -> list[str] | None:
    return list(dict.fromkeys(find_bet([cycle], ref)[1].id for ref in refs)) or None
