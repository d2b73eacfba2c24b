import inspect
import json
import re
from importlib.metadata import distribution
from pathlib import Path

import pytest
from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from kata import Config
from support.hooks import HOOKS

ROOT = Path(__file__).parents[2]
EXAMPLES = [ROOT / "examples/README.md", *sorted(ROOT.glob("examples/*/README.md"))]
PAGES = [
    *(ROOT / name for name in ("README.md", "CHANGELOG.md", "CONTRIBUTING.md")),
    *sorted(ROOT.glob("docs/*.md")),
    *EXAMPLES,
]


def text(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def section(page, title):
    return text(page).split(f"# {title}\n")[1].split("\n#")[0]


def example(title, page="plugins.md"):
    return re.search(r"```\w+\n(.*?)```", section(page, title), re.DOTALL)[1]


def prose(path):
    return re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)


def mapped_paths():
    layout = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8").split("## Map\n")[1].split("\n## ")[0]
    return {ROOT / path for path in re.findall(r"`(\w+/[\w./]*)`", layout)}


def defaults(record, prefix=""):
    for name in type(record).model_fields:
        key, value = prefix + to_camel(name), getattr(record, name)
        yield from defaults(value, f"{key}.") if isinstance(value, BaseModel) else [(key, value)]


def test_the_hook_reference_gives_every_hook_with_its_arguments():
    documented = dict(re.findall(r"### (kata_\w+)\n\n`\((.*?)\)`", text("hooks.md")))
    # The page says once that every hook takes `settings` and `config`.
    for name, spec in HOOKS.items():
        own = [argument for argument in inspect.signature(spec).parameters if argument not in ("settings", "config")]
        assert documented.pop(name, None) == ", ".join(own), name
    assert not documented


def test_the_readme_lists_every_page():
    listed = (ROOT / "README.md").read_text(encoding="utf-8").split("## Documentation\n")[1]
    assert set(re.findall(r"\(docs/([\w-]+\.md)\)", listed)) == {page.name for page in (ROOT / "docs").glob("*.md")}


def test_the_config_reference_gives_every_key_with_its_default():
    actual = dict(defaults(Config.build()))
    for entry in distribution("kata-engine").entry_points.select(group="kata.plugins"):
        if declare := getattr(entry.load(), "kata_settings_model", None):
            actual.update(defaults(declare()(), f"{entry.name}."))
    rows = re.findall(r"^\| `([\w.-]+)` \| (?:`(.+?)` )?\| ", text("config.md"), re.MULTILINE)
    assert {key: json.loads(default or "null") for key, default in rows} == actual


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_relative_links_lead_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.+)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], link


def test_every_path_in_the_map_exists():
    paths = mapped_paths()
    assert paths
    assert {path for path in paths if not path.exists()} == set()


def test_the_map_names_every_package():
    layout = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8").split("## Map\n")[1].split("\n## ")[0]
    core = {f"`kata/{path.parent.name}/`" for path in ROOT.glob("kata/*/__init__.py")}
    plugins = {f"`{path.parent.name}`" for path in ROOT.glob("plugins/kata_plugins/*/__init__.py")}
    assert {name for name in core | plugins if name not in layout} == set()


def test_the_guides_config_puts_low_confidence_first(kata):
    [run] = kata.start("Search")
    kata.json("decision", "record", run, "--type", "db", "--selected", "x", "--confidence", 0.75, "--reasoning", "y")
    kata.write(".kata/config.json", example("Config alone"))
    first = kata.json("cooldown", "latest")["proposals"][0]
    assert (first["source"], first["priority"]) == ("low-confidence", "high")


def test_the_opening_analyzer_proposes_a_fix_once_it_is_trusted(kata):
    def proposed():
        proposals = kata.json("cooldown", "latest", "--dry-run")["proposals"]
        return [proposal["description"] for proposal in proposals if proposal["source"] == "ours"]

    [run] = kata.start("Search")
    for gap in ("No load test", "No design"):
        kata.json("gap", "record", run, gap, "--severity", "low")
    kata.write(".kata/plugins/ours.py", example("Plugins"))
    assert proposed() == []
    kata.json("plugins", "trust")
    assert proposed() == ["Fix: No load test"]


def test_the_three_files_of_the_method_page_make_a_kata(kata):
    for title in ("Steps", "Flavors", "Katas"):
        path = re.search(r"`(\.kata/.+)`:", section("methods.md", title))[1]
        kata.write(path, example(title, "methods.md"))
    assert kata.json("doctor")["findings"] == []
    run = kata.json("begin", "Add search", "--kata", "ship")["runId"]
    kata.json("stage", "skip", run, "--reason", "Built already")
    assert kata.json("stage", "start", run)["selectedFlavors"] == ["release"]


def test_the_guides_script_prints_the_proposals(kata, monkeypatch, capsys):
    kata.start("Search")
    monkeypatch.chdir(kata.root)
    exec(example("Scripts"), {})
    assert re.fullmatch(r"medium Start.*Search\n", capsys.readouterr().out)


def test_the_readme_has_at_most_120_lines():
    assert len((ROOT / "README.md").read_text(encoding="utf-8").splitlines()) <= 120
