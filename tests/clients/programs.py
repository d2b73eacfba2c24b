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
    #: The same for reading a file.
    read: Callable
    #: How a person who trusts the project's hooks starts it, up to the prompt.
    start: str
    #: Given a home folder, adds a rule of the user's own against `sh check.sh forbidden`, which makes that file.
    forbid: Callable | None = None
    #: The flags that release 0.2.0 told a user to give with --exec.
    old_flags: str = ""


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
    settings["share"] = "disabled"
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


def forbid_in_codex(home):
    config = home / ".codex/config.toml"
    profile = '{extends = ":workspace", filesystem = {":workspace_roots" = {forbidden = "deny"}}}'
    config.write_text(f'default_permissions = "mine"\npermissions.mine = {profile}\n{config.read_text()}')


def forbid_in_gemini(home):
    rule = 'toolName = "run_shell_command"\ncommandPrefix = "sh check.sh forbidden"\ndecision = "deny"\npriority = 0'
    save(home / ".gemini/policies/mine.toml", f"[[rule]]\n{rule}\n")


def forbid_in_opencode(home):
    config = home / ".config/opencode/opencode.json"
    settings = json.loads(config.read_text())
    # The preset must grant its output folder even so.
    settings["permission"] = {"external_directory": "deny", "edit": "ask", "bash": {"*": "ask", "* forbidden": "deny"}}
    config.write_text(json.dumps(settings))


PROGRAMS = {
    "codex": Program(
        "@openai/codex@0.177.3",
        set_up_codex,
        lambda path, text="Written": ("exec_command", {"cmd": f"echo '{text}' > '{path}'"}),
        lambda command: ("exec_command", {"cmd": command}),
        lambda path: ("exec_command", {"cmd": f"cat '{path}'"}),
        "codex exec --sandbox workspace-write --dangerously-bypass-hook-trust -c allow_login_shell=false",
        forbid_in_codex,
        old_flags="--skip-git-repo-check --sandbox workspace-write",
    ),
    "gemini": Program(
        "@google/gemini-cli@0.72.0",
        set_up_gemini,
        lambda path, text="Written": ("write_file", {"file_path": path, "content": text}),
        lambda command: ("run_shell_command", {"command": command}),
        lambda path: ("read_file", {"file_path": path}),
        "gemini --approval-mode yolo --prompt",
        forbid_in_gemini,
        old_flags="--skip-trust --approval-mode auto_edit",
    ),
    "opencode": Program(
        "opencode-ai@1.19.5",
        set_up_opencode,
        lambda path, text="Written": ("write", {"filePath": path, "content": text}),
        lambda command: ("bash", {"command": command, "description": "Run it"}),
        lambda path: ("read", {"filePath": path}),
        "opencode run",
        forbid_in_opencode,
    ),
    "pi": Program(
        "@earendil-works/pi-coding-agent@1.10.0",
        set_up_pi,
        lambda path, text="Written": ("write", {"path": path, "content": text}),
        lambda command: ("bash", {"command": command}),
        lambda path: ("read", {"path": path}),
        "pi --approve --print",
    ),
}
