"""What went wrong in a plugin."""

from kata.models.base import Model


class Diagnostic(Model):
    """What went wrong in a plugin, and in which hook."""

    plugin: str
    hook: str | None = None
    message: str
    hint: str = ""

    def __str__(self) -> str:
        place = f" in {self.hook}" if self.hook else ""
        return f"Plugin '{self.plugin}'{place}: {self.message} {self.hint}".rstrip()
