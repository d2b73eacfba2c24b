"""Writes docs/api.md from the source of what `kata` exports. Run it with `make docs`."""

import ast
import re
import textwrap
from functools import cache
from pathlib import Path

import griffe

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "api.md"

INTRODUCTION = """\
# Python API

<!-- `make docs` writes this page from the docstrings. Edit those. -->

Import every name here from `kata`. For types, defaults and the arguments shown as `...`, use `help()`, as in
`help(kata.Runs.rework)`. [Releases](releases.md#the-two-promises) says what may change."""

#: The classes that have a heading, by section.
SECTIONS = {
    "Project and its groups": "Project Cycles Runs Stages Steps Gates Artifacts Decisions Gaps UsageLog Cooldowns "
    "Proposals Knowledge Definitions Method Plugins",
    "What hooks are given": "CooldownContext ConditionContext PromptContext SelectionContext Assignment",
    "What analyzers read": "RunSummary Cycle Bet Decision Gap Delivery StageDetail StepTries PastCycle RunFolder",
    "What hooks return": "Proposal MethodChange Evidence Learning Section Verdict WorkReport BacklogItem",
}
#: Of those, the ones whose members are only named, to keep the page short.
NAMES_ONLY = {
    *("Knowledge", "Definitions", "Method", "Plugins"),
    *("Cycle", "Bet", "Decision", "Gap", "Delivery", "StageDetail", "StepTries", "PastCycle", "RunFolder"),
    *("Evidence", "Learning", "Section"),
}


@cache
def package():
    """The source is parsed and never imported, so nothing of Python's or pydantic's own gets in."""
    extensions = griffe.load_extensions("griffe_sphinx")
    loader = griffe.GriffeLoader(extensions=extensions, search_paths=[ROOT, ROOT / "plugins"], allow_inspection=False)
    loader.load("kata_plugins")
    return loader.load("kata")


@cache
def exports():
    """`__init__.pyi` imports a class under a private name in order to add its published members."""
    members = package().members
    names = sorted(name for name in members if not name.startswith("_") or name == "__version__")
    found = {name: members.get(f"_{name}", members[name]) for name in names}
    return {
        name: one.final_target for name, one in found.items() if one.is_alias and one.target_path.startswith("kata")
    }


def published_members(cls):
    """Yield the members that built-in plugins publish on a class of the core. A function is given as a method."""
    stub = package().members[cls.name]
    for name, member in () if stub.is_alias else stub.members.items():
        if member.value is None:
            yield member
            continue
        function = definition(member.value.arguments[0])
        parameters = griffe.Parameters(*list(function.parameters)[1:])
        method = griffe.Function(name, parameters=parameters, returns=function.returns, parent=stub)
        method.docstring, method.decorators = function.docstring, function.decorators
        yield method


def public_members(cls):
    """What the class itself declares. Most of `Store` serves the engine, so only its documented members count."""
    members = [member for name, member in cls.members.items() if not name.startswith(("_", "model_config"))]
    members += published_members(cls)
    return [member for member in members if member.docstring or cls.name not in ("Store", "DefinitionFiles")]


def is_property(member):
    """Each group of `Project` counts as one, whether the core or a plugin provides it."""
    return "property" in member.labels or (member.is_attribute and member.parent.name == "Project")


def definition(name):
    """What a name in an annotation stands for, or None if kata does not define it."""
    if not name.canonical_path.startswith(("kata.", "kata_plugins.")):
        return None
    found = package().modules_collection[name.canonical_path]
    if found.parent is package():
        return exports().get(found.name) or found.final_target
    return found.final_target if found.is_alias else found


def type_parts(annotation):
    """An annotation's text and names, without pydantic's constraints. Aliases that can't be imported are spelt out."""
    if isinstance(annotation, str):
        yield annotation
    elif isinstance(annotation, griffe.ExprSubscript) and annotation.canonical_name == "Annotated":
        yield from type_parts(annotation.slice.elements[0])
    elif isinstance(annotation, griffe.ExprSubscript) and annotation.canonical_name == "_Group":
        yield from type_parts(annotation.slice)
    elif not isinstance(annotation, griffe.ExprName):
        for part in annotation.iterate(flat=False):
            yield from type_parts(part)
    elif annotation.name == "AwareDatetime":
        yield "datetime"
    elif is_private_alias(definition(annotation)):
        yield from type_parts(definition(annotation).value)
    else:
        yield annotation


def is_private_alias(found):
    if found is None or not found.is_attribute or found.name in exports():
        return False
    return not str(found.value).startswith("TypeVar(")


def description(item):
    """Return the docstring, or the description that a field gives to pydantic's `Field`."""
    if item.docstring:
        return item.docstring.value
    if item.is_attribute and isinstance(item.value, griffe.ExprCall):
        for argument in item.value.arguments:
            if getattr(argument, "name", None) == "description":
                return ast.literal_eval(str(argument.value))
    return ""


def first_sentence(item):
    return re.split(r"(?<=\.) (?=[A-Z`])", " ".join(description(item).split()))[0]


def usage(member):
    """Return a member's name as code. A method also has its required arguments, and `...` if it takes more."""
    if not member.is_function or is_property(member):
        return f"`{member.name}`"
    parameters = [parameter for parameter in member.parameters if parameter.name not in ("self", "cls")]
    shown = [
        parameter.name + ("=" if parameter.kind is griffe.ParameterKind.keyword_only else "")
        for parameter in parameters
        if parameter.default is None
    ]
    if len(shown) < len(parameters):
        shown.append("...")
    owner = f"{member.parent.name}." if member.labels & {"classmethod", "staticmethod"} else ""
    return f"`{owner}{member.name}({', '.join(shown)})`"


def listed(texts):
    return textwrap.fill(", ".join(texts), 120, break_on_hyphens=False) if texts else ""


def groups():
    """Return the attribute of `Project` that holds each group, by the group's class."""
    classes = SECTIONS["Project and its groups"].split()
    members = [member for member in public_members(exports()["Project"]) if is_property(member) and member.annotation]
    by_class = {"".join(map(str, type_parts(member.annotation))): member.name for member in members}
    return {name: attribute for name, attribute in by_class.items() if name in classes}


def class_blocks(cls):
    """Name the members that have no description, then give a line to each of the others."""
    members = public_members(cls)
    if cls.name == "Project":
        members = [member for member in members if member.name not in groups().values()]
    described = [] if cls.name in NAMES_ONLY else [member for member in members if description(member)]
    return [
        f"### {cls.name}",
        f"This is `project.{groups()[cls.name]}`." if cls.name in groups() else "",
        listed([usage(member) for member in members if member not in described]),
        "\n".join(f"- {usage(member)}: {first_sentence(member)}" for member in described),
    ]


def render():
    remaining = dict(exports())
    blocks = [INTRODUCTION]
    for section, names in SECTIONS.items():
        blocks.append(f"## {section}")
        for name in names.split():
            blocks += class_blocks(remaining.pop(name))
    errors = [name for name, export in remaining.items() if export.is_class and export.module.path == "kata.errors"]
    blocks += ["## Errors", "\n".join(f"- `{name}`: {first_sentence(remaining.pop(name))}" for name in errors)]
    blocks += ["## Other names", listed([f"`{name}`" for name in remaining])]
    return "\n\n".join(block for block in blocks if block) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")
