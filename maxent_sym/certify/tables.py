"""The features at many points, and rigorous weighted sums of them. FLINT's matrix product does the work."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from flint import arb, arb_mat, arb_poly, ctx, fmpz_mat, fmpz_poly

from maxent_sym.certify.basis import AnyBasis, Basis, Chebyshev, Frame, Scaled, column
from maxent_sym.errors import InputError
from maxent_sym.model.balls import largest, objects
from maxent_sym.model.evaluation import ball, balls
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import check_magnitude, tabulate
from maxent_sym.model.text import quoted

Array = Any
_CHUNK = 1 << 13
_KEPT_POINTS = 1 << 17


def has_all_powers(problem: Problem) -> bool:
    """Whether the constraints are exact targets for the powers 1 to m, so that Chebyshev features apply."""
    orders = problem.orders
    if not orders or sorted(orders) != list(range(1, len(orders) + 1)):
        return False
    return not problem.has_ranges


def basis_for(problem: Problem, *, chebyshev: bool = True) -> Basis:
    """A basis in which the features lie in [-1, 1] on the problem's finite support."""
    if chebyshev and has_all_powers(problem):
        assert problem.orders
        points = problem.support.columns[0]
        if points.is_machine:
            with precision(128):
                low, high = (arb(repr(float(points.in_order[end]))) for end in (0, -1))
                return Chebyshev(Frame.around(low.lower(), high.upper()), problem.orders)
        return Chebyshev(_frame(lambda: balls(points.scalars), problem.variables[0]), problem.orders)
    observables = [each.observable for each in problem.constraints]
    return Scaled(tuple(_frame(lambda f=f: balls(tabulate(problem, f)), f) for f in observables))


def _frame(values_now: Any, name: Any) -> Frame:
    for bits in (128, 1024, 8192, 1 << 19):
        with precision(bits):
            values = values_now()
            middles = [value.mid() for value in values]
            low, high, noise = min(middles), max(middles), largest(value.rad() for value in values)
            check_magnitude(name, largest([low, high]))
            if high - low >= noise * 2**64 or (bits > 1024 and len(values) > 64):
                break
    with precision(bits):
        resolved = high - low >= noise * 2**64
        return Frame.around((low - noise).lower(), (high + noise).upper()) if resolved else Frame(low, arb(1))


class PowerTable:
    """Chebyshev features. Only a few powers of each point are formed: `t**(a*B + b) = t**(a*B) * t**b`."""

    def __init__(self, basis: Chebyshev, points: Sequence[arb]) -> None:
        self.basis, self.t = basis, objects(points)
        self.size = m = len(basis.orders)
        self._stride = math.ceil((m + 1) / math.isqrt(m // 3 + 1))
        self._kept = list(self._chunks()) if len(points) <= _KEPT_POINTS else None

    def bounds(self) -> list[arb]:
        """An upper bound on each feature's absolute value at the points."""
        reach = largest(self.t)
        return [arb(1) if reach <= 1 else reach.chebyshev_t(self.size).abs_upper()] * self.size

    def at(self, index: int) -> list[arb]:
        twice, values = 2 * self.t[index], [arb(1), self.t[index]]
        for _ in range(self.size - 1):
            values.append(twice * values[-1] - values[-2])
        return values[1:]

    def combine(self, coefficients: Sequence[arb], indices: Any = slice(None)) -> Array:
        """`sum coefficients[k] * g_k` at each point."""
        return self._evaluate(chebyshev_series(coefficients), indices)

    def exponents(self, multipliers: Sequence[arb]) -> Array:
        """`sum multipliers[k] * f_k` at each point."""
        return self._evaluate(self.basis.in_frame(multipliers), slice(None))

    def sums(self, weights: Array, order: int) -> tuple[Array, Array]:
        """The weighted sums of `g_k` and, if `order` is 2, of `g_k g_l`."""
        return chebyshev_sums(self.power_sums(weights, order * self.size), self.size)

    def power_sums(self, weights: Array, degree: int) -> list[arb]:
        rows = degree // self._stride + 1
        total = arb_mat(rows, self._stride)
        for part, small_powers, stride_power in self._kept or self._chunks():
            row = weights[part]
            entries = row.tolist()
            for _ in range(rows - 1):
                row = row * stride_power
                entries += row.tolist()
            total += arb_mat(rows, len(row), entries) * small_powers
        return total.entries()[: degree + 1]

    def _evaluate(self, polynomial: arb_poly, indices: Any) -> Array:
        if not (self._kept and isinstance(indices, slice)):
            return objects(polynomial.evaluate(self.t[indices].tolist(), algorithm="iter"))
        rows, stride, parts = self.size // self._stride + 1, self._stride, []
        terms = arb_mat(rows, stride, [polynomial[k] for k in range(rows * stride)]).transpose()
        for _, small_powers, stride_power in self._kept:
            *lower, values = objects((small_powers * terms).entries()).reshape(-1, rows).T
            for block in reversed(lower):
                values = values * stride_power + block
            parts.append(values)
        return np.concatenate(parts)[indices]

    def _chunks(self) -> Iterator[tuple[slice, arb_mat, Array]]:
        for start in range(0, len(self.t), _CHUNK):
            part = slice(start, start + _CHUNK)
            power = t = self.t[part]
            entries = [arb(1)] * len(t)
            for _ in range(self._stride - 1):
                entries += power.tolist()
                power = power * t
            yield part, arb_mat(self._stride, len(t), entries).transpose(), power


class ValueTable:
    """Any observables, each in its own frame. It has the methods of `PowerTable`."""

    def __init__(self, basis: Scaled, rows: Sequence[Sequence[arb]], count: int) -> None:
        self.basis, self.size = basis, len(rows)
        self.rows = np.empty((len(rows), count), dtype=object)
        for k, row in enumerate(rows):
            self.rows[k] = objects(row)
        self._matrix = arb_mat(self.size, count, self.rows.ravel().tolist())

    def bounds(self) -> list[arb]:
        return [largest(row) for row in self.rows]

    def at(self, index: int) -> list[arb]:
        return self.rows[:, index].tolist()

    def combine(self, coefficients: Sequence[arb], indices: Any = slice(None)) -> Array:
        return objects((arb_mat(1, self.size, list(coefficients)) * self._matrix).entries())[indices]

    def exponents(self, multipliers: Sequence[arb]) -> Array:
        pairs = list(zip(multipliers, self.basis.frames, strict=True))
        with precision(ctx.prec + self.basis.loss):
            constant = sum((each * frame.centre for each, frame in pairs), arb(0))
            return self.combine(self.basis.coefficients(multipliers)) + constant

    def sums(self, weights: Array, order: int) -> tuple[Array, Array]:
        first = objects((self._matrix * column(weights.tolist())).entries())
        if order < 2:
            return first, None
        weighted = arb_mat(*self.rows.shape, (self.rows * weights).ravel().tolist())
        return first, objects((self._matrix * weighted.transpose()).entries()).reshape(self.size, self.size)


Table = PowerTable | ValueTable


class Tables:
    """A problem's features and log prior. Building them costs more than a pass over them, so they are kept."""

    def __init__(self, problem: Problem, basis: Basis) -> None:
        self.problem, self.basis, self._bits = problem, basis, 0

    def at_working_precision(self) -> tuple[Table, Array | None]:
        if self._bits < ctx.prec:
            # Enough for the check that follows a search. Observables cost much the same up to 100 digits.
            self._bits = ctx.prec + self.basis.guard // 2 + (32 if isinstance(self.basis, Chebyshev) else 256)
            with precision(self._bits):
                self._kept = table_for(self.problem, self.basis), log_prior(self.problem)
        return self._kept

    def exponents(self, multipliers: Sequence[arb]) -> Array:
        """`ln q + lambda . f` at each point."""
        table, log_q = self.at_working_precision()
        return table.exponents(multipliers) if log_q is None else table.exponents(multipliers) + log_q


def table_for(problem: Problem, basis: Basis) -> Table:
    """The features on the problem's finite support, at the working precision."""
    if isinstance(basis, Chebyshev):
        return PowerTable(basis, _in_frame(problem, problem.variables[0], basis.frame))
    pairs = zip(problem.constraints, basis.frames, strict=True)
    return ValueTable(basis, [_in_frame(problem, c.observable, frame) for c, frame in pairs], len(problem.support))


def _in_frame(problem: Problem, observable: Any, frame: Frame) -> list[arb]:
    with precision(ctx.prec + math.ceil(frame.remoteness)):
        values = (objects(map(arb, tabulate(problem, observable))) - frame.centre).tolist()
    return [value * frame.scale for value in values]


def log_prior(problem: Problem) -> Array | None:
    return None if problem.prior is None else objects(arb(q).log() for q in tabulate(problem, problem.prior))


def target_box(problem: Problem, basis: AnyBasis) -> tuple[list[arb], list[arb]]:
    """The least and the greatest mean that the targets allow each feature. Only an open end is not finite."""

    def image(ends: list[Any]) -> list[arb]:
        values = [ball(end) for end in ends]
        for end, value in zip(ends, values):
            if not value.is_finite() and not end.is_infinite:
                raise InputError(f"The target {quoted(end)} has no finite real value. Give a real number.")
        return [new if old.is_finite() else old for old, new in zip(values, basis.image(values))]

    with precision(ctx.prec + basis.loss):
        lows = image([each.low for each in problem.constraints])
        return lows, image([each.high for each in problem.constraints]) if problem.has_ranges else lows


def chebyshev_series(coefficients: Sequence[arb]) -> arb_poly:
    m = len(coefficients)
    return arb_poly((arb_mat(1, m + 1, [0, *coefficients]) * _chebyshev_matrix(m)).entries())


def chebyshev_sums(power_sums: Sequence[arb], size: int) -> tuple[Array, Array]:
    """From the sums of `t**j`, those of `T_k` and, if they reach degree `2 * size`, of `T_k T_l`."""
    sums = objects((_chebyshev_matrix(len(power_sums) - 1) * column(power_sums)).entries())
    return sums[1 : size + 1], products(sums, size) if len(sums) > size + 1 else None


def products(sums: Array, size: int) -> Array:
    """The sums of `T_k T_l = (T_(k+l) + T_|k-l|) / 2`, in any arithmetic."""
    above, below = _product_indices(size)
    halves = sums / 2
    return halves[above] + halves[below]


@cache
def _product_indices(size: int) -> tuple[Array, Array]:
    orders = np.arange(1, size + 1)
    return orders[:, None] + orders, abs(orders[:, None] - orders)


@cache
def _chebyshev_matrix(degree: int) -> arb_mat:
    rows = [fmpz_poly.chebyshev_t(k).coeffs() + [0] * (degree - k) for k in range(degree + 1)]
    return arb_mat(fmpz_mat(rows))
