"""Small changes that might make a false claim true, such as a flipped sign or a missing factor."""

from collections.abc import Callable, Iterator
from itertools import islice

import sympy
from flint import arb
from sympy import Add, Basic, Expr, Rel, Symbol

from maxent_sym.model.numbers import from_rational
from maxent_sym.model.precision import precision
from maxent_sym.proof.definitions import free_symbols
from maxent_sym.proof.refuter.balls import Undefined
from maxent_sym.proof.refuter.circuit import Unsupported
from maxent_sym.proof.refuter.concrete import TooLarge
from maxent_sym.proof.refuter.equations import nearest_fraction
from maxent_sym.proof.refuter.search import Trial

_MAX_CHANGES = 60
_WEAKER = {"<": "<=", ">": ">="}
_REVERSED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}

Repair = tuple[str, Rel]  # a clause that follows "if", and the changed claim


def repairs(claim: Rel, trial: Trial, unfold: Callable[[Basic], Basic]) -> Iterator[Repair]:
    """Changes to the claim that make it hold in the trial that refuted it."""
    if claim.rel_op != "==":
        for table, clause in (_WEAKER, "equality is allowed"), (_REVERSED, "the inequality is reversed"):
            if claim.rel_op in table:
                yield clause, Rel(*claim.args, table[claim.rel_op], evaluate=False)
        return

    def value(expression: Expr) -> arb:
        try:
            return arb(trial.value(unfold(expression)))
        except (Undefined, Unsupported, TooLarge):
            return arb("nan")

    for clause, lhs, rhs in islice(_changes(claim, value), _MAX_CHANGES):
        with precision(trial.draw.bits):
            gap = value(lhs) - value(rhs)
        if gap.is_finite() and gap.contains(0):
            yield clause, sympy.Eq(lhs, rhs, evaluate=False)


def _changes(claim: Rel, value: Callable[[Expr], arb]) -> Iterator[tuple[str, Expr, Expr]]:
    lhs, rhs = claim.args
    if lhs != 0 and rhs != 0:
        yield "the sign of the right side is flipped", lhs, -rhs
    gap = value(lhs - rhs)
    for term in dict.fromkeys([rhs, *Add.make_args(rhs)[:8]]):
        factor = from_rational(nearest_fraction(1 + gap / value(term)))
        if factor not in (0, 1, -1):
            what = "the right side" if term is rhs else f"the term {term} on the right"
            yield f"{what} is multiplied by {factor}", lhs, rhs + (factor - 1) * term
    for name, side in ("right", rhs), ("left", lhs):
        for part in dict.fromkeys(sympy.preorder_traversal(side)):
            flips = [(f"the term {term}", part - 2 * term) for term in part.args] if isinstance(part, Add) else []
            flips += [(f"the exponent {part.exp}", sympy.exp(-part.exp))] if isinstance(part, sympy.exp) else []
            for what, flipped in flips:
                changed = side.xreplace({part: flipped})
                yield (
                    f"the sign of {what} on the {name} is flipped",
                    *((lhs, changed) if side is rhs else (changed, rhs)),
                )
    for symbol in sorted((s for s in free_symbols(claim) if isinstance(s, Symbol)), key=str):
        yield f"the right side is multiplied by {symbol}", lhs, rhs * symbol
        yield f"the right side is divided by {symbol}", lhs, rhs / symbol
