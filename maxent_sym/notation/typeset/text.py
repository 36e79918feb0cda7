"""A document as plain text for a terminal. Formulas keep the order and the notation of their LaTeX."""

import re
import textwrap
from collections.abc import Iterator
from itertools import count

from sympy import Basic

from maxent_sym.model.text import printable
from maxent_sym.notation.escape import from_code_points, signs_as_code_points
from maxent_sym.notation.printer import to_latex
from maxent_sym.notation.typeset.document import Block, Display, Document, Heading, Items, Label, Paragraph
from maxent_sym.notation.width import TOKEN
from maxent_sym.proof.verdict import Prose

COLUMNS = 100
_REASONS = 64  # the column in which they start

_SCAN = re.compile(rf" |{TOKEN.pattern}")
_GLUE = "\N{NO-BREAK SPACE}"
_FONTS = {"text", "textit", "mathrm", "mathit", "mathbb", "mathbf", "mathcal", "operatorname"}
_WORDS = {
    **dict.fromkeys(["left", "right", "displaystyle", "!"], ""),
    **dict.fromkeys([*",;: ", "quad", "qquad"], " "),
    **dict.fromkeys(["ldots", "dots", "cdots"], "..."),
    **dict.fromkeys(["lvert", "rvert"], "|"),
    "le": "<=",
    "ge": ">=",
    "ne": "!=",
    "approx": "~",
    "to": "->",
    "pm": "+-",
    "infty": "oo",
    "cdot": "*",
    "times": "x",
    "partial": "d",
    "nabla": "grad",
    "\\": "; ",
    "wedge": "and",
    "vee": "or",
    "lfloor": "floor(",
    "rfloor": ")",
    "lceil": "ceil(",
    "rceil": ")",
    "langle": "<",
    "rangle": ">",
}


def to_text(term: Basic) -> str:
    """One line of ASCII, but for the user's own characters.

    >>> from sympy import Symbol, exp
    >>> to_text(exp(Symbol("lambda_1") * Symbol("x") ** 2) / (1 + Symbol("Omega")))
    'e^(lambda_1 x^2)/(Omega + 1)'
    """
    if isinstance(term, Label):
        return printable(term.text)
    latex = re.sub(r"\\left\.|\{\}", "", signs_as_code_points(to_latex(term)))
    latex = re.sub(r"\\partial (?!\\ln)", "{d}", latex)
    latex = latex.replace(r"\begin{cases}", "(").replace(r"\end{cases}", ")").replace(" & ", " ")
    return from_code_points(re.sub(r"(?<=[( ]) +| +(?=[),;])", "", _group(iter(_SCAN.findall(latex)))))


def as_text(document: Document) -> str:
    sections, equations = count(1), count(1)
    blocks = (_block(block, sections, equations) for block in document.blocks)
    return "\n\n".join([_underlined(document.title, "="), *blocks]).replace(_GLUE, " ")


def _block(block: Block, sections: Iterator[int], equations: Iterator[int]) -> str:
    match block:
        case Heading(title):
            return _underlined(f"{next(sections)}. {title}", "-")
        case Paragraph(text, lead):
            return _filled(f"{printable(lead)} {_prose(text)}".lstrip())
        case Items(items):
            return "\n".join(_filled(_prose(item), "  - ") for item in items)
        case Display():
            return "\n".join(_display(block, equations))
    rows = [list(map(to_text, row)) for row in (block.header, *block.rows)]
    sizes = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, sizes)).rstrip() for row in rows)


def _display(display: Display, equations: Iterator[int]) -> Iterator[str]:
    lefts = ["" if row.left is None else to_text(row.left) for row in display.rows]
    column = max((len(left) for left in lefts if len(left) <= COLUMNS // 4), default=0)
    for left, row in zip(lefts, display.rows):
        margin = (f"({next(equations)})" if display.numbered else "").ljust(6)
        if len(left) > column:
            yield _filled(left, margin)
            margin, left = " " * len(margin), ""
        head = f"{margin}{left:>{column}} {_atom(row.relation, iter(()))} "
        formula, reason = _filled(to_text(row.right), head), f"[{_prose(row.reason)}]" if row.reason else ""
        start = max(len(formula) + 2, _REASONS)
        if reason and start + len(reason) > COLUMNS:
            yield from (formula, _filled(reason, " " * max(len(head), min(_REASONS, COLUMNS - len(reason)))))
        else:
            yield (formula.ljust(start) + reason).rstrip()


def _prose(prose: Prose) -> str:
    def inline(term: Basic) -> str:
        text = to_text(term)
        return text.replace(" ", _GLUE) if len(text) <= 30 else text

    return prose.render(printable, inline)


def _filled(text: str, head: str = "") -> str:
    wrapper = textwrap.TextWrapper(COLUMNS, head, " " * len(head), break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(text)


def _underlined(title: str, rule: str) -> str:
    return f"{printable(title)}\n{rule * len(printable(title))}"


def _group(tokens: Iterator[str]) -> str:
    """The text up to the brace that closes this group."""
    atoms: list[str] = []
    fractions: list[int] = []
    for token in tokens:
        if token == "}":
            break
        fractions += [len(atoms)] * (token == r"\frac")
        atoms.append(token + _script(_atom(next(tokens), tokens)) if token in "_^" else _atom(token, tokens))
    for place in fractions:  # On one line, a fraction beside another factor needs brackets.
        before, after = "".join(atoms[:place][-2:]), "".join(atoms[place + 1 :][:3])
        if before == "ln " or re.match(r" +(?!(and|or|in)\b)[\w(]", after):
            atoms[place] = f"({atoms[place]})"
    return "".join(atoms).replace("ln (", "ln(")


def _atom(token: str, tokens: Iterator[str]) -> str:
    def argument() -> str:
        return _atom(next(tokens), tokens)

    if not token.startswith("\\"):
        return _group(tokens) if token == "{" else token
    if token[1:] in _FONTS:
        return argument()
    if token == r"\frac":
        top, bottom = argument(), argument()
        return f"{_enclosed(top)}/{_enclosed(bottom)}"
    if token == r"\sqrt":
        return f"sqrt({argument()})"
    if token == r"\binom":
        return f"binomial({argument()}, {argument()})"
    return _WORDS.get(token[1:], token[1:])


def _enclosed(text: str) -> str:
    """Bracketed, unless it is a single name, number, power or call."""
    return text if re.fullmatch(r"[\w.*]+\^?\w*(\([^()]*\))?!?|\|[^|]*\|", text) else f"({text})"


def _script(text: str) -> str:
    return text if re.fullmatch(r"[^\W_]+|\*|\(\w+\)", text) else f"({text})"
