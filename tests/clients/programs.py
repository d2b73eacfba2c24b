"""Each real program: its pinned package, and the settings that point it at a scripted model and nowhere else."""

import json
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Program:
    package: str
    #: Writes the settings into a home folder, given the model's address. Returns the variables to set.
    set_up: Callable
    #: The name and arguments of the tool call that creates a file.
    create: Callable
    #: The same for a shell command.
    shell: Callable
    #: How a person who trusts the project's hooks starts it, up to the prompt.
    start: str
    #: What docs/executors.md tells a user to add.
    grant: str = ""


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def set_up_codex(home, url):
    settings = {
        "model": "scripted",
        "model_provider": "local",
        "model_providers.local.name": "local",
        "model_providers.local.base_url": url,
        "model_providers.local.env_key": "LOCAL_KEY",
        "model_providers.local.wire_api": "responses",
        # The project is in the temporary folder, which the sandbox would otherwise leave writable.
        "sandbox_workspace_write.exclude_slash_tmp": True,
    }
    for name in ("analytics.enabled", "feedback.enabled", "features.apps", "features.plugins"):
        settings[name] = False
    for name in ("exporter", "trace_exporter", "metrics_exporter"):
        settings[f"otel.{name}"] = "none"
    settings["check_for_update_on_startup"] = False
    save(home / ".codex/config.toml", "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items()))
    return {"LOCAL_KEY": "unused"}


def set_up_gemini(home, url):
    settings = {
        "model": {"name": "gemini-2.5-pro"},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
    }
    save(home / ".gemini/settings.json", json.dumps(settings))
    return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "unused"}


def set_up_opencode(home, url):
    local = {"npm": "@ai-sdk/openai-compatible", "models": {"scripted": {}}}
    local["options"] = {"baseURL": url, "apiKey": "unused"}
    settings = {"provider": {"local": local}, "enabled_providers": ["local"], "model": "local/scripted"}
    # The preset must grant its output folder even so.
    settings |= {"share": "disabled", "permission": {"external_directory": "deny"}}
    save(home / ".config/opencode/opencode.json", json.dumps(settings))
    variables = {"npm_config_offline": "true"}
    for feature in ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH"):
        variables[f"OPENCODE_DISABLE_{feature}"] = "1"
    return variables


def set_up_pi(home, url):
    local = {"api": "openai-completions", "baseUrl": url, "apiKey": "unused", "models": [{"id": "scripted"}]}
    save(home / ".pi/agent/models.json", json.dumps({"providers": {"local": local}}))
    save(home / ".pi/agent/settings.json", json.dumps({"defaultProvider": "local", "defaultModel": "scripted"}))
    return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}


PROGRAMS = {
    "codex": Program(
        "@openai/codex@0.177.3",
        set_up_codex,
        lambda path: ("exec_command", {"cmd": f"echo Written > '{path}'"}),
        lambda command: ("exec_command", {"cmd": command}),
        "codex exec --sandbox workspace-write --dangerously-bypass-hook-trust -c allow_login_shell=false",
        grant="--sandbox workspace-write",
    ),
    "gemini": Program(
        "@google/gemini-cli@0.72.0",
        set_up_gemini,
        lambda path: ("write_file", {"file_path": path, "content": "Written"}),
        lambda command: ("run_shell_command", {"command": command}),
        "gemini --approval-mode yolo --prompt",
        grant="--skip-trust --approval-mode auto_edit",
    ),
    "opencode": Program(
        "opencode-ai@1.19.5",
        set_up_opencode,
        lambda path: ("write", {"filePath": path, "content": "Written"}),
        lambda command: ("bash", {"command": command, "description": "Run it"}),
        "opencode run",
    ),
    "pi": Program(
        "@earendil-works/pi-coding-agent@1.10.0",
        set_up_pi,
        lambda path: ("write", {"path": path, "content": "Written"}),
        lambda command: ("bash", {"command": command}),
        "pi --approve --print",
    ),
}
