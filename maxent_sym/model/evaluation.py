"""Rigorous values of SymPy expressions: exact rationals for as long as possible, and balls after that.

The contract: a finite result is, or contains, the true real value. Where the expression is undefined, or a
ball is too wide to settle a comparison, the result is a ball that is not finite.
"""

import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import sympy
from flint import arb, ctx, fmpq, fmpz
from sympy import Expr, Symbol
from sympy.functions.elementary.piecewise import ExprCondPair

from maxent_sym.errors import InputError
from maxent_sym.model.precision import precision
from maxent_sym.model.text import quoted

Scalar = Any
"""An `fmpq` or an `arb`. A condition is 1 or 0."""

MAX_EXACT_BITS = 400_000
MAX_EXACT_FACTORIAL = 2000
MAX_EXTRA_BITS = 1 << 15
_UNKNOWN = arb("nan")
_FALSE, _TRUE = fmpq(0), fmpq(1)

# Functions that Arb has as methods of one argument.
METHODS = {
    **{getattr(sympy, name): name for name in ["exp", "log", "gamma", "erf", "erfc", "zeta"]},
    **{getattr(sympy, name): name for name in ["sin", "cos", "tan", "cot", "asin", "acos", "atan"]},
    **{getattr(sympy, name): name for name in ["sinh", "cosh", "tanh", "coth", "asinh", "acosh", "atanh"]},
    sympy.loggamma: "lgamma",
}
TESTS = {
    sympy.KroneckerDelta: operator.eq,
    sympy.Eq: operator.eq,
    sympy.Ne: operator.ne,
    sympy.Lt: operator.lt,
    sympy.Le: operator.le,
    sympy.Gt: operator.gt,
    sympy.Ge: operator.ge,
}
_CONSTANTS = {
    sympy.pi: arb.pi,
    sympy.E: arb.const_e,
    sympy.EulerGamma: arb.const_euler,
    sympy.Catalan: arb.const_catalan,
    sympy.GoldenRatio: lambda: (arb(5).sqrt() + 1) / 2,
    sympy.oo: arb.pos_inf,
    -sympy.oo: arb.neg_inf,
    sympy.true: lambda: _TRUE,
    sympy.false: lambda: _FALSE,
}


def evaluate(expression: Any, values: Mapping[Symbol, list[Scalar]], count: int = 1) -> list[Scalar]:
    """The expression at each of `count` points, whose coordinates are `values`."""
    if expression.is_Symbol and expression in values:
        return values[expression]
    if expression.is_Rational:
        return [fmpq(expression.p, expression.q)] * count
    if expression in _CONSTANTS:
        return [_CONSTANTS[expression]()] * count
    if expression.func in METHODS and len(expression.args) == 1:
        method = getattr(arb, METHODS[expression.func])
        return [method(arb(value)) for value in evaluate(expression.args[0], values, count)]
    if expression.func not in _RULES:
        raise InputError(
            f"{quoted(expression)} cannot be evaluated with error bounds. "
            "Use elementary functions, or give the values as numbers."
        )
    arguments = [evaluate(each, values, count) for each in expression.args]
    if count > 1 and (found := _for_rationals(expression, arguments)) is not None:
        return found
    return list(map(_RULES[expression.func], *arguments))


def _for_rationals(expression: Any, arguments: list[list[Scalar]]) -> list[Scalar] | None:
    """Powers and comparisons of exact numbers, without a Python call at each point."""

    def are_rational(values: list[Scalar]) -> bool:
        return set(map(type, values)) == {fmpq}

    if expression.is_Pow and expression.exp.is_Integer and expression.exp.p > 0 and are_rational(arguments[0]):
        power = expression.exp.p
        if max(map(fmpq.height_bits, arguments[0])) * power <= MAX_EXACT_BITS:
            return [base**power for base in arguments[0]]
    if expression.func in TESTS and all(map(are_rational, arguments)):
        return [_TRUE if holds else _FALSE for holds in map(TESTS[expression.func], *arguments)]
    return None


def ball(number: Any) -> arb:
    """A constant as a ball, with about the working precision even if its terms cancel."""
    if not isinstance(number, Expr):
        return arb(number)
    if number.is_Rational:
        return arb(number.p) / number.q
    bits, extra = ctx.prec, 16
    while True:
        with precision(bits + extra):
            value = arb(evaluate(number, {})[0])
        if value.is_exact() or value.rel_accuracy_bits() >= bits or extra > MAX_EXTRA_BITS:
            return value
        extra *= 8


def balls(values: list[Any]) -> list[arb]:
    return [ball(value) if isinstance(value, Expr) else arb(value) for value in values]


def _sign(value: Scalar) -> Scalar:
    return fmpq(1) if value > 0 else fmpq(-1) if value < 0 else fmpq(0) if value == 0 else _UNKNOWN


def _comparison(test: Callable[[Any, int], bool]) -> Callable[[Scalar, Scalar], Scalar]:
    def compare(left: Scalar, right: Scalar) -> Scalar:
        sign = _sign(left - right)
        return sign if sign is _UNKNOWN else fmpq(int(test(sign, 0)))

    return compare


def _whole(value: Scalar) -> int | None:
    return int(value.p) if isinstance(value, fmpq) and value.q == 1 else None


def _power(base: Scalar, exponent: Scalar) -> Scalar:
    whole = _whole(exponent)
    if whole is None:
        if base == 0:
            return fmpq(0) if exponent > 0 else _UNKNOWN
        return arb(base) ** arb(exponent) if base > 0 else _UNKNOWN
    if isinstance(base, fmpq):
        if base == 0 and whole < 0:
            return _UNKNOWN
        if base.height_bits() * abs(whole) <= MAX_EXACT_BITS:
            return base**whole
    base = arb(base)
    if whole > 0 and base.contains(0):  # Arb's own power is not finite there.
        return arb(0, base.abs_upper() ** whole) if base.is_finite() else _UNKNOWN
    return base**whole


def _floor(value: Scalar) -> Scalar:
    if isinstance(value, fmpq):
        return fmpq(value.floor())
    whole = value.floor().unique_fmpz() if abs(value) < 2**ctx.prec else None
    return _UNKNOWN if whole is None else fmpq(whole)


def _factorial(value: Scalar) -> Scalar:
    whole = _whole(value)
    small = whole is not None and 0 <= whole <= MAX_EXACT_FACTORIAL
    return fmpq(fmpz.fac_ui(whole)) if small else arb(value + 1).gamma()


def _binomial(top: Scalar, bottom: Scalar) -> Scalar:
    n, k = _whole(top), _whole(bottom)
    if k is not None and (k < 0 or (n is not None and 0 <= n < k)):
        return fmpq(0)
    if n is not None and k is not None and 0 <= n <= MAX_EXACT_FACTORIAL:
        return fmpq(math.comb(n, k))
    if k is not None and k <= 64:
        return math.prod((top - j for j in range(k)), start=fmpq(1, math.factorial(k)))
    return arb(top + 1).gamma() * arb(bottom + 1).rgamma() * arb(top - bottom + 1).rgamma()


def _piecewise(*branches: tuple[Scalar, Scalar]) -> Scalar:
    for value, condition in branches:
        if condition is _TRUE or (condition is not _FALSE and condition == 1):
            return value
        if condition is not _FALSE and not condition == 0:  # noqa: SIM201 - an unknown ball is neither equal nor unequal
            break
    return _UNKNOWN


def _polygamma(order: Scalar, value: Scalar) -> Scalar:
    whole = _whole(order)
    if whole == 0:
        return arb(value).digamma()
    valid = whole is not None and whole > 0 and value > 0
    return (-1) ** (whole + 1) * _factorial(order) * arb(order + 1).zeta(arb(value)) if whole and valid else _UNKNOWN


def _greater(left: Scalar, right: Scalar) -> Scalar:
    return (left + right + abs(left - right)) / 2


_RULES: dict[Any, Callable[..., Any]] = {
    sympy.Add: lambda *terms: reduce(operator.add, terms),
    sympy.Mul: lambda *factors: reduce(operator.mul, factors),
    sympy.Pow: _power,
    sympy.Abs: abs,
    sympy.sign: _sign,
    sympy.floor: _floor,
    sympy.ceiling: lambda value: -_floor(-value),
    sympy.Mod: lambda value, modulus: value - modulus * _floor(value * _power(modulus, fmpq(-1))),
    sympy.Max: lambda *values: reduce(_greater, values),
    sympy.Min: lambda *values: -reduce(_greater, (-value for value in values)),
    sympy.Heaviside: lambda value, at_zero: at_zero if value == 0 else (_sign(value) + 1) / 2,
    sympy.factorial: _factorial,
    sympy.binomial: _binomial,
    sympy.polygamma: _polygamma,
    sympy.besseli: lambda order, value: arb(value).bessel_i(arb(order)),
    sympy.Piecewise: _piecewise,
    ExprCondPair: lambda value, condition: (value, condition),
    sympy.And: lambda *conditions: reduce(operator.mul, conditions),
    sympy.Or: lambda *conditions: reduce(_greater, conditions),
    sympy.Not: lambda condition: 1 - condition,
    **{kind: _comparison(test) for kind, test in TESTS.items()},
}
