"""The hook through which plugins add kinds of forge."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kata import hookspec

if TYPE_CHECKING:
    from kata_plugins.forge.base import Forge
    from kata_plugins.forge.connection import Connection

TOKEN_VARIABLE = "KATA_FORGE_TOKEN"


@dataclass(frozen=True, kw_only=True)
class ForgeKind:
    """A kind of forge: how to reach its API, and where the user keeps a token for it."""

    #: The value of `forge.kind` that selects it.
    name: str
    #: Given the site, such as `https://git.example.com`, it returns the address of the API.
    api_url: Callable[[str], str]
    #: Given a connection to that API and `owner/name`, it returns the repository.
    open: Callable[[Connection, str], Forge]
    #: The environment variables that may hold the token. The first that is set is used.
    #: If you name your own, list them in `kata_secret_variables` too.
    token_variables: Sequence[str] = (TOKEN_VARIABLE,)
    #: The environment variable that names the one host to which that token may be sent.
    host_variable: str = "KATA_FORGE_HOST"
    #: The host that is meant when that variable is not set. A remote on it needs no `forge.kind`.
    public_host: str | None = None
    #: A program that prints the user's token for the host that is given as a further argument.
    token_command: Sequence[str] = ()


@hookspec
def kata_forges() -> Iterable[ForgeKind] | None:
    """Collect: kinds of forge for pull requests and issues. Of two with one name, the more local is used."""
