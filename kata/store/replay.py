"""Answer a repeated command from the journal of its killed first try, so that it is not done twice."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from kata.models.base import Model

P = ParamSpec("P")
M = TypeVar("M", bound=Model)


class AlreadyDone(Exception):
    """Taking the lock has finished an interrupted change, which was this very request."""

    def __init__(self, reply: object) -> None:
        self.reply = reply


def replayable(reply: type[M]) -> Callable[[Callable[P, M]], Callable[P, M]]:
    """Mark an operation that gives its change a `request`, and its answer to `Transaction.reply`."""

    def decorate(operation: Callable[P, M]) -> Callable[P, M]:
        @wraps(operation)
        def once(*args: P.args, **kwargs: P.kwargs) -> M:
            try:
                return operation(*args, **kwargs)
            except AlreadyDone as done:
                return reply.model_validate(done.reply)

        return once

    return decorate
