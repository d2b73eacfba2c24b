"""The texts that the driver writes: a worker's brief, and a stage's synthesis."""

from kata import Manifest, Project

_QUOTED_BYTES = 4000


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


def synthesis(project: Project, run_id: str, stage: str) -> str:
    """A digest of what the stage recorded. It adds no judgement of its own."""
    folder = project.runs.folder(run_id)
    lines = [f"# {stage.capitalize()}: {folder.run().title}"]
    for artifact in {a.logical_name: a for a in folder.current_artifacts() if a.stage_category == stage}.values():
        lines += ["", f"## {artifact.logical_name}", "", f"In the run's folder: {artifact.file_path}"]
        if (file := folder.file(artifact.file_path)).is_file():
            with file.open("rb") as content:
                start, is_cut = content.read(_QUOTED_BYTES), bool(content.read(1))
            if b"\0" not in start:
                lines += ["", start.decode(errors="replace").strip() + ("\n\n(The file goes on.)" if is_cut else "")]
    decisions = [
        f"- {d.decision_type}: {d.selection} ({d.confidence:.0%}). {d.reasoning}".rstrip()
        for d in folder.decisions()
        if d.stage_category == stage
    ]
    still_open = [gap for gap in folder.stage(stage).gaps if not gap.resolved_at]
    gaps = [f"- {gap.description} ({gap.severity})" for gap in still_open if gap.kind == "method"]
    defects = [f"- {gap.description} ({gap.severity})" for gap in still_open if gap.kind == "defect"]
    for title, items in (("Decisions", decisions), ("Gaps", gaps), ("Defects", defects)):
        lines += ["", f"## {title}", "", *items] if items else []
    return "\n".join(lines) + "\n"
