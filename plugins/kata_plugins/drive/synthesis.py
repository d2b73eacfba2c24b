"""Write the synthesis of a stage that has none."""

from kata import Project

_QUOTED_BYTES = 4000


def synthesis(project: Project, run_id: str, stage: str) -> str:
    """Return a list of the stage's artifacts, decisions and gaps, with no judgement of them."""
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
