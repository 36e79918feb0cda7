"""The last digits on a box, and an estimate of their error from independent rules. The estimate is not a proof.

Each rule has more nodes than the last, none in common with it, and cuts farther out. Its sums, in wide floats,
give one more Newton step. That step measures the error of the previous answer, and is charged to the new one.
"""

import logging
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from maxent_sym.model.tabulation import EPSILON, Floats
from maxent_sym.numeric.arithmetic import Array
from maxent_sym.numeric.box.basis import Orthonormal
from maxent_sym.numeric.box.rule import DEEP, WIDE_EPSILON, Nodes, Rule, Wide, nodes

_log = logging.getLogger(__name__)
MAX_NODES = 5_000_000
MAX_ORDER = 1200
_LIGHT = 1e-4
"""Nodes that together hold less than this share of any sum are summed in ordinary floats."""


class Estimate(NamedTuple):
    """A point near the dual's minimum, in wide floats, and estimates of absolute errors that lean high."""

    basis: Orthonormal
    coefficients: Array
    errors: Floats
    means: Array
    mean_errors: Floats
    log_total: Any
    """The log of the integral over `t`."""
    dual: Any
    entropy: Any
    value_error: float
    """In the dual and in the entropy."""
    drift: float
    """The root mean square of the error in `ln p`."""
    inverse: Floats
    """The inverse Hessian, among the features that bind."""
    is_last: bool
    """Whether finer rules would not help, or are past the limits."""


class _Sums(NamedTuple):
    log_total: Any
    means: Array
    hessian: Floats
    mean_log_prior: Any
    prior_slopes: Array
    """The covariance of the log of the prior with each feature."""
    noise: float
    """From rounding and from the cuts, in the mean of a feature."""


def finer(rule: Rule) -> Rule:
    return rule._replace(order=2 * math.ceil(rule.order * (0.7 if len(rule.axes) == 2 else 0.62)))


def leaks(at: Nodes, masses: Array) -> Floats:
    """For each axis, about how much lies beyond each of its cuts."""
    beyond = (at.leak * masses).astype(float)
    return np.array([np.bincount(cut, each, 3) for cut, each in zip(at.cut, beyond)])


def refinements(rule: Rule, basis: Orthonormal, start: Floats, log_total: Any) -> Iterator[Estimate | None]:
    """Estimates from ever finer rules. None says that `start` is too far off to go on."""
    lows, highs = basis.targets
    is_range, coefficients = lows != highs, start.astype(Wide)
    previous, previous_drift = None, math.inf
    while _fits(rule := finer(rule)):
        is_long = (rule.cuts > 1000) & (np.arange(3) != DEEP)
        rule = rule._replace(cuts=rule.cuts * np.where(is_long, 4, 1.03))
        sums = _sums(rule, basis, coefficients, log_total)
        hessian, log_total = sums.hessian, sums.log_total
        if not (np.isfinite(hessian).all() and np.isfinite(log_total)):
            break
        is_low = (coefficients > 0) | ((coefficients == 0) & (sums.means < lows + 1e-13))
        is_high = (coefficients < 0) | ((coefficients == 0) & (sums.means > highs - 1e-13))
        binds = is_low | is_high
        targets = np.where(is_low, lows, np.where(is_high, highs, sums.means))
        inverse = np.zeros_like(hessian)
        inverse[np.ix_(binds, binds)] = np.linalg.pinv(hessian[np.ix_(binds, binds)], 0, hermitian=True)
        step = inverse @ (targets - sums.means)
        size = math.sqrt(abs(step @ hessian @ step))
        _log.info("on %d nodes, ln p moves by %.1e", rule.size(), size)
        if not (size < 1e-2 and size < max(previous_drift, 1e-11)):
            break
        noise = sums.noise * math.sqrt(1 + abs(inverse.trace()))
        dual = sums.log_total + rule.whitening.log_volume - coefficients @ targets - size**2 / 2
        entropy = dual - sums.mean_log_prior - sums.prior_slopes @ step
        means = np.where(binds, targets, sums.means + hessian @ step)
        moved = coefficients + step
        coefficients = np.where(is_range & (np.where(is_low, moved, -moved) < 0), 0, moved)
        drift, values = size + noise, np.array([dual, entropy, *means])
        if previous is not None:
            changes = abs(values - previous).astype(float) + noise
            yield Estimate(
                basis,
                coefficients,
                drift * np.sqrt(abs(inverse.diagonal())),
                means,
                np.where(binds, 0, changes[2:] + drift),
                sums.log_total,
                dual,
                entropy,
                changes[:2].max() + 8 * WIDE_EPSILON * float(abs(dual) + abs(entropy)),
                drift,
                inverse,
                not _fits(finer(rule)) or (max(size, changes.max() - noise) < 4 * noise),
            )
        previous, previous_drift = values, drift
    if _fits(rule):
        yield None


def _fits(rule: Rule) -> bool:
    return rule.order <= MAX_ORDER and rule.size() <= MAX_NODES


def _sums(rule: Rule, basis: Orthonormal, coefficients: Array, shift: Any) -> _Sums:
    """`shift` is near the log of the total. Only the nodes that matter most take the time of wide floats."""
    columns, slopes, features = basis.columns, coefficients @ basis.features, basis.features.astype(float)
    rough, least = slopes.astype(float), _LIGHT / rule.size()
    growth = abs(features).max(axis=0, initial=0) + abs(rough)
    sums, second = 0 * slopes, np.zeros((len(features) + 1,) * 2)
    log_priors = noise = 0.0
    for chunk in nodes(rule):
        at, rows, log_weights, rest, log_prior = columns.tabulate(rule, chunk)
        masses, prior = np.exp(rough @ rows + log_weights - float(shift)), log_prior.astype(float)
        sizes = 1 + growth @ abs(rows) + abs(prior)
        heavy = np.flatnonzero(masses * sizes**2 > least)
        exact = np.vstack([columns.powers(at.t[:, heavy]), rest[:, heavy]])
        exponents = np.einsum("k,kn->n", slopes, exact) + log_prior[heavy] - shift
        weights = np.exp(exponents) * at.cell[:, heavy].prod(axis=0)
        values = np.vstack([features @ rows[:, heavy], prior[heavy]])
        second += (values * masses[heavy]) @ values.T
        rim = np.flatnonzero(at.leak.any(axis=0))
        largest = 1 + abs(features @ rows[:, rim]).max(axis=0, initial=0)
        noise += 2 * WIDE_EPSILON * masses @ sizes + (masses[rim] * largest) @ at.leak[:, rim].sum(axis=0)
        masses[heavy] = 0
        noise += 2 * EPSILON * masses @ sizes
        sums += (exact * weights).sum(axis=1) + rows @ masses
        log_priors += (weights * log_prior[heavy]).sum() + masses @ prior
    means, mean_log_prior = basis.features @ sums / sums[0], log_priors / sums[0]
    covariance = (second[:-1] / sums[0] - np.outer(means, [*means, mean_log_prior])).astype(float)
    log_total = shift + np.log(sums[0])
    return _Sums(log_total, means, covariance[:, :-1], mean_log_prior, covariance[:, -1], float(noise / sums[0]))
