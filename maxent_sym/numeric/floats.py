"""The search in float64, with an estimate of how far the answer may be off. The estimate is not a proof."""

import math
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from maxent_sym.certify.basis import AnyBasis, Basis, Chebyshev, Frame, Scaled
from maxent_sym.certify.tables import basis_for, has_all_powers, log_prior, table_for, target_box
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import EPSILON, Floats, approximate
from maxent_sym.model.vectorised import epsilon, from_balls
from maxent_sym.numeric.arithmetic import FLOATS, Array
from maxent_sym.numeric.grid import ChebyshevMatrix, Grid, Matrix, grid_from_balls
from maxent_sym.numeric.newton import Descent, Stop, exponents_at, weigh
from maxent_sym.numeric.ranges import descend
from maxent_sym.symbolic.equations import Formulation

_COARSE_POINTS = 1000
_MAX_STEPS = 80
_MAX_NOISE = 4096 * EPSILON
_UNDERFLOW = 800


class FloatGrid(NamedTuple):
    basis: AnyBasis
    grid: Grid
    value_noise: Array
    """The error in `t` for Chebyshev features, in each feature for scaled ones, and otherwise in each value."""
    weight_noise: Array
    """The error in the log weights."""
    sample: Grid | None = None
    """A thousand points or so that stand for many, to start from."""

    @property
    def rows(self) -> Floats:
        assert isinstance(self.grid.features, Matrix)
        return self.grid.features.rows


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


def extended(problem: Problem, floats: FloatGrid) -> FloatGrid | None:
    """The same scaled features in NumPy's longest floats, where the machine has any longer than float64."""
    assert isinstance(floats.basis, Scaled)
    kind, unit = np.longdouble, epsilon(np.longdouble)
    if unit >= EPSILON:
        return None
    rows, noise = np.empty(floats.rows.shape, kind), []
    with np.errstate(all="ignore"), precision(128):
        for row, constraint, frame in zip(rows, problem.constraints, floats.basis.frames):
            values, errors = approximate(problem, constraint.observable, kind)
            centre, scale = from_balls([frame.centre, frame.scale], kind)
            row[:] = (values - centre) * scale
            noise.append(float(unit + (errors.max() + unit * abs(centre)) * scale))
        log_weights, weight_noise = _log_prior(problem, kind)
        lows, highs = (from_balls(ends, kind) for ends in target_box(problem, floats.basis))
    grid = Grid(FLOATS, Matrix(FLOATS, rows), log_weights, lows, highs, float(unit))
    return FloatGrid(floats.basis, grid, np.array(noise), weight_noise)


def _sample(problem: Problem, basis: Basis, grid: Grid) -> Grid | None:
    assert isinstance(grid.features, Matrix)
    order, count = grid.features.rows.shape
    stride = count // max(_COARSE_POINTS, 80 * order) | 1
    if stride < 5:
        return None
    if isinstance(basis, Chebyshev) and grid.log_weights is None:
        centre, scale = float(basis.frame.centre), float(basis.frame.scale)
        nodes, weights = _binned((problem.support.columns[0].in_order - centre) * scale, 4 * stride)
        return grid._replace(features=ChebyshevMatrix.at(FLOATS, nodes, order), log_weights=np.log(weights))
    chosen = slice(stride // 2, None, stride)
    features = grid.features._replace(rows=np.ascontiguousarray(grid.features.rows[:, chosen]))
    return grid._replace(features=features, log_weights=None if grid.log_weights is None else grid.log_weights[chosen])


def _binned(t: Floats, most: int) -> tuple[Floats, Floats]:
    """Two weighted nodes for each run of sorted points, with its mean and variance. No run is long or wide."""
    cuts = np.sort(np.append(np.arange(0, len(t), most), t.searchsorted(np.linspace(t[0], t[-1], len(t) // most))))
    starts = cuts[np.diff(cuts, append=len(t)) > 0]
    counts = np.diff(starts, append=len(t))
    means = np.add.reduceat(t, starts) / counts
    spreads = np.sqrt(abs(np.add.reduceat(t * t, starts) / counts - means**2))
    return np.append(means - spreads, means + spreads), np.tile(counts / 2, 2)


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
        is_constant = high == low and not error
        if not (is_constant or (1e-290 < high - low < 1e290 and error < _MAX_NOISE * (high - low))):
            return None
        frames.append(frame := Frame.around(arb(low), arb(high)))
        np.multiply(values - float(frame.centre), float(frame.scale), out=row)
        noise.append(EPSILON + error * float(frame.scale))
    return Scaled(tuple(frames)), Matrix(FLOATS, rows), np.array(noise)


def _log_prior(problem: Problem, kind: Any = np.float64) -> tuple[Floats | None, Array]:
    if problem.prior is None:
        return None, 0.0
    values, errors = approximate(problem, problem.prior, kind)
    logs, noise = np.log(values), errors / values
    doubtful = np.flatnonzero(~((values > 1e-290) & (noise < 4096 * epsilon(kind))))
    if len(doubtful):
        logs[doubtful], noise[doubtful] = from_balls(log_prior(problem.restricted_to(doubtful)), kind), 0
    return logs, noise + epsilon(kind) * abs(logs)


def minimise(floats: FloatGrid, formulation: Formulation) -> tuple[Descent, Estimate | None]:
    """Search from the prior. The answer on a sample is often so close that `estimate` can finish from there."""
    is_powers = isinstance(floats.basis, Chebyshev)
    start = guess(floats.sample or floats.grid) if is_powers else np.zeros(len(floats.grid.lows))
    if floats.sample and (rough := search(floats.sample, formulation, start)).stop == Stop.CONVERGED:
        start = rough.coefficients
        if found := estimate(floats, start):
            return rough, found
    descent = search(floats.grid, formulation, start)
    return descent, estimate(floats, descent.coefficients) if descent.stop == Stop.CONVERGED else None


@np.errstate(all="ignore")
def guess(grid: Grid) -> Floats:
    """A start that saves about three steps, for exact targets.

    The prior times some combination of the features meets the targets. Fitting the log of that combination,
    weighted by the law that it makes, meets them again to first order in the misfit.
    """
    assert isinstance(grid.features, Matrix)
    size, count = grid.features.rows.shape
    design = np.concatenate([np.ones((1, count)), grid.features.rows])
    weighted = design if grid.log_weights is None else design * np.exp(grid.log_weights - grid.log_weights.max())
    gram, fit = weighted @ design.T, None
    if (combination := FLOATS.solve(gram, np.concatenate([[1], grid.lows]) * gram[0, 0])) is not None:
        ratio = np.maximum(combination @ design, 0.005)
        weighted = weighted * ratio
        fit = FLOATS.solve(weighted @ design.T, weighted @ np.log(ratio))
    return fit[1:] if fit is not None and np.add.reduce(abs(fit)) < 100 else np.zeros(size)


def search(grid: Grid, formulation: Formulation, start: Floats, tolerance: float = 1e-3) -> Descent:
    """The default tolerance is loose, because `estimate` takes the last steps with the sums that it needs anyway."""
    with np.errstate(all="ignore"):
        has_ranges = (grid.lows != grid.highs).any()  # Which ones bind must be settled first.
        return descend(grid, formulation, start, min(tolerance, 1e-7) if has_ranges else tolerance, _MAX_STEPS)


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
    prior, slack = floats.weight_noise * np.ones_like(p), leeway(exponents)
    means, reach = np.empty((2, len(coefficients)))
    for k, (values, errors) in enumerate(zip(floats.rows, floats.value_noise)):
        sizes = abs(values)
        means[k] = 3 * np.linalg.norm((errors + own * sizes) * p) + EPSILON * _summing(p) * (sizes @ p)
        reach[k] = (sizes / slack).max()
    return _Noise(means, ((own + prior) / slack).max(), p @ (own + prior), math.sqrt(p @ prior**2), reach)


def leeway(exponents: Floats) -> Floats:
    """1 for a point whose probability is a float. One that underflows may move in proportion to its depth."""
    return np.maximum(1, (exponents.max() - exponents) / _UNDERFLOW)


def _summing(p: Floats) -> float:
    """The error of a sum over the points, in last places. BLAS adds up to a few thousand terms in a row."""
    return 3 + math.sqrt(min(len(p), 4096)) / 12 + math.sqrt(len(p)) / 64
