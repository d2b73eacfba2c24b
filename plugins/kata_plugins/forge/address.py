"""Work out from a git remote's URL where the repository is on the web."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

_USUAL_PORTS = {"http": 80, "https": 443}
_SSH_SCHEMES = ("ssh", "git+ssh", "ssh+git")
#: This is git's short form of an ssh URL: `user@host:path`.
_SCP_LIKE = r"((?:[^/@]+@)?(?:\[[^/\]]+\]|[^/:]{2,})):(?!:)/?(.*)"
#: GitHub's other names for itself.
_HOST_ALIASES = {"ssh.github.com": "github.com", "www.github.com": "github.com"}


@dataclass(frozen=True)
class Address:
    """Where a repository is on the web. It holds no credentials."""

    #: The forge's front page, such as `https://example.com:3000/git`.
    site: str
    #: `owner/name`.
    repository: str
    #: Whether git talks to it over ssh. The site is then taken to be https on the same host.
    is_ssh: bool

    @property
    def web_url(self) -> str:
        return f"{self.site}/{self.repository}"


def address_of(url: str) -> Address | None:
    """Return the address in a remote's URL, or None if it has none, as when it is a folder."""
    short = None if "://" in url else re.fullmatch(_SCP_LIKE, url)
    if short:
        url = f"ssh://{short[1]}/{short[2]}"
    origin = origin_of(url)
    if origin is None:
        return None
    parts = urlsplit(url)
    folders = [name for name in parts.path.rstrip("/").removesuffix(".git").split("/") if name]
    if len(folders) < 2:
        return None
    return Address("/".join([origin, *folders[:-2]]), "/".join(folders[-2:]), parts.scheme in _SSH_SCHEMES)


def origin_of(url: str) -> str | None:
    """Return the scheme, the host and any unusual port of the web server that an http(s) or ssh URL stands for."""
    try:
        parts = urlsplit(url)
        scheme, host, port = parts.scheme, parts.hostname, parts.port
    except ValueError:
        return None
    if scheme in _SSH_SCHEMES:
        scheme, port = "https", None
    if not host or scheme not in _USUAL_PORTS:
        return None
    host = f"[{host}]" if ":" in host else _HOST_ALIASES.get(host, host)
    return f"{scheme}://{host}" if port in (None, _USUAL_PORTS[scheme]) else f"{scheme}://{host}:{port}"


def without_credentials(text: str) -> str:
    """Remove the user and the password from each URL in a text. The user's place often holds a token too."""
    return re.sub(r"://[^\s/]*@", "://", text)
