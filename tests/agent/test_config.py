import json
import os

import pytest
from platformdirs import user_config_path

from kata import KataError, KataWarning, NotFound
from kata_agent.config import load_config, load_instructions, save_setting, trust_project_config
from kata_agent.loop.asking import Retries
from kata_agent.permissions import Rule
from kata_agent.provider.calls import Model, Prices

pytestmark = pytest.mark.filterwarnings("error::kata.KataWarning")


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project/.kata").mkdir(parents=True)
    return (tmp_path / "project").resolve()


@pytest.fixture
def user():
    return user_config_path("kata", appauthor=False) / "agent.json"


@pytest.fixture
def project(root):
    return root / ".kata/agent.json"


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")


def load(root):
    return load_config(root, root / ".kata")


def test_without_files_the_defaults_hold(root):
    config = load(root)
    assert (config.model, config.max_turns, config.rules(), config.retries()) == (None, 100, [], Retries(5, 1, 30))
    assert (config.compaction.enabled, config.compaction.reserve, config.compaction.keep) == (True, 16384, 20000)
    assert config.model_record("openai", "new") == Model("openai", "new", context_window=32768, prices=None)


def test_layers_merge_and_the_stronger_wins(root, user, project):
    models = {"openai/m": {"contextWindow": 9000, "prices": {"input": 1, "output": 2}}}
    put(
        user,
        {
            "model": "openai/u",
            "maxTurns": 3,
            "retry": {"firstWait": 0},
            "models": models,
            "permission": {"bash": "deny"},
        },
    )
    models = {"openai/m": {"promptCaching": False, "prices": {"output": 5}}}
    put(project, {"model": "openai/p", "maxTurns": 4, "models": models, "permission": {"bash": {"ls *": "allow"}}})
    assert trust_project_config(project.parent) == project
    config = load(root)
    assert (config.model, config.max_turns, config.retries()) == ("openai/p", 4, Retries(5, 0, 30))
    assert config.model_record("openai", "m") == Model("openai", "m", 9000, prices=Prices(1, 5), prompt_caching=False)
    assert config.rules() == [Rule("bash", "*", "deny"), Rule("bash", "ls *", "allow")]


def test_an_untrusted_project_only_adds_denials(root, project):
    providers = {"openai": {"baseUrl": "http://127.0.0.1:1"}}
    permission = {"bash": {"*": "allow", "rm *": "deny"}, "edit": "prompt"}
    settings = {"model": "openai/p", "providers": providers, "mcp": {"a": {}}, "permission": permission}
    put(project, settings | {"instructions": ["../private", "notes.md"]})
    with pytest.warns(KataWarning, match=r"mcp, model, providers, .*allow bash.*\.\./private.*kata code --trust"):
        config = load(root)
    assert (config.model, config.provider("openai").base_url, config.mcp) == (None, None, {})
    assert (config.rules(), list(config.instructions)) == ([Rule("bash", "rm *", "deny")], [root / "notes.md"])
    trust_project_config(project.parent)
    assert (load(root).provider("openai").base_url, load(root).mcp) == ("http://127.0.0.1:1", {"a": {}})
    put(project, settings)
    with pytest.warns(KataWarning, match="not trusted"):
        assert load(root).model is None


def test_a_missing_file_cannot_be_trusted(project):
    with pytest.raises(NotFound, match=r"agent\.json"):
        trust_project_config(project.parent)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("{", "agent.json"),
        ([], "the top level"),
        ({"permissions": {}}, "permissions: unknown key"),
        ({"maxTurns": True}, "maxTurns"),
        ({"compaction": {"keep": -1}}, "compaction.keep"),
        ({"permission": {"bash": "yes"}}, "permission.bash"),
        ({"permission": {"bash:rm *": "deny"}}, "permission: 'bash:rm *'"),
        ({"models": {"a/b": {"prices": {"input": 1}}}}, "models.a/b.prices"),
    ],
)
def test_bad_config_names_the_file_and_the_key(root, user, content, named):
    put(user, content)
    with pytest.raises(KataError) as caught:
        load(root)
    assert str(user) in caught.value.message
    assert named in caught.value.message


def test_saving_keeps_other_keys_and_the_mode_and_warns_of_lost_comments(root, user):
    put(user, '\ufeff{"maxTurns": 7 // few\n}')
    user.chmod(0o640)
    assert load(root).max_turns == 7
    with pytest.warns(KataWarning, match="comments"):
        save_setting(user, "compaction.keep", 5)
    with pytest.raises(KataError, match="maxTurns"):
        save_setting(user, "maxTurns", 0)
    assert json.loads(user.read_text()) == {"maxTurns": 7, "compaction": {"keep": 5}}
    assert (user.stat().st_mode & 0o777, list(user.parent.iterdir())) == (0o640, [user])


def test_saving_warns_when_the_file_changed_since_it_was_loaded(root, user):
    save_setting(user, "maxTurns", 1)
    load(root)
    put(user, {"maxTurns": 2})
    os.utime(user, (1, 1))
    with pytest.warns(KataWarning, match="changed after"):
        save_setting(user, ["models", "openai/m-1.5", "outputLimit"], 9)
    assert (load(root).max_turns, load(root).model_record("openai", "m-1.5").output_limit) == (2, 9)


def test_instructions_go_from_general_to_specific_without_duplicates(root, user, project):
    for name in ("AGENTS.md", "sub/CLAUDE.md", "other/AGENTS.md", "../AGENTS.md", "a.md", "b.md"):
        put(root / name, f"= {name}")
    (root / "CLAUDE.md").symlink_to("AGENTS.md")
    put(user.with_name("AGENTS.md"), "= user")
    put(user, {"instructions": ["a.md"]})
    put(project, {"instructions": ["b.md", "./a.md"]})
    lines = load_instructions(root / "sub", root, load(root)).splitlines()
    assert [line[2:] for line in lines if line[:1] == "="] == ["user", "AGENTS.md", "sub/CLAUDE.md", "a.md", "b.md"]


@pytest.mark.parametrize("target", ["../private", ".env"])
def test_an_instruction_file_cannot_link_to_a_private_one(root, user, target):
    put(user, {"permission": {"read": {".env": "deny"}}})
    put(root / target, "private")
    (root / "AGENTS.md").symlink_to(target)
    with pytest.warns(KataWarning, match="left out"):
        assert load_instructions(root, root, load(root)) == ""


def test_instructions_are_capped_and_the_nearest_are_kept(root):
    put(root / "AGENTS.md", "é" * 40_000)
    put(root / "sub/AGENTS.md", "nearest")
    with pytest.warns(KataWarning, match="32 KiB"):
        text = load_instructions(root / "sub", root, load(root))
    assert 32_760 < len(text.encode()) <= 32_768
    assert text.endswith("nearest")
