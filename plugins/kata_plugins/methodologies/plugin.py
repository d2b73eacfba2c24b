"""Install the methodology that `kata init` names."""

from kata import Installation, Project, hookimpl
from kata_plugins.methodologies.install import install


@hookimpl
def kata_install_method(project: Project, name: str) -> Installation:
    return install(project, name)
