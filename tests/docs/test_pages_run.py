"""Each `kata` line in the `sh` and `console` blocks of the README and the manual runs, and prints what is shown.

A page's commands are typed in order, in one repository. Its scene below is what happens between them, such as the edit
that the text supposes. A page with no scene starts after `kata init`.
"""

import pytest

from kata import KataError
from kata_plugins.sandbox.api import Sandbox
from support.cli import git
from support.manual import agent
from support.manual.forge import forge_for, merging_each_request, review_three_bets
from support.manual.pages import MANUAL, ROOT, examples, match_output
from support.manual.reader import Reader

#: The commands that begin so are only parsed, by `test_shown_commands.py`. Beside each is the test that runs it.
ONLY_PARSED = {
    # These need a Temporal server.
    "kata fleet worker": "test_a_cycle_comes_back_as_if_driven_here_and_lands",
    "kata cycle drive latest --fleet": "test_a_cycle_comes_back_as_if_driven_here_and_lands",
    "kata fleet status": "test_a_killed_worker_costs_only_the_step_in_hand",
    "kata fleet cancel": "test_a_run_can_be_taken_back_with_neither_server_nor_remote",
    # This needs a history of a dozen tasks.
    "kata method improve": "test_improve_finds_a_planted_gain_on_the_learning_set_and_proposes_it_once_confirmed",
}


def needs_the_sandbox():
    try:
        Sandbox.require()
    except KataError as error:
        pytest.skip(f"The rest of the page needs the sandbox. {error}")


def check(reader):
    git(reader.root, "switch", "--create", "cap")
    agent.cap_the_fee(reader.root)
    agent.write_the_caps_test(reader.root)


def readme(reader):
    check(reader)
    reader.read_through("kata check")
    reader.commit("Cap the fee at 500")
    git(reader.root, "switch", "main")
    reader.read_through("kata init")
    with forge_for(reader) as hub:
        reader.read_through("kata begin")
        review_three_bets(reader, hub)
        reader.read_through("kata plan", code=3)
        reader.read_the_rest()


def working(reader):
    reader.read_up_to("kata begin")
    reader.commit("Set kata up")
    reader.read_through("kata begin")
    agent.cap_the_fee(reader.root)
    reader.read_through("kata done", code=3)
    agent.write_the_caps_test(reader.root)
    reader.read_up_to("kata done --no-test")
    reader.kata.write("library/log.py", "print('Charged')\n")
    reader.read_up_to("kata done --decision")
    reader.kata.write(reader.kata.json("next")["outputs"][0]["path"], "The cookie is never set.\n")


def unattended(reader):
    reader.set_kata_up()
    reader.read_up_to('kata begin "Add PDF export"')
    needs_the_sandbox()


def review(reader):
    reader.set_kata_up()
    reader.kata.error("begin", "Add CSV import", "--executor", "codex", code=3)
    for option in ("--squash", "--rework"):
        reader.read_up_to(f"kata land {option}")
        reader.kata.json("begin", f"Add a feature for {option}", "--executor", "codex")


def pull_requests(reader):
    with forge_for(reader) as hub:
        with merging_each_request(hub):
            reader.read_through("kata begin '#12'")
        reader.read_up_to("kata done")
        worktree = reader.kata.json("run", "status", "latest")["workDir"]
        agent.cap_the_fee(worktree)
        agent.write_the_caps_test(worktree)
        reader.read_the_rest()


def planning(reader):
    reader.set_kata_up()
    reader.kata.write("issues.json", [{"number": 7, "title": "Fix the login loop", "body": "", "state": "OPEN"}])
    reader.commit("Keep the issues")
    reader.read_through("kata plan", code=3)


def improving(reader):
    agent.cap_the_fee(reader.root)
    agent.write_the_caps_test(reader.root)
    reader.commit("Cap the fee at 500")
    with forge_for(reader) as hub:
        review_three_bets(reader, hub)
        reader.read_through("kata method mine")
    needs_the_sandbox()
    # Each task costs two replays, so the trial gets only one.
    for task in sorted(reader.kata.dir.glob("tasks/*.json"))[1:]:
        task.unlink()


SCENES = {
    scene.__name__: scene for scene in (readme, check, working, unattended, review, pull_requests, planning, improving)
}


@pytest.mark.timeout(900)  # One case is a whole page, with several drives.
@pytest.mark.parametrize("page", [ROOT / "README.md", *MANUAL], ids=lambda page: page.name)
def test_a_pages_commands_run_and_print_what_it_shows(page, tmp_path, monkeypatch):
    reader = Reader(page, tmp_path, monkeypatch)
    for start in ONLY_PARSED:
        reader.pass_over(start)
    scene = SCENES.get(page.stem.lower().replace("-", "_"), Reader.set_kata_up)
    scene(reader)
    reader.read_the_rest()


def test_each_command_that_is_only_parsed_is_shown_and_has_a_test():
    shown = [example.line for page in MANUAL for example in examples(page)]
    tests = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/plugins/**/test_*.py"))
    for start, test in ONLY_PARSED.items():
        assert any(line.startswith(start) for line in shown), start
        assert f"def {test}(" in tests, test


def test_shown_output_may_differ_in_its_ids_and_leave_out_lines():
    shown = ["Landed aa69ab41 at 14:02, in /home/me/shop.", "...", "The end of ..."]
    printed = "Landed 0123abcd at 09:30, in /tmp/x/shop.\nOne\nTwo\nThe end of it all\n"
    assert match_output(shown, printed) == {"aa69ab41": "0123abcd"}


@pytest.mark.parametrize("printed", ["proven: 2 tests.", "proven: 1 test.\nMore", "First\nproven: 1 test.", ""])
def test_any_other_difference_from_the_shown_output_is_noticed(printed):
    assert match_output(["proven: 1 test."], printed) is None
