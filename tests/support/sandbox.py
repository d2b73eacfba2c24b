"""Fixtures for tests that use the real sandbox."""

import pytest

from kata import KataError
from kata_plugins.sandbox.api import Sandbox


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home folder with made-up credentials. Skips the test where there can be no sandbox."""
    try:
        Sandbox.require()
    except KataError as error:
        pytest.skip(str(error))
    folder = tmp_path / "home"
    for name in (".ssh/id_ed25519", ".aws/credentials", ".netrc", ".codex/auth.json", "customers/list", "notes"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("made-up secret")
    monkeypatch.setenv("HOME", str(folder))
    for name in ("XDG_CACHE_HOME", "SSH_AUTH_SOCK", "GNUPGHOME"):
        monkeypatch.delenv(name, raising=False)
    return folder
