"""Long formulas, broken into lines where an author would break them."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

import sympy
from sympy import Basic

from maxent_sym.notation.printer import RELATIONS, to_latex
from maxent_sym.notation.typeset.document import Display
from maxent_sym.notation.width import TOKEN, width
from maxent_sym.proof.verdict import Prose

_SCAN = re.compile(rf"[0-9]{{1,10}}| |{TOKEN.pattern}")
_SIGN = re.compile(r"[-+/=<>]$|\\(le|ge|ne|approx|cdot|times|in)$")
_AWAITS_OPERAND = re.compile(r"\\(sum|prod|int|ln|partial|frac\{\\partial|left\.$|[,;]$)")
_FENCE = re.compile(r"\\(left|right)(?![a-zA-Z])")
_UNBREAKABLE = (sympy.Piecewise, sympy.binomial, sympy.floor, sympy.ceiling, sympy.KroneckerDelta)
_INDENT = 1.0


class Line(NamedTuple):
    """A printed line of a display. The last line of a row `ends` it, and carries its reason and number."""

    left: str
    right: str
    ends: bool
    reason: Prose | None = None


class _Piece(NamedTuple):
    latex: str
    cost: float
    """Of a break before this piece."""
    carry: str
    """What a line that starts here begins with."""


def breakable(term: Basic, room: float) -> str:
    """The term's LaTeX, with a function call for any wide part whose own notation admits no break."""
    if wide := [part for part in term.atoms(*_UNBREAKABLE) if width(to_latex(part)) > room]:
        calls = {part: sympy.Function(part.func.__name__.lower())(*part.args) for part in wide}
        return breakable(term.xreplace(calls), room)
    return to_latex(term, room=room)


def lines_of(term: Basic, room: float) -> list[str]:
    r"""The term as lines of math, each at most `room` ems wide if it can be broken so.

    >>> from sympy import symbols
    >>> lines_of(sum(symbols("u:z")), 6)
    ['u + v + w', '{} + x + y + z']
    """
    latex = breakable(term, room - 2)
    if width(latex) <= room:
        return [latex]
    pieces = list(_pieces(latex))
    widths = [width(piece.latex) for piece in pieces]
    lines, start = [], 0
    while start < len(pieces):
        end = _line_end(pieces, widths, start, room - width(pieces[start].carry) * bool(start))
        text = "".join(piece.latex for piece in pieces[start:end]).strip()
        lines.append(_with_fixed_fences(pieces[start].carry * bool(start) + text))
        start = end
    return lines


def layout(display: Display, room: float) -> list[Line]:
    """The rows aligned at their relations. A wide left side gets lines of its own."""
    lefts = ["" if row.left is None else to_latex(row.left) for row in display.rows]
    hanging = any(width(left) > room / 4 for left in lefts) and any(
        width(to_latex(row.right)) + max(map(width, lefts)) > room - 2 for row in display.rows
    )
    rest = room - (_INDENT if hanging else max(map(width, lefts))) - 2 * _INDENT - 0.5
    lines = []
    for left, row, following in zip_longest(lefts, display.rows, display.rows[1:]):
        relation = RELATIONS.get(row.relation, row.relation)
        first, *others = lines_of(row.right, rest)
        rights = [f"{relation} {first}".lstrip(), *(rf"\quad {line}" for line in others)]
        if display.end:
            rights[-1] += display.end if following is None else "," * (following.left is not None)
        if hanging:
            above = [] if row.left is None else lines_of(row.left, rest)
            if display.rows[-1].left is not None and len(above) == 1 and width(left + rights[0]) <= rest:
                above, rights[0] = [], f"{left} {rights[0]}"
            else:
                rights[0] = rf"\quad {rights[0]}"
            rights, left = [*above, rights[0], *(rf"\quad {line}" for line in rights[1:])], ""
        for place, right in enumerate(rights, 1):
            ends = place == len(rights)
            lines.append(Line(left if place == 1 else "", right, ends, row.reason if ends else None))
    return lines


def extent(lines: list[Line]) -> float:
    return max(width(line.left) for line in lines) + max(width(line.right) for line in lines)


def _line_end(pieces: list[_Piece], widths: list[float], start: int, room: float) -> int:
    """The cheapest break that leaves the line reasonably full, and of those the last."""
    used, best = 0.0, (float("inf"), -start - 1)
    for end in range(start + 1, len(pieces) + 1):
        used += widths[end - 1]
        if used > room:
            break
        if end == len(pieces):
            return end
        best = min(best, (pieces[end].cost + (20 if used < room / 3 else 0), -end))
    return -best[1]


def _pieces(latex: str) -> Iterator[_Piece]:
    """The stretches between the places, outside all braces, where a line may end."""
    words, depths = [""], [0]
    previous, nesting, depth = "", 0, 0
    for token in _SCAN.findall(latex):
        runs_on = (token.isdecimal() and previous.isdecimal()) or (token == r"\text" and previous == "}")
        if nesting == 0 and (token == " " or runs_on or previous in (r"\_", r"\%", r"\#", r"\&", r"\$")):
            words.append("")
            depths.append(depth)
        words[-1] += token
        nesting += (token in ("{", r"\begin")) - (token in ("}", r"\end"))
        depth += (token == "(") - (token == ")") if nesting == 0 else 0
        previous = token
    before = ""
    for word, depth in zip(words, depths):
        text = word.strip()
        if not word.startswith(" "):
            yield _Piece(word, 12, "")
        elif _SIGN.match(text):
            yield _Piece(word, 2 * depth + (text in "+-") + 2 * (text in ("/", r"\cdot")), "{} ")
        elif before.endswith(",") and before != r"\,":
            yield _Piece(word, 2 * depth + (4 if depth else 1), "")
        elif _SIGN.match(before) or _AWAITS_OPERAND.match(before) or text.startswith((r"\,", r"\right")):
            yield _Piece(word, 30, "")
        else:
            opens_factor = text.startswith((r"\sum", r"\int", r"\left(", "("))
            yield _Piece(word, 2 * depth + (3 if opens_factor else 4), r"{} \times ")
        before = text


def _with_fixed_fences(line: str) -> str:
    r"""`\left` and `\right` must pair within a line, so one whose partner is elsewhere gets a fixed size."""
    opened, alone = [], set()
    for fence in _FENCE.finditer(line):
        if fence[1] == "left":
            opened.append(fence.start())
        elif opened:
            opened.pop()
        else:
            alone.add(fence.start())
    alone.update(opened)
    return _FENCE.sub(lambda fence: rf"\bigg{fence[1][0]}" if fence.start() in alone else fence[0], line)
