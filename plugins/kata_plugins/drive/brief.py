"""Write the prompt that the driver gives a worker."""

from kata import Manifest


def brief(manifest: Manifest, feedback: str | None) -> str:
    gates = (manifest.gates or {}).get("exit", [])
    conditions = [f"- {condition}" for gate in gates if gate.required for condition in gate.conditions]
    parts = [
        manifest.prompt or "",
        "## How This Step Ends",
        f"You are doing step {manifest.step} of the bet: {manifest.bet_prompt}\n"
        f"Work in the current folder. Files that you leave in {manifest.output_dir} become the step's artifacts, "
        "named after the file. When you stop, kata checks the step itself; don't complete, force, skip or approve "
        "anything, don't edit .kata/, and don't commit.",
        _how_to_record(manifest.run_id),
        *(["It will check:\n" + "\n".join(conditions)] if conditions else []),
        *(["## The Last Attempt Failed", feedback] if feedback else []),
    ]
    return "\n\n".join(part for part in parts if part) + "\n"


def _how_to_record(run: str) -> str:
    return (
        "Record each choice that matters, and each gap (something that the method did not cover):\n"
        f"- `kata decision record {run} --type KIND --selected 'CHOICE' --confidence 0.8 --reasoning 'WHY'`\n"
        f"- `kata gap record {run} 'TEXT' --severity low` (or medium, or high). "
        "Add `--kind defect` for a fault in the product that you leave unfixed.\n\n"
        f"If you need a person's answer, or the task can't be done honestly, run `kata ask {run} 'TEXT'` "
        "and stop. That is no failure, and it is always better than weakening a test or a gate.\n\n"
        'If your shell does not find `kata`, write `"$KATA_BIN"` in its place.'
    )
