"""Exact values as the text that `expression.parse` reads."""

from typing import Any

import sympy
from flint import fmpz
from sympy.printing.str import StrPrinter

from maxent_sym.model.column import Column


def spell(value: Any) -> str:
    """A number, an expression or a set, in full.

    >>> x = sympy.Symbol("x")
    >>> spell(sympy.Piecewise((x / 3, (x > 0) & sympy.Ne(x, 2)), (sympy.Max(x, 1), True)))
    'Piecewise((x/3, And(x > 0, Ne(x, 2))), (Max(1, x), True))'
    """
    return _rational(value) if isinstance(value, sympy.Rational) else str(_Printer().doprint(value))


def spell_column(column: Column) -> list[str]:
    if column.is_machine:
        return [repr(value).removesuffix(".0") for value in column.floats.tolist()]
    return list(map(spell, column))


def _rational(number: Any) -> str:
    """FLINT prints integers of any length, where Python stops at 4,300 digits."""
    return str(fmpz(number.p)) if number.q == 1 else f"{fmpz(number.p)}/{fmpz(number.q)}"


class _Printer(StrPrinter):
    printmethod = None

    def _call(self, expression: Any) -> str:
        return f"{type(expression).__name__}({self.stringify(expression.args, ', ')})"

    _print_And = _print_Or = _print_Not = _print_Range = _call

    def _print_Rational(self, number: Any) -> str:
        return _rational(number)

    _print_Integer = _print_Rational
