"""Whether a combination of the observables is never negative on an infinite support.

On an interval, the value at a jump is ignored, as every density ignores it.
"""

import heapq
import math
from itertools import count, pairwise

import sympy
from flint import arb, fmpq, fmpq_poly
from sympy import Expr

from maxent_sym.certify.infinite.growth import CONSTANT, TooEarly, UnknownGrowth, add
from maxent_sym.certify.infinite.integrand import Integrand
from maxent_sym.certify.infinite.mesh import halves, whole_support
from maxent_sym.certify.infinite.pieces import smooth_parts
from maxent_sym.certify.infinite.setting import Panel, rule, setting
from maxent_sym.certify.signs import sign, vanishes
from maxent_sym.certify.witness import Combination
from maxent_sym.model.evaluation import ball, evaluate
from maxent_sym.model.numbers import from_rational, rational
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem

_MAX_PANELS = 4000


def is_nonnegative(problem: Problem, combination: Combination) -> bool:
    """True only if it is shown: exactly for a rational polynomial, and otherwise by bounds or by algebra."""
    polynomial = as_polynomial(problem, combination)
    if polynomial is None:
        return is_zero(problem, combination) or _is_positive(problem, combination)
    if isinstance(problem.support, sympy.Interval):  # Even powers of a factor do not affect the sign.
        content, factors = polynomial.factor_squarefree()
        polynomial = math.prod((factor for factor, times in factors if times % 2), start=fmpq_poly([content]))
    if all(polynomial(point) >= 0 for point in _test_points(problem, polynomial)):
        return True
    return problem.prior is not None and _is_positive(problem, combination)


def is_zero(problem: Problem, combination: Combination) -> bool:
    (x,), parts = problem.variables, smooth_parts(problem, [combination.expression(problem)])
    with precision(128):
        values = [evaluate(part.expressions[0], {x: evaluate(part.inside, {})})[0] for part in parts]
    if any(value > 0 or value < 0 for value in values):
        return False
    return all(vanishes(part.expressions[0].xreplace({x: symbol_on(problem)})) for part in parts)


def symbol_on(problem: Problem) -> sympy.Symbol:
    """A symbol with the assumptions that hold on the support, but for a set that has no weight."""
    least = 0 if isinstance(problem.support, sympy.Interval) else 1
    return sympy.Dummy(real=True, positive=sign(problem.support.inf) >= least or None)


def as_polynomial(problem: Problem, combination: Combination) -> fmpq_poly | None:
    numbers = (combination.constant, *combination.coefficients)
    if problem.orders is None or not all(each.is_Rational for each in numbers):
        return None
    terms = (fmpq_poly([0] * order + [rational(each)]) for order, each in zip((0, *problem.orders), numbers))
    return sum(terms, fmpq_poly([]))


def whole_zeros(problem: Problem, polynomial: fmpq_poly) -> list[int]:
    """Where a polynomial other than 0 vanishes on a lattice."""
    return sorted({int(point.p) for point in _test_points(problem, polynomial) if polynomial(point) == 0})


def real_roots(polynomial: fmpq_poly) -> list[tuple[arb, int]]:
    """Disjoint balls, one around each real root, with its multiplicity."""
    return [(root.real, times) for root, times in polynomial.complex_roots() if root.imag == 0]


def _test_points(problem: Problem, polynomial: fmpq_poly) -> list[fmpq]:
    """Points of the support at one of which the polynomial is negative, if it is anywhere on the support.

    On an interval its roots must be simple. An irrational end is moved outwards, which is only stricter.
    """
    with precision(256 + 2 * polynomial.numer().height_bits()):
        low, high = outwards(problem.support.inf, -1), outwards(problem.support.sup, 1)
        marks = {edge.fmpq() for root, _ in real_roots(polynomial) for edge in (root.lower(), root.upper())}
    marks |= {fmpq(0), *(end for end in (low, high) if end is not None)}
    if isinstance(problem.support, sympy.Interval):
        ordered = [min(marks) - 1, *sorted(marks), max(marks) + 1]
        points = {*ordered, *((left + right) / 2 for left, right in pairwise(ordered))}
    else:
        points = {fmpq(mark.floor() + step) for mark in marks for step in (-1, 0, 1, 2)}
    return [point for point in points if (low is None or point >= low) and (high is None or point <= high)]


def outwards(end: Expr, side: int) -> fmpq | None:
    """An end of the support as a rational, rounded to this side. None if it is infinite."""
    if end.is_infinite:
        return None
    return rational(end) if end.is_Rational else (ball(end).upper() if side > 0 else ball(end).lower()).fmpq()


def _is_positive(problem: Problem, combination: Combination) -> bool:
    """Branch and bound on `-sum c_k f_k`, which must stay below the constant wherever the prior is not 0."""
    where = setting(problem)
    with precision(256 + where.basis.loss + where.basis.guard):
        constant = ball(combination.constant)
        integrand = Integrand(where, [-ball(each) for each in combination.coefficients], weighted=False)

        def highest(panel: Panel) -> arb | None:
            """A bound, or None if a point already exceeds the constant."""
            if panel.high is None:
                try:
                    tail, exponent = integrand.tail_exponent(panel)
                    below = tail.leading(add(exponent, {CONSTANT: -constant}))[1] < 0
                except (TooEarly, UnknownGrowth):
                    below = False
                return arb("-inf") if below else arb("inf")
            if where.charts[panel.chart].is_lattice and panel.high - panel.low == 1:
                values = rule(where, [panel._replace(order=1)]).table.exponents(integrand.multipliers)
                return values[0].upper() if len(values) else arb("-inf")
            local = integrand.near(panel)
            is_refuted = not local.chart.is_lattice and local.at_middle() > constant
            return None if is_refuted else local.real.exponent

        tickets = count()
        queue = [(0.0, next(tickets), panel) for panel in whole_support(where)]
        while queue:
            panel = heapq.heappop(queue)[2]
            bound, is_lattice = highest(panel), where.charts[panel.chart].is_lattice
            if bound is None:
                return False
            if bound < constant:
                continue
            width = panel.low if panel.high is None else panel.high - panel.low
            if next(tickets) > _MAX_PANELS or not 2**-80 < float(width) < 2**80 or (is_lattice and width == 1):
                return False
            for half in halves(panel, is_lattice):
                heapq.heappush(queue, (-float(bound), next(tickets), half))
    return True


def combination_of(problem: Problem, polynomial: fmpq_poly) -> Combination:
    """The polynomial in terms of the problem's powers."""
    assert problem.orders
    return Combination(from_rational(polynomial[0]), tuple(from_rational(polynomial[k]) for k in problem.orders))
