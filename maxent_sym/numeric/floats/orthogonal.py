"""Power moments in floats, where much of the support is nearly empty.

There the Hessian of Chebyshev features is too ill-conditioned for floats. In polynomials that are orthonormal
under the current law it is the identity, and errors grow only as the square root of that condition.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_poly

from maxent_sym.certify.basis import AnyBasis, Chebyshev, Polynomials, column
from maxent_sym.certify.tables import target_box
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import EPSILON, Floats
from maxent_sym.numeric.arithmetic import FLOATS
from maxent_sym.numeric.floats.estimate import Estimate, estimate, reaches
from maxent_sym.numeric.floats.grid import FloatGrid
from maxent_sym.numeric.grid import Matrix
from maxent_sym.numeric.newton import Stop, exponents_at, newton, system
from maxent_sym.numeric.refine import Candidate
from maxent_sym.symbolic.equations import Formulation

_STEPS_PER_BASIS = 6


class _Term(NamedTuple):
    """`P_(k+1) = ((t - centre) P_k - previous P_(k-1)) * scale`."""

    centre: float
    previous: float
    scale: float


@dataclass(frozen=True)
class Orthogonal(Polynomials):
    recurrence: tuple[_Term, ...]

    def polynomials(self, t: arb_poly) -> Iterator[arb_poly]:
        return _run(self.recurrence, t)

    @cached_property
    def loss(self) -> int:
        growth = sum(math.log2(1 + 2 * term.scale) for term in self.recurrence)
        return Chebyshev(self.frame, self.orders).loss + math.ceil(growth)

    def coefficients(self, multipliers: list[arb]) -> Floats:
        with precision(128 + 2 * self.loss):
            solution = self.matrix.transpose().solve(column(multipliers), nonstop=True, algorithm="approx")
        return FLOATS.from_balls(solution.entries())


class Reached(NamedTuple):
    multipliers: list[arb]
    exponents: Floats
    """`ln p` at each point, up to a constant."""
    basis: AnyBasis
    estimate: Estimate | None = None


@np.errstate(all="ignore")
def settle(problem: Problem, floats: FloatGrid, formulation: Formulation, start: Reached, rounds: int) -> Reached:
    """Newton in a fresh basis every few steps. Without an estimate of the minimum, `start` is returned as it is."""
    point = start
    for _ in range(rounds):
        adapted = adapt(problem, floats, np.exp(point.exponents - point.exponents.max()))
        if adapted is None:
            break
        assert isinstance(adapted.basis, Orthogonal)
        coefficients = adapted.basis.coefficients(point.multipliers)
        if found := estimate(adapted, coefficients):
            return reached(adapted, found.coefficients)._replace(estimate=found)
        grid = adapted.grid._replace(reach=reaches(adapted.rows, point.exponents).max())
        descent = newton(system(grid, formulation, grid.lows), coefficients, 1e-3, _STEPS_PER_BASIS)
        if descent.steps == 1 or descent.stop == Stop.UNBOUNDED:
            break
        point = reached(adapted, descent.coefficients)
    return start


def adapt(problem: Problem, floats: FloatGrid, weights: Floats) -> FloatGrid | None:
    """The same grid in polynomials that are orthonormal under `weights`, unless floats cannot hold them."""
    assert isinstance(floats.basis, Chebyshev)
    t, p, rows, recurrence = floats.rows[0], weights / weights.sum(), np.empty_like(floats.rows), []
    before, current, norm = np.zeros_like(t), np.ones_like(t), 0.0
    for row in rows:
        centre = (p * current) @ (current * t)
        following = (t - centre) * current - norm * before
        previous, norm = norm, math.sqrt((p * following) @ following)
        if not 1e-14 < norm < 1e14:
            return None
        recurrence.append(_Term(float(centre), previous, 1 / norm))
        before, current = current, np.multiply(following, 1 / norm, out=row)
    # A second run from nudged points shows both the slope of each polynomial and the recurrence's own errors.
    noise = np.empty_like(rows)
    for error, row, nudged in zip(noise, rows, _run(recurrence, t + floats.value_noise)):
        np.add(abs(nudged - row), EPSILON * abs(row), out=error)
    basis = Orthogonal(floats.basis.frame, floats.basis.orders, tuple(recurrence))
    with precision(96):
        targets = FLOATS.from_balls(target_box(problem, basis)[0])
    grid = floats.grid._replace(features=Matrix(FLOATS, rows), lows=targets, highs=targets)
    return FloatGrid(basis, grid, noise, floats.weight_noise) if np.isfinite(noise.sum() + targets.sum()) else None


def reached(floats: FloatGrid, coefficients: Floats) -> Reached:
    return Reached(multipliers_at(floats.basis, coefficients), exponents_at(floats.grid, coefficients), floats.basis)


def multipliers_at(basis: AnyBasis, coefficients: Floats) -> list[arb]:
    with precision(128 + basis.loss):
        return [each.mid() for each in basis.multipliers(FLOATS.to_balls(coefficients))]


def as_candidate(basis: Chebyshev, point: Reached) -> Candidate:
    """The point in Chebyshev features, with the guard bits that their Hessian needs there."""
    accuracy = -math.log2(point.estimate.drift) if point.estimate else 0
    guard = 32 + 2 * (point.basis.loss - basis.loss)
    with precision(128 + 2 * point.basis.loss):
        return Candidate([each.mid() for each in basis.coefficients(point.multipliers)], accuracy, guard)


def _run(recurrence: Sequence[_Term], t: Any) -> Iterator[Any]:
    """The polynomials at `t`, which holds points or is itself a polynomial."""
    before, current = 0 * t, 0 * t + 1
    for centre, previous, scale in recurrence:
        before, current = current, ((t - centre) * current - previous * before) * scale
        yield current
