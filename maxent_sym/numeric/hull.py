"""Find the face on which the solution lives, and which constraints are redundant there.

The simplex method points at a plane, exact algebra writes it down, and `certify.witness` decides.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import mpmath
import sympy
from flint import arb, fmpq, fmpq_mat
from sympy import S

from maxent_sym.certify.basis import Basis
from maxent_sym.certify.finite import with_constraints
from maxent_sym.certify.signs import sign
from maxent_sym.certify.tables import basis_for, has_all_powers, table_for, target_box
from maxent_sym.certify.witness import Combination, Face, narrow, refutes, signs
from maxent_sym.errors import UndecidedError
from maxent_sym.model.balls import to_mpf
from maxent_sym.model.numbers import from_rational
from maxent_sym.model.operations import decimal_value
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import tabulate, value_at
from maxent_sym.numeric.simplex import Row, Simplex

MAX_BITS = 1 << 15
MAX_SYMBOLIC_SIZE = 8

Relations = dict[int, Combination]


class Located(NamedTuple):
    face: Face
    relations: Relations
    """For the exact targets that earlier ones determine."""


class _TooCoarse(Exception):
    """What the simplex method pointed at did not survive exact arithmetic."""


def locate(face: Face) -> Located | Combination:
    """The least face that holds the targets, or a checked witness that none does."""
    for bits in _precisions(face.problem):
        try:
            return _locate(face, bits)
        except _TooCoarse:
            continue
    raise _undecided()


def relations_among(problem: Problem, order: Sequence[int]) -> Relations:
    """A checked relation for each constraint whose observable those before it in `order` determine."""
    for bits in _precisions(problem):
        try:
            return _relations(problem, order, bits)
        except _TooCoarse:
            continue
    raise _undecided()


def _precisions(problem: Problem) -> Iterator[int]:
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


def _locate(start: Face, bits: int) -> Located | Combination:
    face = start
    while True:
        problem, count = face.problem, len(face.problem.constraints)
        relations = _relations(problem, [k for k in range(count) if not problem.constraints[k].is_range], bits)
        candidates = [each for each in relations.values() if sign(each.greatest_mean(problem)) != 0]
        if not candidates:
            kept = [k for k in range(count) if k not in relations]
            facet = _facet(with_constraints(problem, kept), bits)
            if facet is None:
                return Located(face, relations)
            candidates = [each.among(kept, count) for each in facet]
        for witness in (each for candidate in candidates for each in (candidate, -candidate)):
            if face is start and refutes(problem, witness):
                return witness
            if (smaller := narrow(face, witness)) and smaller.problem != problem:
                face = smaller
                break
        else:
            raise _TooCoarse


def _relations(problem: Problem, order: Sequence[int], bits: int) -> Relations:
    part = with_constraints(problem, order)
    if not order or (has_all_powers(part) and len(order) < len(part.support)):
        return {}
    # Chebyshev features come in order of degree, which must be the order asked for.
    basis = basis_for(part, chebyshev=part.orders == tuple(range(1, len(order) + 1)))
    with precision(bits + basis.guard):
        planes = Simplex(table_for(part, basis), [Row(k, arb(0)) for k in range(len(order))]).eliminate()
    relations = {}
    for k, plane in planes.items():
        relation = _through(part, plane.features, plane.points)
        if relation is None or relation.coefficients[k] == 0 or signs(part, relation).any():
            raise _TooCoarse
        relations[order[k]] = relation.among(order, len(problem.constraints))
    return relations


def _facet(problem: Problem, bits: int) -> list[Combination] | None:
    """Candidates for the facet that the targets are on or beyond, or None if they are inside."""
    if not problem.constraints:
        return None
    basis = basis_for(problem)
    with precision(bits + basis.guard):
        rows, ends = [], []
        for k, (constraint, low, high) in enumerate(zip(problem.constraints, *target_box(problem, basis))):
            if not constraint.is_range:
                rows.append(Row(k, low))
            else:
                ends += [Row(k, end, slack) for end, slack in ((low, -1), (high, 1)) if end.is_finite()]
        simplex = Simplex(table_for(problem, basis), rows + ends)
        if simplex.eliminate():
            raise _TooCoarse
        plane = simplex.separate()
        if plane is None:
            return None
        exact = _through(problem, plane.features, plane.points)
        # Targets that are strictly outside leave room to lift the plane clear of the points, and to round it.
        lifted = [plane.weights[0] - plane.mean / 2]
        lifted += [each if k in plane.features else arb(0) for k, each in enumerate(plane.weights[1:])]
        return [*([exact] if exact else []), *(decimal_combinations(basis, lifted) if plane.mean < 0 else [])]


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


def decimal_combinations(basis: Basis, weights: Sequence[arb]) -> list[Combination]:
    """A constant and coefficients of the features, in the user's observables, in ever longer decimals."""
    with precision(4096 + basis.loss):
        constant, *coefficients = weights
        offsets = basis.image([arb(0)] * len(coefficients))
        constant += sum(each * offset for each, offset in zip(coefficients, offsets))
        numbers = [to_mpf(each) for each in (constant, *basis.multipliers(coefficients))]
    lengths = (4, 16, 64 + basis.loss // 3, 1024 + basis.loss // 3)
    rounded = ([decimal_value(mpmath.nstr(each, digits)) for each in numbers] for digits in lengths)
    return [Combination(first, tuple(rest)) for first, *rest in rounded]
