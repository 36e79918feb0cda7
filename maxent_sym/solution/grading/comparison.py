"""A rival law beside the true one: how far apart they are, and how much the problem magnifies an error.

These are diagnostics at high precision, not certificates.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat, ctx

from maxent_sym.certify.basis import Basis, column
from maxent_sym.certify.infinite.integrand import Integrand
from maxent_sym.certify.infinite.mesh import mesh
from maxent_sym.certify.infinite.setting import rule, setting
from maxent_sym.certify.tables import Table, basis_for, log_prior, table_for
from maxent_sym.model.balls import largest, objects
from maxent_sym.model.evaluation import ball
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem

Array = Any


class Law(NamedTuple):
    """Probabilities at the points of a finite support, or at the nodes of a rule made for this law."""

    table: Table
    log_weights: Array
    probabilities: Array
    log_partition: arb | None = None


class Conditioning(NamedTuple):
    covariance: arb_mat
    response: arb_mat
    """Its inverse: how the multipliers move with the means."""

    @property
    def number(self) -> arb:
        """The covariance's condition number in the 1-norm."""
        return _norm(self.covariance) * _norm(self.response)

    def moves(self, changes: Sequence[arb]) -> list[arb]:
        """To first order, the most that each multiplier moves when the means change by at most so much."""
        return (_absolute(self.response) * _absolute(column(changes))).entries()


class Laws:
    """The laws of one problem, whose prior is positive throughout a finite support."""

    def __init__(self, problem: Problem, bits: int) -> None:
        self.problem, self._accuracy = problem, bits
        self._setting = None if problem.is_finite else setting(problem)
        self.basis: Basis = self._setting.basis if self._setting else basis_for(problem)
        self.bits = bits + self.basis.guard + 2 * self.basis.loss
        """The working precision that every method expects."""
        if problem.is_finite:
            with precision(self.bits):
                weights = log_prior(problem)
                self._points = table_for(problem, self.basis), 0 if weights is None else weights

    def with_probabilities(self, probabilities: Array) -> Law:
        return Law(*self._points, probabilities)

    def with_multipliers(self, multipliers: Sequence[arb]) -> Law:
        """Raises `NotIntegrable` if they give no law."""
        if self._setting is None:
            table, log_weights = self._points
        else:
            panels = mesh(Integrand(self._setting, multipliers), self._accuracy, arb(0)).panels
            table, log_weights, *_ = rule(self._setting, panels)
        exponents = _middles(table.exponents(multipliers) + log_weights)
        shift = exponents.max()
        total = (weights := _middles(np.exp(exponents - shift))).sum()
        return Law(table, log_weights, weights / total, shift + total.log())

    def means(self, law: Law) -> list[arb]:
        """Of the user's observables, under probabilities that need not add up to 1."""
        if not self.problem.constraints:
            return []
        offsets = objects(self.basis.image([arb(0)] * len(self.problem.constraints)))
        features = law.table.sums(law.probabilities, 1)[0] - offsets * law.probabilities.sum()
        return _solve(self.basis.matrix, column(features.tolist())).entries()

    def residuals(self, means: Sequence[arb]) -> list[arb]:
        """How far each mean lies above its target or range. It is negative below."""
        ends = ((ball(each.low), ball(each.high)) for each in self.problem.constraints)
        return [
            mean - high if mean > high else mean - low if mean < low else arb(0)
            for mean, (low, high) in zip(means, ends, strict=True)
        ]

    def conditioning(self, law: Law) -> Conditioning:
        """The observables must be independent."""
        first, second = law.table.sums(law.probabilities, 2)
        size, change = len(first), self.basis.matrix
        features = arb_mat(size, size, (second - np.outer(first, first)).ravel().tolist())
        covariance = _solve(change, _solve(change, features).transpose())
        return Conditioning(covariance, change.transpose() * _solve(features, change))


def total_variation(true: Array, rival: Array) -> arb:
    return abs(true - rival).sum() / 2


def relative_entropy(true: Array, rival: Array) -> arb:
    """Of `rival` from `true`, in the form that is never negative even if `rival` does not add up to 1."""
    total = arb(0)
    for p, t in zip(true, rival, strict=True):
        if t > 0 and p.is_zero():
            return arb("inf")
        total += t * (t / p).log() - t + p if t > 0 else p
    return total


def _middles(values: Array) -> Array:
    return objects(each.mid() for each in values)


def _solve(matrix: arb_mat, right: arb_mat) -> arb_mat:
    """Approximately: error bounds on an ill-conditioned system would swamp digits that are right."""
    with precision(2 * ctx.prec):
        return matrix.solve(right, algorithm="approx", nonstop=True)


def _absolute(matrix: arb_mat) -> arb_mat:
    return arb_mat(matrix.nrows(), matrix.ncols(), list(map(abs, matrix.entries())))


def _norm(matrix: arb_mat) -> arb:
    return largest((_absolute(matrix) * column([arb(1)] * matrix.ncols())).entries())
