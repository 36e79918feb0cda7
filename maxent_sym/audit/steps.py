"""The lines of a report: what was read from a derivation, and what became of each claim."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from sympy import Basic, Expr

from maxent_sym.proof.verdict import Verdict


class Kind(StrEnum):
    SECTION = "section"
    NOTE = "note"
    DECLARATION = "declaration"
    DEFINITION = "definition"
    HYPOTHESIS = "hypothesis"
    EXPRESSION = "expression"  # a display with no relation in it
    CLAIM = "claim"
    UNREAD = "unread"


@dataclass(frozen=True)
class Step:
    """`formula` is the statement as it was understood. `text` is prose, or the reason that it was not read.

    A claim has the `hypotheses` in force at its line, the `definitions` that it needs, and `remarks` on its reading.
    `is_complete` is false if something that it may rest on was not read.
    """

    line: int
    column: int
    kind: Kind
    formula: Basic | None = None
    text: str = ""
    hypotheses: tuple[Basic, ...] = ()
    definitions: tuple[tuple[Expr, Expr], ...] = ()
    remarks: tuple[str, ...] = ()
    is_complete: bool = True
    verdict: Verdict | None = None

    @property
    def status(self) -> str:
        return str(self.kind if self.verdict is None else self.verdict.status)


@dataclass(frozen=True)
class Report:
    name: str
    steps: tuple[Step, ...]

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(step.status for step in self.steps)
        return {status: found[status] for status in ("proved", "refuted", "undecided", "unread")}

    def summary(self) -> str:
        return ", ".join(f"{count} {status}" for status, count in self.counts.items())
