"""The one place where users' numbers become exact."""

import numbers
import re
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import sympy
from flint import fmpq
from mpmath.libmp import to_rational
from sympy import Expr, Rational

from maxent_sym.errors import InputError
from maxent_sym.model.expression import NUMBER, parse
from maxent_sym.model.operations import MAX_NUMBER_DIGITS, decimal_value
from maxent_sym.model.text import quoted

_DECIMAL = re.compile(rf"[-+]?{NUMBER}")
_FRACTION = re.compile(r"(-?[0-9]{1,4000})/([1-9][0-9]{0,3999})")


def exact(value: Any, what: str = "The value", names: Mapping[str, Expr] | None = None) -> Expr:
    """`value` as an exact, real and finite SymPy expression. `what` names it in errors.

    A float means the decimal that it prints as, and an `mpf` its binary value. Text may use `names`.

    >>> exact(0.1), exact("9/2"), exact("sqrt(8)")
    (1/10, 9/2, 2*sqrt(2))
    """
    number = extended(value, what, names)
    if not number.is_Rational and number.has(sympy.oo, -sympy.oo):
        raise InputError(f"{what} is {quoted(value)}. Give a finite number.")
    return number


def extended(value: Any, what: str = "The value", names: Mapping[str, Expr] | None = None) -> Expr:
    """As `exact`, but either infinity is allowed."""
    number = _convert(value, names or {})
    if isinstance(number, Rational):
        return number
    if not isinstance(number, Expr) or number.has(sympy.nan, sympy.zoo) or number.is_extended_real is False:
        raise InputError(f'{what} is {quoted(value)}. Give a real number, such as 4.5 or "9/2".')
    return number


def rounding(value: Any) -> Rational:
    """Half a unit in the last place of a decimal fraction, and 0 for any other kind of number.

    >>> rounding("0.420"), rounding("21/50"), rounding(3.0)
    (1/2000, 0, 0)
    """
    decimal = None if type(value) is Fraction else _decimal(value)
    if decimal is None or not decimal.is_finite():
        return sympy.S.Zero
    if decimal == decimal.to_integral_value() and not (isinstance(value, float) and abs(value) > 2**53):
        return sympy.S.Zero
    place = int(decimal.as_tuple().exponent)
    return Rational(10**place, 2) if place >= 0 else Rational(1, 2 * 10**-place)


def without_floats(expression: Any) -> Any:
    """The expression with each SymPy float replaced by the decimal that it prints as."""
    floats = expression.atoms(sympy.Float)
    return expression.xreplace({atom: exact(atom) for atom in floats}) if floats else expression


def rational(number: Rational) -> fmpq:
    return fmpq(number.p, number.q)


def from_rational(number: fmpq) -> Rational:
    return Rational(int(number.p), int(number.q))


def _decimal(value: Any) -> Decimal | None:
    if isinstance(value, float | np.floating):
        return Decimal(str(value))
    if isinstance(value, sympy.Float):
        return Decimal(repr(float(value)) if value._prec == 53 and 1e-300 < abs(value) < 1e300 else str(value))
    if isinstance(value, str) and _DECIMAL.fullmatch(value := value.strip()):
        decimal_value(value)  # Refuses an exponent that Decimal cannot hold.
        return Decimal(value)
    return value if isinstance(value, Decimal) else None


def _convert(value: Any, names: Mapping[str, Expr]) -> Any:
    if type(value) is Fraction and value.denominator > 1:
        return Rational.from_coprime_ints(int(value.numerator), int(value.denominator))
    if isinstance(value, Rational):
        return value
    if isinstance(value, numbers.Integral | np.bool_):
        return sympy.Integer(int(value))
    if (decimal := _decimal(value)) is not None:
        if decimal.is_finite():
            return decimal_value(decimal)
        return sympy.nan if decimal.is_nan() else sympy.oo if decimal > 0 else -sympy.oo
    if isinstance(value, str):
        if fraction := _FRACTION.fullmatch(value):  # Far quicker than the parser.
            return Rational(*map(int, fraction.groups()))
        return sympy.nan if value.strip().lower() == "nan" else parse(value, names)
    if isinstance(value, Expr):
        return without_floats(value)
    if isinstance(value, numbers.Rational | fmpq):
        return Rational(int(value.numerator), int(value.denominator))
    if hasattr(value, "_mpf_"):
        _, mantissa, exponent, _ = value._mpf_
        if not mantissa:
            return _convert(float(value), names)
        if abs(exponent) > 4 * MAX_NUMBER_DIGITS:
            raise InputError(f"{quoted(value)} has more than {MAX_NUMBER_DIGITS:,} digits. Rescale the problem.")
        return Rational(*map(int, to_rational(value._mpf_)))
    return None
