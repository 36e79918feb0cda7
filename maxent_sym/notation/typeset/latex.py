"""A document as LaTeX. The body needs only amsmath and amssymb."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from itertools import zip_longest

from sympy import Basic

from maxent_sym.notation.escape import latex_text
from maxent_sym.notation.printer import to_latex
from maxent_sym.notation.typeset.breaking import extent, layout, lines_of
from maxent_sym.notation.typeset.document import (
    Block,
    Display,
    Document,
    Heading,
    Items,
    Label,
    Paragraph,
    Table,
    Verbatim,
)
from maxent_sym.notation.width import width
from maxent_sym.proof.verdict import Prose

# In ems: the text width of the preamble below, and that of the standard classes, which a fragment must fit.
PAGE, FRAGMENT_PAGE = 42.0, 32.0
_NUMBER, _GAP, _NARROWEST_REASON = 3.0, 1.0, 6.0
_LIST = 8.0  # TeX does not break a list at its commas, so one is set in short pieces.
_TABLE_LINES = 16

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern}
\DeclareFontFamily{OMX}{lmex}{} % Let large operators scale with the text.
\DeclareFontShape{OMX}{lmex}{m}{n}{<->lmex10}{}
\usepackage{amsmath,amssymb}
\usepackage[a4paper,margin=24mm]{geometry}
"""


def as_latex(document: Document, *, fragment: bool = False) -> str:
    """A whole file for pdflatex, or a `fragment` to `\\input` into another."""
    body = [_block(block, FRAGMENT_PAGE if fragment else PAGE) for block in document.blocks]
    # A display continues its paragraph, so no blank line stands before it.
    gaps = ["\n" if isinstance(block, Display) else "\n\n" for block in document.blocks]
    settings = r"\allowdisplaybreaks[1] \emergencystretch=20em \parindent=0pt \parskip=\smallskipamount"
    text = settings + "".join(gap + block for gap, block in zip(gaps, body))
    if fragment:
        return f"% Needs \\usepackage{{amsmath,amssymb}}.\n\\begingroup\n{text}\n\\par\\endgroup\n"
    front = [rf"\title{{{_words(document.title)}}}", r"\author{}", r"\date{}", "", r"\begin{document}"]
    return "\n".join([_PREAMBLE, *front, r"\maketitle", r"\vspace{-4em}", text, "", r"\end{document}", ""])


def _block(block: Block, room: float) -> str:
    match block:
        case Heading(title):
            return rf"\section{{{_words(title)}}}"
        case Paragraph(text, lead, claim=True):
            return _filled(rf"\medskip \textbf{{{_words(lead)}}} \textit{{{_prose(text)}}}")
        case Paragraph(text, lead):
            return _filled((rf"\textit{{{_words(lead)}}} " if lead else "") + _prose(text))
        case Items(items):
            entries = (_filled(rf"\item\relax {_prose(item)}") for item in items)
            return "\n".join([r"\begin{itemize}\itemsep=0pt", *entries, r"\end{itemize}"])
        case Display():
            return _display(block, room)
    return "\n".join(_tabulars(block, room))


def _display(display: Display, room: float) -> str:
    room -= _NUMBER * display.numbered
    reasons = [row.reason for row in display.rows if row.reason]
    lines = layout(display, room - (_NARROWEST_REASON + _GAP) * bool(reasons))
    spare = max(room - extent(lines) - _GAP, _NARROWEST_REASON)
    column = min(spare, max(map(_prose_width, reasons), default=0))
    rows = []
    for line, following in zip_longest(lines, lines[1:]):
        row = f"{line.left} &{line.right}".strip()
        if line.reason:
            row += "\n" + rf"  && \parbox{{{column:.0f}em}}{{\raggedright\small {_prose(line.reason, column)}}}"
        rows.append(row + r" \notag" * (display.numbered and not line.ends))
        if following is not None:  # The last line of a row never opens a page.
            rows[-1] += r" \\" + "*" * (following.ends and not line.ends)
    name = "align" if display.numbered else "align*"
    return "\n".join([rf"\begin{{{name}}}", *rows, rf"\end{{{name}}}"])


def _tabulars(table: Table, room: float) -> Iterator[str]:
    """A tabular cannot cross a page, so a long table is set as several."""
    natural = [max(width(to_latex(cell)) for cell in column) for column in zip(table.header, *table.rows)]
    room -= 2 * len(natural) + 1
    rooms = list(natural)
    for count, place in enumerate(sorted(range(len(natural)), key=natural.__getitem__)):
        rooms[place] = min(natural[place] + 2, room / (len(natural) - count))
        room -= rooms[place]

    def printed(cells: tuple[Basic, ...]) -> list[str]:
        columns = [[f"${line}$" for line in lines_of(cell, space)] for cell, space in zip(cells, rooms)]
        return [" & ".join(line) + r" \\" for line in zip_longest(*columns, fillvalue="")]

    lines = [line for row in table.rows for line in printed(row)]
    opening = rf"\begin{{center}}\renewcommand{{\arraystretch}}{{1.2}}\begin{{tabular}}{{{'l' * len(rooms)}}}"
    for start in range(0, len(lines), _TABLE_LINES):
        head = [opening, r"\hline", *printed(table.header), r"\hline"]
        yield "\n".join([*head, *lines[start : start + _TABLE_LINES], r"\hline", r"\end{tabular}\end{center}"])


def _prose(prose: Prose, room: float = 20) -> str:
    def inline(term: Basic) -> str:
        if isinstance(term, Label):
            return _words(term.text)
        is_list = isinstance(term, Verbatim) and term.name.startswith(r"\{")
        return r"\allowbreak".join(f"${line}$" for line in lines_of(term, _LIST if is_list else room))

    return prose.render(_words, inline)


def _prose_width(prose: Prose) -> float:
    return 1 + sum(0.45 * len(each) if isinstance(each, str) else width(to_latex(each)) for each in prose.parts())


def _words(text: str) -> str:
    """Escaped text, in which a word that could overflow a line may break anywhere."""

    def word(match: re.Match[str]) -> str:
        whole = latex_text(match[0])
        is_short = len(match[0]) <= 24 and "[U+" not in whole
        return whole if is_short else r"\allowbreak{}".join(map(latex_text, match[0]))

    return re.sub(r"[^ ]+", word, unicodedata.normalize("NFC", text))


def _filled(paragraph: str) -> str:
    return textwrap.fill(paragraph, 110, break_long_words=False, break_on_hyphens=False)
