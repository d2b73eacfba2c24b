"""Tell the plugins that keep a copy of `.kata/` when it is about to be used, and what was written to it."""

from pathlib import Path

from kata import installed


def before_use(kata_dir: Path, lock: str | None = None) -> None:
    for hook in installed.implementations("kata_before_use"):
        hook(kata_dir=kata_dir, lock=lock)


def after_write(kata_dir: Path, writes: list[tuple[str, str, str]]) -> None:
    for hook in installed.implementations("kata_after_write") if writes else ():
        hook(kata_dir=kata_dir, writes=writes)
