"""Split a shell script into simple commands. It reads plain scripts, and expands only `$PWD`."""

import os
import re
import shlex
from collections.abc import Iterator

_HERE_DOCUMENT = r"""(?x)
    (?<!<) << (?P<strips_tabs>-)? [ \t]* ['"\\]? (?P<mark>[\w.-]+) ['"]? (?P<rest_of_line>[^\n]*) \n
    (?:.*?\n)?? (?(strips_tabs)\t*) (?P=mark) (?=[\n)]|\Z)
"""
_CURRENT_FOLDER = r"\$PWD\b|\$\{PWD\}|\$\(pwd\)"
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
_PREFIX_OPTIONS_WITH_A_VALUE = ("-u", "--project", "--from", "--with", "--python")


def simple_commands(script: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each command's words, from the program's name on, and the files that its output is redirected to.

    The start and the end of a subshell come as the commands `(` and `)`.
    """
    script = re.sub(_HERE_DOCUMENT, r"\g<rest_of_line>", script, flags=re.DOTALL).replace("\\\n", "")
    script = re.sub(_CURRENT_FOLDER, ".", script)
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
            if token["end"] in "()":
                yield [token["end"]], []
        redirect = token["redirect"] or ""


def _from_program(words: list[str]) -> list[str]:
    for index, word in enumerate(words):
        program = os.path.basename(word)
        is_prefix = any(re.fullmatch(_PREFIX, form, re.DOTALL) for form in (word, program))
        is_option_value = index > 0 and words[index - 1] in _PREFIX_OPTIONS_WITH_A_VALUE and program != "kata"
        if not is_prefix and not is_option_value:
            return [program, *words[index + 1 :]]
    return []
