"""What the forms do. Each action returns what to tell the person, or raises a `KataError`."""

from kata import Blocked, InvalidInput, Project
from kata_plugins.ui.cycle_pages import cycle_stamp
from kata_plugins.ui.landings import Landings
from kata_plugins.ui.proposals_page import read_proposal
from kata_plugins.ui.stamps import stamp
from kata_plugins.ui.standing import read_standing


class Form(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return ""


class Actions:
    def __init__(self, project: Project, landings: Landings) -> None:
        self._project = project
        self._landings = landings

    def do(self, form: Form) -> str:
        actions = {
            "approve": self._approve,
            "answer": self._answer,
            "reject": self._reject,
            "rework": self._rework,
            "land": self._land,
            "rate": self._rate,
            "add-bet": self._add_bet,
            "accept": self._accept,
            "apply": self._apply,
            "dismiss": self._dismiss,
        }
        if form["do"] not in actions:
            raise InvalidInput("That is no action.")
        return actions[form["do"]](form)

    def _approve(self, form: Form) -> str:
        run = self._unchanged_run(form)
        self._project.gates.approve(form["gate"], run=run, note=form["text"])
        return f"Approved. {self._how_to_go_on(run)}"

    def _answer(self, form: Form) -> str:
        run = self._unchanged_run(form)
        if not form["text"].strip():
            raise InvalidInput("The answer is empty.")
        self._project.gates.approve(form["gate"], run=run, note=form["text"])
        return f"Answered. {self._how_to_go_on(run)}"

    def _reject(self, form: Form) -> str:
        run = self._unchanged_run(form)
        rejection = self._project.gates.reject(form["gate"], run=run, reason=form["text"], to=form["stage"] or None)
        return f"Sent back to {rejection.current_stage}. {self._how_to_go_on(run)}"

    def _rework(self, form: Form) -> str:
        run = self._project.runs.rework(self._unchanged_run(form), to=form["stage"], reason=form["text"])
        return f"Sent back to {run.current_stage}. {self._how_to_go_on(run.id)}"

    def _land(self, form: Form) -> str:
        self._landings.start(self._unchanged_run(form), [f"--{flag}" for flag in ("squash", "rework") if form[flag]])
        return ""

    def _rate(self, form: Form) -> str:
        _require_unchanged(form, stamp(self._project.runs.folder(form["run"]).outcomes().get(form["decision"])))
        notes = form["text"].strip() or None
        rating = self._project.decisions.update(form["run"], form["decision"], outcome=form["rating"], notes=notes)
        return f"Rated {rating.outcome}."

    def _add_bet(self, form: Form) -> str:
        _require_unchanged(form, cycle_stamp(self._project.cycles.get(form["cycle"])))
        try:
            appetite = float(form["appetite"])
        except ValueError:
            raise InvalidInput("The appetite must be a number from 0 to 100.") from None
        cycle = self._project.cycles.add_bet(form["cycle"], form["text"], appetite=appetite, kata=form["kata"] or None)
        return f"Added the bet: {cycle.bets[-1].label}"

    def _accept(self, form: Form) -> str:
        accepted = self._project.proposals.accept(self._unchanged_proposal(form), cycle=form["cycle"] or None)
        return f"Accepted as a bet: {accepted.bet.label}"

    def _apply(self, form: Form) -> str:
        change = self._project.method.apply(self._unchanged_proposal(form))
        return f"Applied. To undo it: kata method revert {change.id[:8]}"

    def _dismiss(self, form: Form) -> str:
        dismissed = self._project.proposals.dismiss(self._unchanged_proposal(form), reason=form["text"].strip() or None)
        return f"Dismissed: {dismissed.label}"

    def _unchanged_run(self, form: Form) -> str:
        standing = read_standing(self._project, form["run"])
        _require_unchanged(form, standing.stamp)
        return standing.run.id

    def _unchanged_proposal(self, form: Form) -> str:
        shown = read_proposal(self._project, self._project.proposals.get(form["proposal"]))
        _require_unchanged(form, shown.stamp)
        return shown.proposal.id

    def _how_to_go_on(self, run_id: str) -> str:
        """Say what the run needs now. The run is not advanced, since any move may lead to a gate's commands."""
        manifest = self._project.steps.next(run_id)
        if manifest.scope == "run" or manifest.status == "failed" or manifest.waiting_for == "approval":
            return ""
        what = f"Next is step {manifest.step} of {manifest.stage}." if manifest.status == "ready" else manifest.message
        return f"{what} To go on, repeat your drive, or give your own agent: kata next {run_id[:8]}"


def _require_unchanged(form: Form, present: str) -> None:
    if form["stamp"] != present:
        raise Blocked("Nothing was done: this has changed since the page showed it.", "Look at it again.", code="stale")
