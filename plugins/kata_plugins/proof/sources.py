"""Read source text without running it: what it means apart from comments, and where its tests are."""

import ast
import re
import warnings
from contextlib import suppress
from itertools import pairwise

#: Characters. A larger file is not parsed, so any change to it counts.
_LARGEST_PARSED = 500_000
_HAS_DOCSTRING = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
#: In these languages indentation means nothing.
_FREE_FORM = re.compile(r"\.(?:[cm]?[jt]s|go|rs|java|kt|cs|php|swift|c|h|cc|cpp|hpp)$")
#: In JavaScript a line break after one of these words ends the statement.
_BARE_RETURN = re.compile(r"\b(return|yield)(?=[ \t]*(?://.*)?\r?$)", re.MULTILINE)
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
#: A line, with those after it that are blank, are indented further, or close a bracket.
_BLOCK = re.compile(r"([ \t]*).*(?:\n(?:\1[ \t)\]}].*|\r?$))*", re.MULTILINE)
_RUST_LITERAL = re.compile(r"""//[^\n]*|\bb?r(#*)".*?"\1|'(?:\\.|[^\\'])'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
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


def runs_the_same(path: str, old: str, new: str) -> bool:
    """Return whether two versions of a file differ only in what is written for readers and type checkers."""
    if path.endswith(".py") and max(len(old), len(new)) <= _LARGEST_PARSED:
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
            return _what_runs(old) == _what_runs(new)
    return means_the_same(path, old, new)


def _what_runs(source: str) -> str:
    """Dump Python without its docstrings and type hints. A decorator or a class may read hints, so theirs stay."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING"):
            node.body = []
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and not node.decorator_list:
            node.returns = None
            for part in ast.walk(node.args):
                if isinstance(part, ast.arg):
                    part.annotation = None
        if isinstance(node, _HAS_DOCSTRING) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree)


def _meaning(path: str, text: str) -> list[str] | None:
    if path.endswith(".py"):
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
            return [text.partition("\n")[0] if text.startswith("#!") else "", ast.dump(ast.parse(text))]
        return None
    # The comment at the end of a Go example is what the example must print.
    if path.endswith("_test.go") and re.search(r"// *(?:unordered )?output:", text, re.IGNORECASE):
        return None

    from pygments.lexers import find_lexer_class_for_filename
    from pygments.token import Comment, String, is_token_subtype

    lexer = find_lexer_class_for_filename(path)
    if lexer is None:
        return None
    kept = []
    for kind, word in lexer().get_tokens(_BARE_RETURN.sub(r"\1;", text)):
        is_remark = is_token_subtype(kind, Comment) and kind not in (Comment.Preproc, Comment.PreprocFile)
        if is_remark and not _DIRECTIVE.search(word):
            kept.append("\n" if word.endswith("\n") else "")
        else:
            # The quotes keep white space inside a string from being stripped.
            kept.append(repr(word) if is_token_subtype(kind, String) else word)
    if _FREE_FORM.search(path):
        return [word.strip() for word in kept if word.strip()]
    return [line.rstrip() for line in "".join(kept).split("\n") if line.strip()]


def defined_tests(text: str) -> set[str]:
    """Return the names of the tests that a Python, JavaScript, Go or Rust file seems to define."""
    return {"".join(names) for names in _DEFINITION.findall(text)}


def body_of(name: str, text: str) -> str | None:
    """Return the source of the tests of that name, without the name and the indentation. None if there is none."""
    word = re.escape(name)
    opening = re.compile(rf"""\b(?:def|fn|func|void|fun) {word}\b|\b(?:it|test)\b.*["'`]{word}["'`]""")
    lines = []
    for start in sorted({text.rfind("\n", 0, found.start()) + 1 for found in re.finditer(word, text)}):
        block = _BLOCK.match(text, start)
        if block and opening.search(block[0].partition("\n")[0]):
            lines += [line.strip() for line in block[0].replace(name, "").split("\n")]
    return "\n".join(filter(None, lines)) or None


def uses_no_name(body: str) -> bool:
    """Return whether a test, such as `assert True`, can't depend on the code."""
    return set(re.findall(r"\b[^\W\d]\w*", _STRING_OR_COMMENT.sub("", body))) <= set(_TEST_WORDS.split())


def _rust_parts(text: str) -> list[str]:
    """Cut a Rust file into code and the items that are compiled only for tests, in turn. Code is first and last."""
    # Strings and comments are blanked, since they may hold what looks like an item's start or end.
    blanked = _RUST_LITERAL.sub(lambda literal: " " * len(literal[0]), text)
    cuts = [0, *(cut for item in _RUST_TESTS.finditer(blanked) for cut in item.span()), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]


def split_rust(text: str) -> tuple[str, str]:
    """Return a Rust file's code, and its tests."""
    parts = _rust_parts(text)
    return "".join(parts[::2]).rstrip(), "\n".join(item.rstrip() for item in parts[1::2])


def with_rust_tests(code: str, tests: str) -> str:
    """Return the Rust file `code` with the test items of the file `tests`.

    Where both have as many items, each takes its counterpart's place. Otherwise only the outermost are exchanged.
    """
    parts, theirs = _rust_parts(code), [f"{item.rstrip()}\n" for item in _rust_parts(tests)[1::2]]
    if [item.index("#") for item in theirs] == [item.index("#") for item in parts[1::2]]:
        parts[1::2] = theirs
        return "".join(parts)
    parts[1::2] = ["" if item.startswith("#") else item for item in parts[1::2]]
    return "\n".join(["".join(parts), *(item for item in theirs if item.startswith("#"))])
