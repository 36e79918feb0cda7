"""Subdividing the charts until every panel and tail has a small proved error.

Panels are taken in order of their upper bounds, so no peak is missed, however narrow or distant.
"""

import heapq
import math
from collections.abc import Iterable
from functools import reduce
from itertools import count
from typing import Any, NamedTuple

from flint import arb, ctx, fmpq

from maxent_sym.certify.infinite.growth import TooEarly, UnknownGrowth
from maxent_sym.certify.infinite.integrand import Bound, Integrand, Local
from maxent_sym.certify.infinite.setting import Panel, Setting, rule
from maxent_sym.errors import InputError, UndecidedError
from maxent_sym.model.balls import largest
from maxent_sym.model.evaluation import evaluate
from maxent_sym.model.precision import precision
from maxent_sym.model.text import quoted

MAX_PANELS = 30_000
MAX_NODES = 2_000_000
_FARTHEST = 2**400
_DOUBLINGS = 32
DIRECT_SUM = 128
_INFINITY = arb("inf")


class NotIntegrable(Exception):
    """A tail's integral is infinite, or no bound on it was found."""


class Mesh(NamedTuple):
    panels: list[Panel]
    """In order. One of order 0 is negligible, and its whole integral counts as error."""
    tails: list[Panel]
    error: arb
    """Bounds the rule's error on the panels, for the integrand times 1, features, products or extras."""
    beyond: arb
    """The tails' total, in the sense of `Integrand.log_tail`."""
    reach: arb
    """Bounds the features on the panels."""
    size: arb
    """Bounds the integral over the panels of the integrand times the absolute value of an extra."""
    is_rigorous: bool
    """False if some tail was only sampled."""
    height: arb
    """The log of the integral, within a few units. Far from the origin, a float would miss by thousands."""


def whole_support(setting: Setting) -> list[Panel]:
    panels = []
    for index, chart in enumerate(setting.charts):
        end = fmpq(chart.length or (4 if chart.is_lattice else 1))
        panels += [Panel(index, fmpq(0), end), *([Panel(index, end, None)] if chart.length is None else [])]
    return panels


def halves(panel: Panel, is_lattice: bool) -> tuple[Panel, Panel]:
    middle = 2 * panel.low if panel.high is None else (panel.low + panel.high) / 2
    middle = fmpq(middle.floor()) if is_lattice else middle
    return Panel(panel.chart, panel.low, middle), Panel(panel.chart, middle, panel.high)


def mesh(integrand: Integrand, bits: int, tilt: arb, start: Iterable[Panel] | None = None) -> Mesh:
    """Refine `start`, by default the whole support, until errors are about `2**-bits` of the integral."""
    with precision(ctx.prec + integrand.setting.basis.loss):
        return _Subdivision(integrand, bits, tilt).run(start or whole_support(integrand.setting))


def is_negligible(integrand: Integrand, bits: int, tilt: arb, tail: Panel, height: arb) -> bool:
    """Whether a little subdivision shows that the tail holds less than `2**-bits` of `exp(height)`."""
    with precision(ctx.prec + integrand.setting.basis.loss):
        work = _Subdivision(integrand, bits, tilt)
        tolerance = height - work.depth
        try:
            work.push(tail)
            for _ in range(600):
                *_, panel, total, local = heapq.heappop(work.queue)
                if total < tolerance or work.height > tolerance or (local and (panel.high - panel.low) * 2**40 < 1):
                    return bool(total < tolerance)
                is_point = local and local.chart.is_lattice and panel.high - panel.low == 1
                if is_point or (local and local.real.exponent < local.at_middle() + 1):  # No split would help.
                    return False
                work.split(panel, local)
        except NotIntegrable:
            pass
        return False


class _Subdivision:
    def __init__(self, integrand: Integrand, bits: int, tilt: arb) -> None:
        self.integrand, self.tilt, self.depth = integrand, tilt, bits * math.log(2) + 3
        self.height = -_INFINITY
        self.queue: list[tuple[arb, int, Panel, arb, Local | None]] = []
        self.tickets, self.is_rigorous = count(), True

    def run(self, start: Iterable[Panel]) -> Mesh:
        for panel in start:
            self.push(panel)
        panels, tails, bounds = [], [], []
        error = beyond = size = arb(0)
        while self.queue:
            *_, panel, total, local = heapq.heappop(self.queue)
            tolerance = self.height - self.depth
            if local is None and total < tolerance:
                tails.append(panel)
                beyond += total.exp()
            elif local and (found := self.rule(panel, local, total, tolerance)):
                order, log_error, bound = found
                panels.append(panel._replace(order=order))
                bounds.append(bound.feature)
                error += log_error.exp()
                size += (bound.log_size(1) + (2 * local.half).log()).exp()
            else:
                self.split(panel, local)
        if sum(panel.order for panel in panels) > MAX_NODES:
            raise _too_many()
        return Mesh(
            sorted(panels),
            tails,
            error.upper(),
            beyond.upper(),
            largest(bounds),
            size.upper(),
            self.is_rigorous,
            self.height,
        )

    def push(self, panel: Panel) -> None:
        ticket, local = next(self.tickets), None
        if ticket > MAX_PANELS:
            raise _too_many()
        if panel.high is None:
            total = self.tail(panel)
        else:
            local = self.integrand.near(panel)
            self.raise_height(local.height())
            finite = local.real.exponent.is_finite()
            total = local.real.log_size(2) + (2 * local.half).log() if finite else _INFINITY
        heapq.heappush(self.queue, (-total.mid(), -ticket, panel, total, local))

    def raise_height(self, guess: arb) -> None:
        if guess.is_finite():
            self.height = max(self.height, guess.mid())

    def tail(self, panel: Panel) -> arb:
        """The log of a bound on the tail's integral. It is infinite if the tail must start later."""
        try:
            total = self.integrand.log_tail(panel, self.tilt)
        except TooEarly:
            total = _INFINITY
        except UnknownGrowth:
            self.is_rigorous, total = False, self.sampled(panel)
        farthest = 2**24 if self.integrand.setting.charts[panel.chart].rate else _FARTHEST
        if total is None or (panel.low > farthest and not total.is_finite()):
            raise NotIntegrable
        return total

    def sampled(self, tail: Panel) -> arb | None:
        """An estimate from points at doubling distances, or None if the integrand still rises at the last."""
        width, levels = int(self.integrand.setting.charts[tail.chart].is_lattice), []
        for v in (tail.low * 2**k for k in range(_DOUBLINGS)):
            level = self.integrand.near(Panel(tail.chart, v, v + width)).real.log_size(2) + arb(4 * v).log()
            if not level.is_finite():  # Towers of exponentials outgrow even balls.
                break
            levels.append(level.upper())
        if len(levels) > 1 and levels[-1] < levels[-2]:
            return max(levels)
        return None if len(levels) == _DOUBLINGS else _INFINITY

    def rule(self, panel: Panel, local: Local, total: arb, tolerance: arb) -> tuple[int, arb, Bound] | None:
        """The order that meets the tolerance, its error and the panel's bound, or None to halve it."""
        if total < tolerance:
            return 0, total, local.real
        points = int(panel.high - panel.low) if local.chart.is_lattice else math.inf
        if points <= DIRECT_SUM:
            return self.direct_sum(panel)
        if not total.is_finite() or not tolerance.is_finite():
            return None
        limit = max(24 + 0.75 * self.depth, min(1024, 12 * self.integrand.degree(panel.chart)))
        limit = min(2 * limit, math.sqrt(2 * points)) if local.chart.is_lattice else limit
        best: tuple[float, arb, arb] | None = None
        for step in range(8, -3, -2) if local.others else range(12, -17, -2):
            scale, rate = local.log_error(arb(1 + 2 ** (step / 2)))
            needed = float((scale - tolerance) / rate) if scale.is_finite() else math.inf
            if best and needed > best[0]:
                break
            best = needed, scale, rate
        if best is None or not best[0] <= limit:
            return None
        order = _round_up(best[0])
        return order, best[1] - order * best[2], local.real

    def direct_sum(self, panel: Panel) -> tuple[int, arb, Bound]:
        """A few whole numbers are summed one by one, with no error, and bounded by their own values."""
        panel = panel._replace(order=int(panel.high - panel.low))
        nodes = rule(self.integrand.setting, [panel])
        if not len(nodes.log_weights):
            return panel.order, -_INFINITY, Bound(arb(-(10**9)), arb(0), arb(0))
        exponents = nodes.table.exponents(self.integrand.multipliers) + nodes.log_weights
        highest = reduce(arb.max, exponents).upper()
        self.raise_height(highest)
        extra = largest(value for values in (nodes.log_prior, *nodes.extras) for value in values)
        return panel.order, -_INFINITY, Bound(highest, largest(nodes.table.bounds()), extra)

    def split(self, panel: Panel, local: Local | None) -> None:
        chart = self.integrand.setting.charts[panel.chart]
        if local is not None and not local.real.exponent.is_finite():
            self.check_defined(panel, local)
        for half in halves(panel, chart.is_lattice):
            self.push(half)

    def check_defined(self, panel: Panel, local: Local) -> None:
        """Refuse a tiny panel on which the integrand is still not bounded, and say why."""
        if local.chart.is_lattice or not (panel.high - panel.low) * 2**120 < max(panel.high, 1):
            return
        problem, extras, *_ = self.integrand.setting
        (point,) = local.chart.points([local.middle + local.half / 7])
        named = [*(c.observable for c in problem.constraints), *extras]
        for function in named if problem.prior is None else [*named, problem.prior]:
            value = arb(evaluate(function, {self.integrand.x: [point]})[0])
            if not value.is_finite() or (function is problem.prior and value < 0):
                raise InputError(
                    f"{quoted(function)} is {'negative' if value < 0 else 'not a finite real number'} near "
                    f"{float(point):.6g}, inside the support. Narrow the support, or use Piecewise."
                )
        raise UndecidedError(
            f"The integrand cannot be bounded near {float(point):.6g}. If it is singular there, write the "
            "singularity through a polynomial, as in log(Abs(x - 1/2)), so that it can be located."
        )


def _round_up(order: Any) -> int:
    """To one of few values, so that Gauss nodes are reused."""
    order = max(2, math.ceil(order))
    unit = 1 << max(1, order.bit_length() - 3)
    return -(-order // unit) * unit


def _too_many() -> UndecidedError:
    return UndecidedError(
        f"The integral needs more than {MAX_PANELS:,} panels or {MAX_NODES:,} nodes. "
        "Ask for fewer digits, or use observables that oscillate or jump less often."
    )
