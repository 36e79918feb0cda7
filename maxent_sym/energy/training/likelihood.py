"""A SymPy energy and its gradient as NumPy functions, and the likelihood that they give."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy
from sympy import Expr

from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.training.domain import Nodes
from maxent_sym.errors import InputError
from maxent_sym.model.text import quoted


class Softplus(sympy.Function):
    """`log(1 + exp(u))`, in a form whose value and slope do not overflow."""

    def fdiff(self, argindex: int = 1) -> Expr:
        return (1 + sympy.tanh(self.args[0] / 2)) / 2


class Energy:
    """Functions of an array of points, with one row for each variable, and of the parameters."""

    def __init__(self, energy: Expr, variables: Sequence[Expr], parameters: Sequence[Expr]) -> None:
        # Real dummies differentiate Abs rightly, and keep users' names out of the generated code.
        x, theta = ([sympy.Dummy(real=True) for _ in symbols] for symbols in (variables, parameters))
        stable = energy.xreplace(dict(zip([*variables, *parameters], [*x, *theta]))).replace(sympy.log, _stable_log)
        gradient = [stable.diff(t) for t in theta]
        self.parameter_count = len(theta)
        self.is_linear = not any(each.has(*theta) for each in gradient)
        modules = [{"Softplus": lambda u: np.logaddexp(0, u)}, "scipy", "numpy"]
        try:
            self._energy, self._gradient = (
                sympy.lambdify([x, theta], each, modules, cse=True, docstring_limit=0) for each in (stable, gradient)
            )
            self.slopes(np.ones((len(x), 2)), np.ones(len(theta)))
            self(np.ones((len(x), 2)), np.ones(len(theta)))
        except (NameError, NotImplementedError, TypeError) as error:
            raise InputError(
                f"NumPy cannot evaluate the energy {quoted(energy)} or its gradient ({quoted(error, 100)}). "
                "Write it with elementary, real functions."
            ) from None

    @np.errstate(all="ignore")
    def __call__(self, points: np.ndarray, theta: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self._energy(points, theta), points.shape[1]).astype(float, casting="same_kind")

    @np.errstate(all="ignore")
    def slopes(self, points: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """Ma's `O_i = dE/dtheta_i`, one row for each parameter."""
        table = np.empty((len(theta), points.shape[1]))
        for row, values in zip(table, self._gradient(points, theta)):
            row[:] = values
        return table

    def law(self, nodes: Nodes, theta: np.ndarray) -> tuple[float, np.ndarray]:
        """ln Z and each node's probability. ln Z is not finite where the energy is undefined."""
        return normalised(np.log(nodes.weights) - self(nodes.points, theta))

    def mean_slopes(self, nodes: Nodes, theta: np.ndarray) -> np.ndarray:
        points, weights = nodes.points[:, nodes.weights > 0], nodes.weights[nodes.weights > 0]
        parts = quadratic.chunks(len(weights), len(theta))
        return sum((self.slopes(points[:, rows], theta) @ weights[rows] for rows in parts), np.zeros(len(theta)))

    @np.errstate(all="ignore")
    def loss(self, theta: np.ndarray, nodes: Nodes, data: Nodes) -> tuple[float, np.ndarray]:
        """Minus the mean log-likelihood, `<E>_data + ln Z`, and its gradient, `<O>_data - <O>_model`."""
        log_partition, p = self.law(nodes, theta)
        value = self(data.points, theta) @ data.weights + log_partition
        if np.isfinite(value):
            gradient = self.mean_slopes(data, theta) - self.mean_slopes(Nodes(nodes.points, p), theta)
            if np.isfinite(gradient).all():
                return value, gradient
        return np.inf, np.zeros(len(theta))


@np.errstate(all="ignore")
def normalised(exponents: np.ndarray) -> tuple[float, np.ndarray]:
    top = exponents.max()
    weights = np.exp(exponents - top)
    return top + np.log(weights.sum()), weights / weights.sum()


def _stable_log(argument: Expr) -> Any:
    scale, rest = argument.as_coeff_Mul()
    if isinstance(rest, sympy.cosh):
        return sympy.log(scale / 2) + Softplus(2 * rest.args[0]) - rest.args[0]
    if isinstance(argument - 1, sympy.exp):
        return Softplus((argument - 1).args[0])
    return sympy.log(argument)
