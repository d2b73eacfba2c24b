"""Find the user's token for a forge.

A token in the environment does not say which host it is for. The remote's URL and `forge.kind` can't decide that,
since whoever published the repository chose both. So the environment names the host too.
"""

import os
import subprocess
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from kata import KataError, inherited
from kata_plugins.forge.address import origin_of
from kata_plugins.forge.hookspecs import ForgeKind

_SECONDS = 30


def named_site(kind: ForgeKind) -> str | None:
    """Return the site that the token in the environment is for. A bare host name stands for https."""
    named = os.environ.get(kind.host_variable, "").strip().rstrip("/") or kind.public_host
    return f"https://{named}" if named and "://" not in named else named


def find_token(kind: ForgeKind, site: str) -> str:
    """Return the token that may be sent to this site. Raise a `KataError` of code `no-token` if there is none."""
    parts = urlsplit(site)
    origin = f"{parts.scheme}://{parts.netloc}"
    is_named = origin == origin_of(named_site(kind) or "") or _is_loopback(parts.hostname or "")
    name_it = f"{kind.host_variable}={origin}"
    if parts.scheme == "http" and not is_named:
        hint = f"Give the remote an https URL. If you trust the network, set {name_it}."
        raise KataError(f"Kata does not send a token to {origin}, since plain http shows it.", hint, code="no-token")

    variable = next((name for name in kind.token_variables if os.environ.get(name, "").strip()), None)
    if variable and is_named:
        return os.environ[variable].strip()
    printed = _ask_program([*kind.token_command, parts.netloc]) if kind.token_command else ""
    if printed:
        return printed
    if variable:
        message = f"{variable} is set, but nothing says that it is for {origin}, so kata did not send it there."
        raise KataError(message, f"If it is, set {name_it}.", code="no-token")
    hint = f"Set {' or '.join(kind.token_variables)}" + ("" if is_named else f", and {name_it}")
    hint += f", or log in with `{kind.token_command[0]}`." if kind.token_command else "."
    raise KataError(f"There is no token for {origin}.", hint, code="no-token")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _ask_program(command: list[str]) -> str:
    """Return what the program prints, or nothing if it is missing or fails."""
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(
            command,
            env=inherited(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=True,
        )
        return done.stdout.decode(errors="replace").strip()
    return ""
