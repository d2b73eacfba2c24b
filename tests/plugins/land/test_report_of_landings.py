"""The report's first screen and `kata stats`, in a project whose work is merged."""

import re
import shlex
from html import unescape

import pytest

from support.ui import Server


def first_screen(kata, cycle="latest"):
    return kata("report", cycle).out.partition("\n---\n")[0].replace("\\", "")


def test_the_first_screen_says_what_was_merged_how_and_what_waits_with_no_id_in_a_heading(kata, built, drive):
    clean, redone, waiting = built({"a": "a"}, {"b": "b"}, {"c": "c"})
    kata.json("run", "rework", redone, "--to", "build", "--reason", "Name it better")
    drive()
    for run in (clean, redone):
        kata.json("run", "land", run)
    screen = first_screen(kata)
    assert re.findall("^#+ (.*)", screen, re.MULTILINE) == [
        kata.project().config.project.name or kata.root.name,
        "Merged: 2 of 3 tasks",
        "Merged as delivered: 50% (1 of 2)",
        "Waiting for you: 1 task",
        "No change to the way of working was measured",
        "What to do next",
    ]
    assert "- **Bet 0**\n- **Bet 1** A person sent it back.\n" in screen
    assert f"`kata land {waiting[:8]}`" in screen

    cycle = kata.project().cycles.get("latest").id[:8]
    page = kata("report", "--format", "html").out
    assert cycle not in page + kata("report").out + kata("stats").out
    assert "href" not in page

    stats = kata.json("stats")
    [step] = stats["cycles"][0]["steps"]
    assert step["rejections"] == stats["delivery"]["all"]["setbacks"]["rejected"] == 1


def test_inside_the_ui_it_has_the_runs_of_the_inbox_and_every_link_leads_to_a_page(kata, built):
    runs = built({"a": "a"}, {"b": "b"})
    kata.json("cooldown", "latest")
    kata.start("Later")
    cycle = kata.project().cycles.all()[0].id
    with Server(kata.argv(), kata.root) as ui:
        page, inbox = ui.text(f"/cycles/{cycle}/report"), ui.text("/")
        waiting = re.search('<section id="waiting".*?</section>', page, re.DOTALL)[0]
        assert "Waiting for you: 2 tasks" in waiting
        assert all(f'href="/runs/{run}' in waiting and f'href="/runs/{run}' in inbox for run in runs)
        links = set(re.findall('href="(.*?)"', page))
        assert {"/", f"/cycles/{cycle}"} <= links
        assert {ui.request(link).status for link in links} == {200}


def commands_in(kata, form):
    text = kata("report", "latest", "--format", form).out
    if form == "html":
        return [unescape(one) for one in re.findall(r"(?:<code>|<td[^>]*>)(kata .*?)<", re.sub("</?span>", "", text))]
    return re.findall(r"(?:`|\| )(kata .*?)(?:`| \|)", text)


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_every_command_of_the_report_runs_as_printed(kata, built, form):
    first, second = built({"a": "a"}, {"b": "b"})
    for run, gap in ((first, "No load test of the search"), (second, "The search has no load test")):
        kata.json("gap", "record", run, gap, "--severity", "high", "--kind", "defect")
    for number in range(2):
        kata.json("cycle", "add-bet", "latest", f"By hand {number}", "--gyo", "build", "--appetite", 10)
    asked, begun = (bet.run_id for bet in kata.project().cycles.get("latest").bets[2:])
    kata.json("ask", asked, "Red or blue?")
    kata.json("stage", "start", begun)
    done = set()

    def run_what_it_prints():
        for command in dict.fromkeys(commands_in(kata, form)):
            result = kata(*shlex.split(command.replace("ANSWER", "Blue"))[1:])
            assert result.code == 0, f"{command}: {result.out}{result.err}"
            done.add(re.match("kata( [a-z]+\\b)+", command)[0])

    run_what_it_prints()
    for run in (asked, begun):
        kata.json("run", "fail", run, "--reason", "Not now")
    run_what_it_prints()
    run_what_it_prints()
    verbs = ("land", "approve", "next", "gap link", "cooldown", "proposal show", "proposal accept")
    assert [verb for verb in verbs if not any(one.startswith(f"kata {verb}") for one in done)] == []
