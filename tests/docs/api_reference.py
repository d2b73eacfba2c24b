"""Writes docs/api.md from the source of what `kata` exports. Run it with `make docs`."""

import ast
from functools import cache
from pathlib import Path

import griffe

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "api.md"

INTRODUCTION = """\
# Python API

<!-- `make docs` writes this page from the docstrings. Edit those. -->

Import every name here from `kata`. Start at [Project](#project), and see [compatibility](compatibility.md) for what
a release promises. A class also has the members of its base. A field with no default is required, and a default of
`...` is worked out when the object is made."""

GROUPS = "Project and its groups"
PUBLISHED = "Published by built-in plugins"
#: Each section's modules and packages, under `kata`. The groups of `Project` are found by their base class.
SECTIONS = {
    GROUPS: ["project"],
    "Results of operations": ["cooldown", "cycle", "run"],
    "Errors and warnings": ["errors"],
    "Cycles and budgets": ["models.cycle", "models.usage"],
    "Run state": ["models.run", "models.manifest", "models.plan"],
    "What a run records": ["models.artifact", "models.bypass", "models.decision", "models.event"],
    "Cooldowns and learnings": ["models.cooldown", "models.learning", "models.proposal", "models.summary"],
    "The method": ["models.definitions", "models.methodology", "models.resources"],
    "Settings": ["models.config"],
    "Writing plugins": [
        "cli",
        "contexts",
        "hookspecs",
        "host",
        "installed",
        "models.diagnostic",
    ],
    "Files": ["environment", "store"],
    PUBLISHED: [],
    "Basics": ["models.base", "models.keys", "models.parsing", "lookup", "version"],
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


def type_text(annotation):
    return "".join(map(str, type_parts(annotation)))


def title(export):
    # Without the suffix, `DROP` and `Drop` would share an anchor.
    return f"{export.name} (value)" if export.is_attribute else export.name


def link(text, export):
    anchor = title(export).lower().replace(" (value)", "-value")
    return f"[{text}](#{anchor})"


def linked_type(annotation):
    """The type as code, linked to the first export that it names."""
    if annotation is None:
        return ""
    code = f"`{type_text(annotation)}`"
    for part in type_parts(annotation):
        if str(part) in exports():
            return link(code, exports()[str(part)])
    return code


def docstring(item):
    return item.docstring.value if item.docstring else ""


def default_text(default):
    """A constant can't be imported, so its value is shown."""
    constant = definition(default) if isinstance(default, griffe.ExprName) else None
    return str(constant.value if constant and constant.is_attribute else default)


def parameter_texts(function):
    kinds = griffe.ParameterKind
    stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}
    keywords_only = False
    for parameter in function.parameters:
        if parameter.name in ("self", "cls"):
            continue
        if parameter.kind is kinds.keyword_only and not keywords_only:
            yield "*"
        keywords_only = parameter.kind in (kinds.keyword_only, kinds.var_positional)
        text = stars.get(parameter.kind, "") + parameter.name
        if parameter.annotation:
            text += f": {type_text(parameter.annotation)}"
        if parameter.default is not None and parameter.kind not in stars:
            text += f" = {default_text(parameter.default)}"
        yield text


def call(name, function):
    return f"{name}({', '.join(parameter_texts(function))})"


def signature(function):
    is_on_class = function.labels & {"classmethod", "staticmethod"}
    name = f"{function.parent.name}.{function.name}" if is_on_class else function.name
    returns = type_text(function.returns)
    if any(decorator.callable_path == "contextlib.contextmanager" for decorator in function.decorators):
        returns = "ContextManager[" + returns.partition("[")[2]
    return f"{call(name, function)} -> {returns}"


def default_and_description(field):
    """Pydantic's `Field(...)` and a dataclass's `field(...)` hold these among their arguments."""
    if field.value is None:
        return "", docstring(field)
    if not (isinstance(field.value, griffe.ExprCall) and field.value.canonical_name in ("Field", "field")):
        return f"`{field.value}`", docstring(field)
    options = {argument.name: str(argument.value) for argument in field.value.arguments}
    description = docstring(field) or ast.literal_eval(options.get("description", "''"))
    if "alias" in options:
        description += f" In JSON it is `{ast.literal_eval(options['alias'])}`."
    default = options.get("default")
    if "default_factory" in options:
        default = {"list": "[]", "dict": "{}"}.get(options["default_factory"], "...")
    return f"`{default}`" if default else "", description.strip()


def table(headings, rows):
    """A Markdown table, without the columns that are empty in every row."""
    if not rows:
        return ""
    used = [column for column in range(len(headings)) if any(row[column] for row in rows)]
    lines = []
    for row in [headings, ["---"] * len(headings), *rows]:
        cells = [row[column].replace("|", r"\|").replace("\n", " ") for column in used]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def bullet(code, text):
    lines = [f"  {line}".rstrip() for line in text.splitlines()]
    return "\n".join([f"- `{code}`" + ("<br>" if lines else ""), *lines])


def bases(cls):
    """Only those that a caller can use: exports, and classes of the standard library."""
    shown = []
    for base in cls.bases:
        if str(base) in exports():
            shown.append(linked_type(base))
        elif not base.canonical_path.startswith(("kata.", "kata_plugins.", "pydantic.")):
            shown.append(f"`{base}`")
    return f"Extends {', '.join(shown)}." if shown else ""


def class_blocks(cls):
    fields, attributes, properties, methods = [], [], [], []
    constructor = cls.members.get("__init__")
    constructor_lines = range(0)
    # A dataclass's constructor only repeats its fields.
    if constructor and "dataclass" not in cls.labels:
        methods.append(bullet(call(cls.name, constructor), docstring(constructor)))
        constructor_lines = range(constructor.lineno, constructor.endlineno + 1)
    for member in public_members(cls):
        if member.is_function:
            methods.append(bullet(signature(member), docstring(member)))
        elif is_property(member):
            properties.append([f"`{member.name}`", linked_type(member.annotation), docstring(member)])
        elif member.lineno in constructor_lines:
            attributes.append(f"`{member.name}`" + (f" ({docstring(member)})" if member.docstring else ""))
        else:
            fields.append([f"`{member.name}`", linked_type(member.annotation), *default_and_description(member)])
    return [
        docstring(cls),
        bases(cls),
        table(["Field", "Type", "Default", "Meaning"], fields),
        f"Attributes: {', '.join(attributes)}." if attributes else "",
        table(["Property", "Type", "Meaning"], properties),
        "\n".join(methods),
    ]


def export_blocks(export):
    if export.is_class:
        return class_blocks(export)
    if export.is_function:
        return [f"`{signature(export)}`", docstring(export)]
    is_type_alias = isinstance(export.value, griffe.ExprSubscript)
    return [linked_type(export.value) if is_type_alias else "", docstring(export)]


def section_of(export):
    if export.is_class and "ProjectAPI" in map(str, export.bases):
        return GROUPS
    if export.path.startswith("kata_plugins."):
        return PUBLISHED
    for section, modules in SECTIONS.items():
        if export.path.startswith(tuple(f"kata.{module}." for module in modules)):
            return section
    raise LookupError(f"Add {export.module.path} to SECTIONS in tests/docs/api_reference.py.")


def render():
    sections = {section: [] for section in SECTIONS}
    for export in sorted(exports().values(), key=lambda export: export.name != "Project"):
        sections[section_of(export)].append(export)

    index, blocks = [], []
    for section, members in sections.items():
        index.append([section, ", ".join(link(f"`{export.name}`", export) for export in members)])
        blocks.append(f"## {section}")
        for export in members:
            blocks.append("### " + title(export).replace("__", r"\_\_"))
            blocks += export_blocks(export)
    page = [INTRODUCTION, table(["Section", "Names"], index), *blocks]
    return "\n\n".join(block for block in page if block) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")
