"""Read the addresses for notifications from the user's own settings. A project's could name a stranger's."""

import os
import re

from kata import read_text

_VARIABLE = "KATA_NOTIFY_URLS"
#: An address may hold commas of its own, as in `?to=a,b`.
_SEPARATOR = r"[\s,]*\s[\s,]*|,(?=\w+://)"


def read_addresses() -> dict[str, str]:
    """Return each address, with a name for it that is safe to show. A variable that is set but empty gives none."""
    source, text = _VARIABLE, os.environ.get(_VARIABLE)
    if text is None:
        from platformdirs import user_config_path

        file = user_config_path("kata", appauthor=False) / "notify.txt"
        source, text = str(file), read_text(file) if os.path.exists(file) else ""
    uncommented = re.sub(r"(?<!\S)#.*", "", "\n".join(text.splitlines()))
    addresses = dict.fromkeys(filter(None, re.split(_SEPARATOR, uncommented)))
    return {address: f"address {number} in {source}" for number, address in enumerate(addresses, 1)}
