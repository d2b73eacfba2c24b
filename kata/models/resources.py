"""The tools, agents and skills that a step or a flavor suggests."""

from typing import Literal

from kata.models.base import Model, Text


class Tool(Model):
    """A program that a step's prompt suggests, and what it is for."""

    name: Text
    purpose: str = ""
    command: str | None = None


class Suggestion(Model):
    """An agent or a skill, and when to reach for it."""

    name: Text
    when: str | None = None


class Resources(Model):
    """The tools, agents and skills that a step or a flavor suggests to whoever does the work."""

    tools: list[Tool] = []
    agents: list[Suggestion] = []
    skills: list[Suggestion] = []


class Contribution(Model):
    """Resources on offer for a step, tagged with where they come from."""

    resources: Resources
    origin: Literal["current-step", "step", "flavor", "plugin"] = "plugin"
    #: The step, flavor or plugin. The host fills in the plugin's name when it is left empty.
    name: str = ""
