"""Give a step the resources of its whole flavor."""

from collections.abc import Iterator
from typing import Any

from kata import Config, Contribution, Flavor, Resources, Step, hookimpl

# The first entry of a name wins whole. So a flavor's tool, agent or skill is absent,
# purpose, command and all, when one of its steps has another of that name.
_PRECEDENCE = {
    "step": ("current-step", "step", "flavor", "plugin"),
    "flavor": ("flavor", "current-step", "step", "plugin"),
}


@hookimpl
def kata_aggregate_resources(flavor: Flavor | None, steps: list[Step], step: Step | None) -> Iterator[Contribution]:
    for each in [*steps, step] if step and step not in steps else steps:
        if each.resources:
            yield Contribution(
                resources=each.resources, origin="current-step" if each == step else "step", name=each.type
            )
    if flavor and flavor.resources:
        yield Contribution(resources=flavor.resources, origin="flavor", name=flavor.name)


@hookimpl
def kata_merge_resources(contributions: list[Contribution], config: Config) -> Resources:
    precedence = _PRECEDENCE[config.resources.on_conflict]
    ordered = [offer.resources for offer in sorted(contributions, key=lambda offer: precedence.index(offer.origin))]
    return Resources(
        tools=_first_of_each_name(ordered, "tools"),
        agents=_first_of_each_name(ordered, "agents"),
        skills=_first_of_each_name(ordered, "skills"),
    )


def _first_of_each_name(offers: list[Resources], kind: str) -> list[Any]:
    by_name: dict[str, Any] = {}
    for offer in offers:
        for item in getattr(offer, kind):
            by_name.setdefault(item.name, item)
    return list(by_name.values())
