"""Ask the plugins what resources a step has."""

from kata.engine.workspace import Workspace
from kata.host.results import record_of
from kata.models.definitions import Flavor, Step
from kata.models.frozen import frozen
from kata.models.resources import Contribution, Resources


def gather(workspace: Workspace, flavor: Flavor | None, step: Step | None) -> tuple[list[Contribution], Resources]:
    """What was offered, and the merged result. A step of the flavor that has no definition is passed over."""
    types = dict.fromkeys(ref.step_type for ref in flavor.steps) if flavor else {}
    defined = (step if step and name == step.type else workspace.store.definitions.step(name) for name in types)
    offered = workspace.host.collect(
        "kata_aggregate_resources",
        record_of(Contribution),
        flavor=frozen(flavor),
        steps=frozen([known for known in defined if known]),
        step=frozen(step),
    )
    contributions = frozen([offer if offer.name else offer.replace(name=plugin) for plugin, offer in offered])
    merged = workspace.host.first("kata_merge_resources", record_of(Resources), contributions=contributions)
    return contributions, merged.value if merged else Resources()
