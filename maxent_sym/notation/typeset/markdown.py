"""A document as Markdown for GitHub. `math` fences and backticks keep its parser out of the formulas."""

import re
from collections.abc import Iterator
from itertools import count

from sympy import Basic

from maxent_sym.notation.escape import markdown_text, math_text
from maxent_sym.notation.printer import to_latex
from maxent_sym.notation.typeset.breaking import extent, layout, lines_of
from maxent_sym.notation.typeset.document import Block, Display, Document, Heading, Items, Label, Paragraph
from maxent_sym.notation.width import width
from maxent_sym.proof.verdict import Prose

PAGE = 52.0  # ems
_NARROWEST_REASON = 12.0


def as_markdown(document: Document) -> str:
    sections, equations = count(1), count(1)
    blocks = (_block(block, sections, equations) for block in document.blocks)
    return "\n\n".join([f"# {markdown_text(document.title)}", *blocks]) + "\n"


def aligned(display: Display, numbers: Iterator[int] | None = None) -> str:
    """A display as one formula for MathJax. Numbers are written out, as `\\tag` fails in some browsers."""
    lines = layout(display, PAGE - _NARROWEST_REASON - 6 if any(row.reason for row in display.rows) else PAGE - 4)
    spare = max(PAGE - extent(lines) - 6, _NARROWEST_REASON)
    rows = []
    for line in lines:
        cells = [f"{line.left} &{line.right}".strip()]
        if any(each.reason for each in lines):
            cells.append(stacked(wrapped(line.reason, spare)) if line.reason else "")
        if numbers is not None and display.numbered and line.ends:
            cells.append(f"({next(numbers)})")
        rows.append(" && ".join(cells).rstrip("& "))
    return "\n".join([r"\begin{aligned}", " \\\\\n".join(rows), r"\end{aligned}"])


def wrapped(prose: Prose, room: float = PAGE) -> list[str]:
    """A sentence as lines of math."""
    lines, used = [""], 0.0
    for part in prose.parts():
        is_text = isinstance(part, str)
        for piece in re.findall(r" *[^ ]+ *| +", part) if is_text else lines_of(part, room):
            size = 0.46 * len(piece) if is_text else width(piece)
            if used and used + size > room and piece[0] not in ",.;:":
                lines, used = [*lines, ""], 0.0
            lines[-1] += math_text(piece) if is_text else f"{{{piece}}}"
            used += size
    return [re.sub(r"(\\text\{[^{}]*)((?:\}\\text\{[^{}]*)+)", _merged, line) for line in lines]


def stacked(lines: list[str]) -> str:
    return lines[0] if len(lines) == 1 else r"\begin{array}{l} " + r" \\ ".join(lines) + r" \end{array}"


def _merged(runs: re.Match[str]) -> str:
    return runs[0].replace(r"}\text{", "")


def _block(block: Block, sections: Iterator[int], equations: Iterator[int]) -> str:
    match block:
        case Heading(title):
            return f"## {next(sections)}. {markdown_text(title)}"
        case Paragraph(text, lead, claim):
            stars = "**" if claim else "*"
            return (f"{stars}{markdown_text(lead)}{stars} " if lead else "") + _prose(text)
        case Items(items):
            return "\n".join(f"- {_prose(item)}" for item in items)
        case Display():
            return f"```math\n{_for_github(aligned(block, equations))}\n```"
    rows = [list(map(_inline, row)) for row in (block.header, *block.rows)]
    rows.insert(1, ["---"] * len(block.header))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _prose(prose: Prose) -> str:
    return prose.render(markdown_text, _inline)


def _inline(term: Basic) -> str:
    if isinstance(term, Label):
        return markdown_text(term.text)
    # A bar would end a table's cell.
    return f"$`{_for_github(to_latex(term))}`$".replace(r"\|", r"\Vert ").replace("|", r"\vert ")


def _for_github(latex: str) -> str:
    return latex.replace(r"\operatorname", r"\mathrm")  # GitHub forbids the first.
