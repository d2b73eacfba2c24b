import subprocess
import sys

import pytest

from kata import KataError, KataWarning
from kata_agent.config.files import user_folder
from kata_agent.skills import Skills

pytestmark = pytest.mark.filterwarnings("error::kata.KataWarning")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def root(bare):
    return bare.root


def write(folder, name="review", header="description: Review a diff.", content=None):
    path = folder / name / "SKILL.md"
    path.parent.mkdir(parents=True)
    path.write_bytes(content or f"---\nname: {name}\n{header}\n---\nSteps of {name}.\n".encode())
    return path


def discover(root, **settings):
    return Skills.discover(root, root / ".kata", settings)


def test_the_first_place_searched_wins_a_name_clash(root, home):
    places = [root / ".kata/skills", root / ".agents/skills", root / ".claude/skills", user_folder() / "skills"]
    places += [home / ".agents/skills", home / ".claude/skills", home / "extra"]
    paths = [write(place, header=f"description: From {place}") for place in places]
    while len(paths) > 1:
        with pytest.warns(KataWarning, match="same name") as warnings:
            assert discover(root, paths=["~/extra"]).all["review"].path == paths[0]
        assert len(warnings) == len(paths) - 1
        paths.pop(0).unlink()


def test_a_skill_reached_twice_is_no_clash(root):
    path = write(root / "team")
    assert discover(root, paths=["team/review", "team"]).folders == [path.parent]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "written", ["Use when: PR #2", '"Use when: PR #2"', ">\n  Use when:\n  PR #2", "Use when:\n  PR #2"]
)
def test_headers_are_read_as_people_write_them(root, encoding, written):
    text = f"---\nname: 2048\ndescription: {written}\nargument-hint: [a] [b]\n---\nOne\n---\nTwo\n"
    write(root / ".agents/skills", "2048", content=text.replace("\n", "\r\n").encode(encoding))
    skill = discover(root).all["2048"]
    assert (skill.description, skill.body) == ("Use when: PR #2", "One\n---\nTwo")


@pytest.mark.parametrize(
    ("name", "given", "cause"),
    [
        ("bad", {"content": b"# Title"}, "does not start with a header"),
        ("bad", {"content": b"caf\xe9"}, "not UTF-8"),
        ("bad", {"header": ""}, "no description"),
        ("bad", {"header": "description: [a, b]"}, "must be text"),
        ("bad", {"header": 'description: "open'}, "not valid YAML at line 4"),
    ],
)
def test_a_bad_skill_is_a_warning_with_its_file_and_cause(root, name, given, cause):
    path = write(root / ".kata/skills", name, **given)
    write(root / ".kata/skills")
    with pytest.warns(KataWarning, match=cause) as warnings:
        assert list(discover(root).all) == ["review"]
    assert str(path) in str(warnings[0].message)


@pytest.mark.parametrize(
    ("header", "name", "flaw"),
    [
        ("name: other\ndescription: x", "other", "differs from its folder"),
        ("name: My PDF_tool\ndescription: x", "My-PDF_tool", "kebab-case"),
        (f"name: {'a' * 65}\ndescription: x", "a" * 65, "at most 64"),
        ("description: x", "review", "no name"),
        ("name: review\ndescription: " + "x" * 1025, "review", "1025 characters"),
        ("name: review\ndescription: x\ndisable-model-invocation: maybe", "review", "taken as true"),
    ],
)
def test_a_flawed_skill_loads_with_one_warning_even_from_two_folders(root, header, name, flaw):
    for folder in (".agents/skills", ".claude/skills"):
        write(root / folder, content=f"---\n{header}\n---\nSteps.".encode())
    with pytest.warns(KataWarning, match=flaw) as warnings:
        skills = discover(root)
    assert (list(skills.all), len(warnings)) == ([name], 1)
    assert skills.all[name].model_may_use == ("maybe" not in header)
    assert "Steps." in skills.expand(f"Use ${name}.")


def test_a_header_may_have_no_break_spaces(root):
    write(root / ".kata/skills", header="description:\xa0Review\xa0it.")
    assert discover(root).all["review"].description == "Review it."


def test_a_copy_in_a_second_folder_is_listed_once_in_silence(root):
    path = write(root / ".agents/skills")
    write(root / ".claude/skills", content=path.read_bytes().replace(b"\n", b"\r\n"))
    assert discover(root).folders == [path.parent]


@pytest.mark.parametrize("link", [".kata", ".kata/skills", ".kata/skills/review", ".kata/skills/review/SKILL.md"])
def test_a_project_skill_may_not_link_out_of_the_project(root, home, link):
    write(home / ".kata/skills")
    (root / link).parent.mkdir(parents=True, exist_ok=True)
    (root / link).symlink_to(home / link)
    with pytest.warns(KataWarning, match="outside the project"):
        assert discover(root).folders == []


def test_a_personal_skill_may_link_anywhere(root, home):
    path = write(home / "dotfiles")
    (home / ".agents").mkdir()
    (home / ".agents/skills").symlink_to(home / "dotfiles")
    assert discover(root).folders == [path.parent]


@pytest.mark.parametrize("settings", [[], {"path": []}, {"paths": "team"}, {"paths": [1]}])
def test_bad_settings_are_refused(root, settings):
    with pytest.raises(KataError, match="skills"):
        Skills.discover(root, root / ".kata", settings)


def test_a_missing_configured_folder_is_a_warning(root):
    with pytest.warns(KataWarning, match="absent, which is not a folder"):
        discover(root, paths=["absent"])


def test_the_prompt_lists_only_skills_the_model_may_pick_and_no_body(root):
    write(root / ".kata/skills", "deploy", "description: Ship.\ndisable-model-invocation: true")
    assert discover(root).prompt_section() == ""
    path = write(root / ".kata/skills")
    skills = discover(root)
    assert skills.prompt_section().splitlines()[2:] == [f"- review: Review a diff. (file: {path})"]
    assert "Steps of deploy." in skills.expand("/skill:deploy")


def test_naming_a_skill_adds_its_body_once(root):
    write(root / ".kata/skills")
    skills = discover(root)
    assert skills.expand("/skill:review the fix").endswith("Steps of review.\n</skill>\n\nthe fix")
    assert skills.expand("$review, then $review.").count("Steps of review.") == 1
    plain = "$5, $HOME, $reviews, $review-all, \\$review and a /skill:review"
    assert skills.expand(plain) == plain
    with pytest.raises(KataError, match="no skill named 'nope'"):
        skills.expand("/skill:nope go")


def test_the_skill_that_kata_installs_is_read(kata):
    kata.json("skill", "install")
    assert discover(kata.root).all["kata"].path == kata.root / ".agents/skills/kata/SKILL.md"


def test_yaml_is_not_imported_without_a_skill(root):
    code = (
        "import sys, pathlib, kata_agent.skills as s; here = pathlib.Path.cwd();"
        "s.Skills.discover(here, here / '.kata', {}); print('yaml' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True) == "False\n"
