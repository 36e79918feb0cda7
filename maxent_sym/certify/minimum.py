"""From the dual's gradient and Hessian at one point, a proof that its minimum exists and is near."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from flint import arb, arb_mat, ctx

from maxent_sym.model.precision import precision

Array = Any


class Neighbourhood(NamedTuple):
    """Upper bounds on how far the minimiser lies from the point that was tested."""

    errors: list[arb]
    """In each coefficient."""
    gap: arb
    """In the dual's value."""
    inverse: arb_mat
    """The inverse Hessian at the point."""


def subgradient(means: Array, signs: Sequence[int], lows: Sequence[arb], highs: Sequence[arb]) -> list[arb]:
    """A subgradient of `ln Omega - sum min(c_k low_k, c_k high_k)` where the `c_k` have these signs.

    At `c_k = 0` any target in the range serves, and the nearest is taken. For an exact target, pass sign 1.
    """

    def nearest(mean: arb, low: arb, high: arb) -> arb:
        below = (mean - low).min(0) if low.is_finite() else arb(0)
        return below + (mean - high).max(0) if high.is_finite() else below

    return [
        mean - low if sign > 0 else mean - high if sign < 0 else nearest(mean, low, high)
        for mean, sign, low, high in zip(means, signs, lows, highs, strict=True)
    ]


def covariance(means: Array, second: Array) -> arb_mat:
    size = len(means)
    column = arb_mat(size, 1, means.tolist())
    return arb_mat(size, size, second.ravel().tolist()) - column * column.transpose()


def for_bounded_features(gradient: Sequence[arb], hessian: arb_mat, bounds: Sequence[arb]) -> Neighbourhood | None:
    """Let `H` be the covariance of features with `|g_k| <= bounds[k]`, and `gradient` a subgradient.

    Theorem. Put `nu >= |gradient|` and `R >= 2 max |g(x) - E g|`, both in the norm of `H^-1`. Along a line of
    unit `H`-norm the third derivative of `ln Omega` is at most `R` times the second, so the slope after a
    distance `r` is at least `-nu + (1 - exp(-R r)) / R`. If `nu R < 1`, it turns positive in every direction:
    a unique minimiser exists within `r = -ln(1 - nu R) / R`.
    """
    inverse = invert(hessian)
    if inverse is None:
        return None
    scales = _scales(inverse)
    nu, reach = _dot(scales, gradient), 4 * _dot(scales, bounds)
    if not nu * reach < 0.5:
        return None
    radius = 2 * nu  # As -ln(1 - u) <= 2 u for u <= 1/2.
    return Neighbourhood([(scale * radius).upper() for scale in scales], (nu * radius).upper(), inverse)


def invert(hessian: arb_mat) -> arb_mat | None:
    """The inverse to a few digits, at the least precision that shows it. It proves a covariance definite."""
    size, limit, bits = hessian.nrows(), ctx.prec, 128
    while size:
        with precision(min(bits, limit)):
            # The product rounds the entries, which makes this quick. Plain elimination widens large inverses.
            inverse = (hessian * 1).solve(arb_mat(size, size, 1), True, "lu" if size <= 64 else "precond")
        if all(inverse[k, k] > 0 and inverse[k, k].rel_accuracy_bits() > 8 for k in range(size)):
            return inverse
        if bits >= limit:
            return None
        bits *= 3
    return hessian


def _scales(inverse: arb_mat) -> list[arb]:
    """`sqrt(H^-1_kk)`: the `H^-1`-norm of unit vector k, and the most that a unit `H`-norm moves `c_k`."""
    return [inverse[k, k].upper().sqrt() for k in range(inverse.nrows())]


def _dot(scales: Sequence[arb], values: Sequence[arb]) -> arb:
    if not all(value.is_finite() for value in values):
        return arb("nan")
    return sum((scale * value.abs_upper() for scale, value in zip(scales, values, strict=True)), arb(0))
