import pytest

from support.plugins import add_file, add_package, analyzer

RANK = "@hookimpl({})\ndef kata_proposal_rank(): ..."
COMMAND = """import click
print("imported", file=sys.stderr)
@click.command()
@click.pass_obj
def hello(kata):
    kata.reply({"hello": kata.project.config.methodology}, "Hello")
"""


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


def test_list_gives_each_plugins_origin_hooks_and_state(kata, site):
    env = add_package(site, "extra", "[kata.plugins]\nextra = extra\n", analyzer("..."))
    add_file(kata, "broken", "1 / 0")
    add_file(kata, "new", "", trust=False)
    kata.write(".kata/config.json", {"plugins": {"disabled": ["learning"], "required": ["broken"]}})
    found = {p["name"]: p for p in kata.process("plugins", "list", "--json", env=env).data}
    assert [(found[name]["origin"], found[name]["state"]) for name in ("learning", "extra", "broken", "new")] == [
        ("built-in", "disabled"),
        ("package", "active"),
        ("project", "failed"),
        ("project", "untrusted"),
    ]
    assert (found["extra"]["version"], found["extra"]["hooks"]) == ("1.2", ["kata_analyze"])
    assert "broken: ZeroDivisionError" in kata("plugins", "list").out


def test_hooks_are_called_most_local_first_unless_marked(kata, site):
    for name, mark in {"pa": "", "pb": "", "eager": "tryfirst=True"}.items():
        env = add_package(site, name, f"[kata.plugins]\n{name} = {name}\n", RANK.format(mark))
    add_file(kata, "local", RANK.format(""))
    add_file(kata, "fallback", RANK.format("trylast=True"))
    hooks = {hook["name"]: hook for hook in kata.process("plugins", "hooks", "--json", env=env).data}
    rank = hooks["kata_proposal_rank"]
    assert rank["implementations"] == ["eager", "local", "pb", "pa", "proposal-rules", "fallback"]
    assert rank["signature"] == "kata_proposal_rank(proposal, context, settings, config, project) -> float | None"


def test_hooks_can_be_listed_outside_a_project(bare):
    assert "Called: proposal-rules" in bare("plugins", "hooks").out
    assert not bare.dir.exists()


def test_a_package_adds_commands_that_help_lists_without_importing(kata, site):
    env = add_package(site, "greet", "[kata.commands]\nhello = greet:hello\ncycle.hello = greet:hello\n", COMMAND)
    helped = kata.process("--help", env=env)
    assert ["hello", "About", "greet."] in [line.split() for line in helped.out.splitlines()]
    assert helped.err == ""
    assert kata.process("hello", env=env).out == "Hello\n"
    assert kata.process("cycle", "hello", "--json", env=env).data == {"hello": "shape-up"}


def test_commands_of_one_name_are_reported_and_never_replace_katas_own(kata, site):
    add_package(site, "one", "[kata.commands]\nhello = one:hello\nplugins.list = one:hello\n", COMMAND)
    env = add_package(site, "two", "[kata.commands]\nhello = two:hello\nnope.hello = two:hello\n", COMMAND)
    error = kata.process("hello", "--json", env=env).data["error"]
    assert error["message"] == "one and two both add a command 'hello'."
    listed = kata.process("plugins", "list", env=env)
    assert "proposal-rules" in listed.out
    for conflict in ("'hello', which one has too", "'plugins.list', which kata has too", "no group 'nope'"):
        assert conflict in listed.err


@pytest.mark.parametrize(("source", "why"), [("sys.exit(0)", "sys.exit(0)"), ("hello = 1", "not a click command")])
def test_a_broken_command_is_an_error_that_names_its_package(kata, site, source, why):
    env = add_package(site, "greet", "[kata.commands]\nhello = greet:hello\n", source)
    result = kata.process("hello", "--json", env=env)
    assert (result.code, result.data["error"]["code"]) == (1, "plugin-failed")
    assert "'hello' of greet" in result.data["error"]["message"]
    assert why in result.data["error"]["message"]


def test_help_takes_a_commands_line_from_its_docstring_without_importing_it(kata, site):
    documented = COMMAND.replace("def hello(kata):", 'def hello(kata):\n    """Say hello. Then stop."""')
    env = add_package(site, "greet", "[kata.commands]\nhello = greet:hello\n", documented)
    helped = kata.process("--help", env=env)
    assert ["hello", "Say", "hello."] in [line.split() for line in helped.out.splitlines()]
    assert ("Watch kata prove changes" in helped.out, helped.err) == (True, "")


def test_a_package_can_place_a_command_hide_an_alias_and_add_to_another_packages_group(kata, site):
    group = "import click, kata\n@click.group(cls=kata.CommandGroup)\ndef team():\n    'See the team.'\n"
    add_package(site, "one", "[kata.commands]\nteam = one:team [work, 0]\ncrew = one:team [alias]\n", group)
    env = add_package(site, "two", "[kata.commands]\nteam.hello = two:hello\n", COMMAND)
    helped = kata.process("--help", env=env).out
    assert helped.partition("Do the work:\n")[2].split()[:5] == ["team", "See", "the", "team.", "next"]
    assert "crew" not in helped
    assert kata.process("crew", "hello", env=env).out == "Hello\n"
    assert kata.process("plugins", "list", env=env).err == ""


@pytest.mark.parametrize("group", ["step", "flavor"])
def test_the_typescript_katas_word_for_delete_works_and_is_not_listed(bare, group):
    assert bare(group, "wasure", "--help").out.splitlines()[1:] == bare(group, "delete", "--help").out.splitlines()[1:]
    assert "wasure" not in bare(group, "--help").out
