"""Read source text without running it: what it means apart from comments, and where its tests are."""

import ast
import re
import warnings
from contextlib import suppress

#: Characters. A larger file is not parsed, so any change to it counts.
_LARGEST_PARSED = 500_000
#: In these languages indentation means nothing.
_FREE_FORM = re.compile(r"\.(?:[cm]?[jt]s|go|rs|java|kt|cs|php|swift|c|h|cc|cpp|hpp|css)$")
#: Compilers and shells obey these comments.
_DIRECTIVE = re.compile(r"#!|//go:|// ?\+build|//export |#(?:include|cgo)\b|frozen_string_literal")
_DEFINITION = re.compile(
    r"""^[ \t]*(?:
        (?:async\ )?def\ (test\w*)\(
      | func\ (Test\w*)\(\w+\ \*testing\.T\)
      | \#\[(?:\w+::)*test\b.*\]\s*(?:\#\[.*\]\s*)*(?:pub\ )?(?:async\ )?fn\ (\w+)
      | (?:it|test)(?:\.\w+)?\(\s*["'`](.+?)["'`]\s*,
    )""",
    re.MULTILINE | re.VERBOSE,
)
_RUST_TESTS = re.compile(
    r"^([ \t]*)#\[(?:cfg\((?:all\()?test\b.*\)|(?:\w+::)*test)\]\s*(?:#\[.*\]\s*)*"
    r"(?:[^\n{;]*(?:;|\{.*\})[ \t\r]*$|[\s\S]*?^\1\};?[ \t\r]*$)\n?",
    re.MULTILINE,
)
_STRING_OR_COMMENT = re.compile(r'""".*?"""|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'|(?:#|//)[^\n]*', re.DOTALL)
#: A test that has no other words than these reaches none of the project's code.
_TEST_WORDS = """
    def async fn func function test it t T testing self pass return
    assert assert_eq assert_ne expect ok equal strictEqual
    toBe toEqual toBeTruthy assertTrue assertFalse assertEqual True False None true false null not is and or
"""


def means_the_same(path: str, old: str, new: str) -> bool:
    """Return whether two versions of a file differ only in comments and white space."""
    if max(len(old), len(new)) > _LARGEST_PARSED:
        return False
    meaning = _meaning(path, old)
    return meaning is not None and meaning == _meaning(path, new)


def _meaning(path: str, text: str) -> list[str] | None:
    if path.endswith(".py"):
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
            return [text.partition("\n")[0] if text.startswith("#!") else "", ast.dump(ast.parse(text))]
        return None

    from pygments.lexers import find_lexer_class_for_filename
    from pygments.token import Comment, String

    lexer = find_lexer_class_for_filename(path)
    if lexer is None:
        return None
    kept = []
    for kind, word in lexer().get_tokens(text):
        is_remark = kind in Comment and kind not in (Comment.Preproc, Comment.PreprocFile)
        if is_remark and not _DIRECTIVE.search(word):
            kept.append("\n" if word.endswith("\n") else "")
        else:
            # The quotes keep white space inside a string from being stripped.
            kept.append(repr(word) if kind in String else word)
    if _FREE_FORM.search(path):
        return [word.strip() for word in kept if word.strip()]
    return [line.rstrip() for line in "".join(kept).split("\n") if line.strip()]


def defined_tests(text: str) -> set[str]:
    """Return the names of the tests that a Python, JavaScript, Go or Rust file seems to define."""
    return {"".join(names) for names in _DEFINITION.findall(text)}


def body_of(name: str, text: str) -> str | None:
    """Return the source of the tests of that name, without the name and the indentation. None if there is none."""
    word = re.escape(name)
    start = rf"""^([ \t]*)(?=\S).*?(?:\b(?:def|fn|func|void|fun) {word}\b|\b(?:it|test)\b.*["'`]{word}["'`]).*"""
    bodies = [found[0] for found in re.finditer(rf"{start}(?:\n(?:\1[ \t)\]}}].*|\r?$))*", text, re.MULTILINE)]
    lines = [line.strip() for body in bodies for line in body.replace(name, "", 1).split("\n")]
    return "\n".join(filter(None, lines)) or None


def uses_no_name(body: str) -> bool:
    """Return whether a test, such as `assert True`, can't depend on the code."""
    return set(re.findall(r"\b[^\W\d]\w*", _STRING_OR_COMMENT.sub("", body))) <= set(_TEST_WORDS.split())


def split_rust(text: str) -> tuple[str, str]:
    """Return a Rust file's code, and the items in it that are compiled only for tests."""
    tests = [found[0].rstrip() for found in _RUST_TESTS.finditer(text)]
    return _RUST_TESTS.sub("", text).rstrip(), "\n".join(tests)


def with_rust_tests(code: str, tests: str) -> str:
    """Return the Rust file `code` with the test items of the file `tests`.

    Where both have as many items, each takes its counterpart's place. Otherwise only the outermost are exchanged.
    """
    theirs = list(_RUST_TESTS.finditer(tests))
    if [item[1] for item in theirs] == [item[1] for item in _RUST_TESTS.finditer(code)]:
        return _RUST_TESTS.sub(lambda _: theirs.pop(0)[0].rstrip() + "\n", code)
    without = _RUST_TESTS.sub(lambda item: item[0] if item[1] else "", code)
    return "\n".join([without, *(item[0] for item in theirs if not item[1])])
