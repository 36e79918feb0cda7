"""A problem on a finite support in floats, with the size of the errors that rounding put into it."""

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
from maxent_sym.numeric.floats.start import sample
from maxent_sym.numeric.grid import ChebyshevMatrix, Grid, Matrix, grid_from_balls

_MAX_LAST_PLACES = 4096
_MAX_NOISE = _MAX_LAST_PLACES * EPSILON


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


class _LongMatrix(Matrix):
    """Rows in extended floats. The Hessian only steers, so it is summed in float64, which BLAS has."""

    def sums(self, weights: Array, order: int) -> tuple[Array, Array]:
        _, second = Matrix(FLOATS, self.rows.astype(float)).sums(weights.astype(float), order)
        return (self.rows * weights).sum(axis=1), second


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
    return FloatGrid(basis, grid, noise, weight_noise, sample(problem, basis, grid))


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
    grid = Grid(FLOATS, _LongMatrix(FLOATS, rows), log_weights, lows, highs, float(unit))
    return FloatGrid(floats.basis, grid, np.array(noise), weight_noise)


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
    doubtful = np.flatnonzero(~((values > 1e-290) & (noise < _MAX_LAST_PLACES * epsilon(kind))))
    if len(doubtful):
        logs[doubtful], noise[doubtful] = from_balls(log_prior(problem.restricted_to(doubtful)), kind), 0
    return logs, noise + epsilon(kind) * abs(logs)
