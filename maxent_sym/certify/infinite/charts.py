"""Coordinates in which the integrand is analytic: a chart `v -> x` for each stretch of the support.

A singular end or a heavy tail is moved to `v = oo` by an exponential chart, which turns powers of the
distance into exponentials in `v`. Where charts meet, and their scales, affect only speed.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import sympy
from flint import acb, arb, ctx, fmpq
from sympy import Expr, Rational, S, Symbol, exp, log, oo

from maxent_sym.certify.infinite.growth import Expansion, Tail, TooEarly, UnknownGrowth, add, scaled
from maxent_sym.certify.infinite.pieces import Piece, elementary, is_power, logarithm, weighted_pieces
from maxent_sym.certify.infinite.taylor import Deflated, NotAnalytic, T, expand, quotient
from maxent_sym.certify.signs import sign, vanishes
from maxent_sym.errors import InputError
from maxent_sym.model.balls import log2, rounded
from maxent_sym.model.evaluation import ball, evaluate
from maxent_sym.model.numbers import from_rational
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.text import quoted

V = sympy.Dummy("v", real=True)
_MAX_ZERO_ORDER = 6
_MAX_PERIOD = 24
_FAR_STEPS = 1_000_003  # On a lattice, the factors of the prior take the signs that they have this far out.


class Chart(NamedTuple):
    """`x = origin + stretch * (exp(rate * v) if rate else v)`, for `v` from 0 to `length`."""

    origin: Expr
    stretch: Expr
    rate: int
    length: int | None
    """None if `v` has no end."""
    is_lattice: bool
    """Whether `v` takes whole values only."""
    observables: tuple[Expr, ...]
    extras: tuple[Expr, ...]
    """Further functions whose means are wanted."""
    log_prior: Expr
    """These three are in terms of `V` and the problem's variable."""

    @property
    def log_weight(self) -> Expr:
        """The log of the prior times `|dx/dv|`. A sum has no such factor, however far apart its points."""
        if self.is_lattice:
            return self.log_prior
        return self.log_prior + log(abs(self.stretch)) + self.rate * V

    def points(self, v: Sequence[Any]) -> list[Any]:
        origin, stretch = (evaluate(each, {})[0] for each in (self.origin, self.stretch))
        return [origin + stretch * ((self.rate * arb(each)).exp() if self.rate else each) for each in v]

    def values(self, expressions: Sequence[Expr], x: Symbol, v: list[Any]) -> list[list[Any]]:
        """Each of this chart's expressions at each `v`."""
        at = {V: v, x: self.points(v)}
        return [evaluate(quotient(each), at, len(v)) for each in expressions]

    def cancellation(self, v: fmpq) -> int:
        """The bits that `values` can lose up to `v`, next to a zero such as that of `1 - cos(t)`."""
        functions = (self.log_prior, *self.observables, *self.extras) if self.rate else ()
        order = max((node.order for each in functions for node in each.atoms(Deflated)), default=0)
        return min(2 * order * int(v.ceil()), 4 * ctx.prec)

    def point_series(self, v: acb, step: arb, length: int) -> list[acb]:
        """The Taylor coefficients in `s` of the point at `v + step * s`."""
        origin, stretch = ball(self.origin), ball(self.stretch)
        if not self.rate:
            return [origin + stretch * v, acb(stretch * step)][:length]
        terms = [stretch * (self.rate * v).exp()]
        for k in range(1, length):
            terms.append(terms[-1] * step * self.rate / k)
        return [origin + terms[0], *terms[1:]]

    def tail(self, x: Symbol, start: Any) -> tuple[Tail, Expansion]:
        """The tail `v >= start`, and the log of the Jacobian of the tail's own coordinate.

        On a lattice the sum from `start` is below the integral of a falling bound from `start - 1`.
        """
        v: Expansion = {(0, 1): fmpq(1)}
        start, jacobian = arb(start - self.is_lattice), {}
        if self.is_lattice and _wants_logarithm((*self.observables, *self.extras, self.log_prior), x):
            v, start, jacobian = {(1, 0): fmpq(1)}, start.log().lower(), v
        if not start >= 1:
            raise TooEarly
        origin, stretch = (evaluate(each, {})[0] for each in (self.origin, self.stretch))
        point = add({(0, 0): origin}, scaled({(self.rate, 0): fmpq(1)} if self.rate else v, stretch))
        return Tail(start, {V: v, x: point}), jacobian


def charts(problem: Problem, extras: Sequence[Expr] = ()) -> list[Chart]:
    """Charts that cover the support once, in increasing order of `x`, but for where the prior is 0."""
    (x,), support, count = problem.variables, problem.support, len(problem.constraints)
    given = [*(c.observable for c in problem.constraints), *extras]
    centre, spread = typical(problem)
    if isinstance(support, sympy.Interval):
        return [
            _chart(piece, x, count, *coordinates)
            for piece in weighted_pieces(problem, given)
            for coordinates in _coordinates(piece, x, centre, spread)
        ]
    rays: list[tuple[Expr, Expr, int | None]]
    if support is S.Integers:
        rays = [(sympy.floor(centre) - 1, -S.One, None), (sympy.floor(centre), S.One, None)]
    else:
        rays = [(support.start, support.step, int(support.size) if support.size.is_finite else None)]
    *plain, prior = map(elementary, (*given, S.One if problem.prior is None else problem.prior))
    observables, others = tuple(plain[:count]), tuple(plain[count:])
    return [
        Chart(start, step, 0, size, True, observables, others, logarithm(prior, x, start + _FAR_STEPS * step))
        for start, step, size in rays
    ]


def by_residue(chart: Chart, x: Symbol) -> list[Chart]:
    """An endless run of whole numbers as interleaved runs, on each of which `Mod(x, m)` and `(-1)**x` are constant."""
    if not chart.is_lattice or chart.length is not None:
        return [chart]
    periods: dict[Expr, int] = {}
    for each in (*chart.observables, *chart.extras, chart.log_prior):
        periods |= {node: 2 for node in each.atoms(sympy.Pow) if node.base == -1 and (node.exp - x).is_Integer}
        for node in each.atoms(sympy.Mod):
            if (node.args[0] - x).is_Integer and node.args[1].is_Integer:
                periods[node] = int(node.args[1])
    if not 1 < (period := math.lcm(*periods.values())) <= _MAX_PERIOD:
        return [chart]

    def starting_at(origin: Expr) -> Chart:
        fixed = {node: node.xreplace({x: origin}) for node in periods}
        observables, extras, (log_prior,) = (
            tuple(each.xreplace(fixed) for each in group)
            for group in (chart.observables, chart.extras, [chart.log_prior])
        )
        return Chart(origin, period * chart.stretch, 0, None, True, observables, extras, log_prior)

    runs = [starting_at(chart.origin + k * chart.stretch) for k in range(period)]
    functions = sympy.Tuple(*(each for run in runs for each in (*run.observables, *run.extras, run.log_prior)))
    return [chart] if functions.has(sympy.zoo, sympy.nan, sympy.I) else runs


def _coordinates(piece: Piece, x: Symbol, centre: Expr, spread: Expr) -> Iterator[tuple[Expr, Expr, int, int | None]]:
    """The origin, stretch, rate and length of one chart for the piece, or of one on each side of a cut."""
    low, high, _ = piece
    regular = [end.is_finite and _is_regular(piece, x, end) for end in (low, high)]
    if all(regular):
        yield low, high - low, 0, 1
        return
    if low.is_finite and high.is_finite:
        cut = (low + high) / 2
    else:
        nearest = low + spread if low.is_finite else high - spread if high.is_finite else centre
        cut = centre if sign(centre - low) > 0 and sign(high - centre) > 0 else nearest
    for end, direction, is_regular in zip((low, high), (-1, 1), regular):
        other = high if end is low else low
        if end.is_finite:
            yield (cut, end - cut, 0, 1) if is_regular else (end, cut - end, -1, None)
        elif not _wants_logarithm(piece.expressions, x):
            yield cut, direction * spread, 0, None
        elif other.is_finite:
            yield other, cut - other, 1, None
        else:
            yield from [(cut, direction * spread, 0, 1), (cut, direction * spread, 1, None)][::direction]


def _is_regular(piece: Piece, x: Symbol, end: Expr) -> bool:
    curved = [each for each in piece.expressions if not is_power(each, x)]
    try:
        with precision(256):
            return all(each[1].is_finite() for each in expand(curved, {x: [acb(ball(end)), acb(1)]}, 2))
    except NotAnalytic:
        return False


@lru_cache(64)
def _wants_logarithm(expressions: tuple[Expr, ...], x: Symbol) -> bool:
    """Whether a tail is better seen in `ln x`: some logarithm or root grows, and nothing grows too fast."""
    roots = (power for each in expressions for power in each.atoms(sympy.Pow) if not power.exp.is_Integer)
    logs = (node for each in expressions for node in each.atoms(log, sympy.loggamma))
    if not any(node.args[0].replace(exp, lambda _: V).has(x) for node in (*roots, *logs)):
        return False
    for side in 1, -1:
        try:
            with precision(64):
                tail = Tail(arb(10**4), {x: {(1, 0): fmpq(side)}})
                return bool([tail.of(each) for each in expressions])
        except UnknownGrowth:
            return False
        except TooEarly:
            continue
    return True


def _chart(piece: Piece, x: Symbol, count: int, origin: Expr, stretch: Expr, rate: int, length: int | None) -> Chart:
    far = sympy.Dummy(positive=True)  # exp(v)

    def without_leading_power(node: Any) -> Any:
        """Write `ln u` or `u**r` as `u = far**d * rest`, where `rest` tends to a constant other than 0."""
        if not node.args[0].has(far) or not node.args[0].is_rational_function(far):
            return node
        top, bottom = (sympy.Poly(each, far) for each in sympy.together(node.args[0]).as_numer_denom())
        near = [sum(c * exp(-k * V) for k, c in enumerate(each.all_coeffs())) for each in (top, bottom)]
        growth, rest = (top.degree() - bottom.degree()) * V, near[0] / near[1]
        return growth + log(rest) if isinstance(node, log) else exp(growth * node.exp) * rest**node.exp

    def in_chart(expression: Expr) -> Expr:
        if not rate or is_power(expression, x):
            return expression
        moved = expression.xreplace({x: origin + stretch * far**rate})
        moved = moved.replace(lambda n: _is_singular_at_zero(n) and not _is_reciprocal(n), without_leading_power)
        moved = moved.replace(_is_reciprocal, without_leading_power)
        moved = sympy.expand_log(moved.xreplace({far: exp(V)}))
        if moved.has(sympy.I):
            raise InputError(
                f"{quoted(expression)} is not a finite real number between {quoted(piece.low)} and "
                f"{quoted(piece.high)}, inside the support. Narrow the support, or use Abs or Piecewise."
            )
        return moved.replace(_is_singular_at_zero, _without_zero)

    *functions, log_prior = map(in_chart, piece.expressions)
    observables, extras = tuple(functions[:count]), tuple(functions[count:])
    return Chart(origin, stretch, rate, length, False, observables, extras, log_prior)


def _is_singular_at_zero(node: Any) -> bool:
    return isinstance(node, log) or (node.is_Pow and not node.exp.is_Integer) or _is_reciprocal(node)


def _is_reciprocal(node: Any) -> bool:
    return bool(node.is_Pow and node.exp.is_Integer and node.exp < 0)


def _without_zero(node: Any) -> Expr:
    """Write `ln u` or `u**r` as `u = exp(-k v) * rest`, if `u` has a zero of order `k` in `exp(-v)`, as a sine has."""
    body = node.args[0].xreplace({V: -log(T)})
    if not body.has(T) or body.has(Deflated):
        return node
    try:
        with precision(256):
            (series,) = expand([body], {T: [acb(0), acb(1)]}, _MAX_ZERO_ORDER + 1)
    except NotAnalytic:
        return node
    order = next((k for k in range(_MAX_ZERO_ORDER + 1) if not series[k].contains(0)), 0)
    if not order or not all(series[k].is_zero() or vanishes(body.diff(T, k).subs(T, 0)) for k in range(order)):
        return node
    rest = type(f"Deflated[{sympy.srepr(body)}]", (Deflated,), {"body": body, "order": order})(exp(-V))
    return log(rest) - order * V if isinstance(node, log) else exp(-order * V * node.exp) * rest**node.exp


def typical(problem: Problem) -> tuple[Rational, Rational]:
    """A guess at where the mass lies and how widely it spreads, as short exact numbers."""
    (x,), support = problem.variables, problem.support
    with precision(1024):
        targets = {c.observable: ball(c.high if c.low is -oo else c.low) for c in problem.constraints}
        targets = {observable: value for observable, value in targets.items() if value.is_finite()}
        anchor = next((ball(end) for end in (support.inf, support.sup) if end.is_finite), None)
        anchor = _landmark(problem) if anchor is None else anchor
        centre = targets.get(x, anchor)
        variance = targets[x**2] - (centre * centre if x in targets else 0) if x**2 in targets else arb(0)
        if variance > 0:
            spread = variance.sqrt()
        else:
            is_one_sided = support.inf.is_finite != support.sup.is_finite and abs(centre - anchor) > 0
            spread = abs(centre - anchor) if is_one_sided else _reach(targets, x, anchor)
        exponent = math.floor(log2(spread))
        centre, spread = rounded(centre, exponent - 8), rounded(spread, exponent - 3)
        return from_rational(centre.fmpq()), from_rational(spread.fmpq())


def _landmark(problem: Problem) -> arb:
    """The mean of the roots of the first short sum of powers in an observable, as 3 in `log(1 + (x - 3)**2)`, or 0."""
    (x,) = problem.variables
    for node in (node for c in problem.constraints for node in sympy.postorder_traversal(c.observable)):
        is_short = node.is_Add and all(p.base == x and p.exp == 2 for p in node.atoms(sympy.Pow) if p.has(x))
        if is_short and node.is_polynomial(x) and len(terms := sympy.Poly(node, x).all_coeffs()) > 1:
            return ball(-terms[1] / terms[0] / (len(terms) - 1))
    return arb(0)


def _reach(targets: dict[Expr, arb], x: Symbol, anchor: arb) -> arb:
    """The farthest distance from `anchor` at which one of the first observables crosses its target, or 1."""
    distances = [arb((1, 2 * k)) for k in range(-64, 65)]
    crossings = []
    with precision(192):
        for observable, target in list(targets.items())[:2]:
            if observable.has(sympy.sin, sympy.cos, sympy.tan, sympy.Mod):
                continue
            for side in 1, -1:
                gaps = [
                    v - target
                    for v in evaluate(observable, {x: [anchor + side * d for d in distances]}, len(distances))
                ]
                crossings += [d for d, near, far in zip(distances, gaps, gaps[1:]) if near * far < 0 or near == 0]
    return max(crossings, default=arb(1))
