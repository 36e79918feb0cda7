"""A solved law in one numeric variable, in floats: its density, cumulative masses, quantiles and moments."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from maxent_sym.errors import InputError, UndecidedError
from maxent_sym.model.column import Column
from maxent_sym.model.numbers import exact
from maxent_sym.model.tabulation import Floats
from maxent_sym.solution.distribution.exponent import LogDensity
from maxent_sym.solution.distribution.stretches import Listed, Parts, Stretch, place_of
from maxent_sym.solution.solution import Solution, Status

_BLOCK = 1 << 15  # Arguments at a time, so that the temporaries stay in the cache.
_HALF_ULP = 2.0**-54  # Of a float between 1/2 and 1.


class Cumulative:
    """`side` is -1 for the mass up to and including `x`, and 1 for the mass above it."""

    solution: Solution
    ends: tuple[float, float]
    is_discrete: bool
    is_whole: bool
    """Whether every point is a whole number."""

    def __init__(self, stretches: list[Stretch]) -> None:
        self._stretches, self._lows = stretches, np.array([each.low for each in stretches])
        self._parts = Parts(np.array([each.parts.total for each in stretches]))
        self._median = self._small_quantile(np.array([0.5]), -1)[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.solution,)

    def mass(self, x: Floats, side: int) -> Floats:
        result = np.empty(len(x))
        for near, chosen in (-1, x < self._median), (1, x >= self._median):
            small = self._each(self._place(x[chosen]), x[chosen], self._asking("mass", near), 0)
            result[chosen] = small if near == side else 1 - small
        return np.clip(result, 0, 1)

    def quantile(self, mass: Floats, side: int) -> Floats:
        result, is_small = np.empty(len(mass)), mass <= 0.5
        result[is_small] = self._small_quantile(mass[is_small], side)
        # Allowing for how `mass` rounds `1 - small` makes each atom the quantile of its own cumulative mass.
        rest = 1 - mass[~is_small] - side * _HALF_ULP * self.is_discrete
        result[~is_small] = self._small_quantile(rest, -side)
        return np.clip(result, *self.ends)

    @cached_property
    def _rule(self) -> tuple[Floats, Floats]:
        points, masses = np.concatenate([each.rule() for each in self._stretches], axis=1)
        return points[masses > 0], masses[masses > 0]

    def _moment_terms(self, order: int, central: bool) -> Floats:
        points, masses = self._rule
        with np.errstate(all="ignore"):
            if central:
                points = points - self._median
                points = points - masses @ points
            return masses * points**order

    def _small_quantile(self, mass: Floats, side: int) -> Floats:
        places = place_of(mass, side, self._parts.at_top[side])
        return self._each(places, mass, self._asking("quantile", side), math.nan)

    def _tabulated_log_density(self, x: Floats) -> Floats:
        """NaN where no stretch knows it."""
        return self._each(self._place(x), x, lambda k, part: self._stretches[k].log_density(part), math.nan)

    def _place(self, x: Floats) -> Any:
        return np.searchsorted(self._lows, x, side="right") - 1

    def _asking(self, method: str, side: int) -> Callable[[int, Floats], Floats]:
        beyond = self._parts.outside[side]
        return lambda k, part: getattr(self._stretches[k], method)(part, side, beyond[k])

    @staticmethod
    def _each(places: Any, values: Floats, answer: Callable[[int, Floats], Floats], before: float) -> Floats:
        """Let each stretch answer for its own values. `before` is the answer below the first."""
        result = np.full(len(values), before, float)
        if not len(values):
            return result
        order = np.argsort(places.astype(np.int16) if places.max() < 2**15 else places, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(places[order])) + 1):
            if (k := places[group[0]]) >= 0:
                for start in range(0, len(group), _BLOCK):
                    block = group[start : start + _BLOCK]
                    result[block] = answer(k, values[block])
        return result


class OnPoints(Cumulative):
    """On a finite support. Points that round to the same float become one."""

    is_discrete = True

    def __init__(self, solution: Solution) -> None:
        (column,) = solution.problem.support.columns
        if not np.isfinite(column.floats).all():
            raise InputError("A point of the support is outside the range of floats. Rescale the problem.")
        self.points, self._indices, places = np.unique(column.floats, return_index=True, return_inverse=True)
        self._masses = np.bincount(places, np.asarray(solution.probabilities, float)).astype(float)
        self.solution, self.ends = solution, (self.points[0], self.points[-1])
        self.is_whole = bool((self.points == np.floor(self.points)).all())
        self._listed = Listed(self.points, self._masses)
        super().__init__([self._listed])

    def density(self, x: Floats) -> Floats:
        places = self._listed.at_or_below(x)
        return np.where(self.points[places] == x, self._masses[places], 0)

    def log_density(self, x: Floats) -> Floats:
        logs = self._tabulated_log_density(x)
        if (lost := np.isnan(logs)).any() and self.solution.status == Status.INTERIOR:
            likeliest = self._indices[[self._masses.argmax()]]
            logs[lost] = LogDensity(self.solution, likeliest)(self._indices[self._listed.at_or_below(x[lost])])
        return np.where(np.isnan(logs), -np.inf, logs)

    def moment(self, order: int, *, central: bool) -> float:
        return float(self._moment_terms(order, central).sum())

    def atoms(self, low: float, high: float, limit: int) -> Floats:
        return self.points[(low <= self.points) & (self.points <= high)]


class OnRange(Cumulative):
    """On an interval, or on an endless run of whole numbers."""

    def __init__(self, solution: Solution) -> None:
        from maxent_sym.solution.distribution.cover import on_interval, on_lattice
        from maxent_sym.solution.law import patches

        support, found = solution.problem.support, patches(solution)
        self.solution, self.ends = solution, (float(support.inf), float(support.sup))
        self.is_discrete = self.is_whole = found[0].whole_numbers is not None
        landmarks = np.concatenate([each.point(np.array([-0.6, 0.1, 0.5])) for each in found])
        landmarks = landmarks.round() if self.is_whole else landmarks[(abs(landmarks) > 1e-290)]
        inside = (self.ends[0] - self.is_whole < landmarks) & (landmarks < min(self.ends[1], 1e290))
        self._exact = LogDensity(solution, [Column(landmarks[inside] + 0.0).scalars])
        stretches = (on_lattice if self.is_whole else on_interval)(found, self._exact)
        total = sum(each.parts.total for each in stretches)
        if not abs(total - 1) < 1e-9:
            raise UndecidedError(
                f"Floats cannot follow this law: its interpolants hold a mass of {total:.12g}. "
                "Shift or rescale the variable, or use density and expectation."
            )
        super().__init__(stretches)

    def density(self, x: Floats) -> Floats:
        low, high = self._visible
        result, chosen = np.zeros(len(x)), (low <= x) & (x <= high)
        with np.errstate(over="ignore"):
            result[chosen] = np.exp(self.log_density(x[chosen]))
        return result

    def log_density(self, x: Floats) -> Floats:
        possible = np.isfinite(x) & ((x == np.floor(x)) | (not self.is_whole))
        logs = np.full(len(x), -np.inf)
        logs[possible] = self._tabulated_log_density(x[possible])
        if (unknown := np.isnan(logs)).any():
            logs[unknown] = self._exact.on_the_line(x[unknown])
        # An observable or the prior may be singular at a single point, where the density has a limit.
        singular = unknown & (np.isnan(logs) | np.isin(x, self.ends)) & (not self.is_whole)
        for point in np.unique(x[singular]):
            logs[x == point] = self._exact.limit(point, self._inward(point))
        return np.where(np.isnan(logs), -np.inf, logs)

    def _inward(self, x: float) -> float:
        return self._median - x or self._stretches[-1].high - x

    @cached_property
    def _visible(self) -> tuple[float, float]:
        """Outside these the density has underflowed, and need not be worked out point by point."""
        edges = np.array([self._stretches[0].low, self._stretches[-1].high])
        is_faint = np.exp(np.minimum(self.log_density(edges), 0)) == 0
        return tuple(np.where(is_faint & (edges != 0), edges, self.ends))

    def moment(self, order: int, *, central: bool) -> float:
        """Infinite or NaN, as in SciPy, where a tail is too heavy."""
        terms, (points, masses) = self._moment_terms(order, central), self._rule
        # Floats serve if they resolve the law's width, and if the ends of the rule add nothing.
        is_resolved = 1e-6 * abs(self._median) < masses @ np.minimum(abs(points - self._median), 1e300)
        fringe = terms[[0, -1]][np.isinf(self.ends)]
        if is_resolved and abs(fringe).sum() <= 1e-18 * abs(terms).sum() < math.inf:
            return float(terms.sum())
        (x,) = self.solution.problem.variables
        try:
            centre = exact(self._median) if central else 0
            centre += exact(self.solution.expectation(x - centre)) if central else 0
            return float(self.solution.expectation((x - centre) ** order))
        except InputError:
            if order % 2 == 0:
                return math.inf
            return math.nan if np.isinf(self.ends).all() else sum(filter(math.isinf, self.ends), 0.0)

    def atoms(self, low: float, high: float, limit: int) -> Floats:
        """The whole numbers from `low` to `high` that carry mass: at most `limit`, around the median."""
        first, last = np.ceil(max(low, self._lows[0])), np.floor(min(high, self._stretches[-1].high))
        first = max(first, min(self._median - limit // 2, last - limit + 1))
        return np.arange(first, min(last + 1, first + limit))
