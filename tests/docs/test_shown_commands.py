"""The commands, flags and imports that the docs show exist in this version."""

import ast
import re
import shlex

import click
import pytest

from kata.cli.groups import root
from support.manual.pages import BLOCK, MANUAL, ROOT, blocks

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
FLAGS_OF_OTHER_PROGRAMS = {
    "check.md": {"--message-format"},
    "fleet.md": {"--ip"},
    "plugins.md": {"--with"},
    "unattended.md": {"--approval-mode", "--auto", "--no-stash", "--permission-mode", "--tools"},
}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def spans(page):
    """Return the inline code of a page, less the section that lists what only the TypeScript kata has."""
    prose = BLOCK.sub("", page.read_text(encoding="utf-8")).partition("## What is not offered")[0]
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]


def calls(line):
    """Return the arguments of each call of `kata` in a line of shell."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands = [[]]
    for word in lexer:
        if set(word) <= set("|&;<>()") and word:
            commands.append([])
        else:
            commands[-1].append(word)
    return [command[1:] for command in commands if command[:1] == ["kata"]]


def resolve(words):
    """Return the context of the command that the words name, and the words after its name."""
    context = click.Context(root, info_name="kata", **root.context_settings)
    while isinstance(context.command, click.Group) and words and re.fullmatch("[a-z][a-z-]*", words[0]):
        name, command, words = context.command.resolve_command(context, words)
        context = click.Context(command, info_name=name, parent=context)
    return context, words


def flags_of(context):
    return {flag for one in context.command.get_params(context) for flag in (*one.opts, *one.secondary_opts)}


def flags_under(context):
    """Return the flags of a command and of every command below it."""
    flags, command = flags_of(context), context.command
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        flags |= flags_under(click.Context(command.get_command(context, name), parent=context))
    return flags


def check_mention(words):
    """A mention may leave out arguments and values, so only its command and flags are checked."""
    context, rest = resolve(words)
    for word in rest:
        flag = re.match(r"\[?(--?[a-zA-Z][\w-]*)(?:[=\]]|$)", word)
        if flag and flag[1] not in flags_of(context):
            raise click.NoSuchOption(flag[1])


def check_call(words):
    """A whole call must have every argument that is required, and no other. Values may be placeholders."""
    context, rest = resolve(words)
    given, extra, _ = context.command.make_parser(context).parse_args(list(rest))
    if extra:
        raise click.UsageError(f"Too many arguments: {extra}")
    for parameter in context.command.params:
        if parameter.required and not isinstance(given.get(parameter.name), str | list | tuple):
            raise click.MissingParameter(ctx=context, param=parameter)


def problems(check, lines):
    found = []
    for line in lines:
        for words in calls(line):
            try:
                check(words)
            except click.UsageError as error:
                found.append(f"{line}: {error.format_message()}")
    return found


@each_page
def test_every_call_in_a_shell_block_parses(page):
    lines = [line for body in blocks(page, "sh") for line in body.replace("\\\n", " ").splitlines()]
    lines += [line[2:] for body in blocks(page, "console") for line in body.splitlines() if line.startswith("$ ")]
    assert problems(check_call, [line for line in lines if re.search(r"\bkata ", line)]) == []


@each_page
def test_every_command_and_flag_that_the_text_mentions_exists(page):
    commands = root.list_commands(click.Context(root))
    mentions = [span for span in spans(page) if span.startswith("kata ")]
    # The docs often leave out the program's name, as in `run drive --jobs 2`.
    mentions += [f"kata {span}" for span in spans(page) if span.split()[0] in commands and " -" in span]
    assert problems(check_mention, mentions) == []


def test_every_flag_that_is_mentioned_alone_belongs_to_some_command():
    known = flags_under(click.Context(root, **root.context_settings))
    for page in PAGES:
        mentioned = {span.split()[0] for span in spans(page) if re.match(r"--\w", span)}
        assert mentioned - known <= FLAGS_OF_OTHER_PROGRAMS.get(page.name, set()), page.name


@each_page
def test_every_import_in_a_python_block_resolves(page):
    for body in blocks(page, "python"):
        for node in ast.walk(ast.parse(body)):
            # The tutorial writes the package `kata_test_gaps`, and `test_tutorial.py` runs all of it.
            if isinstance(node, ast.Import | ast.ImportFrom) and ast.unparse(node) != "import kata_test_gaps":
                exec(ast.unparse(node), {})


@pytest.mark.parametrize(
    "line",
    [
        "kata nonsense",
        "kata run nonsense",
        "kata done --nonsense",
        "kata cycle add-bet",
        "kata status RUN",
        "kata ask RUN",
    ],
)
def test_a_wrong_call_is_noticed(line):
    assert len(problems(check_call, [f"true && {line}  # A comment."])) == 1


def test_a_mention_of_a_wrong_flag_is_noticed():
    assert len(problems(check_mention, ["kata run drive --exec", "kata run drive [--nonsense]"])) == 1


@each_page
def test_no_command_hides_in_a_block_that_is_never_run(page):
    assert [line for body in blocks(page, "text", "") for line in body.splitlines() if line.startswith("$ kata")] == []
