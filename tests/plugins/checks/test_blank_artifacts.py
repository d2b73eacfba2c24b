import pytest

from support.cli import exists, gate
from support.trial import Trial, work


def recorded(kata, content, **fields):
    run = Trial(kata, work(exit=gate(exists("plan") | fields)))
    file = kata.root / "plan.md"
    file.write_bytes(content)
    run.do("artifact record", "--file", str(file))
    return run


@pytest.mark.parametrize("text", ["", " \t\r\n\u00a0\u200b\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_not_blank_refuses_an_artifact_of_white_space(kata, text, encoding):
    run = recorded(kata, text.encode(encoding), notBlank=True)
    assert "'plan' is blank" in run.refused("step complete")["unmet"][0]["detail"]


@pytest.mark.parametrize(
    "content", [b"x", "Plan".encode("utf-16"), b"\x89PNG\xff", b"\n" * 200_000 + b"x"], ids=lambda raw: len(raw)
)
def test_not_blank_accepts_any_other_content(kata, content):
    assert recorded(kata, content, notBlank=True).do("step complete")["status"] == "completed"


def test_a_blank_artifact_counts_without_not_blank(kata):
    assert recorded(kata, b"\n").do("step complete")["status"] == "completed"
