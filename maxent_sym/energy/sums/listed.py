"""Sums over a list of states: all those of a few spins, or the few that a face leaves."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.witness import Witness

_MAX_KEPT_CELLS = 2**23

Averages = tuple[float, np.ndarray, np.ndarray | None]
"""ln Z, the mean of each feature and, if asked for, the mean of each product of two features."""


class Listed:
    """The laws `exp(theta . f) / Z` on the given states."""

    def __init__(self, states: np.ndarray) -> None:
        self.states = states
        self.n = states.shape[1]
        self.width = quadratic.size(self.n)
        self.costly = len(states) * self.width > _MAX_KEPT_CELLS
        self._features = None if self.costly else quadratic.features(states)

    def __reduce__(self) -> tuple[Any, ...]:
        return Listed, (self.states,)

    def _exponents(self, theta: np.ndarray) -> np.ndarray:
        return quadratic.values(theta, self.states) if self._features is None else theta @ self._features

    def _law(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        exponents = self._exponents(theta)
        top = exponents.max()
        weights = np.exp(np.maximum(exponents - top, -600))  # Subnormal numbers are slow.
        total = weights.sum()
        return top + np.log(total), weights / total

    def averages(self, theta: np.ndarray, products: bool = False) -> Averages:
        log_partition, p = self._law(theta)
        if not products:
            means = quadratic.weighted_sums(p, self.states) if self._features is None else self._features @ p
            return log_partition, means, None
        gram = np.zeros((self.width, self.width))
        for rows in quadratic.chunks(len(p), self.width):
            f = quadratic.features(self.states[rows]) if self._features is None else self._features[:, rows]
            f = f * np.sqrt(p[rows])
            gram += f @ f.T
        return log_partition, gram[0], gram

    def sample(self, theta: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.states[rng.choice(len(self.states), count, p=self._law(theta)[1])]

    def above(self, theta: np.ndarray, level: float, limit: int) -> np.ndarray | None:
        """The states with `theta . f >= level`, or `None` if there are more than `limit`."""
        found = self.states[self._exponents(theta) >= level]
        return found if len(found) <= limit else None


class WholeCube(Listed):
    """Every state of a few spins. A Walsh transform gives the exponents, and another every average."""

    def __init__(self, n: int) -> None:
        self.states, self.n, self.costly = quadratic.cube(n), n, False
        self._halves = [quadratic.characters(k, np.arange(2**k)) for k in (n // 2, n - n // 2)]
        self._sets = quadratic.spin_sets(np.arange(n)[::-1])
        self._products = self._sets[:, None] ^ self._sets

    def __reduce__(self) -> tuple[Any, ...]:
        return WholeCube, (self.n,)

    def _exponents(self, theta: np.ndarray) -> np.ndarray:
        left, right = self._halves
        coefficients = np.zeros(2**self.n)
        coefficients[self._sets] = theta
        return (left @ coefficients.reshape(len(left), -1) @ right.T).ravel()

    def averages(self, theta: np.ndarray, products: bool = False) -> Averages:
        left, right = self._halves
        log_partition, p = self._law(theta)
        table = left.T @ p.reshape(len(left), -1) @ right
        return log_partition, table.take(self._sets), table.take(self._products) if products else None


whole_cube = lru_cache(maxsize=16)(WholeCube)


def allowed_states(n: int, witnesses: Sequence[Witness], limit: int) -> np.ndarray | None:
    """Those that no witness excludes, built spin by spin, or `None` if a stage has more than `limit`."""
    states = np.empty((1, 0), np.int8)
    for k in range(n):
        if len(states) > limit:
            return None
        signs = np.tile(np.array([-1, 1], np.int8), len(states))
        states = np.column_stack([states.repeat(2, axis=0), signs])
        for witness in witnesses:
            if witness.spins[-1] == k:
                states = states[witness.allows(states)]
    return states
