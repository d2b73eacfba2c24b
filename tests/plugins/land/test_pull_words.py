"""What people and workers read about a pull request, on a real Gitea."""

import re
import shlex
import sys
from html import unescape
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from kata_plugins.land.pulls.body import with_body
from kata_plugins.land.pulls.concerns import whole_proof
from kata_plugins.overview.api import RunProof
from kata_plugins.proof.api import Prover
from support.changes import PYTEST
from support.cli import git
from support.fleet import wait_until
from support.gitea import Repository
from support.shop import CAP, FIX, TESTS, Shop
from support.ui import Server


class Hosted(Shop):
    def host(self, monkeypatch, **options):
        self.configure("forge", kind="gitea")
        self.open(**options)
        self.forge = Repository(self.root)
        monkeypatch.setenv("GITEA_TOKEN", self.forge.server.tokens["bot"])
        return self

    def send(self, script):
        ending = self.work(script, "--pr")
        assert ending["status"] == "completed", ending
        return self.forge.request(ending["pullRequest"]["number"])


@pytest.fixture
def shop(bare, tmp_path):
    return Hosted(bare, tmp_path / "team")


def leaving(name, text):
    return f'printf %s {shlex.quote(text)} > "$KATA_OUTPUT_DIR/{name}"'


def open_part(body):
    return body.partition("<details>")[0]


def test_a_request_says_what_is_proven_and_what_to_look_at_and_a_rework_is_told_and_answered(shop, monkeypatch):
    shop.host(monkeypatch, bets=["Cap the fee at 500\n\n## Why\n\nA late book cost 9,000."])
    notes = leaving("change-notes.md", "# Notes\n\nThe fee stops at 500.\n\nI left the rate alone.")
    gap = "kata gap record $KATA_RUN 'Refunds are not capped' --severity medium"
    decision = "kata decision record $KATA_RUN --type design --selected min --confidence 0.9 --reasoning Plain"
    request = shop.send(f"{FIX}; echo 'RATE = 25' > rates.py; {notes}; {gap}; {decision}")
    shown = open_part(request["body"])
    assert request["title"] == "Cap the fee at 500"
    assert "**What changed:** The fee stops at 500.\n" in shown
    assert "**Why:** Cap the fee at 500. A late book cost 9,000.\n" in shown
    assert re.search(r"Proof: proven.*\n- `tests/test_cap.py::test_cap`", shown)
    assert (
        "- No test notices the change at rates.py.\n- An unresolved problem (medium): Refunds are not capped" in shown
    )
    assert "confidence" not in shown
    assert "I left the rate alone." in request["body"].removeprefix(shown)

    url, number = request["html_url"], request["number"]
    for command in (["status"], ["run", "list"], ["run", "status", shop.run], ["run", "report", shop.run]):
        said = shop.kata(*command).out
        assert f"Pull request {url} is open." in said
        assert "kata land" not in said
    rows = [*shop.kata.json("status")["runs"], *shop.kata.json("run", "list"), shop.do("run status")]
    for row in (*rows, shop.do("run report")):
        assert row["pullRequest"] == {"number": number, "url": url, "state": "open"}
    with Server([sys.executable, "-m", "kata"], shop.root) as inbox:
        page = inbox.text(f"/runs/{shop.run}")
        assert f'href="{url}"' in page
        assert f'href="{url}"' in inbox.text("/cycles/latest")
        assert "Open a pull request" not in page + inbox.text("/")

    shop.forge.api("reviewer", "PATCH", f"/issues/{number}", body=f"Mine.\r\n\r\n{request['body']}\r\nMine too.")
    shop.forge.set_status(request["head"]["sha"], "failure", "test_refund failed")
    shop.forge.review(number, "REQUEST_CHANGES", "Nearly.", [("fees.py", 2, "Name the 500.\n## Not a section")])
    reworked = shop.send(f"rm rates.py; {leaving('change-notes.md', 'Removed the rates.')}")
    prompt = shop.prompt(2)
    assert "The check `ci/tests` fails:\n> test_refund failed" in prompt
    assert "`reviewer` wrote on `fees.py:2`:\n> Name the 500.\n> ## Not a section" in prompt
    assert re.fullmatch(r"(?s)Mine\.\s+<!-- kata:begin.*Removed the rates.*kata:end -->\s+Mine too\.", reworked["body"])
    assert "The fee stops at 500.\n\n**In the last rework:** Removed the rates." in reworked["body"]
    assert "rates.py" not in open_part(reworked["body"])
    [answer] = shop.forge.comments(number, by="bot")
    assert re.search(rf"\[A comment by reviewer\]\({url}\S+\) on `fees.py:2`: Name the 500", answer)
    assert reworked["head"]["sha"][:7] in answer
    assert "Removed the rates." in answer
    assert "Proof: proven" in answer

    shop.forge.review(number, "REQUEST_CHANGES", "Use a table.")
    shop.send(leaving("change-notes.md", "No change.\n\nA table is too much."))
    assert "Name the 500." not in shop.prompt(3)
    answer = shop.forge.comments(number, by="bot")[1]
    assert "The rework changed no file." in answer
    assert "A table is too much." in answer


@pytest.mark.parametrize(
    ("script", "warning"),
    [
        (f"{CAP}; {leaving('no-test.md', 'It is too simple.')}", r"Proof: unproven\..*It is too simple"),
        (f"{FIX}; sed -i '3,$d' {TESTS}", rf"Proof: tests-changed\..*\n> - `{TESTS}::test_a_day`"),
    ],
    ids=["unproven", "tests-changed"],
)
def test_unproven_work_and_changed_tests_come_first(shop, monkeypatch, script, warning):
    body = shop.host(monkeypatch).send(script)["body"]
    assert re.match(rf"<!-- kata:begin -->\n\n> \[!WARNING\]\n> \*\*{warning}", body)


def test_a_workers_text_does_nothing_on_the_forge_and_the_bets_own_issue_is_closed(shop, monkeypatch):
    monkeypatch.setenv("SHOP_API_TOKEN", "hunter2-hunter2-hunter2")
    forge = shop.host(monkeypatch).forge
    own, other = (forge.open_issue(title, user="owner") for title in ("Own", "Other"))
    cycle_file = f".kata/cycles/{shop.do('run status')['run']['cycleId']}.json"
    shop.edit(cycle_file, lambda cycle: cycle["bets"][0].update(issueRefs=[f"#{own}", "JIRA-2"]))
    references = [f"#{other}", f"!{other}", f"{forge.name}#{other}", f"{forge.web_url}/issues/{other}"]
    commands = " ".join(f"Fixes {reference} " for reference in references) + "@stranger "
    markup = "![a](/a.png) <img src=/b.png> [[c.png]] </details>\n<!-- kata:end -->\n```\n"
    text = f"{commands}{markup}hunter2-hunter2-hunter2 {shop.root}/fees.py\n\n{commands}{markup}"
    message = leaving(".commit-message", f"Fixes #{other} for @stranger\n\n{commands}")
    request = shop.send(f"{FIX}; {leaving('change-notes.md', text)}; {message}")
    body, number = request["body"], request["number"]
    assert "hunter2" not in body
    assert str(shop.root) not in body
    assert sys.executable not in body
    assert body.count("<!-- kata:end -->") == 1

    with build_opener(ProxyHandler({})).open(request["html_url"]) as reply:
        page = reply.read().decode()
    assert "[c.png]]" in unescape(page)
    assert not re.search(r'<img[^>]*[abc]\.png|href="/stranger"', page)

    forge.merge(number, "merge")
    wait_until(lambda: forge.api("owner", "GET", f"/issues/{own}")["state"] == "closed")
    # Gitea reads commits in a queue. Once it has acted on a later one, it has read the request's.
    last = forge.open_issue("Last", user="owner")
    forge.commit("main", {"last": "Last"}, user="owner", message=f"Fixes #{last}")
    wait_until(lambda: forge.api("owner", "GET", f"/issues/{last}")["state"] == "closed")
    assert forge.api("owner", "GET", f"/issues/{other}")["state"] == "open"
    assert not forge.api("owner", "GET", f"/issues/{other}/timeline")
    mentioned = forge.server.api("stranger", "GET", "/repos/issues/search?mentioned=true&state=all")
    assert request["html_url"] not in [one["html_url"] for one in mentioned]


def test_the_body_of_a_large_run_fits_one_screen(shop, monkeypatch):
    shop.host(monkeypatch, bets=["Cap the fee\n\n" + "Because & " * 2000])
    tests = (
        "for n in $(seq 120); do printf 'def test_%s():\\n    assert fee(99) == 500\\n' $n; done >> tests/test_cap.py"
    )
    files = "mkdir docs; for n in $(seq 900); do echo $n > docs/page-$n.md; done"
    gaps = 'for n in $(seq 7); do kata gap record $KATA_RUN "Gap $n $(seq 300 | xargs)" --severity low; done'
    body = shop.send(f"{FIX}; {tests}; {files}; {gaps}; {leaving('change-notes.md', '`' * 50_000)}")["body"]
    assert len(open_part(body).splitlines()) <= 25
    assert len(open_part(body)) < 3500
    assert len(body) < 50_000
    assert "Files (902)" in body


def test_a_bypass_an_unsure_decision_and_a_closing_commit_by_hand_are_pointed_out(shop, monkeypatch):
    shop.host(monkeypatch).work(FIX)
    decision = ("--type", "design", "--selected", "A fixed cap", "--confidence", "0.3", "--reasoning", "A guess.")
    git(shop.do("run status")["workDir"], "commit", "--allow-empty", "-m", "Fixes #99")
    shop.do("run rework", "--to", "build", "--reason", "Think again.")
    shop.do("stage start")
    shop.do("decision record", *decision, "--yolo")
    shown = open_part(shop.send("")["body"])
    assert "- A check was bypassed in write-change (yolo): A guess." in shown
    assert re.search(r"- The message of commit \w+ closes an issue", shown)
    assert "- Chosen with 30% confidence: A fixed cap. A guess." in shown


def test_each_command_that_is_printed_for_work_by_hand_runs_without_a_worker(shop, monkeypatch):
    def last_command(said):
        return re.findall(r"kata ((?:land|next) .*)", said.out + said.err)[-1].split()

    shop.host(monkeypatch)
    brief = shop.kata.json("begin", "Add a notice", "--pr")
    notice = Path(re.search(r"Work in (\S+),", brief["prompt"])[1], "NOTICE.md")
    notice.write_text("Hello.\n")
    shop.kata(*last_command(shop.kata("done", brief["runId"])))
    shop.forge.review(1, "REQUEST_CHANGES", "Say more.\n\n```suggestion\nHello, all.\n```")
    feedback = shop.kata(*last_command(shop.kata("status")))
    sent_back = shop.kata(*last_command(feedback))
    assert "> Say more." in shop.kata(*last_command(sent_back)).out
    notice.write_text("Hello, all.\n")
    shop.kata(*last_command(shop.kata("done", brief["runId"])))
    [answer] = shop.forge.comments(1, by="bot")
    assert "): Say more.\n" in answer


def test_a_test_that_was_changed_after_it_failed_is_still_named_once_the_commit_is_checked_again():
    recorded = RunProof(proof="tests-changed", summary="It was changed.", tests={"changed": ["a"]})
    proof = whole_proof(RunProof(proof="proven", summary="It passes.", tests={"proving": ["a", "b"]}), recorded)
    assert proof == recorded.replace(tests={"changed": ["a"], "proving": ["b"]})


def test_a_body_that_has_lost_a_marker_loses_none_of_its_text():
    first, second = (f"<!-- kata:begin -->\n{text}\n<!-- kata:end -->" for text in ("First", r"Second \1"))
    edited = "<!-- kata:begin -->\nOld\n\nMine."
    assert with_body(with_body(edited, first), second) == f"{edited}\n\n{second}"


def test_a_stacked_request_names_the_one_below_and_lists_only_its_own_files(shop, monkeypatch):
    shop.host(monkeypatch, bets=["Cap the fee at 500", "Explain the cap"])
    below, above = shop.kata.project().cycles.get("latest").bets
    shop.kata.json("cycle", "update-bet", above.id, "--after", below.id)
    shop.drive_cycle(f"if test -e tests/test_cap.py; then echo Capped. > README.md; else {FIX}; fi", "--pr")
    first, second = shop.forge.requests()
    assert "stacked" not in first["body"]
    assert f"stacked on #{first['number']}," in second["body"]
    assert "Files (1)" in second["body"]


def test_no_hunk_is_tried_once_the_time_for_them_is_up(shop):
    shop.open().kata.write("rates.py", "RATE = 25\n")
    prover = Prover(shop.root, PYTEST, timeout=120)
    assert prover.prove("HEAD", hunks=True).unnoticed_hunks == ["rates.py"]
    assert prover.prove("HEAD", hunks=True, hunk_seconds=0).unnoticed_hunks == []
