"""Declare the hook `kata_doctor_checks`, and make the built-in checks."""

from collections.abc import Iterator

from pluggy import PluginManager

from kata import Project, RunFolder, hookimpl
from kata_plugins.doctor import hookspecs
from kata_plugins.doctor.cycles import check_cycles
from kata_plugins.doctor.findings import Problem
from kata_plugins.doctor.method import check_method
from kata_plugins.doctor.problems import Problems
from kata_plugins.doctor.runs import check_run


@hookimpl
def kata_doctor_checks(project: Project, run: RunFolder | None) -> Iterator[Problem]:
    problems = Problems()
    with problems.reading(run.path if run else project.kata_dir):
        if run:
            check_run(project, run, problems)
        else:
            check_method(project, problems)
            check_cycles(project, problems)
    return iter(problems)


@hookimpl
def kata_addhooks(pluginmanager: PluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)
