"""Which quadratics vanish on a set of states, in exact arithmetic."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf

from maxent_sym.energy.spins import quadratic


@dataclass(frozen=True, eq=False)
class Span:
    """The row space of an integer matrix, in reduced echelon form.

    On it, column `dependent[k]` is the combination `relations[:, k] / denominator` of the `independent` ones.
    """

    independent: np.ndarray
    dependent: np.ndarray
    relations: np.ndarray
    denominator: int

    @classmethod
    def full(cls, width: int) -> "Span":
        return cls(np.arange(width), np.arange(0), np.empty((width, 0), object), 1)

    @classmethod
    def of(cls, gram: np.ndarray) -> "Span":
        """From the Gram matrix of the rows, whose entries are whole numbers."""
        from flint import fmpz_mat

        reduced, denominator, rank = fmpz_mat(np.rint(gram).astype(np.int64).tolist()).rref()
        columns = iter(range(len(gram)))
        independent = np.array([next(j for j in columns if reduced[i, j]) for i in range(rank)])
        dependent = np.setdiff1d(np.arange(len(gram)), independent)
        relations = [[int(reduced[i, j]) for j in dependent.tolist()] for i in range(rank)]
        return cls(independent, dependent, np.array(relations, object), int(denominator))

    @property
    def rank(self) -> int:
        return len(self.independent)

    def null_vector(self, weights: np.ndarray) -> np.ndarray:
        """The integer vector that is 0 on the span, with a positive multiple of `weights` at `dependent`."""
        signed = weights.astype(object) * (1 if self.denominator > 0 else -1)
        vector = np.empty(self.rank + len(self.dependent), object)
        vector[self.dependent] = signed * self.denominator
        vector[self.independent] = -(self.relations @ signed)
        return vector

    def null_basis(self) -> np.ndarray:
        """The null vectors with one weight of 1, as columns of floats."""
        basis = np.zeros((self.rank + len(self.dependent), len(self.dependent)))
        basis[self.dependent] = np.eye(len(self.dependent))
        basis[self.independent] = -self.relations / self.denominator
        return basis


def has_full_rank(gram: np.ndarray) -> bool:
    """True only if the exactly known matrix is positive definite.

    The shift exceeds the backward error of Cholesky's method, so rounding cannot make it succeed wrongly.
    """
    shift = 2 * (len(gram) + 1) * np.finfo(float).eps * gram.trace()
    return dpotrf(gram - shift * np.eye(len(gram)), overwrite_a=True, clean=False)[1] == 0


def some_of(states: np.ndarray, count: int) -> np.ndarray:
    """At most `count` rows, spread without a period that sorted states could share."""
    if len(states) <= count:
        return states
    return states[(np.arange(count) * 0.6180339887498949 % 1 * len(states)).astype(int)]


def gram_of(states: np.ndarray) -> np.ndarray:
    rows = quadratic.features(states, np.float32)  # Exact, for fewer than 2**24 states.
    return (rows @ rows.T).astype(float)


def span_of(states: np.ndarray) -> Span:
    """The span of the states' features. It grows from a few of them until it holds all."""
    width = quadratic.size(states.shape[1])
    gram = gram_of(some_of(states, 4 * width))
    while not has_full_rank(gram):
        span = Span.of(gram)
        if span.rank == width or len(states) <= 4 * width:
            return span
        # Should this vector miss a state, the span is too small, which can only prevent a conclusion.
        probe = span.null_vector(np.random.default_rng(0).integers(1, 2**20, width - span.rank))
        outside = states[quadratic.exact_values(probe, states) != 0]
        if not len(outside):
            return span
        gram += gram_of(some_of(outside, 4 * width))
    return Span.full(width)
