"""The demo's story: reviews and CI find the same faults in three bets, and the cooldown keeps them out of the next."""

from typing import Any

from kata_plugins.demo.forge import StandInForge
from kata_plugins.demo.project import FORGE_PLUGIN_FILE, set_up
from kata_plugins.demo.terminal import Terminal

_FEES_BEFORE = {"late": 25, "lost": 900, "damage": 400}
_FEES_AFTER = {"card": 200, "copy": 10, "hold": 50}
_REQUEST = "Please add a docstring that says which unit the fee is in."


def tell(terminal: Terminal) -> dict[str, Any]:
    terminal.narrate("A small library on a stand-in forge. Its agent, its CI and its reviewer are scripted.")
    forge = set_up(terminal)
    terminal.narrate("The agent does a bet. Kata proves the change, and opens a pull request that says so.")
    first, *others = _commands_for(_FEES_BEFORE)
    terminal.show(first)
    for command in others:
        terminal.ask(command)
    terminal.narrate("Two more bets follow.")
    _review_and_merge(terminal, forge, dict(enumerate(_FEES_BEFORE, 1)))

    terminal.narrate("The cooldown reads what CI and the reviewer said.")
    terminal.show("cooldown")
    proposals = [one for one in terminal.ask("proposal list") if one.get("change")]
    for proposal in proposals:
        terminal.show(f"proposal apply {proposal['id'][:8]}")

    terminal.narrate("The same agent does three more bets, with that advice in its prompt and CI's check in its gate.")
    for command in _commands_for(_FEES_AFTER):
        terminal.ask(command)
    _review_and_merge(terminal, forge, dict(enumerate(_FEES_AFTER, len(_FEES_BEFORE) + 1)))
    terminal.show("cooldown")
    terminal.show("report latest -o report.html")
    (terminal.folder / FORGE_PLUGIN_FILE).unlink()  # The user has not trusted it, and would be warned of it.
    return {"proposals": proposals, "report": terminal.folder / "report.html"}


def _commands_for(fees: dict[str, int]) -> list[str]:
    return [f"begin 'Charge a {name} fee of {cents} cents' --executor command --pr" for name, cents in fees.items()]


def _review_and_merge(terminal: Terminal, forge: StandInForge, fees: dict[int, str]) -> None:
    """Take requests to their merge. `fees` has the name of each one's fee, by the request's number."""
    faulty = [number for number, name in fees.items() if _find_faults(forge, number, f"library/{name}.py")]
    if faulty:
        terminal.narrate(f"On {len(faulty)} requests CI's lint job fails, and the reviewer writes: {_REQUEST}")
        terminal.show("cycle drive latest")
    terminal.narrate("CI passes, and the reviewer merges them.")
    for number in fees:
        forge.merge(number)
    terminal.ask("cycle drive latest")


def _find_faults(forge: StandInForge, number: int, path: str) -> bool:
    """Play the CI and the reviewer on a request's code. Return whether either has found a fault."""
    code = forge.git.run("show", f"{forge.request(number).head}:{path}") + "\n"
    has_stray_space, lacks_docstring = " \n" in code, "'''" not in code
    if has_stray_space:
        forge.fail_lint(number, f"sh lint.sh\n{path} has a space at the end of a line")
    if lacks_docstring:
        forge.add_comment(number, _REQUEST, author="reviewer", path=path, line=1, asks_for_changes=True)
    return has_stray_space or lacks_docstring
