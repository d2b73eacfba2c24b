"""`kata method mine`, `kata method trial` and `kata method improve`."""

import os
from typing import TYPE_CHECKING, Any

import click

from kata import Evidence, InvalidInput, Invocation, KataChoice, KataError, Proposal, instance_of, to_json
from kata_plugins.commands.api import require_a_person, require_extra, together
from kata_plugins.drive.api import drive_options, fleet_options, require_sandbox, worker_options
from kata_plugins.trials.cache import digest
from kata_plugins.trials.history import History
from kata_plugins.trials.mining import find_tasks
from kata_plugins.trials.replay import Replayer
from kata_plugins.trials.runner import Budget, Runner
from kata_plugins.trials.sides import PRESENT, Side, candidate_named, worker_named
from kata_plugins.trials.tasks import required_tasks, stored_tasks, tasks_folder
from kata_plugins.wording.api import count_of

if TYPE_CHECKING:
    from kata_plugins.trials.trial import Trial

#: With fewer tasks, even a candidate that wins them all is not significantly better at the 5% level.
_FEWEST_TASKS = 6
_REPLAYS_ON_A_FLEET = 500
_POSITIVE = click.IntRange(min=1)


_replay_options = together(
    worker_options,
    click.option("--kata", "kata_name", help="The name of a kata in .kata/katas/, for each replay. Default: quick."),
    click.option("--stages", help="Or a list of stages, such as build,review."),
    click.option("--jobs", type=_POSITIVE, help="Replays at once."),
    click.option("--max-runs", type=_POSITIVE, help="The most agent runs that it may make."),
    click.option("--budget", type=_POSITIVE, help="Tokens that it may spend."),
    click.option("--cost-budget", type=click.FloatRange(min=0, min_open=True), help="Money that it may spend."),
    click.option("--no-sandbox", is_flag=True, help="Use no sandbox. A worker can then read the answers."),
    click.option("--dry-run", is_flag=True, help="Say how many agent runs it would take, and do nothing."),
)


@click.command()
@click.option("--reviews", is_flag=True, help="Instead, propose learnings from the comments on past pull requests.")
@click.option("--limit", type=_POSITIVE, help="How many to look at. Default: 250 commits, or 100 pull requests.")
@click.pass_obj
def mine(kata: Invocation, reviews: bool, limit: int | None) -> None:
    """Find tasks in the project's history for trials to replay, or what its reviewers keep asking for."""
    if reviews:
        _mine_reviews(kata, limit or 100)
    else:
        _mine_tasks(kata, limit or 250)


def _mine_reviews(kata: Invocation, limit: int) -> None:
    from kata_plugins.reviews.api import mine_reviews

    found = mine_reviews(kata.project, limit, kata.note)
    read = f"{found.comments} comment(s) of reviewers with write access on {found.pull_requests} pull request(s)"
    lines = [f"Read {read}, and made {len(found.proposals)} new proposal(s)."]
    for one in found.proposals:
        lines += ["", one.description, f"  {one.rationale}", f"  kata proposal show {one.id[:8]}"]
    kata.reply(found, "\n".join(lines))


def _mine_tasks(kata: Invocation, limit: int) -> None:
    rejected = find_tasks(kata.project, limit, kata.note)
    tasks = stored_tasks(kata.project)
    held_out = sum(task.is_held_out for task in tasks)
    lines = [f"{len(tasks)} task(s), {held_out} of them held out, are in {tasks_folder(kata.project)}."]
    lines += [f"{len(ids)} rejected, as {reason}." for reason, ids in rejected.items()]
    reasons = [{"reason": reason, "count": len(ids), "commits": ids} for reason, ids in rejected.items()]
    kata.reply({"tasks": [task.as_json() for task in tasks], "rejected": reasons}, "\n".join(lines))


@click.command()
@click.argument("candidate")
@click.option("--limit", type=_POSITIVE, help="Use only this many tasks.")
@_replay_options
@fleet_options
@click.pass_obj
def trial(kata: Invocation, /, candidate: str, limit: int | None, dry_run: bool, **given: Any) -> None:
    """Replay mined tasks under the present method and under a candidate, and compare them.

    CANDIDATE is a folder to lay over .kata/, a proposal's id, executor:NAME, model:NAME or 'exec:COMMAND'.
    """
    require_extra("improve", "scipy")
    from kata_plugins.trials.trial import replays_of, run_trial

    side = candidate_named(kata.project, candidate, kata.cwd)
    tasks = [task for task in required_tasks(kata.project) if task.bet_id not in side.drawn_from]
    tasks = [task for task in tasks if task.is_held_out or not side.was_searched][:limit]
    runner = _runner(kata, side, **given)
    if _announce(kata, len(tasks), runner.count_missing(replays_of(side, tasks)), dry_run):
        runner.replayer.prepare()
        _reply(kata, run_trial(runner, side, tasks), {}, "")


@click.command()
@click.option(
    "--proposer", help="Who writes the prompts: executor:NAME, model:NAME or 'exec:COMMAND'. Default: the worker."
)
@click.option("--proposals", type=_POSITIVE, default=3, help="How often the proposer is asked. Default: 3.")
@_replay_options
@click.pass_obj
def improve(kata: Invocation, /, proposer: str | None, proposals: int, dry_run: bool, **given: Any) -> None:
    """Search for better prompts, and propose them only if a trial on held-out tasks confirms it."""
    require_extra("improve", "scipy", "gepa")
    from kata_plugins.trials.report import sentences
    from kata_plugins.trials.search import Search
    from kata_plugins.trials.trial import run_trial

    worker = worker_named(proposer) if proposer else {}
    if worker is None:
        raise InvalidInput(f"'{proposer}' names no proposer.", "Give executor:NAME, model:NAME or 'exec:COMMAND'.")
    tasks = required_tasks(kata.project)
    held_out, learning = [one for one in tasks if one.is_held_out], [one for one in tasks if not one.is_held_out]
    if len(held_out) < _FEWEST_TASKS or not learning:
        problem = f"The search has {count_of(len(learning), 'task')} to learn from and {len(held_out)} held out."
        raise KataError(problem, f"It needs 1 and {_FEWEST_TASKS}. Mine more with a larger --limit.")
    runner = _runner(kata, Side("the proposer", worker=worker), **given)
    most_runs = runner.count_missing([(PRESENT, task) for task in learning]) + proposals * (len(learning) + 1)
    most_runs += 2 * len(held_out)
    if not _announce(kata, len(held_out), most_runs, dry_run):
        return None
    winner = Search(runner, worker).winner(learning, proposals)
    if winner is None:
        text = "Nothing did better than the present prompts on the learning set, so there was no trial."
        return kata.reply({"verdict": "undecided", "proposal": None}, text)
    result = run_trial(runner, winner, held_out)
    if result.verdict != "better":
        return _reply(
            kata, result, {"proposal": None}, "The search's winner was not confirmed, so nothing is proposed."
        )
    finding, *more = sentences(result)
    proposal = kata.project.proposals.add(
        Proposal(
            description=f"Adopt better prompts: {', '.join(winner.change.files)}",
            rationale=f"A search found them, and a trial on held-out tasks confirmed it. {finding}",
            priority="high",
            source="improve",
            subject=digest(winner.change),
            change=winner.change,
            evidence=[Evidence(kind="trial", text=text) for text in more],
        )
    )
    return _reply(kata, result, {"proposal": proposal}, f"To read the change: kata proposal show {proposal.id[:8]}")


def _runner(
    kata: Invocation,
    other: Side,
    *,
    kata_name: str | None,
    stages: str | None,
    jobs: int | None,
    max_runs: int | None,
    budget: int | None,
    cost_budget: float | None,
    no_sandbox: bool,
    fleet: bool = False,
    address: str | None = None,
    remote: str = "origin",
    **flags: Any,
) -> Runner:
    """Check the options before any agent is paid, and return the runner that they describe."""
    project = kata.project
    require_a_person("start a trial")
    os.environ.pop("KATA_DIR", None)  # If it stayed set, a replay's records would go to this project.
    if (kata_name and stages) or (no_sandbox and flags["sandbox"]):
        raise click.UsageError("Give --kata or --stages, not both." if stages else "--no-sandbox rules out --sandbox.")
    choice = {"stages": stages.replace(",", " ").split()} if stages else {"kata": kata_name or "quick"}
    if not any(name.startswith("katas/") for name in other.change.files):
        project.cycles.stages_of(
            KataChoice.build(
                type="ad-hoc" if stages else "named", pattern=choice.get("kata"), stages=choice.get("stages")
            )
        )
    spending = Budget(max_runs, budget, cost_budget)
    flags_of_sides = [{**flags, **side.worker} for side in (PRESENT, other)]
    if fleet:  # A candidate's model is sent to the fleet, but a candidate's program is refused.
        flags_of_sides[1]["model"] = flags["model"]
    workers = [drive_options(project, **own, fleet=fleet, address=address) for own in flags_of_sides]
    if fleet:
        flags |= {"fleet": True, "sandbox": not no_sandbox}
        local = Replayer(project, History(project), flags, choice, not no_sandbox)
        remotely = _fleet_replayer(local, address=address, remote=remote, say=kata.note)
        # Each replay may spend what was left when it began, so a budget allows few at once.
        return Runner(remotely, spending, jobs or (1 if budget or cost_budget else _REPLAYS_ON_A_FLEET), kata.note)
    try:
        for options in () if no_sandbox else workers:
            require_sandbox(options)
    except KataError as error:
        error.hint = f"{error.hint}\nOr give --no-sandbox, with which a worker can read the answers."
        raise
    replayer = Replayer(project, History(project), flags, choice, not no_sandbox)
    return Runner(replayer, spending, jobs or 1, kata.note)


def _fleet_replayer(local: Replayer, **options: object) -> Replayer:
    check = instance_of(Replayer)
    answers = local.project.plugins.call("kata_fleet_replayer", check, strict=True, local=local, options=options)
    if not answers:
        raise KataError("No plugin offers a fleet.", "See which is off with `kata plugins list`.")
    return answers[0].value


def _announce(kata: Invocation, tasks: int, runs: int, dry_run: bool) -> bool:
    """Say what the trial would cost and could find. Return whether to go on."""
    from kata_plugins.trials.report import what_can_be_found
    from kata_plugins.trials.statistics import detectable_gain

    gain = detectable_gain(tasks, 0.5)
    text = (
        f"The trial has {tasks} task(s). This takes up to {runs} agent run(s), apart from any retry after a fault.\n"
        f"Suppose that half of the tasks pass today. {what_can_be_found(tasks, gain)}"
    )
    if dry_run:
        kata.reply({"dryRun": True, "taskCount": tasks, "runCount": runs, "detectableGain": gain}, text)
    else:
        kata.note(text)
    return not dry_run


def _reply(kata: Invocation, result: "Trial", more: dict[str, object], last_line: str) -> None:
    from kata_plugins.trials.report import COLUMNS, rows, sentences, write_page

    page = write_page(kata.project, result)

    def show() -> None:
        kata.table(COLUMNS, rows(result))
        kata.say("\n".join(["", *sentences(result), f"The report: {page}", last_line]).rstrip())

    kata.reply({**to_json(result), "file": page, **more}, show)
