"""Resolve the gaps that the driver recorded when it gave up, once the run gets past them."""

import re

from kata import Project

_OF_A_STEP = re.compile(r"Step (\S+) could not (?:be completed unattended|pass its entry gate)")


def resolve_passed(project: Project, run_id: str, but: str | None) -> None:
    folder = project.runs.folder(run_id)
    for stage in map(folder.stage, folder.run().stage_sequence):
        for gap in stage.gaps:
            match = _OF_A_STEP.fullmatch(gap.description)
            if gap.description == but or match is None:
                continue
            flavors = [folder.flavor(stage.category, name) for name in stage.selected_flavors]
            steps = [step for flavor in flavors if flavor for step in flavor.steps if step.type == match[1]]
            if stage.status == "completed" or (steps and all(step.status == "completed" for step in steps)):
                project.gaps.resolve_described(run_id, gap.description)
