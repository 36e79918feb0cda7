"""A maximum-entropy problem, checked and made exact at the door."""

import re
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import sympy
from sympy import Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from maxent_sym.errors import InputError
from maxent_sym.model.column import Column
from maxent_sym.model.empirical import Empirical
from maxent_sym.model.expression import NAME, parse
from maxent_sym.model.files import PathLike
from maxent_sym.model.numbers import exact, extended, rounding, without_floats
from maxent_sym.model.operations import as_number
from maxent_sym.model.support import Points, Support, as_support, describe, dimension
from maxent_sym.model.text import plain, quoted

MAX_CONSTRAINTS = 1000
MAX_ORDER = 1000
MAX_TABLE = 400_000_000  # points times constraints

Observable: TypeAlias = Expr | Column
"""An expression in the variables or, on a finite support, one value per point."""


@dataclass(frozen=True)
class Constraint:
    """`low <= E[observable] <= high`. An exact target has `low == high`; a range may have an infinite end."""

    observable: Observable
    low: Expr
    high: Expr
    rounding: Expr = S.Zero
    """Half a unit in the last place, if the target was written as a decimal."""
    label: str | None = None

    @property
    def is_range(self) -> bool:
        return self.low is not self.high and self.low != self.high

    @property
    def name(self) -> str:
        return plain(self.label or self.observable)

    def __str__(self) -> str:
        low, high = show(self.low), show(self.high)
        return f"{low} <= E[{self.name}] <= {high}" if self.is_range else f"E[{self.name}] = {low}"


@dataclass(frozen=True, init=False, repr=False)
class Problem:
    """Maximise `-sum p ln(p/q)` over distributions `p` on `support`, subject to means of observables.

    `support` is a sequence or array of points (tuples for several variables, or labels), or a SymPy set.
    `moments` lists `E[x], E[x**2], ...`, or maps orders to targets; order 0 is a total mass.
    `constraints` maps each observable to a target or to `(low, high)`. An observable is a SymPy expression,
    text, or a tuple of values; `"name": {"values": [...], "target": ...}` gives such a tuple a name.
    `prior` is `q`: an expression, or one weight per point. It is used as given, not normalised.
    `variables` names the coordinates, and `parameters` the symbols that text may use in targets.

    >>> Problem(range(1, 7), {"ln(x)": (1, 1.5)}, moments=[4.5])
    Problem({1, 2, 3, 4, 5, 6}; E[x] = 4.5, 1 <= E[log(x)] <= 1.5)
    """

    support: Support
    variables: tuple[Symbol, ...]
    constraints: tuple[Constraint, ...]
    """Moments first, then the others, each divided by `mass`."""
    prior: Observable | None
    mass: Expr
    sample: Empirical | None = field(default=None, compare=False)
    """The data behind the targets, if they came from `from_samples`."""

    def __init__(
        self,
        support: Any,
        constraints: Mapping[Any, Any] | None = None,
        *,
        moments: Iterable[Any] | Mapping[int, Any] | None = None,
        prior: Any = None,
        variables: Any = None,
        parameters: Any = (),
    ) -> None:
        names = {symbol.name: symbol for symbol in _symbols(parameters, "parameters")}
        where = as_support(support, names)
        if not isinstance(constraints, Mapping | None):
            raise InputError(
                f"constraints is {quoted(constraints)}. Map each observable to its target, as in "
                '{"x": 4.5}, or give a list of power moments as moments=[...].'
            )
        given = dict(constraints or {})
        symbols = _variables(variables, where, [*given, prior])
        scope = _Scope(where, symbols, names)
        pairs = [*_moments(moments, scope), *given.items()]
        if len(pairs) > MAX_CONSTRAINTS + 1 or (isinstance(where, Points) and len(where) * len(pairs) > MAX_TABLE):
            raise InputError(
                f"{len(pairs):,} constraints are too many here. The limits are {MAX_CONSTRAINTS:,} constraints, "
                f"and {MAX_TABLE:,} for points times constraints."
            )
        mass, stated = _divide_by_mass([scope.constraint(*pair) for pair in pairs])
        weights = None if prior is None else _checked_prior(scope.observable(prior, "The prior"))
        self.__dict__.update(support=where, variables=symbols, constraints=stated, prior=weights, mass=mass)

    @classmethod
    def from_file(cls, path: PathLike) -> "Problem":
        """Read a TOML file whose keys are this class's arguments."""
        from maxent_sym.model.problem_file import read_arguments

        return cls(**read_arguments(path))

    @classmethod
    def from_samples(
        cls,
        data: Any,
        order: int | None = None,
        *,
        moments: int | Iterable[int] | None = None,
        observables: Any = (),
        support: Any = None,
        column: Any = None,
        weights: Any = None,
        prior: Any = None,
        variables: Any = None,
        digits: int | None = None,
    ) -> "Problem":
        """The problem whose targets are averages over `data`: a list, an array, a DataFrame or a CSV path.

        `order` fixes every moment up to it; `moments` does the same, or lists the orders. `observables` are
        others to average. `support` is the range of the data unless given. `column` is a name or a list of
        names, and `weights` a name or one number per row. Averages are exact, but one with no short exact
        form is rounded to `digits` (120), and marked so. `sample` tells what was used and what was left out.
        """
        from maxent_sym.model.samples import from_samples

        return from_samples(data, order, moments, observables, support, column, weights, prior, variables, digits)

    def with_parts(self, **parts: Any) -> "Problem":
        """A copy with some fields replaced by values that are already exact and consistent."""
        copy = object.__new__(Problem)
        copy.__dict__.update({name: getattr(self, name) for name in self.__dataclass_fields__}, **parts)
        return copy

    def restricted_to(self, indices: Any) -> "Problem":
        """The same problem on some of the points of its finite support."""

        def take(observable: Any) -> Any:
            return observable.take(indices) if isinstance(observable, Column) else observable

        constraints = tuple(replace(each, observable=take(each.observable)) for each in self.constraints)
        return self.with_parts(support=self.support.take(indices), constraints=constraints, prior=take(self.prior))

    @property
    def is_finite(self) -> bool:
        return isinstance(self.support, Points)

    @cached_property
    def has_ranges(self) -> bool:
        return any(each.is_range for each in self.constraints)

    @cached_property
    def orders(self) -> tuple[int, ...] | None:
        """The order of each observable, if all are positive whole powers of the only variable."""
        if len(self.variables) != 1:
            return None
        orders: list[int] = []
        for constraint in self.constraints:
            if isinstance(constraint.observable, Column):
                return None
            base, exponent = constraint.observable.as_base_exp()
            if base != self.variables[0] or not exponent.is_Integer or not 0 < exponent.p <= MAX_ORDER:
                return None
            orders.append(exponent.p)
        return tuple(orders)

    @cached_property
    def parameters(self) -> frozenset[Symbol]:
        """The symbols that stand for numbers. `derive` accepts them, and `solve` does not."""
        parts = [self.mass, *(end for each in self.constraints for end in (each.low, each.high))]
        parts += self.support.columns if isinstance(self.support, Points) else [self.support]
        return frozenset().union(*(part.free_symbols for part in parts if not isinstance(part, sympy.Rational)))

    def describe_targets(self) -> str:
        shown = [str(each) for each in self.constraints[:6]] if len(self.constraints) <= 6 else []
        return ", ".join(shown) or f"these {len(self.constraints)} targets"

    def __repr__(self) -> str:
        prior = "" if self.prior is None else f"; prior {plain(self.prior)}"
        targets = self.describe_targets().removeprefix("these ")
        sample = "" if self.sample is None else f". {self.sample}"
        return f"Problem({describe(self.support)}; {targets}{prior}{sample})"

    def _latex(self, printer: object = None) -> str:
        from maxent_sym.notation.display import problem_latex

        return problem_latex(self)

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self._latex()}$"


def show(number: Expr) -> str:
    """A number for a message: exactly if that is short, and otherwise cut, with dots to say so."""
    if not number.is_Rational and (not number.is_number or number.count_ops() <= 12):
        return quoted(number)
    if number.is_Rational and abs(number.p) < 10**60 and number.q < 10**60:
        places = next((places for places in range(61) if 10**places % number.q == 0), None)
        if not places:
            return str(number)
        whole, fraction = divmod(abs(number.p) * 10**places // number.q, 10**places)
        return f"{'-' * (number.p < 0)}{whole}.{fraction:0{places}}"
    mantissa, e, exponent = str(number.evalf(12)).partition("e")
    return f"{mantissa}...{e}{exponent}"


@dataclass(frozen=True)
class _Scope:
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
            raise InputError(f"For E[{quoted(label or observable)}]: {error}") from None

    def bounds(self, target: Any) -> tuple[Expr, Expr, Expr]:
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
            raise InputError(f"The target is {quoted(target)}. Give one number, or a range (low, high).")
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
            return exact(value, what)
        expression = without_floats(as_number(value))
        for symbol in expression.free_symbols:
            if str(symbol) not in by_name:
                raise InputError(f"{what} {quoted(given)} uses {quoted(symbol)}. {self.variables_note()}")
        return expression.xreplace({symbol: by_name[str(symbol)] for symbol in expression.free_symbols})

    def variables_note(self) -> str:
        if not self.variables:
            return "The points are labels, not numbers, so give each observable as its values."
        return f"The variables are {quoted(self.variables, 200)}; name others with `variables`."


@cache
def _power(variable: Symbol, order: int) -> Expr:
    return variable**order


def _moments(moments: Any, scope: _Scope) -> list[tuple[Expr, Any]]:
    if moments is None:
        return []
    if isinstance(moments, str | set) or not isinstance(moments, Iterable) or getattr(moments, "ndim", 1) != 1:
        raise InputError(f"moments is {quoted(moments)}. Give a list from order 1, as in [4.5], or a mapping.")
    pairs = list(moments.items() if isinstance(moments, Mapping) else zip(range(1, MAX_ORDER + 2), moments))
    if pairs and len(scope.variables) != 1:
        raise InputError(f"Power moments need one numeric variable; use `constraints`. {scope.variables_note()}")
    for order, _ in pairs:
        if not isinstance(order, Integral) or not 0 <= int(order) <= MAX_ORDER:
            raise InputError(f"A moment has order {quoted(order)}. Orders are whole, from 0 to {MAX_ORDER:,}.")
    return [(_power(scope.variables[0], int(order)), target) for order, target in pairs]


def _divide_by_mass(constraints: list[Constraint]) -> tuple[Expr, tuple[Constraint, ...]]:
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


def _checked_prior(prior: Observable) -> Observable:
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


def _symbols(given: Any, what: str) -> tuple[Symbol, ...]:
    items = given.replace(",", " ").split() if isinstance(given, str) else given
    items = list(items) if isinstance(items, Iterable) else [items]
    for item in items:
        if not isinstance(item, Symbol) and not (isinstance(item, str) and re.fullmatch(NAME, item)):
            raise InputError(f"{what} holds {quoted(item)}. Use names of letters, digits and _, or symbols.")
    if len(set(map(str, items))) < len(items):
        raise InputError(f"{what} repeats a name: {quoted(items)}. Give each its own.")
    return tuple(Symbol(item) if isinstance(item, str) else item for item in items)


def _variables(given: Any, support: Support, expressions: Sequence[Any]) -> tuple[Symbol, ...]:
    """The variables, as the very symbols that the user's expressions hold, assumptions included."""
    count = dimension(support)
    if given is None:
        given = ["x", "y", "z"][:count] if count <= 3 else [f"x{k + 1}" for k in range(count)]
    symbols = _symbols(given, "variables")
    if len(symbols) != count:
        raise InputError(f"variables names {len(symbols)}, but each point has {count} numeric coordinates.")
    used = {str(s): s for each in expressions if isinstance(each, sympy.Basic) for s in each.atoms(Symbol)}
    return tuple(used.get(symbol.name, symbol) for symbol in symbols)
