"""Check requests and replies against GitHub's OpenAPI description, which is the npm package `@octokit/openapi`."""

import json
import os
import re
from functools import cache, reduce
from pathlib import Path

import pytest
from jsonschema import Draft4Validator, ValidationError, validators

_FOLDERS = [Path(entry).parent / "@octokit/openapi/generated" for entry in os.get_exec_path()]
_FOLDER = next(filter(Path.is_dir, _FOLDERS), None)
needs_description = pytest.mark.skipif(
    _FOLDER is None, reason="needs a node_modules/.bin on PATH with @octokit/openapi beside it"
)
_PLACEHOLDERS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


class Violation(Exception):
    """A request or a reply is not as the description has it."""


def _unless_nullable(keyword):
    """Return the check of a keyword, made to pass a null where OpenAPI's `nullable` allows one."""

    def check(validator, wanted, value, schema):
        if value is not None or not schema.get("nullable"):
            yield from Draft4Validator.VALIDATORS[keyword](validator, wanted, value, schema)

    return check


def _properties(validator, properties, value, schema):
    """Also refuse a key that is not described. OpenAPI allows one, but here it would be a misspelling."""
    yield from Draft4Validator.VALIDATORS["properties"](validator, properties, value, schema)
    if isinstance(value, dict) and value.keys() - properties.keys():
        yield ValidationError(f"{sorted(value.keys() - properties.keys())} is not described")


_NULLABLE = {keyword: _unless_nullable(keyword) for keyword in ("type", "enum", "oneOf")}
_Validator = validators.extend(Draft4Validator, {**_NULLABLE, "properties": _properties})


@cache
def description(product):
    """Return the description of `github.com`, or that of the oldest `enterprise` server in the package."""
    pattern = {"github.com": "api.github.com.json", "enterprise": "ghes-*[0-9].json"}[product]
    return Description(json.loads(min(_FOLDER.glob(pattern)).read_bytes()))


class Description:
    def __init__(self, document):
        self._document = document
        self._validator = _Validator(document)
        # A literal segment, as in `/pulls/comments`, goes before a parameter in its place.
        templates = sorted(document["paths"], key=lambda template: template.count("{"))
        self._paths = {template: re.compile(re.sub(r"\{[^}]+\}", "([^/]+)", template)) for template in templates}

    def check_request(self, method, path, query, body):
        """Return the request's operation and the values of its path's parameters, or raise `Violation`."""
        operation, in_path = self._find(method, path)
        given = {"path": in_path, "query": query}
        described = {(p["in"], p["name"]): p for p in map(self._resolve, operation.get("parameters", []))}
        for (place, name), parameter in described.items():
            if parameter.get("required") and name not in given[place]:
                raise Violation(f"{method} {path} lacks the parameter {name}")
        for place, values in given.items():
            for name, text in values.items():
                if (place, name) not in described:
                    raise Violation(f"{method} {path} has no parameter {name}")
                schema = self._resolve(described[place, name]["schema"])
                is_number = schema.get("type") == "integer" and text.isdecimal()
                self._check(schema, int(text) if is_number else text)
        if "requestBody" in operation:
            self._check(operation["requestBody"]["content"]["application/json"]["schema"], body)
        elif body is not None:
            raise Violation(f"{method} {path} takes no body")
        return operation, list(in_path.values())

    def checked_reply(self, operation, status, body):
        """Return the body with a placeholder for each required field that it leaves out, or raise `Violation`."""
        if str(status) not in operation["responses"]:
            raise Violation(f"{operation['operationId']} never answers {status}")
        response = self._resolve(operation["responses"][str(status)])
        if "content" not in response:
            self._check({"enum": [b""]}, body)
            return body
        schema = response["content"]["application/json"]["schema"]
        body = self._completed(schema, body)
        self._check(schema, body)
        return body

    def _find(self, method, path):
        for template, pattern in self._paths.items():
            match = pattern.fullmatch(path)
            operation = self._document["paths"][template].get(method.lower())
            if match and operation:
                return operation, dict(zip(re.findall(r"\{([^}]+)\}", template), match.groups(), strict=True))
        raise Violation(f"{method} {path} is not described")

    def _resolve(self, node):
        return reduce(dict.get, node["$ref"].split("/")[1:], self._document) if "$ref" in node else node

    def _check(self, schema, value):
        for error in self._validator.evolve(schema=schema).iter_errors(value):
            raise Violation(f"{error.json_path}: {error.message}")

    def _completed(self, schema, value):
        schema = self._resolve(schema)
        if isinstance(value, list):
            return [self._completed(schema.get("items", {}), item) for item in value]
        if not isinstance(value, dict):
            return value
        properties = schema.get("properties", {})
        missing = {
            name: self._placeholder(properties[name]) for name in schema.get("required", []) if name not in value
        }
        return {name: self._completed(properties.get(name, {}), item) for name, item in (missing | value).items()}

    def _placeholder(self, schema):
        schema = self._resolve(schema)
        if schema.get("nullable"):
            return None
        if "oneOf" in schema:
            return self._completed(schema["oneOf"][0], self._placeholder(schema["oneOf"][0]))
        return schema["enum"][0] if "enum" in schema else _PLACEHOLDERS.get(schema.get("type"), {})
