"""Constraints that the maximiser of the others meets exactly, which no ball can show."""

from collections.abc import Mapping
from functools import cache
from math import comb

import sympy
from sympy import Expr, S

from maxent_sym.certify.signs import sign
from maxent_sym.model.problem import Problem


def exact_mean(solved: Problem, observable: Expr) -> Expr | None:
    """The mean of a power under the maximiser of `solved`, where symmetry or a closed form gives it."""
    x = solved.variables[0]
    base, order = observable.as_base_exp()
    if solved.prior is not None or solved.orders is None or base != x or not (order.is_Integer and order > 0):
        return None
    if any(each.is_range for each in solved.constraints):
        return None
    given = {0: S.One} | {k: each.low for k, each in zip(solved.orders, solved.constraints)}
    low, high, orders = solved.support.inf, solved.support.sup, set(solved.orders)
    is_interval = isinstance(solved.support, sympy.Interval)
    if orders == {1} and low.is_finite != high.is_finite:
        end = low if low.is_finite else high
        return _shifted(end, {k: _waiting_time(given[1] - end, k, is_interval) for k in range(order + 1)}, order)
    if low.is_finite or high.is_finite:
        return None
    centre = given.get(1, S.Zero)
    if is_interval and orders in ({2}, {1, 2}):
        normal = {
            k: 0 if k % 2 else sympy.factorial2(k - 1) * (given[2] - centre**2) ** (k // 2) for k in range(order + 1)
        }
        return _shifted(centre, normal, order)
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
def _waiting_time(mean: Expr, order: int, is_continuous: bool) -> Expr:
    """A moment of the exponential law, or of the geometric law on 0, 1, 2, ..., with this mean."""
    if is_continuous or not order:
        return sympy.factorial(order) * mean**order
    return mean * sum(comb(order, k) * _waiting_time(mean, k, False) for k in range(order))
