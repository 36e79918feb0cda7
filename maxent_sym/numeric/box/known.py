"""What algebra knows about the maximiser on a box, where no estimate could tell.

If the maximiser for some of the constraints meets the others exactly, their multipliers are 0. On an unbounded
box that is often the edge of the region where Omega is finite, so a target a hair away may have no maximiser.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy import Expr, S

from maxent_sym.certify.box.terms import MAX_DEGREE, Powers, Span, Terms, degree, terms_of
from maxent_sym.certify.box.witness import marginal
from maxent_sym.certify.finite import with_constraints
from maxent_sym.certify.infinite.implied import exact_mean
from maxent_sym.certify.signs import sign
from maxent_sym.model.numbers import from_rational
from maxent_sym.model.problem import Problem
from maxent_sym.numeric.box.frames import first_whitening


class Lower(NamedTuple):
    """The maximiser for the constraints `kept`, if there is one, gives each of the others its mean in `means`."""

    kept: list[int]
    means: dict[int, Expr]

    def excess(self, problem: Problem) -> dict[int, Expr]:
        """By how much each target that is missed lies above the mean."""
        return {
            k: end - mean
            for k, mean in self.means.items()
            for side, end in ((1, problem.constraints[k].low), (-1, problem.constraints[k].high))
            if sign(end - mean) == side
        }


def lower_problems(span: Span) -> Iterator[Lower]:
    """Smaller problems whose maximiser is normal or has independent coordinates, with known means."""
    problem = span.problem
    tests: list[Callable[[Expr], bool]] = [lambda f: len(f.free_symbols) > 1]
    for order, symbols in product((2, 1), (problem.variables, *zip(problem.variables))):
        tests.append(lambda f, order=order, symbols=symbols: degree(f) > order and f.has(*symbols))  # type: ignore[misc]
    choices = {tuple(test(each.observable) for each in problem.constraints): None for test in tests}
    for is_dropped in filter(any, choices):
        kept = [k for k, each in enumerate(is_dropped) if not each]
        lower = with_constraints(problem, kept)
        term_mean = _normal(lower, span) or _independent(lower)
        means = {}
        for k in (k for k, each in enumerate(is_dropped) if each):
            parts = [term_mean and term_mean(key) for key in span.terms[k]]
            if None in parts:
                break
            means[k] = sympy.Add(*(part * each for part, each in zip(parts, span.terms[k].values())))
        else:
            yield Lower(kept, means)


def _normal(lower: Problem, span: Span) -> Callable[[Any], Expr | None] | None:
    """The means of monomials, if the problem fixes the first two moments on the whole space, and no others."""
    size = len(lower.variables)
    if lower.prior is not None or any(side != S.Reals for side in lower.support.sets):
        return None
    if len(lower.constraints) != size * (size + 3) // 2:
        return None
    if any(each.is_range or degree(each.observable) > 2 for each in lower.constraints):
        return None

    @cache
    def moment(powers: Powers) -> Any:
        if not isinstance(powers, tuple):
            return None
        if sum(powers) <= 2:
            return span.mean(powers)
        factors = [j for j, power in enumerate(powers) for _ in range(power)]
        first = factors.pop()
        centre, total = moment(span.unit(first)), S.Zero
        for place, other in enumerate(factors):  # Stein's identity.
            covariance = moment(span.unit(first, other)) - centre * moment(span.unit(other))
            total += covariance * moment(span.unit(*factors[:place], *factors[place + 1 :]))
        return sympy.expand(total + centre * moment(span.unit(*factors)))

    return moment


def _independent(lower: Problem) -> Callable[[Any], Expr | None] | None:
    """The means of products, if nothing couples the coordinates."""
    variables = lower.variables
    functions = [each.observable for each in lower.constraints]
    functions += sympy.Mul.make_args(sympy.expand_power_exp(lower.prior or S.One))
    if any(len(each.free_symbols) > 1 for each in functions):
        return None
    span = Span.of(lower)

    def factor_mean(axis: int, factor: Expr) -> Expr | None:
        found = span.express(terms_of(factor, variables))
        if found and not any(each.is_range for _, each in found.terms(lower)):
            return found.greatest_mean(lower)
        line = marginal(lower, axis)[0]
        return exact_mean(line, factor) if lower.prior is None and line.constraints else None

    def term_mean(key: Any) -> Expr | None:
        term = sympy.Mul(*map(pow, variables, key)) if isinstance(key, tuple) else key
        factors = [term.as_independent(each, as_Add=False)[1] for each in variables]
        if any(len(each.free_symbols) > 1 for each in factors):
            return None
        means = [factor_mean(axis, each) for axis, each in enumerate(factors)]
        return None if None in means else sympy.Mul(*means)

    return term_mean


def escapes(span: Span, lower: Lower) -> bool:
    """Whether vanishing masses, ever farther out, make up what the lower maximiser misses, at no cost in entropy.

    A mass `a / r**n` at `r * v` adds `a` times the leading form at `v` to a polynomial of the top degree `n`,
    and in the limit nothing to the others. So it is enough that the excess is in the cone of those forms.
    """
    problem, excess = span.problem, lower.excess(span.problem)
    if problem.prior is not None or any(degree(each.observable) > MAX_DEGREE for each in problem.constraints):
        return False
    degrees = [max(map(sum, terms)) for terms in span.terms]
    top = [k for k, each in enumerate(degrees) if each == max(degrees)]
    if not excess.keys() <= set(top) <= lower.means.keys():
        return False
    if len(top) == len(lower.means) and max(degrees) % 2 and set(problem.support.sets) == {S.Reals}:
        return True
    from scipy.optimize import nnls

    steps = [range(-4 * side.start.is_infinite, 4 * side.end.is_infinite + 1) for side in problem.support.sets]
    scales = list(map(from_rational, first_whitening(span).scale))
    rays = [[a * scale for a, scale in zip(ray, scales)] for ray in product(*steps) if math.gcd(*ray) == 1]
    forms = sympy.Matrix([[_leading(span.terms[k], max(degrees), ray) for ray in rays] for k in top])
    wanted = sympy.Matrix([excess.get(k, 0) for k in top])
    table = np.array(forms.row_join(wanted), float)
    sizes = abs(table[:, :-1]).max(axis=1, keepdims=True, initial=0)
    table /= np.where(sizes > 0, sizes, 1)
    if not (rays and np.isfinite(table).all() and table[:, -1].any()):
        return False
    masses = nnls(table[:, :-1], table[:, -1] / abs(table[:, -1]).max())[0]
    used = np.flatnonzero(masses > 1e-12 * masses.max()).tolist()
    exact = sympy.linsolve((forms[:, used], wanted)) if used else ()
    return any(all(each.is_number and sign(each) >= 0 for each in solution) for solution in exact)


def _leading(terms: Terms, order: int, ray: list[Expr]) -> Expr:
    return sympy.Add(*(c * math.prod(map(pow, ray, key)) for key, c in terms.items() if sum(key) == order))


def is_unconfined(problem: Problem) -> bool:
    """Whether a law can be smeared along some direction, ever more widely, and still meet the targets.

    Along a half-line the observables must be constant. Along a whole line, symmetric noise spares linear ones.
    """
    if problem.prior is not None and problem.prior.free_symbols:
        return False
    sides = dict(zip(problem.variables, problem.support.sets))
    functions: list[Expr] = [each.observable for each in problem.constraints]
    if any(side.measure.is_infinite and not any(f.has(x) for f in functions) for x, side in sides.items()):
        return True
    held = {each.base for each in functions if each.is_Pow}
    if not (lines := [x for x, side in sides.items() if side == S.Reals and x not in held]):
        return False
    conditions = [each for f in functions for each in _invariants(f, lines)]
    rows: dict[Any, list[Expr]] = {}
    for (place, polynomial), (j, x) in product(enumerate(conditions), enumerate(lines)):
        for key, coefficient in terms_of(polynomial.diff(x), problem.variables).items():
            rows.setdefault((place, key), [S.Zero] * len(lines))[j] = coefficient
    if sympy.Matrix(list(rows.values())).rank() < len(lines):
        return True
    return any(
        all(not f.has(x) or (degree(f) <= MAX_DEGREE and sympy.degree(f, x) < 2) for f in functions) for x in lines
    )


def _invariants(function: Expr, lines: list[Expr], is_whole: bool = True) -> list[Expr]:
    """Polynomials such that the function is linear along any direction in which all of them are constant."""
    if isinstance(function, Expr) and degree(function) <= MAX_DEGREE:
        return [function.diff(x) for x in lines] if is_whole else [function]
    return [found for each in function.args for found in _invariants(each, lines, False)]
