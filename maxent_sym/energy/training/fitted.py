"""A trained energy, and the law that it gives."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy
from sympy import Expr

from maxent_sym.energy.options import generator, whole_number
from maxent_sym.energy.training.domain import Nodes
from maxent_sym.energy.training.optimisers import Optimum
from maxent_sym.errors import InputError
from maxent_sym.model.text import printable, quoted

if TYPE_CHECKING:
    from maxent_sym.energy.model import EnergyModel

_CLAIMS = {
    Optimum.GLOBAL: "the global optimum, since the energy is linear in its parameters",
    Optimum.LOCAL: "a local optimum; another may be better",
    Optimum.STATIONARY: "a stationary point with a flat direction, so parameters are redundant or diverge",
    Optimum.UNCONVERGED: "no optimum was confirmed; the parameters may diverge, or rest at a kink",
}


@dataclass(frozen=True, eq=False, repr=False)
class EnergyFit:
    """A trained `EnergyModel`, in floats. `fit["a"]` is the value of the parameter `a`."""

    model: "EnergyModel"
    values: tuple[float, ...]
    """In the order of `model.parameters`."""
    optimum: Optimum
    log_likelihood: float
    """The mean over the observations."""
    left_out: int
    quadrature_error: float | None
    """On an interval, an estimate of the error of ln Z, from a finer and a wider rule."""
    _nodes: Nodes

    def __reduce__(self) -> tuple[Any, ...]:
        return EnergyFit, tuple(getattr(self, field.name) for field in fields(self))

    def __getitem__(self, parameter: Any) -> float:
        return dict(zip(map(str, self.model.parameters), self.values))[str(parameter)]

    @property
    def parameters(self) -> dict[Expr, float]:
        return dict(zip(self.model.parameters, self.values))

    @property
    def energy(self) -> Expr:
        return self.model.energy.xreplace({symbol: sympy.Float(value) for symbol, value in self.parameters.items()})

    @cached_property
    def _law(self) -> tuple[float, np.ndarray]:
        return self.model._compiled.law(self._nodes, np.array(self.values))

    @property
    def log_partition(self) -> float:
        return float(self._law[0])

    @property
    def entropy(self) -> float:
        """In nats. On an interval it is the differential entropy."""
        p, weights = self._law[1][self._law[1] > 0], self._nodes.weights[self._law[1] > 0]
        return float(p @ (np.log(weights) - np.log(p)))

    @property
    def probabilities(self) -> np.ndarray | None:
        """In the support's order, which for spins is that of `Ising.states`. None on an interval."""
        return self._law[1].copy() if self.model._domain.is_finite else None

    def density(self, *coordinates: Any) -> Any:
        """The probability or density, given a number or an array for each variable. 0 off the support."""
        if len(coordinates) != len(self.model.variables):
            raise InputError(f"Give one number or array for each of {quoted(self.model.variables)}.")
        arrays = np.array(np.broadcast_arrays(*coordinates), float)
        points = arrays.reshape(len(arrays), -1)
        energies = np.where(
            self.model._domain.holds(points), self.model._compiled(points, np.array(self.values)), np.inf
        )
        return np.exp(-energies - self.log_partition).reshape(arrays.shape[1:])[()]

    def sample(self, size: int, *, rng: Any = None) -> np.ndarray:
        """Exactly on a finite support, and on an interval from the law that is flat on each node's cell."""
        (points, weights), random = self._nodes, generator(rng)
        drawn = random.choice(len(weights), whole_number(size, "size", 0, 10**8), p=self._law[1])
        if self.model._domain.is_finite:
            return points[0, drawn] if len(points) == 1 else points[:, drawn].T
        return np.clip(points[0, drawn] + weights[drawn] * (random.random(size) - 0.5), *self.model._domain.ends)

    def __repr__(self) -> str:
        rows = [
            ("Mean log-likelihood", self.log_likelihood),
            *zip(map(str, self.model.parameters), self.values),
        ]
        width = max(len(name) for name, _ in rows)
        lines = [f"Energy model on {self.model._domain}: {_CLAIMS[self.optimum]}"]
        lines += [f"{self.left_out:,} rows were left out for a missing value."] * bool(self.left_out)
        return "\n".join(map(printable, [*lines, *(f"{name:<{width}}  {value: .8g}" for name, value in rows)]))
