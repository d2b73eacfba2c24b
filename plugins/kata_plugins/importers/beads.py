"""Read what `bd export` and `bd list --json` print."""

from collections import defaultdict
from typing import Any

from kata import InvalidInput, Model, Text
from kata_plugins.importers.backlog import BacklogItem
from kata_plugins.importers.entries import MOST_OPEN_ITEMS, body_of, records, refuse_over
from kata_plugins.importers.statuses import CLOSED, GROUP, is_group, reasons_to_skip

#: The types under which beads keeps its own records.
_NOT_WORK = ("agent", "convoy", "event", "gate", "merge-request", "message", "rig", "role")


class _Link(Model):
    depends_on_id: str
    type: str = "blocks"


class _Issue(Model):
    id: Text
    title: Text
    description: str = ""
    design: str = ""
    acceptance_criteria: str = ""
    notes: str = ""
    status: str = ""
    issue_type: str = ""
    pinned: bool = False
    is_template: bool = False
    ephemeral: bool = False
    dependencies: list[_Link] = []
    dependency_count: int = 0

    def linked(self, *types: str) -> list[str]:
        return [link.depends_on_id for link in self.dependencies if link.type in types]


def is_record(entry: dict[str, Any]) -> bool:
    return "issue_type" in entry or entry.get("_type") in ("issue", "memory")


def read_issues(entries: list[dict[str, Any]]) -> list[BacklogItem]:
    issues = records(_Issue, [entry for entry in entries if entry.get("_type", "issue") == "issue"])
    reasons = reasons_to_skip([[issue.status] for issue in issues])
    skips = [_reason_to_skip(issue, reason) for issue, reason in zip(issues, reasons, strict=True)]
    refuse_over(MOST_OPEN_ITEMS, sum(skip in ("", GROUP) for skip in skips), "open items")
    tree = _Tree([issue for issue, skip in zip(issues, skips, strict=True) if skip != CLOSED])
    return [_item(issue, skip, tree) for issue, skip in zip(issues, skips, strict=True)]


def _reason_to_skip(issue: _Issue, by_status: str) -> str:
    if by_status:
        return by_status
    if is_group(issue.issue_type):
        return GROUP
    is_kept = issue.pinned or issue.status == "pinned" or issue.is_template
    return "not work" if is_kept or issue.ephemeral or issue.issue_type in _NOT_WORK else ""


class _Tree:
    """The issues that are not closed, as parents and children."""

    def __init__(self, issues: list[_Issue]) -> None:
        self._issues = {issue.id: issue for issue in issues}
        self._children: dict[str, list[str]] = defaultdict(list)
        for issue in issues:
            for parent in issue.linked("parent-child"):
                self._children[parent].append(issue.id)

    def prerequisites(self, issue: _Issue) -> list[str]:
        """Return its children, its blockers and those of its ancestors. An epic stands for what it waits for."""
        ancestors = self._ancestors(issue)
        waiting = [*self._blockers(issue), *self._children[issue.id]]
        for ancestor in ancestors:
            # An epic is often blocked by its own children, which does not make them block each other.
            waiting += [other for other in self._blockers(ancestor) if not self._is_under(other, ancestor)]
        found, seen = [], {issue.id, *(ancestor.id for ancestor in ancestors)}
        for key in waiting:
            if key in seen:
                continue
            seen.add(key)
            other = self._issues.get(key)
            if other and is_group(other.issue_type):
                waiting.extend([*self._blockers(other), *self._children[key]])
            else:
                found.append(key)
        return found

    def _blockers(self, issue: _Issue) -> list[str]:
        return issue.linked("blocks", "waits-for")

    def _is_under(self, key: str, ancestor: _Issue) -> bool:
        return key in self._issues and any(one is ancestor for one in self._ancestors(self._issues[key]))

    def _ancestors(self, issue: _Issue) -> list[_Issue]:
        line, seen = [issue], {issue.id}
        for member in line:
            parents = [key for key in member.linked("parent-child") if key in self._issues and key not in seen]
            seen.update(parents)
            line.extend(self._issues[key] for key in parents)
        return line[1:]


def _item(issue: _Issue, skip: str, tree: _Tree) -> BacklogItem:
    if issue.dependency_count and not issue.dependencies and not skip:
        raise InvalidInput(f"it counts the dependencies of {issue.id} but does not list them.", "Use `bd export`.")
    parts = {"Design": issue.design, "Acceptance criteria": issue.acceptance_criteria, "Notes": issue.notes}
    return BacklogItem(
        title=issue.title,
        body=body_of(issue.description, parts),
        issue=issue.id,
        skip=skip,
        key=issue.id,
        after=[] if skip else tree.prerequisites(issue),
    )
