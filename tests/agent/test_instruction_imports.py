import pytest

from kata import KataWarning
from kata_agent.config import load_config, load_instructions

pytestmark = pytest.mark.filterwarnings("error::kata.KataWarning")


def gather(bare):
    return load_instructions(bare.root, bare.root, load_config(bare.root, bare.dir))


def marks(bare):
    return [line[2:] for line in gather(bare).splitlines() if line.startswith("= ")]


def test_imports_are_relative_to_their_file_and_read_once_despite_a_loop(bare):
    bare.write("CLAUDE.md", "= top\nSee @docs/a.md, and (@Makefile).\n- **@docs/my\\ notes.md#style**")
    bare.write("docs/a.md", "= a\n@__b__.md @../CLAUDE.md")
    bare.write("docs/__b__.md", "= b\n@a.md")
    bare.write("docs/my notes.md", "= notes")
    bare.write("Makefile", "= make")
    assert marks(bare) == ["b", "a", "make", "notes", "top"]


@pytest.mark.parametrize(
    "text",
    [
        "Write `see @a.md` or `` ` @a.md ``",
        "```\n@a.md\n```",
        "- item\n\n  ~~~\n  @a.md\n  ~~~",
        "Code:\n\n    @a.md",
        "<!-- @a.md -->",
        "Ask me@a.md or @alice about @types/node and @pytest.fixture",
    ],
)
def test_code_comments_addresses_and_handles_are_no_imports(bare, text):
    bare.write("a.md", "= a")
    bare.write("AGENTS.md", text)
    assert marks(bare) == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [("../private.md", "outside"), ("link.md", "outside"), (".env", "may not be read"), ("gone.md", "is missing")],
)
def test_an_import_that_is_left_out_is_a_warning(bare, name, cause):
    bare.write("../private.md", "= private")
    (bare.root / "link.md").symlink_to("../private.md")
    bare.write(".env", "= secret")
    bare.write(".kata/agent.json", {"permission": {"read": {".env": "deny"}}})
    bare.write("AGENTS.md", f"= top\n@{name}")
    with pytest.warns(KataWarning, match=f"{name}.*{cause}"):
        assert marks(bare) == ["top"]


def test_imports_stop_at_five_deep(bare):
    bare.write("AGENTS.md", "@1.md")
    for n in range(1, 7):
        bare.write(f"{n}.md", f"= {n}\n@{n + 1}.md")
    with pytest.warns(KataWarning, match="6.md.*more than 5 imports deep"):
        assert marks(bare) == list("54321")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_files_are_read_however_they_were_saved(bare, encoding):
    (bare.root / "AGENTS.md").write_bytes("@a.md\r\n= top\r\n".encode(encoding))
    (bare.root / "a.md").write_bytes("= café\r\n".encode(encoding))
    assert marks(bare) == ["café", "top"]
    assert "\r" not in gather(bare)


def test_a_legacy_encoding_loads_with_a_warning(bare):
    (bare.root / "AGENTS.md").write_bytes(b"= caf\xe9 au lait")
    with pytest.warns(KataWarning, match="Save it as UTF-8"):
        assert marks(bare) == ["caf\ufffd au lait"]
