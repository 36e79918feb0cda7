"""Taylor coefficients of an expression, enclosed over a complex box.

The contract: if the result is finite, the expression is analytic on the box, or at least its real values
continue analytically to it, and each coefficient encloses that derivative over `k!` throughout the box. With
a single coefficient on a real box only the values are claimed, so a kink or a jump is allowed.
"""

import operator
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache, reduce
from typing import Any, ClassVar

import sympy
from flint import acb, acb_series, arb, ctx
from sympy import Expr, Symbol
from sympy.core.relational import Relational

from maxent_sym.errors import InputError
from maxent_sym.model.evaluation import ball
from maxent_sym.model.text import quoted

ENTIRE = {sympy.exp: "exp", sympy.sin: "sin", sympy.cos: "cos", sympy.erf: "erf"}
_MAX_EXPONENTIALS = 12


class NotAnalytic(Exception):
    """The box holds a singularity or a kink, or is too wide to rule one out."""


T = sympy.Dummy("t", positive=True)


class Deflated(sympy.Function):
    """`body(t) / t**order`, where `body` is analytic at 0 and its derivatives below `order` vanish there."""

    body: ClassVar[Expr]
    order: ClassVar[int]


class LogErfc(sympy.Function):
    """`ln erfc(u)`. SymPy would write `erfc(-u)` as `2 - erfc(u)`, which cancels."""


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
        if (result := self.known.get(node)) is None:
            result = self._compute(node)
            if not result[0].is_finite():
                raise NotAnalytic
            self.known[node] = result
        return result

    def _constant(self, value: Any) -> acb_series:
        return acb_series([value], prec=self.length)

    def _either(self, values: list[arb]) -> acb_series:
        if not self.values_only:
            raise NotAnalytic
        return self._constant(reduce(arb.union, values))

    def _compute(self, node: Any) -> acb_series:
        if (number := _number(node, ctx.prec)) is not None:
            return self._constant(number)
        if node.is_Add or node.is_Mul:
            return reduce(operator.add if node.is_Add else operator.mul, map(self.series, node.args))
        if isinstance(node, sympy.Piecewise):
            return self._piecewise(node)
        if node.is_Pow:
            return self._power(node)
        if node.func is sympy.log:
            return self._log(node.args[0])
        inner = self.series(node.args[0])
        value = inner[0].real
        if node.func in ENTIRE:
            return getattr(inner, ENTIRE[node.func])()
        if isinstance(node, sympy.loggamma):
            return self._log_gamma(_positive(inner))
        if isinstance(node, LogErfc):
            return self._log_erfc(inner)
        if isinstance(node, Deflated):
            return self._deflated(node, inner)
        if isinstance(node, sympy.tan):
            return inner.tan()  # Meromorphic: a pole in the box makes it infinite.
        if isinstance(node, sympy.atan):
            if value.contains(0) and not abs(inner[0].imag) < 1:
                raise NotAnalytic
            return ((1 - inner * 1j).log() - (1 + inner * 1j).log()) * 0.5j  # Arb's own fails on wide boxes.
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

    def _factored(self, node: Any) -> tuple[acb_series, acb_series]:
        """`(u, rest)` with the value `exp(u) * rest`. Without its largest exponential, a sum turns little."""
        options = [(self.series(exponent), rest) for exponent, rest in _factorisations(node)]
        exponent, rest = max(options, key=lambda option: option[0][0].real.mid())
        return exponent, self.series(rest)

    def _log(self, node: Any) -> acb_series:
        exponent, rest = self._factored(node)
        return exponent + _positive(rest).log()

    def _composed(self, coefficients: list[acb], inner: acb_series) -> acb_series:
        """A function of `inner`, from its Taylor coefficients at the values of `inner`."""
        step, total = acb_series([0, *inner.coeffs()[1:]], prec=self.length), self._constant(0)
        for coefficient in reversed(coefficients):
            total = total * step + coefficient
        return total

    def _log_gamma(self, u: acb_series) -> acb_series:
        """Arb's own fails on wide boxes. By Binet, Stirling's formula errs by at most `1 / (12 Re(u)**(k + 1))` in
        coefficient k."""
        least = u[0].real.lower()
        if u[0].rel_accuracy_bits() > 8 or not u[0].rad() > 1:
            return u.lgamma()
        errors = (arb(0, (1 / (12 * least ** (k + 1))).upper()) for k in range(self.length))
        stirling = (u - 0.5) * u.log() - u + (2 * arb.pi()).log() / 2
        return stirling + self._composed([acb(each, each) for each in errors], u)

    def _log_erfc(self, u: acb_series) -> acb_series:
        """Arb's own fails on wide boxes. By parts, `sqrt(pi) u exp(u**2) erfc(u) = 1 - int 2 t exp(-t**2 - 2 u t) dt`
        over `t > 0`, and coefficient k of that integral is at most `(k + 1) / (2 Re(u)**(k + 2))`."""
        least = u[0].real.abs_lower()
        if not (least > 1 and 4 * u[0].rad() * least > 1):
            return _positive(u.erfc()).log()
        if u[0].real < 0:
            return _positive(2 - self._log_erfc(-u).exp()).log()
        errors = (arb(0, ((k + 1) / (2 * least ** (k + 2))).upper()) for k in range(self.length))
        rest = 1 - self._composed([acb(each, each) for each in errors], u)
        return _positive(rest).log() - u * u - u.log() - arb.pi().log() / 2

    def _deflated(self, node: Deflated, t: acb_series) -> acb_series:
        """Each Taylor coefficient of the quotient is an average, between 0 and `t`, of a later one of the body."""
        options = []
        with suppress(NotAnalytic):
            options.append(self.series(quotient(node)))
            if options[0][0].rel_accuracy_bits() > 8:
                return options[0]
        with suppress(NotAnalytic):
            (body,) = expand([node.body], {T: [t[0].union(0), acb(1)]}, self.length + node.order)
            options.append(self._composed([body[k + node.order] for k in range(self.length)], t))
        return min(options, key=lambda each: each[0].rad(), default=self._constant(arb("nan")))

    def _power(self, node: Any) -> acb_series:
        if not node.exp.is_Integer:
            return (self.series(node.exp) * self._log(node.base)).exp()
        if node.exp.p > 0:
            base = self.series(node.base)
        else:
            exponent, rest = self._factored(node.base)
            if rest[0].contains(0):
                raise NotAnalytic
            base = (-exponent).exp() * rest.inv()
        result = base
        for bit in bin(abs(node.exp.p))[3:]:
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


@lru_cache(4096)
def _number(node: Any, bits: int) -> arb | None:
    return ball(node) if node.is_number else None


@lru_cache(256)
def _factorisations(node: Any) -> list[tuple[Expr, Expr]]:
    """For each term of a sum, the exponent of its exponential factors, and the sum divided by them."""

    def split(term: Expr) -> tuple[Expr, Expr]:
        growing, others = sympy.sift(sympy.Mul.make_args(term), lambda each: isinstance(each, sympy.exp), binary=True)
        return sympy.Add(*(each.args[0] for each in growing)), sympy.Mul(*others)

    terms = [split(term) for term in sympy.Add.make_args(node)]
    exponents = list(dict.fromkeys(exponent for exponent, _ in terms))
    if exponents == [0] or len(exponents) > _MAX_EXPONENTIALS:
        return [(sympy.S.Zero, node)]
    return [(top, sympy.Add(*(c * sympy.exp(_difference(u, top)) for u, c in terms))) for top in exponents]


def _difference(left: Expr, right: Expr) -> Expr:
    """With the squares of two bells cancelled."""
    is_small = all(abs(p.exp) <= 4 for p in (left - right).atoms(sympy.Pow) if p.exp.is_number)
    return sympy.expand(left - right) if is_small else left - right


@lru_cache(256)
def quotient(expression: Expr) -> Expr:
    """The expression with each `Deflated` and `LogErfc` written out, so that it can be evaluated at a point."""
    return expression.replace(
        lambda node: isinstance(node, Deflated),
        lambda node: node.body.xreplace({T: node.args[0]}) / node.args[0] ** node.order,
    ).replace(LogErfc, lambda u: sympy.log(sympy.erfc(u, evaluate=False), evaluate=False))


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
