"""The search on a box: Newton on a rule, which moves, widens and grows finer until it fits the answer.

Tails are cut off while searching, so that the dual is finite everywhere. A cut moves outwards until the mass
at it, and everywhere that `tails` looks beyond it, is negligible. Only then is an estimate given.
"""

import logging
from collections.abc import Generator, Iterator
from functools import partial

import numpy as np
from flint import arb

from maxent_sym.certify.box.terms import Span
from maxent_sym.certify.checker import refutes
from maxent_sym.certify.witness import Combination
from maxent_sym.numeric.arithmetic import Array
from maxent_sym.numeric.box.basis import Columns
from maxent_sym.numeric.box.descent import Round, next_starts, search, separations
from maxent_sym.numeric.box.frames import first_whitening, is_known, moved_whitening
from maxent_sym.numeric.box.planes import axes
from maxent_sym.numeric.box.refine import Estimate, finer, leaks, refinements
from maxent_sym.numeric.box.rule import DEEP, HIGH, LOW, MAX_DEPTH, Rule
from maxent_sym.numeric.box.tails import missed_mass
from maxent_sym.numeric.newton import Stop
from maxent_sym.symbolic.equations import Formulation

_log = logging.getLogger(__name__)
MAX_ROUNDS = 200
MAX_FAILURES = 12
MAX_TABLE = 12_000_000
"""Nodes times columns, in one Newton search."""
MAX_WORK = 6e8
"""The same, summed over all Newton steps."""
_LAST_CUTS = (1e60, 1e60, MAX_DEPTH)
_LEAK = 1e-17

_DRIFTING = "the mass keeps moving outwards, or its tails fall too slowly. Try a bounded support."
_NARROW = "the targets may lie on or past the edge of what is possible. Try ranges, or fewer constraints."
_ON_THE_EDGE = (
    "a multiplier that decides whether Omega is finite cannot be told from 0. "
    "Remove the highest moments, or use a bounded support."
)
_CANCELLING = (
    "so many digits cancel in the multipliers that floats keep too few. Ask for fewer digits, or state the "
    "moments about the mean."
)
_ROUGH = (
    "the finest quadrature rules still disagree, as they do for a very narrow peak, a curved kink, or observables "
    "that are nearly dependent. Ask for fewer digits, or change variables."
)


class Unsettled(Exception):
    """No rule within the limits fits. `feasible` says whether a law on some rule met the targets.

    `witness`, if there is one, has been checked, and shows that the targets are infeasible.
    """

    def __init__(self, reason: str, feasible: bool, witness: Combination | None = None) -> None:
        self.reason, self.feasible, self.witness = reason, feasible, witness


def estimates(span: Span, formulation: Formulation, until_feasible: bool = False) -> Iterator[Estimate]:
    """Ever better estimates of the maximiser, for independent observables. It ends by raising `Unsettled`."""
    found = _estimates(span, formulation, until_feasible)
    while True:
        with np.errstate(all="ignore"):
            estimate = next(found)
        yield estimate


def _estimates(span: Span, formulation: Formulation, until_feasible: bool) -> Iterator[Estimate]:
    rule: Rule | None = _first_rule(span)
    starts: list[list[arb]] = []
    may_move = not is_known(span)
    feasible, reason, work, failures, streak = False, _ROUGH, 0, 0, 0
    for _ in range(MAX_ROUNDS):
        if rule is None or work > MAX_WORK or failures > MAX_FAILURES:
            break
        columns = Columns.of(span, rule.whitening)
        if (size := rule.size() * columns.table.ncols()) > MAX_TABLE:
            break
        _log.info("searching on %d nodes", rule.size())
        if (found := search(columns, rule, starts, formulation)) is None:
            break
        converged = found.descent.stop == Stop.CONVERGED
        feasible, work = feasible or converged, work + (found.descent.steps + 30) * size
        if feasible and until_feasible:
            break
        for witness in separations(found):
            if not feasible and refutes(span.problem, witness):
                raise Unsettled(_NARROW, False, witness)
        starts = [*starts[:1], *next_starts(found)][::-1]
        lost = leaks(found.nodes, found.importance)
        at_cuts = leaks(found.nodes, found.probabilities)
        pressed = at_cuts[:, :DEEP].max(axis=1) > 0.3
        streak = streak + 1 if pressed.any() else 0
        moved = may_move and moved_whitening(
            rule.whitening, found.nodes, found.probabilities, pressed, 4.0 ** min(streak, 4)
        )
        if moved:
            # A law that presses anew needs wider cuts, or the next move would undo this one.
            rule = _widened(rule._replace(whitening=moved), (at_cuts > 0.3) & (streak == 1))
            reason = _DRIFTING if pressed.any() else _NARROW
        elif not converged:
            failures, reason = failures + 1, _DRIFTING if feasible else _NARROW
            if found.descent.stop == Stop.UNBOUNDED or failures % 2 == 0:
                rule = _widened(finer(rule) if rule.size() < 50_000 else rule, at_cuts > 1e-3)
        elif (lost > _LEAK).any():
            rule, reason = _widened(rule, lost > _LEAK, lost), _DRIFTING
        elif found.descent.steps < 3 or _is_orthonormal(found):
            rule, reason = yield from _finished(rule, found)
    raise Unsettled(reason, feasible)


def _first_rule(span: Span) -> Rule:
    """Beyond the second order Newton is slow to leave distant nodes, and tails are light, so cuts start near."""
    is_steep = any(isinstance(key, tuple) and sum(key) > 2 for terms in span.terms for key in terms)
    size, reach = len(span.problem.variables), 5.0 if is_steep else 10.0
    cuts = np.tile([reach, reach, 12], (size, 1))
    return Rule(axes(span.problem), first_whitening(span), cuts, 36 if size == 2 else 28)


def _is_orthonormal(found: Round) -> bool:
    """Whether the features, which were made for the law at the start, still suit the law that was reached."""
    variances = np.linalg.eigvalsh(np.nan_to_num(found.covariance(found.features)))
    return bool(((variances > 0.2) & (variances < 5)).all())


def _trimmed(rule: Rule, found: Round) -> Rule:
    """The rule with its cuts drawn in to the nearest nodes beyond which nothing counts, which saves nodes."""
    counts = found.importance > _LEAK * 1e-4
    cuts = rule.cuts.copy()
    for j, t in enumerate(found.nodes.t.astype(float)):
        for side, distances in (LOW, -t), (HIGH, t):
            farthest = 1.1 * max(distances[counts].max(), 1)
            cuts[j, side] = distances.min(where=distances > farthest, initial=cuts[j, side])
    return rule._replace(cuts=cuts)


def _finished(rule: Rule, found: Round) -> Generator[Estimate, None, tuple[Rule | None, str]]:
    """The estimates that follow from a search that fits its rule. Returns a rule to search again on, and why."""
    trimmed = _trimmed(rule, found)
    missed, is_checked = partial(missed_mass, trimmed, found.basis), False
    for estimate in refinements(trimmed, found.basis, found.coefficients, found.log_total):
        if estimate is None:
            return finer(finer(rule)), _ROUGH
        if not is_checked:
            is_checked = missed(estimate.coefficients, estimate.errors, estimate.log_total) is None
        if is_checked:
            yield estimate
        elif (far := missed(estimate.coefficients, 0 * estimate.errors, estimate.log_total)) is not None:
            beyond = [-far > rule.cuts[:, LOW], far > rule.cuts[:, HIGH], np.zeros(len(far), bool)]
            return _widened(rule, np.column_stack(beyond)) if np.any(beyond) else finer(rule), _DRIFTING
        if estimate.is_last:
            return None, (_CANCELLING if estimate.drift < 1e-14 else _ROUGH) if is_checked else _ON_THE_EDGE
    return None, _ROUGH


def _widened(rule: Rule, which: Array, lost: Array = 1.0) -> Rule | None:
    """The rule with these cuts moved outwards, or None if one is at its limit. Long tails grow faster."""
    if (which & (rule.cuts >= _LAST_CUTS)).any():
        return None
    factors = np.where(lost > 1e-9, 1.6, 1.25) * np.clip(rule.cuts / 50, 1, 1e4)
    factors[:, DEEP] = 2
    return rule._replace(cuts=np.where(which, np.minimum(rule.cuts * factors, _LAST_CUTS), rule.cuts))
