"""The search on an infinite support: Newton on a quadrature rule, which is refined until it fits the answer.

Tails are cut off while searching, so that the dual is finite everywhere. A cut moves outwards until the
checker's own bound shows that what lies beyond is negligible; the answer never depends on it.
"""

import bisect
import logging
import math
from collections import Counter
from functools import partial
from time import thread_time
from typing import NamedTuple

import numpy as np
import sympy
from flint import arb, ctx, fmpq

from maxent_sym.certify.infinite.charts import typical
from maxent_sym.certify.infinite.integrand import Integrand
from maxent_sym.certify.infinite.maximiser import tilt_for
from maxent_sym.certify.infinite.mesh import DIRECT_SUM, halves, is_negligible, mesh, whole_support
from maxent_sym.certify.infinite.setting import Panel, Setting, rule
from maxent_sym.certify.infinite.witness import is_nonnegative
from maxent_sym.certify.signs import sign
from maxent_sym.certify.tables import PowerTable, target_box
from maxent_sym.certify.witness import Combination
from maxent_sym.model.balls import largest, log2
from maxent_sym.model.evaluation import ball
from maxent_sym.model.patience import OutOfTime, within
from maxent_sym.model.precision import precision
from maxent_sym.model.tabulation import EPSILON
from maxent_sym.numeric.arithmetic import BALLS, FLOATS, Arithmetic, Array
from maxent_sym.numeric.floats.barrier import follow_path
from maxent_sym.numeric.floats.grid import FloatGrid
from maxent_sym.numeric.floats.orthogonal import Reached, as_candidate, settle
from maxent_sym.numeric.floats.search import search
from maxent_sym.numeric.grid import Grid, grid_from_balls
from maxent_sym.numeric.hull import decimal_combinations
from maxent_sym.numeric.newton import Stop, exponents_at, jacobian_at, system, weigh
from maxent_sym.numeric.refine import Candidate, Diverged, Route, refine

_log = logging.getLogger(__name__)
MAX_ROUNDS = 80
_BITS = 56
_GUARD = 64
_LEAST_ORDER = 6


class Progress(NamedTuple):
    """Where a search stands between two rounds."""

    starts: list[list[arb]]
    panels: list[Panel]
    tails: list[Panel]
    guard: int
    moves: Counter[int]
    """For each chart, how many solutions have risen beyond its cut."""
    feasible: bool
    """Whether some density met the targets."""


class Unconfined(Exception):
    """The mass keeps following the cuts outwards."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress


def approach(
    setting: Setting,
    route: Route,
    patience: int = MAX_ROUNDS,
    resume: Progress | None = None,
    deadline: float = math.inf,
) -> Candidate | Combination:
    """A point near the dual's minimum, or a checked witness that the targets are infeasible.

    Gives up with `Unconfined` once `patience` solutions have risen beyond the same cut, and with `OutOfTime` once
    this thread's clock has passed the `deadline`.
    """
    with precision(128 + setting.basis.guard):
        progress = resume or _outset(setting)
        for _ in range(MAX_ROUNDS):
            if thread_time() > deadline:
                raise OutOfTime
            if not isinstance(outcome := _round(setting, route, progress, deadline), Progress):
                return outcome
            progress = outcome
            if max(progress.moves.values(), default=0) > patience:
                break
    raise Unconfined(progress)


def _outset(setting: Setting) -> Progress:
    starts, (panels, tails) = _starts(setting), _first_cut(setting)
    return Progress(starts, _fitted(setting, starts[-1], panels)[0], tails, _GUARD, Counter(), False)


def _round(setting: Setting, route: Route, progress: Progress, deadline: float) -> Progress | Candidate | Combination:
    """Solve on the rule, fit the rule to that answer, and move the cuts that are too near."""
    starts, panels, tails, guard, moves, feasible = progress
    _log.info("searching on %d nodes", sum(panel.order for panel in panels))
    try:
        found = _solve(setting, route, panels, starts, guard, deadline)
        # A poor start takes guard bits that the answer does not need.
        coefficients, guard = found.coefficients, max(_GUARD, found.guard // 8)
    except Diverged as divergence:
        found, coefficients = None, divergence.coefficients
    fitted, height = _fitted(setting, coefficients, panels)
    if found is None and (witness := _witness(setting, coefficients, fitted)):
        return witness
    law = integrand(setting, coefficients)
    short = [tail for tail in tails if not is_negligible(law, _BITS - 16, tilt_for(512), tail, height)]
    is_fitted = found is not None and (fitted == panels or _is_close(coefficients, starts[-1]))
    if found and is_fitted and not short:
        return found._replace(accuracy=min(found.accuracy, 32))
    starts = [*starts[:2], *starts[2:][-1:], coefficients] if found else starts
    tails, moves = tails.copy(), moves.copy()
    for tail in _least_stretching(law, short) if found is None else _most_pressed(law, short) if is_fitted else []:
        added, tails[tails.index(tail)], is_falling = _move_cut(law, tail, height)
        fitted += added
        moves[tail.chart] += found is not None and not is_falling
    return Progress(starts, sorted(fitted), tails, guard, moves, feasible or is_fitted)


def grid_for(setting: Setting, coefficients: list[arb], arithmetic: Arithmetic, bits: int) -> Grid:
    """A rule for the whole support that is good to `bits` near these coefficients."""
    return _grid(setting, mesh(integrand(setting, coefficients), bits, tilt_for(bits)).panels, arithmetic, bits)


def integrand(setting: Setting, coefficients: list[arb]) -> Integrand:
    size = max(0, math.ceil(log2(largest([arb(1), *coefficients]))))
    with precision(ctx.prec + setting.basis.loss + size):
        return Integrand(setting, [each.mid() for each in setting.basis.multipliers(coefficients)])


def _grid(setting: Setting, panels: list[Panel], arithmetic: Arithmetic, bits: int) -> Grid:
    nodes = rule(setting, panels)
    grid = grid_from_balls(arithmetic, nodes.table, nodes.log_weights, target_box(setting.problem, setting.basis), bits)
    return grid._replace(reach=arithmetic.from_balls([largest([arb(1), *nodes.table.bounds()])])[0])


def _solve(
    setting: Setting, route: Route, panels: list[Panel], starts: list[list[arb]], guard: int, deadline: float
) -> Candidate:
    grid = _grid(setting, panels, BALLS, 128)
    start = min(starts, key=partial(_dual, grid))
    rough = _grid(setting, panels, FLOATS, 53)
    if math.isfinite(rough.reach) and log2(largest([arb(1), *start])) < 40:
        descent = search(rough, route.formulation, FLOATS.from_balls(start), tolerance=1e-7)
        reached = FLOATS.to_balls(descent.coefficients)
        if descent.stop == Stop.CONVERGED:
            return _candidate(rough, route, descent.coefficients, guard)
        start = min(start, reached, key=partial(_dual, grid))
    candidate = _in_orthogonal(setting, route, grid, rough, start) or Candidate(start, 0, guard)
    newton = partial(refine, partial(_grid, setting, panels), setting.basis.guard, route, candidate, 24)
    return newton() if deadline == math.inf else within(deadline - thread_time(), newton)


def _in_orthogonal(setting: Setting, route: Route, grid: Grid, rough: Grid, start: list[arb]) -> Candidate | None:
    """For power moments, floats have two more tries: a better basis, and then the barrier's path."""
    if not isinstance(table := grid.features, PowerTable):
        return None

    def exponents(multipliers: list[arb], points: Array = slice(None)) -> Array:
        return (table.exponents(multipliers) + grid.log_weights)[points]

    floats, multipliers = FloatGrid(table.basis, rough, EPSILON, 0.0), list(integrand(setting, start).multipliers)
    heights = exponents(multipliers)
    here = Reached(multipliers, FLOATS.from_balls(heights - heights.max()), table.basis)
    settled = settle(setting.problem, floats, route.formulation, here, 3)
    found = settled if settled.estimate else follow_path(setting.problem, floats, exponents)
    return found and as_candidate(table.basis, found)


def _candidate(grid: Grid, route: Route, coefficients: Array, guard: int) -> Candidate:
    """A well-conditioned Jacobian in floats serves for the first hundred digits, and tells the guard bits needed."""
    if len(coefficients) and (grid.lows == grid.highs).all():
        jacobian = jacobian_at(system(grid, route.formulation, grid.lows), coefficients)
        spectrum = np.linalg.svd(jacobian, compute_uv=False) if np.isfinite(jacobian).all() else [1, 0]
        if spectrum[0] < 1e12 * spectrum[-1]:
            guard = min(guard, 36 + math.ceil(math.log2(grid.reach + grid.reach / spectrum[-1])))
            return Candidate(FLOATS.to_balls(coefficients), 32, guard, jacobian)
    return Candidate(FLOATS.to_balls(coefficients), 32, guard)


def _dual(grid: Grid, coefficients: list[arb]) -> arb:
    _, sums = weigh(grid, exponents_at(grid, BALLS.from_balls(coefficients)))
    return sums.shift + sums.total.log() - _least_mean(grid.lows, grid.highs, coefficients)


def _least_mean(lows: list[arb], highs: list[arb], coefficients: list[arb]) -> arb:
    return sum((c * (low if c > 0 else high) for c, low, high in zip(coefficients, lows, highs) if c != 0), arb(0))


def _starts(setting: Setting) -> list[list[arb]]:
    """The prior, and a normal law if the mean and the variance are given and call for a narrow one."""
    problem, zero = setting.problem, [arb(0)] * len(setting.problem.constraints)
    (x,), (centre, spread) = problem.variables, typical(problem)
    normal = {x: centre / spread**2, x**2: -1 / (2 * spread**2)}
    exact = {c.observable for c in problem.constraints if not c.is_range}
    if not set(normal) <= exact or sign(problem.support.sup - problem.support.inf - 12 * spread) < 0:
        return [zero, zero]
    with precision(ctx.prec + setting.basis.loss):
        multipliers = [ball(normal.get(c.observable, sympy.S.Zero)) for c in problem.constraints]
        return [zero, [each.mid() for each in setting.basis.coefficients(multipliers)]]


def _first_cut(setting: Setting) -> tuple[list[Panel], list[Panel]]:
    (centre, spread), order = typical(setting.problem), len(setting.problem.constraints)
    panels, tails = [], []
    for panel in whole_support(setting):
        chart = setting.charts[panel.chart]
        cut = abs(centre - chart.origin) + 4 * spread + 2 * order if chart.is_lattice else 4
        while panel.high is None and int(panel.low) < cut:
            inner, panel = halves(panel, chart.is_lattice)
            panels.append(_with_order(setting, inner, order + 12))
        if panel.high is None:
            tails.append(panel)
        else:
            panels.append(_with_order(setting, panel, 2 * order + 24))
    return sorted(panels), tails


def _with_order(setting: Setting, panel: Panel, least: int) -> Panel:
    least += least % 2
    if setting.charts[panel.chart].is_lattice:
        points = int(panel.high - panel.low)
        least = points if points <= DIRECT_SUM else min(least, math.isqrt(2 * points))
    return panel._replace(order=max(panel.order, least))


def _fitted(setting: Setting, coefficients: list[arb], panels: list[Panel]) -> tuple[list[Panel], float]:
    """The rule, refined to suit these coefficients too. Negligible panels keep a few nodes, for Newton to see."""
    size = max(0, math.ceil(log2(largest([arb(1), *coefficients]))))
    with precision(ctx.prec + size):
        found = mesh(integrand(setting, coefficients), _BITS, arb(0), panels)
    places = [(panel.chart, panel.low) for panel in panels]
    result = []
    for panel in found.panels:
        parent = panels[bisect.bisect_right(places, (panel.chart, panel.low)) - 1]
        share = math.ceil(parent.order * float((panel.high - panel.low) / (parent.high - parent.low)))
        result.append(_with_order(setting, panel, max(share, _LEAST_ORDER)))
    return result, found.height


def _most_pressed(law: Integrand, tails: list[Panel]) -> list[Panel]:
    """The tails at whose cut the density is highest. Moving the others too would only stretch the features."""
    if len(tails) < 2:
        return tails
    heights = [_at_cut(law, tail) for tail in tails]
    return [tail for tail, height in zip(tails, heights) if not height < max(heights) - 12]


def _least_stretching(law: Integrand, tails: list[Panel]) -> list[Panel]:
    """Targets are out of the rule's reach. Try first the cut that can move without the features exploding."""

    def reach(tail: Panel) -> float:
        return log2(law.near(tail._replace(high=2 * tail.low)).real.feature)

    return sorted(tails, key=reach)[:1]


def _move_cut(law: Integrand, tail: Panel, height: float) -> tuple[list[Panel], Panel, bool]:
    """Double the cut, and again while the density keeps falling but still matters.

    Returns the new panels, the new tail, and whether the density mattered at the old cut and fell beyond it.
    """
    is_lattice, added, level = law.setting.charts[tail.chart].is_lattice, [], _at_cut(law, tail)
    matters = level + math.log(int(tail.low)) > height - _BITS
    for _ in range(64 if is_lattice else 3):
        inner, tail = halves(tail, is_lattice)
        added.append(_with_order(law.setting, inner, 4 * _LEAST_ORDER))
        previous, level = level, _at_cut(law, tail)
        if not level < previous - 0.5 or level + math.log(int(tail.low)) < height - _BITS:
            break
    return added, tail, matters and level < previous - 0.5


def _at_cut(law: Integrand, tail: Panel) -> float:
    """Roughly the log density where the tail starts."""
    if law.setting.charts[tail.chart].is_lattice:
        nodes = rule(law.setting, [Panel(tail.chart, tail.low, tail.low + 1, 1)])
        return max(map(float, nodes.table.exponents(law.multipliers) + nodes.log_weights), default=-math.inf)
    with precision(ctx.prec + law.setting.basis.loss):
        return float(law.near(tail._replace(low=tail.low - fmpq(1, 64), high=tail.low + fmpq(1, 64))).series[0])


def _is_close(left: list[arb], right: list[arb]) -> bool:
    return all(abs(a - b) <= 2**-30 * abs(a) + 2**-44 for a, b in zip(left, right))


def _witness(setting: Setting, coefficients: list[arb], panels: list[Panel]) -> Combination | None:
    """Where the dual is unbounded, `c . g` stays below its target on the rule. See if it does everywhere."""
    problem = setting.problem
    peak = rule(setting, panels).table.combine(coefficients).max()
    target = _least_mean(*target_box(problem, setting.basis), coefficients)
    if not peak < target:
        return None
    unit = largest(coefficients)
    weights = [(peak + target) / 2 / unit, *(-each / unit for each in coefficients)]
    for candidate in decimal_combinations(setting.basis, weights)[:3]:
        if sign(candidate.greatest_mean(problem)) < 0 and is_nonnegative(problem, candidate):
            return candidate
    return None
