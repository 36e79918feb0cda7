"""A start for Newton where it would crawl: the central path of a logarithmic barrier.

Newton cannot see points whose probability is exponentially small. A step that would lift one is cut short, and
a faint distant mode can take thousands of steps to move into place. Here a point of exponent `e` gets the weight
`tau / ln(1 + tau exp(-e))`: about `exp(e)` above `tau`, but `tau / depth` below it, so that every point stays in
sight. `tau` then falls until it no longer matters.
"""

from collections.abc import Callable

import numpy as np
from flint import arb

from maxent_sym.model.balls import objects
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import EPSILON, Floats
from maxent_sym.numeric.arithmetic import BALLS, FLOATS, Array
from maxent_sym.numeric.floats.estimate import leeway, reaches
from maxent_sym.numeric.floats.grid import FloatGrid
from maxent_sym.numeric.floats.orthogonal import Reached, adapt, multipliers_at
from maxent_sym.numeric.newton import exponents_at

_MAX_ROUNDS = 1000
_STEPS_PER_BASIS = 4
_USEFUL_TAU = 1e-20
_LEAST_TAU = 1e-28
"""Much below this, rounding hides whether a point is near the path."""

Exponents = Callable[[list[arb], Array], Array]
"""From multipliers and the indices of some points, `ln q + lambda . f` there, in balls."""


@np.errstate(all="ignore")
def follow_path(problem: Problem, floats: FloatGrid, exactly: Exponents) -> Reached | None:
    """A point near the end of the path, if floats can get that far. `floats` holds Chebyshev features."""
    size, count = floats.rows.shape
    multipliers, exponents = objects([arb(0)] * size), exponents_at(floats.grid, np.zeros(size))
    exponents -= np.logaddexp.reduce(exponents)
    mean = exponents.min()  # A lower bound on the exponent's mean under any law that meets the targets.
    tau, doubts, central = 0.01 * _shares(floats.rows[0]), np.zeros(count), None
    for _ in range(_MAX_ROUNDS):
        adapted = adapt(problem, floats, _curvatures(exponents, tau))
        if adapted is None:
            break
        rows, targets = np.vstack([np.ones(count), adapted.rows]), np.append(1, adapted.grid.lows)
        found = _towards_path(rows, targets, exponents, tau)
        if found is None:
            break
        step, is_central = found
        doubts += abs(step[1:]) @ adapted.value_noise + EPSILON * abs(exponents)
        exponents, mean = exponents + step @ rows, mean + step @ targets
        with precision(128 + 2 * adapted.basis.loss):
            multipliers = BALLS.from_balls(multipliers + objects(multipliers_at(adapted.basis, step[1:])))
            # An exponent that has climbed from a great depth has lost its digits on the way.
            if len(stale := np.flatnonzero(doubts > 1e-6 * leeway(exponents))):
                top = exponents.argmax()
                fresh = exactly(multipliers.tolist(), np.append(stale, top))
                exponents[stale], doubts[stale] = exponents[top] + FLOATS.from_balls(fresh[:-1] - fresh[-1]), 0
        if not mean - 1 < exponents.max() < 1:  # The targets are infeasible, or floats have lost the way.
            break
        if is_central:
            pull = abs(rows @ (_weights(exponents, tau) - np.exp(exponents)))
            is_end = pull @ reaches(rows, exponents) < 1 or tau.min() < _LEAST_TAU
            if is_end or tau.min() < _USEFUL_TAU:
                central = Reached(multipliers.tolist(), exponents, adapted.basis)
            if is_end:
                break
            tau = tau / 64
    return central


def _shares(t: Floats) -> Floats:
    """Each point's part of the barrier. One that stands alone gets more, to guard the gaps beside it."""
    order, gaps = np.argsort(t), np.empty_like(t)
    gaps[order] = np.gradient(t[order])
    return np.maximum(gaps / gaps.sum(), 1 / len(t))


def _towards_path(rows: Floats, targets: Floats, exponents: Floats, tau: Floats) -> tuple[Floats, bool] | None:
    """The sum of a few damped Newton steps, and whether they ended near the path."""
    total = np.zeros(len(rows))
    for _ in range(_STEPS_PER_BASIS):
        gradient = rows @ _weights(exponents, tau) - targets
        step = FLOATS.solve((rows * _curvatures(exponents, tau)) @ rows.T, -gradient)
        if step is None or (decrement := -gradient @ step) < 0:
            return None
        change = step @ rows
        length = _length(exponents, tau, change, step @ targets)
        exponents, total = exponents + length * change, total + length * step
        if decrement < 4 * tau.min():
            return total, True
    return (total, False) if total.any() else None


def _weights(exponents: Floats, tau: Floats) -> Floats:
    depths = np.log(tau) - exponents
    return tau / (np.maximum(depths, 0) + np.log1p(np.exp(-np.minimum(abs(depths), 700))))


def _curvatures(exponents: Floats, tau: Floats) -> Floats:
    """The derivative of each weight by its exponent."""
    return _weights(exponents, tau) ** 2 / (tau + np.exp(np.maximum(exponents, -700)))


def _length(exponents: Floats, tau: Floats, change: Floats, gain: float) -> float:
    """Nearly as far along `change` as the convex potential falls, judged by its slope."""

    def is_falling(length: float) -> bool:
        return bool(_weights(exponents + length * change, tau) @ change < gain)

    low, high = 0.0, 1.0
    while high < 8 and is_falling(high):
        low, high = high, 2 * high
    while high - low > low / 16 and high > 1e-30:
        middle = (low + high) / 2
        low, high = (middle, high) if is_falling(middle) else (low, middle)
    return low
