"""`kata cycle import`."""

from pathlib import Path

import click

from kata import Invocation
from kata_plugins.importers import importing
from kata_plugins.importers.backlog import BetImport


@click.command("import")
@click.argument("cycle")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--kata", "kata_name", help="The kata of items that name none. Default: the methodology's.")
@click.option("--dry-run", is_flag=True, help="Say what would be added and skipped, and do nothing.")
@click.pass_obj
def import_bets(kata: Invocation, /, cycle: str, file: Path, kata_name: str | None, dry_run: bool) -> None:
    """Add bets from a Markdown list or a tracker's export.

    The bets keep their dependencies, and share half of what is left of the cycle's budget. An item that is closed, or
    is a bet already, is skipped.
    """
    result = importing.import_bets(kata.project, cycle, (kata.cwd / file).absolute(), kata=kata_name, dry_run=dry_run)
    kata.reply(result, lambda: kata.say(_summary(result)))


def _summary(result: BetImport) -> str:
    added, skipped = ("Would add", "Would skip") if result.dry_run else ("Added", "Skipped")
    lines = ["Nothing to add."]
    if result.added:
        first, count = result.added[0], len(result.added)
        bets = "1 bet" if count == 1 else f"{count} bets, each"
        kata = f" and the kata {first.kata}" if all(bet.kata == first.kata for bet in result.added) else ""
        lines = [f"{added} {bets} with {first.appetite:g}%{kata}:"]
    # A dry run's bets will never have these ids, so they are numbered.
    names = {bet.id: f"{number}." if result.dry_run else bet.id[:8] for number, bet in enumerate(result.added, 1)}
    for bet in result.added:
        after = ", ".join(names.get(other, other[:8]).rstrip(".") for other in bet.after or ())
        lines.append(f"  {names[bet.id]}  {bet.label}" + (f" (after {after})" if after else ""))
    if result.skipped:
        lines.append(f"{skipped} {len(result.skipped)}:")
        lines += [f"  {item.title} ({item.reason})" for item in result.skipped]
    if result.added and not result.dry_run:
        run_id = next((bet for bet in result.added if not bet.after), result.added[0]).run_id
        lines.append(f"Next: kata next {run_id[:8]}" if run_id else f"Next: kata cycle start {result.cycle_id[:8]}")
    return "\n".join(lines)
