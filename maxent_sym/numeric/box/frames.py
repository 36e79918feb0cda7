"""Where a rule on a box is centred, and how it is scaled and sheared. The choice affects only speed."""

from itertools import combinations, combinations_with_replacement, pairwise
from typing import Any

import numpy as np
import sympy
from flint import arb
from sympy import Expr

from maxent_sym.certify.box.terms import Span
from maxent_sym.certify.signs import sign
from maxent_sym.model.evaluation import ball, evaluate
from maxent_sym.model.precision import precision
from maxent_sym.model.tabulation import Floats
from maxent_sym.numeric.arithmetic import Array
from maxent_sym.numeric.box.rule import Nodes, Whitening

_BITS = 2048
_DISTANCES = [arb((3, 2 * k)) for k in range(-64, 65)]
_EXPLAINED = 0.3
"""An axis is sheared if the earlier ones explain this share of its variance. A needless shear harms heavy tails."""


def first_whitening(span: Span) -> Whitening:
    """From the means and covariances that the targets give, and otherwise from the box."""
    size = len(span.problem.variables)
    with precision(_BITS):
        centres, guesses = zip(*(_place(span, j) for j in range(size)))
        scales = [_crossing(span, centres, j) if each is None else each for j, each in enumerate(guesses)]
        correlation = np.identity(size, dtype=object) * arb(1)
        for j, k in combinations(range(size), 2):
            means = [span.mean(span.unit(*each)) for each in ((j, k), (j, j), (k, k))]
            if None not in means:
                covariance = ball(means[0] - centres[j] * centres[k])
                correlation[j, k] = correlation[k, j] = covariance / scales[j] / scales[k]
        return Whitening.near(list(map(ball, centres)), list(scales), _shear(correlation))


def is_known(span: Span) -> bool:
    """Whether exact targets give every mean and covariance, so that the first whitening is the right one."""
    axes = range(len(span.problem.variables))
    products = (each for order in (1, 2) for each in combinations_with_replacement(axes, order))
    return all(span.mean(span.unit(*each)) is not None for each in products)


def _place(span: Span, j: int) -> tuple[Any, arb | None]:
    """A centre for one axis, and a scale if its moments or its ends suggest one."""
    side = span.problem.support.sets[j]
    ends = [end for end in (side.start, side.end) if end.is_finite]

    def is_inside(value: Expr | None) -> bool:
        return value is not None and sign(value - side.start) > 0 and sign(side.end - value) > 0

    centre: Any
    mean, square = (span.rough_mean(span.unit(*[j] * order)) for order in (1, 2))
    if is_inside(mean):
        centre, scale = mean, min((abs(ball(mean - end)) for end in ends), default=None)
    elif len(ends) == 2 and not (square is not None and side.contains(0) == sympy.true):
        return (side.start + side.end) / 2, ball(side.end - side.start) / 4
    else:
        centre, scale = sympy.S.Zero if is_inside(sympy.S.Zero) else min(ends, key=abs), None
    if square is not None and (variance := ball(square - centre**2)) > 0:
        scale = variance.sqrt()
    return centre, scale.min(ball(side.end - side.start)) if scale is not None and len(ends) == 2 else scale


def _crossing(span: Span, centres: tuple[Expr, ...], j: int) -> arb:
    """How far one must go from the centre, along an axis, until each observable that can has passed its target."""
    problem, found = span.problem, []
    variable, side = problem.variables[j], problem.support.sets[j]
    with precision(256):
        for turn in (turn for turn, end in ((-1, side.start), (1, side.end)) if end.is_infinite):
            at = {x: [ball(centre)] * len(_DISTANCES) for x, centre in zip(problem.variables, centres)}
            at[variable] = [centre + turn * each for centre, each in zip(at[variable], _DISTANCES)]
            for each in (each for each in problem.constraints if variable in each.observable.free_symbols):
                target = ball(each.low if each.high.is_infinite else each.high)
                gaps = [value - target for value in evaluate(each.observable, at, len(_DISTANCES))]
                found += [d for d, (near, far) in zip(_DISTANCES, pairwise(gaps)) if near * far < 0][:1]
    return max(found, default=arb(1))


def _shear(correlation: Array) -> Floats:
    """Cholesky's factor, from balls so that a correlation may be nearer to 1 than floats can tell."""
    size = len(correlation)
    factor, shear = np.zeros((size, size), dtype=object), np.identity(size)
    for j in range(size):
        for k in range(j):
            factor[j, k] = (correlation[j, k] - factor[j, :k] @ factor[k, :k]) / factor[k, k]
        rest = arb(1) - factor[j, :j] @ factor[j, :j]
        if not rest > 1e-28:
            break
        factor[j, j] = rest.sqrt()
        if rest < 1 - _EXPLAINED:  # The same regression, on the earlier axes as they were kept.
            earlier = factor[:j, :j].astype(float)
            shear[j, :j] = factor[j, :j].astype(float) @ np.linalg.solve(earlier, shear[:j, :j])
            shear[j, j] = float(factor[j, j])
    return shear


def moved_whitening(
    old: Whitening, nodes: Nodes, probabilities: Floats, pressed: Array, growth: float
) -> Whitening | None:
    """One that suits this law, or None if the old one does. An axis `pressed` against a cut gets `growth`."""
    t, size = nodes.t.astype(float), len(nodes.t)
    weights = probabilities / (1 + (t * t).sum(axis=0) / 100)  # So that a heavy tail has a covariance.
    weights /= weights.sum()
    mean = np.where(pressed, 0, t @ weights)
    centred = t - mean[:, None]
    covariance = (centred * weights) @ centred.T + np.diag(nodes.cell.astype(float) ** 2 @ weights / 8)
    covariance[pressed], covariance[:, pressed] = 0, 0
    covariance[pressed, pressed] = growth**2
    with precision(_BITS):
        shear = old.shear.astype(object) * arb(1)
        in_u = shear @ covariance.astype(object) @ shear.T
        spreads = np.array([each.sqrt() for each in in_u.diagonal()])
        centres = [c + s * move for c, s, move in zip(old.centre, old.scale, shear @ mean.astype(object))]
        new = _shear(in_u / np.outer(spreads, spreads))
        change = np.linalg.solve(old.shear, spreads.astype(float)[:, None] * new)
        stretch = np.linalg.svd(change, compute_uv=False)
        if stretch.max() < 2 and stretch.min() > 0.45 and mean @ mean < size:
            return None
        return Whitening.near(centres, [s * each for s, each in zip(old.scale, spreads)], new)
