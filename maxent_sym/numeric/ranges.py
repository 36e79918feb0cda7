"""Ranges, by an active set: a range binds at one end with a coefficient of that sign, or is slack."""

import numpy as np

from maxent_sym.numeric.arithmetic import Array
from maxent_sym.numeric.grid import Grid
from maxent_sym.numeric.newton import Descent, Stop, exponents_at, newton, system, weigh
from maxent_sym.symbolic.equations import Formulation


def descend(grid: Grid, formulation: Formulation, start: Array, tolerance: object, max_steps: int) -> Descent:
    """Minimise the dual. Each round solves for the binding ends, then adds the range that is most violated."""
    is_range = grid.lows != grid.highs
    if len(start) and not is_range.any():
        return newton(system(grid, formulation, grid.lows), start, tolerance, max_steps)

    result = Descent(Stop.CONVERGED, start, 0 * grid.epsilon, 0)
    signs = is_range * np.array([1 if each > 0 else -1 if each < 0 else 0 for each in start], dtype=int)
    for _ in range(20 * len(start) + 1):
        active = np.flatnonzero(~is_range | (signs != 0))
        if len(active):
            ends = np.where(signs < 0, grid.highs, grid.lows)
            result = newton(system(grid, formulation, ends, active), result.coefficients, tolerance, max_steps, signs)
        else:
            result = result._replace(stop=Stop.CONVERGED, last_step=0 * grid.epsilon)
        if result.stop == Stop.CROSSED:
            signs[[not (each > 0 or each < 0) for each in result.coefficients]] = 0
            continue
        if result.stop != Stop.CONVERGED:
            return result
        violation = _worst_violation(grid, result, np.flatnonzero(is_range & (signs == 0)))
        if violation is None:
            return result
        index, signs[index] = violation
    return result._replace(stop=Stop.EXHAUSTED)


def _worst_violation(grid: Grid, result: Descent, slack: Array) -> tuple[int, int] | None:
    if not len(slack):
        return None
    weights, sums = weigh(grid, exponents_at(grid, result.coefficients))
    means = grid.features.sums(weights, 1)[0] / sums.total
    noise = 8 * result.last_step * result.last_step + 64 * grid.epsilon * (1 + abs(result.coefficients).sum())
    misses = [(grid.lows[k] - means[k], k, 1) for k in slack if means[k] + noise < grid.lows[k]]
    misses += [(means[k] - grid.highs[k], k, -1) for k in slack if means[k] - noise > grid.highs[k]]
    return max(misses, key=lambda miss: miss[0])[1:] if misses else None
