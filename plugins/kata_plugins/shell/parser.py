"""Split a shell command into simple commands, and notice any syntax that could be misread.

`kata-hook` imports this before every tool call, so it uses no module that is slow to load, not even `dataclasses`.
"""

import re

_REDIRECT = re.compile(r"&>>?|\d*(?:<<<|<<-?|>>|>&|<&|>\||<>|>|<)")
_VARIABLE = re.compile(r"\$(?:\w+|\{\w+\}|[@*#$!?-])")
_GLOB = re.compile(r"[*?]|\[.*\]|\{.*(?:,|\.\.).*\}", re.DOTALL)
_DEEPEST = 20


class NotUnderstood(Exception):
    """The command has syntax that this parser could misread."""


class Word:
    def __init__(self) -> None:
        #: Without its quotes.
        self.text = ""
        self.raw = ""
        #: It holds a variable or a substitution.
        self.expands = False
        self.globs = False


class Simple:
    def __init__(self, subshells: tuple[int, ...]) -> None:
        self.words: list[Word] = []
        #: Those that reach a file or feed in text, as opposed to `2>&1` and `/dev/null`, each like `>> notes.md`.
        self.redirects: list[str] = []
        #: Where each subshell or substitution around it starts in the text, outermost first.
        self.subshells = subshells


def split(command: str) -> list[Simple]:
    """Return the simple commands, also those in substitutions and subshells. Raises `NotUnderstood` if in doubt."""
    reader = _Reader(command)
    simples = reader.read(())
    if reader.has_doubt:
        raise NotUnderstood
    return simples


def skim(command: str) -> list[Simple]:
    """Read as `split` does, but guess where it would give up. Never permit anything by this reading."""
    return _Reader(command).read(())


class _Reader:
    def __init__(self, text: str) -> None:
        self.has_doubt = "\0" in text
        self._found: list[Simple] = []
        self._text, self._at = text, 0

    def read(self, subshells: tuple[int, ...]) -> list[Simple]:
        self._sequence(subshells, is_bracketed=False)
        return [simple for simple in self._found if simple.words or simple.redirects]

    def _sequence(self, subshells: tuple[int, ...], *, is_bracketed: bool) -> None:
        """Read to the end, or to the closing bracket."""
        simple, documents, is_closed = self._begin(subshells), list[tuple[Word, bool]](), False
        while char := self._peek():
            if self._take(" ") or self._take("\t") or self._take("\\\n"):
                continue
            if char == "#":
                end = self._text.find("\n", self._at)
                self._at = len(self._text) if end < 0 else end
            elif self._peek(2) not in ("<(", ">(") and (match := _REDIRECT.match(self._text, self._at)):
                self._at = match.end()
                operator = match[0].lstrip("0123456789")
                target = self._redirect(simple, operator)
                if operator in ("<<", "<<-"):
                    documents.append((target, operator == "<<-"))
                # To a POSIX shell `&>` ends the command, so a word after it would start another.
                is_closed |= char == "&"
            elif char in ";&|\n":
                self._at += 1
                while char == "\n" and documents:
                    self._document(*documents.pop(0))
                simple, is_closed = self._begin(subshells), False
            elif self._take("("):
                self._doubt_if(simple.words or documents or self._peek() == "(")
                self._subshell(subshells)
                if simple.words:  # It defines a function, whose body follows.
                    simple = self._begin(subshells)
            elif self._take(")"):
                self._doubt_if(not is_bracketed or documents)
                if is_bracketed:
                    return
                simple = self._begin(subshells)  # It ends a pattern of `case`.
            else:
                self._doubt_if(is_closed)
                simple.words.append(self._word(subshells))
        self._doubt_if(is_bracketed or documents)

    def _subshell(self, outer: tuple[int, ...]) -> None:
        self._doubt_if(len(outer) >= _DEEPEST)
        if len(outer) < _DEEPEST:
            self._sequence((*outer, self._at), is_bracketed=True)

    def _redirect(self, simple: Simple, operator: str) -> Word:
        while self._take(" ") or self._take("\t"):
            pass
        target = self._word(simple.subshells)
        self._doubt_if(not target.raw or target.raw.startswith("#"))
        is_stream = operator.endswith("&") and re.fullmatch(r"[0-9-]", target.text)
        if operator.startswith("<<") or not (is_stream or target.text == "/dev/null"):
            simple.redirects.append(f"{operator} {target.text}")
        return target

    def _document(self, marker: Word, strips_tabs: bool) -> None:
        self._doubt_if(marker.expands or "\n" in marker.raw)
        while self._peek():
            end = self._text.find("\n", self._at)
            end = len(self._text) if end < 0 else end
            line, self._at = self._text[self._at : end], end + 1
            if (line.lstrip("\t") if strips_tabs else line) == marker.text:
                return
            self._doubt_if(marker.raw == marker.text and re.search(r"`|\$[({\[]|\\$", line))
        self.has_doubt = True

    def _word(self, subshells: tuple[int, ...]) -> Word:
        word, start, unquoted, in_quotes = Word(), self._at, "", False
        if self._take("<(") or self._take(">("):
            self._subshell(subshells)
            word.text, word.expands = self._text[start : self._at], True
        while (char := self._peek()) and (in_quotes or char not in " \t\n;&|()<>"):
            if char in "$`":
                self._expansion(word, subshells, in_quotes)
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
        self._doubt_if(in_quotes)
        word.raw, word.globs = self._text[start : self._at], bool(_GLOB.search(unquoted))
        return word

    def _expansion(self, word: Word, subshells: tuple[int, ...], in_quotes: bool) -> None:
        start = self._at
        if self._take("`"):
            text = self._until("`")
            inner = _Reader(text)
            self._found += inner.read((*subshells, start))
            self._doubt_if(inner.has_doubt or "\\" in text)
        elif self._peek(3) != "$((" and self._take("$("):
            self._subshell(subshells)
        elif match := _VARIABLE.match(self._text, self._at):
            self._at = match.end()
        else:
            self._at += 1
            self._doubt_if(self._peek() in ("(", "{", "[", "\\") or (not in_quotes and self._peek() in ("'", '"')))
        source = self._text[start : self._at]
        word.text += source
        word.expands |= source not in ("$", "$?")

    def _begin(self, subshells: tuple[int, ...]) -> Simple:
        self._found.append(Simple(subshells))
        return self._found[-1]

    def _doubt_if(self, condition: object) -> None:
        self.has_doubt |= bool(condition)

    def _peek(self, count: int = 1) -> str:
        return self._text[self._at : self._at + count]

    def _take(self, expected: str) -> bool:
        if is_next := self._text.startswith(expected, self._at):
            self._at += len(expected)
        return is_next

    def _until(self, closing: str) -> str:
        end = self._text.find(closing, self._at)
        if end < 0:
            self.has_doubt = True
            return ""
        inner, self._at = self._text[self._at : end], end + 1
        return inner
