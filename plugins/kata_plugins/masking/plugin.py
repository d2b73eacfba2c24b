"""Answer `kata_mask_secrets` for all of a project's trees."""

from kata import Project, hookimpl
from kata_plugins.git.api import linked_places, own_place
from kata_plugins.masking.paths import without_paths
from kata_plugins.processes.api import mask_secrets


@hookimpl
def kata_mask_secrets(text: str, project: Project) -> str:
    root = project.kata_dir.parent
    own, linked = own_place(root), list(linked_places(root).values())
    folders = [project.work_dir, *(folder for tree in (own, *linked) for folder in tree)]
    return without_paths(mask_secrets(text, folders), own, linked, project.work_dir)
