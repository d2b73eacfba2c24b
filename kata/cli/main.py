"""The process: run one command, and turn whatever happens into output and an exit code."""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from kata.environment import set_for_kata_alone
from kata.errors import InvalidInput, KataError, KataWarning

_INTERRUPTED = 130
#: Agents call these most.
_FREQUENT_COMMANDS = (["step", "next"], ["decision", "record"], ["begin"], ["next"], ["done"])
#: In a command that kata prints, each of these stands for the user's own words.
_PLACEHOLDERS = ("ANSWER", "CHOICE", "CMD", "ONE LINE", "REASON", "TEXT", "WHAT TO DO", "WHY")


def main() -> NoReturn:
    """The `kata` program."""
    if sys.platform == "win32":
        sys.exit("error: Kata does not run on Windows itself.\nInstall and use it in WSL 2: see `wsl --install`.")
    _tune_startup()
    for number in (signal.SIGTERM, signal.SIGHUP):
        # Unwind as for Ctrl-C, so that a gate command is not left running.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    wants_json = _has_flag(sys.argv[1:], "--json")
    if wants_json:
        _reserve_stdout()
    try:
        code = run(sys.argv[1:])
    except BrokenPipeError:
        # The reader left before an error could be reported. Python would try the same write again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 1
    if wants_json:
        sys.stdout = sys.stderr
    gc.freeze()  # Or Python would collect everything once more as it exits.
    sys.exit(code)


def _tune_startup() -> None:
    # Start-up makes many objects and no garbage, so collecting then is wasted time.
    gc.set_threshold(200_000)
    arguments = sys.argv[1:]
    is_frequent = arguments[:1] in _FREQUENT_COMMANDS or arguments[:2] in _FREQUENT_COMMANDS
    if is_frequent and not any(word.startswith("--exec") for word in arguments):
        # Spares pydantic's search of every installed package.
        set_for_kata_alone("PYDANTIC_DISABLE_PLUGINS", "__all__")


def _reserve_stdout() -> None:
    """Keep the real stdout for the JSON document. What a plugin's child process prints goes to stderr."""
    reserved = os.dup(1)
    os.dup2(2, 1)
    sys.stdout = os.fdopen(reserved, "w", encoding=sys.stdout.encoding, closefd=False)


def run(arguments: Sequence[str]) -> int:
    """Run one command in this process and return its exit code."""
    import click

    from kata.cli.groups import root
    from kata.cli.invocation import Invocation

    kata = Invocation()
    # Known in advance, so that a usage error is reported in the form that was asked for.
    kata.json, kata.verbose = _has_flag(arguments, "--json"), _has_flag(arguments, "--verbose")
    shown: set[str] = set()

    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            kata.note(f"warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", KataWarning)
        warnings.showwarning = show_warning
        try:
            _refuse_placeholders(arguments)
            code = root.main(list(arguments), prog_name="kata", standalone_mode=False, obj=kata)
            return code if isinstance(code, int) else 0
        except click.exceptions.NoArgsIsHelpError as bare:
            if not kata.json:
                kata.note(bare.format_message())
                return bare.exit_code
            error = _as_kata_error(bare)
        except Exception as raised:
            if kata.verbose:
                from traceback import format_exc

                kata.note(format_exc())
            error = _as_kata_error(raised)
    if kata.json and not kata.has_replied:
        from kata.models.base import to_json

        kata.emit(
            {"error": {"code": error.code, "message": error.message, "hint": error.hint, **to_json(error.details)}}
        )
    else:
        kata.note(f"{error.label}: {error.message}" + (f"\n{error.hint}" if error.hint else ""))
    return error.exit_code


def _refuse_placeholders(arguments: Sequence[str]) -> None:
    """Raise if a printed command was pasted unchanged, since its placeholder would be stored as the user's words."""
    for argument in arguments:
        word = argument.removeprefix("Nothing to change: ")
        if word in _PLACEHOLDERS:
            hint = "If you mean that very word, put a full stop after it."
            raise InvalidInput(f"Replace {word} with your own words, in quotes.", hint)


def _as_kata_error(error: Exception) -> KataError:
    import click

    if isinstance(error, KataError):
        return error
    if isinstance(error, click.UsageError):
        message = (
            "A command is missing." if isinstance(error, click.exceptions.NoArgsIsHelpError) else error.format_message()
        )
        converted = KataError(message, f"See `{error.ctx.command_path if error.ctx else 'kata'} --help`.", code="usage")
        converted.exit_code = error.exit_code
    elif isinstance(error, click.Abort):
        converted = KataError("Interrupted.", "Repeat the command to finish it.", code="interrupted")
        converted.exit_code = _INTERRUPTED
    elif isinstance(error, click.ClickException):
        converted = KataError(error.format_message())
    elif isinstance(error, OSError):
        converted = KataError(f"{error.filename or 'The system'}: {error.strerror or error}.", code="system-error")
    else:
        hint = "This is a fault in kata or in a plugin's command. Add --verbose to see where."
        converted = KataError(f"Unexpected {type(error).__name__}: {error}", hint, code="internal")
    return converted


def _has_flag(arguments: Sequence[str], flag: str) -> bool:
    return flag in (arguments[: arguments.index("--")] if "--" in arguments else arguments)
