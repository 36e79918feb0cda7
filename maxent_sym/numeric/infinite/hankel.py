"""Where power moments lie relative to those of laws on an interval, by orthogonal polynomials.

Theorem (Hausdorff, Stieltjes, Hamburger). Some density has the moments exactly when `E[w q**2] > 0` for every
polynomial `q` other than 0 and each weight `w` among 1, `x - a`, `b - x` and their product, as far as the
moments reach. The monic orthogonal polynomials minimise that mean, degree by degree.
"""

from collections.abc import Iterator
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

from flint import arb_poly, fmpq, fmpq_poly

from maxent_sym.certify.infinite.witness import combination_of, is_nonnegative, outwards
from maxent_sym.certify.signs import sign
from maxent_sym.certify.witness import Combination
from maxent_sym.model.balls import midpoint
from maxent_sym.model.evaluation import ball
from maxent_sym.model.numbers import rational
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem

_X = fmpq_poly([0, 1])
_EXACT_AT_ONCE = 12


class Atoms(NamedTuple):
    """The targets give the mean 0 to a polynomial that is never negative, so a law must sit on its roots."""

    polynomial: fmpq_poly
    conflict: int | None
    """The order of a moment that no such law has, although no witness of negative mean shows it."""


def examine(problem: Problem) -> Combination | Atoms | None:
    """For exact targets on the powers 1 to m: a checked witness of infeasibility, atoms, or None if neither."""
    assert problem.orders
    targets = [each.low for _, each in sorted(zip(problem.orders, problem.constraints), key=lambda pair: pair[0])]
    with precision(256):
        low, high = outwards(problem.support.inf, -1), outwards(problem.support.sup, 1)
    edges = [*([] if low is None else [_X - low]), *([] if high is None else [high - _X])]
    weights = [prod(chosen, start=fmpq_poly([1])) for size in range(3) for chosen in combinations(edges, size)]
    is_rational = all(each.is_Rational for each in targets)
    if len(targets) > _EXACT_AT_ONCE or not is_rational:
        for bits in (256 + 24 * len(targets), 4096 + 96 * len(targets)):
            with precision(bits):
                found = _first_failure([ball(1), *map(ball, targets)], weights, arb_poly)
                if found is None:
                    return None
                witness = found[0] * fmpq_poly([midpoint(each) for each in found[1].coeffs()]) ** 2
            if _refutes(problem, witness):
                return combination_of(problem, witness)
        if not is_rational:
            return None
    moments = [fmpq(1), *map(rational, targets)]
    found = _first_failure(moments, weights, fmpq_poly)
    return found and _classify(problem, moments, found[0] * found[1] ** 2, edges)


def _first_failure(moments: list[Any], weights: list[fmpq_poly], ring: Any) -> tuple[fmpq_poly, Any] | None:
    """The `w` and `q` of least total degree for which `E[w q**2]` is not positive."""
    failures = []
    for weight in weights:
        shifted = [_mean(moments[j:], weight) for j in range(len(moments) - weight.degree())]
        failures += [(weight, q) for q, norm in _orthogonal(shifted, ring) if not norm > 0]
    return min(failures, key=lambda pair: pair[0].degree() + 2 * pair[1].degree(), default=None)


def _orthogonal(moments: list[Any], ring: Any) -> Iterator[tuple[Any, Any]]:
    """Each monic orthogonal polynomial and its mean square, up to the first that is not positive."""
    previous, current, previous_norm = ring([]), ring([1]), 1
    for degree in range((len(moments) + 1) // 2):
        norm = _mean(moments[degree:], current)
        yield current, norm
        if not norm > 0 or 2 * degree + 2 >= len(moments):
            return
        centre = _mean(moments[degree + 1 :], current) / norm + (current[degree - 1] if degree else 0)
        previous, current = current, ring([-centre, 1]) * current - previous * (norm / previous_norm)
        previous_norm = norm


def _mean(moments: list[Any], polynomial: Any) -> Any:
    return sum(moment * term for moment, term in zip(moments, polynomial.coeffs()))


def _classify(problem: Problem, moments: list[fmpq], square: fmpq_poly, edges: list[fmpq_poly]) -> Combination | Atoms:
    if _mean(moments, square) < 0:
        return combination_of(problem, square)
    y, room = edges[0] if edges else _X, len(moments) - 1 - square.degree()
    for power in range(1, room + 1):
        if (excess := _mean(moments, square * y**power)) == 0:
            continue
        # A law on the roots would give this product the mean 0. Look for a witness among its multiples.
        side = 1 if excess > 0 else -1
        options = [y**power]
        if len(edges) == 2:
            options.append((edges[0] + edges[1]) ** power - y**power)
        for step in range(1, min(power, room - power, 2) + 1):
            far = 1 + abs(_mean(moments, square * y ** (power + step)) / excess)
            options.append(y ** (power - step) * (y**step - side * far) ** 2)
        witnesses = (combination_of(problem, square * each) for each in options if _refutes(problem, square * each))
        return next(witnesses, Atoms(square, square.degree() + power))
    return Atoms(square, None)


def _refutes(problem: Problem, polynomial: fmpq_poly) -> bool:
    witness = combination_of(problem, polynomial)
    return sign(witness.greatest_mean(problem)) < 0 and is_nonnegative(problem, witness)
