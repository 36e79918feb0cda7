"""The last digits on a box, and an estimate of their error from independent rules. The estimate is not a proof.

Each rule has more nodes than the last, none in common with it, and cuts farther out. Its sums, in wide floats,
give one more Newton step. That step measures the error of the previous answer, and is charged to the new one.
"""

import logging
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from maxent_sym.model.tabulation import Floats
from maxent_sym.numeric.arithmetic import Array
from maxent_sym.numeric.box_basis import Orthonormal
from maxent_sym.numeric.box_rule import WIDE_EPSILON, Nodes, Rule, Wide, nodes

_log = logging.getLogger(__name__)
MAX_NODES = 5_000_000
MAX_ORDER = 1200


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
    mean_log_prior: Any
    prior_slopes: Array
    """The covariance of the log of the prior with each feature."""
    noise: float
    """From rounding and from the cuts, in the mean of a feature."""


def finer(rule: Rule) -> Rule:
    return rule._replace(order=2 * math.ceil(rule.order * (0.7 if len(rule.axes) == 2 else 0.62)))


def leaks(at: Nodes, masses: Array) -> Floats:
    """For each axis, about how much lies beyond each of its cuts."""
    return np.array([np.bincount(cut, leak * masses, 3) for cut, leak in zip(at.cut, at.leak)])


def refinements(rule: Rule, basis: Orthonormal, start: Floats, hessian: Floats) -> Iterator[Estimate | None]:
    """Estimates from ever finer rules. None says that `start` and its `hessian` are too far off to go on."""
    lows, highs = basis.targets
    is_range, coefficients = lows != highs, start.astype(Wide)
    previous, previous_drift = None, math.inf
    while _fits(rule := finer(rule)):
        rule = rule._replace(cuts=rule.cuts * (1.03 + 0.5 * (rule.cuts > 1000)))
        sums = _sums(rule, basis, coefficients)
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
            yield None
            return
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


def _fits(rule: Rule) -> bool:
    return rule.order <= MAX_ORDER and rule.size() <= MAX_NODES


def _sums(rule: Rule, basis: Orthonormal, coefficients: Array) -> _Sums:
    columns, features = basis.columns, basis.features
    slopes, rough = coefficients @ features, abs(features).max(axis=0, initial=0).astype(float)
    shifts, parts = [], []
    for chunk in nodes(rule):
        kept, rows, log_prior = columns.tabulate(rule, chunk)
        if not len(log_prior):
            continue
        exponents = np.einsum("k,kn->n", slopes, rows) + log_prior
        shifts.append(exponents.max())
        weights = np.exp(exponents - shifts[-1]) * kept.cell.prod(axis=0)
        masses, coarse = weights.astype(float), np.clip(rows.astype(float), -1e140, 1e140)
        sizes = 1 + rough @ abs(coarse)
        rounding = sizes + abs(slopes.astype(float)) @ abs(coarse) + abs(log_prior.astype(float))
        largest = 1 + abs(features.astype(float) @ coarse).max(axis=0, initial=0)
        noise = 2 * WIDE_EPSILON * (masses @ rounding) + leaks(kept, masses * largest).sum()
        with_prior = coarse @ (masses * log_prior.astype(float))
        parts.append([(weights * log_prior).sum(), noise, *(rows * weights).sum(axis=1), *with_prior])
    totals = np.exp(np.array(shifts) - max(shifts)) @ np.array(parts, Wide)
    mean_log_prior, noise, *rest = totals / totals[2]
    means, with_prior = (features @ each for each in np.split(np.array(rest), 2))
    log_total = max(shifts) + np.log(totals[2])
    return _Sums(log_total, means, mean_log_prior, with_prior - mean_log_prior * means, float(noise))
