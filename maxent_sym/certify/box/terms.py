"""The observables on a box as exact combinations of terms: monomials, and whatever is not a polynomial."""

import math
from typing import Any, NamedTuple

import sympy
from sympy import Expr, S, Symbol

from maxent_sym.certify.signs import sign
from maxent_sym.certify.witness import Combination
from maxent_sym.model.problem import Problem

MAX_DEGREE = 24
"""A polynomial of higher degree is not expanded, but evaluated like any other function."""

Powers = tuple[int, ...]
Terms = dict[Any, Expr]
"""The coefficient of each term. A monomial is keyed by its `Powers`, and anything else by itself."""


def degree(expression: Expr) -> float:
    """A bound on the total degree, without expanding. It is infinite for what is not a polynomial."""
    if expression.is_Symbol or not expression.free_symbols:
        return int(expression.is_Symbol)
    if expression.is_Add or expression.is_Mul:
        parts = list(map(degree, expression.args))
        return max(parts) if expression.is_Add else sum(parts)
    if expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
        return degree(expression.base) * int(expression.exp)
    return math.inf


def terms_of(expression: Expr, variables: tuple[Symbol, ...]) -> Terms:
    """
    >>> x, y = sympy.symbols("x y")
    >>> terms_of(x * (y + 2) + 3 * sympy.log(y), (x, y)) == {(1, 1): 1, (1, 0): 2, sympy.log(y): 3}
    True
    """
    terms: Terms = {}
    for part in sympy.Add.make_args(expression):
        if degree(part) <= MAX_DEGREE:
            found = sympy.Poly(part, *variables).terms()
        else:
            factor, function = part.as_independent(*variables, as_Add=False)
            found = [(function, factor)]
        add_to(terms, dict(found), S.One)
    return terms


def add_to(total: Terms, terms: Terms, factor: Expr) -> None:
    for key, coefficient in terms.items():
        total[key] = total.get(key, S.Zero) + factor * coefficient
        if sign(total[key]) == 0:
            del total[key]


class Span(NamedTuple):
    """The constant and the observables in echelon form. Exact targets come first, so ranges are dropped first."""

    problem: Problem
    terms: list[Terms]
    rows: list[tuple[Any, Terms, Terms]]
    """A pivot, a function in which it has the coefficient 1, and that function's weight on each constraint."""
    relations: dict[int, Combination]
    """For each redundant constraint, a combination that involves it and is identically 0."""

    @classmethod
    def of(cls, problem: Problem) -> "Span":
        constant = (0,) * len(problem.variables)
        terms = [terms_of(each.observable, problem.variables) for each in problem.constraints]
        span = cls(problem, terms, [(constant, {constant: S.One}, {None: S.One})], {})
        for k in sorted(range(len(terms)), key=lambda k: problem.constraints[k].is_range):
            rest, used = span._reduce(terms[k])
            weights = {k: S.One} | {place: -weight for place, weight in used.items()}
            if rest:
                pivot, lead = next(iter(rest.items()))
                row, weights = ({key: each / lead for key, each in part.items()} for part in (rest, weights))
                span.rows.append((pivot, row, weights))
            else:
                span.relations[k] = span._combination(weights)
        return span

    def express(self, terms: Terms) -> Combination | None:
        """The function as a combination of the observables, if it is one."""
        rest, weights = self._reduce(terms)
        return None if rest else self._combination(weights)

    def mean(self, powers: Powers) -> Expr | None:
        """The mean of a monomial, if exact targets fix it."""
        found = self.express({powers: S.One})
        if found is None or any(constraint.is_range for _, constraint in found.terms(self.problem)):
            return None
        return found.greatest_mean(self.problem)

    def rough_mean(self, powers: Powers) -> Expr | None:
        """The same, with each range taken at its middle or at its only finite end."""
        if (found := self.express({powers: S.One})) is None:
            return None
        ends = (found.greatest_mean(self.problem), -(-found).greatest_mean(self.problem))
        finite = [end for end in ends if not end.is_infinite]
        return sympy.Add(*finite) / len(finite) if finite else None

    def unit(self, *axes: int) -> Powers:
        """The product of these coordinates."""
        return tuple(map(axes.count, range(len(self.problem.variables))))

    def _reduce(self, terms: Terms) -> tuple[Terms, Terms]:
        rest, weights = dict(terms), Terms()
        for pivot, row, own in self.rows:
            if (factor := rest.get(pivot)) is not None:
                add_to(rest, row, -factor)
                add_to(weights, own, factor)
        return rest, weights

    def _combination(self, weights: Terms) -> Combination:
        return Combination(weights.get(None, S.Zero), tuple(weights.get(k, S.Zero) for k in range(len(self.terms))))
