"""A solution in one numeric variable as a frozen `scipy.stats` distribution.

SciPy's generic methods integrate and search without knowing where the mass lies, and its own class for listed
points takes time and memory in proportion to points times arguments. So every method is supplied here.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import integrate, stats

from maxent_sym.errors import InputError
from maxent_sym.model.support import describe
from maxent_sym.model.tabulation import Floats
from maxent_sym.solution.distribution.cumulative import OnPoints, OnRange
from maxent_sym.solution.solution import Solution

_DEPTHS = (2, 4, 8, 16, 32, 64, 128, 256)  # Of a tail, as minus the log of its mass.
_LEAST_MASS = 1e-300
_SUMMED_ATOMS = 1 << 20


def frozen(solution: Solution) -> Any:
    """See `Solution.distribution`.

    >>> from maxent_sym import Problem, solve
    >>> coin = solve(Problem([0.5, 2], moments=[1])).distribution
    >>> coin.pmf([0.5, 1, 2]).round(6).tolist(), float(coin.ppf(0.9))
    ([0.666667, 0.0, 0.333333], 2.0)
    """
    problem = solution.problem
    if len(problem.variables) != 1:
        raise InputError(
            f"A SciPy distribution needs one numeric variable, but the support is "
            f"{describe(problem.support)}. Use probabilities, density or expectation."
        )
    solution = solution.atoms or solution
    law = OnPoints(solution) if solution.problem.is_finite else OnRange(solution)
    return (_Discrete if law.is_discrete else _Continuous)(law).freeze()


class _Methods:
    """What SciPy's two kinds of distribution ask of a subclass alike."""

    def __new__(cls, *_: Any, **__: Any) -> Any:
        return object.__new__(cls)  # rv_discrete's own would refuse the argument `law`.

    def __init__(self, law: OnPoints | OnRange) -> None:
        self.law = law
        super().__init__(a=law.ends[0], b=law.ends[1], name="maxent")  # type: ignore[call-arg]

    def _updated_ctor_param(self) -> dict[str, Any]:
        return {"law": self.law}

    def _cdf(self, x: Floats) -> Floats:
        return self.law.mass(x, -1)

    def _sf(self, x: Floats) -> Floats:
        return self.law.mass(x, 1)

    def _logcdf(self, x: Floats) -> Floats:
        return self._log_mass(x, -1)

    def _logsf(self, x: Floats) -> Floats:
        return self._log_mass(x, 1)

    def _log_mass(self, x: Floats, side: int) -> Floats:
        mass, rest = self.law.mass(x, side), self.law.mass(x, -side)
        with np.errstate(divide="ignore"):
            return np.where(mass < 0.5, np.log(mass), np.log1p(-rest))

    def _ppf(self, q: Any) -> Floats:
        return self.law.quantile(np.ravel(q), -1).reshape(np.shape(q))

    def _isf(self, q: Any) -> Floats:
        return self.law.quantile(np.ravel(q), 1).reshape(np.shape(q))

    def _munp(self, n: Any) -> float:
        return self.law.moment(int(n), central=False)

    def _stats(self, moments: str = "mv") -> tuple[Any, ...]:
        """From central moments, since raw ones cancel when the mass lies far from 0."""
        mean = self.law.moment(1, central=False)
        variance, third, fourth = (
            np.float64(self.law.moment(order, central=True) if set(letters) & set(moments) else math.nan)
            for order, letters in ((2, "vsk"), (3, "s"), (4, "k"))
        )
        with np.errstate(all="ignore"):
            return mean, variance, third / variance**1.5, fourth / variance**2 - 3

    def _entropy(self) -> float:
        return float(self.law.solution.entropy)

    def _over_quantiles(self, function: Callable[[Any], Any], low: float, high: float, **options: Any) -> Any:
        """The integral over `low < x <= high`, along the quantiles, where no scale can hide any mass."""
        options = {"epsabs": 0, "epsrel": 1e-10, "limit": 400, **options}
        total = 0.0
        for side, masses in (-1, self.cdf([low, high])), (1, self.sf([high, low])):  # type: ignore[attr-defined]

            def integrand(depth: float, side: int = side) -> Any:
                mass = math.exp(-depth)
                return mass * function(self.law.quantile(np.array([mass]), side)[0])

            deep, shallow = -np.log(np.clip(masses, _LEAST_MASS, 0.5))
            if shallow < deep:
                breaks = [each for each in _DEPTHS if shallow < each < deep] or None
                total += integrate.quad(integrand, shallow, deep, points=breaks, **options)[0]
        return total

    def _between(self, low: float, high: float) -> float:
        """The mass of `low < x <= high`, from the side on which it does not cancel."""
        below, above = self.cdf([low, high]), self.sf([low, high])  # type: ignore[attr-defined]
        return float(below[1] - below[0] if below[1] < above[0] else above[0] - above[1])


class _Continuous(_Methods, stats.rv_continuous):
    """The density of greatest entropy."""

    def _pdf(self, x: Floats) -> Floats:
        return self.law.density(x)

    def _logpdf(self, x: Floats) -> Floats:
        return self.law.log_density(x)

    def expect(
        self,
        func: Any = None,
        args: Any = (),
        loc: float = 0,
        scale: float = 1,
        lb: float | None = None,
        ub: float | None = None,
        conditional: bool = False,
        **options: Any,
    ) -> Any:
        low, high = ((end - loc) / scale for end in _limits(lb, ub))
        total = self._over_quantiles(lambda x: (func or float)(loc + scale * x), low, high, **options)
        return total / self._between(low, high) if conditional else total


class _Discrete(_Methods, stats.rv_discrete):
    """The probabilities of greatest entropy. The points need not be whole numbers."""

    def _nonzero(self, k: Floats) -> Any:
        return np.isfinite(k)

    def _pmf(self, k: Floats) -> Floats:
        return self.law.density(np.asarray(k, float))

    def _logpmf(self, k: Floats) -> Floats:
        return self.law.log_density(np.asarray(k, float))

    def rvs(self, *args: Any, **options: Any) -> Any:
        """Integers if every point is one and every draw fits, and otherwise floats."""
        draws = super(stats.rv_discrete, self).rvs(*args, **options)
        return draws.astype(np.int64) if self.law.is_whole and np.all(abs(draws) < 2.0**63) else draws

    def expect(
        self,
        func: Any = None,
        args: Any = (),
        loc: float = 0,
        lb: float | None = None,
        ub: float | None = None,
        conditional: bool = False,
        **_: Any,
    ) -> Any:
        """A sum over the points, or over a million of them and an integral beyond."""
        low, high = (end - loc for end in _limits(lb, ub))

        def function(x: Any) -> Any:
            return x + loc if func is None else func(x + loc)

        points = self.law.atoms(low, high, _SUMMED_ATOMS)
        masses = self.pmf(points)
        total = np.sum(function(points[masses > 0]) * masses[masses > 0])
        low = math.nextafter(low, -math.inf)
        if len(points) and not self.law.solution.problem.is_finite:
            for part in (low, points[0] - 1), (points[-1], high):
                total += self._over_quantiles(function, *part, epsrel=1e-6)
        return total / self._between(low, high) if conditional else total


def _limits(low: float | None, high: float | None) -> tuple[float, float]:
    return -math.inf if low is None else low, math.inf if high is None else high
