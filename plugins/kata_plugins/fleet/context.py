"""Collect the files of the coordinator's `.kata/` that a worker needs, besides the run itself."""

from collections.abc import Iterable
from contextlib import suppress

from kata import KataError, Learning, Project, Run, to_json
from kata_plugins.fleet.loans import Loans
from kata_plugins.imported_usage.api import history_entries
from kata_plugins.trials.api import json_bytes, method_files, trusted_plugins

#: The keys of `execution` that describe a machine, not the method.
MACHINE_SETTINGS = ("executor", "command", "model", "stages", "worktreeDir", "sandboxPaths", "adapter", "config")


def method_context(project: Project, learnings: Iterable[Learning] | None = None) -> dict[str, bytes]:
    """Return the method's files by their paths in `.kata/`. The config is read afresh, since a drive may last days."""
    config = to_json(Project(project.kata_dir.parent).config)
    config["execution"] = {key: value for key, value in config["execution"].items() if key not in MACHINE_SETTINGS}
    files = method_files(project, project.knowledge.query() if learnings is None else learnings)
    files["config.json"] = json_bytes(config)
    for file, content in trusted_plugins(project).items():
        files[f"plugins/{file.name}"] = content
    return files


def bet_context(project: Project, run: Run) -> dict[str, bytes]:
    """Return the files of the run's cycle and budget, and of the runs that it builds on."""
    cycle = project.cycles.get(run.cycle_id)
    own = [bet for bet in cycle.bets if bet.id == run.bet_id]
    earlier = [bet.replace(after=None) for bet in cycle.bets if own and bet.id in (own[0].after or ())]
    # The time of the last update is left out, so that a change to another bet does not change these files.
    trimmed = cycle.replace(bets=[*earlier, *own], updated_at=cycle.created_at)
    files = {f"cycles/{cycle.id}.json": json_bytes(trimmed)}
    for number, entry in enumerate(entry for entry in history_entries(project.store) if entry.bet_id == run.bet_id):
        files[f"history/{number}.json"] = json_bytes(entry)
    run_ids = [bet.run_id for bet in earlier if bet.run_id]
    run_ids += [run_id for bet in own if bet.proposal for run_id in bet.proposal.runs or ()]
    for run_id in run_ids:
        with suppress(KataError):  # The run may have been removed.
            for name, content in Loans(project).files(run_id).items():
                if "/" not in name or name.startswith("stages/"):
                    files[f"runs/{run_id}/{name}"] = content
    return files
