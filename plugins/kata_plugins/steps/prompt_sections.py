"""The sections that follow a step's own text in its prompt."""

import os
from collections.abc import Iterable, Iterator

from kata import Config, Output, Project, PromptContext, PromptSection, Resources, hookimpl
from kata_plugins.steps.feedback import feedback

_MOST_LEARNINGS = 10
_MOST_LEARNING_CHARACTERS = 4000


@hookimpl
def kata_prompt_sections(context: PromptContext, config: Config, project: Project) -> Iterator[PromptSection]:
    yield from feedback(context, config)
    if base := context.run.base_commit:
        where = f"Work in {context.work_dir}, where the checks are run."
        if not os.path.isdir(context.work_dir):  # Landing removes a worktree, and the run may be reworked after that.
            where = f"The run's own tree is gone. Work in a checkout that has the work of {context.run.branch}."
        yield PromptSection(title="Where to Work", text=f"{where} The run began at commit {base}.")
    yield _listing("Earlier Stages", (f"{synthesis.stage}: {synthesis.file_path}" for synthesis in context.syntheses))
    if not context.is_brief:
        yield _listing("Artifacts to Write", map(_output, context.outputs))
    yield _listing("Learnings", _learnings(context, project))
    yield _listing("Suggested Resources", _resources(context.resources))


def _listing(title: str, items: Iterable[str]) -> PromptSection:
    return PromptSection(title=title, text="\n".join(f"- {item}" for item in items))


def _output(output: Output) -> str:
    about = f" ({output.description})" if output.description else ""
    return f"{output.name}{'' if output.required else ', optional'}{about}: {output.path}"


def _learnings(context: PromptContext, project: Project) -> list[str]:
    """Return the learnings for this stage, flavor or step, the general ones, and those in the step's categories."""
    places = (context.stage, context.flavor, context.step.type)
    categories = (*context.step.learning_hooks, "general")
    applying = [
        learning
        for learning in context.learnings()
        if learning.stage_type in places or (learning.stage_type is None and learning.category in categories)
    ]
    if any(learning.files for learning in applying):
        from kata_plugins.steps.touched_files import for_its_files

        applying = for_its_files(applying, context, project)
    applying.sort(key=lambda one: (one.stage_type == context.step.type, one.confidence, one.updated_at), reverse=True)
    shown: list[str] = []
    room = _MOST_LEARNING_CHARACTERS
    for learning in applying:
        condition = f"If you change {' or '.join(learning.files)}: " if learning.files else ""
        text = condition + learning.content
        if len(shown) < _MOST_LEARNINGS and len(text) <= room:
            shown.append(text)
            room -= len(text)
    if left_out := len(applying) - len(shown):
        shown.append(f"({left_out} more did not fit here. `kata knowledge query` lists every learning.)")
    return shown


def _resources(resources: Resources) -> Iterator[str]:
    for tool in resources.tools:
        command = f" (`{tool.command}`)" if tool.command else ""
        yield f"Tool {tool.name}" + (f": {tool.purpose}" if tool.purpose else "") + command
    for kind, suggestions in (("Agent", resources.agents), ("Skill", resources.skills)):
        for suggestion in suggestions:
            yield f"{kind} {suggestion.name}" + (f": {suggestion.when}" if suggestion.when else "")
