"""Split a shell script into simple commands. It reads plain scripts, and expands nothing."""

import os
import re
import shlex
from collections.abc import Iterator

_HERE_DOCUMENT = r"""(?<!<)<<-?[ \t]*['"\\]?(\w+)['"]?([^\n]*)\n(?:.*?\n)??[ \t]*\1(?=\n|\Z)"""
_TOKEN = r"""(?x)
    \#[^\n]*
  | (?P<redirect> [\d&]?>[>|&]? | <+ )
  | (?P<end> [;&|()`\n] )
  | (?P<word> (?: [^\s;&|()`<>'"\\] | \\. | '[^']*' | "(?:[^"\\]|\\.)*" )+ )
"""
#: Words that can stand before the program that is really run.
_PREFIX = (
    r"\w+=.*|-.*|\d+[smh]?|[!{]|if|then|elif|else|while|until|do"
    r"|command|env|exec|nohup|sudo|time|timeout|xargs|uvx?|pipx|poetry|run|python[\d.]*"
)


def simple_commands(script: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each command's words, from the program's name on, and the files that its output is redirected to."""
    script = re.sub(_HERE_DOCUMENT, r"\2", script, flags=re.DOTALL).replace("\\\n", "")
    words: list[str] = []
    outputs: list[str] = []
    redirect = ""
    for token in re.finditer(_TOKEN, script + "\n", re.DOTALL):
        if token["word"]:
            word = "".join(shlex.split(token["word"])) if re.search(r"""['"\\]""", token["word"]) else token["word"]
            if not redirect:
                words.append(word)
            elif ">" in redirect and not re.fullmatch(r"&(\d|-)", redirect[-1] + word):
                outputs.append(word)
        elif token["end"]:
            yield _from_program(words), outputs
            words, outputs = [], []
        redirect = token["redirect"] or ""


def _from_program(words: list[str]) -> list[str]:
    for index, word in enumerate(words):
        program = os.path.basename(word)
        is_prefix = any(re.fullmatch(_PREFIX, form, re.DOTALL) for form in (word, program))
        is_unset_variable = index > 0 and words[index - 1] == "-u" and word.isupper()
        if not is_prefix and not is_unset_variable:
            return [program, *words[index + 1 :]]
    return []
