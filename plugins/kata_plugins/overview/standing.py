"""Work out how one run stands: whether it is worked on, needs a person, waits for something else, or is over."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from typing import Any, Literal

from kata import Bet, Cycle, Landing, Model, Project, RunState, Timestamp, waiting_gates
from kata_plugins.overview.drivers import Activity, last_doing
from kata_plugins.overview.pulls import RunPull, pull_record, request_of
from kata_plugins.overview.stops import is_stopped

State = Literal["working", "needs-you", "waiting", "over"]
_KINDS: dict[State, tuple[str, ...]] = {
    "working": ("step", "landing"),
    "needs-you": ("gate", "land", "blocked", "idle", "damaged"),
    "waiting": ("cap", "request", "prerequisite", "turn", "by-hand"),
    "over": ("merged", "completed", "failed", "closed", "abandoned"),
}
_STATES = {kind: state for state, kinds in _KINDS.items() for kind in kinds}
_UNLANDED = ("unlanded", "conflict")


class Standing(Model):
    """How a run stands now."""

    run_id: str
    title: str
    state: State
    #: For `working`: `step` or `landing`. For `needs-you`: `gate`, `land`, `blocked` (the driver gave up, or a landing
    #: was refused), `idle` (a worker's run that no driver has), `request` (it needs changes) or `damaged`. For
    #: `waiting`: `cap`, `request`, `prerequisite`, `turn` or `by-hand`. For `over`: `merged`, `completed`, `failed`,
    #: `closed` or `abandoned`.
    kind: str
    #: One sentence for a person.
    text: str
    since: Timestamp
    #: Whether a live driver has or watches the run, or a landing is under way.
    is_driven: bool = False
    #: What moves it on at a terminal.
    command: str | None = None
    #: Whether its work is finished, and is neither merged nor in a pull request. A gate may still come first.
    can_land: bool = False
    #: For `blocked`: the whole reason, such as the output of the checks that failed.
    detail: str | None = None
    #: For `blocked`: whether the reason is a conflict or a failed check, which sending the run back can mend.
    needs_rework: bool = False
    #: Where the worker of an open run is. None if the run is done by hand, or no driver has had it yet.
    worker: Literal["local", "fleet"] | None = None


def outliving_bets(cycle: Cycle) -> list[Bet]:
    """Return the bets that were unfinished when a cooldown closed a cycle of `begin`'s. Their runs go on."""
    if not (cycle.is_unplanned and cycle.state == "complete"):
        return []
    unfinished = [bet for bet in cycle.bets if bet.run_id and bet.outcome in ("pending", "partial")]
    return [bet for bet in unfinished if bet.outcome in ("pending", bet.derived_outcome)]


def in_plain_words(state: RunState, text: str) -> str:
    """Return the text with "The work" in place of "Step NAME", if that is the run's only step."""
    steps = state.steps() if state.is_one_step else []
    return text.replace(f"Step {steps[0].step.label}", "The work") if steps else text


@dataclass
class RunFacts:
    """All that a run's standing depends on."""

    project: Project
    state: RunState
    #: None if its file is missing or damaged.
    cycle: Cycle | None
    landing: Landing | None
    activity: Activity | None

    def standing(self) -> Standing:
        if found := self._at_a_gate() or self._given_up():
            return found
        return self._completed() if self.state.run.status == "completed" else self._unfinished()

    def _at_a_gate(self) -> Standing | None:
        gates = list(waiting_gates(self.state))
        if self._is_abandoned:
            gates = [gate for gate in gates if gate.scope == "project"]
        if self._doing in ("step", "fleet") and not self.state.run.is_over:
            gates = [gate for gate in gates if gate.scope != "landing"]  # The work goes on past such a gate.
        if not gates:
            return None
        gate = gates[0]
        raised = [one for one in self._events if one["type"] == "gate-raised" and one["gate"]["gateId"] == gate.gate_id]
        text = _first_line(gate.reason or "It needs your approval.")
        command = gate.command_to_show.replace(self.state.id, self._id)
        return self._is("gate", text, command, since=_time(raised[-1]) if raised else None)

    def _given_up(self) -> Standing | None:
        run, request = self.state.run, self._request
        is_merged = self.landing is not None and self.landing.state == "landed"
        if request and request.state == "closed" and run.is_over and not is_merged:
            return self._is("closed", "Its pull request was closed without a merge.")
        if run.status == "failed":
            return self._is("failed", f"It failed: {_first_line(run.failure_reason or 'No reason was given.')}")
        if self._is_abandoned and not is_merged and self._doing not in ("step", "landing"):
            return self._is("abandoned", "It was abandoned.")
        return None

    def _completed(self) -> Standing:
        run, landing, request = self.state.run, self.landing, self._request
        if request and request.state == "open":
            if not self.activity and (needs := pull_record(self.state.folder).needs):
                asked = self._is("request", f"{needs} {request.url}", f"kata land {self._id} --rework")
                return asked.replace(state="needs-you")
            follow = f"kata {'run drive' if self._is_a_workers and self._knows_a_worker else 'land'} {self._id}"
            text = f"Its pull request waits for checks or a review: {request.url}"
            return self._is("request", text, None if self.activity else follow)
        if landing is None or not self._is_unlanded:
            if (landing.state == "landed") if landing else run.landed_in:
                return self._is("merged", f"It was merged into {landing.target if landing else run.landed_in}.")
            return self._is("completed", f"It is complete. {landing or ''}".rstrip())
        is_landing = self._doing == "landing" or (self._doing in ("step", "fleet") and run.target is not None)
        if self.activity and is_landing and not self._has_given_up(self.activity):
            text = "Its pull request is being opened." if run.target else "It is being checked and merged."
            return self._is("landing", text, since=self.activity.since)
        land = f"kata land {self._id}"
        refusals = [one for one in self._events if one["type"] == "landing-refused" and one["round"] == run.round]
        if refusals and refusals[-1].get("commit") == landing.tip:
            return self._blocked("It could not be merged", refusals[-1], f"{land} --rework").replace(needs_rework=True)
        if self._last_type == "run-blocked":
            return self._blocked("The driver could not land it", self._events[-1], land)
        return self._is("land", "It is complete, and waits to land.", land, since=run.completed_at)

    def _unfinished(self) -> Standing:
        if (
            self._doing not in ("step", "fleet")
            and is_stopped(self.project, self.state.id)
            and not self._was_left_behind
        ):
            return self._is("idle", "It was stopped by a person.", self._resume_command())
        if awaited := self._awaited_bets():
            if not self._was_left_behind:
                return self._is("prerequisite", f"It waits for: {'; '.join(bet.label for bet in awaited)}.")
        elif self.activity and not self._has_given_up(self.activity):
            return self._driven(self.activity)
        if self._was_left_behind:
            return self._is("closed", "Its cycle was closed before it was finished.")
        if self._last_type == "run-blocked":
            return self._blocked("The driver gave up", self._events[-1], self._resume_command())
        if self._is_a_workers:
            return self._is("idle", self._why_idle(), self._resume_command())
        if self.state.has_begun:
            return self._is("by-hand", f"It is being done by hand{self._place}.", f"kata next {self._id}")
        return self._is("turn", "It has not begun.", self._resume_command())

    def _has_given_up(self, activity: Activity) -> bool:
        """Return whether the process that has the run has given up on it, and is not trying again."""
        is_stop = self._last_type in ("run-blocked", "landing-refused")
        return is_stop and (activity.kind == "watch" or activity.since < self._moved_at)

    def _driven(self, activity: Activity) -> Standing:
        if activity.kind == "cap":
            until = f" until {clock(activity.until)}" if activity.until else ""
            return self._is("cap", f"It waits{until} for a usage cap or a rate limit.", since=activity.since)
        if activity.kind == "step" or (activity.kind == "fleet" and self._is_lent):
            starts = [ref.step.started_at for ref in self.state.open_steps(self.state.stage(None).category)]
            worker = "A worker of the fleet" if self._is_lent else "A worker"
            since = max([activity.since, *filter(None, starts)])
            return self._is("step", f"{worker} is on it{self._place}.", since=since)
        return self._is("turn", "It waits for its turn in a drive.")

    def _why_idle(self) -> str:
        if self._is_lent:
            return "It is out with the fleet, and no drive is there to bring it back."
        since_driven = {one["type"] for one in takewhile(lambda one: one.get("actor") != "driver", self._events[::-1])}
        if "run-reworked" in since_driven:
            return "It was sent back, and no driver has taken it up."
        if since_driven & {"gate-approved", "gate-rejected"}:
            return "It was answered, and no driver has taken it up."
        if self._last_doing == "cap":
            return "It met a usage cap or a rate limit, and its driver has stopped."
        return f"Its driver has stopped{self._place}."

    def _resume_command(self) -> str:
        if self._is_the_fleets:
            return f"kata cycle drive {self.state.run.cycle_id[:8]} --fleet"
        return f"kata run drive {self._id}" if self._knows_a_worker else f"kata next {self._id}"

    def _awaited_bets(self) -> list[Bet]:
        if self.state.has_begun or self.cycle is None or self._bet is None or not self._bet.after:
            return []
        from kata import awaited_bets

        if unfinished := awaited_bets(self.state):
            return unfinished
        # A worker's branch can begin on one unmerged branch, but not on several.
        before = {bet.run_id: bet for bet in self.cycle.bets if bet.run_id and bet.id in self._bet.after}
        if len(before) < 2 or not self._is_a_workers:
            return []
        landings = self.project.runs.landings([self.project.runs.get(run_id) for run_id in before])
        return [before[run_id] for run_id, landing in landings.items() if landing.state in _UNLANDED]

    def _blocked(self, headline: str, event: dict[str, Any], command: str) -> Standing:
        reason = event.get("reason") or ""
        text = f"{headline}: {_first_line(reason).rstrip('.:')}."
        return self._is("blocked", text, command, since=_time(event)).replace(detail=reason)

    def _is(self, kind: str, text: str, command: str | None = None, *, since: datetime | None = None) -> Standing:
        return Standing(
            run_id=self.state.id,
            title=self.state.run.title,
            state=_STATES[kind],
            kind=kind,
            text=text,
            since=since or self._moved_at,
            is_driven=self.activity is not None,
            command=command,
            can_land=self._is_unlanded and _STATES[kind] != "over",
            worker=None if _STATES[kind] == "over" else self._worker,
        )

    @property
    def _id(self) -> str:
        return self.state.id[:8]

    @cached_property
    def _request(self) -> RunPull | None:
        return request_of(self.state.folder)

    @property
    def _is_unlanded(self) -> bool:
        """Whether finished work is neither merged nor in a pull request. A merged request does not cover later work."""
        is_on_forge = self._request is not None and self._request.state != "merged"
        has_work = self.landing is not None and self.landing.state in _UNLANDED
        return self.state.run.status == "completed" and has_work and not is_on_forge

    @property
    def _doing(self) -> str | None:
        return self.activity.kind if self.activity else None

    @cached_property
    def _last_doing(self) -> str | None:
        return last_doing(self.project, self.state.id)

    @cached_property
    def _events(self) -> list[dict[str, Any]]:
        """The run's events without `drive-ended`, which is about a whole drive and changes nothing in this run."""
        return [event for event in self.state.fold.applied if event["type"] != "drive-ended"]

    @property
    def _last_type(self) -> str | None:
        return self._events[-1]["type"] if self._events else None

    @property
    def _moved_at(self) -> datetime:
        return _time(self._events[-1]) if self._events else self.state.run.completed_at or self.state.run.started_at

    @property
    def _place(self) -> str:
        """The words that say where a longer run has got to. A run of one step needs none."""
        if not self.state.has_begun or self.state.is_one_step:
            return ""
        stage = self.state.stage(None).category
        steps = ", ".join(ref.step.label for ref in self.state.open_steps(stage))
        return f", at {steps} in the {stage} stage" if steps else f", in the {stage} stage"

    @cached_property
    def _bet(self) -> Bet | None:
        return next((bet for bet in self.cycle.bets if bet.id == self.state.run.bet_id), None) if self.cycle else None

    @property
    def _is_abandoned(self) -> bool:
        return self._bet is not None and self._bet.outcome == "abandoned"

    @property
    def _was_left_behind(self) -> bool:
        """Whether a cooldown has closed the run's cycle, and nobody has gone on with the run since."""
        if self.cycle is None or self.cycle.state != "complete":
            return False
        return self._bet not in outliving_bets(self.cycle) and self._moved_at <= self.cycle.updated_at

    @property
    def _is_a_workers(self) -> bool:
        """Whether a driver has had the run, and no person has completed a step of it since."""
        for event in reversed(self._events):
            if event.get("actor") == "driver":
                return True
            if (event["type"], event.get("actor")) == ("step-completed", "human"):
                return False
        return self._last_doing is not None

    @property
    def _knows_a_worker(self) -> bool:
        """Whether a drive needs no flag. A driver on this machine has remembered the worker of each run that it had."""
        from kata_plugins.execution.api import execution_of

        config = execution_of(self.project.config)
        return self._last_doing not in (None, "fleet") or bool(config.executor or config.command)

    @property
    def _worker(self) -> Literal["local", "fleet"] | None:
        if not self._is_a_workers:
            return None
        return "fleet" if self._is_the_fleets else "local"

    @property
    def _is_the_fleets(self) -> bool:
        return self._is_lent or self._last_doing == "fleet"

    @property
    def _is_lent(self) -> bool:
        return (self.project.kata_dir / "locks" / "loans" / f"{self.state.id}.json").exists()


def clock(moment: datetime) -> str:
    """Return the local time of day, with the date unless it is today."""
    local = moment.astimezone()
    return f"{local:%H:%M}" if local.date() == datetime.now().astimezone().date() else f"{local:%Y-%m-%d %H:%M}"


def _time(event: dict[str, Any]) -> datetime:
    return datetime.fromisoformat(event["at"])


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0]
