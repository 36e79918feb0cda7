"""Constraints that the maximiser of the others meets exactly, which no ball can show."""

from collections.abc import Mapping
from functools import cache
from math import comb

import sympy
from sympy import Expr, S, Symbol

from maxent_sym.certify.infinite.pieces import is_analytic, weighted_pieces
from maxent_sym.certify.signs import sign
from maxent_sym.model.problem import Problem


def exact_mean(solved: Problem, observable: Expr) -> Expr | None:
    """The mean of a power under the maximiser of `solved`, where symmetry or a closed form gives it."""
    x = solved.variables[0]
    base, order = observable.as_base_exp()
    if solved.orders is None or solved.has_ranges or base != x or not (order.is_Integer and order > 0):
        return None
    given = {0: S.One} | {k: each.low for k, each in zip(solved.orders, solved.constraints)}
    is_interval, orders = isinstance(solved.support, sympy.Interval), set(solved.orders)
    if is_interval:
        (low, high, (log_prior,)), *others = weighted_pieces(solved, [])
        if others or not is_analytic(log_prior, x, low, high):
            return None
        slope = log_prior.diff(x)
        if (known := _gamma_or_normal(given, slope, x, low, high, order)) is not None:
            return known
    elif orders == {1} and solved.support.inf.is_finite:
        return _geometric_or_poisson(solved, given[1], order)
    else:
        low, high, slope = solved.support.inf, solved.support.sup, 0 if solved.prior is None else None
    if low.is_finite or high.is_finite or slope != 0:
        return None
    centre = given.get(1, S.Zero)
    if not (is_interval or (2 * centre).is_Integer):
        return None
    # The mirror image of the maximiser meets the same targets, and the maximiser is unique.
    if sign(centre) == 0:
        return S.Zero if order % 2 and all(sign(given[k]) == 0 for k in orders if k % 2) else None
    if order % 2 == 0 or orders != set(range(1, order)):
        return None
    central = {k: _shifted(-centre, given, k) for k in range(order)}
    is_symmetric = all(sign(central[k]) == 0 for k in range(1, order, 2))
    return _shifted(centre, central | {order: 0}, order) if is_symmetric else None


def _gamma_or_normal(given: dict[int, Expr], slope: Expr, x: Symbol, low: Expr, high: Expr, order: int) -> Expr | None:
    """The law's family follows from the orders that are given, and from the `slope` of the log of the prior."""
    if low.is_finite != high.is_finite and set(given) == {0, 1}:
        end = low if low.is_finite else high
        if (line := _linear((x - end) * slope, x)) is None:
            return None
        shape = 1 + line.eval(end)
        return _shifted(end, {k: sympy.rf(shape, k) * ((given[1] - end) / shape) ** k for k in range(order + 1)}, order)
    if low.is_finite or high.is_finite or max(given) > 2 or (line := _linear(slope, x)) is None:
        return None
    if (1 not in given and line.eval(0) != 0) or (2 not in given and line.degree() < 1):
        return None
    centre = given.get(1, S.Zero)
    variance = given[2] - centre**2 if 2 in given else -1 / line.LC()
    moments = {k: 0 if k % 2 else sympy.factorial2(k - 1) * variance ** (k // 2) for k in range(order + 1)}
    return _shifted(centre, moments, order)


def _linear(expression: Expr, x: Symbol) -> sympy.Poly | None:
    plain = sympy.cancel(expression) if expression.is_rational_function(x) else None
    return sympy.Poly(plain, x) if plain is not None and plain.is_polynomial(x) and sympy.degree(plain, x) < 2 else None


def _geometric_or_poisson(solved: Problem, mean: Expr, order: int) -> Expr | None:
    """On the whole numbers from some least one, where only the mean is given."""
    (x,), start = solved.variables, solved.support.inf
    if solved.prior is None:
        return _shifted(start, {k: _geometric(mean - start, k) for k in range(order + 1)}, order)
    rest = sympy.powsimp(solved.prior * sympy.factorial(x)).as_independent(x, as_Add=False)[1]
    base, exponent = rest.as_base_exp()
    is_poisson = start == 0 and (rest == 1 or (exponent == x and base.is_positive and base.is_number))
    return sympy.expand(sympy.bell(order, x).subs(x, mean)) if is_poisson else None


def is_balanced(solved: Problem, observable: Expr) -> bool:
    """Whether the observable is odd and the problem is its own mirror image. Its mean is then 0, if it has one."""
    (x,), real = solved.variables, sympy.Dummy(real=True)

    def has_parity(function: Expr, parity: int) -> bool:
        return bool(function.xreplace({x: -real}) == parity * function.xreplace({x: real}))

    return (
        solved.support.inf == -solved.support.sup
        and has_parity(observable, -1)
        and (solved.prior is None or has_parity(solved.prior, 1))
        and all(
            has_parity(c.observable, 1) or (c.low == -c.high and has_parity(c.observable, -1))
            for c in solved.constraints
        )
    )


def _shifted(shift: Expr, moments: Mapping[int, Expr], order: int) -> Expr:
    """`E[(shift + y)**order]` from the moments of `y`."""
    return sympy.expand(sum(comb(order, k) * shift ** (order - k) * moments[k] for k in range(order + 1)))


@cache
def _geometric(mean: Expr, order: int) -> Expr:
    """A moment of the geometric law on 0, 1, 2, ... with this mean."""
    return mean * sum(comb(order, k) * _geometric(mean, k) for k in range(order)) if order else S.One
