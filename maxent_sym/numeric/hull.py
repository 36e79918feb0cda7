"""Find the face on which the solution lives, and which constraints are redundant there.

The simplex method points at a plane, exact algebra writes it down, and `certify.witness` decides.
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
from maxent_sym.model.numbers import exact, from_rational
from maxent_sym.model.operations import decimal_value
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import tabulate, value_at
from maxent_sym.numeric.floats import float_grid, minimise
from maxent_sym.numeric.hankel import Atoms, examine
from maxent_sym.numeric.simplex import BallSimplex, FloatSimplex, Plane, Simplex, TooCoarse
from maxent_sym.symbolic.equations import Formulation

MAX_BITS = 1 << 15
MAX_SYMBOLIC_SIZE = 8
_FLOAT_BITS = 53
_MANY_POINTS = 2000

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
            return _relations(problem, order, _dependences(problem, order, bits))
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
    if is_whole and bits == _FLOAT_BITS and (found := _follow(face, _squares(problem), is_whole)):
        return found
    order = [k for k in range(count) if not problem.constraints[k].is_range]
    planes = _dependences(problem, order, bits)
    kept = [k for k in range(count) if k not in planes]
    independent = with_constraints(problem, kept)
    relations = cache(lambda: _relations(problem, order, planes))  # Of the smaller faces, only the last needs them.

    def conflicts() -> list[Combination]:
        return [each for each in relations().values() if sign(each.greatest_mean(problem)) != 0]

    if not (is_whole and conflicts()):
        is_inside = is_whole and planes and bits == _FLOAT_BITS and _newton_converges(independent)
        facet = None if is_inside else _facet(independent, bits)
        if facet is None and not conflicts():
            return Located(face, relations())
        candidates = [each.among(kept, count) for each in facet or []]
    else:
        candidates = conflicts()
    if found := _follow(face, candidates, is_whole):
        return found
    raise TooCoarse


def _follow(face: Face, candidates: list[Combination], is_whole: bool) -> Combination | Face | None:
    """What the first candidate that the checker accepts, with either sign, leads to."""
    for witness in (each for candidate in candidates for each in (candidate, -candidate)):
        if is_whole and refutes(face.problem, witness):
            return witness
        if (smaller := narrow(face, witness)) and smaller.problem != face.problem:
            return smaller
    return None


def _newton_converges(problem: Problem) -> bool:
    """With many constraints, this shows interior targets far sooner than the simplex method does."""
    return minimise(float_grid(problem), Formulation.DUAL)[1] is not None


def _squares(problem: Problem) -> list[Combination]:
    """For power moments on many points, a witness that holds on the whole interval that they span, if there is one."""
    if len(problem.support) < _MANY_POINTS or not has_all_powers(problem) or not problem.support.columns[0].is_machine:
        return []
    low, high = map(exact, problem.support.columns[0].in_order[[0, -1]])
    found = examine(problem.with_parts(support=sympy.Interval(low, high), prior=None))
    return [combination_of(problem, found.polynomial)] if isinstance(found, Atoms) else [found] if found else []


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


def _relations(problem: Problem, order: Sequence[int], planes: dict[int, Plane]) -> Relations:
    relations = {}
    for k, plane in planes.items():
        relation = _through(problem, [order[each] for each in plane.features], plane.points)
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
        through = _through(problem, plane.features, plane.points)
        if not plane.mean < 0 or (through and bits == _FLOAT_BITS):
            return [through] if through else []
        # Targets that are strictly outside leave room to lift the plane clear of the points, and to round it.
        lifted = [plane.weights[0] - plane.mean / 2]
        lifted += [each if k in plane.features else arb(0) for k, each in enumerate(plane.weights[1:])]
        return [*([through] if through else []), *decimal_combinations(basis, lifted)]


def _through(problem: Problem, features: list[int], points: list[int]) -> Combination | None:
    """The one combination of 1 and these observables that vanishes at these points, scaled to end in 1."""
    part = with_constraints(problem, features).restricted_to(points)
    with precision(64):
        columns = [[fmpq(1)] * len(points), *(tabulate(part, each.observable) for each in part.constraints)]
    if all(isinstance(value, fmpq) for column in columns for value in column):
        matrix, _ = fmpq_mat(len(columns), len(points), [v for c in columns for v in c]).transpose().numer_denom()
        kernel, nullity = matrix.nullspace()
        vectors = [[from_rational(fmpq(kernel[r, c])) for r in range(len(columns))] for c in range(nullity)]
    elif len(features) <= MAX_SYMBOLIC_SIZE:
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
