"""`kata demo`."""

import tempfile
from pathlib import Path

import click

from kata import InvalidInput, Invocation
from kata_plugins.demo.story import tell
from kata_plugins.demo.terminal import Terminal


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.pass_obj
def demo(kata: Invocation, folder: Path | None) -> None:
    """Watch kata prove changes and learn from their reviews, in DIR or a new temporary folder."""
    folder = (kata.cwd / folder if folder else Path(tempfile.mkdtemp(prefix="kata-demo-"))).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise InvalidInput(f"{folder} is not empty.", "Name a new folder, or leave DIR out.")
    results = tell(Terminal(folder, kata.say))
    kata.reply(
        {"dir": folder, **results},
        f"\nThe project is in {folder}. Try `kata status` there, or open {results['report']}",
    )
