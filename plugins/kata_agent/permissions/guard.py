"""One session's gate: it applies the rules, and asks the user when they leave an action open."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kata_agent.permissions.commands import judge_command
from kata_agent.permissions.paths import PathScope
from kata_agent.permissions.rules import Rule, Verdict, fits
from kata_agent.toolkit.tool import Action, Refusal
from kata_plugins.sandbox.api import Sandbox

_REPEATS = 3


@dataclass(frozen=True)
class Answer:
    kind: Literal["once", "always", "reject"]
    #: What the model should do instead, with a rejection.
    advice: str | None = None


class Guard:
    def __init__(
        self,
        rules: Iterable[Rule],
        root: Path,
        *,
        asker: Callable[[Action], Awaitable[Answer]] | None = None,
        may_write: Callable[[Path], bool] = lambda _: True,
        may_run: Callable[[str], bool] = lambda _: False,
        sandbox: Sandbox | None = None,
    ) -> None:
        self._rules, self._root = list(rules), root.resolve()
        self._asker, self._may_write, self._may_run = asker, may_write, may_run
        self._sandbox = sandbox
        self._scopes = {rule: PathScope(rule, self._root) for rule in self._rules}
        #: From "always" answers. They are kept apart so that they settle prompts and never lift a denial.
        self._granted: list[Rule] = []
        self._waiting: dict[asyncio.Future[Answer], Action] = {}
        self._last_call: tuple[str, str] | None = None
        self._repeats = 0

    async def approve(self, action: Action) -> None:
        """Returns when the action may go ahead, and raises `Refusal` when it may not."""
        what = self._describe(action)
        if self._is_protected(action):
            raise Refusal("rule", f"Refused: {what}. That path is protected, and no rule or approval opens it.")
        rules = self._rules
        if action.command is not None and self._may_run(action.command):
            # It comes first, so that any other rule overrides it.
            rules = [Rule(action.permission, action.command, "allow", literal=True), *rules]
        verdict, rule = self._judge(action, rules)
        if verdict == "deny":
            raise Refusal("rule", f"Refused: {what}. The rule '{rule}' denies it.")
        if verdict == "allow" or self._is_granted(action):
            return
        if self._asker is None:
            why = f"The rule '{rule}' calls for approval" if rule else "No rule allows all of it"
            raise Refusal("rule", f"Refused: {what}. {why}, and there is nobody to ask.")
        answer = await self._ask(self._asker, action)
        if answer.kind == "reject" and answer.advice:
            raise Refusal("user-with-advice", f"The user refused {what}, and said: {answer.advice}")
        if answer.kind == "reject":
            raise Refusal("user", f"The user refused {what}.")

    def is_denied(self, action: Action) -> bool:
        return self._is_protected(action) or self._judge(action, self._rules)[0] == "deny"

    def hides(self, tool_name: str) -> bool:
        """Whether every use of the tool is denied."""
        for rule in reversed(self._rules):
            if fits(tool_name, rule.permission) and (rule.is_bare or rule.action != "deny"):
                return rule.action == "deny"
        return False

    async def check_repeat(self, tool_name: str, arguments: object) -> None:
        """Call this for every tool call. From the third identical one in a row, each needs `doom_loop`."""
        call = (tool_name, json.dumps(arguments, sort_keys=True, default=repr))
        self._repeats = self._repeats + 1 if call == self._last_call else 1
        self._last_call = call
        if self._repeats < _REPEATS:
            return
        notice = f"This is call {self._repeats} in a row to {tool_name} with the same input."
        try:
            await self.approve(Action("doom_loop", subject=tool_name, preview=f"{notice}\n{call[1]}"))
        except Refusal as refusal:
            raise Refusal(refusal.by, f"{notice} Try something else. {refusal}") from None

    async def _ask(self, asker: Callable[[Action], Awaitable[Answer]], action: Action) -> Answer:
        settled: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        asking = asyncio.ensure_future(asker(action))
        self._waiting[settled] = action
        try:
            await asyncio.wait([settled, asking], return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._waiting[settled]
            asking.cancel()
        # The user's own rejection of this request stands, even if another answer released it at the same moment.
        is_rejected = asking.done() and not asking.cancelled() and asking.result().kind == "reject"
        if settled.done() and not is_rejected:
            return settled.result()
        answer = asking.result()
        if answer.kind == "always":
            rule = Rule(action.permission, self._target(action), "allow", literal=True)
            self._scopes[rule] = PathScope(rule, self._root)
            self._granted.append(rule)
        for other, waiting in self._waiting.items():
            if not other.done() and (answer.kind == "reject" or self._is_granted(waiting)):
                other.set_result(Answer(answer.kind))
        return answer

    def _judge(self, action: Action, rules: Sequence[Rule]) -> tuple[Verdict, Rule | None]:
        rules = [rule for rule in rules if fits(action.permission, rule.permission)]
        if action.command is not None:
            return judge_command(action.command, rules)
        path = self._resolve(action.path) if action.path else None
        for rule in reversed(rules):
            if path:
                matches = self._scopes[rule].covers(path, writes=action.writes)
            else:
                matches = action.subject == rule.pattern if rule.literal else fits(action.subject, rule.pattern)
            if matches:
                return rule.action, rule
        return "prompt", None

    def _is_granted(self, action: Action) -> bool:
        return self._judge(action, self._granted)[0] == "allow"

    def _is_protected(self, action: Action) -> bool:
        if action.path is None:
            return False
        path = self._resolve(action.path)
        access = self._sandbox.access(path) if self._sandbox else "write"
        return access == "hide" or (action.writes and not (access == "write" and self._may_write(path)))

    def _resolve(self, path: Path) -> Path:
        return Path(os.path.realpath(self._root / path))

    def _target(self, action: Action) -> str:
        if action.command is not None:
            return action.command
        return str(self._resolve(action.path)) if action.path else action.subject

    def _describe(self, action: Action) -> str:
        target = self._target(action)
        return action.permission if target == "*" else f"{action.permission} `{target}`"
