"""Stretches of a law on the line, each with its density, its partial masses and their inverse, in floats.

`side` is -1 for the mass up to and including `x`, and 1 for the mass above it. `beyond` is the mass on that
side of the whole stretch. Each side is summed from its own end, so both tails keep their relative accuracy.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, legendre

from maxent_sym.model.tabulation import Floats

UNDERFLOW = -760.0
"""A log density whose exponential is 0 in floats, with room to spare."""
SURVEY = np.linspace(-1, 1, 129)

_CELL_NODES = 14
_CELL_RISE = 0.2  # Of the log density over one cell, so that 14 terms give its integral and the inverse.
_MIN_CELLS = 16
_STEP = 2.0**-50
_GAUSS = legendre.leggauss(10)
_MAX_SUMMED = 1 << 17


def nodes(count: int) -> Floats:
    return chebyshev.chebpts2(count)


def interpolated(values: Floats) -> Floats:
    """The Chebyshev coefficients of each row of values at `nodes`."""
    return values @ _analysis(values.shape[-1])


@cache
def _analysis(count: int) -> Any:
    return np.linalg.inv(chebyshev.chebvander(nodes(count), count - 1)).T


def place_of(mass: Floats, side: int, totals: Floats) -> Any:
    """The first part, in increasing `x`, at whose top the cumulative mass on `side` gets to `mass`."""
    rising = -side * totals
    return np.searchsorted(rising, np.minimum(-side * mass, rising[-1]))


class Parts:
    """Masses in increasing `x`, and the mass that lies wholly to each side of each."""

    def __init__(self, masses: Floats) -> None:
        self.masses = masses
        below, above = np.cumsum(masses), np.cumsum(masses[::-1])[::-1]
        self.total = float(below[-1])
        self.outside = {-1: np.r_[0, below[:-1]], 1: np.r_[above[1:], 0]}
        self.at_top = {-1: below, 1: self.outside[1]}


class Listed:
    """Atoms, at points in increasing order. The log density is NaN at one whose mass underflowed."""

    def __init__(self, points: Floats, masses: Floats) -> None:
        self.points, self.parts = points, Parts(masses)
        self.low, self.high = points[0], points[-1]

    def log_density(self, x: Floats) -> Floats:
        places = self.at_or_below(x)
        masses = self.parts.masses[places]
        logs = np.log(np.where(masses >= np.finfo(float).tiny, masses, np.nan))
        return np.where(self.points[places] == x, logs, np.where(x > self.high, np.nan, -np.inf))

    def mass(self, x: Floats, side: int, beyond: float) -> Floats:
        return beyond + self.parts.at_top[side][self.at_or_below(x)]

    def quantile(self, mass: Floats, side: int, beyond: float) -> Floats:
        return self.points[place_of(mass, side, beyond + self.parts.at_top[side])]

    def rule(self) -> tuple[Floats, Floats]:
        return self.points, self.parts.masses

    def at_or_below(self, x: Floats) -> Any:
        return np.searchsorted(self.points, x, side="right") - 1


class Smooth:
    """A stretch with a coordinate `t` in [-1, 1], in which the log density is a Chebyshev series.

    It is cut into equal cells. Each has a series for the fraction of its mass below `t`, and its inverse.
    """

    def __init__(self, point: Callable[[Any], Any], coordinate: Callable[[Floats], Floats], series: Floats) -> None:
        self.point, self.coordinate, self.series = point, coordinate, series
        self.low, self.high = point(np.array([-1.0, 1.0]))
        heights = self._log_weights(SURVEY)
        slope = abs(np.diff(heights)).max() * (len(SURVEY) - 1)
        if heights.max() < UNDERFLOW:
            self.parts, self._fractions = Parts(np.zeros(1)), np.array([[0.5], [0.5]])
            return
        count = _MIN_CELLS + int(slope / _CELL_RISE)
        logs = self._log_weights((2 * np.arange(count)[:, None] + 1 + nodes(_CELL_NODES)) / count - 1)
        integrals = chebyshev.chebint(interpolated(np.exp(logs - logs[:, :1])).T, lbnd=-1)
        totals = integrals.sum(axis=0)
        self.parts, self._fractions = Parts(np.exp(logs[:, 0]) * totals / count), integrals / totals

    def _log_weights(self, t: Floats) -> Any:
        return chebyshev.chebval(t, self.series)

    def log_density(self, x: Floats) -> Floats:
        t = self.coordinate(x)
        inside = abs(t) <= 1 + 1e-9
        t = np.where(inside, t, 0)
        # `point` is analytic, so a complex step gives dx/dt with no cancellation.
        with np.errstate(all="ignore"):
            rise = self.point(t + _STEP * 1j).imag
        known = inside & (rise > 1e-300) & (rise < np.inf)
        return chebyshev.chebval(t, self.series) - np.log(np.where(known, rise, np.nan)) + np.log(_STEP)

    def mass(self, x: Floats, side: int, beyond: float) -> Floats:
        count = len(self.parts.masses)
        position = (np.clip(self.coordinate(x), -1, 1) + 1) * (count / 2)
        cells = np.minimum(position.astype(np.intp), count - 1)
        fraction = np.clip(_clenshaw(self._fractions, cells, 2 * (position - cells) - 1), 0, 1)
        inside = self.parts.masses[cells] * (fraction if side < 0 else 1 - fraction)
        return beyond + (self.parts.outside[side][cells] + inside)

    def quantile(self, mass: Floats, side: int, beyond: float) -> Floats:
        cells = place_of(mass - beyond, side, self.parts.at_top[side])
        inside, whole = mass - beyond - self.parts.outside[side][cells], self.parts.masses[cells]
        fraction = np.clip(inside, 0, whole) / np.where(whole > 0, whole, 1)
        local = np.clip(_clenshaw(self._inverses, cells, side * (1 - 2 * fraction)), -1, 1)
        return self.point((2 * cells + 1 + local) / len(self.parts.masses) - 1)

    def rule(self) -> tuple[Floats, Floats]:
        """Points in increasing order, and weights that integrate smooth functions against the density."""
        count = len(self.parts.masses)
        t = ((2 * np.arange(count)[:, None] + 1 + _GAUSS[0]) / count - 1).ravel()
        return self.point(t), np.exp(self._log_weights(t)) * np.tile(_GAUSS[1], count) / count

    @cached_property
    def _inverses(self) -> Floats:
        """Newton's method converges from the identity, since the density is nearly constant on a cell."""
        goals = nodes(_CELL_NODES)[:, None]
        slopes, local = chebyshev.chebder(self._fractions), np.tile(goals, len(self.parts.masses))
        for _ in range(4):
            miss = chebyshev.chebval(local, self._fractions, tensor=False) - (goals + 1) / 2
            local = local - miss / chebyshev.chebval(local, slopes, tensor=False)
        return np.ascontiguousarray(interpolated(local.T).T)


class Run(Smooth):
    """So many whole numbers, with so gentle a slope, that their sums are taken as integrals.

    By Euler and Maclaurin, `f(k)` is the integral of `f - f''/24 + ...` from `k - 1/2` to `k + 1/2`.
    """

    def __init__(self, start: int, stop: int, log_masses: Floats) -> None:
        middle, half = (start + stop - 1) / 2, (stop - start) / 2
        self.half, series = half, np.r_[log_masses[0] + np.log(half), log_masses[1:]]
        super().__init__(lambda t: middle + half * t, lambda x: (x - middle) / half, series)
        self.low, self.high = float(start), float(stop - 1)

    def _log_weights(self, t: Floats) -> Floats:
        slope, bend = (chebyshev.chebval(t, chebyshev.chebder(self.series, order, 1 / self.half)) for order in (1, 2))
        correction = (7 * (slope**4 + 6 * slope**2 * bend + 3 * bend**2) - 240 * (slope**2 + bend)) / 5760
        return super()._log_weights(t) + np.log1p(correction)

    def rule(self) -> tuple[Floats, Floats]:
        if self.half > _MAX_SUMMED / 2:  # The integral then differs from the sum by about 1 / half**2.
            return super().rule()
        points = self.low + np.arange(2 * self.half)
        return points, np.exp(self.log_density(points))

    def mass(self, x: Floats, side: int, beyond: float) -> Floats:
        return super().mass(np.floor(x) + 0.5, side, beyond)

    def quantile(self, mass: Floats, side: int, beyond: float) -> Floats:
        # The answer is one of two neighbours. Asking `mass` makes it the exact inverse, rounding included.
        lower = np.clip(np.floor(super().quantile(mass, side, beyond)), self.low, self.high)
        is_short = side * self.mass(lower, side, beyond) > side * mass
        return np.minimum(lower + is_short, self.high)


Stretch = Listed | Smooth


def _clenshaw(series: Floats, cells: Any, t: Floats) -> Floats:
    """Each cell's own series, which is a column, at its `t`."""
    twice, later, latest = 2 * t, 0.0, 0.0
    for row in series[:0:-1]:
        later, latest = row[cells] + twice * later - latest, later
    return series[0][cells] + t * later - latest
