"""Write the prompt for a step."""

import re
from collections.abc import Iterator

from kata.engine.run.state import StepRef
from kata.errors import warn
from kata.models.definitions import Step
from kata.models.manifest import Output, Synthesis
from kata.models.resources import Resources
from kata.store.state import Store

_MOST_LEARNINGS = 10


def write_prompt(
    store: Store,
    bet_prompt: str,
    spot: StepRef,
    step: Step,
    resources: Resources,
    syntheses: list[Synthesis],
    outputs: list[Output],
) -> str:
    template = store.definitions.prompt(step)
    if template is None:
        if step.prompt_template:
            warn(f"The prompt of step {step.type}, {step.prompt_template}, is missing; its description is used.")
        template = step.description or ""
    sections = {
        "Earlier Stages": [f"- {synthesis.stage}: {synthesis.file_path}" for synthesis in syntheses],
        "Artifacts to Write": [_output_line(output) for output in outputs],
        "Learnings": _learnings(store, spot, step),
        "Suggested Resources": list(_resource_lines(resources)),
    }
    body = re.sub(r"\{\{\s*betPrompt\s*\}\}", lambda _: bet_prompt, template).strip()
    parts = [body, *(f"## {title}\n\n" + "\n".join(lines) for title, lines in sections.items() if lines)]
    return "\n\n".join(part for part in parts if part)


def _output_line(output: Output) -> str:
    about = f" ({output.description})" if output.description else ""
    return f"- {output.name}{'' if output.required else ', optional'}{about}: {output.path}"


def _learnings(store: Store, spot: StepRef, step: Step) -> list[str]:
    """Those aimed at this stage, flavor or step, general ones, and those in a category that the step lists."""
    places = (spot.stage, spot.flavor.name, step.type)
    categories = (*step.learning_hooks, "general")
    applying = [
        learning
        for learning in store.learnings()
        if not learning.archived
        and (learning.stage_type in places or (learning.stage_type is None and learning.category in categories))
    ]
    applying.sort(key=lambda learning: (learning.confidence, learning.updated_at), reverse=True)
    return [f"- {learning.content}" for learning in applying[:_MOST_LEARNINGS]]


def _resource_lines(resources: Resources) -> Iterator[str]:
    for tool in resources.tools:
        command = f" (`{tool.command}`)" if tool.command else ""
        yield f"- Tool {tool.name}" + (f": {tool.purpose}" if tool.purpose else "") + command
    for kind, suggestions in (("Agent", resources.agents), ("Skill", resources.skills)):
        for suggestion in suggestions:
            yield f"- {kind} {suggestion.name}" + (f": {suggestion.when}" if suggestion.when else "")
