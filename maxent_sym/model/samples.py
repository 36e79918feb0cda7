"""From data to a problem: choose the columns, the variables and the support, then average."""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement, product
from numbers import Integral
from typing import Any

import numpy as np
import sympy
from sympy import Interval, ProductSet

from maxent_sym.errors import InputError
from maxent_sym.model.arguments import MAX_ORDER
from maxent_sym.model.constraint import show
from maxent_sym.model.data.averages import Average, averages
from maxent_sym.model.data.delimited import is_number
from maxent_sym.model.data.observations import (
    Coordinate,
    Observations,
    check_inside,
    coordinates,
    observe,
    to_sympy,
)
from maxent_sym.model.data.observations import positions as positions_in
from maxent_sym.model.data.table import Table, read_table
from maxent_sym.model.empirical import Empirical
from maxent_sym.model.expression import NAME
from maxent_sym.model.problem import MAX_CONSTRAINTS, Problem
from maxent_sym.model.support import (
    MAX_BOX_DIMENSION,
    MAX_POINTS,
    Points,
    Support,
    as_support,
    describe,
    dimension,
)
from maxent_sym.model.text import quoted

ROUNDED_DIGITS = 120
MAX_ROUNDED_DIGITS = 99_000
OBSERVED = "observed"

_BRACKETS = re.compile(r"([\[(])([^,]+),([^,]+)([\])])")
_INTERVALS = {"[]": "Interval", "()": "Interval.open", "(]": "Interval.Lopen", "[)": "Interval.Ropen"}


def from_samples(
    data: Any,
    order: Any,
    moments: Any,
    observables: Any,
    support: Any,
    column: Any,
    weights: Any,
    prior: Any,
    variables: Any,
    digits: Any,
) -> Problem:
    """See `Problem.from_samples`.

    >>> problem = Problem.from_samples([0.1, 0.2, None, 0.6], order=2, support="[0, 1]")
    >>> [str(each) for each in problem.constraints], problem.sample.missing
    (['E[x] = 0.3', 'E[x**2] = 41/300'], 1)
    """
    orders, others = _orders(order, moments), _observables(observables)
    if not orders and not others:
        raise InputError("Nothing is to be averaged. Give an order, as in order=4 (--order 4), or observables.")
    digits = ROUNDED_DIGITS if digits is None else _whole(digits, "digits", MAX_ROUNDED_DIGITS)
    table = read_table(data)
    mentioned = _names_in([*others, prior])
    chosen = _choose(table, column, weights, mentioned, isinstance(data, str | os.PathLike))
    seen = observe([table.at(j) for j in chosen], None if weights is None else table.weights(weights))
    where, numbers, remark = _support(support, seen)
    if variables is None and numbers:
        variables = _named_variables(table, chosen, mentioned)
    stated = Problem(where, others, prior=prior, variables=variables)
    stated = _with_moments(stated, orders)

    positions = None
    if isinstance(where, Points):
        positions = positions_in(seen, numbers, where)
    elif not where.free_symbols:
        check_inside(seen, numbers, where)
    means = averages(stated, [each.values for each in numbers], seen.weights, positions, digits)
    constraints = tuple(
        replace(each, low=mean.value, high=mean.value, rounding=mean.error)
        for each, mean in zip(stated.constraints, means, strict=True)
    )
    shares = (seen.weights / seen.weights.sum()).astype(float)
    sample = Empirical(
        tuple(table.names[j] for j in chosen) if table.named else (),
        np.column_stack([each.floats for each in numbers] if numbers else [np.asarray(positions, float)]),
        shares,
        int(seen.counts.sum()),
        seen.missing,
        weights is not None,
        (remark, *_rounding_remarks(stated, means)),
    )
    return stated.with_parts(constraints=constraints, sample=sample)


def _whole(value: Any, what: str, limit: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= limit:
        raise InputError(f"{what} is {quoted(value)}. Give a whole number from 1 to {limit:,}.")
    return int(value)


def _orders(order: Any, moments: Any) -> list[int]:
    if order is not None and moments is not None:
        raise InputError("order and moments mean the same. Give one of them.")
    given = moments if order is None else order
    if isinstance(given, Iterable) and not isinstance(given, str | Mapping):
        return list(dict.fromkeys(_whole(each, "An order", MAX_ORDER) for each in given))
    return [] if given is None else list(range(1, _whole(given, "The order", MAX_ORDER) + 1))


def _observables(given: Any) -> dict[Any, Any]:
    """As `Problem` takes them, with 1 standing in for each target."""
    if isinstance(given, Mapping):
        if not all(isinstance(name, str) and np.ndim(values) == 1 for name, values in given.items()):
            raise InputError(
                f"observables is {quoted(given)}. The data give the targets, so list the observables alone, "
                "or map each name to its values on a finite support."
            )
        return {name: {"values": values, "target": 1} for name, values in given.items()}
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    listed = [tuple(each) if isinstance(each, list | np.ndarray) else each for each in items if each is not None]
    for each in listed:
        if not isinstance(each, str | tuple | range | sympy.Basic):
            raise InputError(
                f'The observable {quoted(each)} is not an expression. Give text such as "log(x)", a SymPy '
                "expression, or a list of its values on a finite support."
            )
    return dict.fromkeys(listed, 1)


def _with_moments(problem: Problem, orders: Sequence[int]) -> Problem:
    """The problem with all monomials of these total degrees in front, and no observable twice."""
    count = len(problem.variables)
    if orders and not count:
        raise InputError("The data are labels, which have no moments. Give each observable as its values.")
    total = len(problem.constraints) + sum(math.comb(order + count - 1, order) for order in orders)
    if total > MAX_CONSTRAINTS:
        raise InputError(f"That makes {total:,} constraints, and the limit is {MAX_CONSTRAINTS:,}. Lower the order.")
    monomials = [
        sympy.Mul(*factors) for order in orders for factors in combinations_with_replacement(problem.variables, order)
    ]
    moments = Problem(problem.support, dict.fromkeys(monomials, 1), variables=problem.variables).constraints
    return problem.with_parts(constraints=tuple(dict.fromkeys((*moments, *problem.constraints))))


def _names_in(expressions: Iterable[Any]) -> set[str]:
    names: set[str] = set()
    for each in expressions:
        if isinstance(each, str):
            names.update(re.findall(rf"\b({NAME})\b(?!\s*\()", each))
        elif isinstance(each, sympy.Basic):
            names.update(map(str, each.free_symbols))
    return names


def _identifier(name: str) -> str:
    """A column's name as an expression spells it."""
    return re.sub(r"\W+", "_", name).strip("_")


def _choose(table: Table, column: Any, weights: Any, mentioned: set[str], from_file: bool) -> list[int]:
    if column is not None:
        chosen = table.positions(column)
        if not chosen or len(set(chosen)) < len(chosen):
            raise InputError(f"column is {quoted(column)}. Name one column or more, each once.")
        return chosen
    free = table.all_but(table.weights_position(weights))
    if named := [j for j in free if _identifier(table.names[j]) in mentioned]:
        return named if table.named or from_file else free
    if len(free) == 1 or (free and not table.named and not from_file):
        return free
    raise InputError(
        f"The data have the columns {quoted(list(table.names), 300)}. "
        "Choose one with column= (--column), or several for their joint law."
    )


def _named_variables(table: Table, chosen: Sequence[int], mentioned: set[str]) -> list[str] | None:
    """The columns' own names, if the observables use them or would otherwise have to tell x from y."""
    names = [_identifier(table.names[j]) for j in chosen]
    usable = len(set(names)) == len(names) and all(re.fullmatch(NAME, name) for name in names)
    wanted = mentioned.intersection(names) or (len(names) > 1 and table.named and not mentioned)
    return names if usable and wanted else None


def _support(given: Any, seen: Observations) -> tuple[Support, list[Coordinate], str]:
    """The support, the data as numbers unless its points are labels, and a sentence that says which it is."""
    if given is None:
        numbers = coordinates(seen)
        support = _span(seen, numbers)
        return (
            support,
            numbers,
            f"The support is the range of the data, {_describe(support)}, as none was given.",
        )
    if isinstance(given, str) and given.strip().lower() == OBSERVED:
        cells = [level for column in seen.columns for level in column.levels]
        are_labels = any(isinstance(cell, str) and not is_number(cell) for cell in cells)
        numbers = [] if are_labels else coordinates(seen)
        support = _grid(seen, numbers)
        return support, numbers, f"The support is made of the values seen, {describe(support)}."
    support = as_support(_spelt_out(given) if isinstance(given, str) else given, {})
    if dimension(support) == 1 and isinstance(support, Interval) and len(seen.columns) > 1:
        support = as_support(ProductSet(*[support] * len(seen.columns)), {})
    if dimension(support) not in (0, len(seen.columns)):
        raise InputError(
            f"The support {describe(support)} is in {dimension(support)} dimensions, and the data in "
            f"{len(seen.columns)}. Give one column for each coordinate."
        )
    return support, coordinates(seen) if dimension(support) else [], f"The support is {_describe(support)}."


def _spelt_out(text: str) -> str:
    """Sets as messages print them, `[0, oo) x [0, 1]` or `{1, 2}`, in the words of the parser."""
    sides = []
    for side in map(str.strip, re.split(r"(?<=[\])}])\s*[x×]\s*(?=[\[({])", text)):
        if match := _BRACKETS.fullmatch(side):
            side = f"{_INTERVALS[match[1] + match[4]]}({match[2]}, {match[3]})"
        sides.append(f"FiniteSet({side[1:-1]})" if side[:1] + side[-1:] == "{}" else side)
    return " * ".join(sides)


def _describe(support: Support) -> str:
    """With the ends of an interval as decimals, which is how data are written."""
    if isinstance(support, ProductSet):
        return " x ".join(map(_describe, support.sets))
    text = describe(support)
    return f"{text[0]}{show(support.start)}, {show(support.end)}{text[-1]}" if isinstance(support, Interval) else text


def _span(seen: Observations, numbers: Sequence[Coordinate]) -> Support:
    if len(numbers) > MAX_BOX_DIMENSION:
        raise InputError(
            f"A density can have {MAX_BOX_DIMENSION} variables, not {len(numbers)}. Choose fewer columns, or "
            f'give a finite support such as "{OBSERVED}". For columns of two values each, use Ising.fit.'
        )
    sides = [each.extremes() for each in numbers]
    for column, (low, high) in zip(seen.columns, sides):
        if low == high:
            raise InputError(
                f"Every value in column {quoted(column.name)} is {show(low)}, so the data span no interval. "
                "Give a support."
            )
    return as_support(ProductSet(*(Interval(*side) for side in sides)), {})


def _grid(seen: Observations, numbers: Sequence[Coordinate]) -> Support:
    """Every combination of the values that each column takes."""
    sides = [set(each.values) for each in numbers] or [set(map(str, each.levels)) for each in seen.columns]
    if (size := math.prod(map(len, sides))) > MAX_POINTS:
        raise InputError(f"The values seen make {size:,} points, past the limit of {MAX_POINTS:,}. Use intervals.")
    axes = [list(map(to_sympy, sorted(side))) if numbers else sorted(side) for side in sides]
    return as_support(axes[0] if len(axes) == 1 else product(*axes), {})


def _rounding_remarks(problem: Problem, means: Sequence[Average]) -> list[str]:
    return [
        f"The average of {each.name} has no short exact form, so the target is that average rounded to "
        f"within 1e{round(math.log10(mean.error.p) - math.log10(mean.error.q))}."
        for each, mean in zip(problem.constraints, means)
        if mean.error
    ]
