"""Pseudo-likelihood: the parameters under which each spin is best predicted from the others."""

import logging
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.span import has_full_rank
from maxent_sym.energy.spins.targets import Targets

_CACHED_CELLS = 2**16
_CERTAIN = -80
"""Log-odds against the observed value that stand for 0, and still have an exponential in float32."""


class Linear(NamedTuple):
    """A change of variables to `theta`, and its transpose for gradients."""

    forward: Callable[[np.ndarray], np.ndarray]
    backward: Callable[[np.ndarray], np.ndarray]


class Conditionals:
    """Minus the log of each spin's conditional probability, summed over spins and averaged over the data.

    A spin is `movable` in a pattern unless to flip it would make the quadratic `cover` positive.
    """

    def __init__(self, targets: Targets, cover: np.ndarray | None, dtype: type) -> None:
        assert targets.patterns is not None and targets.shares is not None
        self.x = quadratic.augmented(targets.patterns, dtype)
        self.shares: np.ndarray = targets.shares.astype(dtype)
        self.movable = None if cover is None else self.x @ quadratic.to_matrix(cover) == 0

    def _odds(self, matrix: np.ndarray, rows: slice) -> np.ndarray:
        """Against each observed spin. The column of `x_0` is 0."""
        odds = self.x[rows] @ matrix
        odds *= self.x[rows]
        odds.clip(_CERTAIN / 2, -_CERTAIN, out=odds)
        np.exp(odds, out=odds)
        odds[:, 0] = 0
        if self.movable is not None:
            odds *= self.movable[rows]
        return odds

    def __call__(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        matrix = quadratic.to_matrix(-2 * theta).astype(self.x.dtype)
        loss, gradient = 0.0, np.zeros(matrix.shape)
        step = max(_CACHED_CELLS // len(matrix), 256)
        for start in range(0, len(self.x), step):
            rows = slice(start, start + step)
            odds, shares = self._odds(matrix, rows), self.shares[rows]
            total = odds + 1
            odds /= total
            loss += (np.log(total, out=total) @ np.ones(len(matrix), total.dtype)) @ shares.astype(float)
            odds *= self.x[rows]
            gradient += (self.x[rows].T * shares) @ odds
        np.fill_diagonal(gradient, 0)
        return loss, -2 * quadratic.to_vector(gradient + gradient.T)

    def certain(self, theta: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Where a spin is predicted so well that the gradient would not show a run to infinity."""
        odds = self._odds(quadratic.to_matrix(-2 * theta).astype(self.x.dtype), slice(None))
        return odds < np.minimum(30 * max(np.abs(gradient).max(), 1e-13) / (self.shares + 1e-30), 0.02)[:, None]


def fit_pseudo(targets: Targets, cover: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The parameters, and those that the conditionals do not fix, as `Law.loose` marks them.

    With slack, the penalty on a coupling is doubled, since it serves two conditionals.
    """
    loss = Conditionals(targets, cover, np.float32)
    if targets.slack is not None:
        return _penalised(loss, targets), np.zeros((2, len(targets.means)), bool)
    basis, independent = _whitening(targets)
    z, gradient = _minimise(loss, basis, independent, 1e-6)
    loose = _loose(loss.x, loss.certain(basis.forward(z), gradient))
    if loose.any() and (loss.movable is None or (loose != _loose(loss.x, ~loss.movable)).any()):
        # Only a closer look can tell a rare event from one that the fit is busy excluding.
        loss = Conditionals(targets, cover, float)
        z, gradient = _minimise(loss, basis, z, 1e-11)
        loose = _loose(loss.x, loss.certain(basis.forward(z), gradient))
    return basis.forward(z), loose


def unfixed(states: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """The parameters that no move from these states depends on, if moves must keep the cover at 0."""
    x = quadratic.augmented(states, np.float32)
    return _loose(x, x @ quadratic.to_matrix(cover) != 0)


def _minimise(loss: Conditionals, basis: Linear, start: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """L-BFGS that looks at slopes only, as float32 resolves them better than values. The loss is convex."""
    z, raw = start, loss(basis.forward(start))[1]
    gradient = basis.backward(raw)
    memory: list[tuple[np.ndarray, np.ndarray]] = []
    for number in range(1, 600):
        logging.getLogger(__name__).info("pseudo-likelihood, step %d", number)
        if np.abs(gradient).max(initial=0) < tolerance:
            break
        step = -_two_loop(memory, gradient)
        step /= max(1, np.abs(basis.forward(step)).max() / 2)
        for _ in range(12):
            raw = loss(basis.forward(z + step))[1]
            change = basis.backward(raw) - gradient
            overshoot = -(change @ step) / (gradient @ step)
            if overshoot < 1.8:
                break
            step /= min(overshoot, 5)
        if overshoot <= 0:
            break
        z, gradient, memory = z + step, gradient + change, [*memory[-11:], (step, change)]
    return z, raw


def _two_loop(memory: list[tuple[np.ndarray, np.ndarray]], gradient: np.ndarray) -> np.ndarray:
    result, alphas = gradient.copy(), []
    for step, change in reversed(memory):
        alphas.append(step @ result / (step @ change))
        result -= alphas[-1] * change
    for step, change in memory[-1:]:
        result *= step @ change / (change @ change)
    for (step, change), alpha in zip(memory, reversed(alphas)):
        result += (alpha - change @ result / (step @ change)) * step
    return result


def _whitening(targets: Targets) -> tuple[Linear, np.ndarray]:
    """Variables in which the Hessian is near the identity, and their values for independent spins.

    For centred spins with covariance `C` and conditional variances `D`, it takes `J` to about `D J C + C J
    D`, which the eigenvectors of `C`, scaled by `D`, make diagonal.
    """
    n, moments = targets.n, quadratic.to_matrix(targets.means, 1)
    m = moments[0, 1:]
    covariance = moments[1:, 1:] - np.outer(m, m)
    covariance += np.diag(1e-2 * covariance.diagonal() + 1e-12)
    scale = np.sqrt(np.linalg.inv(covariance).diagonal())
    eigenvalues, vectors = np.linalg.eigh(covariance * np.outer(scale, scale))
    vectors, widths = vectors * scale[:, None], np.sqrt(0.5 / np.add.outer(eigenvalues, eigenvalues))
    upper = np.triu_indices(n, 1)

    def forward(z: np.ndarray) -> np.ndarray:
        couplings = vectors @ (z[n:].reshape(n, n) * widths) @ vectors.T
        couplings += couplings.T
        np.fill_diagonal(couplings, 0)
        return np.concatenate([[0], scale * z[:n] - couplings @ m, couplings[upper]])

    def backward(gradient: np.ndarray) -> np.ndarray:
        fields = gradient[1 : n + 1]
        couplings = quadratic.to_matrix(gradient)[1:, 1:] - np.outer(fields, m) - np.outer(m, fields)
        np.fill_diagonal(couplings, 0)
        return np.append(scale * fields, vectors.T @ couplings @ vectors * widths)

    fields = np.arctanh(np.clip(m, -0.9999, 0.9999))
    return Linear(forward, backward), np.append(fields / scale, np.zeros(n * n))


def _penalised(loss: Conditionals, targets: Targets) -> np.ndarray:
    """With `theta` as a difference of two nonnegative parts, the penalty is linear."""
    from scipy.optimize import Bounds, minimize

    assert targets.slack is not None
    i, j = quadratic.pairs(targets.n)
    penalty = targets.slack * np.where(i == 0, 1, 2)
    variance = np.append(0, 1 - targets.means[1 : targets.n + 1] ** 2)
    scale = (variance[i] + variance[j] + 1e-2) ** -0.5
    steps = count(1)

    def objective(parts: np.ndarray) -> tuple[float, np.ndarray]:
        logging.getLogger(__name__).info("pseudo-likelihood, step %d", next(steps))
        up, down = parts.reshape(2, -1) * scale
        value, gradient = loss(up - down)
        return value + penalty @ (up + down), np.append((penalty + gradient) * scale, (penalty - gradient) * scale)

    options = {"ftol": 1e-10, "gtol": 1e-6, "maxiter": 2000}
    found = minimize(
        objective, np.zeros(2 * len(scale)), jac=True, method="L-BFGS-B", bounds=Bounds(0), options=options
    )
    up, down = found.x.reshape(2, -1) * scale
    return up - down


def _loose(x: np.ndarray, certain: np.ndarray) -> np.ndarray:
    """The parameters that can move without changing any conditional that is not `certain`.

    Spin `k`'s field can only gain a linear form that is 0 wherever `k` is uncertain, and a coupling can only
    move if it can for both its spins. Column `k` of `moving` marks the terms of `k`'s field that are still in
    doubt.
    """
    size = x.shape[1]
    moving, at_zero = ~np.eye(size, dtype=bool), np.zeros(size, bool)
    moving[:, 0] = False
    gram = (x.T @ x).astype(float)
    waiting = set(range(1, size))
    while waiting:
        k = waiting.pop()
        terms, sure = np.flatnonzero(moving[:, k]), certain[:, k]
        few = 2 * np.count_nonzero(sure) < len(x)
        rows = x[sure if few else ~sure][:, terms]
        own = gram[terms[:, None], terms] - rows.T @ rows if few else (rows.T @ rows).astype(float)
        null = np.zeros((len(terms), 0))
        if len(terms) and not has_full_rank(own):
            eigenvalues, vectors = np.linalg.eigh(own)
            null = vectors[:, eigenvalues < 1e-13 * max(eigenvalues[-1], 1)]
        # The field for 0 and 1 is the form's value where all other spins are down.
        at_zero[k] = np.linalg.norm(np.where(terms == 0, 1, -1) @ null) > 1e-6
        freed = terms[np.linalg.norm(null, axis=1) < 1e-6]
        waiting.update(other for other in freed.tolist() if other and moving[:, other].any() and moving[k, other])
        moving[freed, k] = moving[k, freed] = False
    spin = quadratic.to_vector(moving)
    return np.array([spin, np.concatenate([at_zero, spin[size:]])])
