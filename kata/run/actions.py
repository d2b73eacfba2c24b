"""What kata offers an agent or a person to do next. They are built unchecked, which spares `step next` a validator."""

from kata.models.manifest import Action
from kata.models.run import PendingGate
from kata.run.state import StepRef

on_run = Action.on_run


def on_step(name: str, run_id: str, ref: StepRef, /, **options: str) -> Action:
    return on_run(name, run_id, **ref.arguments, **options)


def for_a_person(name: str, arguments: dict[str, str | bool]) -> Action:
    return Action.model_construct(name=name, arguments=arguments, for_human=True)


def approve(run_id: str, gate: PendingGate) -> Action:
    return for_a_person("approve", {"gate": gate.gate_id, "run": run_id})


def how_to_answer(run_id: str, gate: PendingGate) -> str:
    """Return the hint that goes with a hold: where its evidence is, and how to approve or reject it."""
    run_id = run_id[:8]
    rejection = for_a_person("reject", {"gate": gate.gate_id, "run": run_id, "reason": "TEXT"}).command
    evidence, approval = on_run("run report", run_id).command, approve(run_id, gate).command
    return f"Ask a person to read `{evidence}`, then to run `{approval}` or `{rejection}`."
