"""The `no-forbidden-text` gate condition: no file of the project holds a text that some plugin forbids."""

from collections.abc import Iterator

from pluggy import PluginManager

from kata import Condition, ConditionContext, KataError, Project, RunFolder, Verdict, hookimpl
from kata_forbidden_text import hookspecs
from kata_plugins.doctor.api import Problem
from kata_plugins.git.api import Git

CONDITION = "no-forbidden-text"
_MOST_LINES_SHOWN = 10


@hookimpl
def kata_addhooks(pluginmanager: PluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


@hookimpl
def kata_forbidden_texts() -> Iterator[str]:
    yield "DO NOT MERGE"


@hookimpl
def kata_check_condition(
    condition: Condition, context: ConditionContext, dry: bool, project: Project
) -> Verdict | None:
    if condition.type != CONDITION:
        return None
    if dry:
        return Verdict(status="undetermined", detail="The files are searched when the gate is checked.")
    # The call is strict, so that a plugin which fails blocks the step instead of forbidding nothing.
    answers = project.plugins.call("kata_forbidden_texts", _one_line, strict=True)
    patterns = [word for answer in answers for word in ("-e", answer.value)]
    search = ("grep", "--untracked", "--no-color", "-I", "--line-number", "--fixed-strings", *patterns)
    # Git exits 1 when it finds nothing.
    found = Git(context.work_dir).run(*search, "--", ".", ":!.kata", ok=(0, 1)).splitlines()
    if not found:
        return Verdict(status="met")
    shown = "\n".join(line[:200] for line in found[:_MOST_LINES_SHOWN])
    return Verdict(status="unmet", detail=f"Remove the forbidden text:\n{shown}", facts={"lines": len(found)})


@hookimpl
def kata_doctor_checks(project: Project, run: RunFolder | None) -> Iterator[Problem]:
    """The built-in doctor plugin declares this hook."""
    if run is None:
        gates = [step.exit_gate for step in project.definitions.steps() if step.exit_gate]
        if all(condition.type != CONDITION for gate in gates for condition in gate.conditions):
            yield Problem(
                file=project.kata_dir / "stages",
                text="No step searches for forbidden text.",
                hint=f'Add {{"type": "{CONDITION}"}} to the exit gate of a build step.',
                is_fault=False,
            )


def _one_line(result: object) -> str:
    if not isinstance(result, str) or not result.strip() or "\n" in result:
        raise KataError(f"it returned {result!r:.60}.", "Give one line of text that is not blank.")
    return result
