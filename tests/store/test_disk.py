import os
import stat

import pytest

from kata import replace_file
from kata.store import disk


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_replaced_file_keeps_its_mode_and_its_links(tmp_path):
    script, link = tmp_path / "script", tmp_path / "link"
    script.write_text("old")
    script.chmod(0o751)
    link.symlink_to(script)
    replace_file(link, b"new")
    assert (script.read_text(), mode(script), link.is_symlink()) == ("new", 0o751, True)


def test_new_file_follows_the_umask_unless_it_is_private(tmp_path):
    (tmp_path / "usual").touch()
    replace_file(tmp_path / "shared", b"")
    replace_file(tmp_path / "new/secret", b"", private=True)
    assert (mode(tmp_path / "shared"), mode(tmp_path / "new/secret")) == (mode(tmp_path / "usual"), 0o600)


def test_failed_write_leaves_the_old_file_and_never_shows_its_draft(tmp_path, monkeypatch):
    drafts = []

    def full_disk(descriptor):
        drafts.append(stat.S_IMODE(os.fstat(descriptor).st_mode))
        raise OSError("No space left")

    secret = tmp_path / "folder/secret"
    replace_file(secret, b"old", private=True)
    monkeypatch.setattr(disk.os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        replace_file(secret, b"new")
    assert (drafts, secret.read_text(), list(secret.parent.iterdir())) == ([0o600], "old", [secret])
