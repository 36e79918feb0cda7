"""Where Newton starts: on a sample of many points, and from a fitted guess."""

import numpy as np

from maxent_sym.certify.basis import Basis, Chebyshev
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import Floats
from maxent_sym.numeric.arithmetic import FLOATS
from maxent_sym.numeric.grid import ChebyshevMatrix, Grid, Matrix

_COARSE_POINTS = 1000


def sample(problem: Problem, basis: Basis, grid: Grid) -> Grid | None:
    """A grid of a thousand points or so that stands for this one, if it is much larger."""
    assert isinstance(grid.features, Matrix)
    order, count = grid.features.rows.shape
    stride = count // max(_COARSE_POINTS, 80 * order) | 1
    if stride < 5:
        return None
    if isinstance(basis, Chebyshev) and grid.log_weights is None:
        centre, scale = float(basis.frame.centre), float(basis.frame.scale)
        nodes, weights = _binned((problem.support.columns[0].in_order - centre) * scale, 4 * stride)
        return grid._replace(features=ChebyshevMatrix.at(FLOATS, nodes, order), log_weights=np.log(weights))
    chosen = slice(stride // 2, None, stride)
    features = grid.features._replace(rows=np.ascontiguousarray(grid.features.rows[:, chosen]))
    return grid._replace(features=features, log_weights=None if grid.log_weights is None else grid.log_weights[chosen])


def _binned(t: Floats, most: int) -> tuple[Floats, Floats]:
    """Two weighted nodes for each run of sorted points, with its mean and variance. No run is long or wide."""
    cuts = np.sort(np.append(np.arange(0, len(t), most), t.searchsorted(np.linspace(t[0], t[-1], len(t) // most))))
    starts = cuts[np.diff(cuts, append=len(t)) > 0]
    counts = np.diff(starts, append=len(t))
    means = np.add.reduceat(t, starts) / counts
    spreads = np.sqrt(abs(np.add.reduceat(t * t, starts) / counts - means**2))
    return np.append(means - spreads, means + spreads), np.tile(counts / 2, 2)


@np.errstate(all="ignore")
def guess(grid: Grid) -> Floats:
    """A start that saves about three steps, for exact targets.

    The prior times some combination of the features meets the targets. Fitting the log of that combination,
    weighted by the law that it makes, meets them again to first order in the misfit.
    """
    assert isinstance(grid.features, Matrix)
    size, count = grid.features.rows.shape
    design = np.concatenate([np.ones((1, count)), grid.features.rows])
    weighted = design if grid.log_weights is None else design * np.exp(grid.log_weights - grid.log_weights.max())
    gram, fit = weighted @ design.T, None
    if (combination := FLOATS.solve(gram, np.concatenate([[1], grid.lows]) * gram[0, 0])) is not None:
        ratio = np.maximum(combination @ design, 0.005)
        weighted = weighted * ratio
        fit = FLOATS.solve(weighted @ design.T, weighted @ np.log(ratio))
    return fit[1:] if fit is not None and np.add.reduce(abs(fit)) < 100 else np.zeros(size)
