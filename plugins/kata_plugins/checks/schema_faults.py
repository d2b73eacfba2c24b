"""A program that lists how documents break their schemas. It can be killed, which a regular expression can't be.

It reads `{name: [schema, document]}` as JSON, and prints a JSON list of faults.
"""

import json
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

_FAULTS_SHOWN = 5


def _faults(schema: Any, document: Any) -> Iterator[str]:
    try:
        kind = validator_for(schema, default=Draft202012Validator)
        kind.check_schema(schema)
        # An empty registry: a `$ref` is never fetched from the network.
        validator = kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)
        for error in islice(validator.iter_errors(document), _FAULTS_SHOWN):
            yield f"at {error.json_path}, {error.message:.200}"
    except SchemaError as error:
        yield f"its schema is itself invalid: {error.message:.200}"
    except Unresolvable as error:
        yield f"its schema refers to {error.ref}, which is not within the schema"


if __name__ == "__main__":
    checks = json.load(sys.stdin)
    json.dump([f"{name}: {fault}" for name, check in checks.items() for fault in _faults(*check)], sys.stdout)
