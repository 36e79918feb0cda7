"""The answer to a problem."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from maxent_sym.certify.enclosure import Proposal
from maxent_sym.model.files import PathLike
from maxent_sym.model.problem import Problem


class Status(StrEnum):
    INTERIOR = "interior"
    BOUNDARY = "boundary"


class ErrorBounds(NamedTuple):
    """Absolute errors, as mpmath numbers. They are proved if the solution is certified, and else estimated."""

    multipliers: tuple[Any, ...] | None
    log_partition: Any
    entropy: Any
    objective: Any
    probabilities: Any
    """One bound on the relative error of every probability. None on an infinite support."""


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The law `p = q exp(sum multipliers[k] * f_k - log_partition)`, and how far its numbers can be trusted.

    Without `digits=` the numbers are floats and read-only arrays. With it they are mpmath numbers and tuples.
    Each has a relative error of at most `10**-digits`, except a 0 that only `errors` bounds.
    """

    problem: Problem
    status: Status
    multipliers: Any
    """In the order of `problem.constraints`. None on a boundary."""
    log_partition: Any
    entropy: Any
    """Shannon's, in nats."""
    objective: Any
    """The optimal value of `-sum p ln(p/q)`."""
    probabilities: Any
    """In the order of the support. None on an infinite support."""
    digits: int
    certified: bool
    """Whether ball arithmetic proved that the maximiser exists, and proved `errors`."""
    errors: ErrorBounds
    extra_digits: int
    """How many more digits of the multipliers it takes to rebuild `p`, because their terms cancel."""
    surviving_digits: int | None
    """To first order, the digits of the multipliers that rounding the decimal targets leaves. None without any."""
    proposal: Proposal
    """The multipliers with all their working digits, and what else the checker needs."""
    formulation: str
    backend: str

    def __post_init__(self) -> None:
        for values in self.multipliers, self.probabilities:
            if isinstance(values, np.ndarray):
                values.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Solution, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    @property
    def mass(self) -> Any:
        """The zeroth moment, by which the other targets were divided."""
        return self.problem.mass

    @property
    def redundant(self) -> tuple[int, ...]:
        """The constraints that the others determine. Their multipliers are set to 0."""
        return tuple(sorted(index for index, _ in self.proposal.relations))

    @property
    def unique(self) -> bool:
        """Whether the multipliers are unique. The law always is."""
        return not self.redundant

    @cached_property
    def report(self) -> Any:
        """Every number as a decimal string, with the sentences that qualify them."""
        from maxent_sym.solution.report import report

        return report(self)

    @cached_property
    def distribution(self) -> Any:
        """The law as a frozen `scipy.stats` distribution."""
        from maxent_sym.solution.distribution.frozen import frozen

        return frozen(self)

    @cached_property
    def atoms(self) -> "Solution | None":
        """On the boundary of an infinite support, the same law on the points or stretches that carry it."""
        if self.problem.is_finite or self.status == Status.INTERIOR:
            return None
        from maxent_sym.solution.law import on_atoms

        return on_atoms(self)

    def density(self, *point: Any) -> Any:
        """The probability or the density at a point, to the solution's digits."""
        from maxent_sym.solution.law import density

        return density(self, point)

    def expectation(self, observable: Any) -> Any:
        """The mean of any observable, to the solution's digits."""
        from maxent_sym.solution.law import expectation

        return expectation(self, observable)

    def plot(self, path: PathLike | None = None, **options: Any) -> Any:
        """Draw the law, save it to `path` if one is given, and return the Matplotlib figure."""
        from maxent_sym.solution.plots.plot import plot

        return plot(self, path, **options)

    def save(self, path: PathLike) -> None:
        """Write a reference file that `load` reads and `maxent-sym verify` checks."""
        from maxent_sym.solution.references.saving import save

        save(self, path)

    def __repr__(self) -> str:
        return str(self.report)

    def _latex(self, printer: object = None) -> str:
        from maxent_sym.notation.display import solution_latex

        return solution_latex(self)

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self._latex()}$"
