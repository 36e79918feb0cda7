"""An expression at many points in machine numbers, with a running estimate of each value's error.

An error of 0 means that the value is an exact whole number, so comparisons on a lattice are settled here.
A value that is undefined, or within rounding of a jump, gets an error that is large or not a number.
"""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import sympy
from flint import arb
from sympy import Symbol

from maxent_sym.model.evaluation import TESTS, ball
from maxent_sym.model.precision import precision

Array = Any


class Approximation(NamedTuple):
    values: Array
    errors: Array
    """An estimate of each value's absolute error."""


def epsilon(kind: Any) -> Any:
    """The relative error of a number of this NumPy type. Two floats carry a ball over, so 100 bits are the most."""
    return max(np.finfo(kind).eps, kind(2.0**-100))


def from_balls(values: Array, kind: Any) -> Array:
    leading = [float(each) for each in values]
    if kind is np.float64:
        return np.array(leading)
    rest = [float(each - lead) if abs(lead) < np.inf else 0.0 for each, lead in zip(values, leading)]
    return np.array(leading, kind) + np.array(rest, kind)


def rounded(values: Array, is_whole: Array) -> Approximation:
    """Numbers that were rounded once, unless they are known to be whole and small."""
    errors = _last_place(values) / 2
    return Approximation(values, np.where(is_whole & (abs(values) < 2**53), 0, errors) if np.any(is_whole) else errors)


def can_evaluate(expression: Any) -> bool:
    return all(node.is_Atom or node.func in _RULES for node in sympy.preorder_traversal(expression))


def evaluate(expression: Any, columns: Mapping[Symbol, Approximation], kind: Any) -> Approximation:
    if expression.is_Symbol:
        return columns[expression]
    if expression.is_Atom:
        with precision(128):
            value = arb(bool(expression)) if expression.is_Boolean else ball(expression)
            return rounded(from_balls([value], kind), value.is_integer())
    if expression.is_Pow and expression.exp.is_Integer and 0 < expression.exp.p <= 64:
        return _power(evaluate(expression.base, columns, kind), expression.exp.p)
    return _RULES[expression.func](*(evaluate(each, columns, kind) for each in expression.args))


def _last_place(values: Array) -> Array:
    return float(epsilon(values.dtype.type)) * _size(values) + 1e-305  # Arithmetic on smaller floats is slow.


def _size(values: Array) -> Array:
    return np.abs(values.astype(float, copy=False))


def _add(left: Approximation, right: Approximation) -> Approximation:
    return _after(left.values + right.values, left.errors + right.errors, left, right)


def _multiply(left: Approximation, right: Approximation) -> Approximation:
    inherited = (_size(left.values) + left.errors) * right.errors + _size(right.values) * left.errors
    return _after(left.values * right.values, inherited, left, right)


def _power(base: Approximation, exponent: int) -> Approximation:
    if exponent == 1:
        return base
    return _multiply(base, _power(base, exponent - 1)) if exponent % 2 else _power(_multiply(base, base), exponent // 2)


def _after(values: Array, inherited: Array, left: Approximation, right: Approximation) -> Approximation:
    """The result of an operation that keeps whole numbers whole."""
    return Approximation(values, inherited + rounded(values, (left.errors == 0) & (right.errors == 0)).errors)


def _smooth(function: Callable[..., Array], *arguments: Approximation) -> Approximation:
    """Each argument is moved in turn, by enough of its error to show the slope. A slope bounds small errors only."""
    plain = [each.values for each in arguments]
    values = function(*plain)
    errors = _last_place(values)
    for k, (value, error) in enumerate(arguments):
        if error.any():
            change = _size(function(*plain[:k], value + 4 * error, *plain[k + 1 :]) - values) / 4
            errors = errors + np.where(error < 1e-6 * (1 + _size(value)), change, np.inf)
    return Approximation(values, errors)


def _step(function: Callable[[Array], Array], argument: Approximation) -> Approximation:
    """A function with whole values. It is exact unless a jump is near."""
    value, margin = argument.values, 16 * argument.errors
    values = function(value).astype(value.dtype)
    is_clear = (function(value - margin) == values) & (function(value + margin) == values) & (margin < np.inf)
    return Approximation(values, np.where(is_clear & np.isfinite(value), 0 * margin, np.inf))


def _compare(test: Callable[[Array, int], Array], left: Approximation, right: Approximation) -> Approximation:
    sign = _step(np.sign, _add(left, Approximation(-right.values, right.errors)))
    return Approximation(test(sign.values, 0).astype(sign.values.dtype), sign.errors)


def _choose(choice: Callable[..., Array], left: Approximation, right: Approximation) -> Approximation:
    return Approximation(choice(left.values, right.values), np.maximum(left.errors, right.errors))


def _piecewise(*branches: tuple[Approximation, Approximation]) -> Approximation:
    values: Array = np.nan
    errors: Array = np.nan
    for value, condition in reversed(branches):
        values = np.where(condition.values == 1, value.values, values)
        errors = np.where(condition.values == 1, value.errors, errors) + condition.errors
    return Approximation(values, errors)


def _folded(rule: Callable[..., Approximation], *fixed: Any) -> Callable[..., Approximation]:
    return lambda *arguments: reduce(partial(rule, *fixed), arguments)


_SMOOTH = ["exp", "log", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "asinh"]
_RULES: dict[Any, Callable[..., Any]] = {
    sympy.Add: _folded(_add),
    sympy.Mul: _folded(_multiply),
    sympy.Pow: partial(_smooth, np.power),
    sympy.Abs: lambda argument: Approximation(abs(argument.values), argument.errors),
    **dict.fromkeys([sympy.Max, sympy.Or], _folded(_choose, np.maximum)),
    **dict.fromkeys([sympy.Min, sympy.And], _folded(_choose, np.minimum)),
    sympy.Not: lambda condition: Approximation(1 - condition.values, condition.errors),
    sympy.sign: partial(_step, np.sign),
    sympy.floor: partial(_step, np.floor),
    sympy.ceiling: partial(_step, np.ceil),
    sympy.Piecewise: _piecewise,
    sympy.functions.elementary.piecewise.ExprCondPair: lambda value, condition: (value, condition),
    **{getattr(sympy, name): partial(_smooth, getattr(np, name)) for name in _SMOOTH},
    **{kind: partial(_compare, test) for kind, test in TESTS.items()},
}
