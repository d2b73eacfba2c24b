"""Propose a look at each file that kept changing while the cycle's runs were open."""

import os
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase

from pydantic import BaseModel, Field

from kata import CooldownContext, Evidence, Git, Proposal, RunSummary, hookimpl


class Settings(BaseModel):
    min_commits: int = Field(default=5, ge=2)
    max_proposals: int = Field(default=3, ge=1)
    ignore: list[str] = ["*.lock", "*-lock.json", "CHANGELOG*"]


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_enrich_run_summary(
    summary: RunSummary, context: CooldownContext, settings: Settings
) -> dict[str, object] | None:
    git = Git(context.work_dir, timeout=60)
    # Git is optional in a kata project, so having no history is no fault.
    if summary.started_at is None or not git.succeeds("rev-parse", "--verify", "--quiet", "HEAD"):
        return None
    window = [f"--since={summary.started_at.isoformat(timespec='seconds')}"]
    if summary.completed_at:
        window.append(f"--until={summary.completed_at.isoformat(timespec='seconds')}")
    commits: dict[str, list[str]] = defaultdict(list)
    for commit, path in _changes(git, window):
        if not any(fnmatchcase(path, pattern) for pattern in (".kata/*", *settings.ignore)):
            commits[path].append(commit)
    return {"commitsByFile": dict(commits)}


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings) -> Iterator[Proposal]:
    # Runs overlap, so sets keep a commit from counting once for each.
    commits: dict[str, set[str]] = defaultdict(set)
    bets: dict[str, list[str]] = defaultdict(list)
    for run in context.summaries:
        for path, hashes in run.extras.get("churn", {}).get("commitsByFile", {}).items():
            commits[path].update(hashes)
            bets[path].append(run.bet_id)
    hot = [p for p in commits if len(commits[p]) >= settings.min_commits and (context.work_dir / p).exists()]
    for path in sorted(hot, key=lambda path: (-len(commits[path]), path))[: settings.max_proposals]:
        yield Proposal(
            description=f"Find out why {path} keeps changing",
            rationale=f"{len(commits[path])} commits changed it during the cycle. It may be doing too many jobs.",
            priority="medium" if len(commits[path]) >= 2 * settings.min_commits else "low",
            source="churn",
            subject=path,
            related_bet_ids=bets[path],
            evidence=[Evidence(kind="commit", text=commit[:12], id=commit) for commit in sorted(commits[path])],
        )


def _changes(git: Git, window: list[str]) -> Iterator[tuple[str, str]]:
    """Each commit in the window with each path that it changed, relative to the project."""
    # No path that git lists starts with a slash, so one marks a commit.
    options = ["-z", "--format=/%H", "--name-only", "--relative", "--no-merges", "--no-show-signature"]
    commit = ""
    for field in git.run("log", *options, *window).split("\0"):
        if field.startswith("/"):
            commit = field[1:]
        elif path := field.removeprefix("\n"):
            # A summary is JSON, which can't hold a name that is not UTF-8.
            yield commit, os.fsencode(path).decode(errors="replace")
