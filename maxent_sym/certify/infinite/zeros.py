"""Where a combination of the observables touches 0, by calculus: between turning points it is monotone."""

from functools import cmp_to_key
from itertools import pairwise

import sympy
from sympy import Expr, FiniteSet, Interval, S, Set, Symbol

from maxent_sym.certify.infinite.pieces import Piece, is_analytic, real_zeros, smooth_parts
from maxent_sym.certify.signs import sign
from maxent_sym.certify.witness import Combination, whole
from maxent_sym.model.problem import Problem
from maxent_sym.model.support import as_support


def zero_set(problem: Problem, combination: Combination) -> Set | None:
    """The stretches and the points at which it is 0, or None unless it is shown to be positive everywhere else.

    None too if it is 0 throughout, which shows no boundary. On an interval the value at a jump is ignored. On whole
    numbers the set holds whole numbers only.
    """
    (x,), is_interval, found = problem.variables, isinstance(problem.support, Interval), []
    parts = smooth_parts(problem, [combination.expression(problem)])
    is_positive_somewhere = False
    for part in parts:
        low, high, (function,) = part
        whole_part = Interval(low, high) if is_interval or low == high else Interval.open(low, high)
        if function.has(x):
            if (touches := _touches(part, x)) is None:
                return None
            found.append(FiniteSet(*touches) if is_interval else FiniteSet(*touches) & whole_part)
            is_positive_somewhere |= is_interval or bool(sympy.ceiling(high) - sympy.floor(low) - 1 > len(touches))
        elif (side := sign(function)) < 0:
            return None
        elif side == 0:
            found.append(whole_part)
        else:
            is_positive_somewhere = True
    zeros = sympy.Union(*(found if is_interval else (each & S.Integers for each in found)))
    return zeros if is_positive_somewhere else None


def narrowed(problem: Problem, combination: Combination) -> Problem | None:
    """The same problem on the zeros of a witness whose greatest mean is 0, if a support can be made of them."""
    zeros = zero_set(problem, combination) if sign(combination.greatest_mean(problem)) == 0 else None
    parts = [] if not zeros else list(zeros.args) if isinstance(zeros, sympy.Union) else [zeros]
    if isinstance(problem.support, Interval):
        spans = [(part.inf, part.sup) for part in parts if isinstance(part, Interval)]
        return _on_spans(problem, spans) if spans else None
    if not parts or not all(isinstance(part, FiniteSet | sympy.Range) for part in parts):
        return None
    runs = [run for part in parts for run in (map(FiniteSet, part) if isinstance(part, FiniteSet) else [part])]
    if all(run.inf.is_finite and run.sup.is_finite for run in runs):
        points = sorted(int(point) for run in runs for point in run)
        return whole(problem.with_parts(support=as_support(points, {}))).problem
    return None if all(run.sup.is_finite for run in runs) else _on_spans(problem, [(run.inf, run.sup) for run in runs])


def _on_spans(problem: Problem, spans: list[tuple[Expr, Expr]]) -> Problem:
    """The problem on the hull of these disjoint spans, with a prior that is 0 between them."""
    (x,), is_interval = problem.variables, isinstance(problem.support, Interval)
    spans = sorted(spans, key=lambda span: _IN_ORDER(span[1]))
    low, high, step = spans[0][0], spans[-1][1], 0 if is_interval else 1
    hull = Interval(low, high) if is_interval else sympy.Range(low, high) if low.is_finite else S.Integers
    gaps = [(x > end) & (x < start) for (_, end), (start, _) in pairwise(spans) if sign(start - end - step) > 0]
    if not gaps:
        return problem.with_parts(support=hull)
    inside = sympy.Piecewise((0, sympy.Or(*gaps)), (1, True))
    return problem.with_parts(support=hull, prior=inside * (problem.prior or 1))


def _compare(left: Expr, right: Expr) -> int:
    return sign(left - right)


_IN_ORDER = cmp_to_key(_compare)


def _touches(part: Piece, x: Symbol) -> list[Expr] | None:
    """The zeros on the closed piece, if the lower end of each monotone stretch is finite and not negative."""
    low, high, (function,) = part
    if not is_analytic(function, x, low, high):
        return None
    if (turns := real_zeros(slope := function.diff(x), x, low, high)) is None:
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
