"""Short cuts for large finite supports on which floats fall short, since balls cost microseconds per point."""

from contextlib import suppress
from functools import partial

import numpy as np
import sympy
from flint import arb

from maxent_sym.certify.basis import Basis, Chebyshev
from maxent_sym.certify.enclosure import Enclosure, Proposal
from maxent_sym.certify.infinite.maximiser import enclose_maximiser
from maxent_sym.certify.infinite.setting import Setting, setting
from maxent_sym.certify.tables import Tables, has_all_powers, table_for
from maxent_sym.errors import UndecidedError
from maxent_sym.model.balls import to_mpf
from maxent_sym.model.precision import bits_for, precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import EPSILON, Floats
from maxent_sym.numeric.arithmetic import FLOATS
from maxent_sym.numeric.floats.grid import FloatGrid
from maxent_sym.numeric.grid import finite_grid
from maxent_sym.numeric.infinite.density import Unconfined, approach, grid_for
from maxent_sym.numeric.refine import Candidate, Diverged, Route, refine
from maxent_sym.solution.accuracy import FLOAT_DIGITS, extra_digits
from maxent_sym.solution.assemble import Request
from maxent_sym.solution.certified import search_and_check
from maxent_sym.solution.finite.rough import Rough

_SAMPLE = 1500


def short_cut(request: Request, rough: Rough, start: Candidate) -> tuple[Candidate, Enclosure | None]:
    """A better start, and for a default solve on a lattice the answer too."""
    problem, lattice = rough.problem, _as_lattice(rough.problem, rough.basis)
    with suppress(Diverged, Unconfined, UndecidedError):  # Newton's many damped steps are taken on fewer points.
        if lattice and not rough.is_interior and isinstance(found := approach(lattice, request.route), Candidate):
            start = found
        elif not (lattice or rough.is_interior or rough.adapted):
            start = _on_sample(problem, rough.basis, request.route, start)
    if lattice and request.is_default and start.accuracy:
        return start, _on_lattice(request, problem, lattice, rough.floats, start)
    return start, None


def _as_lattice(problem: Problem, basis: Basis) -> Setting | None:
    """Evenly spaced whole numbers are summed by rules whose cost does not grow with their count."""
    if problem.prior is not None or not has_all_powers(problem) or not problem.support.columns[0].is_machine:
        return None
    points = problem.support.columns[0].in_order
    first, step, last = points[0], points[1] - points[0], points[-1]
    if first % 1 or step % 1 or max(-first, last) >= 2**52 or (np.diff(points) != step).any():
        return None
    run = sympy.Range(int(first), int(last + step), int(step))
    return setting(problem.with_parts(support=run))._replace(basis=basis)


def _on_sample(problem: Problem, basis: Basis, route: Route, start: Candidate) -> Candidate:
    order = np.argsort(problem.support.columns[0].floats) if problem.variables else np.arange(len(problem.support))
    sample = problem.restricted_to(order[np.linspace(0, len(order) - 1, _SAMPLE).astype(int)])
    grid_at = partial(finite_grid, sample, Tables(sample, basis))
    return refine(grid_at, basis.guard, route, start, 24, max_steps=600)._replace(accuracy=0)


def _on_lattice(
    request: Request, problem: Problem, lattice: Setting, floats: FloatGrid, candidate: Candidate
) -> Enclosure:
    """A default solve: enclose the multipliers through the rules, then list the probabilities in floats."""

    def check(multipliers: list[arb], bits: int) -> tuple[Proposal, Enclosure | None]:
        found = enclose_maximiser(lattice, multipliers, bits)
        return Proposal(tuple(map(to_mpf, multipliers)), 0), found and found.enclosure

    grid_at = partial(grid_for, lattice, candidate.coefficients)
    _, enclosure = search_and_check(request, lattice.basis, candidate, grid_at, check)
    exponents, noise = _exponents(problem, floats, enclosure)
    weights = np.exp(exponents - exponents.max())
    return enclosure._replace(probabilities=weights / weights.sum(), drift=enclosure.drift + 2 * noise)


def _exponents(problem: Problem, floats: FloatGrid, enclosure: Enclosure) -> tuple[Floats, float]:
    basis, multipliers = floats.basis, [each.mid() for each in enclosure.multipliers]
    assert isinstance(basis, Chebyshev)
    with precision(96 + bits_for(extra_digits(basis, multipliers)) + 2 * basis.loss):
        coefficients = FLOATS.from_balls(basis.coefficients(multipliers))
        noise = float(abs(coefficients) @ np.arange(1, len(coefficients) + 1) ** 2) * 2 * floats.value_noise
        if noise < 10.0 ** -(FLOAT_DIGITS + 1):
            return floats.grid.features.combine(coefficients), noise
        exponents = table_for(problem, basis).exponents(multipliers) - enclosure.log_partition.mid()
        return FLOATS.from_balls(exponents), 800 * EPSILON
