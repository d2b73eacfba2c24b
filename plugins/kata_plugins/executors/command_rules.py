"""Turn granted command lines into rules for programs that judge each simple command of a line by itself."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kata_plugins.executors.api import Grants
from kata_plugins.shell.api import NotUnderstood, split

#: With `--output` git writes a file. With `--no-index`, which a path outside the repository implies, `git diff` reads
#: any file. A star stands for any text.
NEVER_GRANTED = ("git *--output*", "git *--no-index*", "git diff* /*", "git diff* ~*", "git diff*../*")
_SPACE = r"\s+"
_REDIRECTIONS = r"(?:\s*[\d&]?[<>]+&?\s*[^\s;&|)]+)*"


class CommandRule(NamedTuple):
    #: The command as it was written, with its quotes and variables.
    text: str
    takes_arguments: bool


def command_rules(grants: Grants) -> list[CommandRule]:
    """Return a rule for each granted line, and one for each simple command in it.

    Further arguments go at the end of a line, so `rm -r build && make` does not permit `rm -r build src`.
    """
    rules: list[CommandRule] = []
    for line in map(str.strip, grants.commands):
        rules += _rules_for(line)
        if line.startswith("kata "):
            rules += _rules_for('"$KATA_BIN"' + line.removeprefix("kata"))
    return list(dict.fromkeys(rules))


def _rules_for(line: str) -> Iterator[CommandRule]:
    yield CommandRule(line, takes_arguments=True)
    try:
        parts = [[word.raw for word in simple.words] for simple in split(line) if simple.words]
    except NotUnderstood:
        return
    for words in parts:
        # Some programs match a command with its redirections, and some without.
        for found in re.finditer(rf"({_SPACE.join(map(re.escape, words))}){_REDIRECTIONS}", line):
            for text in (found[0], found[1]):
                yield CommandRule(text, takes_arguments=found.end() == len(line))
