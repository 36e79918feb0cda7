"""Where the targets lie relative to the hull of the observables: the simplex method, in floats or at many digits.

Each point is a column `(1, g(x))`, and each finite end of a range is a row with a slack column. The targets
`b` admit a law that is positive everywhere exactly when `b` is inside the cone of the columns. With `c`
inside the cone, minimise `e` such that `b + e c` is in it: the last basis gives the facet that `b` is
beyond or on. The result only says which points and constraints define that facet.
"""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat, ctx

from maxent_sym.certify.basis import Scaled, column
from maxent_sym.certify.tables import Table
from maxent_sym.model.balls import objects
from maxent_sym.model.tabulation import EPSILON
from maxent_sym.numeric.arithmetic import FLOATS, Array
from maxent_sym.numeric.floats.grid import FloatGrid
from maxent_sym.numeric.grid import grid_from_balls

_log = logging.getLogger(__name__)


class TooCoarse(Exception):
    """The working precision was not enough to find the answer."""


class Row(NamedTuple):
    feature: int
    target: Any
    slack: int = 0
    """-1 for the low end of a range, and 1 for the high end."""


class Plane(NamedTuple):
    """The combination of 1 and `features` that vanishes at `points`. They determine it, up to a factor."""

    features: list[int]
    points: list[int]
    weights: list[arb]
    """Its approximate constant, then its coefficient for every feature."""
    mean: arb
    """About its greatest mean under the targets."""


class Simplex(ABC):
    """A basis and its inverse. Row 0 is the total mass. Column `-1 - r` is the slack of row `r`."""

    tolerance: Any
    """What is smaller is rounding."""
    nudge: Any
    """How far the targets are moved, to keep degenerate ones from cycling."""
    margin: Any
    """Targets that are nearer to a facet count as on it."""

    def __init__(self, lows: Array, highs: Array, is_range: Sequence[bool]) -> None:
        exact = [Row(k, lows[k]) for k, each in enumerate(is_range) if not each]
        ends = [Row(k, end, s) for k, each in enumerate(is_range) if each for end, s in ((lows[k], -1), (highs[k], 1))]
        self.rows = [Row(-1, 1), *exact, *(row for row in ends if arb(row.target).is_finite())]
        self.count, self.size = len(is_range), len(self.rows)
        self.features = np.array([row.feature for row in self.rows])
        self.slacks = np.array([row.slack for row in self.rows])
        self.basis: list[int | None] = [None] * self.size

    def eliminate(self) -> dict[int, Plane]:
        """Fill the basis row by row. Returns, for each feature that earlier ones determine, the relation."""
        relations = {}
        for r, row in enumerate(self.rows):
            if row.slack:
                index = -1 - r
            else:
                weights = self._row(r)
                index, value = min((self._most_negative(each) for each in (weights, -weights)), key=lambda e: e[1])
                if not value < -self.margin:
                    filled = [s for s in range(r) if self.basis[s] is not None]
                    relations[row.feature] = self._plane(weights, [*filled, r])
                    continue
            self._pivot(r, self._solve(self._column(index)))
            self.basis[r] = index
        return relations

    def separate(self) -> Plane | None:
        """The facet that the targets are beyond or within rounding of, or None if they are well inside.

        Call `eliminate` first, on rows that have no relation.
        """
        places = np.arange(self.size)
        inside = self._numbers(1 + 0.618034 * places % 1)  # Unequal weights, also against cycling.
        values = self._solve(self._numbers([row.target for row in self.rows]))
        values = values + self._numbers(0.754878 * (places + 1) % 1) * self.nudge
        entering, direction, goal = None, -inside, int((values / inside).argmin())
        leaving = goal
        for count in range(200 * self.size + 2000):
            amount = self._numbers([values[leaving] / direction[leaving]])[0]
            values = self._numbers(values - amount * direction)
            values[leaving] = amount
            self._pivot(leaving, direction)
            self.basis[leaving] = entering
            if values[goal] < -self.margin:
                if not self._is_sure(values):
                    raise TooCoarse
                return None
            _log.info("locating the targets, pivot %d", count)
            weights = -self._row(goal)
            entering, value = self._most_negative(weights, slacks=True)
            if not value < 0:
                break
            direction = self._solve(self._column(entering))
            blocking = np.flatnonzero((direction > self.tolerance * abs(direction).max()) & (places != goal))
            if not len(blocking):
                raise TooCoarse
            leaving = int(blocking[self._numbers(values[blocking] / direction[blocking]).argmin()])
        basic = set(self.basis)
        plane = self._plane(weights, [r for r in range(self.size) if -1 - r not in basic])
        return plane._replace(mean=arb(-values[goal])) if values[goal] > self.margin else plane

    def _plane(self, weights: Array, rows: list[int]) -> Plane:
        features = sorted({self.rows[r].feature for r in rows} - {-1})
        points = [index for index in self.basis if index is not None and index >= 0]
        return Plane(features, points, list(map(arb, (weights[0], *self._per_feature(weights)))), arb(0))

    def _per_feature(self, weights: Array) -> Array:
        coefficients = np.full(self.count, 0 * weights[0])
        np.add.at(coefficients, self.features[1:], weights[1:])
        return coefficients

    def _most_negative(self, weights: Array, *, slacks: bool = False) -> tuple[int, Any]:
        """The column on which `weights` is most negative, and a value of 0 if that is only rounding."""
        weights = weights / abs(weights).max()
        index, value = self._lowest_point(weights[0], self._per_feature(weights))
        if slacks and len(rows := np.flatnonzero(self.slacks)):
            values = weights[rows] * self.slacks[rows].tolist()
            if values.min() < value:
                index, value = -1 - int(rows[values.argmin()]), values.min()
        return index, value if value < -self.tolerance else 0

    def _column(self, index: int) -> Array:
        if index < 0:
            return self._numbers(self.slacks * (np.arange(self.size) == -1 - index))
        return np.append(self._point(index), self._numbers([1]))[self.features]

    def _is_sure(self, values: Array) -> bool:
        """Whether rounding cannot explain why the targets seem to be inside."""
        return True

    @abstractmethod
    def _numbers(self, values: Any) -> Array:
        """The values as a vector in the working arithmetic."""

    @abstractmethod
    def _point(self, index: int) -> Array:
        """The features at one point."""

    @abstractmethod
    def _lowest_point(self, constant: Any, coefficients: Array) -> tuple[int, Any]:
        """Where a combination of the features is least, and its value there, if that is negative."""

    @abstractmethod
    def _row(self, r: int) -> Array:
        """A row of the inverse."""

    @abstractmethod
    def _solve(self, vector: Array) -> Array:
        """The inverse times a vector."""

    @abstractmethod
    def _pivot(self, r: int, direction: Array) -> None:
        """Update the inverse for a new column `r`, which the old inverse takes to `direction`."""


class FloatSimplex(Simplex):
    """Quick, and enough for most targets."""

    tolerance, nudge, margin = 1e-10, 1e-9, 1e-7

    def __init__(self, floats: FloatGrid, is_range: Sequence[bool]) -> None:
        super().__init__(floats.grid.lows, floats.grid.highs, is_range)
        self.floats, self.inverse = floats, np.eye(self.size)

    def separate(self) -> Plane | None:
        if not all(abs(row.target) < 1e100 for row in self.rows):
            raise TooCoarse
        self.first_inverse = self.inverse.copy()
        return super().separate()

    def _plane(self, weights: Array, rows: list[int]) -> Plane:
        """Where each feature is one observable, those without weight are left out of the exact algebra."""
        if isinstance(self.floats.basis, Scaled):
            is_needed = abs(weights) > self.tolerance * abs(weights).max()
            rows = [r for r in rows if is_needed[r]]
        return super()._plane(weights, rows)

    def _is_sure(self, values: Array) -> bool:
        """What the weights found leave of the targets must be a positive mixture of the first basis."""
        targets = self._numbers([row.target for row in self.rows])
        used = [(value, index) for value, index in zip(values, self.basis) if value > 0 and index is not None]
        rest = targets - sum(value * self._column(index) for value, index in used)
        noise = np.max(self.floats.value_noise) * self.size**2 + EPSILON * self.size * abs(targets)
        return bool((self.first_inverse @ rest > abs(self.first_inverse) @ noise).all())

    def _numbers(self, values: Any) -> Array:
        return np.asarray(values, dtype=float)

    def _point(self, index: int) -> Array:
        return self.floats.rows[:, index]

    def _lowest_point(self, constant: Any, coefficients: Array) -> tuple[int, Any]:
        values = coefficients @ self.floats.rows
        return int(values.argmin()), values.min() + constant

    def _row(self, r: int) -> Array:
        return self.inverse[r].copy()

    def _solve(self, vector: Array) -> Array:
        return self.inverse @ vector

    def _pivot(self, r: int, direction: Array) -> None:
        row, moved = self.inverse[r] / direction[r], np.flatnonzero(direction)
        self.inverse[moved] -= direction[moved, None] * row
        self.inverse[r] = row


class BallSimplex(Simplex):
    """On the midpoints of balls, at the working precision."""

    def __init__(self, table: Table, lows: Array, highs: Array, is_range: Sequence[bool]) -> None:
        super().__init__(lows, highs, is_range)
        self.table, self.floats = table, grid_from_balls(FLOATS, table, None, ([], []), 53).features
        self.tolerance, self.nudge, self.margin = (arb((1, -(ctx.prec // part))) for part in (2, 3, 4))
        self.inverse = arb_mat(self.size, self.size, 1)

    def _numbers(self, values: Any) -> Array:
        return objects(arb(each).mid() for each in (values.tolist() if isinstance(values, np.ndarray) else values))

    def _point(self, index: int) -> Array:
        return objects(self.table.at(index))

    def _lowest_point(self, constant: Any, coefficients: Array) -> tuple[int, Any]:
        """Floats settle most calls. Balls look only at the points that floats leave in doubt."""
        rough = self.floats.combine(FLOATS.from_balls(coefficients)) + float(constant)
        noise, index = 1e-14 * self.size**2, int(rough.argmin())
        if abs(rough[index]) >= noise:
            return index, arb(rough[index])
        doubtful = np.flatnonzero(rough < noise)
        values = self.table.combine(coefficients.tolist(), doubtful) + constant
        return int(doubtful[lowest := values.argmin()]), values[lowest].mid()

    def _row(self, r: int) -> Array:
        return objects(self.inverse[r, c] for c in range(self.size))

    def _solve(self, vector: Array) -> Array:
        return objects((self.inverse * column(vector.tolist())).mid().entries())

    def _pivot(self, r: int, direction: Array) -> None:
        factors = direction / direction[r]
        factors[r] -= 1 / direction[r]
        self.inverse = (self.inverse - column(factors.tolist()) * arb_mat([self._row(r).tolist()])).mid()
