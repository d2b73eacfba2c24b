"""A form carries a stamp of what its page showed, so that an action on anything else can be refused."""

import json
from hashlib import sha256

from kata import to_json


def stamp(*shown: object) -> str:
    return sha256(json.dumps(to_json(list(shown))).encode()).hexdigest()[:16]
