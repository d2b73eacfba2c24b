"""The cycle that the demo plays out, in a small library's code."""

import shlex
import sys
from typing import Any

from kata_plugins.demo.improvement import improve
from kata_plugins.demo.terminal import Terminal
from kata_plugins.git.api import Git

_FEES = "def late_fee(days):\n    return {}\n"
_TESTS = """\
import unittest

from fees import late_fee


class LateFee(unittest.TestCase):
    def test_is_capped(self):
        self.assertEqual(late_fee(100), 500)
"""
_EARLY_RETURN_TEST = """
    def test_is_nothing_for_an_early_return(self):
        self.assertEqual(late_fee(-2), 0)
"""
_FINDING = "A book returned early gets a negative fee."


def tell(terminal: Terminal) -> dict[str, Any]:
    fees, scanners, reminders = _plan(terminal)
    _fix_the_fees(terminal, fees)
    _review_the_fees(terminal, fees)
    _compare_scanners(terminal, scanners)
    _stall_on_reminders(terminal, reminders)
    results = _cool_down(terminal)
    improve(terminal)
    return results


def _plan(terminal: Terminal) -> list[str]:
    terminal.write("fees.py", _FEES.format("25 * days"))
    terminal.write("test_fees.py", _TESTS)
    terminal.write(".gitignore", "/*.md\n/report.html\n")
    _commit(Git(terminal.folder))
    terminal.narrate("A small project with a failing test. Plan a cycle of three bets.")
    tests = f'"{sys.executable}" -B -m unittest -q'
    terminal.show(f"init --test-command {shlex.quote(tests)}")
    terminal.ask("cycle new --name Spring --budget 200000")
    terminal.ask("cycle add-bet Spring 'Cap late fees' --gyo build,review --appetite 30")
    terminal.ask("cycle add-bet Spring 'Compare barcode scanners' --gyo research --appetite 10")
    terminal.ask("cycle add-bet Spring 'Email overdue reminders' --kata full-feature --appetite 40")
    terminal.show("cycle start Spring")
    return [run["shortId"] for run in terminal.ask("run list --cycle Spring")]


def _commit(git: Git) -> None:
    """A first commit lets the run's report list the changed files. Without git, the demo goes on."""
    settings = ["user.name=kata demo", "user.email=demo@example.invalid", "commit.gpgSign=false"]
    options = [word for setting in settings for word in ("-c", setting)]
    if git.succeeds("init") and git.succeeds("add", "."):
        git.succeeds(*options, "commit", "--no-verify", "--message", "Charge late fees")


def _fix_the_fees(terminal: Terminal, run: str) -> None:
    terminal.narrate("The first agent writes its notes and claims to be done. Kata runs the tests itself.")
    terminal.show(f"stage start {run}")
    _decide(terminal, run, "--type fee-cap --selected flat --confidence 80%", "It is easy to explain", "good")
    terminal.write("change-notes.md", "Late fees now stop at 500 cents.\n")
    terminal.show(f"artifact record {run} --file change-notes.md")
    terminal.show(f"step complete {run}", exits=3)
    terminal.narrate("With the code really fixed, the gate opens.")
    terminal.write("fees.py", _FEES.format("min(25 * days, 500)"))
    terminal.show(f"step complete {run}")
    terminal.show(f"stage complete {run}")


def _review_the_fees(terminal: Terminal, run: str) -> None:
    terminal.narrate(f"The tests pass, but the review says `Verdict: needs work`. {_FINDING}")
    _hand_in(terminal, run, "review-findings.md", f"Verdict: needs work\n\n{_FINDING}\n")
    terminal.show(f"step complete {run}", exits=3)
    [rework] = terminal.ask(f"step next {run}")["next"]
    terminal.show(rework.removeprefix("kata "))

    terminal.narrate("The builder's next prompt carries the findings.")
    terminal.show_part(f"step next {run}", first="## Round 2", last=_FINDING)

    terminal.narrate("The builder fixes it and adds a test. This time the review says `Verdict: ready`.")
    terminal.write("fees.py", _FEES.format("max(0, min(25 * days, 500))"))
    terminal.write("test_fees.py", _TESTS + _EARLY_RETURN_TEST)
    terminal.write("change-notes.md", "Late fees stay between 0 and 500 cents.\n")
    terminal.ask(f"artifact record {run} --file change-notes.md")
    terminal.show(f"step complete {run}")
    terminal.ask(f"stage complete {run}")
    _hand_in(terminal, run, "review-findings.md", "Verdict: ready\n")
    terminal.show(f"step complete {run}")
    terminal.show(f"stage complete {run}")
    terminal.ask(f"usage record {run} --input-tokens 38000 --output-tokens 4000")

    terminal.narrate("The evidence for whoever signs, ready to be a pull request's body.")
    terminal.show(f"run report {run}")


def _hand_in(terminal: Terminal, run: str, file: str, text: str) -> None:
    """Start the run's next stage, and record its artifact."""
    terminal.ask(f"stage start {run}")
    terminal.write(file, text)
    terminal.ask(f"artifact record {run} --file {file}")


def _compare_scanners(terminal: Terminal, run: str) -> None:
    terminal.narrate("The second bet is research only. Its agent notes something that the method missed.")
    _hand_in(terminal, run, "code-map.md", "Scanners act as keyboards, so the loan form needs no driver.\n")
    terminal.show(f"gap record {run} 'No way to test with real hardware' --severity medium")
    _decide(terminal, run, "--type scanner --selected usb --confidence 90%", "It needs no pairing", "partial")
    terminal.ask(f"step complete {run}")
    terminal.show(f"stage complete {run}")


def _stall_on_reminders(terminal: Terminal, run: str) -> None:
    terminal.narrate("The third agent is unsure of a choice, so its run waits for a person.")
    terminal.ask(f"stage start {run}")
    terminal.ask(f"gap record {run} 'Nobody checks that mail is delivered' --severity high")
    terminal.show(f"decision record {run} --type mail-service --selected smtp --confidence 45% --reasoning 'A guess'")
    terminal.ask(f"usage record {run} --input-tokens 81000 --output-tokens 9000")
    terminal.show("status")


def _decide(terminal: Terminal, run: str, choice: str, reason: str, outcome: str) -> None:
    decision = terminal.ask(f"decision record {run} {choice} --reasoning {shlex.quote(reason)}")
    terminal.ask(f"decision update {run} {decision['id']} --outcome {outcome}")


def _cool_down(terminal: Terminal) -> dict[str, Any]:
    terminal.narrate("Time is up. The cooldown turns the record into ranked proposals.")
    terminal.show("cooldown Spring")
    proposals = terminal.ask("proposal list")
    terminal.narrate("The first of them becomes a bet of the next cycle.")
    terminal.ask("cycle new --name Summer")
    terminal.show(f"proposal accept {proposals[0]['id'][:8]} --cycle Summer")
    terminal.narrate("The report is one page to open in a browser.")
    terminal.show("report Spring --format html -o report.html")
    return {"proposals": terminal.ask("proposal list --cycle Spring"), "report": terminal.folder / "report.html"}
