"""A mathematical document as plain data, from which LaTeX, Markdown and terminal text are all printed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from sympy import Basic, Symbol

from maxent_sym.notation.escape import math_text
from maxent_sym.proof.verdict import Chain, Prose

MAX_LABEL = 120


class Verbatim(Symbol):
    """Notation that SymPy has no term for. The name is its LaTeX, and never holds users' text unescaped."""

    def _latex(self, printer: Any = None) -> str:
        return self.name


class Label(Symbol):
    """A user's text where a formula could stand."""

    @property
    def text(self) -> str:
        return self.name if len(self.name) <= MAX_LABEL else f"{self.name[: MAX_LABEL - 15]}...{self.name[-12:]}"

    def _latex(self, printer: Any = None) -> str:
        return math_text(self.text) or "{}"


class Row(NamedTuple):
    """One line of a display. Without `left`, it continues the line above."""

    left: Basic | None
    relation: str
    right: Basic
    reason: Prose | None = None


@dataclass(frozen=True)
class Heading:
    title: str


@dataclass(frozen=True)
class Paragraph:
    """`lead` opens the paragraph, in bold if it names a `claim` and otherwise in italics."""

    text: Prose
    lead: str = ""
    claim: bool = False


@dataclass(frozen=True)
class Display:
    rows: tuple[Row, ...]
    numbered: bool = True
    end: str = ""
    """The punctuation after the last row. With it, commas part the others."""


@dataclass(frozen=True)
class Items:
    items: tuple[Prose, ...]


@dataclass(frozen=True)
class Table:
    header: tuple[Basic, ...]
    rows: tuple[tuple[Basic, ...], ...]


Block = Heading | Paragraph | Display | Items | Table


@dataclass(frozen=True)
class Document:
    title: str
    blocks: tuple[Block, ...]


def say(template: str, *formulas: Basic | str) -> Prose:
    """A sentence whose formulas are terms, or LaTeX of this package's own."""
    return Prose(template, tuple(Verbatim(each) if isinstance(each, str) else each for each in formulas))


def joined(pieces: Iterable[Prose | str], between: str = "") -> Prose:
    parts = [Prose(piece) if isinstance(piece, str) else piece for piece in pieces]
    formulas = tuple(formula for part in parts for formula in part.formulas)
    return Prose(between.join(part.template for part in parts), formulas)


def run_on(blocks: Iterable[Block]) -> list[Block]:
    """The blocks, with each plain paragraph joined to the paragraph before it."""
    merged: list[Block] = []
    for block in blocks:
        match merged[-1:], block:
            case [Paragraph(text, lead, claim=False)], Paragraph(more, ""):
                merged[-1] = Paragraph(joined([text, more], " "), lead)
            case _:
                merged.append(block)
    return merged


def calculation(chain: Chain) -> Display:
    """A checked chain, step for step."""
    lefts = (chain.start, *[None] * len(chain.steps))
    return Display(tuple(Row(left, s.relation, s.expression, s.reason) for left, s in zip(lefts, chain.steps)))
