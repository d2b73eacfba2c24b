"""`kata init`: make a folder a project, install its method, and reset nothing that is there."""

from collections.abc import Mapping

from kata import (
    Blocked,
    Config,
    InitOptions,
    InvalidInput,
    Model,
    Project,
    Store,
    instance_of,
    warn,
)
from kata_plugins.methodologies.base import path_in
from kata_plugins.methodologies.install import install_methodology

#: The files that tell git how to treat `.kata/`, by name.
GIT_FILES = {
    ".gitignore": "locks/\nscratch/\nbackups/\nsessions/\n*.kata-tmp\n",
    # Union merges keep both sides' lines of a log. Artifacts and trusted plugins must stay byte for byte.
    ".gitattributes": (
        "runs/**/*.jsonl merge=union\nruns/**/artifacts/** -text !merge\nruns/**/synthesis*.md -text\n"
        "plugins/*.py -text\n"
    ),
}
_IGNORED_RECORDS = (
    "# The records. Kata keeps them under a git ref of its own, which `kata sync` shares.\n"
    "/runs/\n/cycles/\n/cooldowns/\n/knowledge/learnings/\n/proposals/\n"
)


class InitResult(Model):
    """What `kata init` did."""

    kata_dir: str
    config: Config
    #: How many steps, flavors and katas the project now has.
    stages_loaded: int
    flavors_loaded: int
    templates_loaded: int
    #: Files that this call added, relative to `.kata/`.
    created: list[str]
    notes: list[str]


def initialise(project: Project, methodology: str | None = None, test_command: str | None = None) -> InitResult:
    """Add to the project what it lacks. `Project.init` calls this."""
    store, before = project.store, project.config.project.test_command
    name = (methodology or project.config.methodology).strip()
    if test_command is not None:
        _check_test_command(project, test_command.strip())
    installed, notes = install_methodology(project, name)
    created = install_files(project, git_files(store)) + installed

    options = InitOptions(methodology=name, test_command=test_command, created=tuple(created))
    said = project.plugins.call("kata_init", instance_of(str), options=options)
    if not project.is_agent and (test_command is not None or project.config.project.test_command != before):
        _give_runs_the_test_command(project)
    files = store.definitions
    return InitResult(
        kata_dir=str(store.path),
        config=project.config,
        stages_loaded=len(files.paths(files.steps_dir)),
        flavors_loaded=len(files.paths(files.flavors_dir)),
        templates_loaded=len(files.kata_names()),
        created=created,
        notes=[answer.value for answer in said] + notes,
    )


def git_files(store: Store) -> dict[str, str]:
    """Return `GIT_FILES`, with the records ignored too unless the project commits them."""
    from kata import Git

    if store.cycles_dir.is_dir() and Git(store.cycles_dir).ask("ls-files"):
        return GIT_FILES
    return GIT_FILES | {".gitignore": GIT_FILES[".gitignore"] + _IGNORED_RECORDS}


def _check_test_command(project: Project, given: str) -> None:
    if project.is_agent and project.store.config_file.exists() and given != project.config.project.test_command:
        hint = "Say why it should change with `kata ask RUN TEXT`."
        raise Blocked("Only a person can change the test command, and KATA_RUN is set.", hint, code="human-required")
    for state in project.runs.states():
        if not state.run.is_over:  # A run that can't take the command must refuse before the config has it.
            project.plugins.call("kata_before_write", instance_of(object), strict=True, run=state.folder)
    if not given:
        raise InvalidInput("The test command is empty.", "Give --test-command a command, or leave it out.")


def _give_runs_the_test_command(project: Project) -> None:
    command = project.config.project.test_command
    for state in project.runs.states():
        plan = None if state.run.is_over else state.folder.plan()
        if plan and plan.test_command != command:
            bypasses = len(list(state.folder.bypasses()))
            project.runs.replan(state.id, plan.model_copy(update={"test_command": command}))
            if len(list(state.folder.bypasses())) > bypasses:
                warn(f"Run {state.id[:8]} has begun, so its new test command is recorded as a bypass.")


def install_file(project: Project, name: str, text: str) -> bool:
    """Write the file `name` in `.kata/` unless it exists. Return whether it was written."""
    return bool(install_files(project, {name: text}))


def install_files(project: Project, texts: Mapping[str, str]) -> list[str]:
    """Write those of the files that don't exist yet, and return their names."""
    store = project.store
    paths = {name: path_in(store, name) for name in texts}
    with store.change() as change:
        missing = [name for name, path in paths.items() if not store.files.exists(path)]
        for name in missing:
            change.write_text(paths[name], texts[name])
    return missing
