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
from maxent_sym.numeric.density import Unconfined, approach, grid_for
from maxent_sym.numeric.floats.grid import FloatGrid
from maxent_sym.numeric.grid import finite_grid
from maxent_sym.numeric.refine import Candidate, Diverged, Route, refine
from maxent_sym.solution.accuracy import FLOAT_DIGITS, extra_digits
from maxent_sym.solution.assemble import Request
from maxent_sym.solution.certified import search_and_check

_SAMPLE = 1500


def as_lattice(problem: Problem, basis: Basis) -> Setting | None:
    """Evenly spaced whole numbers are summed by rules whose cost does not grow with their count."""
    if problem.prior is not None or not has_all_powers(problem) or not problem.support.columns[0].is_machine:
        return None
    points = problem.support.columns[0].in_order
    first, step, last = points[0], points[1] - points[0], points[-1]
    if first % 1 or step % 1 or max(-first, last) >= 2**52 or (np.diff(points) != step).any():
        return None
    run = sympy.Range(int(first), int(last + step), int(step))
    return setting(problem.with_parts(support=run))._replace(basis=basis)


def head_start(problem: Problem, basis: Basis, route: Route, candidate: Candidate) -> Candidate:
    """Take Newton's many damped steps on a quadrature rule, or on a sample of the points."""
    with suppress(Diverged, Unconfined, UndecidedError):
        if lattice := as_lattice(problem, basis):
            found = approach(lattice, route)
            return found if isinstance(found, Candidate) else candidate
        order = np.argsort(problem.support.columns[0].floats) if problem.variables else np.arange(len(problem.support))
        sample = problem.restricted_to(order[np.linspace(0, len(order) - 1, _SAMPLE).astype(int)])
        grid_at = partial(finite_grid, sample, Tables(sample, basis))
        found = refine(grid_at, basis.guard, route, candidate, 24, max_steps=600)
        return found._replace(accuracy=0)
    return candidate


def on_lattice(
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
