"""The maximum-entropy law of binary variables with given means and pairwise moments."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from maxent_sym.energy.fitting.approximate import MomentError, moment_error
from maxent_sym.energy.fitting.fit import Fit, fit_targets
from maxent_sym.energy.fitting.law import entropy_of, independent_entropy
from maxent_sym.energy.options import Coding, Method, check_listable, choice, generator, whole_number
from maxent_sym.energy.reporting.exclusion import Exclusion
from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.data import Labels, SpinData, as_spins, in_order, read_spins
from maxent_sym.energy.spins.targets import from_data, from_moments
from maxent_sym.errors import InputError
from maxent_sym.model.files import PathLike
from maxent_sym.model.text import quoted

_MAX_SAMPLED_CELLS = 10**9


class Status(StrEnum):
    INTERIOR = "interior"
    BOUNDARY = "boundary"
    UNVERIFIED = "unverified"


class Parameters(NamedTuple):
    """Of the energy `-h . x - x . J . x / 2`. `J` is symmetric, with a diagonal of 0."""

    h: np.ndarray
    J: np.ndarray

    @classmethod
    def of(cls, theta: np.ndarray) -> "Parameters":
        matrix = quadratic.to_matrix(theta)
        matrix.flags.writeable = False
        return cls(matrix[0, 1:], matrix[1:, 1:])


@dataclass(frozen=True, eq=False, repr=False)
class Ising:
    """The law `p(x) = exp(h . x + x . J . x / 2) / Z` of spins of -1 and +1, from `fit` or `from_moments`.

    On a boundary it is the limit of such laws: `excluded` names the states that it never shows, and the
    parameters that have no finite limit are infinite or NaN.

    >>> model = Ising.fit([[0, 0], [0, 1], [1, 0], [1, 1]], weights=[4, 1, 1, 4])
    >>> str(model.status), round(float(model.J[0, 1]), 6)
    ('interior', 0.693147)
    """

    names: tuple[str, ...]
    labels: tuple[Labels, ...]
    """For each spin, the data's values that were coded as -1 and +1."""
    _data: SpinData | None
    _fit: Fit

    @classmethod
    def fit(
        cls,
        data: Any,
        *,
        weights: Any = None,
        columns: Any = None,
        tolerance: Any = None,
        digits: int | None = None,
        method: str = "auto",
        rng: Any = None,
    ) -> "Ising":
        """Fit two-valued columns: a CSV file's path, an array, a mapping of columns or a DataFrame.

        `weights` is a column's name or one number for each row. `columns` holds names, positions or ranges
        such as `"V1:V16"`. Rows with a missing value are left out. `tolerance` lets each average miss by a
        number or, if "auto", by its standard error. `digits` has the parameters certified. `method` is
        "exact" (the default up to 36 spins), "pseudolikelihood" (the default beyond) or "montecarlo", which
        refines that with the random numbers of `rng`.
        """
        spins = read_spins(data, columns, weights)
        fit = fit_targets(from_data(spins), spins.names, tolerance, digits, method, rng)
        return cls(spins.names, spins.labels, spins, fit)

    @classmethod
    def from_moments(
        cls,
        means: Any,
        second_moments: Any,
        *,
        names: Sequence[str] | None = None,
        samples: float | None = None,
        tolerance: Any = None,
        digits: int | None = None,
        method: str = "auto",
        rng: Any = None,
    ) -> "Ising":
        """Fit `means[i] = E[x_i]` and `second_moments[i, j] = E[x_i x_j]`, or raise `InfeasibleError`.

        `samples` is the number of observations behind them. The other options are those of `fit`.
        """
        if (columns := getattr(second_moments, "columns", None)) is not None:
            order = list(map(str, columns))
            means, second_moments = in_order(means, order), in_order(second_moments, order, rows=True)
        targets = from_moments(means, second_moments, samples)
        given = columns if names is None else names
        known = tuple(f"x{k + 1}" for k in range(targets.n)) if given is None else tuple(map(str, given))
        if len(set(known)) != targets.n or len(known) != targets.n:
            raise InputError(f"The names are {quoted(known)}. Give {targets.n} different names.")
        return cls(known, ((-1, 1),) * targets.n, None, fit_targets(targets, known, tolerance, digits, method, rng))

    @classmethod
    def _derivation(cls) -> Any:
        from maxent_sym.symbolic.ising import IsingDerivation

        return IsingDerivation()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @property
    def h(self) -> np.ndarray:
        return self._spin_parameters.h

    @property
    def J(self) -> np.ndarray:
        return self._spin_parameters.J

    def parameters(self, coding: str = "spin") -> Parameters:
        """`h` and `J` for variables of -1 and +1 ("spin"), or of 0 and 1 ("binary")."""
        return self._spin_parameters if choice(Coding, coding, "coding") == Coding.SPIN else self._binary_parameters

    @cached_property
    def _spin_parameters(self) -> Parameters:
        return Parameters.of(self._fit.parameters(binary=False))

    @cached_property
    def _binary_parameters(self) -> Parameters:
        return Parameters.of(self._fit.parameters(binary=True))

    @property
    def method(self) -> Method:
        return self._fit.method

    @property
    def digits(self) -> int | None:
        return self._fit.digits

    @property
    def status(self) -> Status:
        """On a boundary if a state is proved to be excluded, and interior on evidence that none is."""
        if self._fit.law.witnesses or len(self._fit.copies.originals) < len(self.names):
            return Status.BOUNDARY
        return Status.INTERIOR if self.settled else Status.UNVERIFIED

    @property
    def settled(self) -> bool:
        """Whether there is evidence that no state is excluded beyond those in `excluded`."""
        return self._fit.law.settled or self.certified

    @property
    def approximate(self) -> bool:
        return self.method != Method.EXACT or self._fit.law.miss is not None

    @property
    def certified(self) -> bool:
        return self._fit.solution is not None and self._fit.solution.certified

    @cached_property
    def excluded(self) -> tuple[Exclusion, ...]:
        own = (witness.among(self._fit.copies.originals) for witness in self._fit.law.witnesses)
        return tuple(Exclusion(witness, self.names, self.labels) for witness in (*self._fit.copies.witnesses(), *own))

    @property
    def log_partition(self) -> Any:
        """ln Z for spins of -1 and +1. None on a boundary, or if the fit is approximate."""
        if self.status == Status.BOUNDARY or (self._fit.law.loose.any() and not self.certified):
            return None
        return self._fit.law.log_partition if self._fit.solution is None else self._fit.solution.log_partition

    @property
    def entropy(self) -> Any:
        """In nats. None if the fit is approximate."""
        return self._fit.law.entropy if self._fit.solution is None else self._fit.solution.entropy

    @property
    def multi_information_share(self) -> float | None:
        """`(S_independent - S_model) / (S_independent - S_data)`, with plain frequencies in `S_data`."""
        if self._fit.targets.shares is None or self._fit.law.entropy is None:
            return None
        independent = independent_entropy(self._fit.targets.means[1 : len(self.names) + 1])
        whole = independent - entropy_of(self._fit.targets.shares)
        return (independent - self._fit.law.entropy) / whole if whole > 1e-12 else None

    @property
    def error(self) -> float | None:
        """The estimated error of the finite `h` and `J` in floats. None if the fit is approximate."""
        return self._fit.law.error

    @cached_property
    def moment_error(self) -> MomentError | None:
        """How well an approximate fit meets its targets. Past the exact limit, Monte Carlo measures it on first use."""
        if not self.approximate:
            return None
        return moment_error(self._fit.law, self._fit.own_targets, generator(self._fit.seed))

    @property
    def rows(self) -> int | None:
        """How many complete rows of positive weight were fitted."""
        return None if self._data is None else len(self._data.pattern_of)

    @property
    def left_out(self) -> int | None:
        """How many rows had a missing value."""
        return None if self._data is None else self._data.left_out

    @property
    def states(self) -> np.ndarray:
        """Every state, in the order of `itertools.product((-1, 1), repeat=N)`."""
        check_listable(len(self.names), "probability(states)")
        return quadratic.cube(len(self.names)).astype(int)

    @property
    def probabilities(self) -> np.ndarray:
        """Of each of `states`, in floats."""
        check_listable(len(self.names), "probability(states)")
        return self._fit.probabilities(quadratic.cube(len(self.names)))

    def probability(self, states: Any) -> Any:
        """Of one state or of each row, given as -1 and +1, as 0 and 1, or in the data's own values."""
        spins = as_spins(in_order(states, self.names), self.labels)
        return self._fit.probabilities(spins.reshape(-1, len(self.names))).reshape(spins.shape[:-1])[()]

    def sample(self, size: int, *, rng: Any = None, coding: str = "spin") -> np.ndarray:
        """`size` rows. They are exact and independent, or from Gibbs chains if the fit is approximate."""
        count = whole_number(size, "size", 0, _MAX_SAMPLED_CELLS // len(self.names))
        binary = choice(Coding, coding, "coding") == Coding.BINARY
        spins = self._fit.copies.expand(self._fit.law.sampler.sample(self._fit.law.theta, count, generator(rng)))
        return (spins > 0 if binary else spins).astype(int)

    def plot(self, path: PathLike | None = None, *, coding: str = "spin", rng: Any = 0) -> Any:
        """Draw the couplings, and the model against the data on statistics that were not fitted."""
        from maxent_sym.energy.reporting.figure import plot

        return plot(self, path, coding, rng)

    def __repr__(self) -> str:
        from maxent_sym.energy.reporting.report import text

        return text(self)
