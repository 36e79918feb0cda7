"""Looking beyond a rule's cuts for mass that it misses, out to where only the leading terms matter."""

from collections.abc import Callable
from functools import cache
from itertools import product

import numpy as np

from maxent_sym.numeric.arithmetic import Array
from maxent_sym.numeric.box_basis import Columns, Orthonormal
from maxent_sym.numeric.box_rule import DEEP, HIGH, LOW, Nodes, Rule, Whitening, Wide
from maxent_sym.numeric.box_terms import Span

_RADII = np.append(np.geomspace(1.05, 16, 12), np.geomspace(32, 1e18, 18))
"""In units of the nearest cut."""
_CLIMBS = 7
_NEGLIGIBLE = -30


def missed_mass(
    span: Span, rule: Rule, basis: Orthonormal, coefficients: Array, errors: Array, log_total: float
) -> Array | None:
    """A point in `t`, beyond the cuts, at which coefficients within `errors` of these may put mass.

    Rays are sampled on ever larger shells, and from the highest point of each shell the search climbs.
    """
    height = _height(span, rule, basis, coefficients, errors)
    rays, stencil, spacing = _directions(len(rule.axes))
    shear, radii = rule.whitening.shear, _RADII * rule.cuts[:, :DEEP].min()
    if not _is_diagonal(shear):
        along_axes = np.linalg.solve(shear, stencil[:, stencil.any(axis=0)])
        rays = np.hstack([rays, along_axes / abs(along_axes).max(axis=0)])
    points = rays[:, None, :] * radii[:, None] + 0.137  # Off any plane through the centre.
    for climb in range(_CLIMBS + 1):
        inside, heights = height(points.reshape(len(points), -1))
        inside, heights = inside.reshape(points.shape), heights.reshape(points.shape[1:])
        best = inside[:, np.arange(len(radii)), heights.argmax(axis=1)]
        if (found := heights.max(axis=1) - log_total > _NEGLIGIBLE).any():
            return best[:, found.argmax()].astype(float)
        if np.isneginf(heights).all():
            break
        points = best[:, :, None] + stencil[:, None, :] * (radii * spacing / 2.5**climb)[:, None]
    return None


@cache
def _directions(dimension: int) -> tuple[Array, Array, float]:
    """Points on the surface of a cube, the steps to a point's neighbours, and the spacing of those points."""
    count = 12 if dimension == 2 else 5
    rays, stencil = (np.array(list(product(range(-n, n + 1), repeat=dimension))).T / n for n in (count, 1))
    return rays[:, abs(rays).max(axis=0) == 1], stencil, 0.5 / count


def _is_diagonal(shear: Array) -> bool:
    return not np.tril(shear, -1).any()


def _height(
    span: Span, rule: Rule, basis: Orthonormal, coefficients: Array, errors: Array
) -> Callable[[Array], tuple[Array, Array]]:
    """The function that moves points into the box, and bounds the log of the mass around those beyond a cut."""
    whitening, shear = rule.whitening, rule.whitening.shear.astype(Wide)
    inverse = np.linalg.inv(whitening.shear).astype(Wide)
    views = [(rule, basis)]
    if not _is_diagonal(shear):
        # A shear spreads the error in a top multiplier over directions in which its observable is 0.
        plain = Whitening(whitening.centre, whitening.scale, np.identity(len(shear)))
        same = Orthonormal(Columns.of(span, plain), basis.matrix, basis.offsets, basis.frames)
        views.append((rule._replace(whitening=plain), same))
    ends = _ends(rule)

    def height(points: Array) -> tuple[Array, Array]:
        u = np.clip(shear @ points, *ends)
        t = inverse @ u
        beyond = ((t < -rule.cuts[:, LOW, None]) | (t > rule.cuts[:, HIGH, None])).any(axis=0)
        heights = np.full(len(beyond), -np.inf)
        centre, scale = whitening.in_floats[:, :, None]
        x, bounds = centre + scale * u[:, beyond], []
        for (view, features), own in zip(views, (t, u)):
            at = Nodes(own[:, beyond], x, np.full(x.shape, -1), *[x] * 4)
            rows = features.columns.at(view, at)
            middle, radius = coefficients @ features.features, errors @ abs(features.features)
            bounds.append(middle @ rows + radius @ abs(rows) + features.columns.log_prior(view, at))
        volume = np.log1p(abs(t[:, beyond]).astype(float)).sum(axis=0)
        heights[beyond] = np.fmax(np.fmin.reduce(bounds).astype(float) + volume, -np.inf)
        return t, heights

    return height


def _ends(rule: Rule) -> Array:
    """Bounds on `u`, just inside the box, where a singular observable is still finite."""
    ends = np.array([[-np.inf], [np.inf]], Wide).repeat(len(rule.axes), axis=1)
    for j, axis in enumerate(rule.axes):
        for side, place in enumerate((axis.low, axis.high)):
            if place is not None:
                ends[side, j] = rule.whitening.plane(axis.planes[place])[0] + 1e-6 * (1 - 2 * side)
    return ends[:, :, None]
