"""Covering an infinite support with stretches, out to where floats underflow.

The patches leave out a mass of about 1e-25. The gaps and tails that hold it are covered too, so that a
p-value of 1e-100 is as good as one of 0.05. Nothing says that they are smooth, so their work is capped.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from flint import arb, fmpq
from numpy.polynomial import chebyshev

from maxent_sym.model.evaluation import ball
from maxent_sym.model.precision import precision
from maxent_sym.model.tabulation import Floats
from maxent_sym.solution.distribution.exponent import LogDensity
from maxent_sym.solution.distribution.stretches import (
    SURVEY,
    UNDERFLOW,
    Listed,
    Run,
    Smooth,
    Stretch,
    interpolated,
    nodes,
)
from maxent_sym.solution.law import Patch

_NODES = nodes(25)
_MAX_DROP = 200  # Of the log density over one stretch, which bounds the number of its cells.
_MAX_FITS = 4000
_MAX_FAINT_FITS = 100
_MIN_RUN = 2048
_MAX_RUN_SLOPE = 1 / 128
_MAX_EXACT = 64
_MAX_FAINT_RUNS = 1000
_FARTHEST_WHOLE = 2**128


def _is_resolved(series: Floats, heights: Floats) -> bool:
    """Whether the series has converged to the rounding of the least of the heights, and spans few cells."""
    if not abs(series[-4:]).max() <= 4e-15 * (16 + abs(heights).min()):
        return False
    survey = chebyshev.chebval(SURVEY, series)
    return bool(survey.max() < UNDERFLOW or np.ptp(survey) <= _MAX_DROP)


def on_interval(patches: list[Patch], exact: LogDensity) -> list[Stretch]:
    support = exact.solution.problem.support
    outer = patches[0], patches[-1]
    # Only next to 0 are floats finer than the coordinate of a patch, so there the tail takes over early.
    trims = [2.0**-9 * (end == 0) for end in (support.start, support.end)]
    edges = [_at(outer[0], trims[0] - 1), _at(outer[1], 1 - trims[1])]
    trims = [trim * (abs(edge) > 1e-280) for trim, edge in zip(trims, edges)]
    stretches = _tail(exact, support.start, edges[0], edges[0] - _at(outer[0], 1))[::-1]
    for patch, following in zip(patches, [*patches[1:], None]):
        low, high = trims[0] * (patch is outer[0]) - 1, 1 - trims[1] * (patch is outer[1])
        stretches += _fitted(patch, low, high, is_faint=False)
        if following is not None:
            stretches += _gap(exact, _at(patch, 1), _at(following, -1))
    return stretches + _tail(exact, support.end, edges[1], edges[1] - _at(outer[1], -1))


def _at(patch: Patch, v: float) -> float:
    return float(patch.point(np.array([v], float))[0])


def _fitted(patch: Patch, low: float, high: float, *, is_faint: bool) -> list[Stretch]:
    """Halve until each series converges. What never does is left out: the total mass shows if it mattered."""
    queue, found = deque([(low, high)]), {}
    for _ in range(_MAX_FAINT_FITS if is_faint else _MAX_FITS):
        if not queue:
            break
        low, high = queue.popleft()
        middle, half = (low + high) / 2, (high - low) / 2
        heights = patch.log_density(middle + half * _NODES) + math.log(half)
        if np.isfinite(heights).all() and _is_resolved(series := _series(heights), heights):
            found[low] = _smooth(patch, middle, half, series)
        elif half > 1e-14 and (heights > (UNDERFLOW if is_faint else -np.inf)).any():
            queue += [(low, middle), (middle, high)]
    return [found[low] for low in sorted(found)]


def _series(heights: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return interpolated(heights)


def _smooth(patch: Patch, middle: float, half: float, series: Floats) -> Smooth:
    return Smooth(lambda t: patch.point(middle + half * t), lambda x: (patch.coordinate(x) - middle) / half, series)


def _gap(exact: LogDensity, low: float, high: float) -> list[Stretch]:
    if not high - low > 1e-11 * max(abs(low), abs(high), 1e-280):
        return []
    middle, half = low / 2 + high / 2, high / 2 - low / 2

    def log_density(v: Floats) -> Floats:
        with precision(exact.bits):
            return exact([[middle + arb(half) * each for each in v.tolist()]]) + math.log(half)

    patch = Patch(lambda v: middle + half * v, lambda x: (x - middle) / half, log_density, None)
    return _fitted(patch, -1, 1, is_faint=True)


def _tail(exact: LogDensity, end: Any, edge: float, outward: float) -> list[Stretch]:
    """From `edge` outwards to `end`, on which `x = base + sign * exp(depth)`."""
    if not 1e-280 < abs(outward) < 1e280 or not (float(end) - edge) / outward > 0:
        return []
    side = 1 if outward > 0 else -1
    with precision(exact.bits):
        base, sign = (ball(end), -side) if end.is_finite else (arb(edge - outward), side)
    origin, rate = float(base), sign * side
    distance = abs(edge - origin)
    if end.is_finite and distance <= 1e-11 * abs(origin):
        return []
    start, last = math.log(distance), math.log(np.spacing(abs(origin))) - 30 if end.is_finite else 709

    def log_density(v: Floats) -> Floats:
        with precision(exact.bits):
            return exact([[base + sign * arb(sign * each).exp() for each in v.tolist()]]) + sign * v

    def coordinate(x: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return sign * np.log(np.maximum(sign * (x - origin), 0))

    patch = Patch(lambda v: origin + sign * np.exp(sign * v), coordinate, log_density, None)
    stretches: list[Stretch] = []
    step = 0.5
    while (room := rate * (last - start)) > 0:
        stop = start + rate * min(step, room)
        found = _fitted(patch, *sorted((sign * start, sign * stop)), is_faint=True)[::side]
        stretches += found
        if not found or not found[-1].parts.masses[-(side > 0)] or room <= step:
            break
        start, step = stop, 2 * step
    return stretches


def on_lattice(patches: list[Patch], exact: LogDensity) -> list[Stretch]:
    runs = [each.whole_numbers for each in patches if each.whole_numbers is not None]
    stretches = [*_whole_tail(exact, runs[0].start, -1)][::-1]
    for run, following in zip(runs, [*runs[1:], None]):
        stretches += _whole(exact, run.start, run.stop, is_faint=False)
        if following is not None:
            stretches += _whole(exact, run.stop, following.start, is_faint=True)
    return [*stretches, *_whole_tail(exact, runs[-1].stop, 1)]


def _whole_tail(exact: LogDensity, edge: int, side: int) -> Iterator[Stretch]:
    support, step = exact.solution.problem.support, max(_MAX_EXACT, abs(edge) >> 20)
    first, effort = int(max(support.inf, -_FARTHEST_WHOLE)), 0
    while first < edge < _FARTHEST_WHOLE and effort < _MAX_FAINT_RUNS:
        ends = sorted((edge, max(first, edge + side * step)))
        found = _whole(exact, *ends, is_faint=True)[::side]
        yield from found
        if not found or not found[-1].parts.total:
            return
        effort += len(found)
        edge, step = ends[side > 0], 2 * step


def _whole(exact: LogDensity, start: int, stop: int, *, is_faint: bool) -> list[Stretch]:
    """The whole numbers from `start` to before `stop`, halved until a series fits or they are few."""
    queue = deque([(start, stop)] * (start < stop))
    found: dict[int, Stretch] = {}
    budget = _MAX_FAINT_RUNS if is_faint else math.inf
    while queue and (budget := budget - 1) > 0:
        start, stop = queue.popleft()
        count = stop - start
        offsets = _sampled(count)
        heights = exact([[fmpq(start + offset) for offset in offsets]])
        if count <= _MAX_EXACT:
            found[start] = Listed(_from(start, count), np.nan_to_num(np.exp(heights)))
        elif stretch := _from_samples(start, count, offsets, heights):
            found[start] = stretch
        elif not is_faint or (heights + math.log(count) > UNDERFLOW).any():
            queue += [(start, start + count // 2), (start + count // 2, stop)]
    return [found[start] for start in sorted(found)]


def _from(start: int, count: int) -> Floats:
    return np.arange(count, dtype=np.float64) + float(start)


def _sampled(count: int) -> list[int]:
    """Twice as many places as a series has terms, of both parities, so that a fit is no accident."""
    if count <= _MAX_EXACT:
        return list(range(count))
    places = (nodes(2 * len(_NODES)) + 1) / 2 * float(count)
    return sorted({min(count - 1, int(each) + k % 2) for k, each in enumerate(places)})


def _from_samples(start: int, count: int, offsets: list[int], heights: Floats) -> Stretch | None:
    if not np.isfinite(heights).all() or heights.max() + math.log(count) < UNDERFLOW:
        return None
    t = np.array([(2 * offset + 1) / count - 1 for offset in offsets])
    series = chebyshev.chebfit(t, heights, len(_NODES) - 1)
    misfit = abs(chebyshev.chebval(t, series) - heights).max()
    if not _is_resolved(series, heights) or misfit > 1e-13 * (16 + abs(heights).max()):
        return None
    slope = abs(chebyshev.chebval(SURVEY, chebyshev.chebder(series))).max() * 2 / count
    if count >= _MIN_RUN and slope <= _MAX_RUN_SLOPE:
        return Run(start, start + count, series)
    if count > 8 * _MIN_RUN:
        return None
    logs = chebyshev.chebval((2 * np.arange(count) + 1) / count - 1, series)
    return Listed(_from(start, count), np.exp(logs))
