"""The averages that a fit must meet, from data or as given, and how far it may miss them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np

from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.data import SpinData, check_spin_count, distinct
from maxent_sym.errors import InputError
from maxent_sym.model.text import quoted

_SUMMING_ERROR = 2e-14
"""Moments in floats are taken to be known to this, or to the last place of a shorter float."""
_MAX_ASYMMETRY = 1e-9


@dataclass(frozen=True, eq=False)
class Targets:
    """The mean of each feature, in floats and, on demand, as fractions.

    Data also give their distinct `patterns` with the `shares` of the weight. Moments that came as floats are
    only known to within `rounding`. `slack` is how far each mean may be missed, if at all.
    """

    means: np.ndarray
    find_exact: Callable[[], np.ndarray]
    patterns: np.ndarray | None = None
    shares: np.ndarray | None = None
    samples: float | None = None
    rounding: float = 0.0
    slack: np.ndarray | None = None

    @property
    def n(self) -> int:
        return quadratic.spin_count(self.means)

    @cached_property
    def exact(self) -> np.ndarray:
        return self.find_exact()

    def _exact_at(self, at: np.ndarray) -> np.ndarray:
        return self.exact[at]

    def of_spins(self, spins: np.ndarray) -> "Targets":
        """The targets of some spins alone."""
        if len(spins) == self.n:
            return self
        at = quadratic.positions(spins, self.n)
        part = replace(self, means=self.means[at], find_exact=partial(self._exact_at, at))
        if self.patterns is None:
            return part
        patterns, pattern_of = distinct(self.patterns[:, spins])
        return replace(part, patterns=patterns, shares=np.bincount(pattern_of, self.shares))

    def standard_errors(self) -> np.ndarray | None:
        """Of each mean. A feature that never varied gets what one exception would have given it."""
        if self.samples is None:
            return None
        variance = 1 - self.means**2
        return np.sqrt(np.where(variance > 1e-14, variance, 4 / self.samples) / self.samples)


def from_data(data: SpinData) -> Targets:
    scaled, samples = None, len(data.pattern_of)
    if data.weights is not None:
        weights = data.weights.floats()
        scaled = np.ldexp(weights, -math.frexp(weights.max())[1])
        # Whole weights count observations. Others are given Kish's effective sample size.
        counted = weights.max() < 2**53 and (weights == np.rint(weights)).all()
        samples = weights.sum() if counted else scaled.sum() ** 2 / (scaled @ scaled)
    totals = np.bincount(data.pattern_of, scaled)
    sums = quadratic.weighted_sums(totals, data.patterns)
    return Targets(sums / sums[0], partial(_exact_averages, data), data.patterns, totals / sums[0], float(samples))


def _exact_averages(data: SpinData) -> np.ndarray:
    if data.weights is None:
        totals = np.bincount(data.pattern_of)
    else:
        levels = _fractions(np.array(data.weights.numbers, object), "A weight")
        totals = np.zeros(len(data.patterns), object)
        np.add.at(totals, data.pattern_of, _whole_multiple(levels)[data.weights.codes])
    sums = quadratic.exact_sums(totals, data.patterns).tolist()
    return np.array([Fraction(total, sums[0]) for total in sums])


def from_patterns(patterns: np.ndarray) -> Targets:
    """Equal weight on each pattern."""
    return from_data(SpinData((), (), patterns, np.arange(len(patterns)), None, 0))


def from_moments(means: Any, second_moments: Any, samples: Any) -> Targets:
    first, second = _given(means), _given(second_moments)
    n = first.size
    if first.ndim != 1 or n == 0 or second.shape != (n, n):
        raise InputError(
            f"The means have shape {first.shape} and the second moments {second.shape}. "
            "Give N means and an N by N matrix."
        )
    check_spin_count(n)
    if samples is not None and not (isinstance(samples, int | float | np.number) and 1 <= samples < math.inf):
        raise InputError(f"samples is {quoted(samples)}. Give the number of observations behind the moments.")
    roundoff = max(_unit_roundoff(first), _unit_roundoff(second))
    rounding = roundoff and max(roundoff, _SUMMING_ERROR)
    m, c = _floats(first, "A mean"), _floats(second, "A second moment")
    noise = max(_MAX_ASYMMETRY, 16 * rounding)
    if (off := np.abs(c.diagonal() - 1)).max() > noise:
        k = off.argmax()
        raise InputError(
            f"second_moments[{k}, {k}] is {c[k, k]}, but a spin of -1 or +1 has E[x**2] = 1. "
            "Give E[x_i x_j], not covariances. For s of 0 or 1, x = 2 s - 1."
        )
    if (off := np.abs(c - c.T)).max() > noise:
        i, j = np.unravel_index(off.argmax(), c.shape)
        raise InputError(
            f"second_moments[{i}, {j}] is {c[i, j]}, but [{j}, {i}] is {c[j, i]}. Give a symmetric matrix."
        )
    floats = np.concatenate([[1], m, (c + c.T)[np.triu_indices(n, 1)] / 2])
    exact = partial(_exact_moments, first.copy(), second.copy())
    return Targets(floats, exact, samples=None if samples is None else float(samples), rounding=rounding)


def _exact_moments(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    upper = np.triu_indices(len(first), 1)
    both = _fractions(second[upper], "A second moment") + _fractions(second.T[upper], "A second moment")
    return np.concatenate([np.array([Fraction(1)]), _fractions(first, "A mean"), both / 2])


def with_tolerance(targets: Targets, tolerance: Any) -> Targets:
    """Let each mean be missed by a number, by its standard error, or by `(for means, for second moments)`."""
    if tolerance is None:
        return targets
    if isinstance(tolerance, str) and tolerance.strip().lower() == "auto":
        slack = targets.standard_errors()
        if slack is None:
            raise InputError('tolerance="auto" needs the number of observations. Pass samples=.')
    else:
        parts = tolerance if isinstance(tolerance, tuple | list) and len(tolerance) == 2 else [tolerance] * 2
        first, second = (_floats(_given(part), "The tolerance") for part in parts)
        n = targets.n
        if first.shape not in ((), (n,)) or second.shape not in ((), (n, n)) or (second != second.T).any():
            raise InputError(
                f'The tolerance is {quoted(tolerance)}. Give a number, "auto", or a pair: one number or {n} for the '
                f"means, and one number or a symmetric {n} by {n} matrix for the second moments."
            )
        couplings = np.broadcast_to(second, (n, n))[np.triu_indices(n, 1)]
        slack = np.concatenate([[0], np.broadcast_to(first, n), couplings])
        if not slack.any():
            return targets
        if slack[1:].min() <= 0:
            raise InputError(f"The tolerance is {quoted(tolerance)}. Make every tolerance positive, or give none.")
    slack[0] = 0
    return replace(targets, slack=slack)


def _whole_multiple(fractions: np.ndarray) -> np.ndarray:
    """The least multiple of the fractions that is whole, as Python integers."""
    scale = math.lcm(*{f.denominator for f in fractions})
    return np.array([f.numerator * (scale // f.denominator) for f in fractions], object)


def _given(numbers: Any) -> np.ndarray:
    return np.asarray(numbers) if hasattr(numbers, "__array__") else np.array(numbers, object)


def _unit_roundoff(array: np.ndarray) -> float:
    kinds = set(map(type, array.flat)) if array.dtype == object else {array.dtype.type}
    return max((float(np.finfo(k).eps) for k in kinds if issubclass(k, float | np.floating)), default=0.0)


def _floats(array: np.ndarray, what: str) -> np.ndarray:
    if array.dtype.kind in "iuf" or all(type(x) in (int, float) and abs(x) < 1e300 for x in array.flat):
        floats = array.astype(float if array.dtype != np.float32 else str).astype(float)
        if np.isfinite(floats).all():
            return floats
    return np.clip(_fractions(array.ravel(), what), -1e300, 1e300).astype(float).reshape(array.shape)


def _fractions(array: np.ndarray, what: str) -> np.ndarray:
    from maxent_sym.model.numbers import exact

    def fraction(value: Any) -> Fraction:
        number = exact(value, what)
        if not number.is_Rational:
            raise InputError(f"{what} is {quoted(value)}. Give a decimal or a fraction.")
        return Fraction(number.p, number.q)

    return np.array([fraction(value) for value in array], object)
