"""Bring a run and its pull request up to date with each other: push, comment, and take in commits and feedback.

Each step asks the forge, git or the run's events whether it is done already, so it can be repeated after a kill.
"""

from contextlib import suppress
from functools import cached_property

from kata import Blocked, KataError, Project, Run
from kata_plugins.forge.api import Hosting, PullRequest
from kata_plugins.git.api import is_ancestor, is_edit
from kata_plugins.land import readiness
from kata_plugins.land.checkout import MainCheckout
from kata_plugins.land.clean import clean_run
from kata_plugins.land.merge import Landed, check_tree, record_refusal
from kata_plugins.land.pulls import body, ending, feedback
from kata_plugins.land.pulls.branch import RunBranch
from kata_plugins.land.pulls.stack import Below, requests_below
from kata_plugins.land.sending import own_worktree, sandbox_for_git
from kata_plugins.overview.api import Feedback, PullRecord, RunProof, RunPull, pull_record, rework_command, set_outcome
from kata_plugins.watch.api import require_method_unedited


class Follower:
    """This updates one run's pull request once. The caller holds the run's claim."""

    def __init__(self, project: Project, hosting: Hosting, run_id: str) -> None:
        self._project, self._hosting, self._run_id = project, hosting, run_id
        self._forge, self._remote, self._main = hosting.forge, hosting.remote, MainCheckout(project)
        self._name = self._run.branch or ""
        self._notes: list[str] = []
        self._proof: RunProof | None = None

    def catch_up(self) -> None:
        """For a run that is being reworked: end it if its request has ended, or else bring its tree up to date."""
        request = self._find_request()
        if self._has_ended(request):
            self._clean_up()
            return
        # The commits may bring the base's along, which the proof must not take for the run's own.
        pushed = self._remote.fetch(self._name, *([request.base] if request else [])).get(self._name)
        if pushed and self._branch.tip() == self._record.head != pushed and not self._branch.is_merging():
            with suppress(KataError):  # Uncommitted work is in the way. The commits are merged once it is done.
                self._take_in(pushed)
        self._start_merges()

    def follow(self, *, rework: bool) -> Landed:
        request = self._find_request()
        if self._has_ended(request):
            return self._clean_up()
        status = self._project.runs.status(self._run_id)
        readiness.require_finished(status)
        record = self._record
        if record.unanswered and record.feedback_round == status.run.round:
            raise self._send_back(record.unanswered, rework=rework)  # A kill came between storing it and the rework.
        readiness.commit_checked_work(self._project, status, self._name)
        status = self._project.runs.status(self._run_id)
        if request is None and status.landing and status.landing.state in ("empty", "landed", "reverted"):
            self._notes.append(str(status.landing))
            return self._clean_up()
        below = list(requests_below(self._project, self._hosting, status.run))
        base = self._choose_base(request, below)
        tips = self._remote.fetch(self._name, base)
        if base not in tips:
            raise Blocked(f"{self._remote.name} has no branch {base}.", "Push it, or restore it.", code="no-target")
        self._branch.compare_with(self._remote.ref(base))
        need = self._take_in(tips.get(self._name)) or self._take_in_merged(below, base, tips[base])
        tip = self._branch.tip()
        needs_push = request is None or request.base != base or tip != self._record.described
        need = need or (self._check(below, base, tips[base]) if needs_push else None)
        if need:
            raise self._send_back([need], rework=rework)
        if needs_push or request is None:
            readiness.require_at(self._branch.tip(), tip)  # Someone may have committed while the checks ran.
            request = self._publish(request, base, below)
        self._answer(request)
        if needs := self._gather(request, base, tips[base]):
            raise self._send_back(needs, rework=rework)
        self._record_needs("")
        return self._result(base)

    @property
    def _run(self) -> Run:
        return self._project.runs.get(self._run_id)

    @property
    def _record(self) -> PullRecord:
        return pull_record(self._project.runs.folder(self._run_id))

    @cached_property
    def _branch(self) -> RunBranch:
        status = self._project.runs.status(self._run_id)
        if status.landing is None or status.landing.tip is None:
            hint = "If a teammate did the work, they can follow its pull request. Otherwise restore the branch."
            raise Blocked(f"The run's branch, {self._name}, is not in this clone.", hint, code="branch-missing")
        sandbox = sandbox_for_git(self._project, self._run_id)
        return RunBranch(own_worktree(self._main, status, self._name, status.landing.tip, sandbox), sandbox)

    def _emit(self, event_type: str, reason: str, **fields: object) -> None:
        with self._project.runs.edit(self._run_id) as editor:
            editor.emit(event_type, reason=reason, **fields)

    def _find_request(self) -> PullRequest | None:
        """Return the run's request. Work that was sent back after its request had ended has none yet."""
        with self._project.runs.edit(self._run_id):
            pass  # This stores the rest of a change that a kill cut short, such as a merge without its landing.
        record = self._record
        known = record.request
        if known and known.state == "merged" and self._run.landed_in:
            return None
        if known and known.state == "open":
            return self._forge.request(known.number)
        # A kill may have come just after it was opened, or a person may have opened or reopened one.
        request = self._forge.find_request(self._name) if self._name else None
        if request is None or (known and known.number == request.number and request.state == known.state):
            return None
        # Anyone who can read the repository can open a request from the branch, which is kept.
        if known and known.number != request.number and not self._hosting.may_steer(request.author):
            return None
        self._record_opening(request)
        return request

    def _record_opening(self, request: PullRequest) -> None:
        set_outcome(self._project, self._run_id, abandoned_because=None)
        self._emit("pull-opened", f"{request.url} was opened.", number=request.number, url=request.url)

    def _has_ended(self, request: PullRequest | None) -> bool:
        """Return whether the request was merged or closed, and record that if it is news."""
        if request and request.state == "merged":
            ending.record_merge(self._project, self._hosting, self._run_id, request)
            late = self._main.git.ask("rev-list", f"{self._record.head}..refs/heads/{self._name}", "--")
            if late and request.head not in late.split()[:1]:
                count = len(late.split())
                self._notes.append(f"{self._name} has {count} commit(s) that were never pushed, so are not merged.")
        elif request and request.state == "closed":
            ending.record_close(self._project, self._run_id, request)
        record = self._record
        return bool(record.request and record.request.state != "open" and record.end_round == self._run.round)

    def _clean_up(self) -> Landed:
        if tree := clean_run(self._project, self._main, self._run_id, ()):
            self._notes.append(str(tree))
        return self._result(self._run.landed_in).replace(commit=self._run.landed_commit, worktree=tree)

    def _choose_base(self, request: PullRequest | None, below: list[Below]) -> str:
        """Return the branch to be merged into. If a person has chosen another one on the forge, that stays."""
        if request and request.base not in [one.branch for one in below]:
            return request.base
        still_open = [one.branch for one in below if one.request.state == "open"]
        return still_open[0] if still_open else (self._run.target or "").removeprefix(f"{self._remote.name}/")

    def _take_in(self, pushed: str | None) -> Feedback | None:
        """Build on what others have pushed to the branch. Return the conflict if a worker has to merge it."""
        tip, known = self._branch.tip(), self._record.head
        if pushed is None or pushed == known:
            return None
        git = self._branch.git
        # If someone has rebased the branch or removed commits, pushing the old ones would undo that.
        replaced = known if known and self._branch.has(known) and not is_ancestor(git, known, pushed) else None
        if tip == known or (tip != pushed and is_ancestor(git, tip, pushed)):
            self._branch.move_to(pushed)
        elif replaced and self._branch.replay(replaced, onto=pushed):
            self._notes.append("Someone has rewritten the branch, so the rework was moved on top of theirs.")
        elif replaced and is_ancestor(git, pushed, replaced):
            hint = f"In {self._branch.folder}, run: git rebase --onto {pushed[:8]} {replaced[:8]}"
            raise Blocked("Someone has removed commits from the branch, and the rework builds on them.", hint)
        elif self._branch.has(pushed):
            return None
        elif conflict := self._branch.merge(f"{self._remote.name}/{self._name}", pushed, squashed=replaced):
            return conflict
        edited = is_edit(git, known or tip, pushed)
        self._emit("pull-fetched", f"Someone else has pushed {pushed[:8]} to the branch.", commit=pushed, edited=edited)
        return None

    def _take_in_merged(self, below: list[Below], base: str, base_tip: str) -> Feedback | None:
        """Merge the base in if a request below was squashed into it, or this one would show that work again."""
        git = self._branch.git
        for _, branch, request in below:
            shared = git.ask("merge-base", request.head, "HEAD") or git.ask("merge-base", branch, "HEAD")
            merge = request.merge_commit
            is_new = request.state == "merged" and merge and not self._branch.has(merge)
            if is_new and shared and not is_ancestor(git, shared, base_tip):
                return self._branch.merge(base, base_tip, squashed=shared)
        return None

    def _check(self, below: list[Below], base: str, base_tip: str) -> Feedback | None:
        """Run the run's checks on what is about to be pushed. Return the failure, if there is one."""
        require_method_unedited(self._project)
        git, began = self._branch.git, self._run.base_commit
        # A request below may have been reworked and squashed since, so that no commit of the base matches.
        published = [pull_record(self._project.runs.folder(one.run_id)).head for one in below]
        is_known = self._record.head or (began and any(is_ancestor(git, began, one) for one in published if one))
        if not is_known and began and self._branch.has(began) and not git.holds(began, base_tip):
            raise Blocked(
                f"The run began on commit {began[:8]}, whose work {self._remote.name}/{base} lacks.",
                "Push that work first or, if it is another run's, open that run's pull request.",
                code="prerequisite",
            )
        try:
            self._proof = check_tree(self._project, self._run_id, self._branch.folder)
        except Blocked as error:
            if error.code != "checks-failed":
                raise
            feedback_id = f"own:{self._branch.tip()}:{self._run.round}"
            return Feedback(id=feedback_id, kind="check", source="before the push", text=error.message)
        return None

    def _publish(self, request: PullRequest | None, base: str, below: list[Below]) -> PullRequest:
        """Push the branch, and open its request or bring that up to date."""
        branch, status = self._branch, self._project.runs.status(self._run_id)
        tip, start = branch.tip(), branch.git.run("merge-base", self._remote.ref(base), "HEAD")
        under = [RunPull(number=one.request.number, url=one.request.url) for one in below if one.branch == base]
        proof, stacked_on = self._proof or status.proof, under[0] if under else None
        text = body.request_body(
            self._project, status, proof, self._hosting, tip=tip, base=start, stacked_on=stacked_on
        )
        self._remote.push(self._name, folder=branch.folder, sandbox=branch.sandbox)
        if request is None:
            if self._record.unanswered:
                self._emit("pull-answered", "The rework was done before the pull request was opened.")
            title = body.request_title(self._project, status.run)
            request = self._forge.open_request(branch=self._name, base=base, title=title, body=text)
            self._record_opening(request)
        else:
            new_base = base if base != request.base else None
            self._forge.update_request(request.number, base=new_base, body=body.with_body(request.body, text))
        self._emit("pull-pushed", f"{tip[:8]} was pushed, for {base}.", commit=tip, base=base)
        return request

    def _answer(self, request: PullRequest) -> None:
        """Say on the request what the last rework did."""
        record = self._record
        if not record.unanswered:
            return
        mark = f"{feedback.OWN_MARK}{self._run_id} {record.feedback_round} -->"
        said = [one for one in self._forge.comments(request.number) if mark in one.text]
        if not any(feedback.is_own(comment, request, self._hosting) for comment in said):
            status, commits = self._project.runs.status(self._run_id), (record.feedback_commit, self._branch.tip())
            text = body.answer_text(self._project, status, self._proof or status.proof, record.unanswered, *commits)
            self._forge.add_comment(request.number, f"{text}\n\n{mark}")
        self._emit("pull-answered", "Kata has said on the pull request what the rework did.")

    def _gather(self, request: PullRequest, base: str, base_tip: str) -> list[Feedback]:
        taken = self._record.taken
        checks = feedback.from_checks(self._hosting, self._branch.tip(), base, base_tip, taken)
        comments = feedback.from_comments(self._project.config, self._hosting, request, taken)
        self._notes += [*checks.notes, *comments.notes]
        conflict = self._branch.conflict_with(base, base_tip)
        if conflict and conflict.id in taken:
            self._notes.append(f"The work still conflicts with {base}, and the rework for that changed nothing.")
            conflict = None
        return [*checks.needs, *comments.needs, *filter(None, [conflict])]

    def _send_back(self, needs: list[Feedback], *, rework: bool) -> Blocked:
        """Start one rework for all of the feedback, if that is wanted. Return the error that says so."""
        run, summary = self._run_id[:8], feedback.summary_of(needs)
        hint = f"To send it back: kata land {run} --rework"
        if rework:
            taken = self._record.taken
            if new := [one for one in needs if one.id not in taken]:
                self._emit("pull-feedback", summary, feedback=new, commit=self._branch.tip())
            stage = readiness.build_stage(self._project.runs.state(self._run_id))
            self._project.runs.rework(self._run_id, to=stage, reason=summary, by_kata=True)
            self._start_merges()
            hint = f"The run was sent back. Next: {rework_command(self._project, self._run_id)}"
        own = [one.text for one in needs if one.id.startswith("own:")]
        message = "\n".join([summary, *own, *self._notes])
        if not rework and self._record.request is None:
            record_refusal(self._project, self._run_id, message, self._branch.tip())
        elif not rework:
            self._record_needs(summary)
        error = Blocked(message, f"\n{hint}", code="feedback", feedback=needs, reworked=rework, notes=self._notes)
        error.label = "sent back" if rework else "needs changes"
        return error

    def _record_needs(self, summary: str) -> None:
        """Store what the request needs, if that has changed, since `kata status` does not ask the forge."""
        if summary != self._record.needs:
            self._emit("pull-needs", summary)

    def _start_merges(self) -> None:
        for one in self._record.unanswered:
            self._branch.start_merge(one)

    def _result(self, target: str | None) -> Landed:
        request = self._record.request
        message = "\n".join([*([str(request)] if request else []), *self._notes])
        landed = Landed(run_id=self._run_id, branch=self._name, target=target, message=message)
        return landed.replace(pull_request=request, notes=self._notes)
