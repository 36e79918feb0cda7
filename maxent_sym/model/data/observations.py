"""The distinct rows of a data set as exact numbers with exact weights, and where they lie in a support."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import sympy
from gmpy2 import mpq
from numpy.typing import NDArray
from sympy import Interval, ProductSet, Rational

from maxent_sym.errors import InputError
from maxent_sym.model.balls import objects
from maxent_sym.model.data import table
from maxent_sym.model.empirical import count_rows
from maxent_sym.model.numbers import exact
from maxent_sym.model.support import Points, Support, describe
from maxent_sym.model.text import quoted

Exact = NDArray[Any]
"""A vector of GMP's integers or rationals, whose arithmetic on a few words is the quickest within reach."""


class Observations(NamedTuple):
    """Each distinct row once. Rows with a missing cell or a weight of 0 are gone."""

    columns: Sequence[table.Column]
    codes: NDArray[np.intp]
    """For each column, the level that each distinct row holds."""
    counts: NDArray[np.intp]
    weights: Exact
    missing: int


class Coordinate(NamedTuple):
    """One numeric column at the distinct rows."""

    values: Exact
    floats: NDArray[np.float64]

    def extremes(self) -> tuple[Rational, Rational]:
        """The least and the greatest value. Rounding keeps order, so only ties in floats are compared."""
        lowest, highest = (self.values[self.floats == end] for end in (self.floats.min(), self.floats.max()))
        return to_sympy(lowest.min()), to_sympy(highest.max())


def observe(columns: Sequence[table.Column], weights: table.Column | None) -> Observations:
    columns, missing = table.complete([*columns, *([weights] if weights else [])])
    if weights:
        *columns, weights = columns
        row_weights = _exact_levels(weights)[0][weights.codes]
        if not (positive := row_weights > 0).any():
            raise InputError("Every weight is 0. Give at least one row a positive weight.")
        if not positive.all():
            columns, row_weights = [column.take(positive) for column in columns], row_weights[positive]
    codes = np.array([column.codes for column in columns])
    order = np.argsort(codes[0]) if len(codes) == 1 else np.lexsort(codes[::-1])
    codes = codes[:, order]
    starts = np.flatnonzero(np.r_[True, (codes[:, 1:] != codes[:, :-1]).any(axis=0)])
    counts = np.diff(starts, append=len(order))
    totals = np.add.reduceat(row_weights[order], starts) if weights else counts.astype(object)
    return Observations(columns, codes[:, starts], counts, totals, missing)


def coordinates(seen: Observations) -> list[Coordinate]:
    levels = map(_exact_levels, seen.columns)
    return [Coordinate(values[codes], floats[codes]) for (values, floats), codes in zip(levels, seen.codes)]


def to_sympy(value: Any) -> Rational:
    return Rational(int(value.numerator), int(value.denominator))


def _exact_levels(column: table.Column) -> tuple[Exact, NDArray[np.float64]]:
    floats = np.empty(len(column.levels))
    floats[column.codes] = column.floats()
    numbers = list(column.numbers)
    for level in np.flatnonzero(floats == 0).tolist():
        if exact(numbers[level]) != 0:
            raise InputError(
                f"{quoted(column.levels[level])} on {column.place(level)} is too small for a float. Rescale the column."
            )
        numbers[level] = 0
    if {*map(type, numbers)} <= {float, int, str}:
        with suppress(ValueError):  # GMP is quickest, but does not read +1 or -.5.
            return objects(map(mpq, map(str, numbers))), floats
    try:
        return objects(map(_rational, numbers)), floats
    except TypeError as error:
        raise InputError(f"Column {quoted(column.name)} holds {error}. Give decimals or fractions.") from None


def _rational(number: Any) -> Any:
    """`exact`, with a short cut for decimals."""
    if isinstance(number, str | float | np.floating):
        return mpq(*Decimal(str(number)).as_integer_ratio())
    if not (value := exact(number)).is_Rational:
        raise TypeError(f"the irrational number {quoted(value)}")
    return mpq(value.p, value.q)


def positions(seen: Observations, numbers: Sequence[Coordinate], support: Points) -> NDArray[np.intp]:
    """The index of each row in a finite support. `numbers` is empty if its points are labels."""
    if numbers:
        keys = zip(*(map(str, column.scalars) for column in support.columns))
        rows = zip(*(map(str, each.values) for each in numbers))
    else:
        keys = (tuple(map(str, each if isinstance(each, tuple) else [each])) for each in support.labels)  # type: ignore[assignment]
        cells = (objects(map(str, column.levels))[codes] for column, codes in zip(seen.columns, seen.codes))
        rows = zip(*cells)
    index = {key: position for position, key in enumerate(keys)}
    found = np.fromiter((index.get(row, -1) for row in rows), np.intp)
    _refuse_outside(seen, found < 0, support)
    return found


def check_inside(seen: Observations, numbers: Sequence[Coordinate], support: sympy.Set) -> None:
    """Refuse data outside an interval, a run of integers or a box."""
    outside = np.zeros(len(seen.counts), bool)
    for each, side in zip(numbers, support.sets if isinstance(support, ProductSet) else [support]):
        ends = float(side.inf), float(side.sup)
        beyond = (each.floats < ends[0]) | (each.floats > ends[1])
        for end in filter(np.isfinite, ends):
            for row in np.flatnonzero(abs(each.floats / 2 - end / 2) <= abs(np.spacing(end))):
                beyond[row] = side.contains(to_sympy(each.values[row])) is not sympy.true
        if not isinstance(side, Interval):
            beyond |= np.fromiter((value.denominator != 1 for value in each.values), bool)
        outside |= beyond
    _refuse_outside(seen, outside, support)


def _refuse_outside(seen: Observations, outside: NDArray[np.bool_], support: Support) -> None:
    if not outside.any():
        return
    levels = seen.codes[:, np.argmax(outside)]
    cells = ", ".join(quoted(column.levels[level]) for column, level in zip(seen.columns, levels))
    example = f"{cells} on {seen.columns[0].place(levels[0])}" if len(levels) == 1 else f"({cells})"
    is_pair = isinstance(support, Points) and len(support) == 2 and len(support.columns) == 1
    hint = f" For all the numbers between the two, write Interval({support[0]}, {support[1]})." if is_pair else ""
    raise InputError(
        f"The support {describe(support)} leaves out {count_rows(int(seen.counts[outside].sum()))} of "
        f"{seen.counts.sum():,}, such as {example}. Widen the support, or remove those rows.{hint}"
    )
