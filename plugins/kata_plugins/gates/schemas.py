"""`schema-valid`: check recorded JSON artifacts against JSON Schemas."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from kata import Condition, ConditionContext, KataError, Verdict, read_json

_FAULTS_SHOWN = 5


def check_schemas(condition: Condition, context: ConditionContext) -> Verdict:
    """The named artifact, or with no name every artifact that the step declares with a schema."""
    declared = {artifact.name: artifact.json_schema for artifact in context.step.artifacts}
    names = [condition.artifact_name] if condition.artifact_name else [n for n, s in declared.items() if s is not None]
    if not names:
        return Verdict(status="unmet", detail="The condition has no `artifactName`, and no artifact has a `schema`.")
    schemas = {name: declared.get(name) if condition.json_schema is None else condition.json_schema for name in names}
    faults = [f"{name}: {fault}" for name, schema in schemas.items() for fault in _faults(name, schema, context)]
    if faults:
        return Verdict(status="unmet", detail="; ".join(faults))
    return Verdict(status="met", detail=f"Valid against its schema: {', '.join(names)}.")


def _faults(name: str, schema: dict[str, Any] | str | None, context: ConditionContext) -> Iterator[str]:
    if schema is None:
        yield "neither the condition nor the declared artifact gives a `schema`"
    elif (file := context.artifact_file(name)) is None:
        yield "the run has no artifact of this name"
    else:
        try:
            rules = context.definition_json(schema) if isinstance(schema, str) else schema
            kind = validator_for(rules, default=Draft202012Validator)
            kind.check_schema(rules)
            # An empty registry: a `$ref` is never fetched from the network.
            validator = kind(rules, registry=Registry(), format_checker=kind.FORMAT_CHECKER)
            for error in islice(validator.iter_errors(read_json(file, relaxed=False)), _FAULTS_SHOWN):
                yield f"at {error.json_path}, {error.message:.200}"
        except KataError as error:
            yield error.message
        except SchemaError as error:
            yield f"its schema is itself invalid: {error.message:.200}"
        except Unresolvable as error:
            yield f"its schema refers to {error.ref}, which is not within the schema"
