"""Any energy, trained by maximum likelihood."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy
from sympy import Expr, Indexed, Symbol
from sympy.core.function import AppliedUndef

from maxent_sym.energy.options import generator, whole_number
from maxent_sym.energy.training.domain import FAR, GAUSS_POINTS, Domain, Nodes
from maxent_sym.energy.training.fitted import EnergyFit
from maxent_sym.energy.training.likelihood import Energy, normalised
from maxent_sym.energy.training.optimisers import Trained, train, train_linear
from maxent_sym.errors import InputError, UndecidedError
from maxent_sym.model.expression import NAME, parse
from maxent_sym.model.numbers import exact
from maxent_sym.model.operations import CONSTANTS
from maxent_sym.model.text import quoted

METHODS = ("BFGS", "L-BFGS-B", "CG")
MAX_PARAMETERS = 2000
MAX_TABLE = 10**8
_QUADRATURE_GOAL = 1e-11
_QUADRATURE_LIMIT = 1e-5
_MAX_LEVEL = 6
_PLACEHOLDER = sympy.Dummy()


@dataclass(frozen=True, init=False, repr=False)
class EnergyModel:
    """The laws `p(x) = exp(-energy) / Z` on `support`: finitely many points, `"spins"` or an `Interval`.

    `energy` is a SymPy expression or text. The `variables` are by default `x`, or `x1`, `x2` and so on, and
    the `parameters` are its other symbols. One that is declared positive stays so.

    >>> model = EnergyModel("-a*x", range(1, 7))
    >>> model.gradient
    (-x,)
    >>> round(model.fit([4, 5])["a"], 8)
    0.37104894
    """

    energy: Expr
    variables: tuple[Expr, ...]
    parameters: tuple[Expr, ...]
    _domain: Domain

    def __init__(self, energy: Any, support: Any, *, variables: Any = None, parameters: Any = None) -> None:
        expression = _expression(energy)
        indexed = expression.atoms(Indexed)
        plain = expression.xreplace(dict.fromkeys(indexed, _PLACEHOLDER)).free_symbols - {_PLACEHOLDER}
        symbols = {str(symbol): symbol for symbol in sorted(indexed | plain, key=_natural)}
        if len(symbols) < len(indexed | plain):
            raise InputError("Two symbols in the energy have one name and different assumptions. Use one of them.")
        theta = None if parameters is None else _named(parameters, symbols)
        if variables is not None:
            x = _named(variables, symbols)
        elif theta is not None:
            x = tuple(symbol for symbol in symbols.values() if symbol not in theta)
        else:
            x = tuple(symbol for name, symbol in symbols.items() if re.fullmatch(r"x(_?\d+|\[\d+\])?", name))
        theta = tuple(symbol for symbol in symbols.values() if symbol not in x) if theta is None else theta
        if not x or not 0 < len(theta) <= MAX_PARAMETERS or len({*x, *theta}) < len(x) + len(theta):
            raise InputError(
                f"The energy has the variables {quoted(x)} and the parameters {quoted(theta)}. "
                f"It needs at least one of each, none twice, and at most {MAX_PARAMETERS:,} parameters. "
                "Name them with variables=."
            )
        for stray in sorted({*symbols.values()} - {*x, *theta}, key=_natural)[:1]:
            raise InputError(f"{quoted(stray)} is neither a variable nor a parameter. Add it to one of them.")
        self.__dict__.update(energy=expression, variables=x, parameters=theta, _domain=Domain.of(support, len(x)))

    def __reduce__(self) -> tuple[Any, ...]:
        support = "spins" if self._domain.support is None else self._domain.support
        return partial(EnergyModel, variables=self.variables, parameters=self.parameters), (
            self.energy,
            support,
        )

    def __repr__(self) -> str:
        return f"EnergyModel({quoted(self.energy, 200)} on {self._domain})"

    @cached_property
    def gradient(self) -> tuple[Expr, ...]:
        """`O_i = dE/dtheta_i`, for each of the `parameters`."""
        real = {symbol: sympy.Dummy(real=True) for symbol in (*self.variables, *self.parameters)}
        back = {dummy: symbol for symbol, dummy in real.items()}
        return tuple(self.energy.xreplace(real).diff(real[each]).xreplace(back) for each in self.parameters)

    @property
    def likelihood_gradient(self) -> tuple[Expr, ...]:
        """`<O_i>_model - <O_i>_data`, the gradient of the mean log-likelihood."""
        model, data = sympy.Function("E_model"), sympy.Function("E_data")
        return tuple(model(slope) - data(slope) for slope in self.gradient)

    @property
    def is_linear(self) -> bool:
        return self._compiled.is_linear

    @cached_property
    def _compiled(self) -> Energy:
        return Energy(self.energy, self.variables, self.parameters)

    def fit(
        self,
        data: Any,
        *,
        weights: Any = None,
        columns: Any = None,
        start: Mapping[Any, Any] | Sequence[Any] | None = None,
        restarts: int | None = None,
        method: str = "BFGS",
        rng: Any = 0,
    ) -> EnergyFit:
        """Maximise the likelihood of `data`: a CSV file's path, an array, a mapping or a DataFrame.

        A nonlinear energy is trained by the SciPy `method` from `start` and from `restarts` random points: by
        default 8 without a start, and none with one. A linear energy needs no start.
        """
        if method not in METHODS:
            raise InputError(f"The method is {quoted(method)}. Choose one of: {', '.join(METHODS)}.")
        observed, left_out = self._domain.read(data, list(map(str, self.variables)), columns, weights)
        count = (
            (8 if start is None else 0)
            if restarts is None
            else whole_number(restarts, "restarts", start is None, 10_000)
        )
        positive = np.array([bool(each.is_positive) for each in self.parameters])
        starts = self._starts(start, count, positive, observed, generator(rng))

        def trained(nodes: Nodes, last: Trained | None = None) -> Trained:
            if len(nodes.weights) * len(positive) > MAX_TABLE:
                raise InputError(f"Points times parameters exceed the limit of {MAX_TABLE:,}. Use fewer of either.")
            if self.is_linear and ((found := train_linear(self._compiled, nodes, observed)).theta[positive] > 0).all():
                return found
            return train(self._compiled, nodes, observed, starts if last is None else [last.theta], positive, method)

        if self._domain.is_finite:
            nodes, error = self._domain.all_points(), None
            found = trained(nodes)
        else:
            nodes, found, error = self._on_interval(trained, observed)
        value = self._compiled.loss(found.theta, nodes, observed)[0]
        return EnergyFit(self, tuple(found.theta.tolist()), found.optimum, -float(value), left_out, error, nodes)

    def _starts(self, start: Any, count: int, positive: np.ndarray, data: Nodes, rng: np.random.Generator) -> Any:
        points = rng.standard_normal((count + 1, len(positive)))
        points[:, positive] = np.exp(points[:, positive])
        # Every other start has the data's scale, as a location or a width would.
        points[2::2] *= np.sqrt((data.points**2 @ data.weights).mean()) or 1
        if start is None:
            return points[1:]
        names = list(map(str, self.parameters))
        given = {str(key): x for key, x in start.items()} if isinstance(start, Mapping) else None
        if given is None and isinstance(start, Sequence | np.ndarray) and len(start) == len(names):
            given = dict(zip(names, start))
        if given is None or not {*given} <= {*names}:
            raise InputError(
                f"start is {quoted(start)}. Give values for {quoted(self.parameters, 200)}, by name or in order."
            )
        for name, value in given.items():
            points[0, names.index(name)] = exact(value, f"The start of {name}")
        if (points[0, positive] <= 0).any():
            raise InputError(f"start is {quoted(start)}. Start each positive parameter above 0.")
        return points

    def _on_interval(self, trained: Any, data: Nodes) -> tuple[Nodes, Trained, float]:
        """Train on ever finer and wider rules, until neither a finer nor a far wider one changes ln Z."""
        level, reach, found = 0, 2.0, None
        while True:
            nodes = self._domain.rule(data, level, reach)
            found = trained(nodes, found)
            log_partition = self._compiled.law(nodes, found.theta)[0]
            finer = self._compiled.law(self._domain.rule(data, level + 1, reach), found.theta)[0]
            far = self._domain.rule(data, level, FAR)
            # Far out, an energy that overflows into NaN is taken to be large.
            energies = np.nan_to_num(self._compiled(far.points, found.theta), nan=np.inf, posinf=np.inf)
            coarseness, tail = (
                abs(finer - log_partition),
                abs(normalised(np.log(far.weights) - energies)[0] - log_partition),
            )
            widen, refine = not tail < max(_QUADRATURE_GOAL, coarseness), not coarseness < _QUADRATURE_GOAL
            if widen and reach < FAR**0.8:
                reach = min(4 * reach**2, FAR**0.8)
            elif refine and level < _MAX_LEVEL:
                level += 1
            elif coarseness + tail < _QUADRATURE_LIMIT:
                # No rule in floats sees into the last panel at a singular end.
                p = self._compiled.law(nodes, found.theta)[1]
                return (
                    nodes,
                    found,
                    float(coarseness + tail + p[:GAUSS_POINTS].sum() + p[-GAUSS_POINTS:].sum()),
                )
            else:
                raise UndecidedError(
                    f"The integral of exp(-energy) over {self._domain} does not settle at the parameters that "
                    "training reaches, so the likelihood may have no maximum. "
                    "Use a bounded interval, or another start or energy."
                )


def _expression(energy: Any) -> Expr:
    if isinstance(energy, str):
        found = re.findall(rf"(?<![\w.])({NAME})\b(?!\s*\()", energy)
        energy = parse(energy, {name: Symbol(name) for name in found if name not in CONSTANTS})
    if not isinstance(energy, Expr) or energy.is_Matrix or energy.atoms(AppliedUndef):
        raise InputError(f"The energy is {quoted(energy)}. Give one SymPy expression or text, with known functions.")
    return energy.replace(lambda each: isinstance(each, sympy.Sum), lambda each: each.doit(deep=False))


def _named(given: Any, symbols: Mapping[str, Expr]) -> tuple[Expr, ...]:
    keys = (
        given.replace(",", " ").split()
        if isinstance(given, str)
        else given
        if np.iterable(given) and not isinstance(given, Symbol | Indexed)
        else [given]
    )
    return tuple(symbols.get(str(key), key if isinstance(key, Symbol | Indexed) else Symbol(str(key))) for key in keys)


def _natural(symbol: Expr) -> list[Any]:
    """So that x2 comes before x10."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", str(symbol)))]
