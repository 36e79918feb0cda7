"""Solving on a finite support: try floats, locate the targets if they fail, then search and check."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, combinations, islice

from flint import arb
from sympy import oo

from maxent_sym.certify.basis import Basis
from maxent_sym.certify.enclosure import Enclosure, Proposal
from maxent_sym.certify.finite import enclose, with_constraints
from maxent_sym.certify.tables import Tables
from maxent_sym.certify.witness import Combination, Face, spread
from maxent_sym.errors import UndecidedError
from maxent_sym.model.balls import to_mpf
from maxent_sym.model.problem import Problem
from maxent_sym.numeric.grid import finite_grid
from maxent_sym.numeric.hull import Relations, locate, relations_among
from maxent_sym.numeric.refine import Candidate, Diverged
from maxent_sym.solution.assemble import Request, assemble
from maxent_sym.solution.certified import search_and_check
from maxent_sym.solution.refusals import infeasible
from maxent_sym.solution.rough import along_path, candidate, in_floats
from maxent_sym.solution.solution import Solution

_LARGE = 12_000
_MAX_RELAXATIONS = 200


def solve_finite(request: Request, face: Face) -> Solution:
    """`face` is where the solution is known to live: at first, wherever the prior is positive."""
    relations: Relations = {}
    rough = in_floats(request, face.problem)
    if not rough.is_interior:
        located = locate(face)
        if isinstance(located, Combination):
            raise infeasible(request.problem if request.problem.is_finite else face.problem, located)
        if located != (face, {}):
            face, relations = located
            rough = in_floats(request, _independent(face, relations))
        rough = along_path(request, rough)

    basis, enclosure = rough.basis, rough.enclosure
    if enclosure is None:
        start = candidate(request, rough)
        if len(rough.problem.support) > _LARGE:
            from maxent_sym.solution import large

            if not rough.is_interior:
                start = large.head_start(rough.problem, basis, request.route, start)
            if request.is_default and start.accuracy and (lattice := large.as_lattice(rough.problem, basis)):
                enclosure = large.on_lattice(request, rough.problem, lattice, rough.floats, start)
    if enclosure is not None:
        multipliers = _with_redundant(enclosure.multipliers, face, relations)
        proposal = Proposal(tuple(map(to_mpf, multipliers)), 0, face.witnesses, tuple(relations.items()))
        return assemble(request, face, proposal, enclosure._replace(multipliers=multipliers), proved=False)
    del rough  # Balls need the memory.
    try:
        return _search_and_check(request, face, relations, basis, start)
    except Diverged:
        raise UndecidedError(
            "The targets seemed feasible, yet the dual has no minimum. Give them as rationals."
        ) from None


def _search_and_check(request: Request, face: Face, relations: Relations, basis: Basis, start: Candidate) -> Solution:
    """If dependent ranges all touch their ends, some choice of the ones that bind leaves the rest to follow."""
    problem = _independent(face, relations)
    tables = Tables(problem, basis)

    def check(multipliers: list[arb], bits: int) -> tuple[Proposal, Enclosure | None]:
        proposed = _with_redundant(multipliers, face, relations)
        redundant = _all_relations(face.problem, relations, proposed)
        proposal = Proposal(tuple(map(to_mpf, proposed)), bits, face.witnesses, tuple(redundant.items()))
        return proposal, enclose(face, proposal, tables)

    def attempt(searched: Problem, start: Candidate) -> Solution:
        grid_at = partial(finite_grid, searched, tables)
        found = search_and_check(request, basis, start, grid_at, check, reports_multipliers=not face.is_boundary)
        return assemble(request, face, *found, proved=True)

    try:
        return attempt(problem, start)
    except UndecidedError:
        afresh = [] if start.accuracy else [problem]  # Floats that did not converge can leave a hopeless start.
        for relaxed in chain(afresh, islice(_relaxations(problem), _MAX_RELAXATIONS)):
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
