"""Command lines that kata tells an agent or a person to run."""

from shlex import join

from kata.engine.run.state import StepRef
from kata.models.run import PendingGate


def command(*words: str, **options: str | None) -> str:
    """A `kata` command that a shell reads back exactly, whatever its values hold."""
    given = [word for name, value in options.items() if value is not None for word in (f"--{name}", value)]
    return join(["kata", *words, *given])


def at_step(noun: str, verb: str, run_id: str, spot: StepRef, **options: str | None) -> str:
    return command(noun, verb, run_id, stage=spot.stage, flavor=spot.flavor.name, step=spot.ref, **options)


def approval(run_id: str, gate: PendingGate) -> str:
    if gate.gate_id.startswith("-"):
        return command("approve", "--run", run_id, "--", gate.gate_id)
    return command("approve", gate.gate_id, run=run_id)
