"""Where a combination of the observables touches 0, by calculus: between turning points it is monotone."""

from functools import cmp_to_key
from itertools import pairwise

import sympy
from sympy import Expr, FiniteSet, Interval, S, Set, Symbol

from maxent_sym.certify.infinite.pieces import UNRESOLVED, Piece, real_zeros, smooth_parts
from maxent_sym.certify.signs import sign
from maxent_sym.certify.witness import Combination, whole
from maxent_sym.model.problem import Problem
from maxent_sym.model.support import as_support


def zero_set(problem: Problem, combination: Combination) -> Set | None:
    """The stretches and the points at which it is 0, or None unless it is shown to be positive everywhere else.

    On an interval the value at a jump is ignored. On whole numbers the set holds whole numbers only.
    """
    (x,), is_interval, found = problem.variables, isinstance(problem.support, Interval), []
    for part in smooth_parts(problem, [combination.expression(problem)]):
        low, high, (function,) = part
        if function.has(x):
            if (touches := _touches(part, x)) is None:
                return None
            found.append(FiniteSet(*touches) if is_interval else FiniteSet(*touches) & Interval.open(low, high))
        elif (side := sign(function)) < 0:
            return None
        elif side == 0:
            found.append(Interval(low, high) if is_interval or low == high else Interval.open(low, high))
    return sympy.Union(*(found if is_interval else (each & S.Integers for each in found)))


def narrowed(problem: Problem, combination: Combination) -> Problem | None:
    """The same problem on the zeros of a witness whose greatest mean is 0, if a support can be made of them."""
    zeros = zero_set(problem, combination) if sign(combination.greatest_mean(problem)) == 0 else None
    parts = [] if not zeros else list(zeros.args) if isinstance(zeros, sympy.Union) else [zeros]
    if isinstance(problem.support, Interval):
        if not (stretches := [part for part in parts if isinstance(part, Interval)]):
            return None
        hull = Interval(sympy.Min(*(each.inf for each in stretches)), sympy.Max(*(each.sup for each in stretches)))
        if len(stretches) == 1:
            return problem.with_parts(support=hull)
        (x,), ordered = problem.variables, sorted(stretches, key=lambda each: _IN_ORDER(each.sup))
        gaps = ((x > left.sup) & (x < right.inf) for left, right in pairwise(ordered))
        inside = sympy.Piecewise((0, sympy.Or(*gaps)), (1, True))
        return problem.with_parts(support=hull, prior=inside * (problem.prior or 1))
    if not parts or not all(isinstance(each, FiniteSet | sympy.Range) and each.inf.is_finite for each in parts):
        return None
    points = sorted(int(point) for each in parts if each.sup.is_finite for point in each)
    if not (rays := [each for each in parts if not each.sup.is_finite]):
        return whole(problem.with_parts(support=as_support(points, {}))).problem
    start = int(rays[0].inf) - len(points)
    is_ray = points == list(range(start, start + len(points)))
    return problem.with_parts(support=sympy.Range(start, sympy.oo)) if is_ray else None


def _compare(left: Expr, right: Expr) -> int:
    return sign(left - right)


_IN_ORDER = cmp_to_key(_compare)


def _touches(part: Piece, x: Symbol) -> list[Expr] | None:
    """The zeros on the closed piece, if the lower end of each monotone stretch is finite and not negative."""
    low, high, (function,) = part
    if function.has(*UNRESOLVED) or (turns := real_zeros(slope := function.diff(x), x, low, high)) is None:
        return None
    zeros = []
    for start, end in pairwise([low, *sorted(set(turns), key=_IN_ORDER), high]):
        direction = sign(slope.subs(x, Piece(start, end, ()).inside))
        lowest = start if direction > 0 else end
        value = function.subs(x, lowest) if direction and lowest.is_finite else S.NaN
        if not value.is_real or value.has(sympy.AccumBounds) or (side := sign(value)) < 0:
            return None
        zeros += [lowest] * (side == 0)
    return zeros
