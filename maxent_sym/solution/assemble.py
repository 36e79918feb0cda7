"""From the checker's balls, or from a float estimate, to a `Solution`."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import mpmath
import numpy as np
from flint import arb, arb_mat

from maxent_sym.certify.basis import AnyBasis, column
from maxent_sym.certify.enclosure import Enclosure, Proposal
from maxent_sym.certify.finite import with_constraints
from maxent_sym.certify.minimum import Neighbourhood
from maxent_sym.certify.witness import Face
from maxent_sym.errors import InputError
from maxent_sym.model.balls import to_mpf
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import EPSILON, Floats
from maxent_sym.numeric.arithmetic import Backend
from maxent_sym.numeric.floats.estimate import Estimate
from maxent_sym.numeric.refine import Route
from maxent_sym.solution.accuracy import FLOAT_DIGITS, extra_digits, surviving_digits
from maxent_sym.solution.solution import ErrorBounds, Solution, Status

_FLOAT_MARGIN = 1.25 * 10**FLOAT_DIGITS
"""The estimates need little more: they lean high, usually by a factor of 10 to 100."""


class Request(NamedTuple):
    problem: Problem
    digits: int | None
    route: Route

    @property
    def is_default(self) -> bool:
        """Whether an answer from floats will do."""
        return self.digits is None and self.route.backend == Backend.NUMPY


def assemble(request: Request, face: Face, proposal: Proposal, enclosure: Enclosure, *, proved: bool) -> Solution:
    """`proved` says whether the balls came from the checker."""
    problem, digits, route = request
    number: Callable[[arb], Any] = _float if digits is None else _mpf
    multipliers, log_partition = enclosure.multipliers, enclosure.log_partition
    redundant = {*dict(proposal.relations), *proposal.implied}
    kept = [k for k in range(len(multipliers)) if k not in redundant]
    solved = [multipliers[k] for k in kept]
    interior, rounding = not face.is_boundary, EPSILON if digits is None else 0.0
    bound = partial(_bound, rounding=rounding)
    with precision(64):
        errors = ErrorBounds(
            tuple(map(bound, multipliers)) if interior else None,
            bound(log_partition) if interior else None,
            bound(enclosure.entropy),
            bound(enclosure.objective),
            _relative_bound(enclosure, rounding),
        )
    vector = np.array if digits is None else tuple
    return Solution(
        problem=problem,
        status=Status.INTERIOR if interior else Status.BOUNDARY,
        multipliers=vector([number(each) for each in multipliers]) if interior else None,
        log_partition=number(log_partition) if interior else None,
        entropy=number(enclosure.entropy),
        objective=number(enclosure.objective),
        probabilities=_probabilities(request, face, enclosure.probabilities),
        digits=digits or FLOAT_DIGITS,
        certified=proved and digits is not None,
        errors=errors,
        extra_digits=extra_digits(enclosure.basis, solved),
        surviving_digits=surviving_digits(
            with_constraints(problem, kept), enclosure.basis, enclosure.near.inverse, solved
        )
        if interior
        else None,
        proposal=proposal,
        formulation=route.formulation,
        backend=route.backend,
    )


def estimated_enclosure(basis: AnyBasis, estimate: Estimate) -> Enclosure | None:
    """Balls whose radii are float estimates, or None if they do not promise the digits of a default solve."""
    size = len(estimate.coefficients)
    with precision(64 + basis.loss + basis.guard):
        coefficients = arb_mat(1, size, estimate.coefficients.tolist())
        # ln Omega is the dual plus lambda . mu, and lambda . mu = coefficients . (E g - offsets).
        offsets = basis.image([arb(0)] * size)
        slopes = column([mean - offset for mean, offset in zip(estimate.means.tolist(), offsets)])
        multipliers = _with_errors(coefficients, basis.matrix, estimate)
        objective = arb(estimate.dual, estimate.dual_error)
        entropy = arb(estimate.entropy, estimate.dual_error + estimate.drift * estimate.prior_spread)
        log_partition = objective + _with_errors(coefficients, slopes, estimate)[0]
        numbers = (*multipliers, objective, entropy, log_partition)
        if not all(map(_is_accurate, numbers)):
            return None
    if not estimate.drift * _FLOAT_MARGIN <= 1:
        return None
    near = Neighbourhood([], arb(0), arb_mat(size, size, estimate.inverse.ravel().tolist()))
    drift = arb(estimate.drift)
    return Enclosure(multipliers, log_partition, objective, entropy, drift, basis, near, estimate.probabilities)


def _with_errors(coefficients: arb_mat, combinations: arb_mat, estimate: Estimate) -> list[arb]:
    """Each column's combination of the coefficients. Adding up their errors is quicker, and usually enough."""
    size, values = coefficients.ncols(), (coefficients * combinations).entries()
    with precision(64):
        short = combinations * 1
        crude = (_around(estimate.errors) * short).entries()
        if not all(map(_is_accurate, map(operator.add, values, crude))):
            variances = short.transpose() * (arb_mat(size, size, estimate.covariance.ravel().tolist()) * short)
            # A sliver of the crude bound covers rounding in the covariance itself.
            crude = [arb(0, variances[k, k].abs_upper().sqrt().upper()) + 1e-6 * each for k, each in enumerate(crude)]
    return list(map(operator.add, values, crude))


def _around(errors: Floats) -> arb_mat:
    return arb_mat(1, len(errors), [arb(0, each) for each in errors.tolist()])


def _is_accurate(value: arb) -> bool:
    return bool(value.rad() * _FLOAT_MARGIN <= abs(value.mid()))


def _probabilities(request: Request, face: Face, values: Any) -> Any:
    if not request.problem.is_finite:
        return None
    if request.digits is None:
        values, zero = np.asarray(values, dtype=float), 0.0
    else:
        values, zero = np.fromiter(map(to_mpf, values), dtype=object), mpmath.mpf(0)
    if face.points is not None:
        on_face, values = values, np.full(len(request.problem.support), zero, dtype=values.dtype)
        values[face.points] = on_face
    return values if request.digits is None else tuple(values)


def _mpf(value: arb) -> Any:
    return mpmath.mpf(0) if value.contains(0) else to_mpf(value)


def _float(value: arb) -> float:
    if value.contains(0):
        return 0.0
    if not 1e-307 < abs(result := float(value)) < math.inf:
        raise InputError(
            f"The answer holds the number {mpmath.nstr(to_mpf(value), 3)}, which is outside the range of floats. "
            "Pass digits=15 (--digits 15), or rescale the problem."
        )
    return result


def _bound(value: arb, rounding: float) -> Any:
    """The most by which the reported number can miss, after a relative `rounding`."""
    size = value.abs_upper()
    return to_mpf(size if value.contains(0) else (value.rad() + size * rounding).upper())


def _relative_bound(enclosure: Enclosure, rounding: float) -> Any:
    if enclosure.probabilities is None:
        return None
    if enclosure.probabilities.dtype != object:
        return to_mpf(enclosure.drift + rounding)
    bits = min(1 << 24, *(each.rel_accuracy_bits() for each in enclosure.probabilities))
    return to_mpf((arb((1, 2 - bits)) + rounding).upper())
