"""Split a shell command into simple commands. It gives up on any syntax that it could misread."""

import re
from dataclasses import dataclass, field

_REDIRECT = re.compile(r"&>>?|\d*(?:<<<|<<-?|>>|>&|<&|>\||<>|>|<)")
_VARIABLE = re.compile(r"\$(?:\w+|\{\w+\}|[@*#$!?-])")
_GLOB = re.compile(r"[*?]|\[.*\]|\{.*(?:,|\.\.).*\}", re.DOTALL)
_DEEPEST = 20


class NotUnderstood(Exception):
    pass


@dataclass
class Word:
    #: Without its quotes.
    text: str = ""
    raw: str = ""
    #: It holds a variable or a substitution.
    expands: bool = False
    globs: bool = False


@dataclass
class Simple:
    words: list[Word] = field(default_factory=list)
    #: Those that reach a file or feed in text, as opposed to `2>&1` and `/dev/null`.
    redirects: list[str] = field(default_factory=list)


def split(command: str) -> list[Simple]:
    """Includes the commands within substitutions and subshells."""
    if "\0" in command:
        raise NotUnderstood
    reader = _Reader(command)
    reader.sequence(0)
    return [simple for simple in reader.found if simple.words or simple.redirects]


class _Reader:
    def __init__(self, text: str) -> None:
        self.found: list[Simple] = []
        self._text, self._at = text, 0

    def sequence(self, depth: int) -> None:
        """Read to the end, or when nested to the closing bracket."""
        if depth > _DEEPEST:
            raise NotUnderstood
        simple, documents, is_closed = self._begin(), list[tuple[Word, bool]](), False
        while char := self._peek():
            if self._take(" ") or self._take("\t") or self._take("\\\n"):
                continue
            if char == "#":
                end = self._text.find("\n", self._at)
                self._at = len(self._text) if end < 0 else end
            elif self._peek(2) not in ("<(", ">(") and (match := _REDIRECT.match(self._text, self._at)):
                self._at = match.end()
                operator = match[0].lstrip("0123456789")
                target = self._redirect(simple, operator, depth)
                if operator in ("<<", "<<-"):
                    documents.append((target, operator == "<<-"))
                # To a POSIX shell `&>` ends the command, so a word after it would start another.
                is_closed |= char == "&"
            elif char in ";&|\n":
                self._at += 1
                while char == "\n" and documents:
                    self._document(*documents.pop(0))
                simple, is_closed = self._begin(), False
            elif self._take("("):
                if simple.words or documents or self._peek() == "(":
                    raise NotUnderstood
                self.sequence(depth + 1)
            elif self._take(")"):
                if not depth or documents:
                    raise NotUnderstood
                return
            elif is_closed:
                raise NotUnderstood
            else:
                simple.words.append(self._word(depth))
        if depth or documents:
            raise NotUnderstood

    def _redirect(self, simple: Simple, operator: str, depth: int) -> Word:
        while self._take(" ") or self._take("\t"):
            pass
        target = self._word(depth)
        if not target.raw or target.raw.startswith("#"):
            raise NotUnderstood
        is_stream = operator.endswith("&") and re.fullmatch(r"[0-9-]", target.text)
        if operator.startswith("<<") or not (is_stream or target.text == "/dev/null"):
            simple.redirects.append(f"{operator} {target.text}")
        return target

    def _document(self, marker: Word, strips_tabs: bool) -> None:
        if marker.expands or "\n" in marker.raw:
            raise NotUnderstood
        while self._peek():
            end = self._text.find("\n", self._at)
            end = len(self._text) if end < 0 else end
            line, self._at = self._text[self._at : end], end + 1
            if (line.lstrip("\t") if strips_tabs else line) == marker.text:
                return
            if marker.raw == marker.text and re.search(r"`|\$[({\[]|\\$", line):
                raise NotUnderstood
        raise NotUnderstood

    def _word(self, depth: int) -> Word:
        word, start, unquoted, in_quotes = Word(), self._at, "", False
        if self._take("<(") or self._take(">("):
            self.sequence(depth + 1)
            word.text, word.expands = self._text[start : self._at], True
        while (char := self._peek()) and (in_quotes or char not in " \t\n;&|()<>"):
            if char in "$`":
                self._expansion(word, depth, in_quotes)
                continue
            self._at += 1
            if char == '"':
                in_quotes = not in_quotes
            elif char == "'" and not in_quotes:
                word.text += self._until("'")
            elif char == "\\" and (not in_quotes or self._peek() in '$`"\\\n'):
                word.text += self._peek().replace("\n", "")
                self._at += 1
            else:
                word.text += char
                unquoted += "" if in_quotes else char
        if in_quotes:
            raise NotUnderstood
        word.raw, word.globs = self._text[start : self._at], bool(_GLOB.search(unquoted))
        return word

    def _expansion(self, word: Word, depth: int, in_quotes: bool) -> None:
        start = self._at
        if self._take("`"):
            if "\\" in (inner := self._until("`")):
                raise NotUnderstood
            self.found += split(inner)
        elif self._peek(3) != "$((" and self._take("$("):
            self.sequence(depth + 1)
        elif match := _VARIABLE.match(self._text, self._at):
            self._at = match.end()
        else:
            self._at += 1
            if self._peek() in ("(", "{", "[", "\\") or (not in_quotes and self._peek() in ("'", '"')):
                raise NotUnderstood
        source = self._text[start : self._at]
        word.text += source
        word.expands |= source not in ("$", "$?")

    def _begin(self) -> Simple:
        self.found.append(Simple())
        return self.found[-1]

    def _peek(self, count: int = 1) -> str:
        return self._text[self._at : self._at + count]

    def _take(self, expected: str) -> bool:
        if is_next := self._text.startswith(expected, self._at):
            self._at += len(expected)
        return is_next

    def _until(self, closing: str) -> str:
        end = self._text.find(closing, self._at)
        if end < 0:
            raise NotUnderstood
        inner, self._at = self._text[self._at : end], end + 1
        return inner
