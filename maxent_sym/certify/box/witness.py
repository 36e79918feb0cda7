"""Whether a combination of the observables is never negative on a box. This is part of the checker."""

import heapq
from itertools import count, product

import sympy
from flint import arb
from sympy import Expr, Interval, Symbol

from maxent_sym.certify.box.terms import MAX_DEGREE, degree
from maxent_sym.certify.infinite import witness as on_interval
from maxent_sym.certify.signs import sign, vanishes
from maxent_sym.certify.witness import Combination
from maxent_sym.model.evaluation import ball, evaluate
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem

MAX_CELLS = 20_000


def is_nonnegative(problem: Problem, combination: Combination) -> bool:
    """True only if it is shown: by algebra, on one side of the box, or by bounds on ever smaller cells."""
    sides = dict(zip(problem.variables, problem.support.sets))
    expression = combination.expression(problem)
    if degree(expression) <= 2 * MAX_DEGREE and _polynomial_sign(expression, sides) in (0, 1):
        return True
    if _is_negative_somewhere(expression, sides):
        return False
    used = {symbol for _, each in combination.terms(problem) for symbol in each.observable.free_symbols}
    if len(used) == 1:
        line, kept = marginal(problem, problem.variables.index(*used))
        own = Combination(combination.constant, tuple(combination.coefficients[k] for k in kept))
        if on_interval.is_nonnegative(line, own):
            return True
    return _is_positive(expression, sides) or vanishes(expression)


def marginal(problem: Problem, axis: int) -> tuple[Problem, list[int]]:
    """The problem on one side, without a prior, for the constraints on its variable alone; and their places."""
    variable = problem.variables[axis]
    kept = [k for k, each in enumerate(problem.constraints) if each.observable.free_symbols == {variable}]
    constraints = tuple(problem.constraints[k] for k in kept)
    side = problem.support.sets[axis]
    return problem.with_parts(support=side, variables=(variable,), constraints=constraints, prior=None), kept


def _polynomial_sign(expression: Expr, sides: dict[Symbol, Interval]) -> int | None:
    """The sign that a polynomial has wherever it is not 0, if its factors show one."""
    if (expanded := sympy.expand(expression)).is_number:
        return sign(expanded)
    content, factors = sympy.factor_list(expanded, *sides)
    result = sign(content)
    for factor in (factor for factor, times in factors if times % 2):
        own = next((each for each in (1, -1) if _is_plainly_nonnegative(each * factor, sides)), None)
        if own is None:
            return None
        result *= own
    return result


def _is_plainly_nonnegative(expression: Expr, sides: dict[Symbol, Interval]) -> bool:
    polynomial = sympy.Poly(expression, *sides)
    for variable, side in sides.items():
        if polynomial.degree(variable) == 1:  # Linear in a variable, so least at one of its ends.
            slope = expression.diff(variable)
            ends = (
                expression.subs(variable, end) if end.is_finite else slope * sign(end) for end in (side.start, side.end)
            )
            return all(_is_plainly_nonnegative(each, sides) for each in ends)
    if polynomial.total_degree() == 2:  # A form that is positive semidefinite in 1 and the variables.
        homogeneous = polynomial.homogenize(sympy.Dummy())
        if sympy.hessian(homogeneous.as_expr(), homogeneous.gens).is_positive_semidefinite:
            return True
    return all(
        sign(coefficient) >= 0
        and all(power % 2 == 0 or sign(side.start) >= 0 for power, side in zip(powers, sides.values()))
        for powers, coefficient in polynomial.terms()
    )


def _is_negative_somewhere(expression: Expr, sides: dict[Symbol, Interval]) -> bool:
    """A look at a few points, which saves a long and vain search for bounds."""
    steps = [sympy.Rational(11, 10) * sympy.Integer(10) ** k for k in (-9, -1, 0, 9)]

    def marks(side: Interval) -> list[arb]:
        ends = [end for end in (side.start, side.end) if end.is_finite]
        origins, unit = ends or [0], side.measure / 3 if len(ends) == 2 else 1
        tried = (ball(origin + turn * step * unit) for origin in origins for turn in (1, -1) for step in steps)
        return [each for each in tried if ball(side.start) < each < ball(side.end)]

    with precision(128):
        points = list(product(*map(marks, sides.values())))
        values = evaluate(expression, dict(zip(sides, map(list, zip(*points)))), len(points)) if points else []
        return any(each < 0 for each in values)


def _is_positive(expression: Expr, sides: dict[Symbol, Interval]) -> bool:
    """Branch and bound, if the variables that appear are bounded."""
    variables = [each for each in sides if expression.has(each)]
    if not variables or not all(sides[each].measure.is_finite for each in variables):
        return False
    tickets = count()
    with precision(128):
        whole = [(ball(sides[each].start).lower(), ball(sides[each].end).upper()) for each in variables]
        queue = [(0.0, next(tickets), whole)]
        while queue:
            cell = heapq.heappop(queue)[2]
            points = {v: [low.union(high), (low + high) / 2] for v, (low, high) in zip(variables, cell)}
            everywhere, at_middle = map(arb, evaluate(expression, points, 2))
            if everywhere >= 0:
                continue
            if not at_middle > 0 or next(tickets) > MAX_CELLS:
                return False
            middles = [((low + high) / 2).mid() for low, high in cell]
            for part in product(*(((low, mid), (mid, high)) for (low, high), mid in zip(cell, middles))):
                heapq.heappush(queue, (float(at_middle), next(tickets), list(part)))
    return True
