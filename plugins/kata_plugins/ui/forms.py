"""What a form has sent, and the type of the function that acts on it."""

from collections.abc import Callable

from kata import Blocked, Project
from kata_plugins.ui.drivers import Drivers


class Form(dict[str, str]):
    """The fields by name. One that was not sent is empty."""

    def __missing__(self, name: str) -> str:
        return ""

    def require_unchanged(self, present_stamp: str) -> None:
        if self["stamp"] != present_stamp:
            message = "Nothing was done: this has changed since the page showed it."
            raise Blocked(message, "Look at it again.", code="stale")


#: An action returns what to tell the person, or raises a `KataError`.
Action = Callable[[Project, Form, Drivers], str]
