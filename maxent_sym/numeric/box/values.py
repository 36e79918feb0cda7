"""Expressions at the nodes of a rule, in wide floats, without the cancellation that a singular end invites."""

import operator
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np
import sympy
from flint import arb
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.functions.elementary.piecewise import ExprCondPair

from maxent_sym.certify.box.terms import MAX_DEGREE, degree
from maxent_sym.model.evaluation import ball, evaluate
from maxent_sym.model.precision import precision
from maxent_sym.numeric.arithmetic import Array
from maxent_sym.numeric.box.planes import Plane, linear_form, solved_for_last
from maxent_sym.numeric.box.rule import Nodes, Rule, Wide, to_ball, wide

_UFUNCS: dict[Any, Callable[..., Any]] = {
    sympy.Add: lambda *terms: reduce(operator.add, terms),
    sympy.Mul: lambda *factors: reduce(operator.mul, factors),
    sympy.Max: lambda *values: reduce(np.maximum, values),
    sympy.Min: lambda *values: reduce(np.minimum, values),
    sympy.And: lambda *conditions: reduce(np.logical_and, conditions),
    sympy.Or: lambda *conditions: reduce(np.logical_or, conditions),
    sympy.Not: np.logical_not,
    sympy.Pow: np.power,
    sympy.Abs: np.abs,
    sympy.Heaviside: np.heaviside,
    sympy.Piecewise: lambda *branches: np.select([b[1] for b in branches], [b[0] for b in branches], np.nan),
    ExprCondPair: lambda value, condition: (value, condition),
    **{
        getattr(sympy, name): getattr(np, name)
        for name in [
            "exp",
            "log",
            "sign",
            "sin",
            "cos",
            "tan",
            "asin",
            "acos",
            "atan",
            "sinh",
            "cosh",
            "tanh",
            "asinh",
            "acosh",
            "atanh",
        ]
    },
}


class Values(NamedTuple):
    variables: tuple[Symbol, ...]
    rule: Rule
    nodes: Nodes

    def of(self, expression: Any) -> Array:
        if expression in (sympy.true, sympy.false):
            return np.full(self.nodes.t.shape[1], bool(expression))
        if expression.is_number:
            with precision(128):
                return np.full(self.nodes.t.shape[1], wide(ball(expression)))
        if isinstance(expression, Relational):
            compare = getattr(operator, _COMPARISONS[expression.rel_op])
            return compare(self.of(expression.lhs - expression.rhs), 0)
        if degree(expression) == 1:
            return self._linear(expression)
        if expression.is_Add and not (factored := _factored(expression)).is_Add:
            return self.of(factored)
        if expression.is_Pow and (2 * expression.exp).is_Integer and 0 < abs(expression.exp) <= 8:
            base = self.of(expression.base)  # Far quicker than a general power.
            root = base if expression.exp.is_Integer else np.sqrt(base)
            power = reduce(operator.mul, [root] * abs(expression.exp.p))
            return power if expression.exp > 0 else 1 / power
        arguments = list(map(self.of, expression.args))
        if expression.func in _UFUNCS:
            return _UFUNCS[expression.func](*arguments)
        return _by_balls(expression, arguments)

    def log_of(self, expression: Expr) -> Array:
        """The logarithm, where the value itself would underflow too. It is NaN where the value is negative."""
        if isinstance(expression, sympy.exp):
            return self.of(expression.args[0])
        logs = np.full(self.nodes.t.shape[1], Wide("nan"))
        if expression.is_Pow:
            logs = self.of(expression.exp) * self.log_of(expression.base)
        elif (expression.is_Mul or expression.is_Add) and degree(expression) > MAX_DEGREE:
            parts = list(map(self.log_of, expression.args))
            logs = reduce(np.add if expression.is_Mul else np.logaddexp, parts)
            if expression.is_Mul:  # An indicator that is 0 hides the factors that are undefined.
                logs[np.isneginf(parts).any(axis=0)] = -np.inf
        return np.where(np.isnan(logs), np.log(self.of(expression)), logs) if np.isnan(logs).any() else logs

    def log_size(self, expression: Expr) -> Array:
        """About the logarithm of the absolute value, where the value itself would overflow too."""
        if isinstance(expression, sympy.exp):
            return self.of(expression.args[0])
        if isinstance(expression, sympy.cosh | sympy.sinh):
            return abs(self.of(expression.args[0]))
        if expression.is_Pow:
            return self.of(expression.exp) * self.log_size(expression.base)
        if expression.is_Mul or expression.is_Add:
            return reduce(np.add if expression.is_Mul else np.maximum, map(self.log_size, expression.args))
        return np.log(abs(self.of(expression)))

    def _linear(self, expression: Expr) -> Array:
        form, plane = _form(expression, self.variables)
        whitening, nodes = self.rule.whitening, self.nodes
        in_u = whitening.in_u(form)
        if form[0] == 0:
            with precision(128):
                values = sum((wide(ball(a)) * x for a, x in zip(form[1:], nodes.x) if a != 0), 0 * nodes.t[0])
        else:
            values = in_u[0] + (in_u[1:] @ whitening.shear) @ nodes.t
        if plane and plane in (planes := self.rule.axes[j := len(plane) - 1].planes):
            return np.where(nodes.nearest[j] == planes.index(plane), in_u[j + 1] * nodes.gap[j], values)
        return values


_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}


@lru_cache(256)
def _form(expression: Expr, variables: tuple[Symbol, ...]) -> tuple[tuple[Expr, ...], Plane | None]:
    form = linear_form(expression, variables)
    return tuple(form), solved_for_last(form)


@lru_cache(256)
def _factored(expression: Expr) -> Expr:
    """A polynomial as a product, if it has a linear factor, which `_linear` keeps accurate beside its zeros."""
    if degree(expression) > MAX_DEGREE:
        return expression
    factored = sympy.factor(expression)
    bases = (each.as_base_exp()[0] for each in sympy.Mul.make_args(factored))
    return factored if any(degree(base) == 1 for base in bases) else expression


def _by_balls(expression: Expr, arguments: list[Array]) -> Array:
    """A function that NumPy lacks, once for each distinct tuple of arguments."""
    table = np.array(arguments, Wide)
    codes = [np.unique(row, return_inverse=True)[1] for row in table]
    _, firsts, places = np.unique(codes, axis=1, return_index=True, return_inverse=True)
    symbols = [each if each.is_number else sympy.Dummy() for each in expression.args]
    with precision(128):
        at = {
            symbol: [to_ball(each) if np.isfinite(each) else arb("nan") for each in row[firsts]]
            for symbol, row in zip(symbols, table)
        }
        values = map(arb, evaluate(expression.func(*symbols), at, len(firsts)))
        return np.array([wide(each) if each.is_finite() else Wide("nan") for each in values])[places.ravel()]
