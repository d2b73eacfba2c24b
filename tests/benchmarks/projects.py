"""Write projects of a given size straight to disk, which is far quicker than through commands."""

import json
import random
import subprocess
import uuid

from kata import Project, Run, resolve_plan, to_json

STAGES = {"research": "completed", "plan": "completed", "build": "running", "review": "pending"}
WHEN = "2026-01-01T00:00:00.000Z"


class Generator:
    def __init__(self, root):
        root.mkdir(parents=True)
        self.project, _ = Project.init(root, test_command="exit 0")
        self.root = root
        self.random = random.Random(0)
        self.plan = None

    def new_id(self):
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def write(self, name, text):
        path = self.project.kata_dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text if isinstance(text, str) else json.dumps(text, indent=2))

    def cycle(self, name, bets, decisions):
        """Add an active cycle whose runs are in their build stage, and return their ids."""
        cycle = self.project.cycles.new(name, token_budget=1_000_000)
        rows = [self.run(cycle.id, number, decisions) for number in range(bets)]
        stored = json.loads((self.project.kata_dir / f"cycles/{cycle.id}.json").read_text())
        self.write(f"cycles/{cycle.id}.json", stored | {"state": "active", "bets": rows})
        return [row["runId"] for row in rows]

    def run(self, cycle_id, number, decisions):
        """Write a run's events, its decisions and the files that show its state. Returns its bet."""
        bet_id, run_id, text = self.new_id(), self.new_id(), f"Feature {number}"
        run = {"id": run_id, "cycleId": cycle_id, "betId": bet_id, "betPrompt": text, "stageSequence": list(STAGES)}
        run |= {"status": "pending", "startedAt": WHEN}
        common = {"at": WHEN, "runId": run_id, "actor": "human", "round": 1}
        events = [{"id": self.new_id(), **common, **event} for event in self.events(run, number)]
        self.write_log(f"runs/{run_id}/events.jsonl", events)
        log = [self.decision(index, floor=0.6 if number % 3 else 0.2) for index in range(decisions)]
        self.write_log(f"runs/{run_id}/decisions.jsonl", log)
        for file, view in self.project.store.run(run_id).views().items():
            self.write(file, to_json(view))
        kata = {"type": "ad-hoc", "stages": list(STAGES)}
        return {"id": bet_id, "description": text, "appetite": 0.5, "kata": kata, "runId": run_id}

    def events(self, run, number):
        """Yield the events that bring a run to the first step of its build."""
        self.plan = self.plan or to_json(resolve_plan(self.project.store, self.project.config, Run.model_validate(run)))
        stages = [{"category": stage, "status": "pending"} for stage in STAGES]
        yield {"type": "run-started", "state": {"run": run, "stages": stages}}
        yield {"type": "run-placed", "workDir": "."}
        yield {"type": "run-planned", "plan": self.plan}
        for index, (stage, status) in enumerate(STAGES.items()):
            if status != "pending":
                yield {"type": "stage-started", "stage": stage}
            if (number + index) % 5 == 0:
                gap = {"id": self.new_id(), "description": "No load test", "severity": "medium"}
                yield {"type": "gap-recorded", "stage": stage, "gap": gap}
            if status == "completed":
                yield {"type": "stage-completed", "stage": stage}
        flavor = {"stage": "build", "flavor": "test-first"}
        steps = [[name, name] for name in ("write-failing-tests", "make-tests-pass")]
        yield {"type": "flavor-selected", **flavor, "steps": steps}
        yield {"type": "step-started", **flavor, "step": "write-failing-tests", "stepNumber": 1}

    def write_log(self, name, records):
        self.write(name, "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))

    def decision(self, index, floor):
        return {
            "id": self.new_id(),
            "stageCategory": list(STAGES)[index % 4],
            "flavor": "test-first",
            "step": "write-failing-tests",
            "decisionType": "library",
            "context": {"files": ["notes.md"], "index": index},
            "options": ["sqlite", "postgres", "plain-files"],
            "selection": "sqlite",
            "reasoning": f"Choice {index}: the data is small and is queried often, so an embedded store will do.",
            "confidence": round(floor + 0.4 * self.random.random(), 2),
            "decidedAt": WHEN,
        }

    def history(self, cycles):
        """Add finished cycles, each with a stored cooldown and two bets left partial. The last has a one-off gap."""
        # These look only a little way back while the history is written, which keeps that quick.
        unread = ("cross-gap", "convergence", "follow-through")
        self.project.configure({"plugins": {"settings": {name: {"lookback": 2} for name in unread}}})
        for number in range(cycles):
            runs = self.cycle(f"past-{number}", 5, 20)
            if number == cycles - 1:
                self.project.gaps.record(runs[0], "The staging database is out of date", severity="high")
            self.project.cooldowns.run(f"past-{number}", outcomes={f"Feature {bet}": "complete" for bet in range(3)})
        self.project.configure({"plugins": {"settings": {name: {"lookback": None} for name in unread}}})

    def put_in_git(self):
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        for command in (["init", "-q"], [*identity, "commit", "-q", "--allow-empty", "-m", "Start"]):
            subprocess.run(["git", *command], cwd=self.root, check=True)

    def driveable(self, bets):
        """Make it a git repository with a started cycle of one-stage bets, and return its folder."""
        self.put_in_git()
        self.project.cycles.new(token_budget=1_000_000)
        for number in range(bets):
            self.project.cycles.add_bet("latest", f"Feature {number}", stages=["build"], appetite=0.5)
        self.project.cycles.start("latest")
        return self.root
