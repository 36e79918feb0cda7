"""The quick route for power moments on a bounded interval: one Gauss rule, in floats."""

import math
from functools import cache, lru_cache

import numpy as np

from maxent_sym.certify.basis import Chebyshev, Frame
from maxent_sym.certify.infinite.setting import gauss
from maxent_sym.certify.tables import target_box
from maxent_sym.model.evaluation import ball
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import EPSILON, Floats
from maxent_sym.numeric import floats
from maxent_sym.numeric.arithmetic import FLOATS, Array
from maxent_sym.numeric.grid import ChebyshevMatrix, Grid
from maxent_sym.numeric.newton import Stop
from maxent_sym.symbolic.equations import Formulation

_MAX_NODES = 1 << 14
_FLOOR = 3e-3
_LOG_RHO = np.geomspace(0.005, 2, 24)


def on_gauss_rule(problem: Problem, formulation: Formulation) -> tuple[floats.FloatGrid, floats.Estimate] | None:
    """A rule whose own error is below rounding, and the estimate on it, or None if floats find no such answer."""
    assert problem.orders
    order = len(problem.orders)
    with precision(1024):
        low, high = ball(problem.support.start), ball(problem.support.end)
        basis = Chebyshev(Frame.around(low.lower(), high.upper()), problem.orders)
        start, end = float(basis.frame(low)), float(basis.frame(high))
        log_half = float(((high - low) / 2).log())
    with precision(96):
        targets = FLOATS.from_balls(target_box(problem, basis)[0])
    if not abs(targets).max() < 1:  # No density has such a mean of a Chebyshev polynomial.
        return None
    coefficients, count = None, 1 << (6 * order + 15).bit_length()
    while count <= _MAX_NODES:
        nodes, log_weights = _rule(count)
        features = ChebyshevMatrix.at(FLOATS, (start + end) / 2 + (end - start) / 2 * nodes, order)
        grid = Grid(FLOATS, features, log_weights + log_half, targets, targets, EPSILON)
        coefficients = _start(features.rows, targets) if coefficients is None else coefficients
        descent = floats.search(grid, formulation, coefficients)
        if descent.stop != Stop.CONVERGED:
            return None
        coefficients = descent.coefficients
        needed = _nodes_needed(coefficients)
        if needed <= count:
            rule = floats.FloatGrid(basis, grid, 2 * EPSILON, EPSILON * (2 + abs(log_weights + log_half)))
            found = floats.estimate(rule, coefficients)
            return found and (rule, found._replace(entropy=found.dual, prior_spread=0, probabilities=None))
        count = 1 << needed.bit_length()
    return None


def _start(rows: Floats, targets: Floats) -> Array:
    """Fit the log of the polynomial density that has these moments, weighted by that density.

    The fit meets the targets to first order in its own misfit, which saves about half of Newton's steps.
    """
    order, count = rows.shape
    design = np.concatenate([np.ones((1, count)), rows])
    projection = _projection(count, order)
    density = np.maximum(projection[0] + targets @ projection[1:], _FLOOR)
    weighted = design * (np.exp(_rule(count)[1]) * density)
    return np.linalg.solve(weighted @ design.T, weighted @ np.log(density))[1:]


@lru_cache(16)
def _projection(count: int, order: int) -> Array:
    """From the means of `T_0` to `T_order`, to the values at the nodes of the polynomial density that has them."""
    nodes, log_weights = _rule(count)
    design = np.polynomial.chebyshev.chebvander(nodes, order).T
    return np.linalg.solve((design * np.exp(log_weights)) @ design.T, design)


@cache
def _rule(count: int) -> tuple[Floats, Floats]:
    with precision(128):
        nodes, log_weights = gauss(count)
        return FLOATS.from_balls(nodes), FLOATS.from_balls(log_weights)


def _nodes_needed(coefficients: Floats) -> int:
    """From the bound in `certify.infinite.integrand`. By Jensen, the integral is at least `exp(-|c|)`."""
    slopes, constants = _node_counts(len(coefficients))
    return math.ceil(min((slopes @ abs(coefficients) + constants).min(), 1e9)) + 1


@lru_cache(16)
def _node_counts(order: int) -> tuple[Floats, Floats]:
    """For each ellipse, the nodes that a unit of each coefficient costs, and those that the features cost."""
    growth = np.cosh(np.minimum(np.outer(_LOG_RHO, np.arange(1, order + 1)), 600))
    return (growth + 1) / (2 * _LOG_RHO[:, None]), (np.log(growth[:, -1]) + 23) / _LOG_RHO
