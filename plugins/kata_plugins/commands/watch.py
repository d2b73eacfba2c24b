"""Keep a view up to date in the terminal."""

import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from io import StringIO

from kata import Invocation, KataError, KataWarning


def watch(kata: Invocation, show: Callable[[Invocation], None], interval: float) -> None:
    """Redraw until Ctrl-C. In a pipe, the view is printed again whenever it changes."""
    with suppress(KeyboardInterrupt):
        if kata.stdout.isatty():
            _redraw(kata, show, interval)
        shown = None
        while True:
            if (frame := _frame(kata, show)) != shown:
                kata.say(shown := frame)
            time.sleep(interval)


def _redraw(kata: Invocation, show: Callable[[Invocation], None], interval: float) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(file=kata.stdout), screen=True, auto_refresh=False) as live:
        while True:
            title = (f"kata status at {time.strftime('%X')}; Ctrl-C to leave\n\n", "dim")
            live.update(Text.assemble(title, _frame(kata, show)), refresh=True)
            time.sleep(interval)


def _frame(kata: Invocation, show: Callable[[Invocation], None]) -> str:
    """Return the view as text. An error, such as a half-edited file, is part of the text and does not end the watch."""
    page = Invocation()
    page.cwd, page.stdout = kata.cwd, (text := StringIO())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", KataWarning)
        try:
            show(page)
        except KataError as error:
            page.say(f"error: {error.message}")
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        page.say(f"warning: {message}")
    return text.getvalue()
