"""Answer for a worker that was asked once for a test, or for a change, and has not delivered it.

Neither is a failed attempt: a person decides about unproven work at its landing, and about no change at once.
"""

from kata import GateChecked, Manifest, Project
from kata_plugins.briefs.api import record_no_test
from kata_plugins.drive.attempting import place_of
from kata_plugins.overview.api import PROOF, proof_in


def refusals_by_proof(project: Project, manifest: Manifest) -> list[str]:
    """Return the kind of each proof that has refused the step in this round, if one made its newest refusal."""
    state = project.runs.state(manifest.run_id)
    ref = state.step_ref(**place_of(manifest))
    place, kinds = (state.run.round, ref.stage, ref.flavor.name, ref.index + 1), list[str]()
    is_newest = False
    for event in state.folder.events():
        if isinstance(event, GateChecked) and (event.round, event.stage, event.flavor, event.step_number) == place:
            proof = proof_in(one for one in event.conditions if one.type == PROOF and one.is_failure)
            is_newest = proof is not None
            kinds += [proof.proof] if proof else []
    return kinds if is_newest else []


def go_on_without_a_test(project: Project, manifest: Manifest) -> None:
    reason = "The worker was asked for one, and gave no test that shows the change and no reason."
    record_no_test(project, manifest.run_id, reason, **place_of(manifest))


def ask_whether_nothing_is_to_change(project: Project, manifest: Manifest) -> None:
    question = "Is there nothing to change? The worker was asked again, and has changed no code and no test."
    project.gates.ask(manifest.run_id, f"{question} Approve to accept that, or reject it and say what is missing.")
