"""Judge a shell command, part by part. An allow reads a part narrowly, and a deny reads it widely."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from kata_agent.permissions.rules import Rule, Verdict, fits, fixed_start
from kata_plugins.shell.api import NotUnderstood, Simple, Word, split

_ASSIGNMENT = re.compile(r"\w+(\[.*\])?\+?=")
_KEYWORDS = re.compile(r"[!{}]|if|then|elif|else|fi|while|until|do|done")
#: Programs that run the command in their arguments.
_WRAPPERS = re.compile(
    r"builtin|busybox|command|coproc|doas|env|exec|find|function|ionice|nice|nohup|setsid|stdbuf|sudo|time|timeout|xargs"
)
_SHELLS = re.compile(r"(ba|da|k|z)?sh")
#: These take shell code as an argument.
_EVALUATORS = re.compile(r"eval|trap|watch|su")
#: These change what a later word means.
_OBSCURE = re.compile(r"alias|hash|case")
_DEEPEST = 4
_MOST_WORDS = 200


@dataclass
class _Part:
    #: What a patterned allow is held against. Empty when the part does more than its words say.
    plain: list[str] = field(default_factory=list)
    #: What a patterned deny is held against.
    readings: list[str] = field(default_factory=list)
    #: How each reading starts whose remainder is known only when it runs.
    stems: list[str] = field(default_factory=list)


def judge_command(command: str, rules: Sequence[Rule]) -> tuple[Verdict, Rule | None]:
    """The strictest verdict on any part, and the rule behind it."""
    command = command.strip(" \t\n")
    verdicts = [_judge(part, command, rules) for part in list(_parts(command, 0)) or [_Part()]]
    return max(verdicts, key=lambda found: ("allow", "prompt", "deny").index(found[0]))


def _judge(part: _Part, command: str, rules: Sequence[Rule]) -> tuple[Verdict, Rule | None]:
    doubt = None
    for rule in reversed(rules):
        if rule.literal:
            if rule.pattern.strip(" \t\n") == command:
                return rule.action, rule
            continue
        texts = part.plain if rule.action == "allow" else part.readings
        if rule.action != "allow" and re.search(r"[;&|]", rule.pattern):
            # A pattern such as `curl * | sh` spans several parts.
            texts = [command, *texts]
        if rule.is_bare or any(
            fits(text, rule.pattern) or fits(text, rule.pattern.removesuffix(" *")) for text in texts
        ):
            return ("prompt", doubt) if doubt and rule.action == "allow" else (rule.action, rule)
        start = fixed_start(rule.pattern)
        if rule.action != "allow" and any(start.startswith(stem) or stem.startswith(start) for stem in part.stems):
            doubt = rule
    return "prompt", doubt


def _parts(command: str, depth: int) -> Iterator[_Part]:
    try:
        if depth > _DEEPEST:
            raise NotUnderstood
        simples = split(command)
    except NotUnderstood:
        yield _guess(command)
        return
    for simple in simples:
        yield from _read(simple, depth)


def _guess(command: str) -> _Part:
    """Any word might start a command."""
    part = _Part(stems=[""])
    for piece in re.split(r"[;&|()`\n]", re.sub(r"[\"'\\]", "", command)):
        words = piece.split()[:_MOST_WORDS]
        part.readings += [" ".join([_program(word), *words[n + 1 :]]) for n, word in enumerate(words)]
    return part


def _read(simple: Simple, depth: int) -> Iterator[_Part]:
    words = simple.words
    while words and (_ASSIGNMENT.match(words[0].raw) or _KEYWORDS.fullmatch(words[0].text)):
        words = words[1:]
    spellings = [" ".join(word.text for word in simple.words), " ".join(word.raw for word in simple.words)]
    part = _Part(readings=[*spellings, " ".join([spellings[0], *simple.redirects])])
    is_direct = words and words == simple.words and not words[0].globs and " " not in words[0].text
    if is_direct and not simple.redirects and not any(word.expands for word in words):
        part.plain = spellings
    scripts: list[str] = []
    if words:
        is_wrapper = _WRAPPERS.fullmatch(_program(words[0].text))
        for start in range(min(len(words), _MOST_WORDS) if is_wrapper else 1):
            scripts += _note(words[start:], part)
        # `env -S` splits one argument into a command.
        hides_words = _program(words[0].text) == "env" and any(re.match(r"-\w*S|--s", word.text) for word in words)
        if hides_words or (is_wrapper and len(words) > _MOST_WORDS):
            part.stems.append("")
    yield part
    for script in scripts:
        yield from _parts(script, depth + 1)


def _note(words: list[Word], part: _Part) -> list[str]:
    """Add the readings of one program and its arguments. Returns any shell code that it is handed."""
    program, arguments = _program(words[0].text), [word.text for word in words[1:]]
    unknown = next((n for n, word in enumerate(words) if word.expands or word.globs), None)
    for name in {program, words[0].text}:
        part.readings.append(" ".join([name, *arguments]))
        if unknown is not None:
            part.stems.append("".join(f"{text} " for text in [name, *arguments][:unknown]))
    operands = [text for text in arguments if not text.startswith("-")]
    is_shell = _SHELLS.fullmatch(program)
    if _EVALUATORS.fullmatch(program) or (is_shell and any(re.fullmatch(r"-\w*c\w*", text) for text in arguments)):
        if unknown is not None:
            part.stems.append("")
        return [" ".join(arguments)] if program == "eval" else [*operands[:1], " ".join(operands), *operands[1:3]]
    reads_input = is_shell and (operands == [] or operands != arguments)
    reads_stream = (is_shell or program in (".", "source")) and (unknown or any("/dev/" in text for text in operands))
    if reads_input or reads_stream or _OBSCURE.fullmatch(program):
        part.stems.append("")
    return []


def _program(word: str) -> str:
    return word.rpartition("/")[2]
