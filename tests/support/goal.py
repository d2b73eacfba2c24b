"""A small Python project under git, and a scripted worker that plans a goal for it, builds its bets and reviews it."""

import json
import shlex
import sys
from pathlib import Path

from support.cli import git

GOAL = "Let the shop take orders"


def plan_of(*bets, lines=None):
    """Write a plan. Each bet is `(name, after, *fields)`, has the title "Add NAME" and serves a line of its own."""
    names = [name for name, *_ in bets]
    acceptance = "".join(f"- A{number}: The {name} works\n" for number, name in enumerate(lines or names, 1))
    parts = [
        f"### B{number}: Add {name}\nWrite the module {name}.\n\n- Serves: A{number}\n- Kata: quick\n"
        f"- After: {', '.join(f'B{names.index(other) + 1}' for other in after.split()) or 'none'}\n"
        f"- Files: {name}.py\n" + "".join(f"- {field}\n" for field in fields)
        for number, (name, after, *fields) in enumerate(bets, 1)
    ]
    scope = "## In\n- Taking orders\n\n## Out\n- Payments\n"
    return f"# Orders\n\n{scope}\n## Acceptance\n{acceptance}\n## Bets\n\n" + "\n".join(parts)


DIAMOND = (("model", ""), ("cart", "model"), ("stock", "model"), ("checkout", "cart stock"))


class GoalTeam:
    """Its worker is `support/goal_worker.py`, which `script` tells what to do."""

    def __init__(self, kata, desk):
        self.kata, self.root, self.desk = kata, kata.root, desk
        desk.mkdir()
        kata.write("test_shop.py", "def test_shop():\n    assert True\n")
        kata.write(".gitignore", "__pycache__/\n")
        tests = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider"
        kata.json("init", "--test-command", tests)
        git(self.root, "init", "-b", "main")
        git(self.root, "config", "user.name", "Test Lead")
        self.commit()
        self.worker = shlex.join([sys.executable, "-P", str(Path(__file__).with_name("goal_worker.py")), str(desk)])
        self.script(plans=[plan_of(*DIAMOND)])

    def commit(self):
        git(self.root, "add", "--all")
        git(self.root, "commit", "--allow-empty", "-m", "Work")

    def configure(self, **sections):
        self.kata.write(".kata/config.json", self.kata.read(".kata/config.json") | sections)

    def script(self, *, plans, too_large=(), untested=(), shell=None):
        """Say what the worker does from now on.

        Its calls as planner write `plans` in turn. It asks once for a new plan at each bet in `too_large`, and its
        first review names no test for the lines of `untested`. `shell` has a command to run first, by step or by bet.
        """
        orders = {"plans": plans, "tooLarge": too_large, "untested": untested, "shell": shell or {}}
        (self.desk / "script.json").write_text(json.dumps(orders))

    def plan(self, *options):
        """Have the plan written, and return how the drive ended."""
        [ending] = self.kata.error("plan", GOAL, "--exec", self.worker, *options, code=3)["runs"]
        self.planning = ending["runId"]
        return ending

    @property
    def gates(self):
        return self.kata.project().gates.pending()

    @property
    def plan_gate(self):
        return next((gate for gate in self.gates if gate.gate_type == "plan"), None)

    @property
    def draft(self):
        return self.kata.project().store.output_dir(self.planning, "plan", "split") / "plan.md"

    def approve(self):
        """Approve the plan, and return the command that this prints."""
        result = self.kata.follow(self.plan_gate.command)
        assert result.code == 0, result.out
        return result.data[0]["next"]

    @property
    def cycle(self):
        project = self.kata.project()
        return project.cycles.get(project.runs.get(self.planning).cycle_id)

    @property
    def bets(self):
        """The bets after the planning one that were not abandoned, by title."""
        return {bet.label: bet for bet in self.cycle.bets[1:] if bet.outcome != "abandoned"}

    def drive(self, *options, code=0):
        result = self.kata("--json", "cycle", "drive", self.cycle.id, *(options or ["--land"]))
        assert result.code == code, result.out + result.err
        return result.data.get("error", result.data)

    def calls(self, name=None):
        """Return each call of the worker with its `name`, `prompt` and `files`. A name is a module, plan or review."""
        file = self.desk / "calls.jsonl"
        calls = [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []
        return [call for call in calls if name in (None, call["name"])]
