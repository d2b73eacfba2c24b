"""Connect to the forge that hosts a project."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from threading import Event
from urllib.parse import urlsplit

from kata import KataError, Project, instance_of, unknown
from kata_plugins.forge.address import Address
from kata_plugins.forge.base import Comment, Forge
from kata_plugins.forge.hookspecs import ForgeKind, kata_forges
from kata_plugins.forge.remote import Remote, choose_remote
from kata_plugins.forge.settings import forge_settings
from kata_plugins.forge.tokens import find_token, named_site
from kata_plugins.forge.visible import with_known_quotations
from kata_plugins.git.api import Git

_ACCESS_SECONDS = 300


class Hosting:
    """A project's forge and its git remote there. Several threads may use it."""

    def __init__(self, forge: Forge, remote: Remote, bots: Iterable[str] = ()) -> None:
        self.forge = forge
        self.remote = remote
        self._bots = {name.casefold() for name in bots}
        self._writers: dict[str, bool] = {}
        self._writers_since = time.monotonic()

    def may_steer(self, user: str) -> bool:
        """Return whether this user's words may reach a worker: the user has write access, or is in `forge.bots`."""
        if user.casefold() in self._bots:
            return True
        if time.monotonic() - self._writers_since > _ACCESS_SECONDS:
            self._writers, self._writers_since = {}, time.monotonic()
        writers = self._writers
        if user not in writers:
            writers[user] = bool(user) and self.forge.can_write(user)
        return writers[user]

    def steering(self, comments: list[Comment], known: Iterable[str] = ()) -> list[Comment]:
        """Return the comments of those who may steer. They keep only what they quote from each other or `known`."""
        trusted = [comment for comment in comments if self.may_steer(comment.author)]
        texts = with_known_quotations([comment.text for comment in trusted], known)
        return [comment.replace(text=text) for comment, text in zip(trusted, texts, strict=True)]


def connect(project: Project, *, say: Callable[[str], None] = lambda _: None, cancel: Event | None = None) -> Hosting:
    """Find the project's remote, the kind of its forge, and the token. Nothing is sent yet.

    `say` is told of a wait at a rate limit, and `cancel` ends such a wait.
    Raise a `KataError` of code `no-remote`, `unknown-forge` or `no-token`.
    """
    from kata_plugins.forge.connection import Connection

    folder = project.kata_dir.parent
    name, address = choose_remote(Git(folder))
    kind = _kind_at(project, address)
    site = named_site(kind)
    # An ssh URL does not tell the web server's scheme, port or path.
    if address.is_ssh and site and urlsplit(site).hostname == urlsplit(address.site).hostname:
        address = replace(address, site=site)
    token = find_token(kind, address.site)
    connection = Connection(kind.api_url(address.site), token, say=say, cancel=cancel)
    forge = kind.open(connection, address.repository)
    return Hosting(forge, Remote(folder, name, address, token), forge_settings(project.config).bots)


def forge_kinds(project: Project) -> dict[str, ForgeKind]:
    """Return the kinds of forge that the plugins offer, by name."""
    kinds: dict[str, ForgeKind] = {}
    for _, kind in project.plugins.call(kata_forges, instance_of(ForgeKind)):
        kinds.setdefault(kind.name, kind)
    return kinds


def forge_address(project: Project) -> Address:
    """Return where the project is hosted. Raise a `KataError` of code `no-remote` or `unknown-forge`."""
    _, address = choose_remote(Git(project.kata_dir.parent))
    _kind_at(project, address)
    return address


def _kind_at(project: Project, address: Address) -> ForgeKind:
    kinds = forge_kinds(project)
    host = urlsplit(address.site).hostname
    public = [kind.name for kind in kinds.values() if kind.public_host == host]
    name = public[0] if public else forge_settings(project.config).kind
    if name is None:
        hint = f'Add "forge": {{"kind": "gitea"}} to .kata/config.json. The kinds are: {", ".join(kinds)}.'
        raise KataError(f"Kata does not know what kind of forge {host} is.", hint, code="unknown-forge")
    if name not in kinds:
        raise unknown("forge.kind", name, kinds)
    return kinds[name]
