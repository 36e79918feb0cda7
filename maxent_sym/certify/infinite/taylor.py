"""Taylor coefficients of an expression, enclosed over a complex box.

The contract: if the result is finite, the expression is analytic on the box, or at least its real values
continue analytically to it, and each coefficient encloses that derivative over `k!` throughout the box. With
a single coefficient on a real box only the values are claimed, so a kink or a jump is allowed.
"""

import operator
from collections.abc import Mapping
from functools import reduce
from typing import Any

import sympy
from flint import acb, acb_series, arb, ctx
from sympy import Symbol
from sympy.core.relational import Relational

from maxent_sym.errors import InputError
from maxent_sym.model.evaluation import ball
from maxent_sym.model.text import quoted

ENTIRE = {sympy.exp: "exp", sympy.sin: "sin", sympy.cos: "cos", sympy.erf: "erf"}
ON_THE_RIGHT = {sympy.log: "log", sympy.loggamma: "lgamma"}
"""Analytic where the real part is positive."""


class NotAnalytic(Exception):
    """The box holds a singularity or a kink, or is too wide to rule one out."""


def expand(expressions: Any, values: Mapping[Symbol, list[acb]], length: int) -> list[acb_series]:
    """Each expression's first `length` coefficients, from those of its symbols. Call under `precision`."""
    found, ctx.cap = ctx.cap, length
    try:
        known: dict[Any, Any] = {symbol: acb_series(terms, prec=length) for symbol, terms in values.items()}
        real = length == 1 and all(terms[0].imag == 0 for terms in values.values())
        return [_Walk(known, length, real).series(each) for each in expressions]
    finally:
        ctx.cap = found


class _Walk:
    def __init__(self, known: dict[Any, Any], length: int, values_only: bool) -> None:
        self.known, self.length, self.values_only = known, length, values_only

    def series(self, node: Any) -> acb_series:
        if node not in self.known:
            self.known[node] = result = self._compute(node)
            if not result[0].is_finite():
                raise NotAnalytic
        return self.known[node]

    def _constant(self, value: Any) -> acb_series:
        return acb_series([value], prec=self.length)

    def _either(self, values: list[arb]) -> acb_series:
        if not self.values_only:
            raise NotAnalytic
        return self._constant(reduce(arb.union, values))

    def _compute(self, node: Any) -> acb_series:
        if node.is_number:
            return self._constant(ball(node))
        if node.is_Add or node.is_Mul:
            return reduce(operator.add if node.is_Add else operator.mul, map(self.series, node.args))
        if isinstance(node, sympy.Piecewise):
            return self._piecewise(node)
        if node.is_Pow:
            return self._power(node)
        inner = self.series(node.args[0])
        value = inner[0].real
        if node.func in ENTIRE:
            return getattr(inner, ENTIRE[node.func])()
        if node.func in ON_THE_RIGHT:
            return getattr(_positive(inner), ON_THE_RIGHT[node.func])()
        if isinstance(node, sympy.tan):
            return inner.tan()  # Meromorphic: a pole in the box makes it infinite.
        if isinstance(node, sympy.atan):
            if value.contains(0) and not abs(inner[0].imag) < 1:
                raise NotAnalytic
            return inner.atan()
        if isinstance(node, sympy.Abs):
            return inner if value > 0 else -inner if value < 0 else self._either([arb(0), value.abs_upper()])
        if isinstance(node, sympy.floor):
            return self._floor(value)
        if isinstance(node, sympy.Mod):
            modulus = self.series(node.args[1])
            return inner - modulus * self._floor((inner[0] / modulus[0]).real)
        raise InputError(
            f"{quoted(node.func.__name__)} cannot be integrated with error bounds. On an infinite support, "
            "use elementary functions, erf, gamma or Piecewise."
        )

    def _floor(self, value: arb) -> acb_series:
        low, high = value.lower().floor(), value.upper().floor()
        return self._constant(low) if low == high else self._either([low, high])

    def _power(self, node: Any) -> acb_series:
        base = self.series(node.base)
        if not node.exp.is_Integer:
            return (self.series(node.exp) * _positive(base).log()).exp()
        if node.exp < 0:
            if base[0].contains(0):
                raise NotAnalytic
            base = base.inv()
        result = self._constant(1)
        for bit in bin(abs(node.exp.p))[2:]:
            result = result * result * base if bit == "1" else result * result
        return result

    def _piecewise(self, node: Any) -> acb_series:
        possible = []
        for value, condition in node.args:
            holds = self._holds(condition)
            if holds is not False:
                possible.append(self.series(value))
            if holds:
                return possible[0] if len(possible) == 1 else self._either([each[0].real for each in possible])
        raise NotAnalytic

    def _holds(self, condition: Any) -> bool | None:
        if isinstance(condition, Relational):
            gap = (self.series(condition.lhs)[0] - self.series(condition.rhs)[0]).real
            return None if gap.contains(0) else bool(condition.func(1 if gap > 0 else -1, 0))
        return truth(condition, self._holds)


def truth(condition: Any, holds: Any) -> bool | None:
    """A compound condition in three-valued logic, where `holds` decides its parts."""
    if condition in (sympy.true, sympy.false):
        return bool(condition)
    logic = sympy.core.logic
    combine = {sympy.And: logic.fuzzy_and, sympy.Or: logic.fuzzy_or}.get(condition.func)
    return combine(map(holds, condition.args)) if combine else None


def _positive(series: acb_series) -> acb_series:
    if not series[0].real > 0:
        raise NotAnalytic
    return series
