"""One Newton search on one rule for a box, in ordinary floats."""

import math
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from maxent_sym.certify.witness import Combination
from maxent_sym.errors import InputError
from maxent_sym.model.evaluation import ball
from maxent_sym.model.precision import precision
from maxent_sym.model.tabulation import EPSILON, Floats
from maxent_sym.numeric.arithmetic import FLOATS
from maxent_sym.numeric.box.basis import Columns, Orthonormal
from maxent_sym.numeric.box.rule import Nodes, Rule, nodes
from maxent_sym.numeric.grid import Grid, Matrix
from maxent_sym.numeric.hull import decimal_combinations
from maxent_sym.numeric.newton import Descent, Stop, exponents_at, weigh
from maxent_sym.numeric.ranges import descend
from maxent_sym.symbolic.equations import Formulation

_MAX_STEPS = 100
_PULLS = (1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-6)


class Round(NamedTuple):
    """The law that a search reached, on the rule's nodes."""

    nodes: Nodes
    basis: Orthonormal
    grid: Grid
    descent: Descent
    coefficients: Floats
    """Those of `descent` if it converged. Otherwise as near to them as this rule still resolves the law."""
    probabilities: Floats
    log_total: float

    @property
    def features(self) -> Floats:
        assert isinstance(self.grid.features, Matrix)
        return self.grid.features.rows

    @property
    def importance(self) -> Floats:
        """Each node's greatest share in the mass, or in the mean absolute value of a feature."""
        shares = abs(self.features) * self.probabilities
        return self.probabilities + (shares / (shares.sum(axis=1, keepdims=True) + 1e-300)).max(axis=0, initial=0)

    def covariance(self, values: Floats) -> Floats:
        """Of the features with each row of `values`."""
        centred = self.features - (self.features @ self.probabilities)[:, None]
        return (centred * self.probabilities) @ values.T

    def multipliers(self, coefficients: Floats) -> list[arb]:
        with precision(self.basis.loss):
            return [each.mid() for each in self.basis.multipliers(FLOATS.to_balls(coefficients))]


def search(columns: Columns, rule: Rule, starts: list[list[arb]], formulation: Formulation) -> Round | None:
    """From the best of these multipliers, in features that are orthonormal there. None if floats overflow."""
    at, rows, log_weights = _table(columns, rule)
    start, probabilities = _best_start(columns, rows, log_weights, starts)
    means = np.append(1, rows[1:] @ probabilities)
    centred = rows - means[:, None]
    basis = Orthonormal.under(columns, means, (centred * probabilities) @ centred.T)
    if not all(each.is_finite() for each in basis.matrix.entries()):
        return None
    if any(is_range := [each.is_range for each in columns.problem.constraints]):
        # A range may be slack on an observable that has no variance, so its unit is the mean deviation.
        deviations = abs(basis.features.astype(float) @ rows) @ probabilities
        basis = basis.rescaled(np.where(is_range & (deviations > 1e-300), 1 / deviations, 1))
    features, first = basis.features.astype(float) @ rows, basis.coefficients(start)
    lows, highs = basis.targets.astype(float)
    reach = min(abs(features).max(initial=1), 1e3)  # The farthest nodes are too light to set the tolerance.
    grid = Grid(FLOATS, Matrix(FLOATS, features), log_weights, lows, highs, EPSILON, reach)
    descent = descend(grid, formulation, first, 1e-5, _MAX_STEPS)
    coefficients = np.nan_to_num(descent.coefficients)
    fewest = min(2.0 ** len(at.t), 0.5 / (probabilities @ probabilities))
    for _ in range(1000):
        weights, sums = weigh(grid, exponents_at(grid, coefficients))
        if descent.stop == Stop.CONVERGED or fewest * (weights @ weights) < sums.total**2:
            return Round(
                at, basis, grid, descent, coefficients, weights / sums.total, sums.shift + math.log(sums.total)
            )
        coefficients = (first + coefficients) / 2
    return None


def next_starts(found: Round) -> list[list[arb]]:
    """The multipliers reached, and the same with ever weaker pulls inwards, in case the law rises past a cut."""
    top, is_exact = max(map(sum, found.basis.columns.monomials)), found.grid.lows == found.grid.highs
    tries = [found.coefficients]
    if top > 2:
        wall = (found.nodes.t.astype(float) ** 2).sum(axis=0) ** (top // 2)
        hessian, pull = found.covariance(found.features)[np.ix_(is_exact, is_exact)], 0 * found.coefficients
        if np.isfinite(hessian).all():
            pull[is_exact] = np.linalg.lstsq(hessian, found.covariance(wall)[is_exact])[0]
            tries += [found.coefficients - each * pull for each in _PULLS]
    return [found.multipliers(each) for each in tries]


def separations(found: Round) -> list[Combination]:
    """Unchecked witnesses. Where the dual is unbounded, `c . g` stays below its target on the rule."""
    grid, coefficients = found.grid, found.descent.coefficients
    if found.descent.stop != Stop.UNBOUNDED:
        return []
    peak = grid.features.combine(coefficients).max()
    target = coefficients @ np.select([coefficients > 0, coefficients < 0], [grid.lows, grid.highs])
    weights = np.append((peak + 3 * target) / 4, -coefficients) / abs(coefficients).max()
    if not (peak < target and np.isfinite(weights).all()):
        return []
    return decimal_combinations(found.basis, FLOATS.to_balls(weights))[:2]  # type: ignore[arg-type]


def _table(columns: Columns, rule: Rule) -> tuple[Nodes, Floats, Floats]:
    tables = (columns.tabulate(rule, chunk) for chunk in nodes(rule))
    *joined, rows, log_weights = map(np.hstack, zip(*((*t.nodes, t.rows, t.log_weights) for t in tables)))
    if not len(log_weights):
        raise InputError("The prior is 0 at every point that was tried. Give a support that fits it closely.")
    return Nodes(*joined), rows, log_weights


def _best_start(
    columns: Columns, rows: Floats, log_weights: Floats, starts: list[list[arb]]
) -> tuple[list[arb], Floats]:
    """The multipliers of least dual on this rule, and their law. The prior itself is always tried."""
    constraints = columns.problem.constraints
    zero = [arb(0)] * len(constraints)
    best = (math.inf, zero, log_weights)
    for start in (zero, *starts):
        slopes = columns.combined(arb_mat(1, len(start), start))[0, 1:].astype(float)
        exponents = slopes @ rows[1:] + log_weights
        weights = np.exp(exponents - exponents.max())
        with precision(columns.bits):
            ends = (c.low if each > 0 else c.high for each, c in zip(start, constraints))
            rest = sum(start[k] * (columns.table[k, 0] - ball(end)) for k, end in enumerate(ends) if start[k] != 0)
        if (dual := exponents.max() + np.log(weights.sum()) + float(rest)) < best[0]:
            best = (dual, start, weights / weights.sum())
    return best[1:]
