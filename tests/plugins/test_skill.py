import re
import shlex

import pytest

from kata_plugins.skill.plugin import pages


def test_every_command_that_the_skill_shows_works(kata):
    kata.json("init", "--test-command", "true")
    [run] = kata.start(stages="research,build")
    kata.write("notes.md", "Found it.")
    for page in ("orchestration.md", "skill.md", "file-structure.md"):
        blocks = re.findall(r"```sh\n(.*?)```", (kata.dir / "skill" / page).read_text(), re.DOTALL)
        for command in (line for block in blocks for line in block.splitlines()):
            if command.startswith("kata done"):
                kata.write(kata.json("next", run)["outputs"][0]["path"], "Changed.")
            result = kata(*(run if word == "RUN" else word for word in shlex.split(command)[1:]))
            assert result.code == 0, command + result.err
    assert kata.json("run", "status", run)["run"]["status"] == "completed"


def test_install_writes_standard_skills_that_forbid_approving_and_trusting(kata):
    kata.json("skill", "install")
    for folder in (".agents", ".claude"):
        skill = kata.root / folder / "skills/kata"
        text = (skill / "SKILL.md").read_text()
        assert text.startswith("---\nname: kata\ndescription:")
        assert "Never approve a human gate" in text
        assert "Never trust a plugin" in text
        assert all((skill / link).is_file() for link in re.findall(r"\]\((.*?)\)", text))
    assert kata.json("skill", "install") == {"written": [], "kept": []}
    assert "deduplicated by name" in pages()["orchestration.md"]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n")]
)
def test_the_rest_of_agents_md_is_left_alone(kata, encoding, newline):
    own = f"# Café{newline}Be kind.".encode(encoding)
    agents = kata.write("AGENTS.md", own)
    kata.json("skill", "install")
    first = agents.read_bytes()
    assert first.startswith(own)
    edited = first.decode(encoding).replace("ask a person", "outdated") + "Later words."
    agents.write_bytes(edited.encode(encoding))
    kata.json("skill", "install")
    assert agents.read_bytes() == (first.decode(encoding) + "Later words.").encode(encoding)


def test_unpaired_marker_is_refused_before_anything_is_written(kata):
    kata.write("AGENTS.md", "<!-- kata:begin -->\nMine")
    assert "don't pair up" in kata.error("skill", "install")["message"]
    assert not (kata.root / ".agents").exists()


def test_edited_skill_is_kept_unless_replacement_is_asked_for(kata):
    mine = kata.write(".claude/skills/kata/SKILL.md", "Ours")
    assert (kata.json("skill", "install")["kept"], mine.read_text()) == ([str(mine)], "Ours")
    kata.json("skill", "install", "--replace")
    assert mine.read_text().startswith("---")
