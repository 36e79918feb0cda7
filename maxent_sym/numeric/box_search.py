"""The search on a box: Newton on a rule, which moves, widens and grows finer until it fits the answer."""

import logging
import math
from collections.abc import Generator, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from maxent_sym.certify.witness import Combination
from maxent_sym.errors import InputError
from maxent_sym.model.evaluation import ball
from maxent_sym.model.precision import precision
from maxent_sym.model.tabulation import EPSILON, Floats
from maxent_sym.numeric.arithmetic import FLOATS, Array
from maxent_sym.numeric.box_basis import Columns, Orthonormal
from maxent_sym.numeric.box_frames import first_whitening, moved_whitening
from maxent_sym.numeric.box_planes import axes
from maxent_sym.numeric.box_refine import Estimate, finer, leaks, refinements
from maxent_sym.numeric.box_rule import DEEP, HIGH, LOW, Nodes, Rule, nodes
from maxent_sym.numeric.box_tails import missed_mass
from maxent_sym.numeric.box_terms import Span
from maxent_sym.numeric.grid import Grid, Matrix
from maxent_sym.numeric.hull import decimal_combinations
from maxent_sym.numeric.newton import Stop
from maxent_sym.numeric.ranges import descend
from maxent_sym.symbolic.equations import Formulation

_log = logging.getLogger(__name__)
MAX_ROUNDS = 120
MAX_TABLE = 12_000_000
"""Nodes times columns, in one Newton search."""
MAX_WORK = 1.5e9
"""The same, summed over all Newton steps."""
_FIRST_CUTS, _LAST_CUTS = (10.0, 10.0, 48.0), (1e60, 1e60, 700.0)
_MAX_STEPS = 60
_LEAK = 1e-17

_DRIFTING = "the mass keeps moving outwards, or its tails fall too slowly. Try a bounded support."
_NARROW = "the targets may lie on or past the edge of what is possible. Try ranges, or fewer constraints."
_ON_THE_EDGE = (
    "a multiplier that decides whether Omega is finite cannot be told from 0. "
    "Remove the highest moments, or use a bounded support."
)
_ROUGH = (
    "the finest quadrature rules still disagree, as they do for a very narrow peak, a curved kink, or observables "
    "that are nearly dependent. Ask for fewer digits, or change variables."
)


class Unsettled(Exception):
    """No rule within the limits fits. `feasible` says whether a law on some rule met the targets.

    `separation` holds unchecked witnesses, if the targets lie outside the hull of the last rule.
    """

    def __init__(self, reason: str, feasible: bool, separation: list[Combination]) -> None:
        self.reason, self.feasible, self.separation = reason, feasible, separation


class _Table(NamedTuple):
    nodes: Nodes
    rows: Floats
    log_weights: Floats


class _Round(NamedTuple):
    basis: Orthonormal
    coefficients: Floats
    probabilities: Floats
    features: Floats
    log_total: float
    converged: bool
    steps: int
    separation: list[Combination]


def estimates(span: Span, formulation: Formulation, until_feasible: bool = False) -> Iterator[Estimate]:
    """Ever better estimates of the maximiser, for independent observables. It ends by raising `Unsettled`."""
    found = _estimates(span, formulation, until_feasible)
    while True:
        with np.errstate(all="ignore"):
            estimate = next(found)
        yield estimate


def _estimates(span: Span, formulation: Formulation, until_feasible: bool) -> Iterator[Estimate]:
    cuts, zero = np.tile(_FIRST_CUTS, (len(span.problem.variables), 1)), [arb(0)] * len(span.terms)
    rule: Rule | None = Rule(axes(span.problem), first_whitening(span), cuts, 36 if len(cuts) == 2 else 28)
    starts, feasible, separation, reason, work, failures = [zero], False, [], _ROUGH, 0, 0
    for _ in range(MAX_ROUNDS):
        if rule is None or work > MAX_WORK:
            break
        columns = Columns.of(span, rule.whitening)
        if rule.size() * columns.table.ncols() > MAX_TABLE:
            break
        _log.info("searching on %d nodes", rule.size())
        table = _table(columns, rule)
        if (found := _descend(columns, table, starts, formulation)) is None:
            break
        work += (found.steps + 20) * table.rows.size
        with precision(columns.bits):
            reached = [each.mid() for each in found.basis.multipliers(FLOATS.to_balls(found.coefficients))]
        starts, feasible = [zero, *starts[1:][-2:], reached], feasible or found.converged
        if feasible and until_feasible:
            break
        separation = found.separation or separation
        lost = leaks(table.nodes, found.probabilities * (1 + abs(found.features).max(axis=0, initial=0)))
        pressed = leaks(table.nodes, found.probabilities)[:, :DEEP].max(axis=1) > 0.3
        moved = moved_whitening(rule.whitening, table.nodes, found.probabilities, pressed)
        _log.debug(
            "%s %s %s %s %s %.1e",
            rule.order,
            rule.cuts.tolist(),
            found.converged,
            found.steps,
            moved and (moved.in_floats.astype(float).tolist(), moved.shear.tolist()),
            lost.max(),
        )
        if moved:
            rule, reason = rule._replace(whitening=moved), _DRIFTING if pressed.any() else _NARROW
        elif not found.converged:
            failures, reason = failures + 1, _NARROW
            rule = _widened(rule if failures % 3 else finer(rule), lost > 1e-3)
        elif (lost > _LEAK).any():
            rule, reason = _widened(rule, lost > _LEAK, lost), _DRIFTING
        else:
            rule, reason = yield from _finished(span, rule, found)
    raise Unsettled(reason, feasible, separation)


def _finished(span: Span, rule: Rule, found: _Round) -> Generator[Estimate, None, tuple[Rule | None, str]]:
    """The estimates that follow from a search that fits its rule. Returns a rule to search again on, and why."""
    missed = partial(missed_mass, span, rule, found.basis)
    centred = found.features - (found.features @ found.probabilities)[:, None]
    hessian, is_checked = (centred * found.probabilities) @ centred.T, False
    for estimate in refinements(rule, found.basis, found.coefficients, hessian):
        if estimate is None:
            return finer(finer(rule)), _ROUGH
        if not is_checked:
            state = estimate.coefficients, estimate.errors, estimate.log_total
            is_checked = missed(*state) is None
            if not is_checked and (far := missed(state[0], 0 * state[1], state[2])) is not None:
                beyond = [-far > rule.cuts[:, LOW], far > rule.cuts[:, HIGH], np.zeros(len(far), bool)]
                return _widened(rule, np.column_stack(beyond)), _DRIFTING
            if not is_checked and estimate.is_last:
                return None, _ON_THE_EDGE
        if is_checked:
            yield estimate
        if estimate.is_last:
            break
    return None, _ROUGH


def _widened(rule: Rule, which: Array, lost: Array = 1.0) -> Rule | None:
    """The rule with these cuts moved outwards, or None if one is at its limit. Long tails grow faster."""
    if (which & (rule.cuts >= _LAST_CUTS)).any():
        return None
    factors = np.where(lost > 1e-9, 1.6, 1.25) * np.clip(rule.cuts / 50, 1, 1e4)
    factors[:, DEEP] = 2
    return rule._replace(cuts=np.where(which, np.minimum(rule.cuts * factors, _LAST_CUTS), rule.cuts))


def _table(columns: Columns, rule: Rule) -> _Table:
    parts = []
    for chunk in nodes(rule):
        kept, rows, log_prior = columns.tabulate(rule, chunk)
        log_weights = log_prior.astype(float) + np.log(kept.cell.astype(float)).sum(axis=0)
        parts.append((*kept, np.clip(rows.astype(float), -1e140, 1e140), log_weights))
    *joined, rows, log_weights = map(np.hstack, zip(*parts))
    if not len(log_weights):
        raise InputError("The prior is 0 at every point that was tried. Give a support that fits it closely.")
    return _Table(Nodes(*joined), rows, log_weights)


def _normalised(exponents: Floats) -> tuple[Floats, float]:
    weights = np.exp(exponents - exponents.max())
    return weights / weights.sum(), exponents.max() + np.log(weights.sum())


def _best_start(columns: Columns, table: _Table, starts: list[list[arb]]) -> tuple[list[arb], Floats]:
    """The multipliers of least dual on this rule, and their law."""
    best = (math.inf, starts[0], _normalised(table.log_weights)[0])
    for start in starts:
        slopes = columns.combined(arb_mat(1, len(start), start))[0, 1:].astype(float)
        probabilities, log_total = _normalised(slopes @ table.rows[1:] + table.log_weights)
        with precision(columns.bits):
            terms = enumerate(zip(start, columns.problem.constraints))
            rest = sum(
                a * (columns.table[k, 0] - ball(c.low if a > 0 else c.high)) for k, (a, c) in terms if a != 0
            )
        if (dual := log_total + float(rest)) < best[0]:
            best = (dual, start, probabilities)
    return best[1:]


def _descend(
    columns: Columns, table: _Table, starts: list[list[arb]], formulation: Formulation
) -> _Round | None:
    start, probabilities = _best_start(columns, table, starts)
    means = table.rows @ probabilities
    centred = table.rows - means[:, None]
    centred[0], means[0] = 0, 1
    basis = Orthonormal.under(columns, means, (centred * probabilities) @ centred.T)
    if not all(each.is_finite() for each in basis.matrix.entries()):
        return None
    features, first = basis.features.astype(float) @ table.rows, basis.coefficients(start)
    lows, highs = basis.targets.astype(float)
    reach = min(abs(features).max(initial=1), 1e3)
    grid = Grid(FLOATS, Matrix(FLOATS, features), table.log_weights, lows, highs, EPSILON, reach)
    descent = descend(grid, formulation, first, 1e-5, _MAX_STEPS)
    converged, step = descent.stop == Stop.CONVERGED, np.nan_to_num(descent.coefficients - first)
    # After a failure, go only as far as this rule still resolves the law, so that the next can follow it.
    least = min(2.0 ** len(table.nodes.t), 0.5 / (probabilities @ probabilities))
    for halvings in range(1000):
        coefficients = first + step / 2**halvings if halvings else descent.coefficients
        probabilities, log_total = _normalised(coefficients @ features + table.log_weights)
        if converged or least * (probabilities @ probabilities) < 1:
            separation = (
                _separation(basis, grid, descent.coefficients) if descent.stop == Stop.UNBOUNDED else []
            )
            return _Round(
                basis, coefficients, probabilities, features, log_total, converged, descent.steps, separation
            )
    return None


def _separation(basis: Orthonormal, grid: Grid, coefficients: Floats) -> list[Combination]:
    """Where the dual is unbounded, `c . g` stays below its target on the rule, and perhaps on the whole box."""
    peak = grid.features.combine(coefficients).max()
    target = coefficients @ np.select([coefficients > 0, coefficients < 0], [grid.lows, grid.highs])
    weights = np.append((peak + 3 * target) / 4, -coefficients) / abs(coefficients).max()
    if not (peak < target and np.isfinite(weights).all()):
        return []
    return decimal_combinations(basis, FLOATS.to_balls(weights))[:2]
