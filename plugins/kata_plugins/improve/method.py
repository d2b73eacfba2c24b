"""`project.method`: change the method by a proposal, an upgrade or a deletion, and look back on or undo that."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kata import (
    DamagedFile,
    KataError,
    MethodChange,
    NotFound,
    Project,
    Proposal,
    Transaction,
    by_prefix,
    method_files,
    method_version,
    read_text,
    replayable,
)
from kata_plugins.executors.api import usual_choice
from kata_plugins.improve.changes import AppliedChange, Edit, method_changes
from kata_plugins.improve.edits import Edits, basis_of, edited_since, edits_of
from kata_plugins.improve.log import make_edits, undo
from kata_plugins.improve.soundness import require_sound
from kata_plugins.improve.upgrade import Upgrade, files_behind, plan_upgrade
from kata_plugins.methodologies.api import present_text
from kata_plugins.proposals.api import find_proposal, save_proposals


class Method:
    """The prompts, steps, flavors, katas, learnings and config, as one thing that changes."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._store = project.store

    def version(self) -> str:
        """Return a digest of the method as it now is. Each run records the one that it began with."""
        return method_version(self._store)

    def texts(self) -> dict[str, str]:
        """Return the text of each prompt, step, flavor and kata by its path in `.kata/`, skipping binary files."""
        texts = {}
        for name, file in method_files(self._store.path).items():
            try:
                texts[name] = read_text(self._store.files.safe(file))
            except DamagedFile:
                continue
        return texts

    def log(self) -> list[AppliedChange]:
        """Return every change that was applied, oldest first."""
        return method_changes(self._store)

    def diff(self, change: MethodChange | AppliedChange) -> str:
        """Return a diff of what a change would do to the method now, or of what a logged one did."""
        if isinstance(change, AppliedChange):
            return Edits(change.files, change.config).diff()
        return edits_of(self._store, change).diff()

    def check(self, change: MethodChange) -> None:
        """Raise a `KataError` if the change could not be applied, or would do nothing."""
        if edited := edited_since(self._store, change):
            raise KataError(
                f"This was edited after the change was proposed: {', '.join(edited)}.",
                "Repeat the cooldown or the draft, or make the change by hand.",
                code="edited-since",
            )
        edits = edits_of(self._store, change)
        if not edits:
            raise KataError("The change would leave the method as it is.", code="no-change")
        require_sound(self._project, edits)

    def attach(self, proposal: str, change: MethodChange) -> Proposal:
        """Give a proposal this change, in place of any that it has."""
        self.check(change)
        with self._store.change() as transaction:
            cooldown, found = find_proposal(self._store, proposal)
            if found.change_id:
                raise KataError(f"That proposal is applied, as change {found.change_id[:8]}.", "Revert that first.")
            found = found.replace(change=change.replace(attached=True, based_on=basis_of(self._store, change)))
            save_proposals(self._store, transaction, cooldown, [found])
        return found

    def apply(self, proposal: str) -> AppliedChange:
        """Make the change that a proposal carries, and log it. For a person only. A repeat returns the same entry."""
        self._project.require_a_person("change the method")
        with self._store.change() as transaction:
            cooldown, found = find_proposal(self._store, proposal)
            if made := [entry for entry in self.log() if entry.id == found.change_id]:
                return made[0]
            if found.change is None:
                worker = " --executor NAME" if usual_choice(self._project) is None else ""
                hint = f"Have an agent write one: kata proposal draft {found.id[:8]}{worker}"
                raise KataError("That proposal carries no change to the method.", hint, code="no-change")
            self.check(found.change)
            entry = make_edits(
                self._project,
                transaction,
                edits_of(self._store, found.change),
                f"{found.label}\n{found.rationale}",
                found,
                cooldown.report.cycle_id if cooldown else None,
            )
            status = "accepted" if found.bet_id else "applied"
            found = found.replace(status=status, change_id=entry.id, dismissal_reason=None)
            save_proposals(self._store, transaction, cooldown, [found])
        self._project.reload()
        return entry

    def behind(self) -> list[str]:
        """List the files that have a newer version which the project has neither taken nor turned down."""
        return files_behind(self._project)

    def upgrade(self, *, keep: Sequence[str] = (), take: Sequence[str] = (), dry_run: bool = False) -> Upgrade:
        """Bring in the methodology's present version, as one logged change. For a person only, unless `dry_run`.

        The files in `keep` stay as they are, and those in `take` become the methodology's. Either settles a conflict.
        """
        if dry_run:
            return plan_upgrade(self._project, keep, take)[0]
        self._project.require_a_person("change the method")
        with self._store.change() as transaction:
            self._project.reload()
            upgrade, edits = plan_upgrade(self._project, keep, take)
            if edits:
                counts = Counter(file.action for file in upgrade.files)
                summary = ", ".join(f"{action}: {count}" for action, count in counts.items())
                reason = f"Upgrade {upgrade.methodology}\n{summary}"
                entry = make_edits(self._project, transaction, edits, reason)
                upgrade = upgrade.replace(change_id=entry.id)
        self._project.reload()
        return upgrade

    @replayable(AppliedChange)
    def delete_step(self, step_type: str, *, flavor: str | None = None) -> AppliedChange:
        """Delete a step, or a variant of it, unless a flavor needs it. For a person only."""
        with self._store.change(request=("delete-step", step_type, flavor)) as transaction:
            step = self._project.definitions.step(step_type, flavor=flavor)
            path = self._store.definitions.step_path(step.type, step.flavor)
            return self._delete(transaction, path, f"Delete the step {path.stem}")

    @replayable(AppliedChange)
    def delete_flavor(self, name: str, *, stage: str | None = None) -> AppliedChange:
        """Delete a flavor, unless a kata or the config needs it. For a person only."""
        with self._store.change(request=("delete-flavor", name, stage)) as transaction:
            flavor = self._project.definitions.flavor(name, stage=stage)
            usual, short = self._store.definitions.flavor_paths(flavor.stage_category, flavor.name)
            reason = f"Delete the {flavor.stage_category} flavor {flavor.name}"
            return self._delete(transaction, usual if usual.exists() else short, reason)

    def _delete(self, transaction: Transaction, path: Path, reason: str) -> AppliedChange:
        name = path.relative_to(self._store.path).as_posix()
        edits = Edits({name: Edit(before=present_text(self._store, name))}, {})
        return transaction.reply(make_edits(self._project, transaction, edits, reason))

    def revert(self, change: str) -> AppliedChange:
        """Undo a logged change and reopen its proposal, unless what it wrote was edited since. For a person only."""
        self._project.require_a_person("change the method")
        with self._store.change() as transaction:
            entries = {entry.id: entry for entry in self.log()}
            entry = entries[by_prefix("change", change, entries, "kata method log")]
            if entry.reverted_at:
                return entry
            entry = undo(self._project, transaction, entry)
            with suppress(NotFound):
                cooldown, found = find_proposal(self._store, entry.proposal_id or "")
                if found.change_id == entry.id:
                    reopened = found.replace(status="accepted" if found.bet_id else "open", change_id=None)
                    save_proposals(self._store, transaction, cooldown, [reopened])
        self._project.reload()
        return entry
