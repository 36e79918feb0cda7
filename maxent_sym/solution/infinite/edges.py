"""Whether a maximiser exists on an unbounded support.

Suppose that on some tail one observable outgrows the others and the log of the prior. Omega is finite only
while its multiplier pulls that tail down, so the dual's domain has an edge where the multiplier is 0, and the
least dual on that edge belongs to the problem without the constraint. If the law of that problem meets the
constraint, it is the answer. If it would take a multiplier of the forbidden sign to meet it, then a vanishing
mass, ever farther out, makes up the difference at no cost: the supremum is approached but not attained.
"""

import math
from collections.abc import Iterator
from functools import partial
from time import thread_time
from typing import NamedTuple

import sympy
from flint import arb, fmpq
from sympy.solvers.simplex import lpmax

from maxent_sym.certify.finite import with_constraints
from maxent_sym.certify.infinite.growth import CONSTANT, LINEAR, Expansion, TooEarly, UnknownGrowth, add
from maxent_sym.certify.infinite.implied import exact_mean, is_balanced
from maxent_sym.certify.infinite.maximiser import enclose_maximiser
from maxent_sym.certify.infinite.mesh import NotIntegrable
from maxent_sym.certify.infinite.setting import Setting, setting
from maxent_sym.certify.signs import sign
from maxent_sym.certify.witness import Combination
from maxent_sym.errors import UndecidedError
from maxent_sym.model.constraint import Constraint
from maxent_sym.model.evaluation import ball
from maxent_sym.model.numbers import from_rational
from maxent_sym.model.patience import OutOfTime
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.numeric.infinite.density import MAX_ROUNDS, Progress, Unconfined, approach, grid_for
from maxent_sym.numeric.refine import Candidate, Route, refine
from maxent_sym.solution.certified import multipliers_of

MAX_COMPARISON_BITS = 2048
MAX_SEARCH_SECONDS = 45
"""On an unbounded support, where cuts can move for ever. It caps finding the law, not refining its digits."""


class Attained(NamedTuple):
    """The maximiser is that of the constraints `kept`; it meets the others too."""

    kept: tuple[int, ...]
    setting: Setting
    candidate: Candidate


class Approached(NamedTuple):
    """The supremum is that of `limit`, whose law misses the constraint `culprit`, or is infinite without one."""

    limit: Attained | None
    culprit: int | None = None
    mean: arb | None = None
    """The culprit's mean under the limiting law, if it has one."""


class Refuted(NamedTuple):
    kept: tuple[int, ...]
    witness: Combination


Outcome = Attained | Approached | Refuted


def decide(problem: Problem, kept: tuple[int, ...], route: Route) -> Outcome:
    """The fate of the problem with the constraints `kept`."""
    is_bounded = problem.support.inf.is_finite and problem.support.sup.is_finite
    try:
        return _decide(problem, kept, route, math.inf if is_bounded else thread_time() + MAX_SEARCH_SECONDS)
    except OutOfTime:
        raise UndecidedError(
            f"The search did not settle in {MAX_SEARCH_SECONDS} seconds. This happens when high moments call for a "
            "faint mode very far out, when an observable jumps without end, or on a boundary that is not recognised. "
            "Use a bounded support or fewer constraints."
        ) from None


def _decide(problem: Problem, kept: tuple[int, ...], route: Route, deadline: float) -> Outcome:
    where = setting(with_constraints(problem, kept))
    edges = _edges(where)

    def search(patience: int, resume: Progress | None) -> Outcome:
        found = approach(where, route, patience, resume, deadline)
        return Refuted(kept, found) if isinstance(found, Combination) else Attained(kept, where, found)

    first, progress = None, None
    if not any(len(forbidden) == 2 for forbidden in edges.values()):
        try:
            first = search(1, None)
            if not isinstance(first, Attained) or _is_clear_of(edges, first):
                return first
        except Unconfined as drift:
            progress = drift.progress
            if progress.feasible and _is_never_integrable(where):
                return Approached(None)
    for place, forbidden in sorted(edges.items(), key=lambda edge: -len(edge[1])):
        top, is_pinned = kept[place], len(forbidden) == 2
        lower = _decide(problem, kept[:place] + kept[place + 1 :], route, deadline)
        if isinstance(lower, Refuted) or (isinstance(lower, Approached) and is_pinned):
            return lower
        if isinstance(lower, Attained):
            pull, mean = _pull(lower, problem.constraints[top], route)
            if pull == 0:
                return lower
            if pull in forbidden or is_pinned:
                return Approached(lower, top, mean)
    try:
        return first or search(MAX_ROUNDS, progress)
    except Unconfined:
        raise UndecidedError(
            "The search found no maximiser, and no proof that there is none: the mass keeps moving outwards, or "
            "away from part of the support. Perhaps only atoms, or a law on part of the support, meet the targets. "
            "Narrow the support to where the mass can be, or move the targets off that edge."
        ) from None


def _is_clear_of(edges: dict[int, set[int]], found: Attained) -> bool:
    """Whether the search has resolved each multiplier that must not be 0."""
    basis, candidate = found.setting.basis, found.candidate
    with precision(128 + basis.loss):
        multipliers = basis.multipliers([each + arb(0, 2**-24) for each in candidate.coefficients])
    return not any(multipliers[place].contains(0) for place in edges)


def _tails(where: Setting) -> Iterator[tuple[list[Expansion], Expansion]]:
    """On each tail whose growth is known, the expansions of the observables and of the log weight."""
    for chart in where.charts:
        try:
            with precision(128):
                tail, jacobian = chart.tail(
                    where.problem.variables[0], 2**200 if chart.is_lattice or not chart.rate else 2**12
                )
                found = (
                    [tail.of(each) for each in chart.observables],
                    add(tail.of(chart.log_weight), jacobian),
                )
            if chart.length is None:
                yield found
        except (TooEarly, UnknownGrowth):
            continue


def _edges(where: Setting) -> dict[int, set[int]]:
    """For each observable that outgrows all else on some tail, the signs that its multiplier cannot take."""
    edges: dict[int, set[int]] = {}
    for observables, weight in _tails(where):
        scales = [max(each, default=CONSTANT) for each in observables]
        for place, scale in enumerate(scales):
            rivals = [*scales[:place], *scales[place + 1 :], max(weight, default=CONSTANT), CONSTANT]
            lead = arb(observables[place].get(scale, 0))
            if scale > max(rivals) and not lead.contains(0):
                edges.setdefault(place, set()).add(1 if lead > 0 else -1)
    for place, forbidden in edges.items():
        constraint = where.problem.constraints[place]
        forbidden |= {side for side, end in ((1, constraint.low), (-1, constraint.high)) if end.is_infinite}
    return edges


def _is_never_integrable(where: Setting) -> bool:
    """Whether Omega is infinite for all multipliers, judged on tails where the exponent is linear in `v`."""
    multipliers = sympy.symbols(f"c:{len(where.problem.constraints)}", cls=sympy.Dummy)
    margin, conditions = sympy.Dummy(), []
    for observables, weight in _tails(where):
        terms = [*observables, weight]
        rates = [each.get(LINEAR, fmpq(0)) for each in terms]
        is_linear = all(scale == LINEAR or scale <= CONSTANT for each in terms for scale in each)
        if is_linear and all(isinstance(rate, fmpq) for rate in rates):
            conditions.append(margin + sum(from_rational(r) * c for r, c in zip(rates, (*multipliers, 1))) <= 0)
    for multiplier, constraint in zip(multipliers, where.problem.constraints):
        conditions += [multiplier >= 0] * (constraint.high is sympy.oo) + [multiplier <= 0] * (
            constraint.low is -sympy.oo
        )
    return bool(lpmax(margin, [margin <= 1, *conditions])[0] <= 0)


def _pull(lower: Attained, constraint: Constraint, route: Route) -> tuple[int | None, arb | None]:
    """The sign of multiplier that the constraint asks of this law, 0 if it is met, and the law's own mean."""
    solved, candidate = lower.setting.problem, lower.candidate
    if (exact := exact_mean(solved, constraint.observable)) is not None:
        with precision(64):
            return (sign(constraint.low - exact) > 0) - (sign(exact - constraint.high) > 0), ball(exact)
    where, basis, bits = setting(solved, [constraint.observable]), lower.setting.basis, 96
    while bits <= MAX_COMPARISON_BITS:
        candidate = refine(
            partial(grid_for, lower.setting, candidate.coefficients), basis.guard, route, candidate, bits
        )
        try:
            found = enclose_maximiser(where, multipliers_of(basis, candidate), bits + candidate.guard)
        except NotIntegrable:
            return None, None
        if found and is_balanced(solved, constraint.observable):
            return (sign(constraint.low) > 0) - (sign(constraint.high) < 0), arb(0)
        with precision(2 * bits):
            low, high = ball(constraint.low), ball(constraint.high)
            if found and ((mean := found.extras[0]) < low or mean > high or low < mean < high):
                return (mean < low) - (mean > high), mean
        bits *= 2
    raise UndecidedError(
        f"Without the constraint {constraint}, the maximiser meets it to {MAX_COMPARISON_BITS * 3 // 10} digits, "
        "and algebra does not show that it does so exactly. Remove that constraint."
    )
