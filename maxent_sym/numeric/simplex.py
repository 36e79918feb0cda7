"""Where the targets lie relative to the hull of the observables: the simplex method at many digits.

Each point is a column `(1, g(x))`, and each finite end of a range is a row with a slack column. The targets
`b` admit a law that is positive everywhere exactly when `b` is inside the cone of the columns. With `c`
inside the cone, minimise `e` such that `b + e c` is in it: the last basis gives the facet that `b` is
beyond or on. The result only says which points and constraints define that facet.
"""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat, ctx

from maxent_sym.certify.basis import column
from maxent_sym.certify.tables import Table
from maxent_sym.model.balls import largest, objects
from maxent_sym.numeric.arithmetic import FLOATS
from maxent_sym.numeric.grid import grid_from_balls

_log = logging.getLogger(__name__)


class Row(NamedTuple):
    feature: int
    target: arb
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


class Simplex:
    """A basis and its inverse. Row 0 is the total mass. Column `-1 - r` is the slack of row `r`."""

    def __init__(self, table: Table, rows: Sequence[Row]) -> None:
        self.table, self.rows = table, [Row(-1, arb(1)), *rows]
        self.floats = grid_from_balls(FLOATS, table, None, ([], []), 53).features
        self.tolerance = arb((1, -(ctx.prec // 2)))
        size = len(self.rows)
        self.inverse = arb_mat(size, size, [int(r == c) for r in range(size) for c in range(size)])
        self.basis: list[int | None] = [None] * size

    def eliminate(self) -> dict[int, Plane]:
        """Fill the basis row by row. Returns, for each feature that earlier ones determine, the relation."""
        relations = {}
        for r, row in enumerate(self.rows):
            if row.slack:
                self._pivot(r, -1 - r, self._solve(self._column(-1 - r)))
                continue
            weights = self._row(r)
            index, value = max((self._most_negative(each) for each in (weights, -weights)), key=lambda e: -e[1])
            if value < 0:
                self._pivot(r, index, self._solve(self._column(index)))
            else:
                relations[row.feature] = self._plane(weights, [s for s in range(r) if self.basis[s] is not None], r)
        return relations

    def separate(self) -> Plane | None:
        """The facet that the targets are beyond or within rounding of, or None if they are well inside.

        Call `eliminate` first, on rows that have no relation.
        """
        size = len(self.rows)
        # Unequal weights, and a nudge that is far below `margin`, keep degenerate targets from cycling.
        inside = objects(arb(1 + (0.618034 * r) % 1) for r in range(size))
        nudge = objects(arb((0.754878 * (r + 1)) % 1) * arb((1, -(ctx.prec // 3))) for r in range(size))
        margin = arb((1, -(ctx.prec // 4)))
        values = self._solve([row.target for row in self.rows]) + nudge
        entering, direction, goal = None, -inside, int((values / inside).argmin())
        leaving = goal
        for count in range(200 * size + 2000):
            amount = (values[leaving] / direction[leaving]).mid()
            values = objects(each.mid() for each in values - amount * direction)
            values[leaving] = amount
            self._pivot(leaving, entering, direction)
            if values[goal] < -margin:
                return None
            _log.info("locating the targets, pivot %d", count)
            weights = -self._row(goal)
            entering, value = self._most_negative(weights, slacks=True)
            if not value < 0:
                break
            direction = self._solve(self._column(entering))
            noise = self.tolerance * largest(direction)
            blocking = [r for r in range(size) if r != goal and direction[r] > noise]
            if not blocking:
                return None
            leaving = min(blocking, key=lambda r: values[r] / direction[r])
        tight = [r for r in range(size) if -1 - r not in self.basis]
        return self._plane(weights, tight)._replace(mean=-values[goal] if values[goal] > margin else arb(0))

    def _plane(self, weights: Any, rows: list[int], *more: int) -> Plane:
        features = sorted({self.rows[r].feature for r in (*rows, *more)} - {-1})
        points = [index for index in self.basis if index is not None and index >= 0]
        return Plane(features, points, [weights[0], *self._per_feature(weights)], arb(0))

    def _per_feature(self, weights: Any) -> list[arb]:
        coefficients = [arb(0)] * self.table.size
        for row, weight in zip(self.rows[1:], weights[1:]):
            coefficients[row.feature] += weight
        return coefficients

    def _most_negative(self, weights: Any, *, slacks: bool = False) -> tuple[int, arb]:
        """The column on which `weights` is most negative, and a value of 0 if that is only rounding.

        Floats settle most calls. Balls look only at the points that floats leave in doubt.
        """
        weights = weights / largest(weights)
        coefficients = self._per_feature(weights)
        rough = self.floats.combine(FLOATS.from_balls(coefficients)) + float(weights[0])
        noise, index = 1e-14 * len(weights) ** 2, int(rough.argmin())
        options = [(-1 - r, weights[r] * row.slack) for r, row in enumerate(self.rows) if slacks and row.slack]
        if rough[index] < -noise:
            options.append((index, arb(rough[index])))
        elif len(doubtful := np.flatnonzero(rough < noise)):
            values = self.table.combine(coefficients, doubtful) + weights[0]
            options.append((int(doubtful[values.argmin()]), values.min().mid()))
        index, value = min(options, key=lambda option: option[1], default=(0, arb(0)))
        return index, value if value < -self.tolerance else arb(0)

    def _column(self, index: int) -> list[arb]:
        if index < 0:
            return [arb(row.slack if r == -1 - index else 0) for r, row in enumerate(self.rows)]
        features = [*self.table.at(index), arb(1)]
        return [features[row.feature] for row in self.rows]

    def _row(self, r: int) -> Any:
        return objects(self.inverse[r, c] for c in range(len(self.rows)))

    def _solve(self, vector: list[arb]) -> Any:
        return objects((self.inverse * column(vector)).mid().entries())

    def _pivot(self, r: int, entering: int | None, direction: Any) -> None:
        factors = direction / direction[r]
        factors[r] -= 1 / direction[r]
        self.inverse = (self.inverse - column(factors.tolist()) * arb_mat([self._row(r).tolist()])).mid()
        self.basis[r] = entering
