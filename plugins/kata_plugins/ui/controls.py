"""Say which of Stop, Resume and Give up a run is offered."""

from dataclasses import dataclass

from kata import Project
from kata_plugins.executors.api import knows_a_worker
from kata_plugins.overview.api import Standing, is_stopped
from kata_plugins.ui.workers import Workers, workers


@dataclass(frozen=True)
class Controls:
    run_id: str
    has_begun: bool
    can_stop: bool
    can_resume: bool
    #: What resumes it at a terminal, if the page can't.
    resume_command: str | None
    can_give_up: bool
    #: The workers to choose from, if the run is to be resumed and has none.
    workers: Workers | None


def controls_of(project: Project, standing: Standing) -> Controls:
    run_id, kind = standing.run_id, standing.kind
    waits_for_a_driver = kind in ("cap", "request", "prerequisite", "turn")
    # A completed run that is blocked has had its landing refused, and its card offers the ways on.
    has_given_up = kind == "blocked" and project.runs.get(run_id).status != "completed"
    is_held = is_stopped(project, run_id)
    can_resume = kind == "idle" or has_given_up or (waits_for_a_driver and (is_held or not standing.is_driven))
    can_stop = standing.is_driven and not is_held and (kind == "step" or waits_for_a_driver)
    command = None
    if standing.worker == "fleet":
        # The fleet can give a run back only while it has it, and only a drive of the fleet can send it out again.
        command = standing.command if can_resume else None
        can_stop, can_resume = kind == "step", False
    return Controls(
        run_id,
        has_begun=project.runs.state(run_id).has_begun,
        can_stop=can_stop,
        can_resume=can_resume,
        resume_command=command,
        # A pull request is closed on its forge.
        can_give_up=standing.state != "over" and kind not in ("landing", "request", "damaged"),
        workers=workers(project) if can_resume and not knows_a_worker(project, run_id) else None,
    )
