"""Witnesses on a finite support: combinations of the observables that are never negative there.

Theorem. Let `w >= 0` on the support, and let `mean` be the greatest `E[w]` that the targets allow.
If `mean < 0`, no distribution meets the targets. If `mean = 0`, every one that does lives where `w = 0`,
and holds each observable in `w` at the end of its range that attains `mean`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import sympy
from flint import fmpq, fmpq_poly
from numpy.typing import NDArray
from sympy import Expr

from maxent_sym.certify.signs import sign, vanishes
from maxent_sym.model.balls import objects
from maxent_sym.model.column import Column
from maxent_sym.model.constraint import Constraint
from maxent_sym.model.evaluation import ball
from maxent_sym.model.numbers import rational
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import positive_points, tabulate, value_at


@dataclass(frozen=True)
class Combination:
    """`constant + sum coefficients[k] * f_k`, with exact numbers and one coefficient per constraint."""

    constant: Expr
    coefficients: tuple[Expr, ...]

    def __neg__(self) -> "Combination":
        return Combination(-self.constant, tuple(-each for each in self.coefficients))

    def among(self, places: Sequence[int], count: int) -> "Combination":
        """The same function, for a problem of `count` constraints in which these stand at `places`."""
        return Combination(self.constant, tuple(spread(self.coefficients, places, count, sympy.S.Zero)))

    def terms(self, problem: Problem) -> list[tuple[Expr, Constraint]]:
        return [pair for pair in zip(self.coefficients, problem.constraints, strict=True) if pair[0] != 0]

    def expression(self, problem: Problem) -> Expr:
        """In the problem's variables. An observable that was given by its values appears as a symbol."""
        return self.constant + sympy.Add(
            *(
                coefficient * (sympy.Symbol(c.label or f"f_{k}") if isinstance(c.observable, Column) else c.observable)
                for k, (coefficient, c) in enumerate(zip(self.coefficients, problem.constraints), 1)
            )
        )

    def greatest_mean(self, problem: Problem) -> Expr:
        ends = (coefficient * _best_end(coefficient, c) for coefficient, c in self.terms(problem))
        return sympy.Add(self.constant, *ends)


def spread(values: Sequence[Any], places: Sequence[int], count: int, zero: Any) -> list[Any]:
    placed = dict(zip(places, values, strict=True))
    return [placed.get(k, zero) for k in range(count)]


class Face(NamedTuple):
    """What is left of a problem where its prior is positive and `witnesses` vanish: the same solution."""

    problem: Problem
    points: NDArray[np.intp] | None
    """Their places in the whole support, unless they are all of it."""
    witnesses: tuple[Combination, ...] = ()
    is_boundary: bool = False


def whole(problem: Problem) -> Face:
    points = positive_points(problem)
    return Face(problem if points is None else problem.restricted_to(points), points)


def refutes(problem: Problem, witness: Combination) -> bool:
    """Whether the witness shows that the targets are infeasible."""
    return sign(witness.greatest_mean(problem)) < 0 and bool((signs(problem, witness) >= 0).all())


def narrow(face: Face, witness: Combination) -> Face | None:
    """The smaller face that a witness with greatest mean 0 exposes, or None if it is no such witness."""
    problem = face.problem
    if sign(witness.greatest_mean(problem)) != 0:
        return None
    values = signs(problem, witness)
    kept = np.flatnonzero(values == 0)
    if (values < 0).any() or not len(kept):
        return None
    pinned = tuple(
        replace(c, low=(end := _best_end(coefficient, c)), high=end) if c.is_range and sign(coefficient) else c
        for coefficient, c in zip(witness.coefficients, problem.constraints)
    )
    return Face(
        problem.with_parts(constraints=pinned).restricted_to(kept),
        kept if face.points is None else face.points[kept],
        (*face.witnesses, witness),
        face.is_boundary or len(kept) < len(values),
    )


def signs(problem: Problem, combination: Combination) -> NDArray[np.int8]:
    """The exact sign of the combination at each point."""
    terms = combination.terms(problem)
    with precision(256):
        values = _values(problem, combination)
        result = np.array([1 if v > 0 else -1 if v < 0 else 0 if v == 0 else 2 for v in values], dtype=np.int8)
    unsettled = np.flatnonzero(result == 2)
    may_vanish = len(unsettled) == np.count_nonzero(result)
    if may_vanish and len(unsettled) > 16 and _vanishes_identically(problem, combination):
        return np.zeros_like(result)
    for index in unsettled.tolist():
        parts = (coefficient * value_at(problem, c.observable, index) for coefficient, c in terms)
        result[index] = sign(sympy.Add(combination.constant, *parts))
    return result


def _values(problem: Problem, combination: Combination) -> Any:
    """A positive multiple of the combination at each point. Whole coefficients spare a long gcd at each."""
    numbers = combination.constant, *combination.coefficients
    scale = math.lcm(*(each.q for each in numbers if each.is_Rational))
    constant, *coefficients = ((rational(each) if each.is_Rational else ball(each)) * scale for each in numbers)
    if problem.orders and all(isinstance(each, fmpq) for each in (constant, *coefficients)):
        points = tabulate(problem, problem.variables[0])
        if all(isinstance(point, fmpq) for point in points):
            monomials = (fmpq_poly([0] * order + [each]) for order, each in zip(problem.orders, coefficients))
            return map(sum(monomials, fmpq_poly([constant])), points)
    values = objects([constant] * len(problem.support))
    for coefficient, constraint in zip(coefficients, problem.constraints):
        if not coefficient == 0:  # noqa: SIM201 - a ball about 0 is neither equal nor unequal to it
            values = values + objects(tabulate(problem, constraint.observable)) * coefficient
    return values


def _vanishes_identically(problem: Problem, combination: Combination) -> bool:
    if any(isinstance(c.observable, Column) for _, c in combination.terms(problem)):
        return False
    assumed = {
        variable: sympy.Dummy(real=True, positive=bool(points.is_machine and points.floats.min() > 0) or None)
        for variable, points in zip(problem.variables, problem.support.columns)
    }
    return vanishes(combination.expression(problem).xreplace(assumed))


def _best_end(coefficient: Expr, constraint: Constraint) -> Expr:
    if not constraint.is_range:
        return constraint.low
    return {1: constraint.high, -1: constraint.low, 0: sympy.S.Zero}[sign(coefficient)]
