"""`kata cycle`."""

from pathlib import Path
from typing import Any

import click

from kata import CommandGroup, Cycle, CycleView, Invocation, Proposal, read_text
from kata_plugins.commands.api import PERCENT, together
from kata_plugins.commands.repeats import record_id


def _split(_: click.Context, __: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else text.replace(",", " ").split()


_budget_options = together(
    click.option("-n", "--name", help="A name to call it by."),
    click.option("-b", "--budget", "token_budget", type=int, help="Tokens that the cycle may spend."),
    click.option("--cost-budget", type=float, help="Money that the cycle may spend."),
    click.option("-t", "--time", "time_budget", help="The time box, such as '2 weeks'."),
    click.option("--reserve", type=PERCENT, help="Percent kept back for the cooldown. In a new cycle: 10."),
)
_kata_options = together(
    click.option("--kata", help="The name of a kata in .kata/katas/."),
    click.option("--gyo", "--stages", "stages", callback=_split, help="Or a list of stages, such as research,build."),
)
_title_option = click.option("--title", help="What tables and headings show. Default: the first line.")
_after_option = click.option("--after", multiple=True, metavar="BET", help="A bet to wait for. May be repeated.")


@click.group(cls=CommandGroup)
def cycle() -> None:
    """Plan a cycle of bets; start, drive or land it.

    A bet is one planned piece of work, and a cycle is a batch of them.
    CYCLE is an id or its start, a name, or `latest`. BET is an id or its start, or the bet's whole text.
    """


@cycle.command()
@_budget_options
@click.option("--from", "source", metavar="CYCLE", help="Fill it with that cycle's open proposals, in rank order.")
@click.pass_obj
def new(kata: Invocation, /, source: str | None, **fields: Any) -> None:
    """Make a cycle to plan."""
    if source is None:
        cycles = kata.project.cycles
        with record_id(kata.project, "cycle", fields) as chosen:
            _reply(kata, chosen.stored_in(cycles.all) or cycles.new(**fields, id=chosen.value))
    else:
        drafted = kata.project.cycles.draft(source, **fields)
        _reply(kata, drafted.cycle, drafted.did_not_fit)


@cycle.command()
@click.argument("cycle")
@_budget_options
@click.pass_obj
def update(kata: Invocation, /, **fields: Any) -> None:
    """Change a cycle's name, budgets or reserve."""
    _reply(kata, kata.project.cycles.update(**fields))


@cycle.command()
@click.argument("cycle")
@click.argument("description")
@click.option("-a", "--appetite", type=PERCENT, default=20, show_default=True, help="Percent of the budget.")
@_kata_options
@_after_option
@_title_option
@click.option("--body-file", type=click.Path(dir_okay=False, path_type=Path), help="More text for the worker.")
@click.option("--issue", "issues", multiple=True, metavar="REF", help="An issue that it is for. May be repeated.")
@click.option("--check", "checks", multiple=True, metavar="CMD", help="The work must pass this too. May be repeated.")
@click.option("--domain", hidden=True)
@click.option("--work-type", hidden=True)
@click.option("--novelty", hidden=True)
@click.pass_obj
def add_bet(kata: Invocation, /, body_file: Path | None, **fields: Any) -> None:
    """Add a bet to a cycle. In an active one, a bet with a kata gets its run at once."""
    fields["body"] = read_text(kata.cwd / body_file) if body_file else None
    # The TypeScript kata's tags are stored for analyzers that want them.
    tags = {"domain": fields.pop("domain"), "workType": fields.pop("work_type"), "novelty": fields.pop("novelty")}
    fields["tags"] = {key: tag for key, tag in tags.items() if tag}
    cycles = kata.project.cycles
    with record_id(kata.project, "bet", fields) as chosen:
        is_stored = chosen.stored_in(lambda: cycles.get(fields["cycle"]).bets)
        _reply(kata, cycles.get(fields["cycle"]) if is_stored else cycles.add_bet(**fields, id=chosen.value))


@cycle.command()
@click.argument("bet")
@click.option("-d", "--description")
@_title_option
@click.option("-a", "--appetite", type=PERCENT, help="Percent of the budget.")
@_kata_options
@_after_option
@click.option("--no-after", is_flag=True, help="Wait for no other bet.")
@click.pass_obj
def update_bet(kata: Invocation, /, after: tuple[str, ...], no_after: bool, **fields: Any) -> None:
    """Change a bet. Once it has a run, only its appetite and what it waits for."""
    if after and no_after:
        raise click.UsageError("Give --after or --no-after, not both.")
    _reply(kata, kata.project.cycles.update_bet(**fields, after=after if after or no_after else None))


@cycle.command()
@click.argument("bet")
@click.pass_obj
def remove_bet(kata: Invocation, bet: str) -> None:
    """Take out a bet that has no run."""
    _reply(kata, kata.project.cycles.remove_bet(bet))


@cycle.command()
@click.argument("cycle")
@click.option("-n", "--name", help="Name the cycle first.")
@click.pass_obj
def start(kata: Invocation, cycle: str, name: str | None) -> None:
    """Check every bet, and give each a run."""
    if name is not None:
        cycle = kata.project.cycles.update(cycle, name=name).id
    started = kata.project.cycles.start(cycle)

    def show() -> None:
        kata.say(f"Cycle {started.cycle_name or started.cycle_id[:8]} is active.")
        kata.table(["Run", "Kata", "Bet"], ([run.run_id[:8], run.kata_pattern, run.title] for run in started.runs))
        kata.say(f"Next: kata next {started.runs[0].run_id[:8]}, or kata cycle drive {started.cycle_id[:8]}")

    kata.reply(started, show)


@cycle.command()
@click.argument("cycle", required=False)
@click.pass_obj
def status(kata: Invocation, cycle: str | None) -> None:
    """Show a cycle's bets and what they have spent."""
    if cycle is None:
        _list(kata)
    else:
        _reply(kata, kata.project.cycles.get(cycle))


@cycle.command("list")
@click.pass_obj
def list_(kata: Invocation) -> None:
    """List the cycles, oldest first."""
    _list(kata)


def _list(kata: Invocation) -> None:
    cycles = kata.project.cycles
    views = [cycles.status(found) for found in cycles.all()]
    rows = ([v.cycle.id[:8], v.cycle.name, v.cycle.state, len(v.cycle.bets), _tokens(v)] for v in views)
    kata.reply(views, lambda: kata.table(["Cycle", "Name", "State", "Bets", "Tokens"], rows, empty="No cycles."))


def _reply(kata: Invocation, found: Cycle, did_not_fit: list[Proposal] | None = None) -> None:
    view = kata.project.cycles.status(found)

    def show() -> None:
        kata.say(f"Cycle {found.label} ({found.id}) is {found.state}.")
        kata.say(f"Tokens: {_tokens(view)}. Appetite free: {found.free_appetite:g}%.")
        rows = (
            [
                bet.id[:8],
                f"{bet.appetite:g}%",
                bet.kata or "none",
                (bet.run_id or "")[:8],
                f"{share.used:,}" if share.usage_recorded else "",
                bet.outcome,
                bet.label + (f" (after {', '.join(other[:8] for other in bet.after)})" if bet.after else ""),
            ]
            for bet, share in zip(found.bets, view.status.per_bet, strict=True)
        )
        hint = f'No bets yet. Next: kata cycle add-bet {found.id[:8]} "TEXT" --kata NAME'
        hint += f", or kata cycle import {found.id[:8]} FILE"
        kata.table(["Bet", "Appetite", "Kata", "Run", "Tokens", "Outcome", "Description"], rows, empty=hint)
        if did_not_fit:
            kata.say("These proposals did not fit, or wait for one that did not, and stay open:")
        for proposal in did_not_fit or ():
            kata.say(f"  {proposal.id[:8]} ({proposal.suggested_appetite:g}%) {proposal.label}")

    kata.reply(view if did_not_fit is None else {**dict(view), "didNotFit": did_not_fit}, show)


def _tokens(view: CycleView) -> str:
    used = f"{view.status.tokens_used:,}" if view.status.usage_recorded else "none recorded"
    return f"{used}, of {view.cycle.budget.token_budget:,}" if view.cycle.budget.token_budget else used
