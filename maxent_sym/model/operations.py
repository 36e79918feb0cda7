"""The functions that expression text may call, with guards against numbers too large to hold."""

import math
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any

import sympy
from sympy import Expr, Rational
from sympy.logic.boolalg import Boolean

from maxent_sym.errors import InputError
from maxent_sym.model.text import quoted

MAX_NUMBER_DIGITS = 100_000
MAX_ARGUMENT = 10_000  # of a factorial, an exponential and their like, whose values SymPy expands at once
MAX_POLYGAMMA_ORDER = 8
_TOO_LARGE = f"a number in it has more than {MAX_NUMBER_DIGITS:,} digits. Rescale the problem"


def decimal_value(number: str | Decimal) -> Rational:
    """The exact value of a finite decimal."""
    try:
        value = Decimal(number)
        size = max(abs(value.adjusted()), len(value.as_tuple().digits))
    except InvalidOperation:
        size = MAX_NUMBER_DIGITS + 1
    if size > MAX_NUMBER_DIGITS:
        raise InputError(f"Cannot use {quoted(str(number))}: {_TOO_LARGE}.")
    return Rational(*value.as_integer_ratio())


def as_number(value: Any) -> Expr:
    """A condition used as a number is its indicator: 1 where it holds, and 0 elsewhere."""
    if isinstance(value, Expr):
        return value
    if isinstance(value, Boolean):
        return sympy.Piecewise((1, value), (0, True))
    raise TypeError(f"{quoted(value)} is not a number")


def _digits(value: Expr) -> float:
    """Roughly how many digits the constant factor of `value` takes to write."""
    total = 0.0
    for factor in sympy.Mul.make_args(value):
        if factor.is_Rational:
            total += math.log10(max(abs(factor.p), factor.q))
        elif factor.is_number and (size := abs(factor.evalf(5))).is_Float and size:
            total += abs(float(sympy.log(size))) / math.log(10) + 0.1
    return total


def product(factors: list[Any]) -> Any:
    if all(isinstance(factor, sympy.Set) for factor in factors):
        return sympy.ProductSet(*factors).flatten()
    numbers = [as_number(factor) for factor in factors]
    if sum(map(_digits, numbers)) > 2 * MAX_NUMBER_DIGITS:
        raise OverflowError(_TOO_LARGE)
    return sympy.Mul(*numbers)


def total(terms: list[Any]) -> Expr:
    numbers = [as_number(term) for term in terms]
    denominators = {term.as_coeff_Mul(rational=True)[0].q for term in numbers}
    if sum(map(math.log10, denominators)) > 2 * MAX_NUMBER_DIGITS:
        raise OverflowError(_TOO_LARGE)
    return sympy.Add(*numbers)


def power(base: Any, exponent: Any) -> Any:
    if isinstance(base, sympy.Set) and exponent in (1, 2, 3):
        return product([base] * int(exponent))
    base, exponent = as_number(base), as_number(exponent)
    if base is sympy.E:
        return _exp(exponent)
    if exponent.is_number and exponent.is_finite:
        size = abs(exponent.evalf(5))
        if size * _digits(base) > MAX_NUMBER_DIGITS or size > 100 * MAX_ARGUMENT:
            raise OverflowError(_TOO_LARGE)
        if not exponent.is_Integer and _digits(base) > 1000:
            raise OverflowError("it takes a root of a number of more than 1,000 digits. Rescale the problem")
        if base.is_number and not exponent.is_Integer and _digits(exponent) > 1000:
            raise OverflowError("it raises a number to a fraction of more than 1,000 digits. Round that fraction")
    return base**exponent


def _bounded(function: Callable[..., Expr]) -> Callable[..., Expr]:
    def call(*arguments: Any) -> Expr:
        numbers = [as_number(argument) for argument in arguments]
        # SymPy splits the constant off the argument of exp. Other functions wait for all of theirs.
        is_constant = function is sympy.exp or all(number.is_number for number in numbers)
        for number in numbers:
            for term in sympy.Add.make_args(number):
                if is_constant and term.is_number and term.is_finite and abs(term.evalf(5)) > MAX_ARGUMENT:
                    raise OverflowError(
                        f"{function.__name__} takes constants up to {MAX_ARGUMENT:,}. Rescale the problem"
                    )
        return function(*numbers)

    return call


def _numeric(function: Callable[..., Expr]) -> Callable[..., Expr]:
    return lambda *arguments: function(*map(as_number, arguments))


def _exp(argument: Any) -> Expr:
    # SymPy turns exp(c*log(b)) into b**c, and computes it.
    for term in sympy.Add.make_args(as_number(argument)):
        coefficient, rest = term.as_independent(sympy.log, as_Add=False)
        if isinstance(rest, sympy.log):
            power(rest.args[0], coefficient)
    return _bounded(sympy.exp)(argument)


def _abs(argument: Any) -> Expr:
    # SymPy turns Abs(exp(x)) into exp(re(x)), but a name always stands for a real number here.
    value = sympy.Abs(as_number(argument))
    real_parts = {sympy.re(name): name for name in value.atoms(sympy.Symbol) if not name.is_extended_real}
    return value.xreplace(real_parts | {sympy.im(name): sympy.S.Zero for name in real_parts.values()})


def _polygamma(order: Any, argument: Any) -> Expr:
    if order not in range(MAX_POLYGAMMA_ORDER + 1):
        raise OverflowError(f"polygamma takes whole orders from 0 to {MAX_POLYGAMMA_ORDER}")
    return _bounded(sympy.polygamma)(order, argument)


CONSTANTS: dict[str, Any] = {
    "pi": sympy.pi,
    "π": sympy.pi,
    "E": sympy.E,
    "e": sympy.E,
    "EulerGamma": sympy.EulerGamma,
    "Catalan": sympy.Catalan,
    "GoldenRatio": sympy.GoldenRatio,
    "oo": sympy.oo,
    "inf": sympy.oo,
    "True": sympy.true,
    "False": sympy.false,
}

_PLAIN = "log sign floor ceiling Min Max Mod Heaviside KroneckerDelta erf erfc"
_TRIGONOMETRIC = "sin cos tan cot asin acos atan tanh coth asinh acosh atanh"
_GROWING = "sinh cosh factorial binomial gamma loggamma digamma besseli"

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _numeric(getattr(sympy, name)) for name in f"{_PLAIN} {_TRIGONOMETRIC}".split()},
    **{name: _bounded(getattr(sympy, name)) for name in _GROWING.split()},
    **{name: getattr(sympy, name) for name in ("Piecewise", "Eq", "Ne", "And", "Or", "Not")},
    "Abs": _abs,
    "exp": _exp,
    "zeta": lambda value: _bounded(sympy.zeta)(value),
    "polygamma": _polygamma,
    "sqrt": lambda value: power(value, sympy.S.Half),
    "log2": lambda value: sympy.log(as_number(value), 2),
    "log10": lambda value: sympy.log(as_number(value), 10),
    "Rational": lambda p, q: as_number(p) / as_number(q),
}
FUNCTIONS |= {
    alias: FUNCTIONS[name]
    for alias, name in {"ln": "log", "abs": "Abs", "min": "Min", "max": "Max", "ceil": "ceiling"}.items()
}
