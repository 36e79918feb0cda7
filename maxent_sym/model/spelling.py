"""Exact values as the text that `expression.parse` reads."""

from typing import Any

import sympy
from flint import fmpz
from sympy.printing.precedence import PRECEDENCE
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

    def _print_Exp1(self, _: Any) -> str:
        return "exp(1)"  # E may be a variable.

    def _print_Mul(self, product: Any) -> str:
        """One flat product. SymPy would multiply out the brackets in `-(x + 1)*y` and in `1/(2*(x + 1))`."""
        coefficient, factors = product.as_coeff_mul(rational=True)
        inverted = [each for each in factors if each.is_Pow and each.exp.is_Integer and each.exp < 0]
        above = [self._factor(each) for each in factors if each not in inverted]
        below = [self._factor(each.base**-each.exp) for each in inverted]
        if abs(coefficient.p) != 1 or not above or above[0].startswith("("):
            above.insert(0, str(fmpz(abs(coefficient.p))))
        if coefficient.q != 1:
            below.append(str(fmpz(coefficient.q)))
        text = "*".join(above)
        return "/".join([f"-{text}" if coefficient < 0 else text.removeprefix("1*"), *below])

    def _factor(self, factor: Any) -> str:
        return str(self.parenthesize(factor, PRECEDENCE["Mul"]))
