"""The search in float64, with an estimate of how far the answer may be off. The estimate is not a proof."""

import math
from typing import NamedTuple

import numpy as np
from flint import arb

from maxent_sym.certify.basis import Basis, Chebyshev, Frame, Scaled
from maxent_sym.certify.tables import basis_for, has_all_powers, log_prior, table_for, target_box
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import EPSILON, Floats, approximate
from maxent_sym.numeric.arithmetic import FLOATS, Array
from maxent_sym.numeric.grid import ChebyshevMatrix, Grid, Matrix, grid_from_balls
from maxent_sym.numeric.newton import Descent, Stop, exponents_at, weigh
from maxent_sym.numeric.ranges import descend
from maxent_sym.symbolic.equations import Formulation

_COARSE_POINTS = 1000
_MAX_STEPS = 80
_MAX_NOISE = 4096 * EPSILON


class FloatGrid(NamedTuple):
    basis: Basis
    grid: Grid
    value_noise: Array
    """The error in `t` for Chebyshev features. Otherwise the error in each feature."""
    weight_noise: Array
    """The error in the log weights."""
    sample: Grid | None = None
    """A thousand points or so that stand for many, to start from."""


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


def float_grid(problem: Problem) -> FloatGrid:
    """The problem in floats. Where floats would lose the features to cancellation, balls compute them."""
    with np.errstate(all="ignore"), precision(96):
        log_weights, weight_noise = _log_prior(problem)
        found = _chebyshev(problem) if has_all_powers(problem) else _scaled(problem)
        if found is None:
            basis = basis_for(problem)
            grid = grid_from_balls(FLOATS, table_for(problem, basis), None, target_box(problem, basis), 53)
            return FloatGrid(basis, grid._replace(log_weights=log_weights), EPSILON, weight_noise)
        basis, features, noise = found
        lows, highs = map(FLOATS.from_balls, target_box(problem, basis))
    grid = Grid(FLOATS, features, log_weights, lows, highs, EPSILON)
    return FloatGrid(basis, grid, noise, weight_noise, _sample(problem, basis, grid))


def _sample(problem: Problem, basis: Basis, grid: Grid) -> Grid | None:
    assert isinstance(grid.features, Matrix)
    order, count = grid.features.rows.shape
    stride = count // max(_COARSE_POINTS, 80 * order) | 1
    if stride < 5:
        return None
    chosen = slice(stride // 2, None, stride)
    if isinstance(basis, Chebyshev) and grid.log_weights is None:  # Quantiles stand for the points far better.
        t = (problem.support.columns[0].in_order[chosen] - float(basis.frame.centre)) * float(basis.frame.scale)
        return grid._replace(features=ChebyshevMatrix.at(FLOATS, t, order))
    features = grid.features._replace(rows=np.ascontiguousarray(grid.features.rows[:, chosen]))
    return grid._replace(features=features, log_weights=None if grid.log_weights is None else grid.log_weights[chosen])


def _chebyshev(problem: Problem) -> tuple[Basis, Matrix, Array] | None:
    basis = basis_for(problem)
    assert isinstance(basis, Chebyshev)
    noise = EPSILON * (1 + 2 ** min(basis.frame.remoteness, 60))
    t = (problem.support.columns[0].floats - float(basis.frame.centre)) * float(basis.frame.scale)
    if noise > _MAX_NOISE or not 1e-290 < basis.frame.scale < 1e290:
        return None
    return basis, ChebyshevMatrix.at(FLOATS, t, len(basis.orders)), noise


def _scaled(problem: Problem) -> tuple[Basis, Matrix, Array] | None:
    rows = np.empty((len(problem.constraints), len(problem.support)))
    frames, noise = [], []
    for row, constraint in zip(rows, problem.constraints):
        values, errors = approximate(problem, constraint.observable)
        low, high, error = values.min(), values.max(), errors.max()
        if not (1e-290 < high - low < 1e290 and error < _MAX_NOISE * (high - low)):
            return None
        frames.append(frame := Frame.around(arb(low), arb(high)))
        np.multiply(values - float(frame.centre), float(frame.scale), out=row)
        noise.append(EPSILON + error * float(frame.scale))
    return Scaled(tuple(frames)), Matrix(FLOATS, rows), np.array(noise)


def _log_prior(problem: Problem) -> tuple[Floats | None, Array]:
    if problem.prior is None:
        return None, 0.0
    values, errors = approximate(problem, problem.prior)
    logs, noise = np.log(values), errors / values
    doubtful = np.flatnonzero(~((values > 1e-290) & (noise < _MAX_NOISE)))
    if len(doubtful):
        logs[doubtful], noise[doubtful] = FLOATS.from_balls(log_prior(problem.restricted_to(doubtful))), 0
    return logs, noise + EPSILON * abs(logs)


def search(
    grid: Grid,
    formulation: Formulation,
    start: Floats | None = None,
    sample: Grid | None = None,
    tolerance: float = 1e-3,
) -> Descent:
    """Newton from `start`: by default from the answer on `sample`, or else from the prior.

    The default tolerance is loose, because `estimate` takes the last steps with the sums that it needs anyway.
    """
    with np.errstate(all="ignore"):
        if start is None:
            start = np.zeros(len(grid.lows))
            rough = sample and descend(sample, formulation, start, 1e-2, _MAX_STEPS)
            start = rough.coefficients if rough and rough.stop == Stop.CONVERGED else start
        has_ranges = (grid.lows != grid.highs).any()  # Which ones bind must be settled first.
        return descend(grid, formulation, start, min(tolerance, 1e-7) if has_ranges else tolerance, _MAX_STEPS)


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
    hessian = second - means[:, None] * means
    try:
        factor = np.linalg.inv(np.linalg.cholesky(hessian))
    except np.linalg.LinAlgError:
        return None
    inverse = factor.T @ factor
    if not 100 * size * EPSILON * inverse.trace() < 1:
        return None

    if isinstance(floats.basis, Chebyshev):
        # T_k magnifies an error in t by up to k**2. Errors at distinct points average out over those with weight.
        value_noise, spread = floats.value_noise * np.arange(1, size + 1) ** 2, min(1.0, 3 * math.sqrt(p @ p))
    else:  # An observable may take one value, with one error, at many points.
        value_noise, spread = floats.value_noise * np.ones(size), 1.0
    noise = spread * value_noise + EPSILON * (2 + math.sqrt(len(p)) / 64)
    exponent_noise = abs(coefficients) @ (value_noise + EPSILON) + 2 * EPSILON
    weight_noise = 0 if grid.log_weights is None else np.max(floats.weight_noise, where=p > 0, initial=0)
    mean_noise = spread * exponent_noise + weight_noise

    is_range = grid.lows != grid.highs
    slack = is_range & (coefficients == 0)
    targets = np.where(slack, means, np.where(coefficients < 0, grid.highs, grid.lows))
    if slack.any():
        binding = np.ix_(~slack, ~slack)
        inverse = np.zeros_like(hessian)
        inverse[binding] = np.linalg.inv(hessian[binding])
    response, step = inverse * noise, inverse @ (targets - means)
    covariance = response @ response.T + mean_noise**2 * inverse
    # The step changes the Hessian by a factor within `exp(bend)`, so it misses by `bend` times its own H-norm.
    bend = 2 * abs(step).sum()
    miss = bend**2 * abs(step @ (targets - means)) * inverse
    if repeats and bend < 0.1 and (miss.trace() > covariance.trace() or bend > 1e-5):
        return estimate(floats, coefficients + step, repeats - 1)
    covariance += miss
    errors = np.sqrt(covariance.diagonal())
    drift = 2 * errors.sum() + 2 * exponent_noise + weight_noise + bend**2
    if not drift < 1e-3:
        return None
    if is_range.any():
        margin = np.where(slack, np.minimum(means - grid.lows, grid.highs - means), abs(coefficients))
        if (is_range & (margin < drift + bend + noise)).any():
            return None

    dual = sums.shift + math.log(sums.total) - coefficients @ targets - step @ (targets - means) / 2
    if bend > exponent_noise:
        p *= grid.features.combine(step) + (1 - step @ means)
    coefficients = coefficients + step
    dual_error = mean_noise + abs(coefficients) @ noise + 4 * EPSILON * (1 + abs(sums.shift))
    entropy, prior_spread = dual, 0.0
    if grid.log_weights is not None:
        entropy -= (mean_log := p @ grid.log_weights)
        prior_spread = p @ abs(grid.log_weights - mean_log)
    return Estimate(
        coefficients, errors, covariance, targets, p, dual, entropy, prior_spread, dual_error, drift, inverse
    )
