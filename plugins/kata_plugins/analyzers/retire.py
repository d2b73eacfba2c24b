"""Propose archiving a learning that made no difference, or whose files are gone."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from kata import CooldownContext, Evidence, Learning, MethodChange, Proposal, hookimpl
from kata_plugins.git.api import Git
from kata_plugins.improve.api import follow_changes
from kata_plugins.knowledge.api import is_for_any

#: How far back in git's history a deleted file is looked for.
_COMMITS = 1000


@hookimpl
def kata_analyze(context: CooldownContext) -> Iterator[Proposal]:
    learnings = {learning.id: learning for learning in context.learnings()}
    reasons = dict(_without_effect(context, learnings)) | dict(_without_files(context, learnings))
    for learning_id, reason in reasons.items():
        content = learnings[learning_id].content
        yield Proposal(
            description=f"Retire the learning: {content}",
            rationale=reason,
            priority="low",
            source="retire",
            subject=learning_id,
            related_learning_ids=[learning_id],
            change=MethodChange(archive=[learning_id]),
            evidence=[Evidence(kind="learning", text=content, id=learning_id)],
        )


def _without_effect(context: CooldownContext, learnings: dict[str, Learning]) -> Iterator[tuple[str, str]]:
    for change, effect in context.once(follow_changes):
        if effect.verdict not in ("no difference", "worse") or change.reverted_at:
            continue
        for name, edit in change.files.items():
            learning = learnings.get(PurePosixPath(name).stem)
            # One that is for some files only may have helped there, however the other runs went.
            if learning and edit.before is None and not learning.files:
                yield learning.id, f"It has not helped: {effect.words(change)}"


def _without_files(context: CooldownContext, learnings: dict[str, Learning]) -> Iterator[tuple[str, str]]:
    """A file must have been deleted: one that was never here may be on a branch that is yet to be merged."""
    limited = [learning for learning in learnings.values() if learning.files]
    if not limited:
        return
    git = Git(context.work_dir)
    present = (
        git.ask("ls-files", "-z", "--full-name", "--cached", "--others", "--exclude-standard", ":/") or ""
    ).split("\0")
    unmatched = [learning for learning in limited if not is_for_any(learning, filter(None, present))]
    if not unmatched:
        return
    options = ("-z", "--format=", "--name-only", "--no-renames", "--no-relative", f"-{_COMMITS}")
    former = (git.ask("log", *options) or "").split("\0")
    for learning in unmatched:
        if is_for_any(learning, filter(None, former)):
            yield learning.id, f"Its files are gone: nothing matches {' or '.join(learning.files or ())} any more."
