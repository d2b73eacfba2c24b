"""What a file offers to `kata cycle import`, and what came of it."""

from pydantic import ConfigDict

from kata import Bet, Model, Text


class BacklogItem(Model):
    """One piece of work in a file. It is text alone: no field holds a command, and any other field is refused."""

    model_config = ConfigDict(extra="forbid")

    title: Text
    body: str = ""
    #: Its name in a tracker, such as a URL, `#12` or `SHOP-3`.
    issue: str = ""
    #: Where it stands in the file, such as its headings. This tells apart two items with one title and no issue.
    section: str = ""
    #: Why it should not become a bet, such as `closed`.
    skip: str = ""
    #: Its name within the file, by which other items wait for it.
    key: str = ""
    #: The keys of the items that must be complete before it begins.
    after: list[str] = []
    #: The name of one of the project's katas. By default it gets the kata of the import.
    kata: str = ""


class SkippedItem(Model):
    """An item that did not become a bet."""

    title: str
    issue: str | None = None
    reason: str


class BetImport(Model):
    """What an import added and skipped, or in a dry run would have."""

    cycle_id: str
    dry_run: bool
    added: list[Bet]
    skipped: list[SkippedItem]
