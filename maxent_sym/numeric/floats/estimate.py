"""How far an answer in floats may be off. The estimate leans high, but is not a proof."""

import math
from typing import NamedTuple

import numpy as np

from maxent_sym.certify.basis import Chebyshev, Scaled
from maxent_sym.model.tabulation import EPSILON, Floats
from maxent_sym.numeric.arithmetic import Array
from maxent_sym.numeric.floats.grid import FloatGrid
from maxent_sym.numeric.newton import exponents_at, weigh

_UNDERFLOW = 800


class Estimate(NamedTuple):
    """A point near the dual's minimum, and estimates of its absolute errors that lean high."""

    coefficients: Floats
    errors: Floats
    covariance: Floats
    """How the errors go together. A multiplier's error is often far below the sum of its coefficients'."""
    means: Floats
    probabilities: Floats | None
    dual: float
    entropy: float
    prior_spread: float
    """The mean absolute deviation of `ln q`, which scales the entropy's error."""
    dual_error: float
    drift: float
    """The error in `ln p`."""
    inverse: Floats
    """The inverse Hessian, among the features that bind."""


class _Noise(NamedTuple):
    """What rounding does to the sums at one point."""

    means: Floats
    """The error in each feature's mean."""
    worst: float
    """The greatest error in an exponent."""
    typical: float
    """The error in the exponents' average."""
    coherent: float
    """What the exponents' errors add to the gradient, in the norm of the inverse Hessian."""
    reach: Array = 1.0
    """How far a unit change in each coefficient can move an exponent that matters."""


@np.errstate(all="ignore")
def estimate(floats: FloatGrid, coefficients: Floats, repeats: int = 2) -> Estimate | None:
    """Take one more step, and propagate what is left and every rounding error through the inverse Hessian.

    Returns None unless the theorem in `certify.minimum` holds with room to spare. A small residual alone
    shows nothing: near a boundary, or at high order, the inverse Hessian is huge.
    """
    grid, size = floats.grid, len(coefficients)
    exponents = exponents_at(grid, coefficients)
    p, sums = weigh(grid, exponents)
    p /= sums.total
    means, second = grid.features.sums(p, 2)
    hessian = np.asarray(second - means[:, None] * means, float)
    try:
        factor = np.linalg.inv(np.linalg.cholesky(hessian))
    except np.linalg.LinAlgError:
        return None
    inverse = factor.T @ factor
    if not (blur := size * EPSILON * inverse.trace()) < 0.01:  # The relative error of the inverse.
        return None

    is_bounded = isinstance(floats.basis, Chebyshev | Scaled)
    noise = _bounded_noise(floats, coefficients, p) if is_bounded else _noise(floats, coefficients, p, exponents)
    is_range, targets = grid.lows != grid.highs, grid.lows
    if has_ranges := is_range.any():
        slack = is_range & (coefficients == 0)
        targets = np.where(slack, means, np.where(coefficients < 0, grid.highs, grid.lows))
        binding = np.ix_(~slack, ~slack)
        inverse = np.zeros_like(hessian)
        inverse[binding] = np.linalg.inv(hessian[binding])
    response, step = inverse * noise.means, inverse @ (targets - means)
    covariance = response @ response.T + noise.coherent**2 * inverse
    # The step changes the Hessian by a factor within `exp(bend)`, so it misses by `bend` times its own H-norm.
    bend = 2 * np.add.reduce(abs(step) * noise.reach)
    miss = (bend + blur) ** 2 * abs(step @ (targets - means)) * inverse
    if repeats and bend < 0.1 and (miss.trace() > covariance.trace() or bend > 1e-5):
        return estimate(floats, coefficients + step, repeats - 1)
    covariance += miss
    errors = np.sqrt(covariance.diagonal())
    drift = 2 * np.add.reduce(errors * noise.reach) + 2 * noise.worst + bend**2
    if not drift < 1e-3:
        return None
    if has_ranges:
        margin = np.where(slack, np.minimum(means - grid.lows, grid.highs - means), abs(coefficients))
        if (is_range & (margin < drift + bend + noise.means)).any():
            return None

    dual = sums.shift + math.log(sums.total) - coefficients @ targets - step @ (targets - means) / 2
    if bend > noise.worst:
        p *= grid.features.combine(step) + (1 - step @ means)
    coefficients = coefficients + step
    dual_error = noise.typical + abs(coefficients) @ noise.means + 4 * EPSILON * (1 + abs(sums.shift))
    entropy, prior_spread = dual, 0.0
    if grid.log_weights is not None:
        entropy -= (mean_log := p @ grid.log_weights)
        prior_spread = p @ abs(grid.log_weights - mean_log)
    found = Estimate(
        coefficients, errors, covariance, targets, p, dual, entropy, prior_spread, dual_error, drift, inverse
    )
    return found if grid.epsilon == EPSILON else _shortened(found)


def _shortened(found: Estimate) -> Estimate:
    """From extended precision to float64."""
    rounding = EPSILON * abs(found.coefficients)
    found = found._replace(errors=found.errors + rounding, covariance=found.covariance + np.diag(rounding**2))
    return Estimate._make(np.asarray(each, float)[()] for each in found._replace(drift=found.drift + EPSILON))


def _bounded_noise(floats: FloatGrid, coefficients: Floats, p: Floats) -> _Noise:
    """For features within [-1, 1], one bound serves at every point."""
    size, unit = len(coefficients), floats.grid.epsilon
    if isinstance(floats.basis, Chebyshev):
        # T_k magnifies an error in t by up to k**2. Errors at distinct points average out over those with weight.
        values, spread = floats.value_noise * np.arange(1, size + 1) ** 2, min(1.0, 3 * math.sqrt(p @ p))
    else:  # An observable may take one value, with one error, at many points.
        values, spread = floats.value_noise * np.ones(size), 1.0
    exponents = abs(coefficients) @ (values + unit) + 2 * unit
    weights = 0 if floats.grid.log_weights is None else np.max(floats.weight_noise, where=p > 0, initial=0)
    typical = spread * exponents + weights
    return _Noise(spread * values + unit * _summing(p), exponents + weights, typical, typical)


def _noise(floats: FloatGrid, coefficients: Floats, p: Floats, exponents: Floats) -> _Noise:
    """For features that are large where the law is small, each point's errors count by its probability."""
    own = abs(coefficients) @ floats.value_noise + EPSILON * (2 + exponents.max() - exponents)
    prior, means = floats.weight_noise * np.ones_like(p), np.empty(len(coefficients))
    for k, (values, errors) in enumerate(zip(floats.rows, floats.value_noise)):
        sizes = abs(values)
        means[k] = 3 * np.linalg.norm((errors + own * sizes) * p) + EPSILON * _summing(p) * (sizes @ p)
    worst = ((own + prior) / leeway(exponents)).max()
    return _Noise(means, worst, p @ (own + prior), math.sqrt(p @ prior**2), reaches(floats.rows, exponents))


def reaches(rows: Floats, exponents: Floats) -> Floats:
    """How far a unit change in each row's coefficient can move an exponent that matters."""
    slack = leeway(exponents)
    return np.array([(abs(row) / slack).max() for row in rows])


def leeway(exponents: Floats) -> Floats:
    """1 for a point whose probability is a float. One that underflows may move in proportion to its depth."""
    return np.maximum(1, (exponents.max() - exponents) / _UNDERFLOW)


def _summing(p: Floats) -> float:
    """The error of a sum over the points, in last places. BLAS adds up to a few thousand terms in a row."""
    return 3 + math.sqrt(min(len(p), 4096)) / 12 + math.sqrt(len(p)) / 64
