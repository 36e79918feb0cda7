"""Looking beyond a rule's cuts for mass that it misses, out to where only the leading terms matter."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise, product
from typing import Any

import numpy as np
from flint import arb

from maxent_sym.model.precision import precision
from maxent_sym.numeric.arithmetic import Array
from maxent_sym.numeric.box.basis import Orthonormal
from maxent_sym.numeric.box.rule import DEEP, HIGH, LOW, WIDE_EPSILON, Nodes, Rule, Wide, to_ball, wide
from maxent_sym.numeric.box.values import Values

_RADII = np.append(np.geomspace(1.05, 16, 12), np.geomspace(32, 1e18, 18))
"""In units of the nearest cut."""
_CLIMBS = 7
_NEGLIGIBLE = -30
_INSET = 1e-6
_ROUNDING = 64 * WIDE_EPSILON


def missed_mass(rule: Rule, basis: Orthonormal, coefficients: Array, errors: Array, log_total: Any) -> Array | None:
    """A point in `t`, beyond the cuts, at which coefficients within `errors` of these may put mass.

    Rays are sampled on ever larger shells, and from the highest point of each shell the search climbs.
    """
    height = _height(rule, basis, coefficients, errors, log_total)
    rays, stencil, spacing = _directions(len(rule.axes))
    shear, radii = rule.whitening.shear, _RADII * rule.cuts[:, :DEEP].min()
    if np.tril(shear, -1).any():
        along_axes = np.linalg.solve(shear, stencil[:, stencil.any(axis=0)])
        rays = np.hstack([rays, along_axes / abs(along_axes).max(axis=0)])
    inside, heights = height(_landmarks(rule))
    if heights.max() > _NEGLIGIBLE:
        return inside[:, heights.argmax()].astype(float)
    points = rays[:, None, :] * radii[:, None] + 0.137  # Off any plane through the centre.
    for climb in range(_CLIMBS + 1):
        inside, heights = height(points.reshape(len(points), -1))
        inside, heights = inside.reshape(points.shape), heights.reshape(points.shape[1:])
        best = inside[:, np.arange(len(radii)), heights.argmax(axis=1)]
        if (found := heights.max(axis=1) > _NEGLIGIBLE).any():
            return best[:, found.argmax()].astype(float)
        if np.isneginf(heights).all():
            break
        points = best[:, :, None] + stencil[:, None, :] * (radii * spacing / 2.5**climb)[:, None]
    return None


def _landmarks(rule: Rule) -> Array:
    """Points in `t` on and between the planes that are parallel to a side, where a small feature may hide."""
    marks = []
    for axis in rule.axes:
        levels = sorted(rule.whitening.plane(each)[0] for each in axis.planes if not any(each[1:]))
        marks.append([Wide(0.137), *levels, *((a + b) / 2 for a, b in pairwise(levels))])
    return np.linalg.inv(rule.whitening.shear) @ np.array(list(product(*marks))).T


@cache
def _directions(dimension: int) -> tuple[Array, Array, float]:
    """Points on the surface of a cube, the steps to a point's neighbours, and the spacing of those points."""
    count = 12 if dimension == 2 else 5
    rays, stencil = (np.array(list(product(range(-n, n + 1), repeat=dimension))).T / n for n in (count, 1))
    return rays[:, abs(rays).max(axis=0) == 1], stencil, 0.5 / count


def _height(
    rule: Rule, basis: Orthonormal, coefficients: Array, errors: Array, log_total: Any
) -> Callable[[Array], tuple[Array, Array]]:
    """The function that moves points into the box, and bounds the log of the mass around those beyond a cut."""
    columns, shear, ends = basis.columns, rule.whitening.shear.astype(Wide), _ends(rule)
    inverse, (centre, scale) = np.linalg.inv(rule.whitening.shear), rule.whitening.in_floats[:, :, None]
    places = np.array([[[axis.low or 0], [axis.high or 0]] for axis in rule.axes]).swapaxes(0, 1)
    middle, radius = coefficients @ basis.features, errors @ abs(basis.features)

    def in_observables(at: Nodes) -> Array:
        """A shear spreads the error in a top multiplier over directions in which its observable is 0."""
        with precision(basis.loss):
            balls = list(map(arb, map(to_ball, coefficients), errors.astype(float).tolist()))
            multipliers = basis.multipliers(balls)
            constant = wide(sum((each.mid() * offset for each, offset in zip(balls, basis.offsets)), arb(0)))
        values = Values(columns.problem.variables, rule, at)
        total = constant + errors @ abs(basis.features[:, 0]) + _ROUNDING * abs(constant)
        for multiplier, constraint in zip(multipliers, columns.problem.constraints):
            if not multiplier.is_zero():
                term, own = values.of(constraint.observable), wide(multiplier)
                slack = wide(multiplier.rad()) + _ROUNDING * abs(own)
                total = total + np.maximum((own + slack) * term, (own - slack) * term)
        return total

    def height(points: Array) -> tuple[Array, Array]:
        u = np.clip(free := shear @ points, *ends)
        t = np.where((u == free).all(axis=0), points, inverse @ u)
        beyond = ((t < -rule.cuts[:, LOW, None]) | (t > rule.cuts[:, HIGH, None])).any(axis=0)
        x, side = centre + scale * u, np.sign(u - free)
        nearest = np.select([side > 0, side < 0], places, -1)
        at = Nodes(t, x, nearest, side * _INSET, *[side] * 3).take(beyond)
        rows = np.vstack([columns.powers(at.t), columns.rest(rule, at)])
        base = columns.log_prior(rule, at) + np.log1p(abs(at.t).astype(float)).sum(axis=0) - log_total
        base += _log_size(rule, basis, at, rows)
        bounds = middle @ rows + radius @ abs(rows)
        if (doubtful := ~(bounds + base < _NEGLIGIBLE)).any():
            bounds[doubtful] = np.fmin(bounds[doubtful], in_observables(at.take(doubtful)))
        heights = np.full(len(beyond), -np.inf)
        heights[beyond] = np.fmax(bounds + base, -np.inf)
        return t, heights

    return height


def _log_size(rule: Rule, basis: Orthonormal, at: Nodes, rows: Array) -> Array:
    """About the log of the largest feature: far mass that is too light to count may still spoil a mean."""
    sizes = np.log1p(abs(basis.features).max(axis=0, initial=0) @ abs(rows))
    if (overflown := ~np.isfinite(sizes)).any() and basis.columns.others:
        values = Values(basis.columns.problem.variables, rule, at.take(overflown))
        sizes[overflown] = np.fmax.reduce([values.log_size(each) for each in basis.columns.others], initial=0)
    return sizes


def _ends(rule: Rule) -> Array:
    """Bounds on `u`, just inside the box, where a singular observable is still finite."""
    ends = np.array([[-np.inf], [np.inf]], Wide).repeat(len(rule.axes), axis=1)
    for j, axis in enumerate(rule.axes):
        for side, place in enumerate((axis.low, axis.high)):
            if place is not None:
                ends[side, j] = rule.whitening.plane(axis.planes[place])[0] + _INSET * (1 - 2 * side)
    return ends[:, :, None]
