"""What the input remembers, and what it offers to complete."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory

from kata_agent.provider.keys import redact
from kata_agent.terminal.sanitize import escape_controls
from kata_plugins.processes.api import mask_secrets


class InputHistory(FileHistory):
    def store_string(self, string: str) -> None:
        # A full disk must not stop the line from being sent.
        with suppress(OSError, UnicodeError):
            super().store_string(mask_secrets(redact(string), [Path.cwd()]))


class Completions(Completer):
    """Commands and skills as they are typed, and paths after `@` or on Tab."""

    def __init__(self, words: Callable[[], Mapping[str, str]], folder: str) -> None:
        self._words = words
        self._paths = PathCompleter(get_paths=lambda: [folder], file_filter=str.isprintable, expanduser=True)

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        word = document.get_word_before_cursor(WORD=True)
        if word.startswith("$") or (word.startswith("/") and word == document.text_before_cursor):
            for name, description in self._words().items():
                if name.startswith(word):
                    yield Completion(name, -len(word), display_meta=escape_controls(" ".join(description.split())))
        elif word.startswith("@"):
            yield from self._paths.get_completions(Document(word[1:]), complete_event)
        elif complete_event.completion_requested:
            yield from self._paths.get_completions(Document(word), complete_event)
