"""The types of child agent: two that are built in, and what the config makes of them."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kata import InvalidInput
from kata_agent.permissions import Rule, Verdict, parse_rule, parse_rules


class AgentType(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    description: str
    #: A `primary` type is not offered to the `task` tool.
    mode: Literal["subagent", "primary", "all"] = "subagent"
    #: These only narrow what the parent may do, except that allowing `task` lets the child have children.
    permission: dict[str, Verdict | dict[str, Verdict]] = {}
    model: str | None = None
    prompt: str = ""
    steps: int | None = Field(default=None, gt=0)
    disable: bool = False

    def rules(self) -> list[Rule]:
        own = parse_rules(self.permission)
        grants_task = any(rule.permission == "task" and rule.action != "deny" for rule in own)
        no_task = [parse_rule("task", "deny")]
        return [*no_task, *own, *([] if grants_task else no_task), parse_rule("todo*", "deny")]


_BUILT_IN: dict[str, dict[str, Any]] = {
    "general": {"description": "Does a task of several steps, with all of your tools."},
    "explore": {
        "description": "Searches and reads the code to answer a question. It changes nothing.",
        "prompt": "You can only read. Answer with the facts that you found, and the files and lines they are in.",
        "permission": {"*": "deny", **dict.fromkeys(("read", "ls", "glob", "grep"), "allow")},
    },
}


def child_types(settings: Mapping[str, Any]) -> dict[str, AgentType]:
    """The types that `task` can start, by name. `settings` is the config's `agent` object."""
    types = {}
    for name in dict.fromkeys([*_BUILT_IN, *settings]):
        base, given = _BUILT_IN.get(name, {}), settings.get(name, {})
        if not isinstance(given, dict):
            raise InvalidInput(f"agent.json: agent.{name} should be an object.")
        merged = {**base, **given, "name": name}
        if isinstance(added := given.get("permission"), dict):
            # The last match decides, so the config's rules go after the built-in ones.
            merged["permission"] = {k: v for k, v in base.get("permission", {}).items() if k not in added} | added
        try:
            types[name] = AgentType.model_validate(merged)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InvalidInput(f"agent.json: agent.{name}.{fault['loc'][0]}: {fault['msg']}.") from None
    return {name: kind for name, kind in types.items() if not kind.disable and kind.mode != "primary"}
