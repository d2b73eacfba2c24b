"""Named providers, and the limits and prices of their models."""

import json
import os
import re
from pathlib import Path

import httpx2
import pytest

from kata import KataError, replace_file
from kata_agent.assembly.connection import connect
from kata_agent.assembly.equipment import Equipment, Extras
from kata_agent.assembly.home import Home
from kata_agent.config import load_config
from kata_agent.config.files import user_folder
from kata_agent.provider import catalog, keys
from kata_agent.provider.calls import Prices
from support.scripted import OPENAI_KEY, ScriptedServer, call, http_error, say

HOSTED = {"hosted": {"baseUrl": "https://models.example.com/v1"}}


class Vendors:
    """Answers in place of every models endpoint, so that no test connects to a vendor."""

    def __init__(self):
        self.asked = []
        self.answer = None

    def get(self, url, headers, timeout):
        self.asked.append((url, headers))
        if self.answer is None:
            raise httpx2.ConnectError("No route.")
        return httpx2.Response(200, json=self.answer, request=httpx2.Request("GET", url))


@pytest.fixture(autouse=True)
def vendors(monkeypatch, tmp_path):
    vendors = Vendors()
    monkeypatch.setattr(httpx2, "get", vendors.get)
    monkeypatch.setattr(catalog, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr(keys, "_variables", set(keys._variables))
    monkeypatch.setattr(keys, "_written_keys", set())
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-for-anthropic")
    monkeypatch.setenv("OPENAI_API_KEY", "key-for-openai")
    return vendors


def configure(**settings):
    replace_file(user_folder() / "agent.json", json.dumps(settings).encode())
    return load_config(user_folder(), user_folder() / ".kata")


def limits(name, **settings):
    model = connect(configure(**settings), name).model
    return model.context_window, model.output_limit


def test_the_documented_providers_stand_side_by_side_each_with_its_own_key(monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/coding-agent.md").read_text(encoding="utf-8")
    config = configure(**json.loads(re.search(r"## Providers.*?```jsonc(.*?)```", manual, re.DOTALL)[1]))
    for name in ("OPENROUTER", "AZURE_OPENAI", "GEMINI"):
        monkeypatch.setenv(f"{name}_API_KEY", name.lower())
    found = {}
    for provider in ("anthropic", "openai", *config.providers):
        model, endpoint = connect(config, f"{provider}/one")
        found[provider] = (model.api, endpoint.key, endpoint.headers)
    assert found == {
        "anthropic": ("anthropic", "key-for-anthropic", {}),
        "openai": ("responses", "key-for-openai", {}),
        "openrouter": ("chat", "openrouter", {}),
        "azure": ("responses", None, {"api-key": "azure_openai"}),
        "gemini": ("chat", "gemini", {}),
        "ollama": ("chat", None, {}),
    }


@pytest.mark.parametrize(
    ("settings", "api"),
    [
        ({"baseUrl": "https://eu.api.openai.com/v1"}, "responses"),
        ({"baseUrl": "https://api.openai.com.example.com/v1"}, "chat"),
        ({"baseUrl": "http://localhost:1", "api": "responses"}, "responses"),
        ({"api": "chat"}, "chat"),
    ],
)
def test_the_address_chooses_the_api_unless_the_config_does(settings, api):
    assert connect(configure(providers={"openai": settings}), "openai/one").model.api == api


def test_anthropics_token_is_a_bearer_token_when_there_is_no_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "a-token")
    assert connect(configure(), "anthropic/one").endpoint.headers == {}
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    config = configure(providers={"other": {"api": "anthropic", "baseUrl": "http://localhost:1"}})
    endpoint = connect(config, "anthropic/one").endpoint
    assert (endpoint.key, endpoint.headers) == (None, {"authorization": "Bearer a-token"})
    assert connect(config, "other/one").endpoint.headers == {}


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({}, "mine has no base URL"),
        ({"baseUrl": "http://localhost:1", "keyVariable": "UNSET_KEY"}, "UNSET_KEY is not set"),
        ({"baseUrl": "http://localhost:1", "headers": {"a": "${UNSET_KEY}"}}, "UNSET_KEY is not set"),
        ({"keyVariable": "sk-pasted-key"}, "providers.mine.keyVariable"),
        ({"headers": {"a": "sk-pasted-key\n"}}, "providers.mine.headers.a"),
        ({"api": "grpc"}, "providers.mine.api"),
    ],
)
def test_a_badly_set_provider_names_the_cause(settings, problem):
    with pytest.raises(KataError, match=problem) as raised:
        connect(configure(providers={"mine": settings}), "mine/one")
    assert "sk-pasted-key" not in str(raised.value)


def test_a_given_effort_beats_the_configured_one():
    config = configure(effort="low")
    assert [connect(config, "openai/one", effort).model.effort for effort in (None, "none")] == ["low", "none"]


def test_a_named_provider_gets_its_own_key_and_tools_and_errors_show_no_providers(bare, monkeypatch):
    secrets = {"MINE": "secret-of-mine", "IDLE": "secret-of-idle", "HEADER": "secret-in-header"}
    for name, value in {**secrets, "OPENAI_API_KEY": OPENAI_KEY}.items():
        monkeypatch.setenv(name, value)
    echo = http_error(400, message=" ".join([*secrets.values(), "secret-written-out"]))
    with ScriptedServer().script(call("bash", command='echo "<$MINE$IDLE$HEADER>"'), echo) as server:
        mine = {"baseUrl": server.url, "keyVariable": "MINE", "headers": {"X-Team": "a"}, "extraBody": {"seed": 7}}
        idle = {"keyVariable": "IDLE", "headers": {"a": "${HEADER}", "Authorization": "Bearer secret-written-out"}}
        configure(providers={"mine": mine, "idle": idle})
        result = bare("code", "-p", "Go", "--model", "mine/one", "--allow", "bash")
    assert (server.headers[0]["authorization"], server.headers[0]["x-team"]) == ("Bearer secret-of-mine", "a")
    assert server.requests[0]["seed"] == 7
    assert "<>" in server.requests[1]["messages"][-1]["content"]
    assert "400: [redacted] [redacted] [redacted] [redacted]" in result.err


def test_a_provider_added_by_a_reload_has_its_key_taken_from_running_sessions(tmp_path, monkeypatch):
    monkeypatch.setenv("LATE_KEY", "secret-of-late")
    equipment = Equipment(Home.around(tmp_path), configure(), Extras())
    held_by_a_session = equipment.env
    assert "LATE_KEY" in held_by_a_session
    equipment.configure(configure(providers={"late": {"keyVariable": "LATE_KEY"}}))
    assert "LATE_KEY" not in held_by_a_session
    assert "PATH" in held_by_a_session


def test_a_known_model_needs_no_config():
    model = connect(configure(), "openai/gpt-5").model
    assert (model.context_window, model.output_limit, model.prices) == (400_000, 32_000, Prices(1.25, 10, 0.125))
    assert connect(configure(), "anthropic/claude-sonnet-4-5").model.prices == Prices(3, 15, 0.3, 3.75)
    assert limits("openai/gpt-4o") == (128_000, 16_384)


def test_a_gateway_has_a_known_models_window_but_not_its_prices():
    model = connect(configure(providers=HOSTED), "hosted/gpt-5").model
    assert (model.context_window, model.prices) == (400_000, None)


def test_anthropics_models_endpoint_is_asked_once_a_day(vendors, tmp_path):
    vendors.answer = {"max_input_tokens": 500_000, "max_tokens": 128_000}
    assert limits("anthropic/new") == limits("anthropic/new") == (500_000, 64_000)
    headers = {"anthropic-version": "2023-06-01", "x-api-key": "key-for-anthropic"}
    assert vendors.asked == [("https://api.anthropic.com/v1/models/new", headers)]
    [cached] = (tmp_path / "cache/models").iterdir()
    vendors.answer["max_tokens"] = 9000
    os.utime(cached, (0, 0))
    assert limits("anthropic/new") == (500_000, 9000)
    cached.write_text("{damaged")
    assert limits("anthropic/new") == (500_000, 9000)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (
            {"data": [{"id": "new", "context_length": 90_000, "top_provider": {"max_completion_tokens": 8000}}]},
            (90_000, 8000),
        ),
        ({"data": [{"id": "new", "max_model_len": 32_768}]}, (32_768, 8192)),
        ({"data": [{"id": "new", "context_length": -1}]}, (128_000, 32_000)),
        ({"data": []}, (128_000, 32_000)),
        ("Hello", (128_000, 32_000)),
        (None, (128_000, 32_000)),
    ],
)
def test_a_hosted_model_has_its_listed_limits_or_else_usual_ones(vendors, answer, expected):
    vendors.answer = answer
    assert limits("hosted/new", providers=HOSTED) == expected
    assert vendors.asked == [("https://models.example.com/v1/models", {})]


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "[::1]", "192.168.1.9", "box", "box.local"])
def test_a_local_model_keeps_cautious_limits_and_nothing_is_looked_up(vendors, tmp_path, host):
    assert limits("openai/gpt-5", providers={"openai": {"baseUrl": f"http://{host}:8080"}}) == (32_768, 4096)
    assert not vendors.asked
    assert not (tmp_path / "cache").exists()


def test_the_config_beats_what_is_looked_up():
    assert limits("openai/gpt-5", models={"openai/gpt-5": {"contextWindow": 40_000}}) == (40_000, 10_000)
    given = {"outputLimit": 100_000, "prices": {"input": 1, "output": 2}}
    model = connect(configure(models={"openai/gpt-5": given}), "openai/gpt-5").model
    assert (model.context_window, model.output_limit, model.prices) == (400_000, 100_000, Prices(1, 2))


@pytest.fixture
def hosted(monkeypatch):
    """A scripted server that is taken for a hosted one, so that its models' limits are guessed."""
    monkeypatch.setattr("kata_agent.assembly.connection.is_local", lambda _: False)
    with ScriptedServer() as server:
        yield server


@pytest.mark.parametrize(
    "refusal",
    [
        "max_tokens is too large: 32000. This model supports at most 4096 completion tokens.",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        "The parameter `max_completion_tokens` is not valid: expected a value <= 12288",
        "This model's maximum context length is 32768 tokens. You requested 34000 (32000 in the completion).",
    ],
)
def test_a_refused_guess_at_the_output_limit_is_lowered_for_the_rest_of_the_work(bare, hosted, refusal):
    hosted.script(http_error(400, message=refusal), call("ls"), say("Done."))
    configure(providers={"mine": {"baseUrl": hosted.url}})
    result = bare("code", "-p", "Go", "--model", "mine/old")
    assert [request["max_tokens"] for request in hosted.requests] == [32_000, 4096, 4096]
    assert result.out.strip() == "Done."
    assert "`outputLimit`" in result.err


@pytest.mark.parametrize(("given", "sent"), [({"outputLimit": 9000}, [9000]), ({}, [32_000, 4096])])
def test_a_configured_or_lowered_output_limit_that_is_refused_names_the_setting(bare, hosted, given, sent):
    hosted.script(*[http_error(400, message="Range of max_tokens should be [1, 2000]")] * 3)
    configure(providers={"mine": {"baseUrl": hosted.url}}, models={"mine/old": given})
    result = bare("code", "-p", "Go", "--model", "mine/old")
    assert [request["max_tokens"] for request in hosted.requests] == sent
    assert "[1, 2000] Set a lower `outputLimit` for mine/old" in result.err


def test_a_refusal_of_the_output_limits_key_lowers_nothing(bare, hosted):
    hosted.script(http_error(400, message="Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."))
    configure(providers={"mine": {"baseUrl": hosted.url}})
    assert "Unsupported parameter" in bare("code", "-p", "Go", "--model", "mine/old").err
    assert len(hosted.requests) == 1
