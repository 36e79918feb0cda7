"""Solving on a finite support: try floats, locate the targets if they fail, then search and check."""

from contextlib import suppress
from functools import partial
from itertools import chain, islice

from flint import arb

from maxent_sym.certify.basis import Basis
from maxent_sym.certify.enclosure import Enclosure, Proposal
from maxent_sym.certify.finite import enclose
from maxent_sym.certify.tables import Tables
from maxent_sym.certify.witness import Combination, Face
from maxent_sym.errors import UndecidedError
from maxent_sym.model.balls import to_mpf
from maxent_sym.model.problem import Problem
from maxent_sym.numeric.grid import finite_grid
from maxent_sym.numeric.hull import Relations, locate
from maxent_sym.numeric.refine import Candidate, Diverged
from maxent_sym.solution.assemble import Request, assemble
from maxent_sym.solution.certified import search_and_check
from maxent_sym.solution.finite.redundancy import all_relations, independent, relaxations, with_redundant
from maxent_sym.solution.finite.rough import along_path, candidate, in_floats
from maxent_sym.solution.refusals import infeasible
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
            rough = in_floats(request, independent(face, relations))
        rough = along_path(request, rough)

    basis, enclosure = rough.basis, rough.enclosure
    if enclosure is None:
        start = candidate(request, rough)
        if len(rough.problem.support) > _LARGE:
            from maxent_sym.solution.finite.large import short_cut

            start, enclosure = short_cut(request, rough, start)
    if enclosure is not None:
        multipliers = with_redundant(enclosure.multipliers, face, relations)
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
    problem = independent(face, relations)
    tables = Tables(problem, basis)
    spare = 72 if request.is_default else 0  # Floats fell short, most often because a multiplier all but vanishes.

    def check(multipliers: list[arb], bits: int) -> tuple[Proposal, Enclosure | None]:
        proposed = with_redundant(multipliers, face, relations)
        redundant = all_relations(face, relations, tables, multipliers, bits)
        proposal = Proposal(tuple(map(to_mpf, proposed)), bits, face.witnesses, tuple(redundant.items()))
        return proposal, enclose(face, proposal, tables)

    def attempt(searched: Problem, start: Candidate) -> Solution:
        grid_at = partial(finite_grid, searched, tables)
        found = search_and_check(
            request, basis, start, grid_at, check, reports_multipliers=not face.is_boundary, spare_bits=spare
        )
        return assemble(request, face, *found, proved=True)

    try:
        return attempt(problem, start)
    except UndecidedError:
        afresh = [] if start.accuracy else [problem]  # Floats that did not converge can leave a hopeless start.
        for relaxed in chain(afresh, islice(relaxations(problem), _MAX_RELAXATIONS)):
            with suppress(UndecidedError):
                return attempt(relaxed, Candidate([arb(0)] * len(problem.constraints), 0))
        raise
