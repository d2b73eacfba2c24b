"""Find the files that a run's change is compared with, and the prover that compares them."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from kata import KataError, Project, Run, replace_file
from kata_plugins.git.api import MERGED_TARGET, Git, is_ancestor
from kata_plugins.processes.api import Confinement
from kata_plugins.proof.prover import Prover
from kata_plugins.proof.runners.suite import all_runners
from kata_plugins.proof.snapshots import Snapshots


def prover_for(
    project: Project, run: Run, work_dir: Path, *, timeout: float, env: Mapping[str, str], sandbox: Confinement | None
) -> tuple[Prover, str] | None:
    """Return a prover for the run's test command, and the run's base. Return None outside git."""
    plan = project.runs.plan(run.id)
    try:
        prover = Prover(
            work_dir,
            plan.test_command or "",
            timeout=timeout,
            env=env,
            sandbox=sandbox,
            test_files=plan.gates.test_files,
            runners=all_runners(project),
            in_place=True,
        )
    except KataError:
        Git(work_dir).require_not_refused()
        return None
    bases = (_merged_target(project, run, work_dir), _start(project, run), run.base_commit)
    base = next((one for one in bases if one and prover.knows(one)), None)
    return (prover, base) if base else None


def forget_results(work_dir: Path) -> None:
    """Drop the repository's kept results, once a tree is known to be set up wrongly."""
    with suppress(KataError):
        Snapshots(work_dir).store.forget_results()


def keep_start(project: Project, run_id: str) -> None:
    """Store the files that a run begins with, unless its base commit has them."""
    work_dir, file = project.runs.work_dir(run_id), _start_file(project, project.runs.get(run_id))
    if not file.exists() and Git(work_dir).changed_files("HEAD") != {}:
        with suppress(KataError):  # The base commit stands in.
            project.private_folder("proof", run=run_id)
            replace_file(file, Snapshots(work_dir).take().encode())


def _start(project: Project, run: Run) -> str | None:
    file = _start_file(project, run)
    return file.read_text(encoding="ascii", errors="replace") if file.exists() else None


def _start_file(project: Project, run: Run) -> Path:
    """Return the file that names the run's first snapshot. A run that moves to another tree gets a new one."""
    place = crc32(ascii([run.work_dir, run.base_commit]).encode())
    return project.runs.folder(run.id).path / "proof" / f"start-{place:08x}"


def _merged_target(project: Project, run: Run, work_dir: Path) -> str | None:
    """Return the newest commit of the target that this tree has taken in. Its changes are not the run's."""
    main, git = project.kata_dir.parent, Git(work_dir)
    if work_dir == main or run.base_commit is None:
        return None
    target = git.ask("rev-parse", "--verify", "--quiet", MERGED_TARGET) or Git(main).ask("rev-parse", "HEAD")
    if target is None:
        return None
    shared = git.ask("merge-base", target, "HEAD", "MERGE_HEAD") or git.ask("merge-base", target, "HEAD")
    # Once the run has landed, the target holds all of its work.
    if shared is None or shared == git.ask("rev-parse", "HEAD"):
        return None
    is_on_its_base = is_ancestor(git, shared, run.base_commit) and is_ancestor(git, run.base_commit, "HEAD")
    return None if is_on_its_base else shared
