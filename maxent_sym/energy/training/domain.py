"""Where an energy lives, as nodes with weights: every point of a finite support, or a rule on an interval."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sympy import Interval

from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.data import read_spins
from maxent_sym.energy.spins.targets import from_data
from maxent_sym.errors import InputError
from maxent_sym.model.data.table import complete, read_table
from maxent_sym.model.support import Points, as_support, describe, dimension
from maxent_sym.model.text import quoted

MAX_SPINS = 20
FAR = 1e30
"""How many widths of the data away the tails are looked at."""
GAUSS_POINTS = 16


class Nodes(NamedTuple):
    """One row of `points` for each variable, and one column for each weight."""

    points: np.ndarray
    weights: np.ndarray


class Sample(NamedTuple):
    """Distinct observations with weights that sum to 1."""

    nodes: Nodes
    left_out: int


@dataclass(frozen=True)
class Domain:
    """`support` is None for spins."""

    support: Points | Interval | None
    dimension: int

    @classmethod
    def of(cls, support: Any, variable_count: int) -> "Domain":
        if isinstance(support, str) and support.strip().lower() == "spins":
            if variable_count > MAX_SPINS:
                raise InputError(
                    f"An energy of spins is summed exactly, for at most {MAX_SPINS}, not {variable_count}."
                )
            return cls(None, variable_count)
        where: Any = as_support(support, {})
        parts = where.columns if isinstance(where, Points) else [where] * isinstance(where, Interval)
        if not parts or any(part.free_symbols for part in parts):
            raise InputError(
                f"An energy cannot live on {describe(where)}. Give finitely many numeric points, "
                '"spins" or an Interval with numeric ends.'
            )
        if dimension(where) != variable_count:
            raise InputError(
                f"The support's points have {dimension(where)} coordinates, and the variables number "
                f"{variable_count}. Name them in order with variables=."
            )
        return cls(where, variable_count)

    @property
    def is_finite(self) -> bool:
        return not isinstance(self.support, Interval)

    @property
    def ends(self) -> tuple[float, float]:
        assert isinstance(self.support, Interval)
        return float(self.support.start), float(self.support.end)

    def __str__(self) -> str:
        return f"{self.dimension} spins" if self.support is None else describe(self.support)

    def all_points(self) -> Nodes:
        if self.support is None:
            points = np.array(quadratic.cube(self.dimension).T, float, order="C")
        else:
            points = np.array([column.floats for column in self.support.columns])
        return Nodes(points, np.ones(points.shape[1]))

    def holds(self, points: np.ndarray) -> np.ndarray:
        if self.support is None:
            return (np.abs(points) == 1).all(axis=0)
        if not self.is_finite:
            return (self.ends[0] <= points[0]) & (points[0] <= self.ends[1])
        known = self.all_points().points
        ids = np.unique(np.hstack([known, points]), axis=1, return_inverse=True)[1].ravel()
        return np.isin(ids[known.shape[1] :], ids[: known.shape[1]])

    def rule(self, data: Nodes, level: int, reach: float) -> Nodes:
        """Gauss panels that follow the data, shrink to a finite end, and grow to `reach` widths away."""
        x, (low, high) = data.points[0], self.ends
        width = np.ptp(x) or abs(x[0]) or 1.0
        shares = np.linspace(0, 1, 8 * 2**level + 1)
        quantiles = np.interp(shares, np.cumsum(data.weights) - data.weights / 2, x)
        growth = 1 + 0.5 / 2 ** (level / 2)
        steps = np.log(FAR) / np.log(growth)
        outwards = width / 64 * growth ** np.arange(steps + 30)
        low = low if np.isfinite(low) else x[0] - reach * width
        high = high if np.isfinite(high) else x[-1] + reach * width
        edges = [[low, high], quantiles, x[0] + shares * np.ptp(x), x[0] - outwards, x[-1] + outwards]
        for end, inwards in zip(self.ends, (1, -1)):
            if np.isfinite(end):
                gaps = min(high - low, max(abs(x[0] - end), abs(x[-1] - end), width)) * 0.4 ** np.arange(
                    150 + 50 * level
                )
                edges.append(end + inwards * gaps[gaps > max(1e-13 * abs(end), 1e-280)])
        cuts = np.unique(np.clip(np.concatenate(edges), low, high))
        nodes, weights = np.polynomial.legendre.leggauss(GAUSS_POINTS)
        halves = np.diff(cuts)[:, None] / 2
        return Nodes((cuts[:-1, None] + halves * (1 + nodes)).reshape(1, -1), (halves * weights).ravel())

    def read(self, data: Any, names: list[str], columns: Any, weights: Any) -> Sample:
        """Columns are taken by the variables' names if the data have those, and otherwise in order."""
        table = read_table(data)
        if columns is None and table.named and {*names} <= {*table.names}:
            columns = names
        if self.support is None:
            spins = read_spins(table, columns, weights)
            self._check_width(len(spins.names))
            shares = from_data(spins).shares
            assert shares is not None
            return Sample(Nodes(spins.patterns.T.astype(float), shares), spins.left_out)
        positions = table.all_but(table.weights_position(weights)) if columns is None else table.positions(columns)
        chosen = list(map(table.at, positions))
        self._check_width(len(chosen))
        kept, left_out = complete(chosen if weights is None else [*chosen, table.weights(weights)])
        values = np.array([column.floats() for column in kept])
        counts = np.ones(values.shape[1]) if weights is None else values[-1]
        if not counts.any():
            raise InputError("Every weight is 0. Give some row a positive weight.")
        values, counts = values[: self.dimension, counts > 0], counts[counts > 0] / counts.max()
        points, inverse = np.unique(values[0] if len(values) == 1 else values, axis=-1, return_inverse=True)
        points = points.reshape(self.dimension, -1)
        for stray in points[:, ~self.holds(points)].T[:1]:
            raise InputError(
                f"The observation {quoted(', '.join(map(str, stray)))} is not in the support {self}. "
                "Widen the support, or correct the data."
            )
        return Sample(Nodes(points, np.bincount(inverse.ravel(), counts) / counts.sum()), left_out)

    def _check_width(self, width: int) -> None:
        if width != self.dimension:
            raise InputError(
                f"The data have {width} columns, and the energy has {self.dimension} variables. Choose with columns=."
            )
