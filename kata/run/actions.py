"""What kata offers an agent or a person to do next. They are built unchecked, which spares `step next` a validator."""

from kata.models.manifest import Action
from kata.models.run import PendingGate
from kata.run.state import StepRef

on_run = Action.on_run


def on_step(name: str, run_id: str, ref: StepRef, /, **options: str) -> Action:
    return on_run(name, run_id, **ref.arguments, **options)


def approve(run_id: str, gate: PendingGate) -> Action:
    return Action.model_construct(name="approve", arguments={"gate": gate.gate_id, "run": run_id}, for_human=True)


def reject(run_id: str, gate: PendingGate) -> Action:
    arguments = {"gate": gate.gate_id, "run": run_id, "reason": "TEXT"}
    return Action.model_construct(name="reject", arguments=arguments, for_human=True)


def stop_waiting(bet_id: str) -> Action:
    return Action.model_construct(name="cycle update-bet", arguments={"bet": bet_id, "no-after": True}, for_human=True)


def cool_down(cycle_id: str) -> Action:
    return Action.model_construct(name="cooldown", arguments={"cycle": cycle_id})


def rework(run_id: str, stage: str, reason: str) -> Action:
    return on_run("run rework", run_id, to=stage, reason=reason)


def force(run_id: str, ref: StepRef, reason: str) -> Action:
    arguments = {"run": run_id, **ref.arguments, "force": True, "reason": reason}
    return Action.model_construct(name="step complete", arguments=arguments, for_human=True)


def report(run_id: str) -> Action:
    return on_run("run report", run_id)


def ask_a_human(run_id: str, gate: PendingGate) -> str:
    """The hint that goes with a gate that waits."""
    evidence, approval, rejection = report(run_id).command, approve(run_id, gate).command, reject(run_id, gate).command
    return f"Ask a human to read `{evidence}`, then to run `{approval}` or `{rejection}`."
