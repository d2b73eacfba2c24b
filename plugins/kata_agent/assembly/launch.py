"""Turn the flags of `kata code` into an agent."""

from dataclasses import dataclass, replace
from pathlib import Path

from kata import Blocked, Manifest, Project
from kata_agent.assembly.agent import Agent
from kata_agent.assembly.connection import connect
from kata_agent.assembly.equipment import Asker, Equipment, Extras
from kata_agent.assembly.home import Home
from kata_agent.assembly.step import describe_resources, record_usage, step_extras
from kata_agent.config import load_config
from kata_agent.loop.events import Emit, Event
from kata_agent.permissions import parse_rule
from kata_agent.provider.calls import Effort
from kata_agent.sessions import Session, Sessions


@dataclass(frozen=True)
class Options:
    model: str | None = None
    latest: bool = False
    resume: str | None = None
    run: str | None = None
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    effort: Effort | None = None


class Launch:
    """Whatever is wrong with the flags or the config is found here, before a session is made."""

    def __init__(self, folder: Path, options: Options) -> None:
        self.home = home = Home.around(folder)
        self.sessions = Sessions(home.sessions_dir)
        config = load_config(home.root, home.kata_dir)
        self._earlier = _earlier_session(self.sessions, options)
        earlier_model = self._earlier.model if self._earlier else None
        self._effort = options.effort
        self._connection = connect(config, options.model or earlier_model or config.model, options.effort)
        # Denials come last, so that they win.
        rules = [parse_rule(text, "allow") for text in options.allow]
        rules += [parse_rule(text, "deny") for text in options.deny]
        self._step = _current_step(Project(folder), options.run) if options.run else None
        if self._step:
            extras = step_extras(*self._step, home, rules)
        else:
            extras = Extras(imposed=rules, may_write=lambda path: not home.is_state(path))
        self._equipment = Equipment(home, config, extras)
        #: With `--run`: the step's prompt, to be sent first, and a line to show after its reply.
        self.opening: str | None = None
        self.after_step: str | None = None
        if self._step:
            project, manifest = self._step
            opening = f"{manifest.prompt}\n\nThe bet: {manifest.bet_prompt}\nRecord each artifact with record_artifact."
            self.opening = opening + describe_resources(project, manifest, self._equipment)
            self.after_step = f"When the work is done, have its gates checked: {manifest.next[-1]}"

    def first_prompt(self, words: str) -> str:
        return "\n\n".join(part for part in (self.opening, words) if part)

    def agent(self, emit: Emit, asker: Asker | None = None) -> Agent:
        """The launch's one agent."""

        def listen(event: Event) -> None:
            if self._step:
                record_usage(*self._step, event)
            emit(event)

        self._equipment.extras = replace(self._equipment.extras, asker=asker)
        session = self._earlier or self.sessions.create(self.home.cwd)
        return Agent(self._equipment, session, self._connection, listen, effort=self._effort)


def _earlier_session(sessions: Sessions, options: Options) -> Session | None:
    if options.resume:
        return sessions.open(options.resume)
    return sessions.latest() if options.latest else None


def _current_step(project: Project, run: str) -> tuple[Project, Manifest]:
    """The run's open step, once its stage is started and its entry gate passed."""
    manifest = project.steps.next(run)
    if manifest.waiting_for == "stage-start":
        project.stages.start(run)
        manifest = project.steps.next(run)
    if manifest.step is not None:
        project.steps.start(run, stage=manifest.stage, flavor=manifest.flavor, step=manifest.step_ref)
        manifest = project.steps.next(run, flavor=manifest.flavor)
    if manifest.status != "ready":
        raise Blocked(
            f"The run has no step to work on. {manifest.message}", "\n".join(manifest.for_human or manifest.next)
        )
    return project, manifest
