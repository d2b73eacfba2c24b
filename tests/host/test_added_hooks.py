import subprocess
import sys

import pytest

from kata import Blocked, KataError, NotFound, instance_of
from support.plugins import add_file, add_package, analyzer, plugin

DECLARES = """from kata import hookspec
open(__file__ + '.imported', 'w').close()
@hookspec
def kata_toppings(size):
    "Collect: what goes on top."
@hookimpl
def kata_addhooks(pluginmanager):
    pluginmanager.add_hookspecs(sys.modules[__name__])
"""
IMPLEMENTS = "@hookimpl\ndef kata_toppings(size):\n    yield f'{size} olives'\n"
PROMPTS = "@hookimpl\ndef kata_prompt_sections():\n    yield {'title': 'Olives', 'text': 'Add some.'}\n"
CALLS = "import kata\nprint(kata.Project().plugins.call('kata_toppings', kata.instance_of(str), size=3))"


def declaring_package(tmp_path, brackets="[kata_addhooks, kata_toppings]"):
    return add_package(tmp_path / "site", "pizza", f"[kata.plugins]\npizza = pizza {brackets}\n", DECLARES)


def script(kata, code, env):
    done = subprocess.run([sys.executable, "-c", code], cwd=kata.root, env=env, capture_output=True, text=True)
    return (done.stdout + done.stderr).strip()


def test_a_plugin_implements_a_hook_that_a_later_one_declares(kata):
    add_file(kata, "a-olives", IMPLEMENTS)
    add_file(kata, "z-pizza", DECLARES)
    assert kata.project().plugins.call("kata_toppings", instance_of(str), size=2) == [("a-olives", "2 olives")]
    [hook] = [hook for hook in kata.json("plugins", "hooks") if hook["name"] == "kata_toppings"]
    assert (hook["summary"], hook["implementations"]) == ("Collect: what goes on top.", ["a-olives"])


def test_the_declaring_plugin_is_imported_only_when_its_hook_is_called(kata, tmp_path):
    env = declaring_package(tmp_path)
    add_file(kata, "olives", IMPLEMENTS + PROMPTS)
    [run] = kata.start()
    kata.json("stage", "start", run)
    result = kata.process("step", "next", run, "--json", env=env)
    assert ("Add some." in result.data["prompt"], result.err) == (True, "")
    assert not (tmp_path / "site/pizza.py.imported").exists()
    assert script(kata, CALLS, env) == "[Answer(plugin='olives', value='3 olives')]"


def test_a_disabled_plugins_hook_has_no_answers_and_causes_no_warning(kata, tmp_path):
    env = declaring_package(tmp_path)
    add_file(kata, "olives", IMPLEMENTS)
    kata.project().configure({"plugins": {"disabled": ["pizza"]}})
    assert script(kata, CALLS, env) == "[]"
    assert kata.process("plugins", "list", "--json", env=env).data[-1]["state"] == "active"
    assert not (tmp_path / "site/pizza.py.imported").exists()
    assert "3 olives" in script(kata, "import pizza\n" + CALLS.replace("'kata_toppings'", "pizza.kata_toppings"), env)


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        (IMPLEMENTS.replace("(size)", "(crust)"), "unknown argument `crust`. It may take: size, settings, config"),
        (IMPLEMENTS.replace("toppings", "topings"), "Did you mean `kata_toppings`?"),
        (DECLARES, "can't declare `kata_toppings`"),
        (DECLARES.replace("kata_toppings", "kata_analyze"), "can't declare `kata_analyze`"),
    ],
)
def test_a_mistake_with_an_added_hook_is_reported(kata, tmp_path, source, problem):
    add_file(kata, "olives", source)
    assert problem in kata.process("plugins", "list", "--json", env=declaring_package(tmp_path)).data[-1]["reason"]


def test_brackets_must_list_the_hooks_that_a_plugin_declares(kata, tmp_path):
    listed = kata.process("plugins", "list", "--json", env=declaring_package(tmp_path, "[kata_addhooks]")).data
    assert "does not list `kata_toppings`" in listed[-1]["reason"]


def test_calling_a_hook_that_nobody_declares_is_an_error(kata):
    with pytest.raises(NotFound, match="Did you mean 'kata_analyze'"):
        kata.project().plugins.call("kata_analyse", str)


def test_a_strict_call_passes_on_a_kata_error_unchanged(kata):
    refusal = Blocked("Not today.", code="closed", until="Monday")

    def refuse():
        raise refusal

    with pytest.raises(Blocked) as raised:
        kata.project(mine=plugin(refuse_bypass=refuse)).plugins.call("kata_refuse_bypass", str, strict=True)
    assert raised.value is refusal


@pytest.mark.parametrize("function", [lambda: 1 / 0, lambda: 7], ids=["raises", "returns a number"])
def test_a_strict_call_names_the_plugin_for_any_other_failure(kata, function):
    plugins = kata.project(mine=plugin(refuse_bypass=function)).plugins
    with pytest.raises(KataError, match="Plugin 'mine' in kata_refuse_bypass") as raised:
        plugins.call("kata_refuse_bypass", instance_of(str), strict=True)
    assert (raised.value.code, raised.value.details) == ("plugin-failed", {"plugin": "mine"})


def test_a_package_publishes_a_method_of_a_group(kata, tmp_path):
    source = "def place(project, suffix):\n    return project.kata_dir.name + suffix\n"
    env = add_package(tmp_path / "site", "oven", "[kata.api]\nRuns.place = oven:place\nRuns.get = oven:place\n", source)
    code = "from kata import Project\np = Project()\nprint(p.runs.place('!'), p.runs.get.__name__, hasattr(p, 'place'))"
    assert script(kata, code, env) == ".kata! get False"


def test_nothing_is_stored_when_a_masking_plugin_fails(kata):
    [run] = kata.start()
    runs = kata.project(mine=plugin(mask_secrets=lambda: 1 / 0)).runs
    with pytest.raises(KataError, match="Plugin 'mine' in kata_mask_secrets"):
        runs.record_stop(run, "run-blocked", reason="A secret")
    assert [event.type for event in runs.events(run)] == ["run-started"]


def test_a_package_publishes_names_on_kata_and_on_a_project(kata, tmp_path):
    source = "class Oven:\n    def __init__(self, project):\n        self.place = project.kata_dir.name\n"
    env = add_package(tmp_path / "site", "oven", "[kata.api]\nOven = oven:Oven\nProject.oven = oven:Oven\n", source)
    code = "from kata import *\nprint(Oven.__module__, Project().oven.place, hasattr(Project(), 'hob'))"
    assert script(kata, code, env) == "oven .kata False"


def test_an_early_hook_imports_only_packages_that_list_it_and_skips_a_broken_one(kata, tmp_path):
    site = tmp_path / "site"
    add_package(site, "broken", "[kata.plugins]\nbroken = broken [kata_early]\n", "1 / 0")
    add_package(site, "other", "[kata.plugins]\nother = other\n", "print('imported')\n" + analyzer("..."))
    env = add_package(site, "early", "[kata.plugins]\nearly = early [kata_early]\n", "def kata_early(): return 7")
    output = script(kata, "from kata.installed import *\nprint([f() for f in implementations('kata_early')])", env)
    assert ("[7]" in output, "Plugin 'broken'" in output, "imported" in output) == (True, True, False)
