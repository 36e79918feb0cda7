"""Newton's method on the dual `ln Z - theta . mu + slack . |theta|`, and evidence of a minimum."""

import logging
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dpotri

from maxent_sym.energy.fitting.face import Face
from maxent_sym.energy.spins.targets import Targets

_MAX_STEPS = 400
_LAST_STEP = 1e-9
_MEAN_ERROR = 1e-15
"""The rounding error of one average, as measured against exact sums. The evidence allows ten times more."""


class Iterate(NamedTuple):
    """A point on the way. Vectors other than `theta` and `means` run over the face's free features.

    `covariance` was computed at a distance `drift` from `theta`, in the 1-norm. With slack, `gradient` is
    the shortest subgradient. `decrement` is twice the fall in `value` that `step` promises.
    """

    theta: np.ndarray
    value: float
    log_partition: float
    means: np.ndarray
    gradient: np.ndarray
    covariance: np.ndarray
    drift: float
    step: np.ndarray
    decrement: float
    left: float
    """The share of `step` that is likely to remain to be done after it."""


def iterates(face: Face, targets: Targets, start: np.ndarray | None = None, *, prove: bool = True) -> Iterator[Iterate]:
    """The iterates, until they rest or floats can do no better. On a boundary they follow a witness.

    With `prove`, they do not rest before `is_interior` holds.
    Where sums are costly, the covariance is updated by BFGS for as long as that makes good progress.
    """
    free, costly = face.free, face.sums.costly
    slack = None if targets.slack is None else targets.slack[free]
    theta = np.zeros(len(targets.means))
    theta[free] = (_independent(targets) if start is None else start)[free]

    def dual(theta: np.ndarray, log_partition: float) -> float:
        return log_partition - theta @ targets.means + (0 if slack is None else slack @ np.abs(theta[free]))

    log_partition, means, products = face.sums.averages(theta, products=True)
    value, radius, least, stalls, previous = dual(theta, log_partition), 1.0, math.inf, 0, 0.0
    for count in range(1, _MAX_STEPS + 1):
        if products is not None:
            products = products[1:, 1:] if len(free) == len(theta) - 1 else products[free[:, None], free]
            covariance = curvature = products - means[free, None] * means[free]
            anchor, age = theta, 0
        residual = (means - targets.means)[free]
        gradient = residual if slack is None else _subgradient(residual, theta[free], slack)
        miss = np.abs(gradient).max(initial=0)
        step, decrement = _direction(curvature, residual, theta[free], slack, ridge=min(miss, 1) ** 2 / 30)
        logging.getLogger(__name__).info("step %d, averages off by %.1e", count, miss)
        drift = np.abs(theta - anchor).sum() if age else 0.0
        length = np.abs(step).max(initial=0)
        # Near the minimum, each true Newton step is about a constant times the square of the last.
        squaring = not costly and length < 1e-5 and 10 * length < previous
        left = 10 * (length / previous) ** 2 if squaring else 1.0
        at = Iterate(theta, value, log_partition, means, gradient, covariance, drift, step, decrement, left)
        yield at

        stalls = stalls + 1 if least / 2 < miss < max(1e-12, 100 * targets.rounding) else 0
        least = min(least, miss)
        resting, spent = length * left < _LAST_STEP, miss < 4 * _MEAN_ERROR or stalls > 3
        if (resting or spent) and (not prove or is_interior(at)):
            return
        if (resting or spent) and drift > 2:
            products = face.sums.averages(theta, products=True)[2]
            continue
        if spent:
            return
        t, noise = radius / max(length, radius), 1e-14 * (1 + np.abs(theta).sum())
        while True:
            trial = theta.copy()
            trial[free] += t * step
            log_partition, new_means, products = face.sums.averages(trial, products=not costly)
            excess = dual(trial, log_partition) - value + t * decrement
            if excess <= 0.9 * t * decrement + noise:
                break
            t *= min(max(t * decrement / (2 * excess), 0.1), 0.5)  # The minimum of the parabola.
        radius, previous = max(1, 3 * t * length), length * (t == 1)
        if costly:
            change, age = (new_means - means)[free], age + 1
            # Had the curvature been right, `change` would be its product with the step.
            surprise = np.linalg.norm(change - curvature @ (t * step)) / np.linalg.norm(gradient)
            if surprise > 0.35 and age >= 3:
                products = face.sums.averages(trial, products=True)[2]
            else:
                curvature = _bfgs(curvature, t * step, change)
        theta, means, value = trial, new_means, dual(trial, log_partition)


def is_interior(at: Iterate, rounding: float = 0.0) -> bool:
    """Whether a minimum exists, for all targets within `rounding`.

    It does if `nu R < 1`, where `nu` is the gradient's norm in the inverse covariance and `R` twice the
    greatest such norm of `f(x) - E f`. With `d` features and a least eigenvalue `lam`, `nu R <= 4 sqrt(d) |g|
    / lam`. Moving `theta` by `drift` changes no probability, and so `lam`, by more than a factor `exp(2
    drift)`.
    """
    d = len(at.gradient)
    miss = np.linalg.norm(at.gradient) + (10 * _MEAN_ERROR + rounding) * math.sqrt(d)
    needed = 8 * math.sqrt(d) * miss * math.exp(min(2 * at.drift, 100))
    return d == 0 or dpotrf(at.covariance - needed * np.eye(d), overwrite_a=True, clean=False)[1] == 0


def errors(at: Iterate, moving: np.ndarray) -> np.ndarray:
    """An estimate of each free parameter's error, where only those in the mask `moving` can be wrong."""
    error = np.abs(at.step) * at.left
    if moving.any():
        covariance = at.covariance if moving.all() else at.covariance[np.ix_(moving, moving)]
        factor, failed = dpotrf(covariance)
        if failed:
            eigenvalues, vectors = np.linalg.eigh(covariance)
            squares = vectors**2 @ np.maximum(eigenvalues, _MEAN_ERROR / 10) ** -2.0
        else:
            upper = dpotri(factor, overwrite_c=True)[0] ** 2
            squares = upper.sum(axis=0) + upper.sum(axis=1)
        error[moving] += _MEAN_ERROR * np.sqrt(squares)
    return error


def _independent(targets: Targets) -> np.ndarray:
    theta, n = np.zeros(len(targets.means)), targets.n
    theta[1 : n + 1] = np.arctanh(np.clip(targets.means[1 : n + 1], -0.9999, 0.9999))
    return theta


def _subgradient(residual: np.ndarray, x: np.ndarray, slack: np.ndarray) -> np.ndarray:
    return residual + np.where(x == 0, np.clip(-residual, -slack, slack), slack * np.sign(x))


def _bfgs(curvature: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    expected = curvature @ step
    if min(change @ step, expected @ step) <= 1e-12 * (step @ step):
        return curvature
    return curvature + np.outer(change, change / (change @ step)) - np.outer(expected, expected / (expected @ step))


def _solve(matrix: np.ndarray, vector: np.ndarray, ridge: float) -> np.ndarray:
    """With the least ridge, from the one given, that makes the matrix positive definite in floats."""
    while len(vector):
        shifted = matrix.copy()
        shifted.flat[:: len(vector) + 1] += ridge
        _, solution, failed = dposv(shifted.T, vector, lower=True, overwrite_a=True)
        if not failed:
            return solution
        ridge = max(4 * ridge, _MEAN_ERROR)
    return vector


def _direction(
    curvature: np.ndarray, residual: np.ndarray, x: np.ndarray, slack: np.ndarray | None, ridge: float
) -> tuple[np.ndarray, float]:
    """The step to the minimum of the dual's quadratic model, and the fall that its slope promises."""
    if slack is None:
        step = _solve(curvature, -residual, ridge)
        return step, -residual @ step
    step = _lasso(curvature + ridge * np.eye(len(x)), residual, x, slack) - x
    return step, -residual @ step - slack @ (np.abs(x + step) - np.abs(x))


def _lasso(curvature: np.ndarray, residual: np.ndarray, start: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """Minimise the quadratic model plus `slack . |x|` by Newton steps within one orthant at a time."""
    x, settled = start, True
    for _ in range(4 * len(x)):
        slope = residual + curvature @ (x - start)
        gradient = _subgradient(slope, x, slack)
        signs = np.sign(x)
        if settled:
            entering = (x == 0) & (np.abs(gradient) > _MEAN_ERROR)
            if x is not start and not entering.any():
                break
            signs[entering] = -np.sign(gradient[entering])
        while True:
            active, step = np.flatnonzero(signs), np.zeros(len(x))
            step[active] = _solve(curvature[active[:, None], active], -gradient[active], 0)
            backwards = (x == 0) & (step * signs < 0)
            if not backwards.any():
                break
            signs[backwards] = 0
        crossing = (x + step) * signs < 0
        settled = not crossing.any()
        # Zeroing every parameter that crosses is quick. Stopping at the first always descends.
        jump = np.where(crossing, -x, step)
        if settled or jump @ (gradient + curvature @ jump / 2) < 0:
            x = x + jump
        else:
            reach = np.where(crossing, -x / np.where(crossing, step, 1), np.inf)
            x = np.where(reach == reach.min(), 0, x + reach.min() * step)
    return x
