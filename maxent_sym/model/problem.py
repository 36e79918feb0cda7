"""A maximum-entropy problem, checked and made exact at the door."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import sympy
from sympy import Expr, Symbol

from maxent_sym.errors import InputError
from maxent_sym.model.arguments import (
    MAX_ORDER,
    Scope,
    as_symbols,
    checked_prior,
    divide_by_mass,
    power_moments,
    variables_for,
)
from maxent_sym.model.column import Column
from maxent_sym.model.constraint import Constraint, Observable
from maxent_sym.model.empirical import Empirical
from maxent_sym.model.files import PathLike
from maxent_sym.model.support import Points, Support, as_support, describe
from maxent_sym.model.text import plain, quoted

MAX_CONSTRAINTS = 1000
MAX_TABLE = 400_000_000  # points times constraints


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
        names = {symbol.name: symbol for symbol in as_symbols(parameters, "parameters")}
        where = as_support(support, names)
        if not isinstance(constraints, Mapping | None):
            raise InputError(
                f"constraints is {quoted(constraints)}. Map each observable to its target, as in "
                '{"x": 4.5}, or give a list of power moments as moments=[...].'
            )
        given = dict(constraints or {})
        symbols = variables_for(variables, where, [*given, prior])
        scope = Scope(where, symbols, names)
        pairs = [*power_moments(moments, scope), *given.items()]
        if len(pairs) > MAX_CONSTRAINTS + 1 or (isinstance(where, Points) and len(where) * len(pairs) > MAX_TABLE):
            raise InputError(
                f"{len(pairs):,} constraints are too many here. The limits are {MAX_CONSTRAINTS:,} constraints, "
                f"and {MAX_TABLE:,} for points times constraints."
            )
        mass, stated = divide_by_mass([scope.constraint(*pair) for pair in pairs])
        weights = None if prior is None else checked_prior(scope.observable(prior, "The prior"))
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

        constraints = tuple(
            replace(each, observable=take(each.observable)) if isinstance(each.observable, Column) else each
            for each in self.constraints
        )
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
