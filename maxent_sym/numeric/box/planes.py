"""Where the integrand on a box is not smooth, as far as that is along planes.

The integral is iterated, with the last variable innermost. A plane splits the range of its last variable. Where
two such planes cross, the inner integral is itself not smooth, so the crossing splits an earlier variable.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import sympy
from sympy import Expr, S, Symbol
from sympy.core.relational import Relational

from maxent_sym.certify.box.terms import MAX_DEGREE, degree
from maxent_sym.certify.signs import sign
from maxent_sym.errors import UndecidedError
from maxent_sym.model.problem import Problem
from maxent_sym.model.text import quoted

MAX_PLANES = 40

Plane = tuple[Expr, ...]
"""`(b, a_0, ..., a_(j-1))` stands for `x_j = b + a_0 x_0 + ...`, where `j` is the plane's axis."""


class Axis(NamedTuple):
    planes: list[Plane]
    """The finite ends are among them."""
    low: int | None
    high: int | None
    """The ends' places in `planes`."""
    is_singular: bool
    """Whether the integrand or a derivative may be unbounded at a plane."""


def axes(problem: Problem) -> list[Axis]:
    variables, sides = problem.variables, problem.support.sets
    planes: list[list[Plane]] = [
        [(end, *[S.Zero] * j) for end in (side.start, side.end) if end.is_finite] for j, side in enumerate(sides)
    ]
    singular: set[Symbol] = set()

    def include(plane: Plane) -> None:
        if _meets(plane, sides) and plane not in planes[len(plane) - 1]:
            planes[len(plane) - 1].append(plane)

    functions = [each.observable for each in problem.constraints] + [problem.prior or S.One]
    for peak in (peak for each in functions for peak in _peaks(each, each is problem.prior)):
        singular |= peak.keys()
        for variable, place in peak.items():
            include((place, *[S.Zero] * variables.index(variable)))
    for argument, is_singular, is_jump in (found for each in functions for found in _breaks(each)):
        for factor in _factors(argument):
            found = _zeros(factor, variables)
            if found is None and is_jump:
                raise UndecidedError(
                    f"On a box, an observable or the prior may jump only along planes, and {quoted(factor)} = 0 "
                    "is not one. Change variables, or use a smooth function."
                )
            if is_singular and (found is None or any(_meets(plane, sides) for plane in found)):
                singular |= factor.free_symbols
            for plane in found or ():
                include(plane)
    for j in reversed(range(len(sides))):
        if len(planes[j]) > MAX_PLANES:
            raise UndecidedError(
                f"The observables and the prior break {variables[j]} at more than {MAX_PLANES} places. Use fewer."
            )
        for first, second in combinations(planes[j], 2):
            if crossing := solved_for_last([a - b for a, b in zip(first, second)]):
                include(crossing)
    return [
        Axis(
            own,
            0 if side.start.is_finite else None,
            int(side.start.is_finite) if side.end.is_finite else None,
            variable in singular and bool(own),
        )
        for own, side, variable in zip(planes, sides, variables)
    ]


def linear_form(expression: Expr, variables: tuple[Symbol, ...]) -> list[Expr]:
    """The constant and the slopes of an expression of degree 1."""
    polynomial = sympy.Poly(expression, *variables)
    return [polynomial.coeff_monomial(each) for each in (S.One, *variables)]


def solved_for_last(form: list[Expr]) -> Plane | None:
    """The plane on which a linear form is 0, or None if the form is constant."""
    last = max((k for k in range(1, len(form)) if sign(form[k])), default=0)
    return tuple(-each / form[last] for each in form[:last]) or None


def _breaks(function: Expr) -> Iterator[tuple[Expr, bool, bool]]:
    """Each expression at whose zeros the function is not smooth, and whether it is singular, or jumps, there."""
    for node in sympy.preorder_traversal(function):
        if isinstance(node, Relational):
            yield node.lhs - node.rhs, False, True
        elif isinstance(node, sympy.sign | sympy.Heaviside | sympy.Abs):
            yield node.args[0], False, not isinstance(node, sympy.Abs)
        elif isinstance(node, sympy.floor | sympy.ceiling | sympy.Mod):
            yield node, False, True
        elif isinstance(node, sympy.Max | sympy.Min):
            yield from ((a - b, False, False) for a, b in combinations(node.args, 2))
        elif isinstance(node, sympy.asin | sympy.acos | sympy.atanh | sympy.acosh):
            yield node.args[0] ** 2 - 1, True, False
        elif isinstance(node, sympy.log | sympy.gamma | sympy.loggamma) or (
            node.is_Pow and not (node.exp.is_Integer and node.exp > 0)
        ):
            yield node.args[0], True, False


def _peaks(function: Expr, is_prior: bool) -> Iterator[dict[Symbol, Expr]]:
    """The tops of Gaussian bumps, which nodes could step over. The search itself follows a factor of the prior."""
    followed = sympy.Mul.make_args(function) if is_prior else ()
    for node in sympy.ordered(function.atoms(sympy.exp).difference(followed)):
        if degree(node.args[0]) == 2 and (top := _lowest(-node.args[0])):
            yield top


def _lowest(quadratic: Expr) -> dict[Symbol, Expr] | None:
    own = sorted(quadratic.free_symbols, key=str)
    if not sympy.hessian(quadratic, own).is_positive_definite:
        return None
    (point,) = sympy.linsolve([quadratic.diff(each) for each in own], own)
    return dict(zip(own, point))


def _factors(expression: Expr) -> list[Expr]:
    if not expression.free_symbols:
        return []
    if expression.is_Mul:
        return [factor for each in expression.args for factor in _factors(each)]
    if expression.is_Pow or isinstance(expression, sympy.Abs):
        return _factors(expression.args[0])
    if 1 < degree(expression) <= MAX_DEGREE and not (factored := sympy.factor(expression)).is_Add:
        return _factors(factored)
    return [expression]


def _zeros(factor: Expr, variables: tuple[Symbol, ...]) -> list[Plane] | None:
    """Planes that hold the zeros of an irreducible factor, or None if none are known."""
    own = [each for each in variables if factor.has(each)]
    forms = None
    if degree(factor) == 1:
        forms = [factor]
    elif isinstance(factor, sympy.log) and degree(factor.args[0]) == 1:
        forms = [factor.args[0] - 1]
    elif degree(factor) == 2 and len(own) == 1:
        forms = [own[0] - root for root in sympy.roots(factor, own[0]) if root.is_real]
    elif degree(factor) == 2 and (lowest := _lowest(factor)) and (height := sign(factor.xreplace(lowest))) >= 0:
        forms = [] if height else [each - lowest[each] for each in own]  # No zero at all, or the tip of a cone.
    if forms is None:
        return None
    return [plane for form in forms if (plane := solved_for_last(linear_form(form, variables)))]


def _meets(plane: Plane, sides: tuple[sympy.Interval, ...]) -> bool:
    constant, *slopes = (*plane, S.NegativeOne)
    ends = [(a * side.start, a * side.end)[:: sign(a)] for a, side in zip(slopes, sides) if sign(a)]
    least, greatest = (sympy.Add(constant, *each) for each in zip(*ends))
    return sign(least) <= 0 <= sign(greatest)
