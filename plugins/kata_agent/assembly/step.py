"""Fit an agent to one step of a run: its rights, its record, its budget and its resources."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from kata import Blocked, Manifest, Project, Resources
from kata_agent.assembly.equipment import Equipment, Extras
from kata_agent.assembly.home import Home
from kata_agent.assembly.record_tools import record_tools
from kata_agent.loop.events import Event, Spent
from kata_agent.loop.turns import Halt
from kata_agent.permissions import Rule, allow_inside, default_rules, parse_rule


def step_extras(project: Project, manifest: Manifest, home: Home, imposed: Sequence[Rule]) -> Extras:
    """What the step itself needs. Whether the work tree may be written unasked is for the caller to add."""
    output_dir = Path(manifest.output_dir or "").resolve()
    tools = record_tools(project, manifest)

    def check_budget() -> None:
        try:
            project.usage.check(manifest.run_id)
        except Blocked as spent:
            raise Halt(str(spent)) from spent

    return Extras(
        granted=[
            *default_rules(output_dir),
            *allow_inside(output_dir, "write", "edit"),
            *default_rules(project.runs.folder(manifest.run_id).path),
            *(Rule("bash", command, "allow", literal=True) for command in _gate_commands(manifest)),
            *(parse_rule(tool.name, "allow") for tool in tools),
        ],
        imposed=imposed,
        may_write=lambda path: path.is_relative_to(output_dir) or not home.is_state(path),
        tools=tools,
        env=project.steps.environment(manifest),
        before_request=check_budget,
    )


def _gate_commands(manifest: Manifest) -> Iterator[str]:
    for gates in (manifest.gates or {}).values():
        for gate in gates:
            yield from (condition.command for condition in gate.conditions if condition.command)


def record_usage(project: Project, manifest: Manifest, event: Event) -> None:
    """Record a reply's usage at once, so that the budget sees it and a crash can't lose it."""
    if isinstance(event, Spent) and event.usage.total:
        usage = event.usage
        # As with the other executors, tokens read from a cache count only toward the cost.
        fresh = usage.input + usage.cache_write
        project.usage.record(
            manifest.run_id,
            input_tokens=fresh,
            output_tokens=usage.output,
            cost=usage.cost,
            stage=manifest.stage,
            flavor=manifest.flavor,
            step=manifest.step_ref,
        )


def describe_resources(project: Project, manifest: Manifest, equipment: Equipment) -> str:
    """Tell the agent which of the step's skills and agents it has. Each that it lacks is recorded once as a gap."""
    resources, lines = manifest.resources or Resources(), []
    skills = {name: f"read {skill.path}" for name, skill in equipment.skills.all.items()}
    agents = {name: f"call `task` with subagent_type `{name}`" for name in equipment.types}
    for kind, wanted, existing in (("skill", resources.skills, skills), ("agent", resources.agents, agents)):
        for suggestion in wanted:
            name = suggestion.name
            if name in existing:
                lines.append(f"- The {kind} {name} is available: {existing[name]}.")
            else:
                lines.append(f"- The {kind} {name} is not available here; do without it.")
                gap = f"The suggested {kind} '{name}' does not exist"
                project.gaps.record(manifest.run_id, gap, severity="low", stage=manifest.stage, once=True)
    return "\n\n## Your Skills and Agents\n\n" + "\n".join(lines) if lines else ""
