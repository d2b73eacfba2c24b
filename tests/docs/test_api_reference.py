import re

import griffe
from docs.api_reference import PAGE, definition, exports, is_property, public_members, render, type_parts

import kata


def exports_and_members():
    for export in exports().values():
        yield export
        if export.is_class:
            yield from public_members(export)


def annotations(item):
    if item.is_function:
        return [item.returns, *(parameter.annotation for parameter in item.parameters)]
    return [item.annotation] if item.is_attribute else []


def classes_named_by(item):
    for annotation in filter(None, annotations(item)):
        for part in type_parts(annotation):
            if isinstance(part, griffe.ExprName) and (found := definition(part)) and found.is_class:
                yield found.path


def test_the_page_is_what_the_docstrings_give():
    # Compared apart from the assertion, which would print a slow diff of the whole page.
    is_current = PAGE.read_text(encoding="utf-8") == render()
    assert is_current, "docs/api.md is out of date. Run `make docs`."


def test_the_page_names_every_export():
    named = re.findall(r"^### (\w+)|`(\w+)`", render(), re.MULTILINE)
    assert set(kata.__all__) - {heading or code for heading, code in named} == set()


def test_every_class_function_method_and_property_has_a_docstring():
    needs_one = [item for item in exports_and_members() if not item.is_attribute or is_property(item)]
    assert [item.path for item in needs_one if not item.docstring] == []


def test_every_kata_class_in_a_public_annotation_is_exported():
    exported = {export.path for export in exports().values()}
    named = {path: item.path for item in exports_and_members() for path in classes_named_by(item)}
    assert "kata.models.cycle.Bet" in named
    # A plugin's own classes are imported from its `api` module.
    missing = {path: user for path, user in named.items() if path.startswith("kata.") and path not in exported}
    assert not missing, "Add these to kata/__init__.pyi."
