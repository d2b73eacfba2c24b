"""List the plugins and their hooks, and trust a project's own."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from kata import (
    Model,
    Origin,
    Plugin,
    PluginState,
    Project,
    grant_trust,
    hook_arguments,
    project_files,
    read_bytes,
    unknown,
)


class PluginInfo(Model):
    """A plugin, and whether it works."""

    __keeps_null__ = ("version",)

    name: str
    version: str | None
    origin: Origin
    #: The package or the file that it comes from.
    source: str
    hooks: list[str]
    state: PluginState
    #: Why it is untrusted or has failed.
    reason: str | None = None
    required: bool
    #: Of a project file, as it now is.
    sha256: str | None = None


class HookInfo(Model):
    """A hook, and the plugins that implement it."""

    name: str
    signature: str
    summary: str
    #: Plugins, in the order in which they are called.
    implementations: list[str]


class TrustedFile(Model):
    """A project plugin that the user has agreed to run."""

    file: str
    sha256: str


def all_plugins(project: Project) -> list[PluginInfo]:
    """List every plugin in registration order. Each that is enabled and trusted is imported, to see if it works."""
    return [_info(project, plugin) for plugin in project.plugins.registry().plugins]


def all_hooks(project: Project) -> list[HookInfo]:
    """List every hook, with its implementations in the order in which they are called."""
    registry = project.plugins.registry()
    return [
        HookInfo(
            name=name,
            signature=f"{name}({', '.join(hook_arguments(spec))}) -> {spec.__annotations__.get('return', 'Any')}",
            summary=(spec.__doc__ or "").strip().partition("\n")[0],
            implementations=[plugin.name for plugin, _ in registry.implementations(name)],
        )
        for name, spec in registry.specs.items()
    ]


def trust_files(project: Project, files: Sequence[str | Path] = ()) -> list[TrustedFile]:
    """Agree to run project plugins, named or by default all, for as long as their bytes stay the same."""
    paths = [_project_file(project, file) for file in files] or project_files(project.store)
    contents = {path: read_bytes(project.store.files.safe(path)) for path in paths}
    return [TrustedFile(file=str(path), sha256=grant_trust(path, content)) for path, content in contents.items()]


def _project_file(project: Project, given: str | Path) -> Path:
    known = project_files(project.store)
    place = (project.cwd / given).resolve()
    for path in known:
        if str(given) in (path.name, path.stem) or path.resolve() == place:
            return path
    raise unknown("file in .kata/plugins", str(given), (path.name for path in known))


def _info(project: Project, plugin: Plugin) -> PluginInfo:
    readable_file = plugin.file if plugin.state in ("active", "untrusted") else None
    return PluginInfo(
        name=plugin.name,
        version=plugin.entry.metadata("Version") if plugin.entry else None,
        origin=plugin.origin,
        source=plugin.source,
        hooks=sorted(plugin.functions or plugin.listed_hooks),
        state=plugin.state or "failed",
        reason=plugin.problem,
        required=plugin.name in project.config.plugins.required,
        sha256=sha256(read_bytes(readable_file)).hexdigest() if readable_file else None,
    )
