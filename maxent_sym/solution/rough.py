"""What floats make of a problem on a finite support: often the answer, and otherwise a start."""

import math
from functools import partial
from typing import NamedTuple

from flint import arb

from maxent_sym.certify.basis import Basis, Chebyshev
from maxent_sym.certify.enclosure import Enclosure
from maxent_sym.certify.tables import log_prior, table_for
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import Floats
from maxent_sym.numeric import floats
from maxent_sym.numeric.arithmetic import FLOATS, Array
from maxent_sym.numeric.barrier import follow_path
from maxent_sym.numeric.newton import Stop, jacobian_at, system
from maxent_sym.numeric.orthogonal import Reached, as_candidate, reached, settle
from maxent_sym.numeric.refine import Candidate
from maxent_sym.solution.accuracy import FLOAT_DIGITS
from maxent_sym.solution.assemble import Request, estimated_enclosure


class Rough(NamedTuple):
    problem: Problem
    floats: floats.FloatGrid
    coefficients: Floats
    estimate: floats.Estimate | None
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
    grid = floats.float_grid(problem)
    descent, estimate = floats.minimise(grid, request.route.formulation)
    enclosure = estimated_enclosure(grid.basis, estimate) if estimate and request.is_default else None
    rough = Rough(problem, grid, (estimate or descent).coefficients, estimate, enclosure)
    if enclosure or descent.stop == Stop.UNBOUNDED:
        return rough
    if not isinstance(grid.basis, Chebyshev):
        return _extended(rough) if request.is_default and descent.stop == Stop.CONVERGED else rough
    if estimate and not (request.is_default and _is_only_ill_conditioned(estimate)):
        return rough
    return _settled(request, rough, reached(grid, rough.coefficients), 3)


def _extended(rough: Rough) -> Rough:
    """Three more digits, on most machines, at a small part of the cost of balls."""
    grid = floats.extended(rough.problem, rough.floats)
    found = grid and floats.estimate(grid, rough.coefficients, 4)
    if found is None:
        return rough
    return rough._replace(
        coefficients=found.coefficients, estimate=found, enclosure=estimated_enclosure(rough.basis, found)
    )


def _is_only_ill_conditioned(estimate: floats.Estimate) -> bool:
    """Whether a better basis can win the missing digits. It cannot if the highest multiplier all but vanishes."""
    gain = math.sqrt(estimate.inverse.trace())
    return gain > 30 and abs(estimate.coefficients[-1]) * gain > 10**FLOAT_DIGITS * estimate.errors[-1]


def along_path(request: Request, rough: Rough) -> Rough:
    """Another try, for targets that are known to be interior although Newton did not reach them."""
    if rough.is_interior or not isinstance(rough.basis, Chebyshev):
        return rough
    start = follow_path(rough.problem, rough.floats, partial(_exponents, rough.problem, rough.basis))
    return rough._replace(adapted=None) if start is None else _settled(request, rough, start, 6)


def _exponents(problem: Problem, basis: Basis, multipliers: list[arb], indices: Array) -> Array:
    part = problem.restricted_to(indices)
    return table_for(part, basis).exponents(multipliers) + (0 if part.prior is None else log_prior(part))


def _settled(request: Request, rough: Rough, start: Reached, rounds: int) -> Rough:
    found = settle(rough.problem, rough.floats, request.route.formulation, start, rounds)
    enclosure = estimated_enclosure(found.basis, found.estimate) if found.estimate and request.is_default else None
    return rough._replace(adapted=found, enclosure=enclosure)


def candidate(request: Request, rough: Rough) -> Candidate:
    """The start for a search at many digits."""
    estimate, grid, coefficients = rough.estimate, rough.floats.grid, rough.coefficients
    if estimate is None:
        if rough.adapted and isinstance(rough.basis, Chebyshev):
            return as_candidate(rough.basis, rough.adapted)
        return Candidate(FLOATS.to_balls(coefficients), 0)
    accuracy = -math.log2(estimate.errors.sum() + 1e-15)
    guard = 32 + math.ceil(math.log2(1 + estimate.inverse.trace()))
    is_plain = len(coefficients) and not rough.problem.has_ranges
    jacobian = jacobian_at(system(grid, request.route.formulation, grid.lows), coefficients) if is_plain else None
    return Candidate(FLOATS.to_balls(coefficients), accuracy, guard, jacobian)
