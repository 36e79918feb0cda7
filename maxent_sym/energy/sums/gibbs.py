"""Approximate draws from an Ising law, by many Gibbs chains at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxent_sym.energy.spins import quadratic

CHAINS = 1000
BURN_IN = 100
THINNING = 4


@dataclass(frozen=True, eq=False)
class Gibbs:
    """Chains begin at rows of `starts`, and never move to where the quadratic `cover` is not 0."""

    starts: np.ndarray
    cover: np.ndarray | None

    def begin(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Chains as columns, below a first row of ones."""
        rows = self.starts[rng.permutation(max(count, len(self.starts)))[:count] % len(self.starts)]
        return np.ascontiguousarray(quadratic.augmented(rows, np.float32).T)

    def advance(self, theta: np.ndarray, chains: np.ndarray, sweeps: int, rng: np.random.Generator) -> None:
        """Each sweep draws every spin given the rest, then the sign of all, to cross between modes."""
        matrix = quadratic.to_matrix(theta).astype(np.float32)
        walls = None if self.cover is None else quadratic.to_matrix(self.cover)
        walled: Any = np.zeros(len(matrix), bool) if walls is None else walls.any(axis=1)
        for _ in range(sweeps):
            # A spin is up with probability (1 + tanh(field)) / 2.
            thresholds = np.arctanh(rng.random(chains.shape, np.float32) * np.float32(2 - 2**-22) - (1 - 2**-23))
            for k in (*range(1, len(matrix)), 0):
                drawn = np.copysign(1, matrix[k] @ chains - thresholds[k])
                if walls is not None and walled[k]:
                    near = np.flatnonzero(walls[k])
                    drawn = np.where(walls[k, near] @ chains[near] == 0, drawn, chains[k])
                chains[k] = drawn
            chains *= chains[0].copy()

    def rounds(self, theta: np.ndarray, width: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """The states of `width` chains after the burn-in, and then after every few sweeps."""
        chains = self.begin(width, rng)
        self.advance(theta, chains, BURN_IN, rng)
        while True:
            yield chains[1:].T.astype(np.int8)
            self.advance(theta, chains, THINNING, rng)

    def sample(self, theta: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        width = min(max(count, 1), 4 * CHAINS)
        rounds = self.rounds(theta, width, rng)
        return np.concatenate([next(rounds) for _ in range(-(-max(count, 1) // width))])[:count]
