"""Solving on a finite support: try floats, locate the targets if they fail, then search and check."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, combinations, islice
from typing import NamedTuple

from flint import arb
from sympy import oo

from maxent_sym.certify.basis import Basis
from maxent_sym.certify.enclosure import Enclosure, Proposal
from maxent_sym.certify.finite import enclose, with_constraints
from maxent_sym.certify.witness import Combination, Face, spread
from maxent_sym.errors import UndecidedError
from maxent_sym.model.balls import to_mpf
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import Floats
from maxent_sym.numeric import floats
from maxent_sym.numeric.arithmetic import FLOATS, Backend
from maxent_sym.numeric.grid import finite_grid
from maxent_sym.numeric.hull import Relations, locate, relations_among
from maxent_sym.numeric.newton import Stop, jacobian_at, system
from maxent_sym.numeric.refine import Candidate, Diverged, Route
from maxent_sym.solution.assemble import Request, assemble, estimated_enclosure
from maxent_sym.solution.certified import search_and_check
from maxent_sym.solution.refusals import infeasible
from maxent_sym.solution.solution import Solution

_LARGE = 12_000
_MAX_RELAXATIONS = 200


class _Rough(NamedTuple):
    """What floats make of a problem."""

    problem: Problem
    floats: floats.FloatGrid
    coefficients: Floats
    estimate: floats.Estimate | None


def solve_finite(request: Request, face: Face) -> Solution:
    """`face` is where the solution is known to live: at first, wherever the prior is positive."""
    relations: Relations = {}
    rough = _in_floats(face.problem, request.route)
    if rough.estimate is None:  # Floats found no well-conditioned minimum, so the targets may have none.
        located = locate(face)
        if isinstance(located, Combination):
            raise infeasible(request.problem if request.problem.is_finite else face.problem, located)
        if located != (face, {}):
            face, relations = located
            rough = _in_floats(_independent(face, relations), request.route)

    basis, is_default = rough.floats.basis, request.digits is None and request.route.backend == Backend.NUMPY
    enclosure = estimated_enclosure(basis, rough.estimate) if is_default and rough.estimate else None
    if enclosure is None:
        candidate = _candidate(rough, request.route)
        if len(rough.problem.support) > _LARGE:
            from maxent_sym.solution import large

            if rough.estimate is None:
                candidate = large.head_start(rough.problem, basis, request.route, candidate)
            if is_default and candidate.accuracy and (lattice := large.as_lattice(rough.problem, basis)):
                enclosure = large.on_lattice(request, rough.problem, lattice, rough.floats, candidate)
    if enclosure is not None:
        multipliers = _with_redundant(enclosure.multipliers, face, relations)
        proposal = Proposal(tuple(map(to_mpf, multipliers)), 0, face.witnesses, tuple(relations.items()))
        return assemble(request, face, proposal, enclosure._replace(multipliers=multipliers), proved=False)
    del rough  # Balls need the memory.
    try:
        return _search_and_check(request, face, relations, basis, candidate)
    except Diverged:
        raise UndecidedError(
            "The targets seemed feasible, yet the dual has no minimum. Give them as rationals."
        ) from None


def _in_floats(problem: Problem, route: Route) -> _Rough:
    grid = floats.float_grid(problem)
    descent = floats.search(grid.grid, route.formulation, sample=grid.sample)
    estimate = floats.estimate(grid, descent.coefficients) if descent.stop == Stop.CONVERGED else None
    return _Rough(problem, grid, (estimate or descent).coefficients, estimate)


def _candidate(rough: _Rough, route: Route) -> Candidate:
    problem, (_, grid, *_), coefficients, estimate = rough
    if estimate is None:
        return Candidate(FLOATS.to_balls(coefficients), 0)
    accuracy = -math.log2(estimate.errors.sum() + 1e-15)
    guard = 32 + math.ceil(math.log2(1 + estimate.inverse.trace()))
    is_plain = len(coefficients) and not problem.has_ranges
    jacobian = jacobian_at(system(grid, route.formulation, grid.lows), coefficients) if is_plain else None
    return Candidate(FLOATS.to_balls(coefficients), accuracy, guard, jacobian)


def _search_and_check(
    request: Request, face: Face, relations: Relations, basis: Basis, candidate: Candidate
) -> Solution:
    """If dependent ranges all touch their ends, some choice of the ones that bind leaves the rest to follow."""
    problem = _independent(face, relations)

    def check(multipliers: list[arb], bits: int) -> tuple[Proposal, Enclosure | None]:
        proposed = _with_redundant(multipliers, face, relations)
        redundant = _all_relations(face.problem, relations, proposed)
        proposal = Proposal(tuple(map(to_mpf, proposed)), bits, face.witnesses, tuple(redundant.items()))
        return proposal, enclose(face, proposal, basis if redundant.keys() == relations.keys() else None)

    def attempt(searched: Problem, start: Candidate) -> Solution:
        grid_at = partial(finite_grid, searched, basis)
        found = search_and_check(request, basis, start, grid_at, check, reports_multipliers=not face.is_boundary)
        return assemble(request, face, *found, proved=True)

    try:
        return attempt(problem, candidate)
    except UndecidedError:
        for relaxed in islice(_relaxations(problem), _MAX_RELAXATIONS):
            with suppress(UndecidedError):
                return attempt(relaxed, Candidate([arb(0)] * len(problem.constraints), 0))
        raise


def _relaxations(problem: Problem) -> Iterator[Problem]:
    """The problem with some of its dependent ranges opened, fewest first."""
    ranges = [k for k, each in enumerate(problem.constraints) if each.is_range]
    relations = relations_among(problem, range(len(problem.constraints))).values() if ranges else ()
    involved = [k for k in ranges if any(each.coefficients[k] != 0 for each in relations)]
    for opened in chain.from_iterable(combinations(involved, size + 1) for size in range(len(relations))):
        yield problem.with_parts(
            constraints=tuple(
                replace(c, low=-oo, high=oo) if k in opened else c for k, c in enumerate(problem.constraints)
            )
        )


def _independent(face: Face, relations: Relations) -> Problem:
    return with_constraints(face.problem, [k for k in range(len(face.problem.constraints)) if k not in relations])


def _with_redundant(multipliers: list[arb], face: Face, relations: Relations) -> list[arb]:
    count = len(face.problem.constraints)
    return spread(multipliers, [k for k in range(count) if k not in relations], count, arb(0))


def _all_relations(problem: Problem, relations: Relations, multipliers: list[arb]) -> Relations:
    """With ranges, which constraints are redundant depends on which bind: the slack ones come last."""
    if not problem.has_ranges:
        return relations
    ranks = [(each.is_range, each.is_range and value == 0) for each, value in zip(problem.constraints, multipliers)]
    return relations_among(problem, sorted(range(len(ranks)), key=ranks.__getitem__))
