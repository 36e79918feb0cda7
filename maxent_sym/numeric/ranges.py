"""Ranges, by an active set: a range binds at one end with a coefficient of that sign, or is slack."""

import numpy as np

from maxent_sym.numeric.arithmetic import FLOATS, Array
from maxent_sym.numeric.grid import Grid
from maxent_sym.numeric.newton import Descent, Stop, exponents_at, newton, system, weigh
from maxent_sym.symbolic.equations import Formulation

_MANY = 16


def descend(grid: Grid, formulation: Formulation, start: Array, tolerance: object, max_steps: int) -> Descent:
    """Minimise the dual. Each round solves for the binding ends, then adds the ranges that are most violated."""
    is_range = grid.lows != grid.highs
    if len(start) and not is_range.any():
        return newton(system(grid, formulation, grid.lows), start, tolerance, max_steps)

    result = Descent(Stop.CONVERGED, start, 0 * grid.epsilon, 0)
    signs = is_range * np.array([1 if each > 0 else -1 if each < 0 else 0 for each in start], dtype=int)
    batch, growth = 1, 2 if _can_add_many(grid) else 1
    for _ in range(20 * len(start) + 1):
        active = np.flatnonzero(~is_range | (signs != 0))
        if len(active):
            ends = np.where(signs < 0, grid.highs, grid.lows)
            result = newton(system(grid, formulation, ends, active), result.coefficients, tolerance, max_steps, signs)
        else:
            result = result._replace(stop=Stop.CONVERGED, last_step=0 * grid.epsilon)
        if result.stop == Stop.CROSSED:
            signs[[not (each > 0 or each < 0) for each in result.coefficients]] = 0
            batch = max(1, batch // 4)
            continue
        if result.stop != Stop.CONVERGED:
            return result
        violations = _violations(grid, result, np.flatnonzero(is_range & (signs == 0)))
        if not violations:
            return result
        for index, side in violations[:batch]:
            signs[index] = side
        batch = min(growth * batch, len(start))
    return result._replace(stop=Stop.EXHAUSTED)


def _can_add_many(grid: Grid) -> bool:
    """Whether many ranges may start to bind in one round. Dependent ones would share a multiplier among them."""
    if grid.arithmetic is not FLOATS or len(grid.lows) < _MANY:
        return False
    weights, sums = weigh(grid, exponents_at(grid, np.zeros(len(grid.lows))))
    means, second = grid.features.sums(weights / sums.total, 2)
    return bool(np.isfinite(second).all() and np.linalg.eigvalsh(second - np.outer(means, means))[0] > 1e-10)


def _violations(grid: Grid, result: Descent, slack: Array) -> list[tuple[int, int]]:
    """Each slack range that is missed, and the sign of its coefficient once it binds. The worst come first."""
    if not len(slack):
        return []
    weights, sums = weigh(grid, exponents_at(grid, result.coefficients))
    means = grid.features.sums(weights, 1)[0] / sums.total
    noise = 8 * result.last_step * result.last_step + 64 * grid.epsilon * (1 + abs(result.coefficients).sum())
    misses = [(grid.lows[k] - means[k], k, 1) for k in slack if means[k] + noise < grid.lows[k]]
    misses += [(means[k] - grid.highs[k], k, -1) for k in slack if means[k] - noise > grid.highs[k]]
    return [miss[1:] for miss in sorted(misses, key=lambda miss: -miss[0])]
