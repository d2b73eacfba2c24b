"""Leave out the learnings that are for other files than a bet touches."""

import os
import re
from collections.abc import Iterator

from kata import Learning, Project, PromptContext
from kata_plugins.git.api import Git, is_test
from kata_plugins.knowledge.api import is_for_any
from kata_plugins.plan.api import expected_files, may_overlap

_CHARACTERS_READ = 20_000


def for_its_files(learnings: list[Learning], context: PromptContext, project: Project) -> list[Learning]:
    """Keep a learning unless the bet's files are known, and none is one that the learning is for."""
    git, run = Git(context.work_dir), context.run
    changed = list(git.changed_files(run.base_commit) or ()) if run.base_commit else []
    words = set(re.findall(r"[\w.*/-]*[\w*/]", run.bet_prompt[:_CHARACTERS_READ]))
    foreseen = [*expected_files(project, run), *(word for word in words if _is_path(word, context))]
    # Work often begins with its tests, and a change that was in the tree before the work says nothing of it.
    known = [*foreseen, *(changed if _has_built(context, project) else ())]
    if all(is_test(path) for path in known):
        return learnings
    possible = list(_from_the_top(foreseen, git.ask("rev-parse", "--show-prefix") or ""))
    possible += [f"**/{word}" for word in words if "." in word and "/" not in word and word not in foreseen]
    return [one for one in learnings if is_for_any(one, changed) or _may_be_for(one, possible)]


def _is_path(word: str, context: PromptContext) -> bool:
    """Return whether a word names a file or a folder of the project, or a new file in one of its folders."""
    folder, name = os.path.split(word)
    if os.path.isabs(word) or not (folder or "." in name):
        return False
    is_new_file = bool(folder) and "." in name and os.path.isdir(context.work_dir / folder)
    return is_new_file or os.path.exists(context.work_dir / word)


def _has_built(context: PromptContext, project: Project) -> bool:
    stages = {event.stage for event in context.events("step-completed") if event.stage}
    return context.run.round > 1 or "build" in map(project.config.stage_kind, stages)


def _from_the_top(paths: list[str], project_folder: str) -> Iterator[str]:
    """In a project below the top of its repository, a path may be written from either."""
    for path in paths:
        yield from {path, project_folder + path}


def _may_be_for(learning: Learning, paths: list[str]) -> bool:
    # A pattern with no folder in it matches in every folder, and one that matches a folder matches all that is in it.
    patterns = [one if "/" in one.rstrip("/") else f"**/{one}" for one in learning.files or ()]
    return is_for_any(learning, paths) or any(may_overlap(path, one) for path in paths for one in patterns)
