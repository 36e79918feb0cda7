"""A target, or a range, for the mean of one observable."""

from dataclasses import dataclass
from typing import TypeAlias

from sympy import Expr, Piecewise, S

from maxent_sym.model.column import Column
from maxent_sym.model.text import plain, quoted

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
        return name_of(self.label or self.observable)

    def __str__(self) -> str:
        low, high = show(self.low), show(self.high)
        return f"{low} <= E[{self.name}] <= {high}" if self.is_range else f"E[{self.name}] = {low}"


def name_of(observable: Observable | str) -> str:
    """An observable as text. An indicator goes by its condition."""
    if isinstance(observable, Piecewise) and [each.expr for each in observable.args] == [1, 0]:
        condition, otherwise = (each.cond for each in observable.args)
        return plain(condition if otherwise is S.true else observable)
    return plain(observable)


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
