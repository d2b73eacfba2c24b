import os

import pytest

from kata_plugins.executors.api import find_executors
from support.plugins import add_file, add_package, analyzer, proposed

GOOD = analyzer("yield idea('Good')")
UNPRINTABLE = "class Odd(Exception):\n    def __str__(self): return self.missing\n"


@pytest.mark.parametrize(
    ("source", "message", "kept"),
    [
        ("import no_such_library", "No module named 'no_such_library'", []),
        ("def (", "broken.py:5", []),
        ("sys.exit(0)", "sys.exit(0)", []),
        (analyzer("1 / 0"), "broken.py:7", []),
        (analyzer("sys.exit(4)"), "sys.exit(4)", []),
        (analyzer("yield idea('Half'); raise OSError('gone')"), "OSError: gone", ["Half"]),
        (analyzer("return 42"), "it returned 42", []),
        (analyzer("return ['text', idea('Valid')]"), "it returned 'text'", ["Valid"]),
        (analyzer("raise ValueError('\\ud800')"), "ValueError: ?", []),
        (UNPRINTABLE + analyzer("raise Odd"), "Odd", []),
        (analyzer("context.summaries.clear()"), "read-only", []),
        (analyzer("context.cycle.bets.pop()"), "read-only", []),
        (analyzer("context.summaries[0].artifact_paths.append('x')"), "read-only", []),
        (analyzer("context.summaries[0].extras['x'] = 1"), "read-only", []),
        (analyzer("context.cycle.bets[0].description = 'x'"), "frozen", []),
        (analyzer("context.summaries = []"), "FrozenInstanceError", []),
        (analyzer("config.plugins.required.append('x')", "config"), "read-only", []),
    ],
)
def test_a_broken_plugin_costs_only_its_own_results(kata, source, message, kept):
    kata.start()
    add_file(kata, "a-good-one", GOOD)
    add_file(kata, "broken", source)
    cooldown = kata.json("cooldown", "latest")
    [diagnostic] = cooldown["diagnostics"]
    assert diagnostic["plugin"] == "broken"
    assert message in diagnostic["message"]
    assert sorted(proposed(cooldown)) == ["Good", *kept]
    assert len(proposed(cooldown, "unfinished")) == 1
    stored = kata.project().cooldowns.get("latest").diagnostics[0].message
    assert stored == diagnostic["message"].replace(str(kata.root), "[project]")


def test_every_kind_of_print_goes_to_stderr(kata):
    kata.start()
    noise = (
        "print('hook'); os.write(1, b'descriptor\\n'); sys.__stdout__.write('original\\n'); "
        "subprocess.run([sys.executable, '-c', 'print(\"child\")']); yield idea('Loud')"
    )
    add_file(kata, "loud", f"import atexit\natexit.register(print, 'exit')\nprint('import')\n{analyzer(noise)}")
    result = kata.process("cooldown", "latest", "--json")
    assert proposed(result.data) == ["Loud"]
    lines = [line for line in result.err.splitlines() if " " not in line.strip()]  # A slow machine adds progress.
    assert sorted(filter(None, lines)) == ["child", "descriptor", "exit", "hook", "import", "original"]


def test_a_plugin_that_rewraps_stdout_leaves_stderr_open(kata):
    kata.start()
    add_file(kata, "wraps", "import io\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\n" + analyzer("1 / 0"))
    result = kata.process("cooldown", "latest", "--json")
    assert (result.code, [d["plugin"] for d in result.data["diagnostics"]]) == (0, ["wraps"])
    assert "ZeroDivisionError" in result.err


def test_a_package_with_malformed_entry_points_is_one_failed_plugin(kata, tmp_path):
    kata.start()
    env = add_package(tmp_path / "site", "bad_value", "[kata.plugins]\nbad_value = my-plugin\n")
    result = kata.process("cooldown", "latest", "--json", env=env)
    assert [d["plugin"] for d in result.data["diagnostics"]] == ["bad_value"]
    assert len(proposed(result.data, "unfinished")) == 1


@pytest.mark.parametrize("strict", [True, False], ids=["strict", "required"])
@pytest.mark.parametrize(
    ("source", "trust"),
    [("1 / 0", True), (GOOD, False), ("@hookimpl\ndef kata_report_sections(): return 1", True)],
    ids=["import", "untrusted", "last-hook"],
)
def test_a_problem_that_must_not_pass_writes_nothing(kata, strict, source, trust):
    kata.start()
    kata.write(".kata/config.json", {"plugins": {"required": [] if strict else ["mine"]}})
    add_file(kata, "mine", source, trust=trust)
    before = kata.snapshot()
    error = kata.error("cooldown", "latest", *["--strict"] * strict)
    assert (error["code"], error["plugin"]) == ("plugin-failed", "mine")
    assert kata.snapshot() == before


@pytest.mark.parametrize(("name", "why"), [("absent", "not installed"), ("learning", "disabled")])
def test_a_required_plugin_must_be_installed_and_enabled(kata, name, why):
    kata.start()
    kata.write(".kata/config.json", {"plugins": {"required": [name], "disabled": ["learning"]}})
    before = kata.snapshot()
    assert why in kata.error("cooldown", "latest")["message"]
    assert kata.snapshot() == before


def test_a_disabled_plugin_is_not_imported(kata):
    kata.start()
    mark = kata.root / "imported"
    add_file(kata, "mine", f"open({str(mark)!r}, 'w').close()\n{GOOD}")
    kata.write(".kata/config.json", {"plugins": {"disabled": ["mine", "unfinished"]}})
    assert kata.json("cooldown", "latest", "--strict")["proposals"] == []
    assert kata.json("plugins", "list")[-1]["state"] == "disabled"
    assert not mark.exists()


def test_threads_that_need_a_plugin_at_once_load_it_once(kata, recwarn):
    from concurrent.futures import ThreadPoolExecutor
    from time import sleep

    from kata import Executor, hookimpl

    class Slow:
        loads = 0

        @hookimpl
        def kata_settings_model(self):
            Slow.loads += 1
            sleep(0.2)

        @hookimpl
        def kata_executors(self):
            yield Executor(name="slow", run=print)

    project = kata.project(slow=Slow())
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: "slow" in find_executors(project), range(4)))
    assert (found, Slow.loads, list(recwarn)) == ([True] * 4, 1, [])


def test_a_package_whose_entry_points_file_is_damaged_is_named_and_left_out(kata, tmp_path):
    env = add_package(tmp_path / "site", "damaged", "[kata.plugins]\nno equals sign\n")
    result = kata.process("--help", env=env)
    assert (result.code, "entry points of damaged" in result.err) == (0, True)


def test_a_package_that_is_on_the_path_twice_is_one_plugin(kata, tmp_path):
    for site in ("one", "two"):
        env = add_package(tmp_path / site, "twice", "[kata.plugins]\ntwice = twice\n", GOOD)
    env["PYTHONPATH"] += os.pathsep + str(tmp_path / "one")
    listed = kata.process("plugins", "list", "--json", env=env).data
    assert [plugin["state"] for plugin in listed if plugin["name"] == "twice"] == ["active"]
