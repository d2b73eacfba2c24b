"""Describe one request for a page, and split the page's long lists into numbered portions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar
from urllib.parse import urlencode

from kata import Project

T = TypeVar("T")


@dataclass(frozen=True)
class Portion(Generic[T]):
    items: Sequence[T]
    #: Its number, from 1, and how many there are.
    number: int
    count: int
    #: The links to its neighbours.
    previous: str | None
    next: str | None


@dataclass(frozen=True)
class Visit:
    project: Project
    #: The run or the cycle that the address names.
    id: str
    query: Mapping[str, str]

    def portion(self, name: str, items: Sequence[T], size: int) -> Portion[T]:
        """Return the portion whose number is in the query under `name`, which is also the id of the page's section."""
        count = max(1, -(-len(items) // size))
        asked = self.query.get(name, "")
        number = min(max(int(asked), 1), count) if asked.isdecimal() and len(asked) < 10 else 1
        return Portion(
            items[(number - 1) * size : number * size],
            number,
            count,
            previous=self.link(name, number - 1) if number > 1 else None,
            next=self.link(name, number + 1) if number < count else None,
        )

    def link(self, name: str, number: int, anchor: str = "") -> str:
        return f"?{urlencode({**self.query, name: number})}#{anchor or name}"
