"""The frozen model that every record extends, and its one JSON form."""

from collections.abc import Mapping
from datetime import UTC, datetime
from os import PathLike, fspath
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints

from kata.errors import InvalidInput
from kata.models.parsing import Rejected, parse
from kata.models.sizes import refuse_oversized

#: The four stages that every project has. Each stage of a team's own is of one of these kinds.
StageCategory = Literal["research", "plan", "build", "review"]
STAGES: tuple[StageCategory, ...] = ("research", "plan", "build", "review")
Severity = Literal["low", "medium", "high"]

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Keyword = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, to_lower=True)]
#: One of the four stages, or one that the config adds.
StageName = Annotated[Keyword, Field(examples=list(STAGES))]
# Strict, or `true` would be read as 1. `parse` still takes a number in quotes.
Confidence = Annotated[float, Field(strict=True, ge=0, le=1, allow_inf_nan=False)]
Percent = Annotated[float, Field(strict=True, ge=0, le=100, allow_inf_nan=False)]
Seconds = Annotated[float, Field(strict=True, gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(strict=True, ge=0)]
Timestamp = AwareDatetime
_LONGEST_TITLE = 200


def to_camel(name: str) -> str:
    """Return the name in camelCase. Pydantic's own function is slow enough to show in the start-up time."""
    first, *rest = name.split("_")
    return first + "".join(map(str.capitalize, rest))


class Model(BaseModel):
    """A frozen record: snake_case in Python, camelCase in JSON, with unknown keys kept."""

    # Validators are built on first use, so a command pays only for the records that it reads.
    model_config = ConfigDict(
        frozen=True,
        extra="allow",
        alias_generator=to_camel,
        validate_by_name=True,
        defer_build=True,
        protected_namespaces=(),  # Checking each field against them shows in the start-up time.
    )

    #: Fields written as `null` when unset. Every other unset field is left out.
    __keeps_null__: ClassVar[tuple[str, ...]] = ()
    #: Keys of the original kata that mean nothing here and deserve no warning.
    __foreign_keys__: ClassVar[tuple[str, ...]] = ()
    #: Keys whose loss would drop or weaken a gate, so that misspelling one is an error and not a warning.
    __guarded_keys__: ClassVar[tuple[str, ...]] = ()
    #: In a section of the config: the fields whose keys must be stages of the project.
    __stage_keys__: ClassVar[tuple[str, ...]] = ()
    #: Whether `build` and `replace` refuse an oversized value.
    __limits_sizes__: ClassVar[bool] = True

    @classmethod
    def build(cls, **fields: Any) -> Self:
        """Make a record from values that a user gave. None is unset; a bad value is `InvalidInput`."""
        if cls.__limits_sizes__:
            refuse_oversized(fields)
        return cls._parsed(fields)

    @classmethod
    def _parsed(cls, fields: Mapping[str, Any]) -> Self:
        try:
            return parse(cls, {key: value for key, value in fields.items() if value is not None})
        except Rejected as rejected:
            raise InvalidInput(f"Invalid {rejected}.") from None

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with some fields changed."""
        if unknown_fields := changes.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {', '.join(sorted(unknown_fields))}")
        if self.__limits_sizes__:
            # A value that the record already has may come from a file, and stays whatever its size.
            refuse_oversized({name: value for name, value in changes.items() if value != self.__dict__.get(name)})
        changed = self._parsed({**self.__dict__, **changes})
        return changed.model_copy(update=self.model_extra) if self.model_extra else changed


def title_of(text: str) -> str:
    """Return a text's first line, cut to the length of a heading."""
    line = " ".join(text.strip()[:1000].splitlines()[0].split()) if text.strip() else ""
    return line if len(line) <= _LONGEST_TITLE else f"{line[: _LONGEST_TITLE - 3]}..."


def now() -> datetime:
    """Return the present moment, to the millisecond that files keep."""
    moment = datetime.now(UTC)
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


def new_id() -> str:
    """Return a random UUID."""
    from uuid import uuid4

    return str(uuid4())


def stable_id(*parts: str) -> str:
    """Return a UUID that is the same whenever the parts are."""
    from uuid import NAMESPACE_URL, uuid5

    return str(uuid5(NAMESPACE_URL, "\0".join(("kata", *parts))))


def to_json(value: Any) -> Any:
    """Convert records, and whatever holds them, to the plain values that files and `--json` have."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, list | tuple):
        return [item if type(item) is str else to_json(item) for item in value]
    if isinstance(value, BaseModel):
        return _record(value)
    if isinstance(value, Mapping):
        return {str(key): to_json(item) for key, item in value.items()}
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    if isinstance(value, PathLike):
        return fspath(value)
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


def _record(model: BaseModel) -> dict[str, Any]:
    keeps_null = getattr(model, "__keeps_null__", ())
    known = {
        field.alias or to_camel(name): to_json(value)
        for name, field in type(model).model_fields.items()
        if not field.exclude and ((value := getattr(model, name)) is not None or name in keeps_null)
    }
    return {**known, **to_json(model.model_extra or {})}
