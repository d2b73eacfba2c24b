"""The keys of `agent.json`."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic.alias_generators import to_camel

from kata import DamagedFile, InvalidInput
from kata_agent.loop.asking import Retries
from kata_agent.permissions import Rule, Verdict, parse_rules
from kata_agent.provider.calls import Api, Effort, Endpoint, Model

ModelName = Annotated[str, Field(pattern=r"^[^/\s]+/.+$")]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
HeaderValue = Annotated[str, Field(pattern=r"^[ -~]*$")]
Count = Annotated[int, Field(gt=0)]
Amount = Annotated[float, Field(ge=0)]


class _Section(BaseModel):
    # A misspelt key is an error, since a denial under it would otherwise be lost in silence.
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class PriceSettings(_Section):
    """One file may give part of these, so they are checked for completeness after merging."""

    input: Amount | None = None
    output: Amount | None = None
    cache_read: Amount | None = None
    cache_write: Amount | None = None


class ModelSettings(_Section):
    context_window: Count | None = None
    output_limit: Count | None = None
    prices: PriceSettings | None = None
    prompt_caching: bool = Model.prompt_caching
    output_limit_key: Literal["max_tokens", "max_completion_tokens"] | None = None
    thinking_budget: Count | None = None


class ProviderSettings(_Section):
    api: Api | None = None
    key_variable: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    headers: dict[HeaderName, HeaderValue] = {}
    extra_body: dict[str, Any] = {}
    base_url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None
    silence_limit: Annotated[float, Field(gt=0)] = Endpoint.silence_limit


class RetrySettings(_Section):
    count: Annotated[int, Field(ge=0)] = Retries.count
    first_wait: Amount = Retries.first_wait
    ceiling: Amount = Retries.ceiling


class CompactionSettings(_Section):
    enabled: bool = True
    reserve: Count = 16_384
    keep: Count = 20_000


class Settings(_Section):
    model: ModelName | None = None
    effort: Effort | None = None
    models: dict[ModelName, ModelSettings] = {}
    providers: dict[str, ProviderSettings] = {}
    retry: RetrySettings = RetrySettings()
    permission: dict[str, dict[str, Verdict]] = {}
    instructions: list[Annotated[str, Field(pattern=r"^[^\x00]+$")]] = []
    compaction: CompactionSettings = CompactionSettings()
    max_turns: Count = 100
    skills: dict[str, Any] = {}
    mcp: dict[str, Any] = {}
    agent: dict[str, Any] = {}

    @field_validator("permission", mode="before")
    @classmethod
    def _spell_out(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {tool: {"*": rules} if isinstance(rules, str) else rules for tool, rules in given.items()}

    @field_validator("permission")
    @classmethod
    def _check_rules(cls, given: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        for tool, patterns in given.items():
            if ":" in tool:
                raise ValueError(f"'{tool}' is not a tool's name; patterns go in an object under the tool")
            try:
                parse_rules({tool: patterns})
            except InvalidInput as error:
                raise ValueError(error.message) from None
        return given

    def listed_rules(self) -> list[Rule]:
        return parse_rules(self.permission)


def check(data: object, source: object) -> Settings:
    try:
        return Settings.model_validate(data)
    except ValidationError as error:
        # Values are left out, as one could be a key that was put in the wrong place.
        problems = [
            f"{'.'.join(map(str, problem['loc'])) or 'the top level'}: "
            + _WORDING.get(problem["type"], problem["msg"].removeprefix("Value error, "))
            for problem in error.errors()
        ]
        raise DamagedFile(f"{source}: {'; '.join(problems)}.", "See coding-agent.md in kata's docs.") from None


_WORDING = {"extra_forbidden": "unknown key", "model_type": "should be an object", "dict_type": "should be an object"}
