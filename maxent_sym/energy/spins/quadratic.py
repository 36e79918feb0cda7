"""Quadratic functions of spins, as vectors of coefficients.

With a spin `x_0` that is always 1, the features are 1 and then `x_i x_j` for `0 <= i < j <= n`, row by row.
So a vector holds the constant, then `n` fields, then the couplings. States are rows of -1 and +1.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

_CHUNK_CELLS = 2**20
_LIMB_BITS = 30


@lru_cache(maxsize=64)
def pairs(n: int) -> tuple[np.ndarray, np.ndarray]:
    """The indices `(i, j)` of each feature. The constant is `(0, 0)`."""
    i, j = np.triu_indices(n + 1, 1)
    return np.append(0, i), np.append(0, j)


def size(n: int) -> int:
    return 1 + n * (n + 1) // 2


def spin_count(vector: np.ndarray) -> int:
    return math.isqrt(2 * (len(vector) - 1))


def to_matrix(vector: np.ndarray, diagonal: float = 0) -> np.ndarray:
    """The symmetric matrix over `x_0, ..., x_n`, without the constant."""
    n = spin_count(vector)
    i, j = pairs(n)
    matrix = np.empty((n + 1, n + 1), vector.dtype)
    matrix[i, j] = matrix[j, i] = vector
    np.fill_diagonal(matrix, diagonal)
    return matrix


def to_vector(matrix: np.ndarray) -> np.ndarray:
    return matrix[pairs(len(matrix) - 1)]


def positions(spins: Sequence[int] | np.ndarray, n: int) -> np.ndarray:
    """Where the features of these spins, in this order, stand among those of all `n`."""
    index = np.append(0, np.asarray(spins, int) + 1)
    first, second = (index[k] for k in pairs(len(spins)))
    i, j = np.minimum(first, second), np.maximum(first, second)
    return i * (2 * n + 1 - i) // 2 + j - i


def spins_of(features: np.ndarray) -> np.ndarray:
    """The spins that occur in the features with nonzero entries."""
    return np.flatnonzero(to_matrix(features != 0)[1:].any(axis=1))


@lru_cache(maxsize=16)
def cube(n: int) -> np.ndarray:
    """Every state, in the order of `itertools.product((-1, 1), repeat=n)`."""
    states = np.empty((2**n, n), np.int8)
    for k in range(n):
        states.reshape(2**k, 2, -1, n)[..., k] = [[-1], [1]]
    states.flags.writeable = False
    return states


def codes(states: np.ndarray) -> np.ndarray:
    """The row of `cube` that holds each state, for at most 62 spins."""
    n = states.shape[1]
    exact = np.float32 if n <= 24 else np.float64 if n <= 53 else np.int64
    up = states if states.dtype == bool else states > 0
    return (up.astype(exact) @ (1 << np.arange(n)[::-1]).astype(exact)).astype(np.int64)


def spin_sets(bits: np.ndarray) -> np.ndarray:
    """The spins of each feature as a bit mask, where spin `k` has bit `bits[k]`. Products are their XOR."""
    masks = np.append(0, 1 << bits)
    i, j = pairs(len(bits))
    return masks[i] ^ masks[j]


def characters(n: int, sets: np.ndarray) -> np.ndarray:
    """The product of each set of spins in each state of `cube`. The last spin has bit 0."""
    return 1.0 - 2 * (np.bitwise_count(~np.arange(2**n)[:, None] & sets) & 1)


def chunks(rows: int, width: int) -> Iterator[slice]:
    """Ranges of rows that are small enough to work on at once."""
    step = max(1, _CHUNK_CELLS // max(width, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


def augmented(states: np.ndarray, dtype: type = float) -> np.ndarray:
    """The states with the column `x_0` in front."""
    rows: np.ndarray = np.ones((len(states), states.shape[1] + 1), dtype)
    rows[:, 1:] = states
    return rows


def features(states: np.ndarray, dtype: type = float) -> np.ndarray:
    """One row for each feature, and one column for each state."""
    x = np.ascontiguousarray(augmented(states, np.int8).T)
    i, j = pairs(states.shape[1])
    return (x[i] * x[j]).astype(dtype)


def values(vector: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The quadratic at each state, in floats."""
    half = to_matrix(vector) / 2
    result = np.empty(len(states))
    for rows in chunks(*states.shape):
        x = augmented(states[rows])
        result[rows] = np.einsum("ij,ij->i", x @ half, x)
    return result + vector[0]


def weighted_sums(weights: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The sum of each feature over the states, in floats."""
    total = np.zeros((states.shape[1] + 1,) * 2)
    for rows in chunks(*states.shape):
        x = augmented(states[rows])
        total += (x.T * weights[rows]) @ x
    return to_vector(total)


def exact_values(vector: np.ndarray, states: np.ndarray) -> np.ndarray:
    """`values` for integer coefficients of any size, with nothing rounded."""
    return _joined([values(limb, states) for limb in _limbs(vector, _LIMB_BITS)], _LIMB_BITS)


def exact_sums(weights: np.ndarray, states: np.ndarray) -> np.ndarray:
    """`weighted_sums` for integer weights of any size, with nothing rounded."""
    bits = 52 - len(states).bit_length()
    return _joined([weighted_sums(limb, states) for limb in _limbs(weights, bits)], bits)


def _limbs(integers: np.ndarray, bits: int) -> Iterator[np.ndarray]:
    """Digits in base `2**bits`, lowest first, short enough for floats to add them exactly."""
    while np.abs(integers).max() >> bits:
        yield (integers & (2**bits - 1)).astype(float)
        integers = integers >> bits
    yield integers.astype(float)


def _joined(limbs: list[np.ndarray], bits: int) -> np.ndarray:
    total = limbs.pop().astype(np.int64)
    while limbs:
        total = (total.astype(object) << bits) + limbs.pop().astype(np.int64).astype(object)
    return total
