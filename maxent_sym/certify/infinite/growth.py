"""How an expression behaves on a whole tail `v >= start`, as a sum of terms `c * v**a * exp(b*v)`.

An expansion maps each scale `(b, a)` to its coefficient. The contract: at every `v` of the tail, the
expression equals the sum for some values of the coefficients within their balls. Larger scales grow faster.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import sympy
from flint import acb, arb, fmpq
from sympy import Symbol
from sympy.core.relational import Relational

from maxent_sym.certify.infinite.taylor import LogErfc, NotAnalytic, expand, truth
from maxent_sym.model.evaluation import Scalar, evaluate

Scale = tuple[Any, Any]
Expansion = dict[Scale, Scalar]

CONSTANT: Scale = (0, 0)
LINEAR: Scale = (0, 1)
_RANGES = {sympy.sin: 1, sympy.cos: 1, sympy.erf: 1, sympy.atan: 2}
_ARGUMENT = Symbol("u")


class UnknownGrowth(Exception):
    """The expression grows in a way that expansions cannot hold, such as `exp(v**2)`."""


class TooEarly(Exception):
    """A sign is not settled yet. A tail that starts later may do."""


def add(*expansions: Expansion) -> Expansion:
    total: Expansion = {}
    for expansion in expansions:
        for scale, coefficient in expansion.items():
            total[scale] = total.get(scale, 0) + coefficient
    return {scale: coefficient for scale, coefficient in total.items() if not coefficient == 0}  # noqa: SIM201


def times(left: Expansion, right: Expansion) -> Expansion:
    return add(*({(b + d, a + c): u * w for (d, c), w in right.items()} for (b, a), u in left.items()))


def scaled(expansion: Expansion, factor: Scalar) -> Expansion:
    return add({scale: factor * coefficient for scale, coefficient in expansion.items()})


def hull(expansions: Sequence[Expansion]) -> Expansion:
    """It holds any function that equals, at each `v`, one of these."""
    scales = {scale for each in expansions for scale in each}
    return {scale: reduce(arb.union, (arb(each.get(scale, 0)) for each in expansions)) for scale in scales}


class Tail:
    """The arithmetic of expansions on `v >= start`, where `start >= 1`."""

    def __init__(self, start: arb, values: Mapping[Symbol, Expansion]) -> None:
        self.start, self.known = start, dict(values)

    def leading(self, expansion: Expansion, least: Scale | None = None) -> tuple[Scale, arb]:
        """The largest scale, or `least` if that is larger, and a ball for the expansion divided by it."""
        top = max([*expansion, *([least] if least else [])], default=CONSTANT)
        terms = (c if scale == top else c * self._fraction(scale, top) for scale, c in expansion.items())
        return top, sum(terms, arb(0))

    def _fraction(self, scale: Scale, top: Scale) -> arb:
        """The range of a smaller scale divided by a larger one."""
        b, a = arb(scale[0] - top[0]), arb(scale[1] - top[1])
        peak = self.start.max(-a / b) if a > 0 else self.start
        return arb(0).union((a * peak.log() + b * peak).exp())

    def size(self, expansion: Expansion) -> Expansion:
        """An upper bound on the absolute value, as a single term that does not decay."""
        scale, coefficient = self.leading(expansion, CONSTANT)
        return {scale: coefficient.abs_upper()}

    def log(self, expansion: Expansion) -> Expansion:
        (b, a), coefficient = self.leading(expansion)
        if not coefficient > 0:
            raise TooEarly
        # ln v is at most 2 sqrt(v) / e.
        return add({LINEAR: fmpq(b), (0, fmpq(1, 2)): a * arb(0.375, 0.375), CONSTANT: coefficient.log()})

    def exp(self, expansion: Expansion) -> Expansion:
        rate = expansion.get(LINEAR, fmpq(0))
        rest = {scale: coefficient for scale, coefficient in expansion.items() if scale != LINEAR}
        if max(rest, default=CONSTANT) <= CONSTANT and isinstance(rate, fmpq):
            return times({(rate, 0): fmpq(1)}, self._of_bounded(sympy.exp, rest))
        scale, coefficient = self.leading(expansion, LINEAR)
        if coefficient < 0:
            return {CONSTANT: arb(0).union((coefficient * self.value(scale)).exp())}
        if scale == LINEAR and coefficient.is_finite():
            return {(coefficient.upper().fmpq(), 0): arb(0.5, 0.5)}
        raise TooEarly if expansion.get(scale, 0) < 0 else UnknownGrowth

    def value(self, scale: Scale) -> arb:
        """The value at the start of a scale `S` of at least `v`, once `S(v) / v` no longer falls."""
        b, a = map(arb, scale)
        if not (a >= 1 or b * self.start >= 1 - a):
            raise TooEarly
        return (a * self.start.log() + b * self.start).exp()

    def of(self, node: Any) -> Expansion:
        if node not in self.known:
            self.known[node] = self._compute(node)
        return self.known[node]

    def _compute(self, node: Any) -> Expansion:
        if node.is_number:
            return add({CONSTANT: evaluate(node, {})[0]})
        if node.is_Add or node.is_Mul:
            return reduce(add if node.is_Add else times, map(self.of, node.args))
        if isinstance(node, sympy.Piecewise):
            return self._piecewise(node)
        if node.is_Pow:
            return self._power(node)
        if isinstance(node, sympy.log):
            return self._log_of(node.args[0])
        inner = self.of(node.args[0])
        if isinstance(node, sympy.exp):
            return self.exp(inner)
        if isinstance(node, sympy.Abs):
            scale, coefficient = self.leading(inner)
            unsigned = {scale: arb(0).union(coefficient.abs_upper())}
            return inner if coefficient > 0 else scaled(inner, -1) if coefficient < 0 else unsigned
        if isinstance(node, sympy.floor):
            return add(inner, {CONSTANT: arb(-0.5, 0.5)})
        if isinstance(node, sympy.Mod):
            return scaled(self.of(node.args[1]), arb(0.5, 0.5))
        if len(node.args) == 1 and max(inner, default=CONSTANT) <= CONSTANT:
            return self._of_bounded(node.func, inner)
        if node.func in _RANGES:
            return {CONSTANT: arb(0, _RANGES[node.func])}
        if isinstance(node, LogErfc):
            # For u < 0, erfc(u) lies in (1, 2). For u > 0, (1 + u) exp(u**2) erfc(u) lies in (0.56, 1.13).
            if (side := self.leading(inner)[1]).contains(0):
                raise TooEarly
            terms = [] if side < 0 else [times(inner, inner), self.log(add(inner, {CONSTANT: fmpq(1)}))]
            return add(scaled(add(*terms), -1), {CONSTANT: arb(0, 0.75)})
        if isinstance(node, sympy.loggamma):
            # Stirling: for u >= 1, ln Gamma(u) - (u - 1/2) ln u + u lies in (0.9, 1].
            if not self.leading(add(inner, {CONSTANT: fmpq(-1)}))[1] > 0:
                raise TooEarly
            main = times(add(inner, {CONSTANT: fmpq(-1, 2)}), self.log(inner))
            return add(main, scaled(inner, -1), {CONSTANT: arb(1, 0.125)})
        raise UnknownGrowth

    def _log_of(self, node: Any) -> Expansion:
        """It returns only if the node is positive. Terms such as `exp(-v**2)` are seen through their logs."""
        if isinstance(node, sympy.exp):
            return self.of(node.args[0])
        try:
            inner = self.of(node)
            has_limit = CONSTANT in inner and max(inner) == CONSTANT
            return self._of_bounded(sympy.log, inner) if has_limit else self.log(inner)
        except (TooEarly, UnknownGrowth):
            if node.is_Add or node.is_Mul:
                with suppress(TooEarly, UnknownGrowth):
                    logs = [self._log_of(each) for each in node.args]
                    return add(*logs) if node.is_Mul else self._log_of_sum(logs)
            raise

    def _log_of_sum(self, logs: list[Expansion]) -> Expansion:
        """A sum of n positive terms lies between the largest and n times the largest."""
        contenders = [one for one in logs if not any(self.leading(add(one, scaled(two, -1)))[1] < 0 for two in logs)]
        return add(hull(contenders), {CONSTANT: arb(0).union(arb(len(logs)).log())})

    def _of_bounded(self, function: Any, inner: Expansion) -> Expansion:
        """By the mean value theorem, `f(c + s) = f(c) + s f'(somewhere between)`."""
        limit = arb(inner.get(CONSTANT, 0))
        small = {scale: coefficient for scale, coefficient in inner.items() if scale != CONSTANT}
        between = limit.union(limit + self.leading(small, CONSTANT)[1])
        try:
            value, slope = (
                expand([function(_ARGUMENT)], {_ARGUMENT: [acb(at), acb(1)]}, 2)[0][k].real
                for k, at in enumerate((limit, between))
            )
        except NotAnalytic:
            raise TooEarly from None
        return add({CONSTANT: value}, scaled(small, slope))

    def _power(self, node: Any) -> Expansion:
        try:
            base = self.of(node.base)
        except UnknownGrowth:  # Its reciprocal may yet be small.
            return self.exp(times(self.of(node.exp), self._log_of(node.base)))
        if node.exp.is_Integer and node.exp > 0:
            half = node.exp.p // 2
            halves = (self.of(sympy.Pow(node.base, k, evaluate=k == 1)) for k in (half, node.exp.p - half))
            return reduce(times, halves)
        if node.base == -1:  # Only whole exponents give real values.
            return {CONSTANT: arb(0, 1)}
        if not node.exp.is_Rational:
            return self.exp(times(self.of(node.exp), self.log(base)))
        (b, a), coefficient = self.leading(base)
        if not (coefficient > 0 or (coefficient < 0 and node.exp.is_Integer)):
            raise TooEarly
        power = fmpq(node.exp.p, node.exp.q)
        ends = (
            end**node.exp.p if node.exp.is_Integer else end ** arb(power)
            for end in (coefficient.lower(), coefficient.upper())
        )
        return {(b * power, a * power): reduce(arb.union, ends)}

    def _piecewise(self, node: Any) -> Expansion:
        possible = []
        for value, condition in node.args:
            holds = self._holds(condition)
            if holds is not False:
                possible.append(self.of(value))
            if holds:
                return possible[0] if len(possible) == 1 else hull(possible)
        raise TooEarly

    def _holds(self, condition: Any) -> bool | None:
        if isinstance(condition, Relational):
            gap = self.leading(self.of(condition.lhs - condition.rhs))[1]
            return None if gap.contains(0) else bool(condition.func(1 if gap > 0 else -1, 0))
        return truth(condition, self._holds)

    def log_integral(self, exponent: Expansion) -> arb | None:
        """A bound on `ln` of the tail's integral of `exp(exponent)`, or None if no later start gives one.

        If `exponent <= -c S(v)` and `S(v) / v` does not fall, then `exponent <= -c S(start) v / start`.
        """
        scale, coefficient = self.leading(exponent, LINEAR)
        if not coefficient < 0:
            if arb(exponent.get(scale, 0)) >= 0:
                return None
            raise TooEarly
        depth = (-coefficient * self.value(scale)).lower()
        return (self.start.log() - depth - depth.log()).upper()
