"""What floats make of a problem on a finite support: often the answer, and otherwise a start."""

import math
from functools import partial
from typing import NamedTuple

from flint import arb

from maxent_sym.certify.basis import AnyBasis, Basis, Chebyshev
from maxent_sym.certify.enclosure import Enclosure
from maxent_sym.certify.tables import Tables
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import Floats
from maxent_sym.numeric.arithmetic import FLOATS, Array
from maxent_sym.numeric.floats.barrier import follow_path
from maxent_sym.numeric.floats.estimate import Estimate, estimate
from maxent_sym.numeric.floats.grid import FloatGrid, extended, float_grid
from maxent_sym.numeric.floats.orthogonal import Reached, as_candidate, reached, settle
from maxent_sym.numeric.floats.search import minimise, to_refine
from maxent_sym.numeric.newton import Stop
from maxent_sym.numeric.refine import Candidate
from maxent_sym.solution.accuracy import FLOAT_DIGITS
from maxent_sym.solution.assemble import Request, estimated_enclosure


class Rough(NamedTuple):
    problem: Problem
    floats: FloatGrid
    coefficients: Floats
    estimate: Estimate | None
    enclosure: Enclosure | None
    """The answer, if the request is for floats and they give enough digits."""
    adapted: Reached | None = None
    """Where Newton got to in orthogonal polynomials, if it was tried."""

    @property
    def basis(self) -> Basis:
        assert isinstance(self.floats.basis, Basis)
        return self.floats.basis

    @property
    def is_interior(self) -> bool:
        """Whether floats found a minimum of the dual that their errors cannot explain away."""
        return self.estimate is not None or (self.adapted is not None and self.adapted.estimate is not None)


def in_floats(request: Request, problem: Problem) -> Rough:
    grid = float_grid(problem)
    descent, found = minimise(grid, request.route.formulation)
    rough = Rough(problem, grid, (found or descent).coefficients, found, _answer(request, grid.basis, found))
    if rough.enclosure or descent.stop == Stop.UNBOUNDED:
        return rough
    if not isinstance(grid.basis, Chebyshev):
        return _extended(rough) if request.is_default and descent.stop == Stop.CONVERGED else rough
    if found and not (request.is_default and _is_only_ill_conditioned(found)):
        return rough
    return _settled(request, rough, reached(grid, rough.coefficients), 3)


def _answer(request: Request, basis: AnyBasis, found: Estimate | None) -> Enclosure | None:
    return estimated_enclosure(basis, found) if found and request.is_default else None


def _extended(rough: Rough) -> Rough:
    """Three more digits, on most machines, at a small part of the cost of balls."""
    grid = extended(rough.problem, rough.floats)
    found = grid and estimate(grid, rough.coefficients, 4)
    if found is None:
        return rough
    return rough._replace(
        coefficients=found.coefficients, estimate=found, enclosure=estimated_enclosure(rough.basis, found)
    )


def _is_only_ill_conditioned(found: Estimate) -> bool:
    """Whether a better basis can win the missing digits. It cannot if the highest multiplier all but vanishes."""
    gain = math.sqrt(found.inverse.trace())
    return gain > 30 and abs(found.coefficients[-1]) * gain > 10**FLOAT_DIGITS * found.errors[-1]


def along_path(request: Request, rough: Rough) -> Rough:
    """Another try, for targets that are known to be interior although Newton did not reach them."""
    if rough.is_interior or not isinstance(rough.basis, Chebyshev):
        return rough
    start = follow_path(rough.problem, rough.floats, partial(_exponents, rough.problem, rough.basis))
    return rough._replace(adapted=None) if start is None else _settled(request, rough, start, 6)


def _exponents(problem: Problem, basis: Basis, multipliers: list[arb], indices: Array) -> Array:
    return Tables(problem.restricted_to(indices), basis).exponents(multipliers)


def _settled(request: Request, rough: Rough, start: Reached, rounds: int) -> Rough:
    found = settle(rough.problem, rough.floats, request.route.formulation, start, rounds)
    return rough._replace(adapted=found, enclosure=_answer(request, found.basis, found.estimate))


def candidate(request: Request, rough: Rough) -> Candidate:
    """The start for a search at many digits."""
    if rough.estimate:
        return to_refine(rough.floats.grid, request.route.formulation, rough.estimate)
    if rough.adapted and isinstance(rough.basis, Chebyshev):
        return as_candidate(rough.basis, rough.adapted)
    return Candidate(FLOATS.to_balls(rough.coefficients), 0)
