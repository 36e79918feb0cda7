r"""LaTeX source as a stream of characters and commands, with simple `\newcommand`s expanded."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from maxent_sym.errors import InputError

MAX_PIECES = 40_000

_PIECE = re.compile(r"%[^\n]*|\\[A-Za-z]+|\\.|\s+|#[1-9]|.", re.DOTALL)


class Unread(InputError):
    """A formula was not understood. `offset` counts characters from the start of the source."""

    def __init__(self, reason: str, offset: int = 0) -> None:
        super().__init__(reason)
        self.offset = offset


class Piece(NamedTuple):
    text: str
    offset: int


class Macro(NamedTuple):
    """`body` is None if the macro has an optional argument, which is not supported."""

    arguments: int
    body: str | None


class Stream:
    """The pieces of `source[start:end]`. What a macro expands to keeps the macro's offset."""

    def __init__(self, source: str, start: int, end: int, macros: Mapping[str, Macro]) -> None:
        self.macros, self.end, self.budget = macros, end, MAX_PIECES
        self.pending: list[Piece] = []
        if end - start > 5 * MAX_PIECES:
            raise Unread(f"it is longer than {5 * MAX_PIECES:,} characters", start)
        self.push(_pieces(source, start, end))

    def push(self, pieces: list[Piece]) -> None:
        self.pending += reversed(pieces)

    def peek(self) -> str:
        """The next piece that is not a space, or "" at the end."""
        while self.pending:
            text, offset = self.pending[-1]
            if text in self.macros:
                self.pending.pop()
                self._expand(text, offset)
            elif text == " ":
                self.pending.pop()
            else:
                return text
        return ""

    def take(self) -> Piece:
        return self._pop() if self.peek() else Piece("", self.end)

    def letters(self) -> str:
        """The run of letters that comes next, with no space in it."""
        run = ""
        for text, _ in self.pending[:-9:-1]:
            if not (text.isascii() and text.isalpha()):
                break
            run += text
        return run

    def argument(self) -> list[Piece]:
        """One piece, or the inside of a pair of braces, unexpanded."""
        while self.pending and self.pending[-1].text == " ":
            self.pending.pop()
        first = self._pop()
        if first.text != "{":
            return [first]
        pieces, depth = list[Piece](), 1
        while True:
            piece = self._pop(first.offset)
            depth += (piece.text == "{") - (piece.text == "}")
            if not depth:
                return pieces
            pieces.append(piece)

    def words(self) -> str:
        return "".join(piece.text for piece in self.argument()).strip()

    def _pop(self, opened: int | None = None) -> Piece:
        if not self.pending:
            raise (
                Unread("an argument is missing", self.end)
                if opened is None
                else Unread("this { is never closed", opened)
            )
        self.budget -= 1
        if self.budget < 0:
            raise Unread(f"it has more than {MAX_PIECES:,} symbols", self.pending[-1].offset)
        return self.pending.pop()

    def _expand(self, name: str, offset: int) -> None:
        count, body = self.macros[name]
        if body is None:
            raise Unread(f"the macro {name} has an optional argument, which is not supported", offset)
        arguments = {f"#{place + 1}": self.argument() for place in range(count)}
        self.budget -= 1
        for text, _ in reversed(_pieces(body, 0, len(body))):
            pieces = arguments.get(text, [Piece(text, offset)])
            self.budget -= len(pieces)
            if self.budget < 0:
                break
            self.push(pieces)
        if self.budget < 0:
            raise Unread(f"the macro {name} expands to more than {MAX_PIECES:,} symbols", offset)


def _pieces(source: str, start: int, end: int) -> list[Piece]:
    matches = (match for match in _PIECE.finditer(source, start, end) if match[0][0] != "%")
    return [Piece(" " if match[0].isspace() else match[0], match.start()) for match in matches]
