import pytest

from kata import KataError, Methodology, Project, hookimpl
from support.cli import Kata


def test_second_init_resets_nothing_and_brings_back_no_deleted_definition(kata):
    kata.write(".kata/prompts/map-code.md", "Ours")
    kata.write(".kata/config.json", '{"execution": {"confidenceThreshold": 0.9}} // ours')
    (kata.dir / "katas/spike.json").unlink()
    before = kata.snapshot()
    assert kata.json("init")["created"] == []
    assert kata.snapshot() == before


def test_setting_the_test_command_keeps_other_keys_and_a_copy_of_comments(kata):
    original = '{"x-team": 1, /* why */ "project": {"name": "ours"}}'
    kata.write(".kata/config.json", original)
    assert "drops its comments" in kata("init", "--test-command", "make check").err
    assert kata.read(".kata/config.json") == {"x-team": 1, "project": {"name": "ours", "testCommand": "make check"}}
    assert [path.read_text() for path in kata.dir.glob("backups/*/config.json")] == [original]


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        ("pyproject.toml", "[tool.pytest.ini_options]", "-m pytest"),
        ("tests/test_it.py", "", "-m pytest"),
        ("package.json", '{"scripts": {"test": "vitest"}}', "npm test"),
        ("Cargo.toml", "", "cargo test"),
        ("go.mod", "", "go test ./..."),
        ("Makefile", "all:\ntest: all\n", "make test"),
    ],
)
def test_test_command_is_detected(bare, name, text, command):
    bare.write(name, text)
    assert bare.json("init")["config"]["project"]["testCommand"].endswith(command)


def test_with_no_test_command_init_says_so_and_the_gate_asks_a_human(bare):
    bare.write("package.json", {"scripts": {"test": 'echo "Error: no test specified" && exit 1'}})
    assert "No test command was found" in bare("init").out
    [run] = bare.start()
    assert bare.finish(run)["gate"]["gateType"] == "human-approved"


def test_unknown_methodology_lists_the_known_and_writes_nothing(bare):
    assert "shape-up" in bare.error("init", "--methodology", "scrum")["hint"]
    assert not bare.dir.exists()


def test_a_plugin_provides_a_methodology(bare):
    bare.write("method/katas/solo.json", {"name": "solo", "stages": ["build"]})

    class Plugin:
        @hookimpl
        def kata_methodologies(self):
            yield Methodology(name="ours", path=bare.root / "method", default_flavors={"build": "quick"})

    with pytest.warns(UserWarning, match="default build flavor, 'quick', is not defined"):
        project, _ = Project.init(bare.root, methodology="ours", plugins={"ours": Plugin()})
    assert [found.name for found in project.definitions.katas()] == ["solo"]
    assert (project.config.methodology, project.config.flavors.default) == ("ours", {"build": "quick"})


def test_projects_nest_and_a_subfolder_finds_the_nearest(kata):
    inner = kata.root / "inner"
    (inner / "deep").mkdir(parents=True)
    assert Project(inner).kata_dir == kata.dir
    Kata(inner).json("init")
    assert Project(inner / "deep").kata_dir == inner / ".kata"


def test_install_cannot_leave_the_state_folder(kata):
    with pytest.raises(KataError, match="cannot be used as a file name"):
        kata.project().install("../escaped", "text")
