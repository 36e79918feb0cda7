"""From the many forms in which users state a problem to exact, checked parts."""

import re
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
import sympy
from sympy import Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from maxent_sym.errors import InputError
from maxent_sym.model.column import Column
from maxent_sym.model.constraint import Constraint, Observable, name_of, show
from maxent_sym.model.expression import NAME, parse
from maxent_sym.model.numbers import exact, extended, rounding, without_floats
from maxent_sym.model.operations import as_number
from maxent_sym.model.support import Points, Support, dimension
from maxent_sym.model.text import quoted, shortened

MAX_ORDER = 1000


@dataclass(frozen=True)
class Scope:
    """What an observable or a target may refer to."""

    support: Support
    variables: tuple[Symbol, ...]
    parameters: Mapping[str, Symbol]

    def constraint(self, observable: Any, target: Any) -> Constraint:
        label = None
        if isinstance(target, Mapping):
            if set(target) != {"values", "target"} or not isinstance(observable, str):
                raise InputError(
                    f"The constraint {quoted(observable)} has the keys {quoted(list(target))}. A named "
                    "observable has exactly `values` and `target`. In TOML, put quotes round a key with a dot."
                )
            label, observable, target = observable, target["values"], target["target"]
        observable = self.observable(observable, "The observable")
        try:
            return Constraint(observable, *self.bounds(target), label)
        except InputError as error:
            raise InputError(f"For E[{shortened(name_of(label or observable))}]: {error}") from None

    def bounds(self, target: Any) -> tuple[Expr, Expr, Expr]:
        if isinstance(target, set | frozenset | bytes | sympy.Set):
            raise _not_a_target(target)
        if isinstance(target, str) or not getattr(target, "ndim", isinstance(target, Sized)):
            low = high = exact(target[()] if isinstance(target, np.ndarray) else target, "The target", self.parameters)
            half_unit = rounding(target)
        elif len(target) == 2:
            ends = [infinity if end is None else end for end, infinity in zip(target, (-sympy.oo, sympy.oo))]
            low, high = (extended(end, "An end of the range", self.parameters) for end in ends)
            if (high - low).is_extended_negative or low is sympy.oo or high is -sympy.oo:
                raise InputError(f"The range ({show(low)}, {show(high)}) is empty. Give it as (low, high).")
            half_unit = S.Zero
        else:
            raise _not_a_target(target)
        if not (low.is_Rational and high.is_Rational):
            for symbol in low.free_symbols | high.free_symbols:
                if str(symbol) in map(str, self.variables):
                    raise InputError(f"The target depends on the variable {symbol}. Give a number.")
        return low, high, half_unit

    def observable(self, given: Any, what: str) -> Observable:
        if isinstance(given, sympy.Pow) and given.base in self.variables and given.exp.is_Integer:
            return given
        if isinstance(given, Iterable) and not isinstance(given, str | Mapping | set):
            if not isinstance(self.support, Points):
                raise InputError(f"{what} is a list of values, which needs a finite support. Give an expression.")
            values = Column.of(given if hasattr(given, "__len__") else list(given), f"{what} at one point")
            if len(values) != len(self.support) or values.free_symbols:
                raise InputError(
                    f"{what} {quoted(values)} has {len(values)} values. "
                    f"Give one number for each of the {len(self.support)} points."
                )
            return values
        by_name = {symbol.name: symbol for symbol in self.variables}
        try:
            value = parse(given, by_name) if isinstance(given, str) else given
        except InputError as error:
            raise InputError(f"{error} {self.variables_note()}") from None
        if not isinstance(value, Expr | Boolean):
            if callable(value) or isinstance(value, Mapping | set):
                raise InputError(
                    f'{what} is a {type(value).__name__}. Give an expression, such as "x^2", '
                    "or a list of one value per point."
                )
            return exact(value, what)
        try:
            expression = without_floats(as_number(value))
        except TypeError:
            raise InputError(f"{what} {quoted(given)} compares a condition. Give each case a number.") from None
        for symbol in expression.free_symbols:
            if str(symbol) not in by_name:
                raise InputError(f"{what} {quoted(given)} uses {quoted(symbol)}. {self.variables_note()}")
        return expression.xreplace({symbol: by_name[str(symbol)] for symbol in expression.free_symbols})

    def variables_note(self) -> str:
        if not self.variables:
            return "The points are labels, not numbers, so give each observable as its values."
        return f"The variables are {quoted(self.variables, 200)}; name others with `variables`."


def _not_a_target(target: Any) -> InputError:
    return InputError(f"The target is {quoted(target)}. Give one number, or a range (low, high).")


@cache
def _power(variable: Symbol, order: int) -> Expr:
    return variable**order


def power_moments(moments: Any, scope: Scope) -> list[tuple[Expr, Any]]:
    if moments is None:
        return []
    if isinstance(moments, str | set) or not isinstance(moments, Iterable) or getattr(moments, "ndim", 1) != 1:
        raise InputError(f"moments is {quoted(moments)}. Give a list from order 1, as in [4.5], or a mapping.")
    if hasattr(moments, "iloc"):
        _check_in_order(moments)
    pairs = list(moments.items() if isinstance(moments, Mapping) else zip(range(1, MAX_ORDER + 2), moments))
    if pairs and len(scope.variables) != 1:
        raise InputError(f"Power moments need one numeric variable; use `constraints`. {scope.variables_note()}")
    for order, _ in pairs:
        if not isinstance(order, Integral) or not 0 <= int(order) <= MAX_ORDER:
            raise InputError(f"A moment has order {quoted(order)}. Orders are whole, from 0 to {MAX_ORDER:,}.")
    return [(_power(scope.variables[0], int(order)), target) for order, target in pairs]


def _check_in_order(series: Any) -> None:
    """A Series is read by position, so an index that suggests other orders is refused."""
    index = list(series.index) if series.index.dtype.kind == "i" else []
    if index not in (list(range(len(index))), list(range(1, len(index) + 1))):
        raise InputError(
            f"moments is a Series with the index {quoted(index)}. "
            "Give its to_dict() if those are the orders, and otherwise its tolist()."
        )


def divide_by_mass(constraints: list[Constraint]) -> tuple[Expr, tuple[Constraint, ...]]:
    masses = [each for each in constraints if each.observable is S.One]
    if not masses:
        return S.One, tuple(constraints)
    mass = masses[0].low
    if mass.is_positive is False or any(each.is_range or each.low != mass for each in masses):
        raise InputError(f"The total mass is given as {', '.join(map(str, masses))}. Give one positive number.")
    return mass, tuple(
        replace(each, low=each.low / mass, high=each.high / mass, rounding=each.rounding / mass)
        for each in constraints
        if each.observable is not S.One
    )


def checked_prior(prior: Observable) -> Observable:
    values = prior if isinstance(prior, Column) else Column.of([prior], "The prior") if prior.is_number else None
    if values is not None:
        least, greatest = (
            (values.floats.min(), values.floats.max()) if values.is_machine else (min(values), max(values))
        )
        if least < 0:
            raise InputError(f"The prior has the negative weight {quoted(least)}. Weights must be 0 or more.")
        if greatest == 0:
            raise InputError("The prior is 0 everywhere. Give at least one point a positive weight.")
    return prior


def as_symbols(given: Any, what: str) -> tuple[Symbol, ...]:
    items = given.replace(",", " ").split() if isinstance(given, str) else given
    items = list(items) if isinstance(items, Iterable) else [items]
    for item in items:
        if not isinstance(item, Symbol) and not (isinstance(item, str) and re.fullmatch(NAME, item)):
            raise InputError(f"{what} holds {quoted(item)}. Use names of letters, digits and _, or symbols.")
    if len(items) > 1 and len(set(map(str, items))) < len(items):
        raise InputError(f"{what} repeats a name: {quoted(items)}. Give each its own.")
    return tuple(Symbol(item) if isinstance(item, str) else item for item in items)


def variables_for(given: Any, support: Support, expressions: Sequence[Any]) -> tuple[Symbol, ...]:
    """The variables, as the very symbols that the user's expressions hold, assumptions included."""
    count = dimension(support)
    if given is None:
        given = ["x", "y", "z"][:count] if count <= 3 else [f"x{k + 1}" for k in range(count)]
    symbols = as_symbols(given, "variables")
    if len(symbols) != count:
        raise InputError(f"variables names {len(symbols)}, but each point has {count} numeric coordinates.")
    used = {str(s): s for each in expressions if isinstance(each, sympy.Basic) for s in each.atoms(Symbol)}
    return tuple(used.get(symbol.name, symbol) for symbol in symbols)
