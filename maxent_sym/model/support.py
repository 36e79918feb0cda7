"""Where a distribution lives: finitely many points, an interval, a run of integers, or a box."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from math import prod
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
import sympy
from sympy import Interval, ProductSet, Range, S, oo

from maxent_sym.errors import InputError
from maxent_sym.model.column import Column
from maxent_sym.model.expression import parse
from maxent_sym.model.numbers import without_floats
from maxent_sym.model.text import plain, quoted

MAX_POINTS = 10_000_000
MAX_COORDINATES = 200_000_000
MAX_BOX_DIMENSION = 3

_SETS = {name: getattr(S, name) for name in ("Reals", "Naturals", "Naturals0", "Integers")}
_SET_BUILDERS = {
    "Interval": Interval,
    "Interval.open": Interval.open,
    "Interval.Lopen": Interval.Lopen,
    "Interval.Ropen": Interval.Ropen,
    "Range": Range,
    "range": Range,
    "FiniteSet": sympy.FiniteSet,
    "ProductSet": ProductSet,
}
_KINDS = "a list of points, an Interval, Reals, a Range, Naturals, Naturals0, Integers or a product of intervals"
_BIN_OR_CODE = re.compile(r"[0-9.]+( ?- ?[0-9.]+)+|([0-9]+/)*0[0-9][0-9/]*")
"""Text such as "18-24" or "011", which could be read as arithmetic, but is not meant as such."""


@dataclass(frozen=True, repr=False)
class Points(Sequence[Any]):
    """A finite support in the order given: one column per variable, or labels."""

    columns: tuple[Column, ...] = ()
    labels: tuple[Hashable, ...] = ()

    def take(self, indices: Sequence[int] | Any) -> "Points":
        labels = tuple(self.labels[index] for index in indices) if self.labels else ()
        return Points(tuple(column.take(indices) for column in self.columns), labels)

    def __len__(self) -> int:
        return len(self.labels or self.columns[0])

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.take(np.arange(len(self))[index])
        if self.labels:
            return self.labels[index]
        point = tuple(column[index] for column in self.columns)
        return point[0] if len(point) == 1 else point

    def __repr__(self) -> str:
        shown = list(self) if len(self) <= 8 else [self[0], self[1], self[2], "...", self[-1]]
        return "{" + ", ".join(map(plain, shown)) + "}"


Support: TypeAlias = Any
"""`Points`, or an infinite set: an `Interval`, a product of them, a `Range` that counts up by 1, or `Integers`."""


def as_support(given: Any, names: Mapping[str, sympy.Symbol]) -> Support:
    if isinstance(given, Points):
        return given
    if isinstance(given, str):
        text, given = given, parse(given, {**_SETS, **names}, _SET_BUILDERS)
        if not isinstance(given, sympy.Set):
            raise InputError(f"The support {quoted(text)} is not a set. Give {_KINDS}.")
    if isinstance(given, sympy.Set):
        return _from_set(without_floats(given))
    if isinstance(given, set | frozenset | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"The support is {quoted(given)}. Give {_KINDS}; points need a definite order.")
    return _from_points(given)


def checked(points: Points) -> Points:
    """The points, if there are some, not too many, and none twice."""
    _check_size(len(points) if points.labels or points.columns else 0)
    _check_distinct(points)
    return points


def dimension(support: Support) -> int:
    """How many variables describe a point. Labels have none."""
    if isinstance(support, Points):
        return len(support.columns)
    return len(support.sets) if isinstance(support, ProductSet) else 1


def describe(support: Support) -> str:
    """The support as a message names it.

    >>> describe(Interval(0, oo)), describe(as_support(S.Naturals, {}))
    ('[0, oo)', '{1, 2, 3, ...}')
    """
    if isinstance(support, Interval):
        left, right = "(" if support.left_open else "[", ")" if support.right_open else "]"
        return f"{left}{plain(support.start)}, {plain(support.end)}{right}"
    if isinstance(support, ProductSet):
        return " x ".join(map(describe, support.sets))
    if isinstance(support, Range):
        return "{" + "".join(f"{plain(support.start + k)}, " for k in range(3)) + "...}"
    return "the integers" if support is S.Integers else repr(support)


def _from_set(given: sympy.Set) -> Support:
    if isinstance(given, Interval):
        return Interval(-oo, oo) if given is S.Reals else given
    if given is S.Integers or given == Range(-oo, oo):
        return S.Integers
    if given in (S.Naturals, S.Naturals0):
        return Range(given.inf, oo)
    if isinstance(given, Range) and not given.free_symbols:
        if given.size.is_finite:
            return _from_points(range(*map(int, given.args)))
        if given.step == 1 and given.start.is_finite:
            return given
    if isinstance(given, sympy.FiniteSet) or given is S.EmptySet:
        points = [tuple(point) if isinstance(point, sympy.Tuple) else point for point in given.args]
        try:
            return _from_points(points if given.free_symbols else sorted(points))
        except TypeError:
            raise InputError(f"The support {quoted(given)} has no order. Give its points as a list.") from None
    if isinstance(given, ProductSet):
        factors = [_from_set(factor) for factor in given.flatten().sets]
        if all(isinstance(factor, Points) for factor in factors):
            return _grid(factors)
        if all(isinstance(factor, Interval) for factor in factors) and len(factors) <= MAX_BOX_DIMENSION:
            return ProductSet(*factors) if len(factors) > 1 else factors[0]
    raise InputError(f"The support {quoted(given)} is not of a kind that can be used. Give {_KINDS} (up to 3).")


def _grid(factors: Sequence[Any]) -> Points:
    """Every combination of points, with the last factor changing fastest."""
    _check_size(size := prod(map(len, factors)))
    if size * len(factors) > MAX_COORDINATES:
        raise InputError(f"The support has more than {MAX_COORDINATES:,} coordinates in all. Use fewer factors.")
    columns, stride = [], size
    for factor in factors:
        stride //= len(factor)
        columns += factor.take(np.arange(size) // stride % len(factor)).columns
    return Points(tuple(columns))


def _from_points(given: Any) -> Points:
    if isinstance(given, range):
        _check_size(len(given[: MAX_POINTS + 1]))
        return Points((Column.of(given, "A point"),))
    if hasattr(given, "__array__"):
        given = np.asarray(given)
        if given.ndim not in (1, 2):
            raise InputError(f"The support has shape {given.shape}. Give one row per point.")
        kind = given.dtype.kind
        given = given if kind in "iufb" else list(given) if kind == "M" else given.tolist()  # Dates stay dates.
    else:
        given = list(islice(given, MAX_POINTS + 1))
    _check_size(len(given))
    raw = _coordinates(given)
    columns = _as_numbers(raw)
    return checked(Points(columns) if columns else Points(labels=tuple(given if len(raw) == 1 else zip(*raw))))


def _as_numbers(raw: list[Any]) -> tuple[Column, ...] | None:
    """The coordinates as numbers, or None if the points are labels."""
    kinds = [set() if isinstance(column, np.ndarray) else set(map(type, column)) for column in raw]
    texts = [column for column, each in zip(raw, kinds) if any(issubclass(kind, str) for kind in each)]
    if any(isinstance(value, str) and _BIN_OR_CODE.fullmatch(value) for column in texts for value in column):
        return None
    try:
        return tuple(Column.of(column, "A point of the support") for column in raw)
    except InputError:
        if texts or any(each and not any(issubclass(kind, Number | sympy.Basic) for kind in each) for each in kinds):
            return None
        raise


def _coordinates(given: Any) -> list[Any]:
    if isinstance(given, np.ndarray) and given.size:
        return [given] if given.ndim == 1 else list(given.T)
    rows = tuple | list | np.ndarray | sympy.Tuple
    if not any(issubclass(kind, rows) for kind in set(map(type, given))):
        return [given]
    for point in given:
        if not isinstance(point, rows) or not len(point) or len(point) != len(given[0]):
            raise InputError(f"The point {quoted(point)} does not fit. Give each point the same coordinates.")
    return [list(column) for column in zip(*given)]


def _check_size(size: int) -> None:
    if not size:
        raise InputError("The support is empty. Give at least one point.")
    if size > MAX_POINTS:
        raise InputError(f"The support has more than {MAX_POINTS:,} points. Use fewer, or an Interval.")


def _check_distinct(points: Points) -> None:
    if points.columns and all(column.is_machine for column in points.columns):
        if len(points.columns) == 1:
            keys = points.columns[0].in_order[None]
        else:
            keys = np.array([column.floats for column in points.columns])
            keys = keys[:, np.lexsort(keys)]
        twins = keys[:, np.flatnonzero((keys[:, 1:] == keys[:, :-1]).all(axis=0))]
        repeated = [Points(tuple(Column(row[:1]) for row in twins))[0]] if twins.size else []
    else:
        try:
            listed = points.labels or (points.columns[0] if len(points.columns) == 1 else zip(*points.columns))
            repeated = [point for point, count in Counter(listed).items() if count > 1]
        except TypeError:
            raise InputError(f"The support {quoted(points)} mixes labels with lists or tables.") from None
    if repeated:
        raise InputError(
            f"The point {quoted(repeated[0])} is repeated in the support. "
            "List it once, and give its multiplicity as a prior weight."
        )
