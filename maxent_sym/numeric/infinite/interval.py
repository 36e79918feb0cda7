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
from maxent_sym.numeric.arithmetic import FLOATS
from maxent_sym.numeric.floats.estimate import Estimate, estimate
from maxent_sym.numeric.floats.grid import FloatGrid
from maxent_sym.numeric.floats.search import search
from maxent_sym.numeric.floats.start import guess
from maxent_sym.numeric.grid import ChebyshevMatrix, Grid
from maxent_sym.numeric.newton import Stop
from maxent_sym.symbolic.equations import Formulation

_QUICK_NODES = 512
"""A longer rule takes more time to make than a narrow peak takes on panels."""
_LOG_RHO = np.geomspace(0.005, 2, 24)


def on_gauss_rule(problem: Problem, formulation: Formulation) -> tuple[FloatGrid, Estimate] | None:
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
    most = max(_QUICK_NODES, 2 * count)
    while count <= most:
        nodes, log_weights = _rule(count)
        features = ChebyshevMatrix.at(FLOATS, (start + end) / 2 + (end - start) / 2 * nodes, order)
        grid = Grid(FLOATS, features, log_weights + log_half, targets, targets, EPSILON)
        coefficients = guess(grid) if coefficients is None else coefficients
        descent = search(grid, formulation, coefficients)
        if descent.stop != Stop.CONVERGED:
            return None
        coefficients = descent.coefficients
        needed = _nodes_needed(coefficients)
        if needed <= count:
            rule = FloatGrid(basis, grid, 2 * EPSILON, EPSILON * (2 + abs(log_weights + log_half)))
            found = estimate(rule, coefficients)
            return found and (rule, found._replace(entropy=found.dual, prior_spread=0, probabilities=None))
        count = 1 << needed.bit_length()
    return None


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
