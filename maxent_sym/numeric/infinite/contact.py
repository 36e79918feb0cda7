"""Targets on the boundary of an infinite support's possibilities, where Newton would run for ever.

The candidates are one observable at its extreme, the sum or difference of two, and two that are tangent at a point
which meets both targets, as in Jensen's inequality. Samples weed them out, and `certify.infinite.zeros` decides.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

import numpy as np
import sympy
from flint import arb
from sympy import Expr, S, Set

from maxent_sym.certify.infinite.charts import typical
from maxent_sym.certify.infinite.pieces import UNRESOLVED, elementary, real_zeros, smooth_parts
from maxent_sym.certify.infinite.zeros import zero_set
from maxent_sym.certify.witness import Combination, spread
from maxent_sym.errors import UndecidedError
from maxent_sym.model.evaluation import ball, evaluate
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import Floats

_MAX_PAIRED = 40


def contact(problem: Problem) -> tuple[Combination, Set] | None:
    """A combination that is never negative and has the greatest mean 0, and the part of the support where it is 0."""
    count = len(problem.constraints)
    with precision(128), np.errstate(all="ignore"):
        values = _samples(problem)
        ends = [(float(ball(c.low)), float(ball(c.high))) for c in problem.constraints]
        for terms in _candidates(problem):
            parts = [float(c) * (values[k] - ends[k][bool(c > 0)]) for k, c in terms.items()]
            total, noise = sum(parts), 1e-9 * sum(abs(float(c) * values[k]) for k, c in terms.items())
            if np.any(total < -noise) or not np.any(total > noise):
                continue
            slopes = tuple(spread(list(terms.values()), list(terms), count, S.Zero))
            witness = Combination(-Combination(S.Zero, slopes).greatest_mean(problem), slopes)
            with suppress(UndecidedError):
                if zeros := zero_set(problem, witness):
                    return witness, zeros
    return None


def _samples(problem: Problem) -> list[Floats]:
    """Each observable across every smooth part, and at many distances from where the mass probably is."""
    (x,), (centre, width) = problem.variables, map(ball, typical(problem))
    near = [centre + side * width * arb((1, 2 * k)) for side in (-1, 1) for k in range(-4, 5)]
    points = []
    for part in smooth_parts(problem, [c.observable for c in problem.constraints]):
        low, high = ball(part.low), ball(part.high)
        across = [low + (high - low) * k / 17 for k in range(1, 17)]
        points += [ball(part.inside), *(each for each in (*near, *across) if low < each < high)]
    columns = (evaluate(c.observable, {x: points}, len(points)) for c in problem.constraints)
    return [np.array([float(arb(each)) for each in column]) for column in columns]


def _candidates(problem: Problem) -> Iterator[dict[int, Expr]]:
    places, sides = range(len(problem.constraints)), (S.One, S.NegativeOne)
    yield from ({k: side} for k in places for side in sides)
    for j, k in combinations(places[:_MAX_PAIRED], 2):
        yield from ({j: side, k: other} for side in sides for other in sides)
    for j, k, ratio in _tangents(problem):
        yield from ({j: -side * ratio, k: side} for side in sides)


def _tangents(problem: Problem) -> Iterator[tuple[int, int, Expr]]:
    """Pairs of observables that take their targets at one point, and the ratio of their slopes there."""
    (x,), support = problem.variables, problem.support
    plain = {k: elementary(c.observable) for k, c in enumerate(problem.constraints)}
    smooth = {k: each for k, each in plain.items() if each.has(x) and not each.has(*UNRESOLVED)}
    if len(smooth) < 2:
        return
    ends = [{end for end in (c.low, c.high) if end.is_finite} for c in problem.constraints]
    j = min(smooth, key=lambda k: sympy.count_ops(smooth[k]))
    for point in (root for end in ends[j] for root in real_zeros(smooth[j] - end, x, support.inf, support.sup) or []):
        for k in smooth.keys() - {j}:
            value = arb(evaluate(smooth[k], {x: [ball(point)]})[0])
            if value.is_finite() and any(value.overlaps(ball(end)) for end in ends[k]):
                ratio = (smooth[k].diff(x) / smooth[j].diff(x)).subs(x, point)
                if ratio.is_real:
                    yield j, k, ratio
