"""The quick route for power moments on a bounded interval: one Gauss rule, in floats."""

import math
from functools import cache

import numpy as np

from maxent_sym.certify.basis import Basis, Chebyshev, Frame
from maxent_sym.certify.infinite.setting import gauss
from maxent_sym.certify.tables import target_box
from maxent_sym.model.evaluation import ball
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import EPSILON, Floats
from maxent_sym.numeric import floats
from maxent_sym.numeric.arithmetic import FLOATS
from maxent_sym.numeric.grid import ChebyshevMatrix, Grid
from maxent_sym.numeric.newton import Stop
from maxent_sym.symbolic.equations import Formulation

_MAX_NODES = 1 << 14
_LOG_RHO = np.geomspace(0.005, 2, 24)


def on_gauss_rule(problem: Problem, formulation: Formulation) -> tuple[Basis, floats.Estimate] | None:
    """The estimate for a rule whose own error is below rounding, or None if floats find no such answer."""
    assert problem.orders
    order = len(problem.orders)
    with precision(1024):
        low, high = ball(problem.support.start), ball(problem.support.end)
        basis = Chebyshev(Frame.around(low.lower(), high.upper()), problem.orders)
        start, end = float(basis.frame(low)), float(basis.frame(high))
        log_half = float(((high - low) / 2).log())
    with precision(96):
        targets = FLOATS.from_balls(target_box(problem, basis)[0])
    coefficients, count = np.zeros(order), 1 << (6 * order + 15).bit_length()
    while count <= _MAX_NODES:
        nodes, log_weights = _rule(count)
        features = ChebyshevMatrix.at(FLOATS, (start + end) / 2 + (end - start) / 2 * nodes, order)
        grid = Grid(FLOATS, features, log_weights + log_half, targets, targets, EPSILON)
        descent = floats.search(grid, formulation, coefficients)
        if descent.stop != Stop.CONVERGED:
            return None
        coefficients = descent.coefficients
        needed = _nodes_needed(coefficients)
        if needed <= count:
            noise = EPSILON * (2 + abs(log_weights + log_half))
            estimate = floats.estimate(floats.FloatGrid(basis, grid, 2 * EPSILON, noise), coefficients)
            return estimate and (
                basis,
                estimate._replace(entropy=estimate.dual, prior_spread=0, probabilities=None),
            )
        count = 1 << needed.bit_length()
    return None


@cache
def _rule(count: int) -> tuple[Floats, Floats]:
    with precision(128):
        nodes, log_weights = gauss(count)
        return FLOATS.from_balls(nodes), FLOATS.from_balls(log_weights)


def _nodes_needed(coefficients: Floats) -> int:
    """From the bound in `certify.infinite.integrand`. By Jensen, the integral is at least `exp(-|c|)`."""
    orders = np.arange(1, len(coefficients) + 1)
    growth = np.cosh(np.minimum(np.outer(_LOG_RHO, orders), 600))
    log_size = (growth + 1) @ abs(coefficients) + 2 * np.log(growth[:, -1])
    return math.ceil(min(((log_size + 46) / (2 * _LOG_RHO)).min(), 1e9)) + 1
