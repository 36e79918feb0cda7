"""Maximising a likelihood with SciPy's optimisers, and saying what kind of point was reached."""

import logging
import warnings
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from maxent_sym.energy.training.domain import Nodes
from maxent_sym.energy.training.likelihood import Energy, normalised
from maxent_sym.errors import InputError

_STATIONARY = 1e-6
_FLAT = 1e-6
_MAX_SIMPLEX_PARAMETERS = 6


class Optimum(StrEnum):
    GLOBAL = "global"
    """The energy is linear, so the likelihood is concave, and it has a maximum here."""
    LOCAL = "local"
    """The gradient is 0 and the likelihood falls in every direction. Another point may be better."""
    STATIONARY = "stationary"
    """The gradient is 0, but some direction is flat: parameters are redundant, or diverge."""
    UNCONVERGED = "unconverged"


class Trained(NamedTuple):
    theta: np.ndarray
    optimum: Optimum


def train_linear(energy: Energy, nodes: Nodes, data: Nodes) -> Trained:
    """By `trust-exact`, in features that are made orthonormal again under each round's law."""
    zero = np.zeros(energy.parameter_count)
    prior = np.log(nodes.weights) - energy(nodes.points, zero)
    points, prior = nodes.points[:, prior != -np.inf], prior[prior != -np.inf]
    targets = energy.mean_slopes(data, zero)
    features = targets[:, None] - energy.slopes(points, zero)
    if not (np.isfinite(features).all() and np.isfinite(prior).all() and len(prior)):
        raise undefined()
    theta, p = zero, normalised(prior)[1]
    for _ in range(8):
        # Redundant features have no spread under any law. The floor keeps the others from looking so.
        basis = _whitening(features, p + 1e-10 * normalised(-np.log1p(np.abs(features).sum(axis=0)) * 2)[1])
        f, exponents = basis.T @ features, prior + theta @ features
        if not len(f):
            return Trained(theta, Optimum.GLOBAL)

        def loss(z: np.ndarray, f: np.ndarray = f, exponents: np.ndarray = exponents) -> Any:
            value, p = normalised(exponents + z @ f)
            means = f @ p
            return value, means, (f * p) @ f.T - np.outer(means, means)

        z = _minimised(lambda z: loss(z)[:2], np.zeros(len(f)), "trust-exact", hess=lambda z: loss(z)[2])
        z = _polished(z, lambda z: loss(z)[1], lambda z: loss(z)[2])
        theta, p = theta + basis @ z, normalised(exponents + z @ f)[1]
        _, gradient, hessian = loss(z)
        least = np.linalg.eigvalsh(hessian)[0]
        if np.abs(z).max() < 1e-3 and least > 0.1 and np.abs(gradient).max() < 1e-9:
            # Features that nearly cancel, as x and x**2 do far from 0, may have lost their digits to rounding.
            noise = np.finfo(float).eps * (np.abs(targets) @ np.abs(basis)).max()
            return Trained(theta, Optimum.GLOBAL if noise < _STATIONARY else Optimum.UNCONVERGED)
    return Trained(theta, Optimum.UNCONVERGED)


def train(
    energy: Energy, nodes: Nodes, data: Nodes, starts: Sequence[np.ndarray], positive: np.ndarray, method: str
) -> Trained:
    """From each start, keeping the best. `positive` parameters are trained through their logarithms."""

    @np.errstate(all="ignore")
    def natural(z: np.ndarray) -> np.ndarray:
        return np.where(positive, np.exp(z), z)

    @np.errstate(all="ignore")
    def loss(z: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = energy.loss(natural(z), nodes, data)
        return value, gradient * np.where(positive, natural(z), 1)

    ends = []
    for number, start in enumerate(starts, 1):
        logging.getLogger(__name__).info("start %d of %d", number, len(starts))
        z = np.where(positive, np.log(np.where(positive, start, 1)), start)
        if np.isfinite(loss(z)[0]):
            ends.append(_minimised(loss, z, method))
    if not ends:
        raise undefined()
    z = min(ends, key=lambda z: loss(z)[0])

    # A parameter's unit is the change that moves the energy by about 1 where the law has its mass.
    p = energy.law(nodes, natural(z))[1]
    likely = np.random.default_rng(0).choice(len(p), 2000, p=p)
    spread = energy.slopes(nodes.points[:, likely], natural(z)).std(axis=1) * np.where(positive, natural(z), 1)
    unit = 1 / np.maximum(spread, 0.1 / (1 + np.abs(z)))

    def gradient(u: np.ndarray) -> np.ndarray:
        return loss(z + unit * u)[1] * unit

    def hessian(u: np.ndarray) -> np.ndarray:
        differences = np.array([gradient(u + step) - gradient(u - step) for step in 1e-5 * np.eye(len(u))]) / 2e-5
        return (differences + differences.T) / 2

    u = _polished(np.zeros(len(z)), gradient, hessian)
    u = u if loss(z + unit * u)[0] <= loss(z)[0] + 1e-12 else 0 * u
    slope, least = np.abs(gradient(u)).max(), np.linalg.eigvalsh(hessian(u))[0]
    if slope > _STATIONARY or least < -100 * _FLAT:
        if len(u) <= _MAX_SIMPLEX_PARAMETERS:
            u = _past_kinks(lambda u: loss(z + unit * u)[0], u)
        return Trained(natural(z + unit * u), Optimum.UNCONVERGED)
    return Trained(natural(z + unit * u), Optimum.LOCAL if least > max(_FLAT, 1e4 * slope) else Optimum.STATIONARY)


def undefined() -> InputError:
    return InputError(
        "The energy is not a finite real number on the data and the support, for the parameters tried. "
        "Narrow the support, declare parameters with positive=True, or give start=."
    )


def _minimised(loss: Callable[..., Any], start: np.ndarray, method: str, **more: Any) -> np.ndarray:
    options = {"maxiter": 200 if more else 2000} | ({"ftol": 1e-15} if method == "L-BFGS-B" else {})
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # The caller judges the end point for itself.
        found = minimize(loss, start, jac=True, method=method, tol=1e-9, options=options, **more)
    return found.x if np.isfinite(found.fun) else start


def _past_kinks(value: Callable[[np.ndarray], float], start: np.ndarray) -> np.ndarray:
    """Gradient methods stall at a kink, as of `Abs(x - a)`, before the other parameters are right."""
    simplex = start + 0.01 * np.eye(len(start) + 1, len(start), -1)
    options = {"initial_simplex": simplex, "xatol": 1e-8, "fatol": 1e-14}
    return minimize(value, start, method="Nelder-Mead", options=options).x


def _polished(z: np.ndarray, gradient: Callable[..., np.ndarray], hessian: Callable[..., np.ndarray]) -> np.ndarray:
    """Newton steps while they shrink the gradient. Optimisers stop sooner, when values no longer differ."""
    curvature, slope = hessian(z), gradient(z)
    for _ in range(4):
        step = np.linalg.lstsq(curvature, -slope, rcond=1e-8)[0]
        if np.abs(step).max() > 0.1 or np.abs(new := gradient(z + step)).max() >= np.abs(slope).max():
            break
        z, slope = z + step, new
    return z


def _whitening(features: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Columns that combine the features into ones with unit covariance, leaving out the redundant."""
    scale = np.sqrt(features**2 @ p)
    scale[scale == 0] = 1
    centred = (features - (features @ p / p.sum())[:, None]) * np.sqrt(p) / scale[:, None]
    _, sizes, directions = np.linalg.svd(np.linalg.qr(centred.T, mode="r"), full_matrices=False)
    kept = sizes > 1e-13
    return directions[kept].T / sizes[kept] / scale[:, None]
