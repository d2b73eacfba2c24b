"""Ask the plugins what resources a step has."""

from kata.models.definitions import Flavor, Step
from kata.models.resources import Contribution, Resources
from kata.workspace import Workspace


def gather(workspace: Workspace, flavor: Flavor | None, step: Step | None) -> tuple[list[Contribution], Resources]:
    """What was offered, and the merged result. A step of the flavor that has no definition is passed over."""
    types = dict.fromkeys(ref.step_type for ref in flavor.steps) if flavor else {}
    defined = (step if step and name == step.type else workspace.store.definitions.step(name) for name in types)
    contributions = workspace.host.aggregate_resources(flavor, [known for known in defined if known], step)
    return contributions, workspace.host.merge_resources(contributions) or Resources()
