"""Newton in float64."""

import math

import numpy as np

from maxent_sym.certify.basis import Chebyshev
from maxent_sym.model.tabulation import Floats
from maxent_sym.numeric.arithmetic import FLOATS
from maxent_sym.numeric.floats.estimate import Estimate, estimate
from maxent_sym.numeric.floats.grid import FloatGrid
from maxent_sym.numeric.floats.start import guess
from maxent_sym.numeric.grid import Grid
from maxent_sym.numeric.newton import Descent, Stop, jacobian_at, system
from maxent_sym.numeric.ranges import descend
from maxent_sym.numeric.refine import Candidate
from maxent_sym.symbolic.equations import Formulation

_MAX_STEPS = 80


def minimise(floats: FloatGrid, formulation: Formulation) -> tuple[Descent, Estimate | None]:
    """Search from the prior. The answer on a sample is often so close that `estimate` can finish from there."""
    is_powers = isinstance(floats.basis, Chebyshev)
    start = guess(floats.sample or floats.grid) if is_powers else np.zeros(len(floats.grid.lows))
    if floats.sample and (rough := search(floats.sample, formulation, start)).stop == Stop.CONVERGED:
        start = rough.coefficients
        if found := estimate(floats, start):
            return rough, found
    descent = search(floats.grid, formulation, start)
    return descent, estimate(floats, descent.coefficients) if descent.stop == Stop.CONVERGED else None


def search(grid: Grid, formulation: Formulation, start: Floats, tolerance: float = 1e-3) -> Descent:
    """The default tolerance is loose, because `estimate` takes the last steps with the sums that it needs anyway."""
    with np.errstate(all="ignore"):
        has_ranges = (grid.lows != grid.highs).any()  # Which ones bind must be settled first.
        return descend(grid, formulation, start, min(tolerance, 1e-7) if has_ranges else tolerance, _MAX_STEPS)


def to_refine(grid: Grid, formulation: Formulation, found: Estimate) -> Candidate:
    """The estimate as the start of a search at many digits."""
    accuracy = -math.log2(found.errors.sum() + 1e-15)
    guard = 32 + math.ceil(math.log2(1 + found.inverse.trace()))
    is_plain = len(found.coefficients) and (grid.lows == grid.highs).all()
    jacobian = jacobian_at(system(grid, formulation, grid.lows), found.coefficients) if is_plain else None
    return Candidate(FLOATS.to_balls(found.coefficients), accuracy, guard, jacobian)
