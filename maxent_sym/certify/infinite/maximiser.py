"""The one-point theorem on an infinite support, with the quadrature error and the tails inside the balls.

On the panels the features are bounded, so the theorem in `certify.minimum` applies to the dual of the panels
alone. The tails add to that dual's gradient a term that is small for all coefficients within `tilt`. It
enters the theorem's bound on the slope just as the gradient does, so it is added to the gradient's radius.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx

from maxent_sym.certify.enclosure import Enclosure, enclose_dual, side_signs
from maxent_sym.certify.infinite.integrand import Integrand
from maxent_sym.certify.infinite.mesh import NotIntegrable, mesh
from maxent_sym.certify.infinite.setting import Setting, rule
from maxent_sym.certify.minimum import covariance, for_bounded_features, subgradient
from maxent_sym.certify.tables import target_box
from maxent_sym.model.precision import precision

Array = Any


class Solved(NamedTuple):
    enclosure: Enclosure
    extras: list[arb]
    """The means of the setting's extras under the true maximiser."""
    magnitudes: list[arb]
    """Roughly the means of their absolute values."""


def tilt_for(bits: int) -> arb:
    return arb((1, -(bits // 2)))


def enclose_maximiser(setting: Setting, multipliers: Sequence[arb], bits: int) -> Solved | None:
    """Raises `NotIntegrable` if Omega, or the mean of an extra, cannot be bounded near the multipliers."""
    problem, basis, tilt = setting.problem, setting.basis, tilt_for(bits)
    with precision(bits + basis.guard + 32):
        with precision(ctx.prec + basis.loss):
            integrand = Integrand(setting, multipliers)
        found = mesh(integrand, bits, tilt)
        nodes = rule(setting, found.panels)
        if not len(nodes.log_weights):
            raise NotIntegrable
        exponents = nodes.table.exponents(multipliers) + nodes.log_weights
        shift = exponents.max().mid()
        weights, unit = np.exp(exponents - shift), (-shift).exp()
        error = arb(0, (found.error * unit).upper())
        total = weights.sum() + error
        first, second = nodes.table.sums(weights, 2)
        means = (first + error) / total
        hessian = covariance(means, (second + error) / total)

        # Within the theorem's radius the panels' mass changes by a factor below 2.
        beyond = (2 * found.beyond * unit / total).upper()
        bounds = [found.reach] * len(multipliers)
        lows, highs = target_box(problem, basis)
        leak = arb(0, (beyond * (1 + found.reach)).upper())
        near = for_bounded_features(
            subgradient(means + leak, side_signs(problem, multipliers), lows, highs), hessian, bounds
        )
        if near is None or not (distance := sum(near.errors, arb(0))) < tilt:
            return None

        drift = 2 * distance * found.reach + beyond
        log_partition = shift + total.log() + arb(0, beyond)
        enclosed, log_partition, objective = enclose_dual(
            problem, multipliers, log_partition, basis, near, [found.reach + abs(leak)] * len(multipliers)
        )
        size = found.size * unit / total
        slack = arb(0, (drift.expm1() * size + beyond * (1 + 2 * size)).upper())
        log_prior, *extras = ((weights @ values + error) / total + slack for values in (nodes.log_prior, *nodes.extras))
        for k, constraint in enumerate(problem.constraints):
            if constraint.is_range and lows[k] < means[k] + slack < highs[k]:
                enclosed[k] = arb(0)  # Complementary slackness.
        entropy = objective if problem.prior is None else objective - log_prior
        return Solved(
            Enclosure(enclosed, log_partition, objective, entropy, drift, basis, near, None, found.is_rigorous),
            extras,
            [(weights @ abs(values) / total).mid() for values in nodes.extras],
        )
