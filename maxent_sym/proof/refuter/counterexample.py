"""Values at which the hypotheses hold, both sides are defined and the claim fails."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import sympy
from sympy import Basic, Expr, Float


@dataclass(frozen=True, eq=False)
class Counterexample(Mapping[Any, Basic]):
    """A mapping from each symbol, array entry and undefined function to its value.

    `lhs`, `rhs` and their `difference` are the values of the two sides there. A `Float` is the rounded
    midpoint of a ball that holds the exact value; in the mapping, it stands for a solution of the hypotheses
    that ball arithmetic proved to exist.
    """

    assignments: tuple[tuple[Any, Basic], ...]
    lhs: Expr
    rhs: Expr
    difference: Expr

    def __getitem__(self, name: Any) -> Basic:
        return dict(self.assignments)[name]

    def __iter__(self) -> Iterator[Any]:
        return (name for name, _ in self.assignments)

    def __len__(self) -> int:
        return len(self.assignments)

    def __hash__(self) -> int:
        return hash(frozenset(self.assignments))

    def equations(self) -> list[sympy.Eq]:
        """The assignments as they are shown, with long values rounded."""
        pairs = (
            (name(*value.variables), value.expr) if isinstance(value, sympy.Lambda) else (name, value)
            for name, value in self.assignments
        )
        return [sympy.Eq(name, brief(value), evaluate=False) for name, value in pairs]

    def outcome(self) -> str:
        """The two sides, and their difference if rounding hides it."""
        lhs, rhs = brief(self.lhs), brief(self.rhs)
        text = f"the left side is {_about(lhs)} and the right side is {_about(rhs)}"
        hidden = self.difference != 0 and abs(self.difference) < 1e-6 * abs(self.lhs)
        return f"{text}; they differ by {_about(brief(self.difference))}" if hidden else text

    def __str__(self) -> str:
        values = ", ".join(f"{e.lhs} {'≈' if e.rhs.has(Float) else '='} {e.rhs}" for e in self.equations())
        return f"at {values}, {self.outcome()}" if values else self.outcome()


def brief(value: Expr) -> Expr:
    """The value if it is short, and otherwise at most 8 digits of it."""
    if value.is_Float:
        return Float(value, 8) if value._prec > 30 else value
    is_long = any(max(abs(r.p), r.q) > 10**12 for r in value.atoms(sympy.Rational)) or sympy.count_ops(value) > 3
    return value.evalf(8) if value.is_number and is_long else value.xreplace({f: brief(f) for f in value.atoms(Float)})


def _about(value: Expr) -> str:
    return f"about {value}" if value.is_Float else str(value)
