"""The three arithmetics in which the search can run. All work on NumPy arrays, of floats or of objects."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Any, NamedTuple

import mpmath
import numpy as np
from flint import arb, arb_mat

from maxent_sym.model.balls import from_mpf, objects, to_mpf
from maxent_sym.model.precision import precision

Array = Any


class Backend(StrEnum):
    NUMPY = "numpy"
    MPMATH = "mpmath"
    FLINT = "flint"


class Arithmetic(NamedTuple):
    exp: Callable[..., Any]
    log: Callable[..., Any]
    dot: Callable[[Array, Array], Array]
    """A matrix times a vector."""
    solve: Callable[[Array, Array], Array | None]
    """Solves a positive definite system, or returns None if rounding has made it singular."""
    from_balls: Callable[[Any], Array]
    to_balls: Callable[[Array], list[arb]]
    centre: Callable[[Any], Any] = lambda number: number
    """A ball's midpoint. Balls that overlap compare as neither less nor greater, which misleads a search."""


def _solve_floats(matrix: Array, vector: Array) -> Array | None:
    try:
        solution = np.linalg.solve(matrix, vector)
    except np.linalg.LinAlgError:
        return None
    return solution if math.isfinite(np.add.reduce(solution)) else None


def _solve_balls(matrix: Array, vector: Array) -> Array | None:
    size = len(vector)
    system = arb_mat(size, size, matrix.ravel().tolist())
    solution = system.solve(arb_mat(size, 1, vector.tolist()), nonstop=True, algorithm="approx").entries()
    return objects(solution) if all(each.is_finite() for each in solution) else None


_MP = mpmath.MPContext()  # Private, and set only under FLINT's lock.


def _solve_mpmath(matrix: Array, vector: Array) -> Array | None:
    try:
        return objects(_MP.cholesky_solve(_MP.matrix(_symmetric(matrix)), vector.tolist()))
    except (ValueError, ZeroDivisionError):
        return None


def _symmetric(matrix: Array) -> list[list[Any]]:
    return np.where(np.tri(len(matrix), dtype=bool), matrix, matrix.T).tolist()


FLOATS = Arithmetic(
    np.exp,
    np.log,
    np.matmul,
    _solve_floats,
    lambda balls: np.array([float(each) for each in balls]),
    lambda values: [arb(each) for each in values.tolist()],
)
BALLS = Arithmetic(
    np.frompyfunc(arb.exp, 1, 1),
    np.frompyfunc(arb.log, 1, 1),
    np.matmul,
    _solve_balls,
    lambda balls: objects(each.mid() for each in balls),
    lambda values: [arb(each).mid() for each in values],
    arb.mid,
)
MPMATH = Arithmetic(
    np.frompyfunc(_MP.exp, 1, 1),
    np.frompyfunc(_MP.ln, 1, 1),
    lambda matrix, vector: objects(_MP.fdot(row, vector.tolist()) for row in matrix.tolist()),
    _solve_mpmath,
    lambda balls: objects(+to_mpf(each, _MP) if each.is_finite() else _MP.mpf(float(each)) for each in balls),
    lambda values: [from_mpf(_MP.mpf(each)) for each in values],
)


@contextmanager
def working(backend: Backend, bits: int, guard: int) -> Iterator[Arithmetic]:
    """The backend's arithmetic of many digits. FLINT gets `guard` more bits, which its power sums use up."""
    with precision(bits + guard):
        _MP.prec = bits
        yield MPMATH if backend == Backend.MPMATH else BALLS
