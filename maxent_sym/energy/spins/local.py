"""The witnesses that can be found without a sum over states, for any number of spins.

With `x_0 = 1`, a constant spin is a copy of `x_0`, and an absent pattern of two spins is a triangle with
`x_0`.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy.linalg import qr

from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.span import Span, has_full_rank
from maxent_sym.energy.spins.targets import Targets
from maxent_sym.energy.spins.witness import Contradiction, Witness, square

_NEAR = 1e-5
"""Means of witnesses below this, in floats, are checked exactly."""
_SIGNS = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)])
"""`1 + a x_i x_j + b x_i x_k + c x_j x_k` is 0 or 4 for these `(a, b, c)`."""


@dataclass(frozen=True, eq=False)
class Copies:
    """`x_k = sign[k] * x_source[k]` for `k = 0, ..., n`. An original spin is its own source."""

    source: np.ndarray
    sign: np.ndarray

    @classmethod
    def none(cls, n: int) -> "Copies":
        return cls(np.arange(n + 1), np.ones(n + 1, np.int8))

    @property
    def originals(self) -> np.ndarray:
        """Counting spins from 0, without `x_0`."""
        return np.flatnonzero(self.source[1:] == np.arange(1, len(self.source)))

    def witnesses(self) -> list[Witness]:
        copied = np.flatnonzero(self.source != np.arange(len(self.source))).tolist()
        return [_product(int(self.source[k]), k, -int(self.sign[k])) for k in copied]

    def expand(self, states: np.ndarray) -> np.ndarray:
        """States of all spins, from those of the originals."""
        column = np.searchsorted(np.append(0, self.originals + 1), self.source[1:])
        return quadratic.augmented(states, np.int8)[:, column] * self.sign[1:]


def check_possible(targets: Targets) -> None:
    """Raise a `Contradiction` if one, two or three spins, or a negative variance, rule the moments out."""
    seen = quadratic.to_matrix(targets.means, 1)
    slack = np.zeros_like(seen) if targets.slack is None else quadratic.to_matrix(targets.slack)
    beyond = np.argwhere(np.triu(np.abs(seen) - slack > 1 - _NEAR, 1)).tolist()
    products = (_product(i, j, -int(np.sign(seen[i, j]))) for i, j in beyond)
    for witness in itertools.chain(products, _triangles(seen, _NEAR), _negative_variances(seen)):
        if witness.sign(targets) < 0:
            raise Contradiction(witness)


def find_copies(targets: Targets) -> Copies:
    copies = Copies.none(targets.n)
    if targets.patterns is not None and 2 * len(targets.patterns) > 2**targets.n:
        return copies  # One copy would leave half the states at most.
    seen, near = _seen(targets)
    for k, i in np.argwhere(np.tril(np.abs(seen) > 1 - near, -1)).tolist():
        sign = int(np.sign(seen[i, k]))
        if copies.source[k] == k and copies.source[i] == i and _holds(_product(i, k, -sign), targets):
            copies.source[k], copies.sign[k] = i, sign
    return copies


def local_witnesses(targets: Targets) -> Iterator[Witness]:
    """Absent patterns of two or three spins, none implied by those of two, where no spin is a copy."""
    absent = set()
    for witness in _triangles(*_seen(targets)):
        if not _holds(witness, targets):
            continue
        if len(witness.spins) == 2:
            absent.add(tuple(zip(witness.spins, witness.coefficients[1:3])))
        else:
            excluded = [
                zip(witness.spins, (s, s * witness.coefficients[4], s * witness.coefficients[5])) for s in (1, -1)
            ]
            if all(absent.intersection(itertools.combinations(pattern, 2)) for pattern in excluded):
                continue
        yield witness


def linear_relations(patterns: np.ndarray) -> list[Witness]:
    """The squares of the linear forms that vanish on every pattern, as with one-hot columns or few rows."""
    n = patterns.shape[1]
    gram = _counts(patterns)
    if has_full_rank(gram):
        return []
    span = Span.of(gram)
    return [square(span.null_vector(np.eye(1, n + 1 - span.rank, k, int)[0])) for k in range(n + 1 - span.rank)]


def moment_relations(targets: Targets) -> Iterator[Witness]:
    """The squares of the linear forms with small coefficients to which the moments give no variance."""
    eigenvalues, eigenvectors = np.linalg.eigh(quadratic.to_matrix(targets.means, 1))
    null = eigenvectors[:, eigenvalues < _NEAR].T
    if not len(null):
        return
    pivots = qr(null, pivoting=True)[2][: len(null)]
    for row in np.linalg.solve(null[:, pivots], null):
        form = [Fraction(value).limit_denominator(100) for value in row]
        scale = math.lcm(*(value.denominator for value in form))
        witness = square(np.array([int(value * scale) for value in form], object))
        if witness.sign(targets) == 0:
            yield witness


def _counts(patterns: np.ndarray) -> np.ndarray:
    """The sums of `x_i x_j` over the patterns. Each chunk's are small enough for float32 to be exact."""
    parts = (quadratic.augmented(patterns[rows], np.float32) for rows in quadratic.chunks(*patterns.shape))
    return sum((x.T @ x for x in parts), np.zeros(1))


def _seen(targets: Targets) -> tuple[np.ndarray, float]:
    """Second moments, without the data's weights, and the mean below which a witness may hold."""
    if targets.patterns is None:
        return quadratic.to_matrix(targets.means, 1), _NEAR
    return _counts(targets.patterns) / len(targets.patterns), 1 / len(targets.patterns)


def _holds(witness: Witness, targets: Targets) -> bool:
    # One pattern in the data would have given it a mean of twice the threshold or more.
    return targets.patterns is not None or witness.sign(targets) == 0


def _product(i: int, j: int, sign: int) -> Witness:
    """`1 + sign x_i x_j`."""
    return Witness((i - 1, j - 1), (1, 0, 0, sign)) if i else Witness((j - 1,), (1, sign))


def _triangles(seen: np.ndarray, near: float) -> Iterator[Witness]:
    """Those whose mean is below `near`, in the order of their first spin."""
    n = len(seen)
    step = max(1, 2**15 // n**2)
    for start in range(0, n - 2, step):
        rows, rest = seen[start : start + step, start:], seen[start:, start:]
        ij, ik = rows[:, :, None], rows[:, None, :]
        least = np.minimum(rest - np.abs(ij + ik), -rest - np.abs(ij - ik))
        found = np.transpose(np.unravel_index(np.flatnonzero(least < near - 1), least.shape)) + start
        for i, j, k in found[(found[:, 0] < found[:, 1]) & (found[:, 1] < found[:, 2])].tolist():
            for a, b, c in _SIGNS[_SIGNS @ (seen[i, j], seen[i, k], seen[j, k]) < near - 1].tolist():
                if i:
                    yield Witness((i - 1, j - 1, k - 1), (1, 0, 0, 0, a, b, c))
                else:
                    yield Witness((j - 1, k - 1), (1, a, b, c))


def _negative_variances(seen: np.ndarray) -> Iterator[Witness]:
    """Squares of ever finer roundings of the direction of least second moment, if that is negative."""
    eigenvalues, eigenvectors = np.linalg.eigh(seen)
    if eigenvalues[0] < 0:
        direction = eigenvectors[:, 0] / np.abs(eigenvectors[:, 0]).max()
        for bits in (0, 2, 4, 8, 16, 28):
            form = np.rint(direction * 2**bits)
            if form @ seen @ form < 0:
                yield square(form.astype(np.int64).astype(object))
