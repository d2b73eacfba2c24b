"""Build cycles through the Python API, which is quicker than the command line."""

from kata_plugins.proposals.api import find_proposal, save_proposals


class History:
    def __init__(self, kata, **config):
        kata.define("quick", {"type": "work", "artifacts": [{"name": "notes"}]})
        self.notes = kata.write("notes.md", "What was done.\n")
        self.project = kata.project()
        self.project.configure(config)

    def start(self, *bets, after=None, accept=(), **budget):
        """Start a cycle of one-stage bets and accepted proposals, and return their run ids."""
        cycles = self.project.cycles
        cycles.new(**budget)
        for bet in bets:
            cycles.add_bet("latest", bet, stages=["build"], appetite=10, after=(after or {}).get(bet, ()))
        for proposal in accept:
            self.accept(proposal)
        return [started.run_id for started in cycles.start("latest").runs]

    def accept(self, proposal, **options):
        """Make a bet of a proposal, even of one about the method, as an analyzer without `needs_draft` allows."""
        store = self.project.store
        cooldown, found = find_proposal(store, proposal.id)
        with store.change() as change:
            save_proposals(store, change, cooldown, [found.replace(needs_draft=False, change=None)])
        return self.project.proposals.accept(proposal.id, cycle="latest", **options)

    def finish(self, *runs):
        for run in runs:
            self.project.stages.start(run, flavors=["quick"])
            self.project.artifacts.record(run, self.notes, name="notes")
            self.project.steps.complete(run)
            self.project.stages.complete(run)

    def gap(self, run, text, severity="low"):
        return self.project.gaps.record(run, text, severity=severity)

    def decide(self, run, confidence, *outcomes, kind="retry", **fields):
        """Record one decision, and rate it with each outcome in turn."""
        made = self.project.decisions.record(run, decision_type=kind, selection="a", confidence=confidence, **fields)
        for outcome in outcomes:
            self.project.decisions.update(run, made.id, outcome=outcome)
        return made

    def cool(self, **options):
        return self.project.cooldowns.run("latest", strict=True, **options)


def made(cooldown, source):
    return [proposal for proposal in cooldown.proposals if proposal.source == source]


def section(cooldown, title):
    return next((found for found in cooldown.sections if found.title == title), None)


def criteria(cooldown):
    """The evidence for each convergence criterion that holds."""
    return {c["name"]: c["evidence"] for c in section(cooldown, "Convergence").data["criteria"] if c["holds"]}
