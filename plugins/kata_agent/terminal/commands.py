"""The slash commands. `/skill:NAME` is a prompt, which the agent expands."""

import csv
import json
from collections.abc import Callable

from kata import InvalidInput, __version__, parse_json
from kata_agent.config.files import FILE_NAME, read_config, save_setting, user_folder
from kata_agent.config.schema import ModelSettings, check
from kata_agent.loop.control import Cancelled
from kata_agent.terminal.conversation import Conversation, Handler, SlashCommand
from kata_agent.terminal.transcript import format_cost

_KEYS = """\
Enter sends, or steers while the agent works. Ctrl-Q queues a follow-up.
Alt-Enter or Ctrl-J adds a line. Tab completes. Up recalls.
Esc or Ctrl-C stops the turn. Ctrl-D leaves."""

COMMANDS: dict[str, SlashCommand] = {}


def _command(
    name: str, description: str, arguments: str = "", *, during_task: bool = False
) -> Callable[[Handler], None]:
    def register(handler: Handler) -> None:
        COMMANDS[name] = SlashCommand(description, handler, arguments, during_task)

    return register


def _pick(chat: Conversation, kind: str, choices: dict[str, str], then: Handler) -> None:
    async def pick() -> None:
        if chosen := await chat.screen.ask(f"Choose a {kind}: type to filter, Up, Down, Enter, Esc", choices):
            then(chat, chosen)

    if choices:
        chat.start(f"Choosing a {kind}", pick)
    else:
        chat.transcript.note(f"There is no {kind} to choose.")


@_command("help", "List the commands and keys.", during_task=True)
def _help(chat: Conversation, _: str) -> None:
    rows = {f"/{name} {command.arguments}": command.description for name, command in COMMANDS.items()}
    rows["/skill:NAME [TEXT]"] = "Use a skill, as $NAME does anywhere in a prompt."
    rows["@PATH"] = "Attach a file, or a folder's listing, anywhere in a prompt."
    rows["!COMMAND"] = "Run a shell command. The model sees its output with your next prompt."
    chat.transcript.note("\n".join([*(f"{usage:<22}{words}" for usage, words in rows.items()), _KEYS]))


@_command("model", "Switch to another model.", "[NAME]")
def _model(chat: Conversation, name: str) -> None:
    agent = chat.agent
    if name:
        _switch_model(chat, name)
    else:
        known = [agent.model.name, agent.config.model]
        for file in (user_folder() / FILE_NAME, chat.launch.home.kata_dir / FILE_NAME):
            known += check(parse_json(read_config(file) or b"{}", file), file).models
        _pick(chat, "model", {one: one for one in known if one}, _switch_model)


def _switch_model(chat: Conversation, name: str) -> None:
    chat.agent.switch_model(name)
    chat.transcript.note(f"The model is now {chat.agent.model.name}.")


@_command("new", "Start a new session.")
def _new(chat: Conversation, _: str) -> None:
    chat.change_session(chat.launch.sessions.create(chat.launch.home.cwd))
    chat.transcript.note(f"Started session {chat.agent.session.id}.")


@_command("fork", "Go on in a copy of this session.")
def _fork(chat: Conversation, _: str) -> None:
    original = chat.agent.session
    if original.leaf is None:
        raise InvalidInput("There is nothing to fork yet.")
    chat.change_session(chat.launch.sessions.fork(original))
    chat.transcript.note(f"Forked into session {chat.agent.session.id}. To go back: /resume {original.id}")


@_command("resume", "Go on with an earlier session.", "[ID]")
def _resume(chat: Conversation, wanted: str) -> None:
    if wanted:
        _open_session(chat, wanted)
        return
    choices = {
        info.id: f"{info.id} {info.changed.astimezone():%Y-%m-%d %H:%M} {info.name}"
        for info in chat.launch.sessions.all()
        if info.name and info.parent is None and info.id != chat.agent.session.id
    }
    _pick(chat, "session", choices, _open_session)


def _open_session(chat: Conversation, wanted: str) -> None:
    session = chat.launch.sessions.open(wanted)
    if session.id != chat.agent.session.id:
        chat.change_session(session)
    chat.transcript.replay(session.context())
    chat.transcript.note(f"Resumed session {session.id}.")
    if session.model and session.model != chat.agent.model.name:
        _switch_model(chat, session.model)


@_command("status", "Show the session, model and MCP servers.", during_task=True)
def _status(chat: Conversation, _: str) -> None:
    agent = chat.agent
    lines = [
        f"Session: {agent.session.id}, {len(agent.session.context())} messages",
        f"Model: {agent.model.name}, with a window of {agent.model.context_window:,} tokens",
        f"Effort: {agent.model.effort or 'the default'}",
        f"Folder: {chat.launch.home.cwd}",
        f"Skills: {len(agent.skills.all)}",
        *(f"MCP server {name}: {state}" for name, state in agent.servers.status().items()),
    ]
    chat.transcript.note("\n".join(lines))


@_command("compact", "Summarise the older part of the conversation.")
def _compact(chat: Conversation, _: str) -> None:
    async def compact() -> None:
        try:
            chat.transcript.note("Compacted." if await chat.agent.compact_now() else "There is nothing to compact.")
        except Cancelled:
            chat.transcript.note("Interrupted.", "yellow")

    chat.start("Compacting", compact)


@_command("clear", "Clear the screen. The conversation goes on.", during_task=True)
def _clear(chat: Conversation, _: str) -> None:
    chat.screen.scrollback.clear()
    chat.transcript.note("The conversation goes on; /new starts another.", "dim")


@_command("exit", "Leave.", during_task=True)
def _exit(chat: Conversation, _: str) -> None:
    chat.screen.leave()


@_command("version", "Show kata's version.", during_task=True)
def _version(chat: Conversation, _: str) -> None:
    chat.transcript.note(f"kata {__version__}")


@_command("config", "Show the settings, or save one in your user config.", "[KEY VALUE]")
def _config(chat: Conversation, arguments: str) -> None:
    file = user_folder() / FILE_NAME
    if not arguments:
        config = chat.agent.config
        settings = {
            "model": config.model,
            "maxTurns": config.max_turns,
            "compaction": config.compaction.model_dump(),
            "permission": [f"{rule.action} {rule}" for rule in config.rules()],
            "instructions": [str(path) for path in config.instructions],
            "skills": config.skills,
            # Names alone, as a server's headers and environment may hold secrets.
            "mcp": list(config.mcp),
            "agent": list(config.agent),
        }
        lines = [f"{key}: {json.dumps(value)}" for key, value in settings.items()]
        chat.transcript.note("\n".join([*lines, f"Files: {file}, {chat.launch.home.kata_dir / FILE_NAME}"]))
        return
    key, *given = arguments.split(maxsplit=1)
    if not given:
        raise InvalidInput("Give a key and a value.", "For example: /config compaction.keep 10000")
    try:
        value = json.loads(given[0])
    except ValueError:
        value = given[0]
    save_setting(file, _split_key(key), value)
    chat.agent.reload()
    chat.transcript.note(f"Saved {key} in {file}.")


def _split_key(key: str) -> list[str]:
    """Dots divide a key, except in double quotes or in a model's name, which runs up to one of a model's settings."""
    parts = next(csv.reader([key], delimiter="."))
    settings = {field.alias for field in ModelSettings.model_fields.values()}
    while parts[0] == "models" and len(parts) > 2 and parts[2] not in settings:
        parts[1:3] = [f"{parts[1]}.{parts[2]}"]
    return parts


@_command("cost", "Show the tokens and cost since the chat opened.", during_task=True)
def _cost(chat: Conversation, _: str) -> None:
    usage = chat.agent.usage
    cached = f"{usage.cache_read:,} read from cache, {usage.cache_write:,} written to it"
    chat.transcript.note(f"{usage.input:,} in, {usage.output:,} out, {cached}: {format_cost(usage)}")


@_command("reload", "Read the config, instructions and skills again.")
def _reload(chat: Conversation, _: str) -> None:
    chat.agent.reload()
    chat.transcript.note(f"Reloaded. Skills: {len(chat.agent.skills.all)}.")


@_command("skills", "Choose a skill to use.")
def _skills(chat: Conversation, _: str) -> None:
    choices = {name: f"{name}: {skill.description}" for name, skill in chat.agent.skills.all.items()}
    _pick(chat, "skill", choices, lambda chat, name: chat.screen.draft.insert_text(f"/skill:{name} "))
