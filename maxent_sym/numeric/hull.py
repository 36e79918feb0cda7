"""Find the face on which the solution lives, and which constraints are redundant there.

A search, in floats if they suffice, points at a plane; exact algebra writes it down; and `certify.witness` decides.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import mpmath
import numpy as np
import sympy
from flint import arb, fmpq, fmpq_mat
from sympy import S

from maxent_sym.certify.basis import AnyBasis
from maxent_sym.certify.finite import with_constraints
from maxent_sym.certify.infinite.witness import combination_of
from maxent_sym.certify.signs import sign
from maxent_sym.certify.tables import basis_for, has_all_powers, table_for, target_box
from maxent_sym.certify.witness import Combination, Face, narrow, refutes, signs
from maxent_sym.errors import UndecidedError
from maxent_sym.model.balls import to_mpf
from maxent_sym.model.numbers import from_rational
from maxent_sym.model.operations import decimal_value
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import Floats, tabulate, value_at
from maxent_sym.numeric.arithmetic import FLOATS
from maxent_sym.numeric.floats.grid import FloatGrid, float_grid
from maxent_sym.numeric.floats.search import minimise
from maxent_sym.numeric.infinite.hankel import Atoms, examine
from maxent_sym.numeric.newton import Stop, exponents_at
from maxent_sym.numeric.simplex import BallSimplex, FloatSimplex, Plane, Simplex, TooCoarse
from maxent_sym.symbolic.equations import Formulation

MAX_BITS = 1 << 15
MAX_SYMBOLIC_SIZE = 8
_FLOAT_BITS = 53
_MANY_POINTS = 2000
_MANY_CONSTRAINTS = 16
_EMPTY_DEPTH = 18
"""How far below the greatest a point's `ln p` has sunk when Newton, in floats, gives up on a boundary."""

Relations = dict[int, Combination]


class Located(NamedTuple):
    face: Face
    relations: Relations
    """For the exact targets that earlier ones determine."""


def locate(start: Face) -> Located | Combination:
    """The least face that holds the targets, or a checked witness that none does."""
    reached = start
    for bits in _precisions(start.problem):
        # Go on from where floats got to. If the targets fail there, only the whole support can show it.
        for reached in [start] if reached is start else [reached, start]:  # noqa: B020
            with suppress(TooCoarse):
                while isinstance(found := _step(reached, bits, is_whole=reached is start), Face):
                    reached = found
                return found
        reached = reached if bits == _FLOAT_BITS else start
    raise _undecided()


def relations_among(problem: Problem, order: Sequence[int]) -> Relations:
    """A checked relation for each constraint whose observable those before it in `order` determine."""
    for bits in _precisions(problem):
        with suppress(TooCoarse):
            return _relations(problem, order, _dependences(problem, order, bits), bits)
    raise _undecided()


def _precisions(problem: Problem) -> Iterator[int]:
    yield _FLOAT_BITS
    ends = [end for each in problem.constraints for end in (each.low, each.high) if end.is_Rational]
    limit = MAX_BITS + 16 * sum(end.p.bit_length() + end.q.bit_length() for end in ends)
    bits = 256 + 16 * len(problem.constraints)
    while bits < 2 * limit:
        yield bits
        bits *= 3


def _undecided() -> UndecidedError:
    return UndecidedError(
        f"At over {MAX_BITS:,} bits the targets cannot be told apart from the boundary, and algebra does not show "
        "that they lie on it. Give the targets and the observables' values as rationals."
    )


def _step(face: Face, bits: int, *, is_whole: bool) -> Located | Combination | Face:
    """The answer, or a smaller face in which to look for it."""
    problem, count = face.problem, len(face.problem.constraints)
    order = [k for k in range(count) if not problem.constraints[k].is_range]
    planes = _dependences(problem, order, bits)
    kept = [k for k in range(count) if k not in planes]
    # Of the smaller faces, only the last needs its relations.
    relations = cache(lambda: _relations(problem, order, planes, bits))

    def conflicts() -> list[Combination]:
        return [each for each in relations().values() if sign(each.greatest_mean(problem)) != 0]

    def candidates() -> Iterator[Combination]:
        if is_whole:
            yield from conflicts()
        yield from (each.among(kept, count) for each in _candidates(with_constraints(problem, kept), bits))

    for witness in (each for candidate in candidates() for each in (candidate, -candidate)):
        if is_whole and refutes(problem, witness):
            return witness
        if (smaller := narrow(face, witness)) and smaller.problem != problem:
            return smaller
    if conflicts():
        raise TooCoarse
    return Located(face, relations())


def _candidates(problem: Problem, bits: int) -> Iterator[Combination]:
    """Possible witnesses for independent constraints, cheapest first. They end only if the targets are inside."""
    if bits == _FLOAT_BITS and has_all_powers(problem):
        if len(problem.support) >= _MANY_POINTS:
            yield from _squares(problem)
    elif bits == _FLOAT_BITS and len(problem.constraints) >= _MANY_CONSTRAINTS:
        floats = float_grid(problem)
        descent, estimate = minimise(floats, Formulation.DUAL)
        if estimate:
            return
        if descent.stop != Stop.UNBOUNDED:
            with suppress(TooCoarse):
                yield from _recession(problem, floats, descent.coefficients)
    if (facet := _facet(problem, bits)) is not None:
        yield from facet
        raise TooCoarse


def _squares(problem: Problem) -> Iterator[Combination]:
    """For power moments, a witness that holds on the whole interval that the points span, if there is one."""
    (points,) = problem.support.columns
    span = sympy.Interval(points[points.floats.argmin()], points[points.floats.argmax()])
    if isinstance(span, sympy.Interval) and (found := examine(problem.with_parts(support=span, prior=None))):
        yield combination_of(problem, found.polynomial) if isinstance(found, Atoms) else found


def _recession(problem: Problem, floats: FloatGrid, coefficients: Floats) -> Iterator[Combination]:
    """The direction in which Newton ran off, made to vanish exactly on the points that it did not empty.

    It exposes many facets at once, as a table with many empty margins needs.
    """
    exponents = exponents_at(floats.grid, coefficients)
    occupied = np.flatnonzero(exponents > exponents.max() - _EMPTY_DEPTH)
    if not 0 < len(occupied) < len(exponents) or not np.isfinite(coefficients).all():
        return
    part, order = problem.restricted_to(occupied), range(len(coefficients))
    with precision(64):
        multipliers = floats.basis.multipliers(FLOATS.to_balls(coefficients))
    terms = [S.Zero] * (1 + len(order))
    for k, relation in _relations(part, order, _dependences(part, order, _FLOAT_BITS), _FLOAT_BITS).items():
        weight = -decimal_value(mpmath.nstr(to_mpf(multipliers[k]), 8))
        terms = [
            total + weight * each if each else total
            for total, each in zip(terms, (relation.constant, *relation.coefficients))
        ]
    yield Combination(terms[0], tuple(terms[1:]))


@contextmanager
def _simplex(problem: Problem, bits: int, *, chebyshev: bool = True) -> Iterator[tuple[Simplex, AnyBasis]]:
    """The simplex method for this problem, while the working precision is set for it."""
    is_range = [each.is_range for each in problem.constraints]
    if bits > _FLOAT_BITS:
        basis = basis_for(problem, chebyshev=chebyshev)
        with precision(bits + basis.guard):
            yield BallSimplex(table_for(problem, basis), *target_box(problem, basis), is_range), basis
    elif chebyshev or not has_all_powers(problem):
        floats = float_grid(problem.with_parts(prior=None))
        with np.errstate(all="ignore"):
            yield FloatSimplex(floats, is_range), floats.basis
    else:
        raise TooCoarse


def _dependences(problem: Problem, order: Sequence[int], bits: int) -> dict[int, Plane]:
    """For each constraint that those before it in `order` seem to determine, a plane with features in that order."""
    unaimed = tuple(replace(problem.constraints[k], low=S.Zero, high=S.Zero) for k in order)
    part = problem.with_parts(constraints=unaimed)
    if not order or (has_all_powers(part) and len(order) < len(part.support)):
        return {}
    # Chebyshev features come in order of degree, which must be the order asked for.
    with _simplex(part, bits, chebyshev=part.orders == tuple(range(1, len(order) + 1))) as (simplex, _):
        return {order[k]: plane for k, plane in simplex.eliminate().items()}


def _relations(problem: Problem, order: Sequence[int], planes: dict[int, Plane], bits: int) -> Relations:
    relations = {}
    for k, plane in planes.items():
        relation = _through(problem, [order[each] for each in plane.features], plane.points, bits > _FLOAT_BITS)
        if relation is None or relation.coefficients[k] == 0 or signs(problem, relation).any():
            raise TooCoarse
        relations[k] = relation
    return relations


def _facet(problem: Problem, bits: int) -> list[Combination] | None:
    """Candidates for the facet that the targets are on or beyond, or None if they are inside."""
    if not problem.constraints:
        return None
    with _simplex(problem, bits) as (simplex, basis):
        if simplex.eliminate():
            raise TooCoarse
        plane = simplex.separate()
        if plane is None:
            return None
        through = _through(problem, plane.features, plane.points, bits > _FLOAT_BITS and not plane.mean < 0)
        if not plane.mean < 0 or (through and bits == _FLOAT_BITS):
            return [through] if through else []
        # Targets that are strictly outside leave room to lift the plane clear of the points, and to round it.
        lifted = [plane.weights[0] - plane.mean / 2]
        lifted += [each if k in plane.features else arb(0) for k, each in enumerate(plane.weights[1:])]
        return [*([through] if through else []), *decimal_combinations(basis, lifted)]


def _through(problem: Problem, features: list[int], points: list[int], is_needed: bool) -> Combination | None:
    """The one combination of 1 and these observables that vanishes at these points, scaled to end in 1.

    Algebra with irrational values is slow, and is tried only if nothing else can serve.
    """
    part = with_constraints(problem, features).restricted_to(points)
    with precision(64):
        columns = [[fmpq(1)] * len(points), *(tabulate(part, each.observable) for each in part.constraints)]
    if all(isinstance(value, fmpq) for column in columns for value in column):
        matrix, _ = fmpq_mat(len(columns), len(points), [v for c in columns for v in c]).transpose().numer_denom()
        kernel, nullity = matrix.nullspace()
        vectors = [[from_rational(fmpq(kernel[r, c])) for r in range(len(columns))] for c in range(nullity)]
    elif is_needed and len(features) <= MAX_SYMBOLIC_SIZE:
        rows = [[1, *(value_at(part, c.observable, i) for c in part.constraints)] for i in range(len(points))]
        vectors = [list(each) for each in sympy.Matrix(rows).nullspace(iszerofunc=lambda e: sign(e) == 0)]
    else:
        return None
    if len(vectors) != 1:
        return None
    vector = [each if sign(each) else S.Zero for each in vectors[0]]
    last = next(each for each in reversed(vector) if each != 0)
    constant, *coefficients = (each / last for each in vector)
    return Combination(constant, tuple(coefficients)).among(features, len(problem.constraints))


def decimal_combinations(basis: AnyBasis, weights: Sequence[arb]) -> list[Combination]:
    """A constant and coefficients of the features, in the user's observables, in ever longer decimals."""
    with precision(4096 + basis.loss):
        constant, *coefficients = weights
        offsets = basis.image([arb(0)] * len(coefficients))
        constant += sum(each * offset for each, offset in zip(coefficients, offsets))
        numbers = [to_mpf(each) for each in (constant, *basis.multipliers(coefficients))]
    lengths = (4, 16, 64 + basis.loss // 3, 1024 + basis.loss // 3)
    rounded = ([decimal_value(mpmath.nstr(each, digits)) for each in numbers] for digits in lengths)
    return [Combination(first, tuple(rest)) for first, *rest in rounded]
