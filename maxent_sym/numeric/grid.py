"""A problem as Newton sees it: features at finitely many weighted points, in one arithmetic."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from flint import arb

from maxent_sym.certify.tables import PowerTable, Table, Tables, ValueTable, products, target_box
from maxent_sym.model.problem import Problem
from maxent_sym.numeric.arithmetic import BALLS, Arithmetic, Array


class Features(Protocol):
    def combine(self, coefficients: Array) -> Array:
        """`sum coefficients[k] * g_k` at each point."""

    def sums(self, weights: Array, order: int) -> tuple[Array, Array]:
        """The weighted sums of `g_k` and, if `order` is 2, of `g_k g_l`."""


class Grid(NamedTuple):
    arithmetic: Arithmetic
    features: Features
    log_weights: Array | None
    """The log of the prior, times the quadrature weight if there is one."""
    lows: Array
    highs: Array
    """The targets for the features. They are equal unless a constraint is a range."""
    epsilon: Any
    """The relative rounding error."""
    reach: Any = 1
    """A bound on the features' absolute values."""


class Matrix(NamedTuple):
    """One row of values per feature."""

    arithmetic: Arithmetic
    rows: Array

    def combine(self, coefficients: Array) -> Array:
        return self.arithmetic.dot(self.rows.T, coefficients)

    def sums(self, weights: Array, order: int) -> tuple[Array, Array]:
        dot = self.arithmetic.dot
        if order < 2:
            return dot(self.rows, weights), None
        weighted = self.rows * weights
        if self.rows.dtype == object:
            return dot(self.rows, weights), np.array([dot(self.rows, row) for row in weighted])
        return weighted.sum(axis=1), weighted @ self.rows.T


class ChebyshevMatrix(Matrix):
    """Rows `T_1, ..., T_m`. As `T_(m+k) = 2 T_m T_k - T_(m-k)`, the Hessian costs no more than the gradient."""

    @classmethod
    def at(cls, arithmetic: Arithmetic, t: Array, order: int) -> "ChebyshevMatrix":
        rows = np.empty((order, len(t)), dtype=t.dtype)
        rows[0], twice = t, t + t
        for k in range(1, order):
            np.multiply(twice, rows[k - 1], out=rows[k])
            rows[k] -= rows[k - 2] if k > 1 else 1
        return cls(arithmetic, rows)

    def sums(self, weights: Array, order: int) -> tuple[Array, Array]:
        first, size = self.arithmetic.dot(self.rows, weights), len(self.rows)
        if order < 2:
            return first, None
        sums = np.empty(2 * size + 1, dtype=first.dtype)
        sums[0], sums[1 : size + 1] = np.add.reduce(weights), first
        sums[size + 1 :] = 2 * self.arithmetic.dot(self.rows, weights * self.rows[-1]) - sums[size - 1 :: -1]
        return first, products(sums, size)


def finite_grid(problem: Problem, tables: Tables, arithmetic: Arithmetic, bits: int) -> Grid:
    """`problem` gives the targets. It has the points, the observables and the prior of `tables`."""
    return grid_from_balls(arithmetic, *tables.at_working_precision(), target_box(problem, tables.basis), bits)


def grid_from_balls(
    arithmetic: Arithmetic, table: Table, log_weights: Array | None, box: Sequence[Sequence[arb]], bits: int
) -> Grid:
    """FLINT searches on the checker's own table. Another arithmetic gets a rounded copy."""
    convert = arithmetic.from_balls
    features: Features = table
    if arithmetic is not BALLS and isinstance(table, PowerTable):
        features = ChebyshevMatrix.at(arithmetic, convert(table.t), table.size)
    elif arithmetic is not BALLS and isinstance(table, ValueTable):
        features = Matrix(arithmetic, convert(table.rows.ravel()).reshape(table.rows.shape))
    weights = None if log_weights is None else convert(log_weights)
    return Grid(arithmetic, features, weights, convert(box[0]), convert(box[1]), convert([arb((1, 1 - bits))])[0])
